"""The gate's two statistical tests, on plain counts.

Together they raise a false alarm in at most 5% of runs, over all variants and models. Each test
gets half of that budget, and the halves add up however the tests or the cells depend on each other.

- A broad drop in the pass rate: an exact one-sided permutation test in each cell, Holm-adjusted
  over the cells.
- A broken case: a case that mostly passed at baseline and never in this run is asked again until
  it passes, or until it has failed so often that chance is ruled out for the whole experiment.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from whichtool.comparison.statistics import holm

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

FALSE_ALARMS = 0.05
DROP_BUDGET = CASE_BUDGET = FALSE_ALARMS / 2
_MAX_CONFIRMATIONS_PER_CASE = 0.2
"""The mean number of optional confirmation runs per case that we accept if nothing has changed."""
_MAX_TRIES = 200
"""A case that passed barely more often than not is not worth more confirmation runs than this."""


class PassCounts(NamedTuple):
    """One case in one cell, at baseline and now. Trials with a provider error are not counted."""

    passed_then: int
    trials_then: int
    passed_now: int
    trials_now: int


class Confirmation(NamedTuple):
    """One more trial of a case. All three numbers are indexes from 0."""

    cell: int
    case: int
    attempt: int


AskRound = Callable[[Sequence[Confirmation]], Sequence[bool | None]]
"""Runs confirmation runs and returns whether each one passed, or None after a provider error."""

ConfirmationOutcome = Literal["regressed", "recovered", "unanswered"]
CaseIndex = tuple[int, int]
"""The index of a cell, and of a case in it."""
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Detection:
    p_values: list[float]
    """The Holm-adjusted p-value of a drop in each cell."""
    outcomes: dict[CaseIndex, ConfirmationOutcome]
    """How the confirmation runs of each case ended."""
    tries: int
    """How many confirmation runs a case that always passed must fail."""

    @property
    def dropped(self) -> list[bool]:
        return [p_value <= DROP_BUDGET for p_value in self.p_values]

    @property
    def alarm(self) -> bool:
        return any(self.dropped) or "regressed" in self.outcomes.values()


def detect(
    cells: Sequence[Sequence[PassCounts]],
    baseline_repeats: int,
    repeats: int,
    ask: AskRound,
    represented: Container[CaseIndex] = (),
) -> Detection:
    """Run both tests.

    `represented` are the cases whose group another case stands for. The drop test leaves them
    out, because it needs independent cases.
    """
    cases_by_passes = Counter(counts.passed_then for cases in cells for counts in cases)
    tries = confirmation_plan(cases_by_passes, baseline_repeats, repeats)
    # Each trial that an error took from the run adds a confirmation run, to keep the bound.
    failures_needed = {
        (cell, case): tries[passed_then] + repeats - trials_now
        for cell, cases in enumerate(cells)
        for case, (passed_then, _, passed_now, trials_now) in enumerate(cases)
        if not passed_now and trials_now and passed_then in tries
    }

    def decide(run: Confirmation, passed: bool) -> ConfirmationOutcome | None:
        if passed:
            return "recovered"
        return "regressed" if run.attempt + 1 == failures_needed[run.cell, run.case] else None

    outcomes = confirm(failures_needed, ask, decide)
    return Detection(drop_p_values(cells, represented), outcomes, tries[baseline_repeats])


def drop_p_values(
    cells: Sequence[Sequence[PassCounts]], represented: Container[CaseIndex]
) -> list[float]:
    """The Holm-adjusted p-value of a broad drop in each cell."""
    p_values = [
        drop_p_value(counts for case, counts in enumerate(cases) if (cell, case) not in represented)
        for cell, cases in enumerate(cells)
    ]
    return holm(p_values)


def confirm(
    suspects: Collection[CaseIndex],
    ask: Callable[[Sequence[Confirmation]], Sequence[Answer | None]],
    decide: Callable[[Confirmation, Answer], ConfirmationOutcome | None],
) -> dict[CaseIndex, ConfirmationOutcome]:
    """Ask in rounds, each of which has one trial for every undecided case.

    `decide` is the stopping rule. It gets each answer, and returns None to ask that case again.
    """
    outcomes: dict[CaseIndex, ConfirmationOutcome] = {}
    attempt = 0
    while undecided := [Confirmation(*case, attempt) for case in suspects if case not in outcomes]:
        for run, answer in zip(undecided, ask(undecided), strict=True):
            if outcome := "unanswered" if answer is None else decide(run, answer):
                outcomes[run.cell, run.case] = outcome
        attempt += 1
    return dict(sorted(outcomes.items()))


def confirmation_plan(
    cases_by_passes: Counter[int], baseline_repeats: int, repeats: int = 1
) -> dict[int, int]:
    """Map a case's passes at baseline to the number of confirmation runs that it must fail.

    A case whose passes are not in the result is not asked again. Cases that passed at least 70%
    of the time (and four times, or every time) are always included. Those down to a bare majority
    are included while an unchanged run stays cheap. A case with pass rate p takes (1-p)/p of them
    on average. So whatever the mix of rates, the cases with k passes of R are expected to take
    (R-k+1)/k confirmation runs for each case with k-1 passes.
    """
    cases = cases_by_passes.total()
    always_from = max(-(-7 * baseline_repeats // 10), min(baseline_repeats, 4))
    plan, expected_confirmations = {}, 0.0
    for passed, tries in _tries_by_passes(cases, baseline_repeats, repeats).items():
        expected_confirmations += (
            cases_by_passes[passed - 1] * (baseline_repeats - passed + 1) / passed
        )
        is_costly = (
            expected_confirmations > _MAX_CONFIRMATIONS_PER_CASE * cases or tries > _MAX_TRIES
        )
        if passed < always_from and is_costly:
            break
        plan[passed] = tries
    return plan


@lru_cache(maxsize=64)
def _tries_by_passes(cases: int, baseline_repeats: int, repeats: int) -> dict[int, int]:
    """From the most passes down, find the fewest tries that keep the summed risk within budget.

    The risk is the chance of calling an unchanged case regressed. It is computed on a fine grid of
    pass rates, and must be within the budget at all of them.
    """
    import numpy as np

    log_odds = np.linspace(-24, 12, 6000)
    log_pass, log_fail = -np.logaddexp(0, -log_odds), -np.logaddexp(0, log_odds)
    risk, tries = np.zeros(len(log_odds)), {}
    for passed in range(baseline_repeats, baseline_repeats // 2, -1):
        failed = baseline_repeats - passed + repeats
        log_orders = math.log(math.comb(baseline_repeats, passed))
        log_observed = log_orders + passed * log_pass + failed * log_fail
        log_budget_left = np.log(np.maximum(CASE_BUDGET / max(cases, 1) - risk, 1e-300))
        tries[passed] = max(1, math.ceil(((log_budget_left - log_observed) / log_fail).max()))
        risk += np.exp(log_observed + tries[passed] * log_fail)
    return tries


def tries_needed(cases: int, baseline_repeats: int, repeats: int = 1) -> int:
    """How many confirmation runs a case that always passed must fail, among `cases` cases."""
    return _tries_by_passes(cases, baseline_repeats, repeats)[baseline_repeats]


def drop_p_value(cases: Iterable[PassCounts]) -> float:
    """Return the chance of this few passes now, if each case's trials were shuffled at random.

    If nothing has changed, a case's trials are exchangeable between the baseline and this run. So
    its passes in this run are hypergeometric, and the total is the convolution over the cases.
    """
    import numpy as np

    observed = 0
    distributions: Counter[tuple[int, int, int]] = Counter()
    for (passed_then, trials_then, passed_now, trials_now), count in Counter(cases).items():
        passes, trials = passed_then + passed_now, trials_then + trials_now
        if trials_now and 0 < passes < trials:
            distributions[trials, passes, trials_now] += count
            observed += passed_now * count
    lower_tail = np.ones(1)
    for parameters, count in distributions.items():
        chances = _hypergeometric_sum(*parameters, count)[: observed + 1]
        lower_tail = np.convolve(lower_tail, chances)[: observed + 1]
    return min(1.0, float(lower_tail.sum()))


@lru_cache(maxsize=4096)
def _hypergeometric_sum(trials: int, passes: int, drawn: int, count: int) -> "NDArray[np.float64]":
    """Return the distribution of the sum of `count` independent, equal hypergeometric draws."""
    import numpy as np

    if count > 1:
        half = count // 2
        return np.convolve(
            _hypergeometric_sum(trials, passes, drawn, half),
            _hypergeometric_sum(trials, passes, drawn, count - half),
        )
    ways = (math.comb(passes, k) * math.comb(trials - passes, drawn - k) for k in range(drawn + 1))
    return np.array([way / math.comb(trials, drawn) for way in ways])
