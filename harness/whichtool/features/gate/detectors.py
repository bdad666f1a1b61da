"""The gate's two detectors, on plain counts.

One false-alarm budget of 5% a night covers both, over every variant and model. Each gets half,
and the halves add up whatever the dependence between detectors or cells.

- A broad drop: an exact one-sided permutation test in each cell, Holm-adjusted over the cells.
- A broken case: one that mostly passed at baseline and never tonight is asked again until it
  passes, or has failed so often that chance is ruled out for the whole experiment.
"""

import math
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from whichtool.comparison.statistics import holm

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

FALSE_ALARMS = 0.05
DROP_BUDGET = CASE_BUDGET = FALSE_ALARMS / 2
_QUIET_COST = 0.2
"""Re-asks for each case that a quiet night may be expected to take, where there is a choice."""
_MOST_TRIES = 200
"""A case that passed barely more often than not is not worth more re-asks than this."""


class Tally(NamedTuple):
    """One case in one cell. Trials that ended in a provider error are not counted."""

    passed_then: int
    trials_then: int
    passed_now: int
    trials_now: int


class Reask(NamedTuple):
    cell: int
    case: int
    attempt: int
    """From 0."""


Ask = Callable[[Sequence[Reask]], Sequence[bool | None]]
"""Whether each fresh trial passed; None after a provider error."""

Fate = Literal["regressed", "recovered", "unsettled"]


@dataclass(frozen=True)
class Findings:
    p_values: list[float]
    """By cell, Holm-adjusted."""
    fates: dict[tuple[int, int], Fate]
    """By cell and case, for those that were asked again."""
    tries: int
    """For a case that always passed."""

    @property
    def dropped(self) -> list[bool]:
        return [p <= DROP_BUDGET for p in self.p_values]

    @property
    def alarm(self) -> bool:
        return any(self.dropped) or "regressed" in self.fates.values()


def detect(
    cells: Sequence[Sequence[Tally]],
    baseline_repeats: int,
    repeats: int,
    ask: Ask,
    copies: Container[tuple[int, int]] = (),
) -> Findings:
    """Run both detectors. `ask` gets one round at a time, with a trial for each open case.

    `copies` are the cases that share another's replies. The drop test needs independent cases.
    """
    passes = Counter(tally.passed_then for tallies in cells for tally in tallies)
    tries = reask_plan(passes, baseline_repeats, repeats)
    # A trial that an error took from tonight's pass is made up for, so the bound still holds.
    owed = {
        (cell, case): tries[passed_then] + repeats - trials_now
        for cell, tallies in enumerate(cells)
        for case, (passed_then, _, passed_now, trials_now) in enumerate(tallies)
        if not passed_now and trials_now and passed_then in tries
    }
    fates: dict[tuple[int, int], Fate] = {}
    waiting, attempt = list(owed), 0
    while waiting:
        outcomes = ask([Reask(*case, attempt) for case in waiting])
        attempt += 1
        for case, passed in zip(waiting, outcomes, strict=True):
            if passed is None:
                fates[case] = "unsettled"
            elif passed:
                fates[case] = "recovered"
            elif attempt == owed[case]:
                fates[case] = "regressed"
        waiting = [case for case in waiting if case not in fates]
    distinct = (
        [tally for case, tally in enumerate(tallies) if (cell, case) not in copies]
        for cell, tallies in enumerate(cells)
    )
    p_values = holm([drop_p_value(tallies) for tallies in distinct])
    return Findings(p_values, dict(sorted(fates.items())), tries[baseline_repeats])


def reask_plan(passes: Counter[int], baseline_repeats: int, repeats: int = 1) -> dict[int, int]:
    """By passes at baseline, the re-asks that a case must fail. Other cases are not asked again.

    `passes` counts the cases by their passes. Those with at least 70% (and four passes, or all)
    are always included. Those down to a bare majority are included while a quiet night stays
    cheap: a case with pass rate p takes (1-p)/p re-asks on average, so the cases with k passes of
    R are expected to take (R-k+1)/k for each case with k-1, whatever the mix of rates.
    """
    always = max(-(-7 * baseline_repeats // 10), min(baseline_repeats, 4))
    plan, expected = {}, 0.0
    for passed, tries in _tries_by_passes(passes.total(), baseline_repeats, repeats).items():
        expected += passes[passed - 1] * (baseline_repeats - passed + 1) / passed
        if passed < always and (expected > _QUIET_COST * passes.total() or tries > _MOST_TRIES):
            break
        plan[passed] = tries
    return plan


@lru_cache(maxsize=64)
def _tries_by_passes(cases: int, baseline_repeats: int, repeats: int) -> dict[int, int]:
    """From the most passes down, the fewest tries that keep the summed risk within the budget.

    The risk is that of naming an unchanged case, at whichever pass rate makes it greatest.
    """
    import numpy as np

    odds = np.linspace(-24, 12, 6000)
    log_pass, log_fail = -np.logaddexp(0, -odds), -np.logaddexp(0, odds)
    risk, found = np.zeros(len(odds)), {}
    for passed in range(baseline_repeats, baseline_repeats // 2, -1):
        failed = baseline_repeats - passed + repeats
        seen = math.log(math.comb(baseline_repeats, passed)) + passed * log_pass + failed * log_fail
        room = np.log(np.maximum(CASE_BUDGET / max(cases, 1) - risk, 1e-300))
        found[passed] = max(1, math.ceil(((room - seen) / log_fail).max()))
        risk += np.exp(seen + found[passed] * log_fail)
    return found


def tries_needed(cases: int, baseline_repeats: int, repeats: int = 1) -> int:
    """How many re-asks in a row a case that always passed must fail, among so many cases."""
    return _tries_by_passes(cases, baseline_repeats, repeats)[baseline_repeats]


def drop_p_value(tallies: Iterable[Tally]) -> float:
    """The chance of as few passes as tonight's, were each case's trials dealt out at random.

    With nothing changed a case's trials are exchangeable, so tonight's share of its passes is
    hypergeometric, and the total over the cases is the convolution of those.
    """
    import numpy as np

    seen = 0
    urns: Counter[tuple[int, int, int]] = Counter()
    for (passed_then, trials_then, passed_now, trials_now), count in Counter(tallies).items():
        passes, trials = passed_then + passed_now, trials_then + trials_now
        if trials_now and 0 < passes < trials:
            urns[trials, passes, trials_now] += count
            seen += passed_now * count
    chances = np.ones(1)
    for urn, count in urns.items():
        chances = np.convolve(chances, _total_of(*urn, count)[: seen + 1])[: seen + 1]
    return min(1.0, float(chances.sum()))


@lru_cache(maxsize=4096)
def _total_of(trials: int, passes: int, drawn: int, count: int) -> "NDArray[np.float64]":
    """The distribution of the sum of `count` like hypergeometric draws."""
    import numpy as np

    if count > 1:
        half = count // 2
        one, other = (_total_of(trials, passes, drawn, part) for part in (half, count - half))
        return np.convolve(one, other)
    ways = (math.comb(passes, k) * math.comb(trials - passes, drawn - k) for k in range(drawn + 1))
    return np.array([way / math.comb(trials, drawn) for way in ways])
