"""The search for better wording: one description a round, kept if it gains on the working cases.

A rewrite is first tried on the failures that prompted it, which is cheap, and then on every
working case, so that calls stolen from other tools count against it. This module is given no
held-out case.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from whichtool.features.authoring.improve.allowance import Allowance
from whichtool.features.authoring.improve.cuts import check_uncut
from whichtool.features.authoring.improve.prompts import SYSTEM, accept, prompt_for
from whichtool.features.authoring.improve.targets import (
    Target,
    Trouble,
    reworded,
    text_of,
    troubles,
)
from whichtool.features.authoring.subject import Subject
from whichtool.features.authoring.types import Attempt, ImproveOptions
from whichtool.features.authoring.writer import ATTEMPTS, Job
from whichtool.types.score import Result
from whichtool.types.suite import Case
from whichtool.types.tool import Tool

_TRIES = 3
"""Rounds in a row that one description may take without a gain."""
_Outcome = Literal["kept", "fixed_nothing", "no_net_gain", "too_long", "incomplete"]


class _Stop(Exception):
    """The search ends here, for the reason given."""


@dataclass
class Search:
    subject: Subject
    cases: Sequence[Case]
    editable: Sequence[str]
    options: ImproveOptions
    allowance: Allowance
    progress: Callable[[str], None]
    tools: dict[str, Tool] = field(init=False)
    """The best wording so far."""
    results: list[Result] = field(default_factory=list)
    """Its trials on the working cases."""
    started_at: float = 0.0
    attempts: list[Attempt] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    _misses: Counter[Target] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.tools = self.subject.tools

    @property
    def passed(self) -> float:
        return sum(_shares(self.results).values())

    def run(self) -> str:
        """Why it ended."""
        try:
            self.results = self._ask(self.tools, self.cases)
            self.started_at = self.passed
            self.progress(f"Start: {self._standing()}")
            for number in range(self.options.rounds):
                self._round(number)
        except _Stop as stop:
            return str(stop)
        return "the last round was reached"

    def _round(self, number: int) -> None:
        target, evidence = self._next_target()
        if not self.allowance.covers(self.cases, answers=ATTEMPTS):
            raise _Stop("the rest of the budget is reserved for the final test")
        old = text_of(self.tools[target.tool], target)
        text = self._propose(target, evidence, old, number)
        self._misses[target] += 1
        if text is None:
            if self.allowance.writer.errors.total() >= _TRIES:
                raise _Stop("the writer could not be asked")
            self.progress(f"Round {number + 1}: {target}: no usable answer")
            return
        outcome, gain = self._try(target, text, evidence)
        attempt = {"before": old, "after": text, "outcome": outcome, "gain": gain}
        self.attempts.append(Attempt.model_validate(target._asdict() | attempt))
        if [each.outcome for each in self.attempts[-_TRIES:]] == ["incomplete"] * _TRIES:
            raise _Stop("the model could not be asked")
        self.progress(
            f"Round {number + 1}: {target}: {outcome.replace('_', ' ')}; {self._standing()}"
        )

    def _standing(self) -> str:
        answered = len(_shares(self.results))
        rest = f", {len(self.cases) - answered} unanswered" if answered < len(self.cases) else ""
        return f"{round(self.passed, 1):g} of {answered} working cases pass{rest}"

    def _next_target(self) -> tuple[Target, list[Trouble]]:
        found = troubles(self.results, {case.id: case for case in self.cases}, self.tools)
        open_ = [t for t in found if t.tool in self.editable and self._misses[t] < _TRIES]
        if open_:
            best = max(open_, key=lambda target: len(found[target]) / 3 ** self._misses[target])
            return best, found[best]
        if not any(result.score for result in self.results):
            raise _Stop("the model could not be asked")
        if all(result.score.passed for result in self.results if result.score):
            raise _Stop("every working case passes")
        raise _Stop("no description that a failure points at is left to try")

    def _propose(
        self, target: Target, evidence: Sequence[Trouble], old: str, number: int
    ) -> str | None:
        tried = [
            attempt.after
            for attempt in self.attempts
            if (attempt.tool, attempt.parameter) == target and attempt.outcome != "kept"
        ]
        start = text_of(self.subject.tools[target.tool], target)
        names = [name for name in target if name is not None]

        def usable(text: str) -> str:
            accept(text, old=old, start=start, tried=tried, cases=self.cases)
            return check_uncut(self.subject, target, text)

        job = Job(
            subject=str(target),
            system=SYSTEM,
            prompt=prompt_for(target, self.tools, evidence, tried),
            keys=(*names, "description", "new_description", "text", "tools"),
            accept=usable,
            repeat=number,
        )
        return self.allowance.writer.write([job])[0]

    def _try(
        self, target: Target, text: str, evidence: Sequence[Trouble]
    ) -> tuple[_Outcome, float | None]:
        tool = self.tools[target.tool]
        tools = self.tools | {target.tool: reworded(tool, target, text)}
        failing = {trouble.case.id for trouble in evidence}
        results = self._ask(tools, [case for case in self.cases if case.id in failing])
        if self._gain(results) <= 0:
            return "fixed_nothing" if all(r.score for r in results) else "incomplete", None
        results += self._ask(tools, [case for case in self.cases if case.id not in failing])
        # Unanswered cases may be the very ones that the rewrite breaks.
        if _shares(self.results).keys() - _shares(results).keys():
            return "incomplete", None
        gain = self._gain(results)
        if gain <= 0:
            return "no_net_gain", gain
        if gain <= self.options.length_penalty * (len(text) - len(text_of(tool, target))) / 100:
            return "too_long", gain
        self.tools, self.results, self._misses[target] = tools, results, 0
        return "kept", gain

    def _gain(self, results: Sequence[Result]) -> float:
        before, after = _shares(self.results), _shares(results)
        return round(sum(after[case] - before[case] for case in after if case in before), 9)

    def _ask(self, tools: dict[str, Tool], cases: Sequence[Case]) -> list[Result]:
        if not cases:
            return []
        view = self.subject.shown_with(self.subject.view.variant, tools.values())
        experiment = self.subject.trying([view], cases)
        results = self.allowance.engine.trials(experiment, experiment.trial_keys())
        self.errors.update(r.trial.error or "no answer" for r in results if r.score is None)
        self.allowance.observe(results, first=not self.results)
        return results


def _shares(results: Iterable[Result]) -> dict[str, float]:
    """By case, the share of its answered trials that passed."""
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for result in results:
        if result.score:
            outcomes[result.trial.case_id].append(result.score.passed)
    return {case: sum(each) / len(each) for case, each in outcomes.items()}
