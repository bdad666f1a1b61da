"""Converting the messages of agent frameworks and traces to the formats that providers use."""

from typing import Any

from whichtool.types.base import Json
from whichtool.wire.untyped import as_dict, as_list, find

_LANGCHAIN_ROLES = {"human": "user", "ai": "assistant", "system": "system", "tool": "tool"}


def as_provider_messages(message: Any) -> list[Any]:
    """Convert one message, which may become several. One of no known framework is unchanged."""
    if isinstance(message, list) and len(message) == 2:  # LangChain's ("user", "Hello")
        return [{"role": message[0], "content": message[1]}]
    if not isinstance(message, dict):
        return [message]
    if message.get("kind") == "request" and "parts" in message:
        return _from_pydantic_ai_request(message)
    if message.get("kind") == "response" and "parts" in message:
        return [_from_pydantic_ai_response(message)]
    parts = as_list(message.get("parts"))
    if "role" in message and any("type" in as_dict(part) for part in parts):
        return [_from_opentelemetry(message)]
    if any(map(_is_vercel_part, as_list(message.get("content")))):
        return [message | {"content": list(map(_from_vercel_part, message["content"]))}]
    if "role" not in message:
        body = find([message], dict, "kwargs", "data") or message
        kind = str(body.get("type", message.get("type")))
        if kind == "constructor":  # LangChain.js names only the class.
            kind = "".join(map(str, as_list(message.get("id"))[-1:]))
        kind = kind.lower().removesuffix("chunk").removesuffix("message") or kind
        if kind in _LANGCHAIN_ROLES:
            return [_from_langchain(body, _LANGCHAIN_ROLES[kind])]
    return [message]


def _from_langchain(message: Json, role: str) -> Json:
    metadata = as_dict(message.get("response_metadata"))
    return message | {
        "role": role,
        "refusal": as_dict(message.get("additional_kwargs")).get("refusal"),
        "usage": message.get("usage_metadata"),
        "finish_reason": find([metadata], str, "finish_reason", "stop_reason", "done_reason"),
    }


def _is_vercel_part(part: Any) -> bool:
    return as_dict(part).get("type") in ("tool-call", "tool-result") and "toolName" in part


def _from_vercel_part(part: Any) -> Any:
    if not _is_vercel_part(part):
        return part
    call_id = part.get("toolCallId")
    if part["type"] == "tool-call":
        return _call_block(call_id, part["toolName"], part.get("input", part.get("args")))
    output = part.get("output", part.get("result"))
    result = output["value"] if as_dict(output).keys() >= {"type", "value"} else output
    return {"type": "tool_result", "tool_use_id": call_id, "content": result}


def _from_pydantic_ai_response(message: Json) -> Json:
    blocks = []
    for part in map(as_dict, as_list(message["parts"])):
        if part.get("part_kind") == "text":
            blocks.append({"type": "text", "text": part.get("content")})
        elif part.get("part_kind") == "tool-call":
            call_id, name = part.get("tool_call_id"), part.get("tool_name")
            blocks.append(_call_block(call_id, name, part.get("args")))
    kept = {key: message.get(key) for key in ("usage", "finish_reason")}
    return {"role": "assistant", "content": blocks, **kept}


def _from_pydantic_ai_request(message: Json) -> list[Json]:
    messages = [{"role": "system", "content": message.get("instructions")}]
    for part in map(as_dict, as_list(message["parts"])):
        if "content" not in part:
            continue
        if part.get("tool_name"):
            role = "tool"
        else:
            role = "system" if part.get("part_kind") == "system-prompt" else "user"
        messages.append(
            {"role": role, "content": part["content"], "tool_call_id": part.get("tool_call_id")}
        )
    return messages


def _from_opentelemetry(message: Json) -> Json:
    blocks = []
    for part in map(as_dict, message["parts"]):
        if part.get("type") == "text":
            part = {"type": "text", "text": part.get("content", part.get("text"))}
        elif part.get("type") == "tool_call":
            part = _call_block(part.get("id"), part.get("name"), part.get("arguments"))
        elif part.get("type") == "tool_call_response":
            result = part.get("response", part.get("result"))
            part = {"type": "tool_result", "tool_use_id": part.get("id"), "content": result}
        blocks.append(part)
    return {key: value for key, value in message.items() if key != "parts"} | {"content": blocks}


def _call_block(call_id: Any, name: Any, arguments: Any) -> Json:
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
