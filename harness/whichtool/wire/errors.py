"""Providers' errors. One that stands in for a reply is never scored and never cached.

Some providers answer a botched call with an error. That is the model's failure: it becomes a
reply and is scored, since retrying until the model gets it right would inflate its accuracy.
"""

import re
from typing import Literal

from whichtool.types.base import Json
from whichtool.types.trial import Call, Reply
from whichtool.util.text import shorten, storable
from whichtool.wire.messages import ARGUMENT_KEYS, read_call, without_thinking
from whichtool.wire.untyped import find, mapping, parse_json

Kind = Literal[
    "transient", "throttled", "silent", "unreachable", "request", "params", "model", "budget"
]
"""What an error says about trying again.

transient    a later attempt may succeed: HTTP 500, a dropped connection
throttled    the same, and fewer requests at once would help: HTTP 429
silent       the same, and nothing came before the timeout
unreachable  the same, and nothing was listening
request      this request will never succeed, others may: too long, a refused schema
params       no request with these parameters will succeed
model        no request to this model will succeed: a wrong key, an unknown name, no credit
budget       the run may not send it
"""

REJECTED = "tool_use_failed"
"""The finish reason of a reply that came as an error, and so without token counts."""

_BOTCHED = re.compile(
    "tool_use_failed|output_parse_failed"  # Groq
    "|MALFORMED_FUNCTION_CALL"  # Gemini
    "|error parsing tool call|tool call parsing failed|XML syntax error"  # Ollama
    "|expected element type <|failed to parse XML"
    "|failed to parse (tool call|input at pos)"  # llama.cpp
    "|model produced invalid sequence",  # Bedrock
    re.IGNORECASE,
)
_TAGGED_CALL = re.compile(
    r"\s*(?:<function=([\w.-]+)>|<tool_call>)(.*?)</(?:function|tool_call)>\s*", re.DOTALL
)


class ProviderError(Exception):
    """A request got no reply. The text says why, and holds no key."""

    def __init__(
        self,
        message: str,
        kind: Kind = "request",
        retry_after: float | None = None,
        refusal: str = "",
    ) -> None:
        super().__init__(message)
        self.kind: Kind = kind
        self.retry_after = retry_after
        self.refusal = refusal
        """The server's own words, if it found fault with the request. They may hold a key."""

    @property
    def retryable(self) -> bool:
        return self.kind in ("transient", "throttled", "silent", "unreachable")


def error_fields(error: object) -> Json:
    """The innermost error object of a body, with its words under `message`."""
    fields = mapping(error[0] if isinstance(error, list) and error else error)
    while inner := find([fields], dict, "error", "body"):
        fields = inner
    # OpenRouter says only "Provider returned error", and puts the provider's body here.
    if raw := mapping(fields.get("metadata")).get("raw"):
        cause = error_fields(parse_json(raw) or raw if isinstance(raw, str) else raw)
        if cause["message"] or isinstance(raw, str):
            return fields | cause | {"message": cause["message"] or raw}
    said = error if isinstance(error, str) else find([fields], str, "message", "error", "detail")
    return fields | {"message": said or ""}


def reply_in_error(error: Json) -> Reply | None:
    """The reply that `error_fields` stand for, if the model is at fault."""
    said = storable(shorten(error["message"], 5000))
    if error.get("code") == "content_filter":
        return Reply(text=said, ending="refused", finish_reason="content_filter")
    if not _BOTCHED.search(f"{find([error], str, 'code')} {said}"):
        return None
    made = storable(find([error], str, "failed_generation") or "")
    # Groq also rejects a well-formed call that breaks the schema, which others pass on.
    if calls := _calls_in(without_thinking(made).strip()):
        return Reply(calls=calls, finish_reason=REJECTED)
    return Reply(text=made or said, ending="malformed", finish_reason=REJECTED)


def _calls_in(text: str) -> tuple[Call, ...]:
    """None unless the text is well-formed calls and nothing else."""
    data, tagged, at = parse_json(text), [], 0
    while found := _TAGGED_CALL.match(text, at):
        inside, at = parse_json(found[2]), found.end()
        tagged.append({"name": found[1], "arguments": inside} if found[1] else inside)
    entries = tagged if at == len(text) else data if isinstance(data, list) else [data]
    readable = all(
        find([entry], str, "name") and any(entry.get(key) is not None for key in ARGUMENT_KEYS)
        for entry in map(mapping, entries)
    )
    return tuple(map(read_call, entries)) if readable else ()
