"""Simulate nights through the gate's own detectors: false alarms, catches, cost and power.

    python benchmarks/gate_simulation.py [--nights N] [--baseline-repeats R] [--repeats G]

Every night draws new pass rates and a new baseline. The exit code is 1 if a target is missed.
"""

import argparse
import itertools
import sys
from dataclasses import dataclass

import numpy as np

from whichtool.stats.detectors import FALSE_ALARMS, Tally, detect, tries_needed

SIZES = (50, 200, 1000)
CELLS = (1, 12)
CATCH_TARGET = 0.95
COST_TARGET = 1.15


def mostly_stable(rng, shape):
    """80% of cases always pass, 5% never do, and 15% have a uniformly random rate."""
    kind = rng.random(shape)
    return np.select([kind < 0.80, kind < 0.85], [1.0, 0.0], rng.random(shape))


RATES = {
    "mostly stable": mostly_stable,
    "uniform": lambda rng, shape: rng.random(shape),
    "coin flips": lambda rng, shape: np.full(shape, 0.5),
}


@dataclass(frozen=True)
class Setting:
    rates: str
    cases: int
    cells: int
    baseline_repeats: int = 5
    repeats: int = 1

    def draw(self, rng):
        return RATES[self.rates](rng, (self.cells, self.cases))


def night(rng, setting, then, now):
    """The findings for these true pass rates, and the requests as a multiple of one pass."""
    r, g = setting.baseline_repeats, setting.repeats
    kinds = [Tally(before, r, after, g) for before in range(r + 1) for after in range(g + 1)]
    drawn = rng.binomial(r, then) * (g + 1) + rng.binomial(g, now)
    reasked = 0

    def ask(reasks):
        nonlocal reasked
        reasked += len(reasks)
        cells, cases, _ = zip(*reasks, strict=True)
        return (rng.random(len(reasks)) < now[cells, cases]).tolist()

    findings = detect([[kinds[kind] for kind in cell] for cell in drawn.tolist()], r, g, ask)
    return findings, 1 + reasked / (then.size * g)


def quiet(rng, setting, nights):
    """With nothing changed: the share of nights that alarm, and each night's cost."""
    alarms, costs = 0, []
    for _ in range(nights):
        rates = setting.draw(rng)
        findings, cost = night(rng, setting, rates, rates)
        alarms += findings.alarm
        costs.append(cost)
    return alarms / nights, np.array(costs)


def planted(rng, setting, nights):
    """The share of nights that name both of two cases gone from always to never passing."""
    caught = 0
    for _ in range(nights):
        then = setting.draw(rng)
        now = then.copy()
        cell = int(rng.integers(setting.cells))
        cases = rng.choice(setting.cases, 2, replace=False).tolist()
        then[cell, cases], now[cell, cases] = 1.0, 0.0
        findings, _ = night(rng, setting, then, now)
        caught += all(findings.fates.get((cell, case)) == "regressed" for case in cases)
    return caught / nights


def power(rng, setting, nights, drop):
    """The share of nights that alarm when one cell loses `drop`, spread over all its cases."""
    alarms = 0
    for _ in range(nights):
        then = setting.draw(rng)
        now = then.copy()
        now[0] *= 1 - drop / then[0].mean()
        alarms += night(rng, setting, then, now)[0].alarm
    return alarms / nights


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nights", type=int, default=2000, help="a quarter as many with a change")
    parser.add_argument("--baseline-repeats", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    changed, missed = max(1, args.nights // 4), 0
    print(
        "| Pass rates | Cases | Cells | Tries | False alarms | Both caught | Mean cost "
        f"| Nights over {COST_TARGET}x | 5-point drop | 10-point drop |\n|---|" + "--:|" * 9
    )
    for index, (rates, cases, cells) in enumerate(itertools.product(RATES, SIZES, CELLS)):
        rng = np.random.default_rng([args.seed, index])
        setting = Setting(rates, cases, cells, args.baseline_repeats, args.repeats)
        alarms, costs = quiet(rng, setting, args.nights)
        caught = planted(rng, setting, changed)
        five, ten = (power(rng, setting, changed, drop) for drop in (0.05, 0.10))
        tries = tries_needed(cases * cells, args.baseline_repeats, args.repeats)
        print(
            f"| {rates} | {cases:,} | {cells} | {tries} | {alarms:.1%} | {caught:.0%} "
            f"| {costs.mean():.3f}x | {(costs > COST_TARGET).mean():.1%} "
            f"| {five:.0%} | {ten:.0%} |",
            flush=True,
        )
        missed += alarms > FALSE_ALARMS or caught < CATCH_TARGET or costs.mean() > COST_TARGET
    print(f"\n{args.nights:,} quiet nights and {changed:,} of each change per row.")
    print(f"Rows that miss a target: {missed}.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
