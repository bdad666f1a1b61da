"""Reading a reply that a log recorded, in a provider's format or as a bare list of calls.

A log that writes calls in an unknown way must not be scored as the model's mistake. So whatever
looks like a call under the wrong key is rejected, with a hint.
"""

import re
from dataclasses import replace
from difflib import get_close_matches

from whichtool.types.base import Json
from whichtool.types.trial import Reply
from whichtool.util.text import escape_surrogates, literal
from whichtool.wire.errors import ProviderError, error_fields, reply_in_error
from whichtool.wire.messages import ARGUMENT_KEYS, blocks_of, call_entries, read_message
from whichtool.wire.replies import is_response, layers_of, messages_in, read_reply
from whichtool.wire.untyped import as_dict, as_list

_MISTAKEN_NAME_KEYS = ("tool", "tool_name", "toolName", "function_name")
_MISTAKEN_ARGUMENTS_KEY = re.compile("arg|param|input", re.IGNORECASE)


class UnknownFormatError(Exception):
    """Recorded data is in a format that we cannot read. The message says what to change."""


def read_recorded(line: Json) -> Reply:
    """Read one line of a log.

    Raises `ProviderError` if the line records one, and `UnknownFormatError` if it cannot be read.
    """
    layers = layers_of(line)
    messages = messages_in(layers)
    if error := next((layer["error"] for layer in layers if layer.get("error")), None):
        if rejected := reply_in_error(error_fields(error)):
            return rejected
        if not any(reply.calls or reply.text for reply in map(read_message, messages)):
            raise ProviderError(
                escape_surrogates(error) if isinstance(error, str) else literal(error, 500)
            )
    _check_line(line, layers, messages)
    # These keys belong to the log, and say nothing about the reply.
    log_keys = ("model",) if is_response(line) else ("model", "error", "done", "status")
    reply = read_reply({key: value for key, value in line.items() if key not in log_keys})
    if not reply.calls and not any("tool_calls" in layer for layer in layers):
        _check_for_misplaced_calls(layers)
    if messages == [line] and _records_calls_only(line) and not (reply.calls or reply.text):
        # `tool_calls: []` records that no call was made, not that the reply was empty.
        reply = replace(reply, text="(no call; the text was not recorded)")
    return replace(reply, message=None)


def _records_calls_only(line: Json) -> bool:
    return "tool_calls" in line and "content" not in line and line.get("text") is None


def _check_line(line: Json, layers: list[Json], messages: list[Json]) -> None:
    if not messages and not any(map(is_response, layers)):
        raise UnknownFormatError(
            "holds no reply. Give `tool_calls` (`[]` for no call), or a provider's `choices`, "
            "`candidates`, `message`, `output` or `content`."
        )
    for layer in layers:
        count = len(as_list(layer.get("choices") or layer.get("candidates")))
        if count > 1 and "tool_calls" not in line:
            raise UnknownFormatError(f"has {count} choices. Put each choice on its own line.")
    for message in messages:
        _check_message(message)


def _check_for_misplaced_calls(layers: list[Json]) -> None:
    for key in (key for layer in layers for key in layer if layer[key]):
        similar = get_close_matches(key[:40].lower(), ["tool_calls"], 1, 0.85)
        if similar or key in ("calls", "function_calls"):
            raise UnknownFormatError(f'has the key {literal(key)}. Did you mean "tool_calls"?')


def _check_message(message: Json) -> None:
    listed, blocks = message.get("tool_calls"), blocks_of(message)
    if listed is not None and not isinstance(listed, list):
        raise UnknownFormatError(f"`tool_calls` is {literal(listed, 60)}. Give a list.")
    for block in blocks if listed is None else ():
        if not isinstance(block.get("type"), str):
            raise UnknownFormatError(
                f"has the content {literal(block, 60)} without a `type`. Give the calls under "
                "`tool_calls`, and the reply's text under `text`."
            )
    for entry in call_entries(message, blocks):
        _check_call(as_dict(entry.get("function")) or entry)


def _check_call(call: Json) -> None:
    has_arguments = bool(call.keys() & ARGUMENT_KEYS)
    for key, value in call.items():
        if not value:
            continue
        is_name = key in _MISTAKEN_NAME_KEYS or (key == "function" and has_arguments)
        if is_name and isinstance(value, str) and "name" not in call:
            raise UnknownFormatError(
                f'has a call with the key {literal(key)}. Did you mean "name"?'
            )
        if _MISTAKEN_ARGUMENTS_KEY.search(key) and not has_arguments:
            raise UnknownFormatError(
                f'has a call with the key {literal(key)}. Did you mean "arguments"?'
            )
