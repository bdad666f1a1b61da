"""Asking the writer model for short texts, with a bounded number of attempts at each."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from whichtool.engine.engine import Engine
from whichtool.features.authoring.answers import Unusable, answer_of
from whichtool.features.authoring.types import Rejection, WriterLog
from whichtool.types.settings import Model
from whichtool.types.trial import Reply, Request
from whichtool.wire.errors import ProviderError

T = TypeVar("T")
ATTEMPTS = 3


@dataclass(frozen=True)
class Job(Generic[T]):
    subject: str
    """What the text is for, in reports."""
    system: str
    prompt: str
    keys: Sequence[str]
    """Where to look in an answer that is JSON."""
    accept: Callable[[str], T]
    """Raises `Unusable`."""
    examples: Sequence[tuple[str, str]] = ()
    """Prompts with their answers, shown as earlier turns."""
    repeat: int = 0
    """Sets a job apart from earlier ones with the same prompt."""

    def request(self, attempt: int = 0, advice: str = "") -> Request:
        """A retry says what was wrong, because a model at temperature 0 would repeat itself."""
        prompt = (
            f"{self.prompt}\nImportant (attempt {attempt + 1}): {advice}" if advice else self.prompt
        )
        turns = [("system", self.system)]
        for asked, answered in self.examples:
            turns += [("user", asked), ("assistant", answered)]
        messages = tuple({"role": r, "content": text} for r, text in (*turns, ("user", prompt)))
        return Request(messages, repeat=self.repeat * ATTEMPTS + attempt)


@dataclass
class Writer:
    engine: Engine
    model: Model
    answers: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    dearest: float = 0.0
    """The highest cost of one answer so far."""

    def write(self, jobs: Sequence[Job[T]]) -> list[T | None]:
        """A result for each job; None where every attempt was unusable or the provider failed."""
        results: list[T | None] = [None] * len(jobs)
        waiting = dict.fromkeys(range(len(jobs)), "")
        for attempt in range(ATTEMPTS):
            asked, waiting = waiting, {}
            requests = [jobs[index].request(attempt, advice) for index, advice in asked.items()]
            replies = self.engine.ask(self.model, requests) if requests else []
            for index, reply in zip(asked, replies, strict=True):
                if isinstance(reply, ProviderError):
                    self.errors[str(reply)] += 1
                    continue
                try:
                    results[index] = self._read(jobs[index], reply)
                except Unusable as fault:
                    waiting[index] = fault.advice
        return results

    def _read(self, job: Job[T], reply: Reply) -> T:
        self.answers += 1
        self.dearest = max(self.dearest, reply.cost or 0.0)
        text = reply.text
        try:
            text = answer_of(reply, job.keys)
            return job.accept(text)
        except Unusable as fault:
            self.rejected.append(Rejection.of(job.subject, fault.reason, text))
            raise

    def log(self) -> WriterLog:
        return WriterLog(
            model=self.model.label,
            answers=self.answers,
            rejected=tuple(self.rejected),
            errors=dict(self.errors),
        )
