"""Changing a request when the server rejects something that whichtool chose.

A value that the user chose is never changed. A fallback is a name and a value. `temperature` and
`max_tokens` replace our defaults of those names, and the value None omits the parameter. The other
names are switches for the format of a request. Fallbacks are cached, so their names are a stored
format.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pydantic import Field

from whichtool.backends.base import OutgoingRequest
from whichtool.backends.failures import OVER_TOKEN_RATE, PROMPT_TOO_LONG
from whichtool.types.base import Frozen, Json
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.wire.tools import compact_json

# Below this a limit would cut calls short, and the run would measure the limit.
_MIN_MAX_TOKENS = 256
_MENTIONS_MAX_TOKENS = re.compile(r"max_?(completion_|output_?|new_)?tokens", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(?<![\w.-])\d{3,7}(?![\w-])")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")
# Gateways put the HTTP status in their message. No model's token limit is in this range.
_HTTP_STATUSES = range(400, 512)
_MENTIONS_TEMPERATURE = re.compile(r"\btemperature\b", re.IGNORECASE)
# Some servers quote the request in their error. A quoted field is not a complaint about that field.
_ECHOED_FIELD = re.compile(r"""["']\w+\\?["']:\s*(?:[\d.]+|false)\s*[,}]""", re.IGNORECASE)

# For each switch, a pattern for the error that turns it on, and the notice that the user sees.
_SWITCHES = {
    "no_cache_marks": (
        r"cache_control|prompt_cache_|cache_?point|prompt caching",
        "the server rejected the prompt-caching markers, so requests are sent without them.",
    ),
    "no_strict_key": (
        r"\bstrict\b",
        "the server rejected `strict: false` on a tool, so it is left out.",
    ),
    "blank_reasoning": (
        r"reasoning_content",
        "the server requires `reasoning_content` on earlier assistant messages, so a blank value "
        "is added where it is missing.",
    ),
    "turn_after_result": (
        r"role 'user' after role 'tool'|roles must alternate",
        "the server rejects a user message directly after a tool result, so the assistant message "
        '"OK." is inserted between them.',
    ),
}


class RequestFallbacks(Frozen):
    """The fallbacks that apply to one model."""

    values: Json = Field(default_factory=dict)
    since: dict[str, float] = Field(default_factory=dict)
    """For each fallback, the Unix time at which it was last set, changed or removed."""
    causes: dict[str, str] = Field(default_factory=dict)
    """For a fallback that a later run may not need, the cause of the rejection."""

    def with_values(self, values: Json, when: float) -> "RequestFallbacks":
        """Add the values that are new or stricter. If none is, return this same object."""
        new = {name: value for name, value in values.items() if self._is_stricter(name, value)}
        if not new:
            return self
        since = self.since | dict.fromkeys(new, when)
        return self.model_copy(update={"values": self.values | new, "since": since})

    def without(self, name: str, when: float) -> "RequestFallbacks":
        return RequestFallbacks(
            values={key: value for key, value in self.values.items() if key != name},
            since=self.since | {name: when},
            causes={key: cause for key, cause in self.causes.items() if key != name},
        )

    def _is_stricter(self, name: str, value: int | None) -> bool:
        """A fallback only moves one way: from unset to set, to a lower value, and then to None."""
        if name not in self.values:
            return True
        current = self.values[name]
        return current is not None and (value is None or value < current)

    def params(self, params: Json, model: Model) -> Json:
        """Return a profile's parameters with the fallbacks applied."""
        if not self.values:
            return params
        sent = dict(params)
        for name in _defaulted_params(params, model):
            if (value := self.values.get(name, sent[name])) is None:
                del sent[name]
            elif name == "max_tokens":
                value = min(value, sent.pop(name))
                sent["max_completion_tokens" if "rename_limit" in self.values else name] = value
        return sent

    def is_current(self, reply: Reply, model: Model) -> bool:
        """Whether a reply is still what the model would say under these fallbacks.

        A change of temperature outdates every earlier reply. A change of the token limit outdates
        only those that were truncated or would be now.
        """
        for name in _defaulted_params(self.since, model):
            if (reply.created or 0) < self.since[name]:
                limit = self.values.get(name)
                too_long = limit is not None and (reply.completion_tokens or 0) >= limit
                if name == "temperature" or too_long or reply.ending == "truncated":
                    return False
        return True

    def adapt_request(self, outgoing: OutgoingRequest) -> OutgoingRequest:
        """Apply the switches that change a request's messages and tools."""
        messages, tools = outgoing.messages, outgoing.tools
        if "blank_reasoning" in self.values:
            blank = {"reasoning_content": " "}
            messages = [
                blank | message if message["role"] == "assistant" else message
                for message in messages
            ]
        if "turn_after_result" in self.values:
            messages = list(_with_turns_after_results(messages))
        if "no_strict_key" in self.values and tools:
            entries = json.loads(tools)
            for function in (entry["function"] for entry in entries):
                if not function["strict"]:
                    del function["strict"]
            tools = compact_json(entries)
        return OutgoingRequest(tuple(messages), tools, outgoing.params)

    def notes(self) -> Iterator[tuple[str, str]]:
        """Yield the code and text of a notice for each fallback."""
        if "temperature" in self.values:
            yield "temperature", NO_TEMPERATURE_NOTICE
        if "max_tokens" in self.values:
            limit = self.values["max_tokens"]
            sent = f"it is lowered to {limit:,}" if limit else "none is sent"
            fix = "To choose a limit, set it in the model's `params`."
            yield "max_tokens", f"the server rejected our default `max_tokens`, so {sent}. {fix}"
        if "rename_limit" in self.values:
            renamed = "the server rejected `max_tokens`, so it is sent as `max_completion_tokens`."
            yield "request_adapted", renamed
        for name, (_, note) in _SWITCHES.items():
            if name in self.values:
                yield "request_adapted", note


NO_TEMPERATURE_NOTICE = (
    "this model does not accept temperature 0, so no temperature is sent and its replies vary. "
    "Use --repeats to average over several replies."
)


def _defaulted_params(params: Json, model: Model) -> list[str]:
    """Return the names in `params` whose values are our defaults and not the user's."""
    set_by_user = model.params.keys() | (model.params.get("extra_body") or {}).keys()
    return [
        name for name in ("temperature", "max_tokens") if name in params and name not in set_by_user
    ]


def _with_turns_after_results(messages: Sequence[Json]) -> Iterator[Json]:
    yield from messages[:1]
    for before, message in pairwise(messages):
        if (before["role"], message["role"]) == ("tool", "user"):
            yield {"role": "assistant", "content": "OK."}
        yield message


def fallback_for_error(error: str, params: Json, model: Model, current: RequestFallbacks) -> Json:
    """Return the fallback that may fix an error, or an empty dict. `params` are the profile's."""
    sent, defaulted = current.params(params, model), _defaulted_params(params, model)
    error = _ECHOED_FIELD.sub("", error)
    if "temperature" in defaulted and "temperature" in sent and _MENTIONS_TEMPERATURE.search(error):
        return {"temperature": None}
    if "max_tokens" in defaulted and (fallback := _token_limit_fallback(error, sent)) is not None:
        return fallback
    for name, (pattern, _) in _SWITCHES.items():
        if name not in current.values and re.search(pattern, error, re.IGNORECASE):
            return {name: True}
    return {}


def _token_limit_fallback(error: str, sent: Json) -> Json | None:
    """Return None if the error is not about the token limit, and {} if no limit would help."""
    limit = sent.get("max_tokens") or sent.get("max_completion_tokens")
    if not limit:
        return None
    if match := OVER_TOKEN_RATE.search(error):
        allowed, requested = int(match[1]), int(match[2])
        room = allowed - (requested - limit)
        # Use at most half of the room, so that the same limit also suits longer prompts.
        lowered = max(_MIN_MAX_TOKENS, 2 ** (room.bit_length() - 2))
        return {"max_tokens": lowered} if room >= _MIN_MAX_TOKENS else {}
    if PROMPT_TOO_LONG.search(error):
        return {"max_tokens": None}  # the reply can then use whatever the prompt leaves
    if not _MENTIONS_MAX_TOKENS.search(error):
        return None
    numbers = map(int, _WHOLE_NUMBER.findall(_THOUSANDS_COMMA.sub("", error)))
    if caps := [n for n in numbers if _MIN_MAX_TOKENS <= n < limit and n not in _HTTP_STATUSES]:
        return {"max_tokens": max(caps)}
    wants_other_name = "max_completion_tokens" in error and "max_tokens" in sent
    return {"rename_limit": True} if wants_other_name else {"max_tokens": None}


def infer_fallbacks(sent: Json, params: Json, model: Model) -> Json:
    """Return the fallbacks that turned a profile's `params` into the `sent` that a run recorded."""
    defaulted = _defaulted_params(params, model)
    renamed = "max_tokens" in defaulted and "max_completion_tokens" in sent
    if renamed:
        sent = sent | {"max_tokens": sent["max_completion_tokens"]}
    fallbacks = {
        name: sent.get(name) for name in defaulted if name not in sent or sent[name] < params[name]
    }
    return fallbacks | ({"rename_limit": True} if renamed else {})
