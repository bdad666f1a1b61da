"""Reading a response in the format of OpenAI (chat or Responses), Anthropic, Gemini or Ollama.

Every backend and `score` read responses here, so a reply gets the same verdict however it arrived.
A body that holds no answer is a provider error. An answer that is empty or malformed is the
model's, and is scored.
"""

import re
from dataclasses import replace

from whichtool.types.base import Json
from whichtool.types.trial import Ending, Reply
from whichtool.util.text import escape_surrogates, literal
from whichtool.wire.errors import ErrorKind, ProviderError
from whichtool.wire.messages import read_message
from whichtool.wire.untyped import as_dict, find, first_dict, too_deep

_REASONS_BY_ENDING: dict[Ending, str] = {
    "done": """stop tool_calls tool_call function_call tool_use end_turn stop_sequence end eos
        eos_token complete completed finished""",
    "truncated": """length max_tokens max_output_tokens model_length incomplete
        model_context_window_exceeded""",
    "refused": """content_filter content_filtered refusal safety recitation blocklist spii
        prohibited_content guardrail_intervened sensitive language model_armor image_safety""",
    "malformed": """malformed_function_call unexpected_tool_call too_many_tool_calls
        malformed_response malformed_tool_use malformed_model_output""",
}
_ENDINGS = {
    reason: ending for ending, reasons in _REASONS_BY_ENDING.items() for reason in reasons.split()
}
_SERVER_FAILED: dict[str, ErrorKind] = {
    **dict.fromkeys(("error", "abort", "network_error", "failed", "cancelled"), "transient"),
    "insufficient_system_resource": "transient",
    "missing_thought_signature": "request",
    "pup_limited_disabled": "model",  # Google has suspended the account
}
_WRAPPER_KEYS = ("response", "body", "message", "provider_specific_fields")
_CONTENT_KEYS = {"tool_calls", "function_call", "content", "output", "parts", "text", "refusal"}


def is_response(body: Json) -> bool:
    """Whether a body is a whole response in one of the supported formats."""
    listed = find([body], list, "choices", "candidates", "output") is not None
    marked = body.get("type") == "message" or "promptFeedback" in body
    return listed or marked or body.keys() >= {"done", "message"}


def layers_of(body: Json) -> list[Json]:
    """Return the body and each object nested in it, down to the message."""
    layers = [body]
    for layer in layers:
        layers += [layer[key] for key in _WRAPPER_KEYS if isinstance(layer.get(key), dict)]
        layers += filter(None, [first_dict(layer.get("choices") or layer.get("candidates"))])
    return layers


def messages_in(layers: list[Json]) -> list[Json]:
    """Return the layers that look like a message from the model."""
    return [
        layer
        for layer in layers
        if layer.keys() & _CONTENT_KEYS
        or "finishReason" in layer
        or layer.get("role") == "assistant"
    ]


def read_reply(body: Json) -> Reply:
    """Read a response. Raises `ProviderError` if the provider, and not the model, failed."""
    layers = layers_of(body)
    # A log may hold the calls twice, as the provider's response and as a summary next to it.
    readings = [read_message(message) for message in messages_in(layers)]
    reply = max(
        readings, key=lambda reading: (bool(reading.calls), bool(reading.text)), default=Reply()
    )
    reasons = _finish_reasons(layers)
    ending = _ending(reasons, reply, failed=any(layer.get("error") for layer in layers))
    if ending == "done" and not readings:
        raise ProviderError("the server's response holds no message", "transient")
    if reply.message and too_deep(reply.message):
        raise ProviderError("the response is nested too deeply to keep")
    prompt, completion, read, written = _token_counts(layers)
    return replace(
        reply,
        ending=ending,
        finish_reason=escape_surrogates(reasons[0]) if reasons else None,
        model_version=escape_surrogates(find(layers, str, "modelVersion", "model") or "") or None,
        # litellm writes zeros where the server reported nothing, and no prompt is empty.
        prompt_tokens=prompt or None,
        completion_tokens=completion if prompt else completion or None,
        cache_read_tokens=read or None,
        cache_write_tokens=written or None,
    )


def _finish_reasons(layers: list[Json]) -> list[str]:
    """Return why the reply ended: the provider's own reason first, and then a gateway's."""
    reasons = (find(layers, str, "native_finish_reason"), _stated_reason(layers))
    return [reason for reason in reasons if reason]


def _stated_reason(layers: list[Json]) -> str | None:
    keys = ("finish_reason", "finishReason", "done_reason", "stop_reason")
    details = find(layers, dict, "incomplete_details", "promptFeedback") or {}
    reason: str | None = find(layers, str, *keys) or find([details], str, "reason")
    if reason:
        return reason
    if "blockReason" in details:  # Gemini blocked the prompt
        return "content_filter"
    if find(layers, bool, "done") is False:  # Ollama broke off the reply
        return "incomplete"
    status: str | None = find([layer for layer in layers if "output" in layer], str, "status")
    return status if status in _ENDINGS or status in _SERVER_FAILED else None


def _ending(reasons: list[str], reply: Reply, failed: bool) -> Ending:
    """Classify how a reply ended. `failed` says that the response also reports an error."""
    words = [re.sub("[- ]", "_", reason.lower()) for reason in reasons] or ["stop"]
    # A gateway may call it an error when the provider's reason blames the model.
    for ending in (reply.ending, *(_ENDINGS.get(word, "done") for word in words)):
        if ending != "done":
            return ending
    kind = next((_SERVER_FAILED[word] for word in words if word in _SERVER_FAILED), None)
    # A reply without calls that ended for an unknown reason shows neither a decision nor a mistake.
    if failed or kind or not (reply.calls or words[0] in _ENDINGS):
        why = literal(reasons[0] if reasons else "error", 60)
        kind = kind or ("transient" if failed else "request")
        raise ProviderError(f"the server aborted the reply (reason {why})", kind)
    return "done"


def _token_counts(layers: list[Json]) -> tuple[int | None, ...]:
    """Return the token counts of the prompt, the completion, cache reads and cache writes."""
    usage = find(layers, dict, "usage", "usageMetadata") or next(
        (layer for layer in layers if "done" in layer), {}
    )

    def total(*names: str, within: Json = usage) -> int | None:
        counts = [n for name in names if type(n := within.get(name)) is int and 0 <= n < 2**40]
        return sum(counts) if counts else None

    # Anthropic's `input_tokens` leaves out cached tokens. litellm's `prompt_tokens` includes them,
    # although it also repeats Anthropic's counts.
    prompt = total("prompt_tokens", "promptTokenCount", "prompt_eval_count") or total(
        "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
    )
    completion = total(
        "completion_tokens" if "completion_tokens" in usage else "output_tokens",
        *("candidatesTokenCount", "thoughtsTokenCount", "eval_count"),
    )
    reasoning = total("reasoning_tokens", within=as_dict(usage.get("completion_tokens_details")))
    # Most servers count reasoning within the completion. The total shows those that do not.
    if prompt and reasoning and total("total_tokens") == prompt + (completion or 0) + reasoning:
        completion = (completion or 0) + reasoning
    details = find([usage], dict, "prompt_tokens_details", "input_tokens_details") or {}
    read = total("cached_tokens", within=details) or total(
        "cache_read_input_tokens", "cachedContentTokenCount"
    )
    written = total("cache_write_tokens", within=details) or total("cache_creation_input_tokens")
    return prompt, completion, read, written
