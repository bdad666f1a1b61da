"""One line of a log. A log's own spelling of a call must not be scored as the model's mistake."""

import re
from dataclasses import replace
from difflib import get_close_matches

from whichtool.types.base import Json
from whichtool.types.trial import Reply
from whichtool.util.text import literal, storable
from whichtool.wire.errors import ProviderError, error_fields, reply_in_error
from whichtool.wire.messages import ARGUMENT_KEYS, blocks_of, call_entries, read_message
from whichtool.wire.replies import is_response, layers_of, messages_in, read_reply
from whichtool.wire.untyped import mapping, sequence

_OTHER_NAMES = ("tool", "tool_name", "toolName", "function_name")
_OTHER_ARGUMENTS = re.compile("arg|param|input", re.IGNORECASE)


class UnknownForm(Exception):
    """What is wrong with a line, and what to do."""


def read_recorded(line: Json) -> Reply:
    """Raises `ProviderError` for a line that records one, and `UnknownForm`."""
    layers = layers_of(line)
    messages = messages_in(layers)
    if error := next((layer["error"] for layer in layers if layer.get("error")), None):
        if rejected := reply_in_error(error_fields(error)):
            return rejected
        if not any(reply.calls or reply.text for reply in map(read_message, messages)):
            raise ProviderError(storable(error) if isinstance(error, str) else literal(error, 500))
    if not messages and not any(map(is_response, layers)):
        raise UnknownForm(
            "holds no reply. Give `tool_calls` (`[]` for no call), or a provider's `choices`, "
            "`candidates`, `message`, `output` or `content`."
        )
    for layer in layers:
        count = len(sequence(layer.get("choices") or layer.get("candidates")))
        if count > 1 and "tool_calls" not in line:
            raise UnknownForm(f"has {count} choices. Give each a line of its own.")
    for message in messages:
        _check_message(message)
    # Beside a reply, these keys of the line are the log's own.
    own = ("model",) if is_response(line) else ("model", "error", "done", "status")
    reply = read_reply({key: value for key, value in line.items() if key not in own})
    if not reply.calls and not any("tool_calls" in layer for layer in layers):
        _check_for_misplaced_calls(layers)
    # `tool_calls: []` with no text records that no call was made, not that the reply was empty.
    declined = messages == [line] and "tool_calls" in line and "content" not in line
    if declined and not (reply.calls or reply.text) and line.get("text") is None:
        reply = replace(reply, text="(no call; the text was not recorded)")
    return replace(reply, message=None)


def _check_for_misplaced_calls(layers: list[Json]) -> None:
    for key in (key for layer in layers for key in layer if layer[key]):
        alike = get_close_matches(key[:40].lower(), ["tool_calls"], 1, 0.85)
        if alike or key in ("calls", "function_calls"):
            raise UnknownForm(f'has the key {literal(key)}. Did you mean "tool_calls"?')


def _check_message(message: Json) -> None:
    listed, blocks = message.get("tool_calls"), blocks_of(message)
    if listed is not None and not isinstance(listed, list):
        raise UnknownForm(f"`tool_calls` is {literal(listed, 60)}. Give a list.")
    for block in blocks if listed is None else ():
        if not isinstance(block.get("type"), str):
            raise UnknownForm(
                f"has the content {literal(block, 60)} without a `type`. "
                "Give the calls under `tool_calls`, and the words under `text`."
            )
    for entry in call_entries(message, blocks):
        call = mapping(entry.get("function")) or entry
        has_arguments = bool(call.keys() & ARGUMENT_KEYS)
        for key, value in call.items():
            is_name = key in _OTHER_NAMES or (key == "function" and has_arguments)
            if is_name and value and isinstance(value, str) and "name" not in call:
                raise UnknownForm(f'has a call with the key {literal(key)}. Did you mean "name"?')
            if _OTHER_ARGUMENTS.search(key) and value and not has_arguments:
                raise UnknownForm(
                    f'has a call with the key {literal(key)}. Did you mean "arguments"?'
                )
