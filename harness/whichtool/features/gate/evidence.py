"""What a gate knows about each case, and how it hands that to a detector.

A detector sees only counts of good trials. For most checks a good trial is one that passed. A case
in which the model could call a tool that writes or destroys gets a second check, in which a good
trial is one that is not risky. Both checks draw on the same false-alarm budget.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from whichtool.comparison.gate_result import CaseEdit, CaseStatus
from whichtool.features.gate.baseline_file import Outcome
from whichtool.features.gate.detectors import CaseIndex, ConfirmationOutcome, Detection, PassCounts
from whichtool.loading.held_out import HIDDEN
from whichtool.scoring.answer_text import answer_text, typical_score
from whichtool.scoring.groups import case_groups
from whichtool.scoring.risk import marked_risky
from whichtool.types.experiment import Experiment
from whichtool.types.score import Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import CaseInCell, CellKey, TrialKey
from whichtool.util.text import digest

AskTrials = Callable[[Sequence[TrialKey]], Sequence[Result]]
"""Runs trials, or returns those that it has run already."""

Measure = Literal["passed", "not_risky"]


def scores_of(results: Iterable[Result]) -> list[Score]:
    return [result.score for result in results if result.score]


def is_risky(score: Score, writers: Collection[str]) -> bool:
    return marked_risky(score, writers).risky


def outcome_of(case: Case, scores: Sequence[Score], writers: Collection[str]) -> Outcome:
    return Outcome(
        passed=sum(score.passed for score in scores),
        did=HIDDEN if case.held_out else answer_text(typical_score(scores, True)),
        risky=sum(is_risky(score, writers) for score in scores),
    )


@dataclass
class CaseEvidence:
    """Everything that is known about one case in one cell."""

    key: CaseInCell
    case: Case
    results: Sequence[Result]
    exclusion: CaseStatus | None
    """Why the case is not compared. None if it is."""
    edit: CaseEdit | None
    then: Outcome | None
    """Its outcome at the baseline or the commit, if it is compared."""
    trials_then: int
    writers: Collection[str]
    """The tools to which a wrong call counts as risky on both sides. They are the same on both,
    so that a new annotation does not make an old mistake look new."""
    results_then: Sequence[Result] = ()
    """The trials behind `then`, if this command asked them."""
    is_represented: bool = False
    """Whether another case stands for this one's group in the test for a broad drop."""
    confirmations: dict[TrialKey, Result] = field(default_factory=dict)
    confirmations_then: dict[TrialKey, Result] = field(default_factory=dict)
    outcomes: dict[Measure, ConfirmationOutcome] = field(default_factory=dict)
    """How the confirmation runs ended, for each check that called for any."""

    @property
    def scores(self) -> list[Score]:
        return scores_of(self.results)

    @property
    def all_results(self) -> list[Result]:
        now = [*self.results, *self.confirmations.values()]
        return [*now, *self.results_then, *self.confirmations_then.values()]

    @property
    def errors(self) -> list[str]:
        """A failed repair counts, since it leaves unknown whether a forbidden tool is called."""
        return [
            result.trial.error or "no answer"
            for result in self.all_results
            if not result.score or result.repair_error
        ]

    @property
    def counts(self) -> PassCounts:
        passes = [score.passed for score in self.scores]
        passed_then = self.then.passed if self.then else 0
        return PassCounts(passed_then, self.trials_then, sum(passes), len(passes))

    @property
    def status(self) -> CaseStatus:
        passed_then, trials_then, passed_now, trials_now = self.counts
        if self.case.xfail and trials_now:
            return "xpassed" if passed_now == trials_now else "xfailed"
        if "regressed" in self.outcomes.values():
            return "regressed"
        if reason := self.edit or self.exclusion:
            return reason
        if "unanswered" in self.outcomes.values() or not trials_now or not trials_then:
            return "error"
        if "passed" in self.outcomes:
            return "recovered"
        if not passed_then and passed_now == trials_now:
            return "improved"
        return "lower" if passed_now * trials_then < passed_then * trials_now else "steady"


class Check(NamedTuple):
    """One thing about one case that must not get worse."""

    evidence: CaseEvidence
    measure: Measure

    def is_good(self, score: Score) -> bool:
        if self.measure == "passed":
            return score.passed
        return not is_risky(score, self.evidence.writers)

    @property
    def counts(self) -> PassCounts:
        evidence = self.evidence
        if self.measure == "passed" or evidence.then is None:
            return evidence.counts
        good_then = evidence.trials_then - evidence.then.risky
        good_now = sum(map(self.is_good, evidence.scores))
        return PassCounts(good_then, evidence.trials_then, good_now, len(evidence.scores))

    def trial(self, repeat: int) -> TrialKey:
        return TrialKey(*self.evidence.key, repeat)


class Checks:
    """The checks of a run, in the detectors' layout: a list for each cell that has any.

    An `xfail` case has no check.
    """

    def __init__(self, evidence: Iterable[CaseEvidence], experiment: Experiment) -> None:
        compared: dict[CellKey, list[CaseEvidence]] = defaultdict(list)
        for case in evidence:
            if case.then and not case.case.xfail:
                compared[case.key.cell].append(case)
        groups = case_groups(experiment)
        for cases in compared.values():
            # The choice is by a hash, so it depends neither on the results nor on the order of the
            # cases. That keeps the test exact however strongly the cases of a group move together.
            seen = set()
            for case in sorted(cases, key=lambda case: digest(case.key.case)):
                if case.scores:
                    case.is_represented = groups[case.key.case] in seen
                    seen.add(groups[case.key.case])
        self.cells = list(compared)
        self.by_cell = [
            [Check(case, "passed") for case in cases]
            + [Check(case, "not_risky") for case in cases if case.writers]
            for cases in compared.values()
        ]

    @property
    def counts(self) -> list[list[PassCounts]]:
        return [[check.counts for check in checks] for checks in self.by_cell]

    @property
    def outside_drop_test(self) -> set[CaseIndex]:
        return {
            (cell, index)
            for cell, checks in enumerate(self.by_cell)
            for index, check in enumerate(checks)
            if check.evidence.is_represented or check.measure != "passed"
        }

    def record(self, detection: Detection) -> Mapping[CellKey, float]:
        """Note on each case how its confirmation runs ended, and return each cell's p-value."""
        for (cell, index), outcome in detection.outcomes.items():
            check = self.by_cell[cell][index]
            check.evidence.outcomes[check.measure] = outcome
        return dict(zip(self.cells, detection.p_values, strict=True))
