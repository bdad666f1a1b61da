"""Giving way when a provider refuses something that whichtool, and not the user, chose.

A concession is a name and a value. `temperature` and `max_tokens` replace those defaults, and None
drops one. The other names are switches for the form of a request.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pydantic import Field

from whichtool.backends.base import Outgoing
from whichtool.backends.failures import OVER_THE_PLAN, TOO_LONG
from whichtool.types.base import Frozen, Json
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.wire.tools import compact

# Below this a limit would cut calls short, and the run would measure the limit.
_FEWEST_TOKENS = 256
_LIMIT = re.compile(r"max_?(completion_|output_?|new_)?tokens", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"(?<![\w.-])\d{3,7}(?![\w-])")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")
# Gateways put the status in their message. No model's maximum lies among these.
_HTTP_STATUSES = range(400, 512)
_TEMPERATURE = re.compile(r"\btemperature\b", re.IGNORECASE)
# Some servers quote the request in their error. A field with its value is no complaint about it.
_ECHOED = re.compile(r"""["']\w+\\?["']:\s*(?:[\d.]+|false)\s*[,}]""", re.IGNORECASE)

# By switch, the words of the error that calls for it, and what the user is told.
_SWITCHES = {
    "no_cache_marks": (
        r"cache_control|prompt_cache_|cache_?point|prompt caching",
        "the server refused the marks for its prompt cache, so none are sent.",
    ),
    "no_strict_key": (
        r"\bstrict\b",
        "the server refused `strict: false` on a tool, so it is left out.",
    ),
    "blank_reasoning": (
        r"reasoning_content",
        "the server wants `reasoning_content` on past turns, so those without get a blank one.",
    ),
    "turn_after_result": (
        r"role 'user' after role 'tool'|roles must alternate",
        "the server refuses a user's turn straight after a tool's result, so the assistant's "
        'turn "OK." is put between them.',
    ),
}


class RequestFallbacks(Frozen):
    """All that one model has been granted."""

    values: Json = Field(default_factory=dict)
    since: dict[str, float] = Field(default_factory=dict)
    """By name, the Unix time from which replies were asked for with that value, or without."""
    causes: dict[str, str] = Field(default_factory=dict)
    """By name, what was refused, where a later run may not meet with the same refusal."""

    def granting(self, values: Json, when: float) -> "RequestFallbacks":
        new = {k: v for k, v in values.items() if k not in self.values or self._goes_further(k, v)}
        if not new:
            return self
        since = self.since | dict.fromkeys(new, when)
        return self.model_copy(update={"values": self.values | new, "since": since})

    def without(self, name: str, when: float) -> "RequestFallbacks":
        values, causes = ({k: d[k] for k in d if k != name} for d in (self.values, self.causes))
        return RequestFallbacks(values=values, since=self.since | {name: when}, causes=causes)

    def _goes_further(self, name: str, value: int | None) -> bool:
        had = self.values[name]
        return had is not None and (value is None or value < had)

    def params(self, params: Json, model: Model) -> Json:
        """What is sent in place of a profile's parameters."""
        if not self.values:
            return params
        sent = dict(params)
        for name in _ours(params, model):
            if (value := self.values.get(name, sent[name])) is None:
                del sent[name]
            elif name == "max_tokens":
                value = min(value, sent.pop(name))
                sent["max_completion_tokens" if "rename_limit" in self.values else name] = value
        return sent

    def holds(self, reply: Reply, model: Model) -> bool:
        """Whether a reply is what the model would have said under these concessions."""
        for name in _ours(self.since, model):
            if (reply.created or 0) < self.since[name]:
                limit = self.values.get(name)
                too_long = limit is not None and (reply.completion_tokens or 0) >= limit
                if name == "temperature" or too_long or reply.ending == "truncated":
                    return False
        return True

    def reshaped(self, outgoing: Outgoing) -> Outgoing:
        messages, tools = outgoing.messages, outgoing.tools
        if "blank_reasoning" in self.values:
            blank = {"reasoning_content": " "}
            messages = [blank | each if each["role"] == "assistant" else each for each in messages]
        if "turn_after_result" in self.values:
            messages = list(_with_turns_after_results(messages))
        if "no_strict_key" in self.values and tools:
            entries = json.loads(tools)
            for function in (entry["function"] for entry in entries):
                if not function["strict"]:
                    del function["strict"]
            tools = compact(entries)
        return Outgoing(tuple(messages), tools, outgoing.params)

    def notes(self) -> Iterator[tuple[str, str]]:
        """The code and text of each notice."""
        if "temperature" in self.values:
            yield "temperature", NO_ZERO
        if "max_tokens" in self.values:
            limit = self.values["max_tokens"]
            sent = f"it is lowered to {limit:,}" if limit else "none is sent"
            fix = "To choose a limit, set it in the model's `params`."
            yield "max_tokens", f"the server refused our default `max_tokens`, so {sent}. {fix}"
        if "rename_limit" in self.values:
            renamed = "the server refused `max_tokens`, so it is sent as `max_completion_tokens`."
            yield "request_adapted", renamed
        for name, (_, note) in _SWITCHES.items():
            if name in self.values:
                yield "request_adapted", note


NO_ZERO = (
    "this model does not take temperature 0, so none is sent and its replies vary. "
    "Use --repeats to average over that."
)


def _ours(params: Json, model: Model) -> list[str]:
    chosen = model.params.keys() | (model.params.get("extra_body") or {}).keys()
    return [name for name in ("temperature", "max_tokens") if name in params and name not in chosen]


def _with_turns_after_results(messages: Sequence[Json]) -> Iterator[Json]:
    yield from messages[:1]
    for before, message in pairwise(messages):
        if (before["role"], message["role"]) == ("tool", "user"):
            yield {"role": "assistant", "content": "OK."}
        yield message


def called_for(said: str, params: Json, model: Model, granted: RequestFallbacks) -> Json:
    """The concession that may answer an error. `params` are the profile's."""
    sent, ours = granted.params(params, model), _ours(params, model)
    said = _ECHOED.sub("", said)
    if "temperature" in ours and "temperature" in sent and _TEMPERATURE.search(said):
        return {"temperature": None}
    limit = sent.get("max_tokens") or sent.get("max_completion_tokens")
    if "max_tokens" in ours and limit:
        if found := OVER_THE_PLAN.search(said):
            room = int(found[1]) - (int(found[2]) - limit)
            # At most half of the room, so that the same limit also suits longer prompts.
            lowered = max(_FEWEST_TOKENS, 2 ** (room.bit_length() - 2))
            return {"max_tokens": lowered} if room >= _FEWEST_TOKENS else {}
        if TOO_LONG.search(said):
            return {"max_tokens": None}  # the reply then gets what the prompt leaves
        if _LIMIT.search(said):
            named = map(int, _WHOLE_NUMBER.findall(_THOUSANDS_COMMA.sub("", said)))
            if caps := [
                n for n in named if _FEWEST_TOKENS <= n < limit and n not in _HTTP_STATUSES
            ]:
                return {"max_tokens": max(caps)}
            if "max_completion_tokens" in said and "max_tokens" in sent:
                return {"rename_limit": True}
            return {"max_tokens": None}
    for name, (words, _) in _SWITCHES.items():
        if name not in granted.values and re.search(words, said, re.IGNORECASE):
            return {name: True}
    return {}


def implied_by(sent: Json, params: Json, model: Model) -> Json:
    """The concessions under which a profile's `params` were recorded as `sent`."""
    renamed = "max_tokens" in _ours(params, model) and "max_completion_tokens" in sent
    had = sent | ({"max_tokens": sent["max_completion_tokens"]} if renamed else {})
    changed = {n: had.get(n) for n in _ours(params, model) if n not in had or had[n] < params[n]}
    return changed | ({"rename_limit": True} if renamed else {})
