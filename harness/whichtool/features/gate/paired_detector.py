"""The test for a broken case when the side before can be asked again, on plain counts.

Both sides are asked once, and each case that looks broken is a suspect. Suspects are chosen for
their bad luck, so those first trials count as no evidence. Each suspect is asked again on both
sides, one pair of trials at a time, in a sequential probability ratio test.

The test multiplies a likelihood ratio for each pair: of a case that passes 90% of the time before
and 10% after, against a coin flip on both sides. If the case is in truth no worse after, at any
pass rate, the ratio of a pair has a mean of at most 1. By Ville's inequality the product then
reaches `suspects / CASE_BUDGET` with a probability of at most `CASE_BUDGET / suspects`.
"""

import math
from collections.abc import Callable, Container, Sequence

from whichtool.features.gate.detectors import (
    CASE_BUDGET,
    CaseIndex,
    Confirmation,
    ConfirmationOutcome,
    Detection,
    PassCounts,
    confirm,
    drop_p_values,
)

AskPairs = Callable[[Sequence[Confirmation]], Sequence[tuple[bool, bool] | None]]
"""Asks both sides, and returns whether each passed (before, after), or None after an error."""

_RELIABILITY = 0.9
_AS_IF_BROKEN, _AS_IF_INTACT = 2 * _RELIABILITY, 2 * (1 - _RELIABILITY)
"""The likelihood ratio of one trial that goes as it would for a broken case, and of any other."""
_GIVE_UP_BELOW = 0.1
_MAX_PAIRS_FACTOR = 4
"""A suspect is cleared after this many times the fewest pairs that could have confirmed it."""


def detect_paired(
    cells: Sequence[Sequence[PassCounts]],
    ask: AskPairs,
    represented: Container[CaseIndex] = (),
    deterministic: Container[int] = (),
) -> Detection:
    """Test for broken cases and for a broad drop, like `detectors.detect`.

    In the `deterministic` cells chance plays no part, so one pair decides.
    """
    ratios = {
        (cell, case): 1.0
        for cell, cases in enumerate(cells)
        for case, counts in enumerate(cases)
        if _looks_broken(counts)
    }
    threshold = max(len(ratios), 1) / CASE_BUDGET
    fewest_pairs = math.ceil(math.log(threshold, pair_ratio(True, False)))

    def decide(run: Confirmation, pair: tuple[bool, bool]) -> ConfirmationOutcome | None:
        if run.cell in deterministic:
            return "regressed" if pair == (True, False) else "recovered"
        ratio = ratios[run.cell, run.case] = ratios[run.cell, run.case] * pair_ratio(*pair)
        if ratio >= threshold:
            return "regressed"
        is_last = run.attempt + 1 == _MAX_PAIRS_FACTOR * fewest_pairs
        return "recovered" if ratio < _GIVE_UP_BELOW or is_last else None

    outcomes = confirm(ratios, ask, decide)
    return Detection(drop_p_values(cells, represented), outcomes, fewest_pairs)


def _looks_broken(counts: PassCounts) -> bool:
    """Whether the case mostly failed after, and did better before."""
    passed_then, trials_then, passed_now, trials_now = counts
    return 2 * passed_now < trials_now and passed_now * trials_then < passed_then * trials_now


def pair_ratio(passed_before: bool, passed_after: bool) -> float:
    before = _AS_IF_BROKEN if passed_before else _AS_IF_INTACT
    return before * (_AS_IF_INTACT if passed_after else _AS_IF_BROKEN)
