"""Asking the writer model for a JSON object, and keeping a record of the answers not used."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import Field

from whichtool.engine.engine import Engine
from whichtool.types.base import Frozen
from whichtool.types.settings import Model
from whichtool.types.trial import Reply, Request
from whichtool.util.text import escape_surrogates, plural, shorten
from whichtool.wire.errors import ProviderError

ATTEMPTS = 3
_THOUGHT = re.compile(r"<think>.*?(</think>|$)", re.DOTALL)


class Unusable(Exception):
    """An answer that cannot be used. The writer is shown `advice` on its next attempt."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason)
        self.reason, self.advice = reason, advice


class Rejection(Frozen):
    """An answer of the writer that was not used."""

    subject: str
    """The tool or parameter that it was for. Empty for a no-call case."""
    reason: str
    text: str


class WriterLog(Frozen):
    model: str
    answers: int
    rejected: tuple[Rejection, ...] = ()
    errors: dict[str, int] = Field(default_factory=dict)
    """Requests that got no answer, by cause."""

    @property
    def reasons(self) -> dict[str, int]:
        """How many answers were rejected, by reason."""
        return dict(Counter(rejection.reason for rejection in self.rejected).most_common())


@dataclass
class Writer:
    engine: Engine
    model: Model
    answers: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    highest_cost: float = 0.0
    """The highest cost of one answer so far."""

    def ask(self, requests: Sequence[Request]) -> list[Reply | None]:
        """A reply for each request, or None where the provider failed."""
        outcomes = self.engine.ask(self.model, requests)
        for outcome in outcomes:
            if isinstance(outcome, ProviderError):
                self.errors[str(outcome)] += 1
            else:
                self.answers += 1
                self.highest_cost = max(self.highest_cost, outcome.cost or 0.0)
        return [None if isinstance(outcome, ProviderError) else outcome for outcome in outcomes]

    def reject(self, subject: str, fault: Unusable, text: str) -> None:
        text = shorten(escape_surrogates(text), 500)
        self.rejected.append(Rejection(subject=subject, reason=fault.reason, text=text))

    def log(self) -> WriterLog:
        return WriterLog(
            model=self.model.label,
            answers=self.answers,
            rejected=tuple(self.rejected),
            errors=dict(self.errors),
        )


def writer_request(system: str, prompt: str, repeat: int = 0) -> Request:
    """`repeat` keeps the request from getting the cached answer of an earlier, equal one."""
    messages = ({"role": "system", "content": system}, {"role": "user", "content": prompt})
    return Request(messages, repeat=repeat)


def json_objects(reply: Reply, key: str) -> list[dict[str, Any]]:
    """The outermost JSON objects with `key` in a reply, or `Unusable` if there is none.

    They are found whatever stands around them: prose, a code fence, or a list that was cut off.
    """
    text, found, end = _THOUGHT.sub("", reply.text), [], 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                data, stop = json.JSONDecoder().raw_decode(text, opening.start())
                if key in data:
                    json.dumps(data, allow_nan=False, ensure_ascii=False).encode()  # storable?
                    found.append(data)
                    end = stop
    if not found:
        reason = "cut off" if reply.ending == "truncated" else "malformed"
        raise Unusable(reason if text.strip() else "empty", "Answer in JSON, in the form given.")
    return found


def writer_lines(log: WriterLog) -> list[str]:
    line = f"The writer, {log.model}, gave {plural(log.answers, 'answer')}."
    if log.rejected:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in log.reasons.items())
        line += f" Unusable drafts: {reasons}."
    return [line, *error_lines(log.errors, "writer request")]


def error_lines(errors: dict[str, int], noun: str) -> list[str]:
    """A line for each of the three most common causes, and one for the rest."""
    by_count = Counter(errors).most_common()
    lines = [
        f"{plural(count, noun)} got no answer: {shorten(cause, 300)}"
        for cause, count in by_count[:3]
    ]
    if rest := sum(count for _, count in by_count[3:]):
        lines.append(f"{plural(rest, noun)} got no answer for other reasons.")
    return lines
