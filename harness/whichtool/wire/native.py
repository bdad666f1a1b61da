"""Reading what litellm loses or chokes on, from the provider's own response."""

from whichtool.types.base import Json
from whichtool.types.trial import Reply
from whichtool.wire.chat import first, mapping, read_chat, sequence


def native_reason(raw: Json) -> str | None:
    """litellm reports `tool_calls` for a call that Gemini or Ollama cut short."""
    if raw.get("done") is False:
        return "incomplete"
    reason = (
        first(raw.get("candidates")).get("finishReason")
        or raw.get("done_reason")
        or raw.get("stop_reason")
        or first(raw.get("choices")).get("finish_reason")
        or mapping(raw.get("incomplete_details")).get("reason")
        or (_is_responses(raw) and raw.get("status"))
    )
    return reason if isinstance(reason, str) else None


def restore(body: Json, raw: Json) -> None:
    """Correct litellm's chat completion where it differs from what the provider said."""
    body["model"] = raw.get("modelVersion") or raw.get("model") or body.get("model")
    if "done" in raw:
        # Where Ollama gives no count, litellm makes one up that leaves out the tools.
        counts = raw.get("prompt_eval_count"), raw.get("eval_count")
        body["usage"] = {"prompt_tokens": counts[0], "completion_tokens": counts[1]}
    if _is_responses(raw) and (refusal := _refusal(raw)):
        mapping(first(body.get("choices")).get("message"))["refusal"] = refusal


def recover(raw: Json) -> Reply | None:
    """The answer in a response that litellm raised an error for, if it holds one."""
    if raw.get("choices"):
        return read_chat(raw)
    if sequence(raw.get("candidates")) and native_reason(raw):
        return read_chat(_from_gemini(raw))
    if raw.get("type") == "message" and isinstance(raw.get("content"), list):
        return read_chat(_from_anthropic(raw))
    if _is_responses(raw) and raw.get("status") in ("completed", "incomplete"):
        return read_chat(_from_responses(raw))
    return None


def _is_responses(raw: Json) -> bool:
    return isinstance(raw.get("output"), list)


def _parts(raw: Json) -> list[Json]:
    said = [item for item in map(mapping, raw["output"]) if item.get("type") == "message"]
    return [mapping(part) for item in said for part in sequence(item.get("content"))]


def _refusal(raw: Json) -> str:
    return "".join(str(part["refusal"]) for part in _parts(raw) if part.get("refusal"))


def _from_responses(raw: Json) -> Json:
    calls = [item for item in map(mapping, raw["output"]) if item.get("type") == "function_call"]
    usage = mapping(raw.get("usage"))
    return _chat(
        {"content": _parts(raw), "tool_calls": calls, "refusal": _refusal(raw)},
        raw,
        raw.get("model"),
        usage.get("input_tokens"),
        usage.get("output_tokens"),
    )


def _total(usage: Json, *names: str) -> int:
    return sum(count for name in names if isinstance(count := usage.get(name), int))


def _from_gemini(raw: Json) -> Json:
    candidate = mapping(raw["candidates"][0])
    parts = [mapping(part) for part in sequence(mapping(candidate.get("content")).get("parts"))]
    calls = []
    for part in parts:
        if "functionCall" in part:
            call, signature = mapping(part["functionCall"]), part.get("thoughtSignature")
            fields = {"thought_signature": signature} if signature else None
            function = {"name": call.get("name"), "arguments": call.get("args", {})}
            calls.append({"function": function, "provider_specific_fields": fields})
    said = [part for part in parts if not part.get("thought")] or candidate.get("finishMessage")
    usage = mapping(raw.get("usageMetadata"))
    return _chat(
        {"content": said, "tool_calls": calls},
        raw,
        raw.get("modelVersion"),
        usage.get("promptTokenCount"),
        _total(usage, "candidatesTokenCount", "thoughtsTokenCount"),
    )


def _from_anthropic(raw: Json) -> Json:
    blocks = [mapping(block) for block in raw["content"]]
    calls = [
        {"id": block.get("id"), "name": block.get("name"), "arguments": block.get("input")}
        for block in blocks
        if block.get("type") == "tool_use"
    ]
    thinking = [block for block in blocks if block.get("type") in ("thinking", "redacted_thinking")]
    usage = mapping(raw.get("usage"))
    return _chat(
        {"content": blocks, "tool_calls": calls, "thinking_blocks": thinking},
        raw,
        raw.get("model"),
        _total(usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"),
        usage.get("output_tokens"),
    )


def _chat(message: Json, raw: Json, model: object, prompt: object, completion: object) -> Json:
    return {
        "model": model,
        "choices": [{"message": message, "finish_reason": native_reason(raw)}],
        "usage": {"prompt_tokens": prompt, "completion_tokens": completion},
    }
