"""The paired test with its sensitivity checks. Every paired verdict comes from this module.

The sign-flip test assumes that its units are independent, and that the two sides differ in nothing
but the change. Ordinary use breaks these assumptions in four ways, and each has a guard:

- Related cases: a group of them (see `scoring.groups`) is one unit, or cluster, whose difference is
  the mean of theirs. The pass rate weights every case equally instead, so large groups can move it
  the other way. A verdict must agree with it, and the interval is widened to its change.
- Missing data: provider errors may hide the trials that went the other way. A verdict must also
  hold under worst-case imputation of those trials.
- Drift: a model may change between the sides. A verdict must also hold without the cases whose
  sides were asked far apart in time.
- Quoting: the side after may quote a case (see `quoting`). The case's group then counts only with
  its losses.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from operator import mul
from typing import NamedTuple

from whichtool.comparison import statistics
from whichtool.comparison.types import VISIBLE_GAP, Guard, Verdict
from whichtool.scoring.groups import linked_sets

_ZERO = Fraction(0)


class CaseOutcome(NamedTuple):
    """One case's pass rate on each side. A rate is None if none of its trials has a score."""

    before: Fraction | None
    after: Fraction | None
    cluster_keys: tuple[Hashable, ...] = ()
    """Cases that share any of these keys belong to one cluster."""
    far_apart: bool = False
    """Whether the sides were asked so far apart in time that the model may have changed."""
    lost: tuple[Fraction, Fraction] = (_ZERO, _ZERO)
    """The share of each side's trials that have no score, and so are not in its rate."""
    quoted: bool = False

    @property
    def is_complete(self) -> bool:
        return self.before is not None and self.after is not None and not any(self.lost)

    @property
    def difference(self) -> Fraction | None:
        """After minus before, or None if a side is missing."""
        if self.before is None or self.after is None:
            return None
        # Equal rates are usually the same object, and subtracting fractions is slow.
        return _ZERO if self.after is self.before else self.after - self.before

    def worst_case(self, direction: int) -> Fraction | None:
        """The difference that least supports a rise (`direction` 1) or a drop (-1).

        A lost trial fails on the side that is claimed to be better, and passes on the other.
        Returns None for a case that is left out: both sides are missing, or they are far apart.
        """
        if self.far_apart or (self.before is None and self.after is None):
            return None
        if self.is_complete:
            return self.difference
        before = _imputed(self.before, self.lost[0], passes=direction > 0)
        return _imputed(self.after, self.lost[1], passes=direction < 0) - before


def _imputed(rate: Fraction | None, lost: Fraction, passes: bool) -> Fraction:
    """A side's pass rate if all of its lost trials had passed, or all had failed."""
    return Fraction(passes) if rate is None else rate * (1 - lost) + lost * passes


class PValues(NamedTuple):
    """Two-sided p-values. Each is at least as large as the one before it."""

    observed: float
    without_drift: float
    """The p-value without the cases that were asked far apart."""
    worst_case: float
    """The p-value with worst-case imputation of errors as well. Verdicts use this one."""


class Clusters(NamedTuple):
    """Each cluster's mean difference, and the number of cases that it is the mean of."""

    means: list[Fraction]
    sizes: list[int]

    @property
    def rate_change(self) -> float:
        """The mean over cases, which is the change in the pass rate."""
        return float(sum(map(mul, self.means, self.sizes)) / sum(self.sizes))


class PairedSample:
    """The cases of one comparison, with one difference for each cluster."""

    def __init__(self, outcomes: Sequence[CaseOutcome]) -> None:
        self.outcomes = outcomes
        self.clusters = linked_sets([outcome.cluster_keys for outcome in outcomes])
        self._quoted = {
            index
            for cluster in self.clusters
            if any(outcomes[member].quoted for member in cluster)
            for index in cluster
        }
        self._by_case = self._only_losses_if_quoted([outcome.difference for outcome in outcomes])
        self.observed = self._clustered(self._by_case)
        self.differences = self.observed.means
        self.discordant = [difference for difference in self.differences if difference]
        self.total = sum(self.discordant)

    @property
    def has_groups(self) -> bool:
        return len(self.clusters) < len(self.outcomes)

    def worst_case(self, direction: int) -> Clusters:
        """The clusters of `CaseOutcome.worst_case`."""
        values = [outcome.worst_case(direction) for outcome in self.outcomes]
        if direction > 0:
            values = self._only_losses_if_quoted(values)
        elif sum(values[index] or 0 for index in self._quoted) >= 0:
            # Picking out only their losses would turn noise among the quoted cases into a drop.
            values = [None if i in self._quoted else value for i, value in enumerate(values)]
        return self._clustered(values)

    def _only_losses_if_quoted(self, values: Sequence[Fraction | None]) -> list[Fraction | None]:
        return [
            None if index in self._quoted and (value or 0) >= 0 else value
            for index, value in enumerate(values)
        ]

    def p_values(self) -> PValues:
        observed = statistics.sign_flip_test(statistics.scale_to_integers(self.discordant))
        if not self._quoted and all(o.is_complete and not o.far_apart for o in self.outcomes):
            return PValues(observed, observed, observed)
        direction = 1 if self.total > 0 else -1

        def retest(differences: Sequence[Fraction]) -> float:
            if direction * sum(differences) <= 0:
                return 1.0
            return statistics.sign_flip_test(statistics.scale_to_integers(differences))

        close_in_time = [
            None if outcome.far_apart else difference
            for outcome, difference in zip(self.outcomes, self._by_case, strict=True)
        ]
        without_drift = max(observed, retest(self._clustered(close_in_time).means))
        worst_case = max(without_drift, retest(self.worst_case(direction).means))
        return PValues(observed, without_drift, worst_case)

    def _clustered(self, values: Sequence[Fraction | None]) -> Clusters:
        """A cluster that has no known value is left out."""
        means, sizes = [], []
        for cluster in self.clusters:
            if known := [value for index in cluster if (value := values[index]) is not None]:
                means.append(sum(known, _ZERO) / len(known) if len(known) > 1 else known[0])
                sizes.append(len(known))
        return Clusters(means, sizes)


@dataclass(frozen=True)
class PairedTestResult:
    """The result of the paired test for one comparison in a family of comparisons."""

    difference: float
    interval: tuple[float, float]
    p_value: float | None
    """The Holm-adjusted p-value. None if too few cases changed for a test."""
    p_unadjusted: float
    family: int
    """The number of comparisons that the correction covers."""
    verdict: Verdict
    withheld: Guard | None
    """The guard that turned a significant result into `unclear`, if one did."""
    is_over_groups: bool = False
    """Whether the mean over groups visibly differs from the change in the pass rate."""


def paired_tests(
    samples: Sequence[PairedSample], min_discordant: int = 0, keep_drops: bool = False
) -> list[PairedTestResult | None]:
    """Test each sample, at a family-wise error rate of 5% (Holm-Bonferroni).

    The result is None for a sample with no case that both sides answered. A sample with fewer
    than `min_discordant` discordant clusters is not tested, and does not count in the correction.
    With `keep_drops`, `worse` stands even if large groups raised the pass rate, so that fixing one
    kind of question cannot hide that many others broke.
    """
    raw = {index: sample.p_values() for index, sample in enumerate(samples) if sample.differences}
    tested = [index for index in raw if len(samples[index].discordant) >= min_discordant]
    # Each of the three kinds of p-value is corrected on its own.
    columns = [statistics.holm(column) for column in zip(*(raw[i] for i in tested), strict=True)]
    adjusted = dict(zip(tested, map(PValues, *columns), strict=True)) if tested else {}
    return [
        _test_result(sample, raw[index], adjusted.get(index), len(tested), keep_drops)
        if index in raw
        else None
        for index, sample in enumerate(samples)
    ]


def _test_result(
    sample: PairedSample, raw: PValues, adjusted: PValues | None, family: int, keep_drops: bool
) -> PairedTestResult:
    p_value = adjusted.worst_case if adjusted else None
    difference = float(sample.total / len(sample.differences))
    verdict = statistics.verdict(difference, p_value or 1)
    withheld: Guard | None = None
    if verdict == "unclear" and adjusted and adjusted.observed < statistics.ALPHA:
        if adjusted.without_drift >= statistics.ALPHA:
            withheld = "times"
        elif not all(outcome.is_complete for outcome in sample.outcomes):
            withheld = "errors"
    bounds = statistics.adjusted_wald_interval(
        list(map(float, sample.differences)), raw.worst_case, p_value
    )
    result = PairedTestResult(
        difference, bounds, p_value, raw.worst_case, family, verdict, withheld
    )
    return _checked_against_rate(result, sample, keep_drops) if sample.has_groups else result


def _checked_against_rate(
    result: PairedTestResult, sample: PairedSample, keep_drops: bool
) -> PairedTestResult:
    """Widen the interval to the change in the pass rate, and withhold a verdict against it."""
    changes: dict[Guard, float] = {"groups": sample.observed.rate_change}
    if result.verdict == "better":
        has_errors = not all(outcome.is_complete for outcome in sample.outcomes)
        changes["errors" if has_errors else "times"] = sample.worst_case(1).rate_change
    gap = abs(result.difference - changes["groups"])
    result = replace(result, is_over_groups=gap >= VISIBLE_GAP)
    low, high = result.interval
    widened = replace(result, interval=(min(low, *changes.values()), max(high, *changes.values())))
    against = [guard for guard, change in changes.items() if change * result.difference <= 0]
    if result.verdict == "unclear" or not against:
        return widened
    if keep_drops and result.verdict == "worse":
        return result
    return replace(widened, verdict="unclear", withheld=against[0])


def significant_drops(samples: Sequence[PairedSample]) -> dict[int, float]:
    """The samples that dropped significantly: their adjusted one-sided p-values, by index.

    The correction is Tarone's (1990) modified Bonferroni procedure, at a family-wise error rate of
    5%. It counts only the samples with enough discordant clusters to reach significance at all, so
    that a hundred unchanged tools do not hide one that broke.
    """
    smallest_possible = [0.5 ** len(sample.discordant) for sample in samples]
    family_size = next(
        n for n in count(1) if sum(p * n < statistics.ALPHA for p in smallest_possible) <= n
    )
    adjusted = {
        index: sample.p_values().worst_case / 2 * family_size
        for index, sample in enumerate(samples)
        if smallest_possible[index] * family_size < statistics.ALPHA and sample.total < 0
    }
    return {index: p_value for index, p_value in adjusted.items() if p_value < statistics.ALPHA}
