"""Simulate pull requests through the detector of `gate --before`: false alarms, catches and cost.

    python benchmarks/gate_before_simulation.py [--runs N]

Every run draws new pass rates. The exit code is 1 if false alarms exceed the promised 5%.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np

from gate_simulation import RATES
from whichtool.features.gate.detectors import FALSE_ALARMS, PassCounts
from whichtool.features.gate.paired_detector import detect_paired

PASSED, FAILED, RISKY = range(3)
RISKY_SHARE = 0.5
"""The share of an unchanged case's failures that are risky, so that both checks are in play."""
SHAPES = ((30, 1), (200, 1), (30, 6))
"""Cases and cells."""
BREAKS = {
    "Tool 90% to 0%": (2, (0.9, 0.05), (0.0, 0.5)),
    "Tool 90% to 20%": (2, (0.9, 0.05), (0.2, 0.4)),
    "Case 90% to 0%": (1, (0.9, 0.05), (0.0, 0.5)),
    "Case turns risky": (1, (0.0, 0.0), (0.0, 0.9)),
}
"""How many cases change, with their chances of (a pass, a risky call) before and after."""


@dataclass(frozen=True)
class Setting:
    rates: str
    cases: int
    cells: int

    def draw(self, rng):
        """The chances of a pass and of a risky call, for each case in each cell."""
        passing = RATES[self.rates](rng, (self.cells, self.cases))
        return np.stack([passing, (1 - passing) * RISKY_SHARE], axis=-1)


def trials(rng, chances):
    draw = rng.random(chances.shape[:-1])
    return np.select([draw < chances[..., 0], draw < chances.sum(axis=-1)], [PASSED, RISKY], FAILED)


def simulate(rng, before, after):
    """Return the detection, and the requests as a multiple of one pass over the cases.

    As in the gate, each case has a check for passing and one for risky calls, on the same trials.
    """
    cells, cases, _ = before.shape
    counts = {(then, now): PassCounts(then, 1, now, 1) for then in (0, 1) for now in (0, 1)}
    good = [
        np.concatenate([side == PASSED, side != RISKY], axis=1).tolist()
        for side in (trials(rng, before), trials(rng, after))
    ]
    pairs_asked = 0

    def ask(confirmations):
        nonlocal pairs_asked
        asked = list(
            dict.fromkeys(
                (confirmation.cell, confirmation.case % cases) for confirmation in confirmations
            )
        )
        pairs_asked += len(asked)
        where = tuple(zip(*asked, strict=True))
        sides = (trials(rng, side[where]).tolist() for side in (before, after))
        pairs = dict(zip(asked, zip(*sides, strict=True), strict=True))
        return [
            tuple(
                trial == PASSED if case < cases else trial != RISKY
                for trial in pairs[cell, case % cases]
            )
            for cell, case, _ in confirmations
        ]

    checks = [
        [counts[pair] for pair in zip(*cell, strict=True)] for cell in zip(*good, strict=True)
    ]
    risk_checks = {(cell, cases + case) for cell in range(cells) for case in range(cases)}
    return detect_paired(checks, ask, risk_checks), 2 + 2 * pairs_asked / (cells * cases)


def false_alarms_and_cost(rng, setting, runs):
    """With no pass rate changed, the share of runs that fail, and their mean cost."""
    unchanged = (setting.draw(rng) for _ in range(runs))
    results = [simulate(rng, chances, chances) for chances in unchanged]
    return np.mean([(detection.alarm, cost) for detection, cost in results], axis=0)


def share_caught(rng, setting, runs, count, then, now):
    """How often the gate names a case of those that broke, all of them in one cell."""
    caught = 0
    for _ in range(runs):
        before = setting.draw(rng)
        after = before.copy()
        before[0, :count], after[0, :count] = then, now
        outcomes = simulate(rng, before, after)[0].outcomes
        checks = (*range(count), *range(setting.cases, setting.cases + count))
        caught += any(outcomes.get((0, check)) == "regressed" for check in checks)
    return caught / runs


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=2000, help="for false alarms and cost")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    columns = ["Pass rates", "Cases", "Cells", "False alarms", "Mean cost", *BREAKS]
    print(f"| {' | '.join(columns)} |\n|---|" + "--:|" * (len(columns) - 1))
    settings = [
        Setting(rates, cases, cells)
        for rates in ("mostly stable", "90-95%", "coin flips")
        for cases, cells in SHAPES
    ]
    worst = 0
    for index, setting in enumerate(settings):
        rng = np.random.default_rng([args.seed, index])
        alarms, cost = false_alarms_and_cost(rng, setting, args.runs)
        caught = (share_caught(rng, setting, args.runs // 4 or 1, *how) for how in BREAKS.values())
        figures = [f"{alarms:.1%}", f"{cost:.2f}x", *(f"{share:.0%}" for share in caught)]
        row = [setting.rates, str(setting.cases), str(setting.cells), *figures]
        print(f"| {' | '.join(row)} |", flush=True)
        worst = max(worst, alarms)
    return 1 if worst > FALSE_ALARMS else 0


if __name__ == "__main__":
    sys.exit(main())
