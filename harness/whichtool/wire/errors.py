"""Errors from providers. A `ProviderError` is never scored and never cached.

Some providers answer a malformed call with an error. That is the model's failure, so it is turned
into a reply and scored. Retrying until the model gets it right would inflate its accuracy.
"""

import re
from typing import Any, Literal

from whichtool.types.base import Json
from whichtool.types.trial import Call, Reply
from whichtool.util.text import escape_surrogates, shorten
from whichtool.wire.messages import ARGUMENT_KEYS, read_call, without_thinking
from whichtool.wire.untyped import as_dict, find, parse_json

ErrorKind = Literal[
    "transient", "throttled", "silent", "unreachable", "request", "params", "model", "budget"
]
"""What an error implies about retrying. The first four kinds are retried.

transient    a later attempt may succeed: HTTP 500, a dropped connection
throttled    fewer concurrent requests would help: HTTP 429, an overloaded server
silent       no response came before the timeout
unreachable  no connection could be made
request      this request will never succeed, but others may: too long a prompt, a rejected schema
params       no request with these parameters will succeed
model        no request to this model will succeed: a wrong key, an unknown name, no credit
budget       the run's limit on cost or requests does not allow it
"""

REJECTED_CALL = "tool_use_failed"
"""The finish reason of a reply that came as an error, and so without token counts."""

_MALFORMED_CALL = re.compile(
    "tool_use_failed|output_parse_failed"  # Groq
    "|MALFORMED_FUNCTION_CALL"  # Gemini
    "|error parsing tool call|tool call parsing failed|XML syntax error"  # Ollama
    "|expected element type <|failed to parse XML"
    "|failed to parse (tool call|input at pos)"  # llama.cpp
    "|model produced invalid (sequence|content)",  # Bedrock, OpenAI
    re.IGNORECASE,
)
_FILTER_CODES = ("content_filter", "content_policy_violation")
_FILTERED = re.compile(
    "blocked by content filtering policy"  # Anthropic
    "|flagged as potentially violating"  # OpenAI
    "|your input was flagged",  # OpenRouter
    re.IGNORECASE,
)
_TAGGED_CALL = re.compile(
    r"\s*(?:<function=([\w.-]+)>|<tool_call>)(.*?)</(?:function|tool_call)>\s*", re.DOTALL
)


class ProviderError(Exception):
    """A request got no reply. The message says why, and contains no API key."""

    def __init__(
        self,
        message: str,
        kind: ErrorKind = "request",
        retry_after: float | None = None,
        server_message: str = "",
        status: int | None = None,
    ) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind
        self.retry_after = retry_after
        self.server_message = server_message
        """The server's own message, if it rejected the request. It may contain an API key."""
        self.status = status
        """The HTTP status of the response, if there was one."""

    @property
    def retryable(self) -> bool:
        return self.kind in ("transient", "throttled", "silent", "unreachable")


def error_fields(error: object) -> Json:
    """Return the innermost error object of a body, with its text under `message`."""
    fields = as_dict(error[0] if isinstance(error, list) and error else error)
    while inner := find([fields], dict, "error", "body"):
        fields = inner
    # OpenRouter says only "Provider returned error", and puts the provider's body here.
    if raw := as_dict(fields.get("metadata")).get("raw"):
        cause = error_fields(parse_json(raw) or raw if isinstance(raw, str) else raw)
        if cause["message"] or isinstance(raw, str):
            return fields | cause | {"message": cause["message"] or raw}
    message = error if isinstance(error, str) else find([fields], str, "message", "error", "detail")
    return fields | {"message": message or ""}


def reply_in_error(error: Json) -> Reply | None:
    """Turn `error_fields` into a reply if the model or a content filter caused the error."""
    message = escape_surrogates(shorten(error["message"], 5000))
    if error.get("code") in _FILTER_CODES or _FILTERED.search(message):
        return Reply(text=message, ending="refused", finish_reason="content_filter")
    if not _MALFORMED_CALL.search(f"{find([error], str, 'code')} {message}"):
        return None
    generated = escape_surrogates(find([error], str, "failed_generation") or "")
    # Groq also rejects a well-formed call that breaks the schema, which others pass on.
    if calls := _parse_calls(without_thinking(generated).strip()):
        return Reply(calls=calls, finish_reason=REJECTED_CALL)
    return Reply(text=generated or message, ending="malformed", finish_reason=REJECTED_CALL)


def _parse_calls(text: str) -> tuple[Call, ...]:
    """Return no calls unless the text is well-formed calls, tagged or as JSON, and nothing else."""
    entries: list[Any] = []
    position = 0
    while match := _TAGGED_CALL.match(text, position):
        name, body, position = match[1], parse_json(match[2]), match.end()
        entries.append({"name": name, "arguments": body} if name else body)
    if position < len(text):
        data = parse_json(text)
        entries = data if isinstance(data, list) else [data]
    readable = all(
        find([entry], str, "name") and any(entry.get(key) is not None for key in ARGUMENT_KEYS)
        for entry in map(as_dict, entries)
    )
    return tuple(map(read_call, entries)) if readable else ()
