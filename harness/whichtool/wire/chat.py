"""Reading a chat completion, whether a server or litellm wrote it.

Nothing is repaired: arguments stay the text that arrived. A body that holds no answer is a
provider error, while an answer that is empty or broken is the model's, and is scored.
"""

import json
from typing import Any

from whichtool.types.base import Json
from whichtool.types.trial import Call, Ending, Reply
from whichtool.wire.errors import ProviderError

_REASONS: dict[Ending, str] = {
    "done": """stop tool_calls tool_call function_call tool_use end_turn stop_sequence end eos
        eos_token complete completed finished""",
    "truncated": """length max_tokens max_output_tokens model_length incomplete
        model_context_window_exceeded""",
    "refused": """content_filter content_filtered refusal safety recitation blocklist spii
        prohibited_content guardrail_intervened sensitive""",
    "malformed": """malformed_function_call unexpected_tool_call too_many_tool_calls
        malformed_response malformed_tool_use malformed_model_output""",
}
_ENDINGS = {reason: ending for ending, reasons in _REASONS.items() for reason in reasons.split()}
_SERVER_FAILED = ("error", "abort", "network_error", "insufficient_system_resource", "failed")

# What a provider wants back in the next step, or it refuses the request or reasons afresh.
_MESSAGE_FIELDS = (
    "thinking_blocks",
    "reasoning_items",
    "reasoning_content",
    "reasoning_details",
    "reasoning",
    "extra_content",
)
_LITELLM_FIELDS = ("thought_signatures", "openai_responses_replay")
_CALL_FIELDS = ("provider_specific_fields", "extra_content")


def parse_json(text: str | bytes) -> Any:
    """None for what is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def first(value: object) -> Json:
    return mapping(next(iter(sequence(value)), None))


def gave_up(choice: Json) -> bool:
    return bool(choice.get("error")) or choice.get("finish_reason") in _SERVER_FAILED


def read_chat(body: Json, native_reason: str | None = None) -> Reply:
    choice = first(body.get("choices"))
    given = _string(choice.get("finish_reason"))
    native = mapping(choice.get("provider_specific_fields")).get("native_finish_reason")
    reason = native_reason or _string(native or choice.get("native_finish_reason")) or given
    # A gateway may call it an error, or send no message, when the reason blames the model.
    if _ENDINGS.get((reason or "").lower(), "done") == "done":
        if gave_up(choice) or (reason or "").lower() in _SERVER_FAILED:
            why = reason or "error"
            raise ProviderError(f'the server gave up on the reply (reason "{why}")', "passing")
        if not isinstance(choice.get("message"), dict):
            raise ProviderError("the server's response holds no message", "passing")

    message = mapping(choice.get("message"))
    entries = _entries(message)
    calls = tuple(_call(entry) for entry in entries)
    text = _text(message.get("content"))
    refusal = _string(
        message.get("refusal") or mapping(message.get("provider_specific_fields")).get("refusal")
    )
    prompt, completion = _tokens(mapping(body.get("usage")))
    return Reply(
        text=text or refusal or "",
        calls=calls,
        ending="refused" if refusal else _ending(reason, given, bool(calls)),
        finish_reason=reason,
        message=_to_pass_back(message, text, entries, calls),
        model_version=_string(body.get("model")),
        # litellm writes zeros where the server reported nothing, and no prompt is empty.
        prompt_tokens=prompt or None,
        completion_tokens=completion if prompt else completion or None,
    )


def _ending(reason: str | None, given: str | None, called: bool) -> Ending:
    endings = [_ENDINGS.get((each or "stop").lower()) for each in (reason, given)]
    for ending in endings:
        if ending is not None and ending != "done":
            return ending
    # Silence that ended for an unknown reason must not pass for a decision to make no call.
    return "done" if endings[0] or called else "truncated"


def _tokens(usage: Json) -> tuple[int | None, int | None]:
    prompt, completion = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    reasoning = _count(mapping(usage.get("completion_tokens_details")).get("reasoning_tokens"))
    if prompt is None or completion is None or reasoning is None:
        return prompt, completion
    # Most servers count reasoning within the completion. The total shows those that do not.
    apart = usage.get("total_tokens") == prompt + completion + reasoning
    return prompt, completion + reasoning if apart else completion


def _string(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**40 else None


def _text(content: object) -> str:
    if isinstance(content, list):
        parts = (part if isinstance(part, str) else mapping(part).get("text") for part in content)
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else "" if content is None else json.dumps(content)


def _entries(message: Json) -> list[Json]:
    found = message.get("tool_calls")
    if not found and message.get("function_call"):
        found = {"function": message["function_call"]}
    listed = found if isinstance(found, list) else [found] if found else []
    return [inner for entry in listed for inner in _unwrapped(mapping(entry))]


def _unwrapped(entry: Json) -> list[Json]:
    """OpenAI's models may wrap parallel calls in one. litellm opens it on some routes only."""
    call = _call(entry)
    if call.name != "multi_tool_use.parallel":
        return [entry]
    uses = [mapping(use) for use in sequence(mapping(parse_json(call.arguments)).get("tool_uses"))]
    if not uses or not all(_string(use.get("recipient_name")) for use in uses):
        return [entry]
    return [
        {
            "name": use["recipient_name"].removeprefix("functions."),
            "arguments": use.get("parameters"),
        }
        for use in uses
    ]


def _call(entry: Json) -> Call:
    function = mapping(entry.get("function", entry))
    arguments = function.get("arguments")
    if not isinstance(arguments, str):
        arguments = "" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    return Call(_string(function.get("name")), arguments)


def _to_pass_back(
    message: Json, text: str, entries: list[Json], calls: tuple[Call, ...]
) -> Json | None:
    """Only a reply with calls is ever answered."""
    inner = mapping(message.get("provider_specific_fields"))
    kept = _pick(inner, ("reasoning_details",)) | _pick(message, _MESSAGE_FIELDS)
    extras = [_pick(entry, _CALL_FIELDS) for entry in entries]
    if not calls or not (kept or any(extras) or inner.get("thought_signatures")):
        return None
    if own := _pick(inner, _LITELLM_FIELDS):
        kept["provider_specific_fields"] = own
    ids = [_string(entry.get("id")) for entry in entries]
    if None in ids or len(set(ids)) < len(ids):
        ids = [f"call{n:05}" for n in range(len(ids))]
    made = [
        {
            "id": call_id,
            "type": "function",
            "function": {"name": call.name or "unnamed", "arguments": call.arguments or "{}"},
            **extra,
        }
        for call_id, call, extra in zip(ids, calls, extras, strict=True)
    ]
    return {"role": "assistant", "content": text or None, "tool_calls": made, **kept}


def _pick(source: Json, names: tuple[str, ...]) -> Json:
    return {name: source[name] for name in names if source.get(name)}
