"""Verdicts on a family of paired comparisons. Every paired verdict comes from here.

The test needs independent cases whose sides differ in nothing but the change. Ordinary use breaks
that in three ways, and each has a guard:

- Cases that share a request share its reply. They count as one, with their mean difference.
- Errors may hide the cases that went the other way. A verdict must survive the worst of them.
- A model may drift between the sides. A verdict must survive without the cases asked far apart.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import Literal, NamedTuple

from whichtool.comparison import statistics as paired
from whichtool.comparison.types import Verdict

_ZERO = Fraction(0)


class Outcome(NamedTuple):
    """One case's share of passes on each side. None where a trial went unanswered."""

    before: Fraction | None
    after: Fraction | None
    requests: tuple[Hashable, ...] = ()
    far_apart: bool = False

    def against(self, direction: int) -> Fraction | None:
        """The difference that speaks most against a rise (1) or a fall (-1); 0 for the observed.

        A case that only the winning side left unanswered is wholly lost.
        """
        if direction and self.far_apart:
            return None
        if self.before is not None and self.after is not None:
            return _ZERO if self.after is self.before else self.after - self.before
        winner = self.after if direction > 0 else self.before
        if not direction or (self.before is None and self.after is None):
            return None
        return direction * ((winner or _ZERO) - 1)


class Sample:
    """The cases of one comparison."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        self.outcomes, self.groups = outcomes, _copies_together(outcomes)
        self.differences = self.against(0)
        self.moved = list(filter(None, self.differences))
        self.total = sum(self.moved)

    def against(self, direction: int) -> list[Fraction]:
        """A difference for each group of copies. See `Outcome.against`."""
        return self._means([outcome.against(direction) for outcome in self.outcomes])

    def p_values(self) -> tuple[float, float, float]:
        """Two-sided: as observed, after the guard on times, and after that on errors too."""
        found = [paired.sign_flip(paired.whole_numbers(self.moved))]
        if not any(o.far_apart or o.before is None or o.after is None for o in self.outcomes):
            return found[0], found[0], found[0]
        direction = 1 if self.total > 0 else -1
        close = self._means([None if each.far_apart else each.against(0) for each in self.outcomes])
        for check in (close, self.against(direction)):
            holds = direction * sum(check) > 0
            p_value = paired.sign_flip(paired.whole_numbers(check)) if holds else 1.0
            found.append(max(found[-1], p_value))
        return found[0], found[1], found[2]

    def _means(self, values: Sequence[Fraction | None]) -> list[Fraction]:
        known = (
            [v for index in group if (v := values[index]) is not None] for group in self.groups
        )
        return [sum(own, _ZERO) / len(own) if own[1:] else own[0] for own in known if own]


def _copies_together(outcomes: Sequence[Outcome]) -> list[list[int]]:
    """Indexes, grouped so that no two groups share a request on any side."""
    leaders = list(range(len(outcomes)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            index = leaders[index]
        return index

    first: dict[Hashable, int] = {}
    for index, outcome in enumerate(outcomes):
        for request in outcome.requests:
            one, other = leader(index), leader(first.setdefault(request, index))
            leaders[max(one, other)] = min(one, other)
    groups: dict[int, list[int]] = {}
    for index in range(len(outcomes)):
        groups.setdefault(leader(index), []).append(index)
    return list(groups.values())


@dataclass(frozen=True)
class Finding:
    """What the test says of one comparison in a family."""

    difference: float
    interval: tuple[float, float]
    p_value: float | None
    """Holm-adjusted. None if too few cases moved for it to be tested."""
    p_unadjusted: float
    family: int
    """How many comparisons were tested."""
    verdict: Verdict
    withheld: Literal["errors", "times"] | None
    """The guard that took a verdict away."""


def judge_family(samples: Sequence[Sample], fewest_moved: int = 0) -> list[Finding | None]:
    """Test each sample, with one 5% budget for them all. None for one with no answered case.

    A sample in which fewer than `fewest_moved` cases moved stays out of Holm's correction.
    """
    raw = {index: each.p_values() for index, each in enumerate(samples) if each.differences}
    tested = [i for i in raw if len(samples[i].moved) >= fewest_moved]
    observed, close, guarded = (
        dict(zip(tested, paired.holm([raw[index][stage] for index in tested]), strict=True))
        for stage in range(3)
    )

    def finding(index: int) -> Finding:
        differences, p_value = samples[index].differences, guarded.get(index)
        mean = float(samples[index].total / len(differences))
        verdict = paired.verdict(mean, p_value or 1)
        withheld: Literal["errors", "times"] | None = None
        if verdict == "unclear" and observed.get(index, 1) < paired.ALPHA:
            withheld = "errors" if close[index] < paired.ALPHA else "times"
        ends = paired.interval(list(map(float, differences)), raw[index][2], p_value)
        return Finding(mean, ends, p_value, raw[index][2], len(tested), verdict, withheld)

    return [finding(index) if index in raw else None for index in range(len(samples))]


def clear_falls(samples: Sequence[Sample]) -> dict[int, float]:
    """By index, the corrected one-sided p-values of the samples that fell, with one 5% budget.

    The budget is split only among samples in which enough cases moved to reach their share
    (Tarone, 1990), so a hundred quiet tools do not hide one that broke.
    """
    least = [0.5 ** len(sample.moved) for sample in samples]
    shares = next(n for n in count(1) if sum(p * n < paired.ALPHA for p in least) <= n)
    corrected = {
        index: sample.p_values()[2] / 2 * shares
        for index, sample in enumerate(samples)
        if least[index] * shares < paired.ALPHA and sample.total < 0
    }
    return {index: p_value for index, p_value in corrected.items() if p_value < paired.ALPHA}
