"""One recorded reply, in whichtool's form, OpenAI's (chat or Responses) or Anthropic's."""

import json
import re
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from whichtool.text import literal, storable
from whichtool.types.base import Json
from whichtool.types.trial import Call, Ending, Reply

_CONTENT = ("tool_calls", "function_call", "content", "output", "text", "refusal")
_ARGUMENTS = ("arguments", "input", "args", "parameters")
_CALL_BLOCKS = (
    *("tool_use", "function_call", "tool_call", "function", "custom_tool_call"),
    *("mcp_call", "mcp_tool_use", "tool-call", "toolCall"),
)
_OTHER_NAMES = ("tool", "tool_name", "toolName", "function_name")
_OTHER_ARGUMENTS = re.compile("arg|param|input", re.IGNORECASE)
_ENDINGS: dict[str, Ending] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens"), "truncated"),
    "model_context_window_exceeded": "truncated",
    **dict.fromkeys(("content_filter", "refusal"), "refused"),
}


class UnknownForm(Exception):
    """What is wrong with a line, and what to do."""


def reply_of(line: Json) -> Reply:
    layers = _layers(line)
    holders = [layer for layer in layers if layer.keys() & _CONTENT]
    if not holders:
        raise UnknownForm(
            "holds no reply. Give `tool_calls` (`[]` for no call), or a provider's `choices`, "
            "`message`, `output` or `content`."
        )
    # The calls may be written twice, as the provider's response and as a digest beside it.
    readings = [_message(layer) for layer in holders]
    reply = max(readings, key=lambda each: (bool(each.calls), bool(each.text)))
    if not reply.calls and not any("tool_calls" in layer for layer in layers):
        _refuse_misplaced_calls(layers)
    reason = _first(layers, str, "finish_reason", "stop_reason") or _first(
        _under(layers, "incomplete_details"), str, "reason"
    )
    usage = _under(layers, "usage")
    prompt = _first(usage, int, "prompt_tokens", "input_tokens")
    # Anthropic counts cached tokens apart. litellm repeats them beside a total that has them.
    if prompt is not None and _first(usage, int, "prompt_tokens") is None:
        prompt += sum(
            _first(usage, int, f"cache_{k}_input_tokens") or 0 for k in ("read", "creation")
        )
    ending = _ENDINGS.get(reason, reply.ending)
    # `tool_calls: []` with no text records that no call was made, not that the reply was empty.
    declined = holders == [line] and "tool_calls" in line and "content" not in line
    if declined and reply == Reply() and line.get("text") is None and not error_of(line):
        reply = replace(reply, text="(no call; the text was not recorded)")
    return replace(
        reply,
        ending=ending,
        finish_reason=reason and storable(reason),
        model_version=storable(_first(layers[1:], str, "model") or "") or None,
        prompt_tokens=prompt,
        completion_tokens=_first(usage, int, "completion_tokens", "output_tokens"),
    )


def error_of(line: Json) -> Any:
    """The provider's error, beside the response or inside it."""
    return next((layer["error"] for layer in _layers(line) if layer.get("error")), None)


def _layers(line: Json) -> list[Json]:
    """The line, and each wrapping inside it down to the message."""
    layers = [line]
    for layer in layers:
        layers += _under([layer], "response") + _under([layer], "message")
        if isinstance(choices := layer.get("choices"), list):
            if len(choices) > 1 and "tool_calls" not in line:
                raise UnknownForm(f"has {len(choices)} choices. Give each a line of its own.")
            layers += [choice for choice in choices if isinstance(choice, dict)]
    return layers


def _under(layers: list[Json], key: str) -> list[Json]:
    return [layer[key] for layer in layers if isinstance(layer.get(key), dict)]


def _first(layers: list[Json], kind: type, *keys: str) -> Any:
    values = (layer.get(key) for layer in layers for key in keys)
    fitting = (value for value in values if type(value) is kind)
    return next((v for v in fitting if not isinstance(v, int) or 0 <= v < 2**40), None)


def _refuse_misplaced_calls(layers: list[Json]) -> None:
    """Calls under another key must not be scored as silence."""
    for key in (key for layer in layers for key in layer if layer[key]):
        alike = key in ("calls", "function_calls") or get_close_matches(
            key[:40].lower(), ["tool_calls"], 1, 0.85
        )
        if alike:
            raise UnknownForm(f'has the key {literal(key)}. Did you mean "tool_calls"?')


def _message(message: Json) -> Reply:
    listed = message.get("tool_calls")
    if listed is not None and not isinstance(listed, list):
        raise UnknownForm(f"`tool_calls` is {literal(listed, 60)}. Give a list.")
    try:
        blocks = _blocks(message.get("content")) + _blocks(message.get("output"))
    except UnknownForm:
        if listed is None:
            raise
        blocks = []  # beside `tool_calls` these are a log's own keys
    blocks += [
        inner for b in blocks if b["type"] == "message" for inner in _blocks(b.get("content"))
    ]
    legacy = [message["function_call"]] if message.get("function_call") else []
    calls = listed or legacy or [block for block in blocks if block["type"] in _CALL_BLOCKS]
    if isinstance(botched := message.get("invalid_tool_calls"), list):  # LangChain's
        calls = [*calls, *botched]
    refusals = [each["refusal"] for each in (message, *blocks) if each.get("refusal")]
    words = [b.get("text") for b in blocks if b["type"] in ("text", "output_text")]
    texts = [each for each in words or [message.get("text"), *refusals] if isinstance(each, str)]
    return Reply(
        text=storable("\n".join(texts)),
        calls=tuple(map(_call, calls)),
        ending="refused" if refusals else "done",
    )


def _blocks(content: Any) -> list[Json]:
    if not content:
        return []
    items = content if isinstance(content, list) else [content]
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in items]
    for block in blocks:
        # It may be another provider's call, which must not be scored as silence.
        if not isinstance(block, dict) or not isinstance(block.get("type"), str):
            raise UnknownForm(
                f"has the content {literal(block, 60)} without a `type`. "
                "Give the calls under `tool_calls`, and the words under `text`."
            )
    return blocks


def _call(call: Any) -> Call:
    fields = call.get("function", call) if isinstance(call, dict) else None
    if isinstance(call, dict):
        _refuse_other_keys(fields if isinstance(fields, dict) else call)
    if not isinstance(fields, dict):
        return Call(None, storable(json.dumps(call, ensure_ascii=False)))
    name = fields.get("name")
    arguments = next((fields[key] for key in _ARGUMENTS if key in fields), "")
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return Call(storable(name) if name and isinstance(name, str) else None, storable(text))


def _refuse_other_keys(call: Json) -> None:
    """A log's own spelling of a call must not be scored as the model's mistake."""
    has_arguments = bool(call.keys() & _ARGUMENTS)
    for key, value in call.items():
        is_name = key in _OTHER_NAMES or (key == "function" and has_arguments)
        if is_name and value and isinstance(value, str) and "name" not in call:
            wanted = "name"
        elif _OTHER_ARGUMENTS.search(key) and value and not has_arguments:
            wanted = "arguments"
        else:
            continue
        raise UnknownForm(f'has a call with the key {literal(key)}. Did you mean "{wanted}"?')
