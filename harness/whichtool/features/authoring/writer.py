"""Asking the writer model for short texts, with a bounded number of attempts at each."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from whichtool.engine.engine import Engine
from whichtool.features.authoring.answers import Unusable, extract_answer
from whichtool.features.authoring.writer_log import Rejection, WriterLog
from whichtool.types.settings import Model
from whichtool.types.trial import Reply, Request
from whichtool.wire.errors import ProviderError

T = TypeVar("T")
ATTEMPTS = 3


@dataclass(frozen=True)
class Job(Generic[T]):
    """One text to ask the writer for."""

    subject: str
    """The tool or parameter that the text is for, as reports name it."""
    system: str
    prompt: str
    keys: Sequence[str]
    """The keys under which to look for the text, if the writer answers in JSON."""
    accept: Callable[[str], T]
    """Checks the text and returns the job's result, or raises `Unusable`."""
    examples: Sequence[tuple[str, str]] = ()
    """Prompts with their answers, shown as earlier turns."""
    repeat: int = 0
    """Keeps the job from getting the cached answer of an earlier one with the same prompt."""

    def request(self, attempt: int = 0, advice: str = "") -> Request:
        """A retry says what was wrong, because a model at temperature 0 would repeat itself."""
        prompt = (
            f"{self.prompt}\nImportant (attempt {attempt + 1}): {advice}" if advice else self.prompt
        )
        turns = [("system", self.system)]
        for example_prompt, answer in self.examples:
            turns += [("user", example_prompt), ("assistant", answer)]
        turns.append(("user", prompt))
        messages = tuple({"role": role, "content": text} for role, text in turns)
        return Request(messages, repeat=self.repeat * ATTEMPTS + attempt)


@dataclass
class Writer:
    engine: Engine
    model: Model
    answers: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    highest_cost: float = 0.0
    """The highest cost of one answer so far."""

    def write(self, jobs: Sequence[Job[T]]) -> list[T | None]:
        """A result for each job; None where every attempt was unusable or the provider failed."""
        results: list[T | None] = [None] * len(jobs)
        # Maps the index of each unfinished job to the advice for its next attempt.
        waiting = dict.fromkeys(range(len(jobs)), "")
        for attempt in range(ATTEMPTS):
            pending, waiting = waiting, {}
            requests = [jobs[index].request(attempt, advice) for index, advice in pending.items()]
            replies = self.engine.ask(self.model, requests) if requests else []
            for index, reply in zip(pending, replies, strict=True):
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
        self.highest_cost = max(self.highest_cost, reply.cost or 0.0)
        text = reply.text
        try:
            text = extract_answer(reply, job.keys)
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
