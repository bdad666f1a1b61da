"""The statistics of paired differences, on plain numbers.

A difference is one case's mean after minus its mean before. When both sides have as many
repeats and behave alike, it is as likely to be positive as negative. The test counts on that
and on cases being independent, and on nothing else.
"""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from statistics import NormalDist, fmean
from typing import TYPE_CHECKING

from whichtool.comparison.types import Verdict
from whichtool.scoring.wilson import Z95

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

ALPHA = 0.05
POWER = 0.8
_NEGLIGIBLE = 1e-150
"""Chances below this are dropped. Products of smaller ones are subnormal, and very slow."""
_MOST_WORK = 2e9
"""Multiplications that one test may take."""


def whole_numbers(differences: Sequence[Fraction]) -> list[int]:
    """Differences on a common scale, for `sign_flip`.

    Cases with many different numbers of repeats can make the exact scale too fine to count
    over; it is then coarsened. Rounding treats both signs alike, so the test stays exact.
    """
    counts = Counter(differences)
    denominators = {value.denominator for value in counts}
    scale, coarsest = math.lcm(*denominators), max(denominators, default=1)
    width = min(len(differences), 27 * math.sqrt(sum(n * d * d for d, n in counts.items())))
    kernels = sum(min(n, 27 * math.sqrt(n)) for n in counts.values())
    scale = min(scale, max(coarsest, int(_MOST_WORK / 10 / max(1, width * kernels))))
    scaled = {value: round(value * scale) for value in counts}
    return [scaled[value] for value in differences]


def sign_flip(differences: Sequence[int], two_sided: bool = True) -> float:
    """The share of all ways to sign the differences whose sum is at least as far from zero.

    One-sided, it is the share whose sum is at most the observed one: small after a fall.
    """
    sizes = Counter(map(abs, differences))
    del sizes[0]
    if not sizes:
        return 1.0
    unit = math.gcd(*sizes)
    first, cumulative = _cumulative(tuple(sorted((s // unit, n) for s, n in sizes.items())))
    total, observed = sum(s * n for s, n in sizes.items()), sum(differences)
    positive = (total + (-abs(observed) if two_sided else observed)) // (2 * unit)
    place = min(positive - first, len(cumulative) - 1)
    tail = float(cumulative[place]) if place >= 0 else _NEGLIGIBLE
    # Twelve digits hide the rounding of the sums, so that 1/32 is stored as 0.03125.
    return min(1.0, float(f"{2 * tail if two_sided else tail:.12g}"))


@lru_cache(maxsize=64)
def _cumulative(sizes: tuple[tuple[int, int], ...]) -> tuple[int, "NDArray[float64]"]:
    """The distribution of the sum of the sizes that get a plus, and the sum that it starts at."""
    import numpy as np

    first, chances = 0, np.ones(1)
    for size, count in sizes:
        skipped, kernel = _binomial(count)
        merged = np.zeros(len(chances) + size * (len(kernel) - 1))
        if size < len(kernel):
            for residue in range(min(size, len(chances))):
                merged[residue::size] = np.convolve(chances[residue::size], kernel)
        else:
            for pluses, chance in enumerate(kernel):
                merged[pluses * size : pluses * size + len(chances)] += chance * chances
        dropped, chances = _trimmed(merged)
        first += skipped * size + dropped
    return first, chances.cumsum()


@lru_cache(maxsize=512)
def _binomial(count: int) -> tuple[int, "NDArray[float64]"]:
    """The chances of each number of heads, built outwards from the middle against overflow."""
    import numpy as np

    heads = np.arange((count + 1) // 2, count)
    upper = np.concatenate(([1.0], np.cumprod((count - heads) / (heads + 1))))
    weights = np.concatenate((upper[::-1], upper if count % 2 else upper[1:]))
    return _trimmed(weights / weights.sum())


def _trimmed(chances: "NDArray[float64]") -> tuple[int, "NDArray[float64]"]:
    start = int((chances > _NEGLIGIBLE).argmax())
    return start, chances[start : len(chances) - start]


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false verdict among them all is at most `ALPHA`."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, p_values[index] * (len(p_values) - rank)))
        adjusted[index] = highest
    return adjusted


def verdict(difference: float, p_value: float) -> Verdict:
    if p_value >= ALPHA or difference == 0:
        return "unclear"
    return "better" if difference > 0 else "worse"


def interval(
    differences: Sequence[float], p_value: float, adjusted: float | None = None
) -> tuple[float, float]:
    """A 95% interval on the mean of differences in [-1, 1] that agrees with the verdict.

    It is the normal interval after adding one wholly fixed and one wholly broken case (Bonett
    and Price, 2012), which keeps it honest when few cases moved. Where that and the test
    disagree about zero, the end nearer zero is the one that the p-value implies.
    """
    adjusted = p_value if adjusted is None else adjusted
    total, count = math.fsum(differences), len(differences) + 2
    mean, centre = total / len(differences), abs(total) / count
    square = (math.fsum(value * value for value in differences) + 2) / count
    half = Z95 * math.sqrt((square - centre**2) / count)
    near, far = centre - half, centre + half
    if (near > 0) != (verdict(mean, adjusted) != "unclear"):
        needed = _deviate(ALPHA * p_value / adjusted)
        near = max(-far, abs(mean) * (1 - needed / max(_deviate(p_value), 1e-9)))
    near, far = max(near, -1.0), min(max(far, abs(mean)), 1.0)
    return (near, far) if mean >= 0 else (-far, -near)


def _deviate(p_value: float) -> float:
    return -NormalDist().inv_cdf(p_value / 2)


def cases_needed(differences: Sequence[float], target: float, alpha: float = ALPHA) -> int:
    """About how many cases like these show a true difference of `target` four times in five."""
    return math.ceil(_cases_needed(_churn(differences), target, alpha))


def detectable(differences: Sequence[float], alpha: float = ALPHA) -> float | None:
    """The smallest true difference that these cases show four times in five, if there is one."""
    churn, low, high = _churn(differences), 0.0, 1.0
    if _cases_needed(churn, high, alpha) > len(differences):
        return None
    for _ in range(30):
        middle = (low + high) / 2
        enough = _cases_needed(churn, middle, alpha) <= len(differences)
        low, high = (low, middle) if enough else (middle, high)
    return high


def _churn(differences: Sequence[float]) -> float:
    """The mean square of the movement that cancels out, or might have but for chance."""
    rose = math.fsum(value * value for value in differences if value > 0)
    fell = math.fsum(value * value for value in differences if value < 0)
    chance = math.sqrt(math.fsum(value**4 for value in differences))
    return min(rose + fell, 2 * min(rose, fell) + chance) / len(differences)


def _cases_needed(churn: float, target: float, alpha: float) -> float:
    """Connor's (1987) size for a paired test, for whole cases that flip on top of the churn."""
    square = min(1.0, churn + target)
    spread = _deviate(alpha) * math.sqrt(square)
    spread += NormalDist().inv_cdf(POWER) * math.sqrt(square - target**2)
    # An exact test moves in whole cases, which costs about half of one more.
    normal = ((spread + math.sqrt(spread**2 + 2 * target)) / (2 * target)) ** 2
    fewest_that_can_decide = math.floor(math.log2(2 / alpha)) + 1
    return max(normal, fewest_that_can_decide / target)


def rules_out_loss(differences: Sequence[float], margin: float) -> bool:
    """Whether the true mean is clearly above `-margin`.

    A score test: the variance is the one that would hold if whole cases broke until the loss
    reached the margin. Unlike the observed variance, it is not zero when no case moved.
    """
    if not differences:
        return False
    room = fmean(differences) + margin
    variance = fmean(value * value for value in differences) + room - margin**2
    return room > 0 and room**2 * len(differences) > Z95**2 * variance


def cases_for_margin(differences: Sequence[float], margin: float, may_be_equal: bool) -> int | None:
    """About how many cases like these rule out the margin four times in five.

    It takes the sides to be equal if they may be. Otherwise, or where these cases would then be
    enough, it takes the observed loss to be true. No number is enough for one beyond the margin.
    """
    mean, mean_square = fmean(differences), fmean(value * value for value in differences)
    equal, observed = (0.0, _churn(differences)), (min(mean, 0.0), mean_square)
    for truth, square in (equal, observed) if may_be_equal else (observed,):
        if (room := truth + margin) > 0:
            spread = Z95 * math.sqrt(max(0.0, square + room - margin**2))
            spread += NormalDist().inv_cdf(POWER) * math.sqrt(max(0.0, square - truth**2))
            if (needed := math.floor((spread / room) ** 2) + 1) > len(differences):
                return needed
    return None
