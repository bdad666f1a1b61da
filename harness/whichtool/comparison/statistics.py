"""Tests, confidence intervals and sample sizes for paired differences, on plain numbers.

A difference is one unit's pass rate after minus its pass rate before. A unit is a group of related
cases and never a trial, though this module calls it a case. Under the null hypothesis, and with as
many repeats on both sides, a difference is as likely to be positive as negative. The sign-flip test
assumes that, and that the units are independent, and nothing else.

- Verdict: the exact sign-flip permutation test, with the Holm-Bonferroni correction.
- Confidence interval: the adjusted Wald interval of Bonett and Price (2012).
- Non-inferiority: a one-sided score test against the margin.
- Power and sample size: Connor's (1987) formula, with a continuity correction.
"""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from statistics import NormalDist, fmean
from typing import TYPE_CHECKING

from whichtool.comparison.types import Verdict
from whichtool.scoring.rates import Z95, effective_size

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

ALPHA = 0.05
POWER = 0.8
_NEGLIGIBLE = 1e-150
"""Smaller probabilities are dropped, because their products are subnormal and very slow."""
_MAX_MULTIPLICATIONS = 2e9
"""The number of multiplications that one test may take."""


def scale_to_integers(differences: Sequence[Fraction]) -> list[int]:
    """Scale the differences to integers, as `sign_flip_test` needs.

    When cases have many different numbers of repeats, the common denominator can be too large to
    enumerate the sums. A coarser scale is then used. Rounding treats both signs alike, so the test
    stays exact.
    """
    counts = Counter(differences)
    denominators = {value.denominator for value in counts}
    scale, coarsest = math.lcm(*denominators), max(denominators, default=1)
    # A sum of random signs has negligible probability beyond about 27 standard deviations.
    width = min(len(differences), 27 * math.sqrt(sum(n * d * d for d, n in counts.items())))
    kernels = sum(min(n, 27 * math.sqrt(n)) for n in counts.values())
    scale = min(scale, max(coarsest, int(_MAX_MULTIPLICATIONS / 10 / max(1, width * kernels))))
    scaled = {value: round(value * scale) for value in counts}
    return [scaled[value] for value in differences]


def sign_flip_test(differences: Sequence[int], two_sided: bool = True) -> float:
    """The p-value of the exact sign-flip permutation test (Fisher's randomization test).

    It is the share of all assignments of signs whose sum is at least as far from zero as the
    observed sum. With one repeat per case, this is the exact McNemar test. The one-sided p-value is
    the share whose sum is at most the observed sum, so it is small after a drop.
    """
    magnitudes = Counter(map(abs, differences))
    del magnitudes[0]
    if not magnitudes:
        return 1.0
    unit = math.gcd(*magnitudes)
    lowest_sum, cumulative = _null_distribution(
        tuple(sorted((s // unit, n) for s, n in magnitudes.items()))
    )
    total, observed = sum(s * n for s, n in magnitudes.items()), sum(differences)
    positive_sum = (total + (-abs(observed) if two_sided else observed)) // (2 * unit)
    index = min(positive_sum - lowest_sum, len(cumulative) - 1)
    tail = float(cumulative[index]) if index >= 0 else _NEGLIGIBLE
    # Twelve digits hide the rounding of the sums, so that 1/32 is stored as 0.03125.
    return min(1.0, float(f"{2 * tail if two_sided else tail:.12g}"))


@lru_cache(maxsize=64)
def _null_distribution(magnitudes: tuple[tuple[int, int], ...]) -> tuple[int, "NDArray[float64]"]:
    """The null distribution of the sum of the magnitudes that get a plus sign.

    `magnitudes` holds (magnitude, count) pairs. Returns the lowest sum that is not negligible, and
    the cumulative probabilities from that sum upwards.
    """
    import numpy as np

    lowest_sum, pmf = 0, np.ones(1)
    for magnitude, count in magnitudes:
        skipped, kernel = _binomial(count)
        merged = np.zeros(len(pmf) + magnitude * (len(kernel) - 1))
        if magnitude < len(kernel):
            for residue in range(min(magnitude, len(pmf))):
                merged[residue::magnitude] = np.convolve(pmf[residue::magnitude], kernel)
        else:
            for pluses, probability in enumerate(kernel):
                merged[pluses * magnitude : pluses * magnitude + len(pmf)] += probability * pmf
        dropped, pmf = _trim_tails(merged)
        lowest_sum += skipped * magnitude + dropped
    return lowest_sum, pmf.cumsum()


@lru_cache(maxsize=512)
def _binomial(count: int) -> tuple[int, "NDArray[float64]"]:
    """The Binomial(count, 1/2) distribution, with its tails trimmed by `_trim_tails`.

    It is built outwards from the mode to avoid overflow.
    """
    import numpy as np

    heads = np.arange((count + 1) // 2, count)
    upper = np.concatenate(([1.0], np.cumprod((count - heads) / (heads + 1))))
    weights = np.concatenate((upper[::-1], upper if count % 2 else upper[1:]))
    return _trim_tails(weights / weights.sum())


def _trim_tails(pmf: "NDArray[float64]") -> tuple[int, "NDArray[float64]"]:
    """Drop the negligible tails of a symmetric distribution. Returns the first index kept too."""
    start = int((pmf > _NEGLIGIBLE).argmax())
    return start, pmf[start : len(pmf) - start]


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm-Bonferroni adjusted p-values, which control the family-wise error rate."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = highest
    return adjusted


def verdict(difference: float, p_value: float) -> Verdict:
    if p_value >= ALPHA or difference == 0:
        return "unclear"
    return "better" if difference > 0 else "worse"


def adjusted_wald_interval(
    differences: Sequence[float], p_value: float, adjusted: float | None = None
) -> tuple[float, float]:
    """A 95% confidence interval for the mean of paired differences in [-1, 1].

    It is the adjusted Wald interval (Bonett and Price, 2012): one case that went from fail to pass
    and one that went from pass to fail are added, which keeps the coverage when few cases changed.
    The interval always agrees with the verdict. Where it would disagree about zero, the bound
    nearer zero is replaced by the test-based bound that the p-value implies.
    """
    adjusted = p_value if adjusted is None else adjusted
    total, count = math.fsum(differences), len(differences) + 2
    mean, centre = total / len(differences), abs(total) / count
    mean_square = (math.fsum(value * value for value in differences) + 2) / count
    half_width = Z95 * math.sqrt((mean_square - centre**2) / count)
    near, far = centre - half_width, centre + half_width
    if (near > 0) != (verdict(mean, adjusted) != "unclear"):
        critical_z = _z_score(ALPHA * p_value / adjusted)
        near = max(-far, abs(mean) * (1 - critical_z / max(_z_score(p_value), 1e-9)))
    near, far = max(near, -1.0), min(max(far, abs(mean)), 1.0)
    return (near, far) if mean >= 0 else (-far, -near)


def _z_score(p_value: float) -> float:
    """The standard normal quantile that has this two-sided p-value."""
    return -NormalDist().inv_cdf(p_value / 2)


def cases_needed(differences: Sequence[float], target: float, alpha: float = ALPHA) -> int:
    """The approximate number of such cases that detects a difference of `target` with 80% power."""
    return math.ceil(_connor_sample_size(_noise(differences), target, alpha))


def minimum_detectable_effect(differences: Sequence[float], alpha: float = ALPHA) -> float | None:
    """The minimum detectable effect at 80% power, or None if the cases are too few for any."""
    noise, low, high = _noise(differences), 0.0, 1.0
    if _connor_sample_size(noise, high, alpha) > len(differences):
        return None
    for _ in range(30):
        middle = (low + high) / 2
        enough = _connor_sample_size(noise, middle, alpha) <= len(differences)
        low, high = (low, middle) if enough else (middle, high)
    return high


def _noise(differences: Sequence[float]) -> float:
    """The mean square of the differences that cancel out, plus an allowance for sampling error.

    With one repeat per case, this estimates the share of discordant pairs under the null
    hypothesis.
    """
    rose = math.fsum(value * value for value in differences if value > 0)
    fell = math.fsum(value * value for value in differences if value < 0)
    chance = math.sqrt(math.fsum(value**4 for value in differences))
    return min(rose + fell, 2 * min(rose, fell) + chance) / len(differences)


def _connor_sample_size(noise: float, target: float, alpha: float) -> float:
    """Connor's (1987) sample size, for an effect of whole cases that flip on top of the noise."""
    mean_square = min(1.0, noise + target)
    spread = _z_score(alpha) * math.sqrt(mean_square)
    spread += NormalDist().inv_cdf(POWER) * math.sqrt(mean_square - target**2)
    # The exact test is discrete, so a continuity correction of half a case applies.
    corrected = ((spread + math.sqrt(spread**2 + 2 * target)) / (2 * target)) ** 2
    min_discordant = math.floor(math.log2(2 / alpha)) + 1
    return max(corrected, min_discordant / target)


def _moments(
    differences: Sequence[float], sizes: Sequence[int] | None
) -> tuple[float, float, float]:
    """The weighted mean, the mean square as it enters that mean's variance, and the sample size."""
    sizes = sizes or [1] * len(differences)
    squares = [value * value for value in differences]
    mean_square = fmean(squares, [size * size for size in sizes])
    return fmean(differences, sizes), mean_square, effective_size(sizes)


def is_non_inferior(
    differences: Sequence[float], margin: float, sizes: Sequence[int] | None = None
) -> bool:
    """A non-inferiority test: whether the true mean is significantly above `-margin`.

    It is a score test at the one-sided 2.5% level. Its variance is that under the null hypothesis,
    in which whole cases break until the loss reaches the margin. Unlike the observed variance, that
    is not zero when no case changed. With `sizes`, each difference is weighted by its size.
    """
    if not differences:
        return False
    mean, mean_square, count = _moments(differences, sizes)
    distance = mean + margin
    return distance > 0 and distance**2 * count > Z95**2 * (mean_square + distance - margin**2)


def cases_for_margin(
    differences: Sequence[float],
    margin: float,
    may_be_equal: bool,
    sizes: Sequence[int] | None = None,
) -> int | None:
    """The approximate number of such cases that shows non-inferiority with 80% power.

    If `may_be_equal`, the true difference is assumed to be zero. Otherwise, or if the present cases
    would be enough under that assumption, the observed loss is assumed to be the true one. Returns
    None when no number would do, because that loss exceeds the margin.
    """
    mean, mean_square, count = _moments(differences, sizes)
    per_effective = len(differences) / count
    equal, observed = (0.0, _noise(differences)), (min(mean, 0.0), mean_square)
    for true_mean, true_mean_square in (equal, observed) if may_be_equal else (observed,):
        if (distance := true_mean + margin) > 0:
            spread = Z95 * math.sqrt(max(0.0, true_mean_square + distance - margin**2))
            spread += NormalDist().inv_cdf(POWER) * math.sqrt(
                max(0.0, true_mean_square - true_mean**2)
            )
            needed = math.floor((spread / distance) ** 2 * per_effective) + 1
            if needed > len(differences):
                return needed
    return None
