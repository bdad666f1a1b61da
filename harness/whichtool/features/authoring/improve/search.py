"""The search for better wording: one description a round, kept if it gains on the working cases.

A rewrite is first tried on the failures that prompted it, which is cheap, and then on every
working case, so that calls stolen from other tools count against it. This module asks and shows
no held-out case.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from whichtool.features.authoring.improve.budget import SearchBudget
from whichtool.features.authoring.improve.prompts import SYSTEM, read_rewrite, rewrite_prompt
from whichtool.features.authoring.improve.targets import (
    AttemptOutcome,
    Evidence,
    RewriteAttempt,
    Target,
    description_of,
    evidence_by_target,
    with_description,
)
from whichtool.features.authoring.improve.tool_file import check_uncut
from whichtool.features.authoring.options import ImproveOptions
from whichtool.features.authoring.starting_point import StartingPoint
from whichtool.features.authoring.writer import ATTEMPTS, Unusable, writer_request
from whichtool.types.score import Result
from whichtool.types.suite import Case
from whichtool.types.tool import Tool

_MAX_TRIES = 3
"""How many rounds in a row one description may take without a gain. As many errors end the
search."""
_OUTCOMES: dict[AttemptOutcome, str] = {
    "kept": "kept",
    "fixed_nothing": "rejected, as it fixed no case",
    "no_net_gain": "rejected, as it broke at least as much as it fixed",
    "too_long": "rejected, as it is too long for what it fixed",
    "incomplete": "rejected, as some requests failed",
}


class _StopSearch(Exception):
    """The search ends here, for the reason given."""


@dataclass
class RewriteSearch:
    start: StartingPoint
    cases: Sequence[Case]
    editable: Sequence[str]
    settings: ImproveOptions
    budget: SearchBudget
    progress: Callable[[str], None]
    tools: dict[str, Tool] = field(init=False)
    """The best wording so far."""
    results: list[Result] = field(default_factory=list)
    """The best wording's results on the working cases."""
    passed_at_start: float = 0.0
    attempts: list[RewriteAttempt] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    _misses: Counter[Target] = field(default_factory=Counter)
    """For each description, the rounds spent on it since its last gain."""

    def __post_init__(self) -> None:
        self.tools = self.start.tools

    @property
    def passed(self) -> float:
        return sum(_pass_rates(self.results).values())

    def run(self) -> str:
        """Search until the rounds, the budget or the failures run out, and return why it ended."""
        try:
            self.results = self._ask(self.tools, self.cases)
            self.passed_at_start = self.passed
            self.progress(f"Start: {self._status()}")
            for number in range(self.settings.rounds):
                self._round(number)
        except _StopSearch as stop:
            return str(stop)
        return "it reached the limit set by --rounds"

    def _round(self, number: int) -> None:
        target, evidence = self._next_target()
        if not self.budget.covers(self.cases, answers=ATTEMPTS):
            raise _StopSearch("the rest of the budget is reserved for the final test")
        old = description_of(self.tools[target.tool], target)
        text = self._propose(target, evidence, old, number)
        self._misses[target] += 1
        if text is None:
            if self.budget.writer.errors.total() >= _MAX_TRIES:
                raise _StopSearch("requests to the writer kept failing")
            self.progress(f"Round {number + 1}, {target}: the writer gave no usable rewrite")
            return
        outcome, gain = self._try_rewrite(target, text, evidence)
        fields = {"before": old, "after": text, "outcome": outcome, "gain": gain}
        self.attempts.append(RewriteAttempt.model_validate(target._asdict() | fields))
        if [attempt.outcome for attempt in self.attempts[-_MAX_TRIES:]] == [
            "incomplete"
        ] * _MAX_TRIES:
            raise _StopSearch("requests to the model kept failing")
        self.progress(f"Round {number + 1}, {target}: {_OUTCOMES[outcome]}; {self._status()}")

    def _status(self) -> str:
        answered = len(_pass_rates(self.results))
        rest = f", {len(self.cases) - answered} unanswered" if answered < len(self.cases) else ""
        return f"{round(self.passed, 1):g} of {answered} working cases pass{rest}"

    def _next_target(self) -> tuple[Target, Evidence]:
        """Choose the description with the most failures, discounted for each miss at it."""
        found = evidence_by_target(self.results, self.start.experiment.cases, self.tools)
        candidates = [
            target
            for target in found
            if target.tool in self.editable and self._misses[target] < _MAX_TRIES
        ]
        if candidates:
            best = max(
                candidates,
                key=lambda target: len(found[target].failures) / 3 ** self._misses[target],
            )
            return best, found[best]
        if not any(result.score for result in self.results):
            raise _StopSearch("requests to the model kept failing")
        if all(result.score.passed for result in self.results if result.score):
            raise _StopSearch("every working case passes")
        raise _StopSearch("no description related to a failing case is left to rewrite")

    def _propose(self, target: Target, evidence: Evidence, old: str, number: int) -> str | None:
        tried = [
            attempt.after
            for attempt in self.attempts
            if (attempt.tool, attempt.parameter) == target and attempt.outcome != "kept"
        ]
        writer, advice = self.budget.writer, ""
        prompt = rewrite_prompt(target, self.tools, evidence, tried)
        for attempt in range(ATTEMPTS):
            request = writer_request(SYSTEM, prompt + advice, repeat=number * ATTEMPTS + attempt)
            [reply] = writer.ask([request])
            if reply is None:
                break
            try:
                text = read_rewrite(reply, old=old, tried=tried, cases=self.cases)
                return check_uncut(self.start, target, text)
            except Unusable as fault:
                writer.reject(str(target), fault, reply.text)
                advice += f"\nAn earlier answer could not be used. {fault.advice}"
        return None

    def _try_rewrite(
        self, target: Target, text: str, evidence: Evidence
    ) -> tuple[AttemptOutcome, float | None]:
        tool = self.tools[target.tool]
        tools = self.tools | {target.tool: with_description(tool, target, text)}
        failing = evidence.failures
        results = self._ask(tools, [case for case in self.cases if case.id in failing])
        if self._gain(results) <= 0:
            return "fixed_nothing" if all(
                result.score for result in results
            ) else "incomplete", None
        results += self._ask(tools, [case for case in self.cases if case.id not in failing])
        # Unanswered cases may be the very ones that the rewrite breaks.
        if _pass_rates(self.results).keys() - _pass_rates(results).keys():
            return "incomplete", None
        gain = self._gain(results)
        if gain <= 0:
            return "no_net_gain", gain
        if (
            gain
            <= self.settings.length_penalty * (len(text) - len(description_of(tool, target))) / 100
        ):
            return "too_long", gain
        self.tools, self.results, self._misses[target] = tools, results, 0
        return "kept", gain

    def _gain(self, results: Sequence[Result]) -> float:
        before, after = _pass_rates(self.results), _pass_rates(results)
        return round(sum(after[case] - before[case] for case in after if case in before), 9)

    def _ask(self, tools: dict[str, Tool], cases: Sequence[Case]) -> list[Result]:
        if not cases:
            return []
        view = self.start.view_with(self.start.view.variant, tools.values())
        experiment = self.start.experiment_for([view], cases)
        results = self.budget.engine.run_trials(experiment, experiment.trial_keys())
        unanswered = (result.trial for result in results if result.score is None)
        self.errors.update(trial.error or "no answer" for trial in unanswered)
        self.budget.observe(results, first=not self.results)
        return results


def _pass_rates(results: Iterable[Result]) -> dict[str, float]:
    """For each case, the share of its answered trials that passed."""
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for result in results:
        if result.score:
            outcomes[result.trial.case_id].append(result.score.passed)
    return {case: sum(passes) / len(passes) for case, passes in outcomes.items()}
