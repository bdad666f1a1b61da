"""Turning the trials of two sides into the case outcomes that the paired test takes.

An outcome holds the case's pass rate on each side, and whether the sides were asked far apart in
time.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from whichtool.comparison.paired_test import CaseOutcome
from whichtool.scoring.rates import errors_in
from whichtool.types.score import Result

_fraction = cache(Fraction)
"""Cached, because creating and subtracting fractions is slow and a run has few distinct ones."""


class PairedTrials(NamedTuple):
    """One case's trials on both sides, with the same number on each."""

    before: Sequence[Result]
    after: Sequence[Result]
    quoted: bool = False
    """Whether the side after quotes the case's question, and the side before does not."""

    @property
    def cluster_keys(self) -> tuple[tuple[str, str], ...]:
        """Two runs may group their cases differently. Cases that either one groups are related."""
        return ("before", self.before[0].group), ("after", self.after[0].group)


def case_outcomes(cases: Sequence[PairedTrials], max_gap: float | None) -> list[CaseOutcome]:
    """The outcome of each case. With no `max_gap`, no case counts as asked far apart."""
    apart = [False] * len(cases) if max_gap is None else _far_apart(cases, max_gap)
    return [
        CaseOutcome(
            _pass_rate(case.before),
            _pass_rate(case.after),
            case.cluster_keys,
            is_apart,
            (_lost_share(case.before), _lost_share(case.after)),
            case.quoted,
        )
        for case, is_apart in zip(cases, apart, strict=True)
    ]


def _far_apart(cases: Sequence[PairedTrials], max_gap: float) -> list[bool]:
    """For each case, whether the two sides of some repeat were asked far apart at any step."""
    replies = (
        reply
        for case in cases
        for result in (*case.before, *case.after)
        for reply in result.trial.replies
    )
    spans = ((r.created - (r.latency or 0), r.created) for r in replies if r.created is not None)
    clusters = TimeClusters(spans, max_gap)

    def asked_far_apart(before: Result, after: Result) -> bool:
        if not (before.score and after.score):
            return False
        return any(
            old.created and new.created and clusters.far_apart(old.created, new.created)
            for old, new in zip(before.trial.replies, after.trial.replies, strict=False)
        )

    return [any(map(asked_far_apart, case.before, case.after)) for case in cases]


def _pass_rate(results: Sequence[Result]) -> Fraction | None:
    """The pass rate of the trials that have a score. None if none has."""
    passes = [result.score.passed for result in results if result.score]
    return _fraction(sum(passes), len(passes)) if passes else None


def _lost_share(results: Sequence[Result]) -> Fraction:
    return _fraction(errors_in(results), len(results))


_MIN_PAUSE = 1.0
"""In seconds. Even the requests of one run are not sent exactly back to back."""
_MAX_PAUSE = 600.0
"""The longest pause within a cluster, in seconds. It is longer than the wait for a retry, and short
enough that a few small runs do not join morning and evening into one cluster.
"""


class TimeClusters:
    """Groups requests into clusters that have no long pause in them.

    A slow run is therefore still one cluster. Two replies are far apart when more than `max_gap`
    seconds lie between their clusters.
    """

    def __init__(self, spans: Iterable[tuple[float, float]], max_gap: float) -> None:
        """`spans` are the times at which each request began and ended."""
        self._max_gap = max(max_gap, _MIN_PAUSE)
        self._starts: list[float] = []
        self._ends: list[float] = []
        for start, end in sorted(spans):
            if not self._ends or start - self._ends[-1] > min(self._max_gap, _MAX_PAUSE):
                self._starts.append(start)
                self._ends.append(end)
            self._ends[-1] = max(self._ends[-1], end)

    def far_apart(self, first: float, second: float) -> bool:
        earlier, later = sorted(bisect_right(self._starts, time) - 1 for time in (first, second))
        return self._starts[later] - self._ends[earlier] > self._max_gap
