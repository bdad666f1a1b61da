"""Simulate nights through the gate's own detectors: false alarms, catches, cost and power.

    python benchmarks/gate_simulation.py [--nights N] [--repeats G]

Every night draws new pass rates and a new baseline. The exit code is 1 if a target is missed.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np

from whichtool.features.gate.detectors import FALSE_ALARMS, PassCounts, detect

SHAPES = ((50, 1), (50, 12), (1000, 1))
"""Cases and cells, beside the usual 200 cases in one cell."""
NAMED_TARGETS = {5: 0.90, 10: 0.98, 20: 0.98}
"""By baseline repeats, for a case that goes from passing 90% of the time to never."""


def mostly_stable(rng, shape):
    """80% of cases always pass, 5% never do, and 15% have a uniformly random rate."""
    kind = rng.random(shape)
    return np.select([kind < 0.80, kind < 0.85], [1.0, 0.0], rng.random(shape))


RATES = {
    "mostly stable": mostly_stable,
    "90-95%": lambda rng, shape: rng.uniform(0.9, 0.95, shape),
    "uniform": lambda rng, shape: rng.random(shape),
    "coin flips": lambda rng, shape: np.full(shape, 0.5),
    "all 65%": lambda rng, shape: np.full(
        shape, 0.65
    ),  # about the rate that takes the most confirmation runs
}


def cost_target(rates):
    return 1.15 if rates in ("mostly stable", "90-95%") else 1.3


@dataclass(frozen=True)
class Setting:
    rates: str
    cases: int
    cells: int
    baseline_repeats: int = 5
    repeats: int = 1

    def draw(self, rng):
        return RATES[self.rates](rng, (self.cells, self.cases))


def simulate_night(rng, setting, then, now):
    """Return the detection at these true pass rates, and the requests as a multiple of one pass."""
    baseline_repeats, repeats = setting.baseline_repeats, setting.repeats
    # Every possible count is made once and looked up by index, which is much faster.
    possible_counts = [
        PassCounts(before, baseline_repeats, after, repeats)
        for before in range(baseline_repeats + 1)
        for after in range(repeats + 1)
    ]
    drawn = rng.binomial(baseline_repeats, then) * (repeats + 1) + rng.binomial(repeats, now)
    asked = 0

    def ask(confirmations):
        nonlocal asked
        asked += len(confirmations)
        cells, cases, _ = zip(*confirmations, strict=True)
        return (rng.random(len(confirmations)) < now[cells, cases]).tolist()

    counts = [[possible_counts[index] for index in cell] for cell in drawn.tolist()]
    detection = detect(counts, baseline_repeats, repeats, ask)
    return detection, 1 + asked / (then.size * repeats)


def false_alarms_and_costs(rng, setting, nights):
    """With nothing changed, return the share of nights that alarm, and each night's cost."""
    alarms, costs = 0, []
    for _ in range(nights):
        rates = setting.draw(rng)
        detection, cost = simulate_night(rng, setting, rates, rates)
        alarms += detection.alarm
        costs.append(cost)
    return alarms / nights, np.array(costs)


def share_named(rng, setting, nights, rate):
    """How often a case is named when it and one other go from passing at `rate` to never."""
    caught = 0
    for _ in range(nights):
        then = setting.draw(rng)
        now = then.copy()
        cell = int(rng.integers(setting.cells))
        cases = rng.choice(setting.cases, 2, replace=False).tolist()
        then[cell, cases], now[cell, cases] = rate, 0.0
        detection, _ = simulate_night(rng, setting, then, now)
        caught += sum(detection.outcomes.get((cell, case)) == "regressed" for case in cases)
    return caught / (2 * nights)


def power(rng, setting, nights, drop):
    """The share of nights that alarm when one cell loses `drop`, spread over all its cases."""
    alarms = 0
    for _ in range(nights):
        then = setting.draw(rng)
        now = then.copy()
        now[0] *= 1 - drop / then[0].mean()
        alarms += simulate_night(rng, setting, then, now)[0].alarm
    return alarms / nights


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nights", type=int, default=2000, help="for each figure")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    settings = [
        *(Setting(rates, 200, 1, then, args.repeats) for rates in RATES for then in NAMED_TARGETS),
        *(
            Setting(rates, cases, cells, 5, args.repeats)
            for rates in ("mostly stable", "90-95%", "coin flips")
            for cases, cells in SHAPES
        ),
    ]
    print(
        "| Pass rates | Cases | Cells | Baseline repeats | False alarms | Named | Mean cost "
        "| 5-point drop | 10-point drop |\n|---|" + "--:|" * 8
    )
    missed = 0
    for index, setting in enumerate(settings):
        rng = np.random.default_rng([args.seed, index])
        alarms, costs = false_alarms_and_costs(rng, setting, args.nights)
        caught = share_named(rng, setting, args.nights, 0.9)
        five, ten = (power(rng, setting, args.nights // 4 or 1, drop) for drop in (0.05, 0.10))
        print(
            f"| {setting.rates} | {setting.cases:,} | {setting.cells} | {setting.baseline_repeats} "
            f"| {alarms:.1%} | {caught:.1%} | {costs.mean():.2f}x | {five:.0%} | {ten:.0%} |",
            flush=True,
        )
        missed += (
            alarms > FALSE_ALARMS
            or caught < NAMED_TARGETS[setting.baseline_repeats]
            or costs.mean() > cost_target(setting.rates)
        )
    print(f"\nRows that miss a target: {missed}.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
