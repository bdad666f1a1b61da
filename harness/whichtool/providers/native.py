"""Reading what litellm loses or chokes on, from the provider's own response."""

from whichtool.providers.replies import mapping, read_chat, sequence
from whichtool.types.base import Json
from whichtool.types.trial import Reply


def native_reason(raw: Json) -> str | None:
    """litellm reports `tool_calls` for a call that Gemini or Ollama cut short."""
    candidate = mapping(next(iter(sequence(raw.get("candidates"))), None))
    choice = mapping(next(iter(sequence(raw.get("choices"))), None))
    reason = (
        candidate.get("finishReason")
        or raw.get("done_reason")
        or raw.get("stop_reason")
        or choice.get("finish_reason")
    )
    return reason if isinstance(reason, str) else None


def recover(raw: Json) -> Reply | None:
    """The answer in a response that litellm raised an error for, if it holds one."""
    if raw.get("choices"):
        return read_chat(raw)
    if sequence(raw.get("candidates")) and native_reason(raw):
        return read_chat(_from_gemini(raw))
    if raw.get("type") == "message" and isinstance(raw.get("content"), list):
        return read_chat(_from_anthropic(raw))
    return None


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
    made = [usage.get(name) for name in ("candidatesTokenCount", "thoughtsTokenCount")]
    return _chat(
        {"content": said, "tool_calls": calls},
        raw,
        raw.get("modelVersion"),
        usage.get("promptTokenCount"),
        sum(count for count in made if isinstance(count, int)),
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
        usage.get("input_tokens"),
        usage.get("output_tokens"),
    )


def _chat(message: Json, raw: Json, model: object, prompt: object, completion: object) -> Json:
    return {
        "model": model,
        "choices": [{"message": message, "finish_reason": native_reason(raw)}],
        "usage": {"prompt_tokens": prompt, "completion_tokens": completion},
    }
