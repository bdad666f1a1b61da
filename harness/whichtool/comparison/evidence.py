"""From the trials of two sides to the sample that the paired test judges."""

from collections.abc import Hashable, Sequence
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from whichtool.comparison.family import Outcome
from whichtool.comparison.time_clusters import TimeClusters
from whichtool.types.score import Result

_fraction = cache(Fraction)
"""Making and subtracting fractions is slow, and a run has few distinct ones."""


class Sides(NamedTuple):
    """One case's trials, as many before as after."""

    before: Sequence[Result]
    after: Sequence[Result]
    requests: tuple[Hashable, ...]
    """What it shares with its copies."""


def outcomes(cases: Sequence[Sides], max_gap: float | None) -> list[Outcome]:
    """With no `max_gap`, it does not matter when the replies were asked."""
    apart = [False] * len(cases) if max_gap is None else far_apart(cases, max_gap)
    return [
        Outcome(_share(case.before), _share(case.after), case.requests, is_apart)
        for case, is_apart in zip(cases, apart, strict=True)
    ]


def far_apart(cases: Sequence[Sides], max_gap: float) -> list[bool]:
    """For each case, whether the two sides of some repeat were asked far apart at any step."""
    replies = (
        reply
        for case in cases
        for result in (*case.before, *case.after)
        for reply in result.trial.replies
    )
    spans = ((r.created - (r.latency or 0), r.created) for r in replies if r.created is not None)
    sittings = TimeClusters(spans, max_gap)

    def differ(before: Result, after: Result) -> bool:
        if not (before.score and after.score):
            return False
        return any(
            one.created and other.created and sittings.differ(one.created, other.created)
            for one, other in zip(before.trial.replies, after.trial.replies, strict=False)
        )

    return [any(map(differ, case.before, case.after)) for case in cases]


def _share(results: Sequence[Result]) -> Fraction | None:
    """Errors may depend on the reply, so the repeats that remain are not a fair sample."""
    passes = [result.score.passed for result in results if result.score]
    return _fraction(sum(passes), len(passes)) if len(passes) == len(results) else None
