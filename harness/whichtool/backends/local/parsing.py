"""Separating the calls in a local model's reply from its text, without repairing anything.

If any call is malformed, the whole reply stays text, so that it is scored as a malformed call.
"""

import json
from typing import Any

from whichtool.types.trial import Call

# An empty list of calls is a decision not to call. Empty text would be scored as an empty reply.
_NO_CALL_TEXT = "(No tool call.)"

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"


def parse_reply(reply: str, quoted: bool = False) -> tuple[str, list[Call]]:
    """Return a reply's text and calls. With `quoted`, string `arguments` are taken as JSON text."""
    if _OPEN not in reply:
        return reply, []
    text, rest = "", reply
    calls: list[Call] = []
    try:
        while _OPEN in rest:
            before, _, rest = rest.partition(_OPEN)
            text += before
            rest = rest.lstrip()
            value, end = json.JSONDecoder(object_pairs_hook=_reject_repeated_keys).raw_decode(rest)
            rest = rest[end:].lstrip()
            if not rest.startswith(_CLOSE):
                return reply, []
            rest = rest.removeprefix(_CLOSE)
            entries = value if isinstance(value, list) else [value]
            calls += [_read_call(entry, quoted) for entry in entries]
    except (ValueError, RecursionError):
        return reply, []
    text = (text + rest).strip()
    if _CLOSE in text:
        return reply, []
    return text or ("" if calls else _NO_CALL_TEXT), calls


def _reject_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a repeated key")
    return found


def _read_call(value: Any, quoted: bool) -> Call:
    match value:
        case {"name": str(name), "arguments": arguments, **others} if not others:
            written = arguments
            if not (quoted and isinstance(arguments, str)):
                written = json.dumps(arguments, ensure_ascii=False, allow_nan=False)
            (name + written).encode()  # raises ValueError for a lone surrogate
            return Call(name, written)
    raise ValueError("not a call")
