"""The words and calls in one message of a model. Arguments stay the text that arrived."""

import json
import re

from whichtool.types.base import Json
from whichtool.types.trial import Call, Reply
from whichtool.util.text import storable
from whichtool.wire.untyped import find, mapping, parse_json, sequence

ARGUMENT_KEYS = ("arguments", "input", "args", "parameters")
_CALL_BLOCKS = (
    *("tool_use", "function_call", "tool_call", "function", "custom_tool_call"),
    *("mcp_call", "mcp_tool_use", "tool-call", "toolCall"),
)
# A chat template may open the block itself, and the token limit may leave it open.
_THINKING = re.compile(
    r"\A\s*<(think|thinking|budget:thinking)>.*?(</\1>\s*|\Z)|\A(?:(?!<think>).)*?</think>\s*",
    re.DOTALL,
)
# What a provider wants back in the next step, or it refuses the request or reasons afresh.
_MESSAGE_FIELDS = (
    *("thinking_blocks", "reasoning_items", "reasoning_content", "reasoning_details"),
    *("reasoning", "extra_content"),
)
_LITELLM_FIELDS = ("thought_signatures", "openai_responses_replay")
_CALL_FIELDS = ("provider_specific_fields", "extra_content")


def without_thinking(text: str) -> str:
    """What follows the `<think>` block in which some models reason before they answer."""
    return _THINKING.sub("", text, count=1)


def read_message(message: Json) -> Reply:
    blocks = blocks_of(message)
    entries = [inner for entry in call_entries(message, blocks) for inner in _unwrapped(entry)]
    calls = tuple(map(read_call, entries))
    words = [b.get("text") for b in blocks if b.get("type") in ("text", "output_text", None)]
    text = "".join(each for each in words or [message.get("text")] if isinstance(each, str))
    inner = mapping(message.get("provider_specific_fields"))
    refusal = find([message, inner, *blocks], str, "refusal")
    return Reply(
        text=storable(without_thinking(text) or refusal or ""),
        calls=calls,
        ending="refused" if refusal else "done",
        message=_to_pass_back(message, text, blocks, entries, calls) if calls else None,
    )


def blocks_of(message: Json) -> list[Json]:
    """The content as a flat list of Anthropic's or OpenAI's blocks, whatever its form."""
    blocks = [_from_gemini(mapping(part)) for part in sequence(message.get("parts"))]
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
    listed = message.get("tool_calls") or message.get("function_call")
    listed = listed or [block for block in blocks if block.get("type") in _CALL_BLOCKS]
    botched = sequence(message.get("invalid_tool_calls"))  # LangChain's
    return list(map(mapping, [*(listed if isinstance(listed, list) else [listed]), *botched]))


def read_call(entry: Json) -> Call:
    fields = mapping(entry.get("function", entry))
    name = find([fields], str, "name")
    arguments = next((fields[key] for key in ARGUMENT_KEYS if key in fields), None)
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    return Call(name and storable(name), storable(arguments))


def _unwrapped(entry: Json) -> list[Json]:
    """OpenAI's models may wrap parallel calls in one."""
    call = read_call(entry)
    if call.name != "multi_tool_use.parallel":
        return [entry]
    uses = [mapping(use) for use in sequence(mapping(parse_json(call.arguments)).get("tool_uses"))]
    if not uses or not all(find([use], str, "recipient_name") for use in uses):
        return [entry]
    return [use | {"name": use["recipient_name"].removeprefix("functions.")} for use in uses]


def _to_pass_back(
    message: Json, text: str, blocks: list[Json], entries: list[Json], calls: tuple[Call, ...]
) -> Json | None:
    inner = mapping(message.get("provider_specific_fields"))
    kept = _pick(inner, ("reasoning_details",)) | _pick(message, _MESSAGE_FIELDS)
    if thinking := [block for block in blocks if "signature" in block or "data" in block]:
        kept.setdefault("thinking_blocks", thinking)
    extras = [_pick(entry, _CALL_FIELDS) for entry in entries]
    if not (kept or any(extras) or inner.get("thought_signatures") or _THINKING.match(text)):
        return None
    if own := _pick(inner, _LITELLM_FIELDS):
        kept["provider_specific_fields"] = own
    ids = [find([entry], str, "id") for entry in entries]
    if None in ids or len(set(ids)) < len(ids):
        ids = [f"call{n:05}" for n in range(len(ids))]
    made = [
        {
            "id": call_id,
            "type": "function",
            "function": {"name": call.name or "unnamed", "arguments": call.arguments or "{}"},
            **extra,
        }
        for call_id, call, extra in zip(ids, calls, extras, strict=True)
    ]
    return {"role": "assistant", "content": text or None, "tool_calls": made, **kept}


def _pick(source: Json, names: tuple[str, ...]) -> Json:
    return {name: source[name] for name in names if source.get(name)}
