"""Finds the request in a log's record, and builds such a record from a traced model call.

Tracing libraries store a call's input and output in the form that the application used, often as
JSON text. `exchange` turns the two into `{"request": ..., "response": ...}`, which `logs.py` reads.
"""

from collections.abc import Sequence
from typing import Any

from whichtool.features.cases.readers.base import UnusableEntry
from whichtool.types.base import Json
from whichtool.wire.frameworks import as_provider_messages
from whichtool.wire.messages import blocks_of, call_entries
from whichtool.wire.untyped import as_dict, as_list, find, first_dict, parse_json

REQUEST_KEYS = ("request", "request_body", "body", "kwargs", "inputs", "input")
RESPONSE_KEYS = ("response", "response_body", "completion", "outputs", "output")
MESSAGE_KEYS = ("messages", "contents", "input")
_STOPPED = ("stop", "end_turn", "completed")


def parse_if_json(value: Any) -> Any:
    """Parse an object or a list that was stored as JSON text. Return anything else as it is."""
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "[", '"{', '"['))):
        return value
    parsed = parse_json(value)
    return value if parsed is None else parse_if_json(parsed)


def request_in(record: Any) -> Json | None:
    """Find the request in a record, which may hold it under several levels of wrappers."""
    if isinstance(record, list):
        is_conversation = first_dict(record).keys() & {"role", "type", "kind"}
        return {"messages": record} if is_conversation else None
    layers = [as_dict(record)]
    for layer in layers:
        fields = {key: parse_if_json(layer[key]) for key in MESSAGE_KEYS if key in layer}
        if first_dict(find([fields], list, *MESSAGE_KEYS)):
            return layer | fields
        # Without a response, `input` and `model` could just as well be the columns of a table.
        answered = layer is not record or layer.keys() & RESPONSE_KEYS
        if isinstance(fields.get("input"), str) and "model" in layer and answered:
            return layer
        layers += filter(None, (as_dict(parse_if_json(layer.get(key))) for key in REQUEST_KEYS))
    return None


def exchange(
    sent: Any, received: Any, settings: Sequence[Json] = (), finish_reason: Any = None
) -> Json | None:
    """Return the record of one model call, or None if its input was not stored.

    `settings` are fields of the request that were stored apart from its messages, such as `tools`.
    """
    sent = parse_if_json(sent)
    if not sent:
        return None
    request = {key: value for fields in settings for key, value in fields.items() if value}
    request |= _request(sent)
    if tools := parse_if_json(request.get("tools")):
        if not isinstance(tools, list):
            raise UnusableEntry(
                "its tools are not a JSON list. The exporter may have truncated them."
            )
        request["tools"] = list(map(parse_if_json, tools))
    request["tool_choice"] = parse_if_json(request.get("tool_choice") or request.get("toolChoice"))
    return {"request": request, "response": _response(parse_if_json(received), finish_reason)}


def _request(sent: Any) -> Json:
    if isinstance(sent, str):
        return {"model": "", "input": sent}
    request = {"messages": sent} if isinstance(sent, list) else {"model": ""} | as_dict(sent)
    batch = as_list(request.get("messages"))
    if len(batch) == 1 and isinstance(batch[0], list):  # LangChain stores a batch of one.
        request["messages"] = batch[0]
    if found := request_in({"request": request}):
        return found
    raise UnusableEntry("its input holds no list of messages, so the question is not known.")


def _response(received: Any, finish_reason: Any) -> Any:
    """Return the one reply that a call's output holds, or `[]` if it was not stored."""
    if generations := as_list(as_dict(received).get("generations")):  # LangChain's result
        first = first_dict(generations[0]) or as_dict(generations[0])
        finish_reason = as_dict(first.get("generation_info")).get("finish_reason", finish_reason)
        received = first.get("message") or first.get("text")
    if not received:
        return []
    if isinstance(received, str):
        if not finish_reason:
            # Several libraries store only the text of a reply that also has calls.
            raise UnusableEntry(
                "only the text of its output was logged, so it is not known whether the model "
                "called a tool."
            )
        received = {"role": "assistant", "content": received}
    else:
        received = _one_reply(received if isinstance(received, list) else [received])
        if str(finish_reason).lower() in _STOPPED:  # The reply's own reason may say more.
            return received
    return received | {"finish_reason": finish_reason} if finish_reason else received


def _one_reply(output: list[Any]) -> Json:
    """Join the messages or items that one reply was stored as."""
    if all("toolName" in as_dict(item) for item in output):  # The Vercel AI SDK's calls
        output = [{"role": "assistant", "content": [{"type": "tool-call"} | c for c in output]}]
    items = [as_dict(item) for given in output for item in as_provider_messages(given)]
    if any(item.get("role") not in ("assistant", "model", "ai", None) for item in items):
        raise UnusableEntry("its output holds messages that are not the model's.")
    if len(items) == 1 and ("role" in items[0] or "type" not in items[0]):
        return items[0]
    reasons = [item["finish_reason"] for item in items if item.get("finish_reason")]
    if len(reasons) > 1 or not all(items):
        raise UnusableEntry("its output holds several replies, or is in an unknown form.")
    blocks: list[Json] = []
    calls: list[Json] = []
    for item in items:
        message = item if item.keys() & {"role", "tool_calls"} else {"content": [item]}
        blocks += blocks_of(message)
        calls += call_entries(message, blocks_of(message))
        reasons += ["incomplete"] * (item.get("status") == "incomplete")
    reply = {"role": "assistant", "content": blocks, "finish_reason": reasons and reasons[-1]}
    return reply | {"tool_calls": calls} if calls else reply
