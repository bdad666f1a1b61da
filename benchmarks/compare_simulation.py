"""False verdicts, interval coverage and power of `compare`, on suites whose truth is known.

    python benchmarks/compare_simulation.py [--draws N] [--seed N]

Each draw is a new suite from one of three worlds. `rate` is the true pass rate after, and
`rate - difference` the one before.

    coin    every case has the same chance, so repeats are as good as cases
    mixed   cases are mostly easy or mostly hard, and the rewrite lifts each a little
    flips   a case always passes or always fails, so repeats add nothing; the rewrite fixes
            some whole cases and breaks 4% of them
"""

import argparse
import itertools
import sys
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from whichtool.comparison import statistics

WORLDS = ("coin", "mixed", "flips")
CASES = (20, 50, 100, 200, 500)
REPEATS = (1, 2, 3, 5)
RATES = (0.5, 0.8, 0.95)
DIFFERENCES = (0.0, 0.05, 0.10, 0.15)
BROKEN = 0.04


@dataclass(frozen=True)
class Setting:
    world: str
    cases: int
    repeats: int
    rate: float
    difference: float


@dataclass(frozen=True)
class Outcome:
    """The results of one setting, as shares of its draws."""

    setting: Setting
    better: float
    worse: float
    covered: float
    contradictions: int
    """Draws whose interval had no width, or disagreed with the verdict."""

    @property
    def false(self) -> float:
        return self.worse + (0 if self.setting.difference else self.better)


def draw(setting: Setting, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Passes after minus passes before: a row for each suite, a column for each case."""
    shape, rate, difference = (draws, setting.cases), setting.rate, setting.difference
    if setting.world == "flips":
        chances = [BROKEN, 1 - 2 * BROKEN - difference, BROKEN + difference]
        return setting.repeats * rng.choice([-1, 0, 1], shape, p=chances)
    base = rate - difference
    before = np.full(shape, base) if setting.world == "coin" else rng.beta(base, 1 - base, shape)
    after = np.minimum(1, before + (1 - before) * difference / (1 - base))
    return rng.binomial(setting.repeats, after) - rng.binomial(setting.repeats, before)


def simulate(setting: Setting, draws: int, rng: np.random.Generator) -> Outcome:
    # The order of cases does not matter, so equal suites are tested only once.
    values = np.arange(-setting.repeats, setting.repeats + 1)
    drawn = draw(setting, draws, rng)
    tallies = np.stack([(drawn == value).sum(axis=1) for value in values], axis=1)
    verdicts = {"better": 0, "worse": 0, "unclear": 0}
    covered = contradictions = 0
    for tally, count in zip(*np.unique(tallies, axis=0, return_counts=True), strict=True):
        passes = np.repeat(values, tally)
        p_value = statistics.sign_flip_test(passes.tolist())
        low, high = statistics.adjusted_wald_interval((passes / setting.repeats).tolist(), p_value)
        verdict = statistics.verdict(passes.sum(), p_value)
        implied = "better" if low > 0 else "worse" if high < 0 else "unclear"
        verdicts[verdict] += count
        covered += count * (low <= setting.difference <= high)
        contradictions += count * (implied != verdict or low >= high)
    shares = (verdicts["better"] / draws, verdicts["worse"] / draws, covered / draws)
    return Outcome(setting, *shares, int(contradictions))


def promised_power(world: str, cases: int, repeats: int, rng: np.random.Generator) -> float:
    """The power at the difference that `unclear` typically names when nothing has changed."""
    quiet = draw(Setting(world, cases, repeats, 0.7, 0), 41, rng) / repeats
    promise = float(
        np.median([statistics.minimum_detectable_effect(row.tolist()) for row in quiet])
    )
    rate = min(1.0, 0.7 + promise)
    return simulate(Setting(world, cases, repeats, rate, promise), 1000, rng).better


def print_tables(outcomes: list[Outcome]) -> None:
    print("| Cases | Repeats | False verdicts | Lowest coverage | Power at 5 | 10 | 15 points |")
    print("|---|---|---|---|---|---|---|")
    for cases, repeats in itertools.product(CASES, REPEATS):
        matching = [o for o in outcomes if (o.setting.cases, o.setting.repeats) == (cases, repeats)]
        false = fmean(o.false for o in matching if o.setting.difference == 0)
        power = [
            f"{o.better:.0%}" for o in matching if o.setting.difference and _typical(o.setting)
        ]
        cells = [cases, repeats, f"{false:.1%}", f"{min(o.covered for o in matching):.1%}", *power]
        print(f"| {' | '.join(map(str, cells))} |")


def _typical(setting: Setting) -> bool:
    return setting.world == "mixed" and setting.rate == 0.8


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--draws", type=int, default=1000, help="per setting; 4x with no difference"
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    grid = [Setting(*row) for row in itertools.product(WORLDS, CASES, REPEATS, RATES, DIFFERENCES)]
    outcomes = [simulate(s, arguments.draws * (1 if s.difference else 4), rng) for s in grid]
    print_tables(outcomes)
    print(f"\n{len(grid)} settings.")
    # The worst of hundreds of noisy figures is mostly the unluckiest, so the extremes are
    # measured again, afresh and with more draws.
    suspects = sorted(outcomes, key=lambda o: -o.false)[:5]
    suspects += sorted(outcomes, key=lambda o: o.covered)[:5]
    again = [simulate(o.setting, 30 * arguments.draws, rng) for o in suspects]
    for name, found in (("First pass", outcomes), ("Extremes measured again", again)):
        worst, least_covered = (
            max(found, key=lambda o: o.false),
            min(found, key=lambda o: o.covered),
        )
        print(f"{name}:\n  most false verdicts {worst.false:.2%} at {worst.setting}")
        print(f"  lowest coverage {least_covered.covered:.2%} at {least_covered.setting}")
    contradictions = sum(o.contradictions for o in outcomes + again)
    print(f"Intervals without width or against the verdict: {contradictions}")
    powers = [promised_power(*row, rng) for row in itertools.product(WORLDS, CASES, (1, 3))]
    print(f"Power at the difference that `unclear` names: {min(powers):.0%} to {max(powers):.0%}")
    return int(contradictions > 0 or worst.false > 0.05 or least_covered.covered < 0.92)


if __name__ == "__main__":
    sys.exit(main())
