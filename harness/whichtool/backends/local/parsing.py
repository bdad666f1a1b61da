"""Separate the calls in a reply from its text, repairing nothing.

If any attempt at a call is broken, the whole reply stays text, so that it is scored as the
malformed attempt that it is.
"""

import json
from typing import Any

from whichtool.types.trial import Call

# An empty list of calls is a decision. As empty text it would be scored as a failure to answer.
NO_CALL = "(No tool call.)"

_OPEN, _CLOSE = "<tool_call>", "</tool_call>"


def parse_reply(reply: str, quoted: bool = False) -> tuple[str, list[Call]]:
    """With `quoted`, `arguments` that are a string are the arguments' JSON text."""
    if _OPEN not in reply:
        return reply, []
    text, rest = "", reply
    calls: list[Call] = []
    try:
        while _OPEN in rest:
            before, _, rest = rest.partition(_OPEN)
            text += before
            rest = rest.lstrip()
            value, end = json.JSONDecoder(object_pairs_hook=_unique).raw_decode(rest)
            rest = rest[end:].lstrip()
            if not rest.startswith(_CLOSE):
                return reply, []
            rest = rest.removeprefix(_CLOSE)
            calls += (
                _call(each, quoted) for each in (value if isinstance(value, list) else [value])
            )
    except (ValueError, RecursionError):
        return reply, []
    text = (text + rest).strip()
    if _CLOSE in text:
        return reply, []
    return text or ("" if calls else NO_CALL), calls


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a repeated key")
    return found


def _call(value: Any, quoted: bool) -> Call:
    match value:
        case {"name": str(name), "arguments": arguments, **others} if not others:
            written = arguments
            if not (quoted and isinstance(arguments, str)):
                written = json.dumps(arguments, ensure_ascii=False, allow_nan=False)
            (name + written).encode()  # half a surrogate pair is a ValueError
            return Call(name, written)
    raise ValueError("not a call")
