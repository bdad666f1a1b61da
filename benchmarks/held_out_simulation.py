"""The error rate and power of `compare --held-out`: `python benchmarks/held_out_simulation.py`.

Each case has its own chance of passing, drawn from Beta(1, 1), and is asked once. A useless edit
leaves those chances alone. A real one raises each by the same share of its distance from 1.
"""

from fractions import Fraction
from functools import cache

import numpy as np

from whichtool.comparison.held_out import MAX_TRIES, at_try
from whichtool.comparison.paired_test import CaseOutcome, PairedSample, paired_tests
from whichtool.comparison.types import Comparison, Side

PROJECTS = 20_000
GAIN = 0.2
SIZES = (30, 100, 400)


@cache
def ordinary_test(fixed: int, broken: int) -> Comparison:
    """Cases that did not change have no effect on a verdict, so one stands for them all."""
    pairs = [(0, 1)] * fixed + [(1, 0)] * broken + [(1, 1)]
    [test] = paired_tests([PairedSample([CaseOutcome(*map(Fraction, pair)) for pair in pairs])])
    assert test is not None
    side = Side(variant="", model="")
    figures = {key: getattr(test, key) for key in ("verdict", "difference", "interval", "p_value")}
    return Comparison(model="", before="", after="", sides=(side, side), **figures)


@cache
def is_better(fixed: int, broken: int, try_number: int | None) -> bool:
    comparison = ordinary_test(fixed, broken)
    return (at_try(comparison, try_number) if try_number else comparison).verdict == "better"


def wins(before: np.ndarray, after: np.ndarray, try_number: int | None) -> np.ndarray:
    """For each project, whether the edit is `better`. Without a number, tries are not counted."""
    fixed, broken = (after & ~before).sum(axis=1).tolist(), (before & ~after).sum(axis=1).tolist()
    return np.array([is_better(*pair, try_number) for pair in zip(fixed, broken, strict=True)])


def main() -> None:
    rng = np.random.default_rng(0)

    def ask(chances: np.ndarray) -> np.ndarray:
        return rng.random(chances.shape) < chances

    for size in SIZES:
        chances = rng.random((PROJECTS, size))
        print(f"{size} cases")
        for label, is_cached in (("asked afresh", False), ("cached", True)):
            before = ask(chances)
            plain = counted = np.zeros(PROJECTS, dtype=bool)
            for number in range(1, MAX_TRIES + 1):
                before, after = before if is_cached else ask(chances), ask(chances)
                plain = plain | wins(before, after, None)
                counted = counted | wins(before, after, number)
            print(
                f"  any false better in {MAX_TRIES} useless edits, side before {label}: "
                f"{plain.mean():.1%} plain, {counted.mean():.1%} with --held-out"
            )
        before, after = ask(chances), ask(chances + 2 * GAIN * (1 - chances))
        powers = [f"{wins(before, after, n).mean():.1%}" for n in (None, 1, 2, 5, MAX_TRIES)]
        print(f"  power for {GAIN:.0%}, plain and at tries 1, 2, 5, {MAX_TRIES}:", *powers)


if __name__ == "__main__":
    main()
