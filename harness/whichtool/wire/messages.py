"""Reading the text and calls in one message from a model. Arguments are kept as they arrived."""

import json
import re

from whichtool.types.base import Json
from whichtool.types.trial import Call, Reply
from whichtool.util.text import escape_surrogates
from whichtool.wire.untyped import as_dict, as_list, find, parse_json

ARGUMENT_KEYS = ("arguments", "input", "args", "parameters")
_TEXT_BLOCKS = ("text", "output_text", None)
_CALL_BLOCKS = (
    *("tool_use", "function_call", "tool_call", "function", "custom_tool_call"),
    *("mcp_call", "mcp_tool_use", "tool-call", "toolCall"),
)
# The opening tag is missing if the chat template wrote it, and the closing tag if tokens ran out.
_THINKING = re.compile(
    r"\A\s*<(think|thinking|budget:thinking)>.*?(</\1>\s*|\Z)|\A(?:(?!<think>).)*?</think>\s*",
    re.DOTALL,
)
# A provider needs these back in the next step, or it rejects the request or reasons again.
_MESSAGE_FIELDS = (
    *("thinking_blocks", "reasoning_items", "reasoning_content", "reasoning_details"),
    *("reasoning", "extra_content"),
)
_LITELLM_FIELDS = ("thought_signatures", "openai_responses_replay")
_CALL_FIELDS = ("provider_specific_fields", "extra_content")


def without_thinking(text: str) -> str:
    """Remove the leading `<think>` block in which some models reason before they answer."""
    return _THINKING.sub("", text, count=1)


def read_message(message: Json) -> Reply:
    blocks = blocks_of(message)
    entries = [
        inner for entry in call_entries(message, blocks) for inner in _unwrap_parallel(entry)
    ]
    calls = tuple(map(read_call, entries))
    parts = [block.get("text") for block in blocks if block.get("type") in _TEXT_BLOCKS]
    text = "".join(part for part in parts or [message.get("text")] if isinstance(part, str))
    inner = as_dict(message.get("provider_specific_fields"))
    refusal = find([message, inner, *blocks], str, "refusal")
    return Reply(
        text=escape_surrogates(without_thinking(text) or refusal or ""),
        calls=calls,
        ending="refused" if refusal else "done",
        message=_message_to_pass_back(message, text, blocks, entries, calls) if calls else None,
    )


def blocks_of(message: Json) -> list[Json]:
    """Return a message's content, in any format, as a flat list of Anthropic or OpenAI blocks."""
    blocks = [_from_gemini(as_dict(part)) for part in as_list(message.get("parts"))]
    for content in filter(None, (message.get("content"), message.get("output"))):
        for item in content if isinstance(content, list) else [content]:
            if not isinstance(item, dict):
                blocks.append({"type": "text", "text": str(item)})
            elif item.get("type") == "message" or "parts" in item or item.get("role") == "model":
                blocks += blocks_of(item)
            else:
                blocks.append(item)
    return blocks


def _from_gemini(part: Json) -> Json:
    if (call := find([part], dict, "functionCall", "function_call")) is None:
        return {"type": "thought" if part.get("thought") else "text", "text": part.get("text")}
    signature = part.get("thoughtSignature")
    fields = {"provider_specific_fields": signature and {"thought_signature": signature}}
    return {"type": "function_call", **call, "args": call.get("args") or {}, **fields}


def call_entries(message: Json, blocks: list[Json]) -> list[Json]:
    """Return the raw entry of each call, from the message's own list or else from its blocks."""
    listed = message.get("tool_calls") or message.get("function_call")
    listed = listed or [block for block in blocks if block.get("type") in _CALL_BLOCKS]
    invalid = as_list(message.get("invalid_tool_calls"))  # LangChain's
    if not (listed or invalid):
        extra = as_dict(message.get("additional_kwargs"))  # LangChain's copy of the provider's
        listed = extra.get("tool_calls") or extra.get("function_call") or []
    return list(map(as_dict, [*(listed if isinstance(listed, list) else [listed]), *invalid]))


def read_call(entry: Json) -> Call:
    fields = as_dict(entry.get("function", entry))
    name = find([fields], str, "name")
    arguments = next((fields[key] for key in ARGUMENT_KEYS if key in fields), None)
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    return Call(name and escape_surrogates(name), escape_surrogates(arguments))


def _unwrap_parallel(entry: Json) -> list[Json]:
    """OpenAI's models may wrap parallel calls in one call to `multi_tool_use.parallel`."""
    call = read_call(entry)
    if call.name != "multi_tool_use.parallel":
        return [entry]
    uses = [as_dict(use) for use in as_list(as_dict(parse_json(call.arguments)).get("tool_uses"))]
    if not uses or not all(find([use], str, "recipient_name") for use in uses):
        return [entry]
    return [use | {"name": use["recipient_name"].removeprefix("functions.")} for use in uses]


def _message_to_pass_back(
    message: Json, text: str, blocks: list[Json], entries: list[Json], calls: tuple[Call, ...]
) -> Json | None:
    """Return the message to send in the next step, or None if the text and calls are enough."""
    provider_fields = as_dict(message.get("provider_specific_fields"))
    kept = _pick(provider_fields, ("reasoning_details",)) | _pick(message, _MESSAGE_FIELDS)
    if thinking := [block for block in blocks if "signature" in block or "data" in block]:
        kept.setdefault("thinking_blocks", thinking)
    extras = [_pick(entry, _CALL_FIELDS) for entry in entries]
    if not (
        kept or any(extras) or provider_fields.get("thought_signatures") or _THINKING.match(text)
    ):
        return None
    if litellm_fields := _pick(provider_fields, _LITELLM_FIELDS):
        kept["provider_specific_fields"] = litellm_fields
    ids = [find([entry], str, "id") for entry in entries]
    if None in ids or len(set(ids)) < len(ids):
        ids = [f"call{n:05}" for n in range(len(ids))]
    tool_calls = [
        {
            "id": call_id,
            "type": "function",
            "function": {"name": call.name or "unnamed", "arguments": call.arguments or "{}"},
            **extra,
        }
        for call_id, call, extra in zip(ids, calls, extras, strict=True)
    ]
    return {"role": "assistant", "content": text or None, "tool_calls": tool_calls, **kept}


def _pick(source: Json, names: tuple[str, ...]) -> Json:
    return {name: source[name] for name in names if source.get(name)}
