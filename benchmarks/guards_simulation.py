"""`compare` under ordinary use: copies, drift, one-sided errors, harm to one tool, and margins.

    python benchmarks/guards_simulation.py [--draws N] [--seed N]

Each draw is a whole run, with times and errors, and goes through the code that `compare` calls.
The exit code is 1 if any claim is wrong more than 5% of the time.
"""

import argparse
import sys
from functools import cache

import numpy as np

from whichtool.comparison import statistics
from whichtool.comparison.types import Criteria
from whichtool.comparison.verdicts import compare_cells
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Run
from whichtool.types.score import Result, Score
from whichtool.types.settings import Model
from whichtool.types.suite import Case, ExpectedCall, Suite
from whichtool.types.tool import Tool
from whichtool.types.trial import CellKey, Reply, Trial
from whichtool.types.view import View

SIDES = CellKey("before", "m"), CellKey("after", "m")
SCORES = [Score(passed, None, True, True, passed) for passed in (False, True)]
NOW, DAY = 1.8e9, 86400
ERROR = -1


@cache
def manifest(questions, tools, repeats):
    """A case for each question. Equal questions are copies, and the tools take turns."""
    offered = tuple(Tool(name=f"tool{n}") for n in range(tools))
    cases = tuple(
        Case(id=str(n), question=str(asked), expect=((ExpectedCall(tool=f"tool{asked % tools}"),),))
        for n, asked in enumerate(questions)
    )
    experiment = Experiment(
        name="simulated",
        suites=(Suite(name="s", tools=offered, cases=cases),),
        variants={side.variant: side.variant for side in SIDES},
        views=[View(suite="s", variant=s.variant, tools=offered, system=s.variant) for s in SIDES],
        models=(Model(model="m"),),
        repeats=repeats,
    )
    return Manifest(created="2027-01-15T08:00:00+00:00", experiment=experiment)


def compare_sides(before, after, questions=None, tools=1, old=(), margin=None):
    """The sides have a row for each case: 1, 0 or `ERROR` for each repeat.

    The cases in `old` had their side before asked a day earlier.
    """
    made = manifest(tuple(questions or range(len(before))), tools, before.shape[1])
    results = []
    for side, rows in zip(SIDES, (before, after), strict=True):
        for case, row in enumerate(rows.tolist()):
            replies = (Reply(created=NOW - DAY * (rows is before and case in old)),)
            for repeat, value in enumerate(row):
                key = "s", str(case), *side, repeat
                answered = Result(Trial(*key, replies), SCORES[value])
                results.append(
                    Result(Trial(*key, error="400"), None) if value == ERROR else answered
                )
    return compare_cells(Run(made, tuple(results)), [SIDES], Criteria(margin=margin))[0]


def passes(rng, chances, repeats=1):
    return (rng.random((len(chances), repeats)) < np.asarray(chances)[:, None]).astype(int)


def copies(distinct, times, pasted=None):
    """The first `pasted` questions are asked `times` times, and share their replies."""
    questions = [
        n for n in range(distinct) for _ in range(times if n < (pasted or distinct) else 1)
    ]

    def draw(rng):
        before, after = (passes(rng, [0.6] * distinct)[questions] for _ in SIDES)
        return before, after, {"questions": questions}

    return draw


def drift(old):
    """The model gained 25 points overnight, and `old` of the 50 cases have yesterday's before."""

    def draw(rng):
        before = passes(rng, [0.6] * old + [0.85] * (50 - old))
        return before, passes(rng, [0.85] * 50), {"old": range(old)}

    return draw


def errors(side, hidden):
    """On one side, 60% of the trials that would have had the outcome `hidden` get an error."""

    def draw(rng):
        both = [passes(rng, [0.6] * 100) for _ in SIDES]
        both[side][(both[side] == hidden) & (rng.random((100, 1)) < 0.6)] = ERROR
        return *both, {}

    return draw


CONDITIONS = {
    "10 questions, each pasted 5 times": copies(10, 5),
    "41 questions, one pasted 8 times": copies(41, 8, 1),
    "Drift of 25 points, the whole side before a day old": drift(50),
    "The same, half of it a day old": drift(25),
    "Errors hide 60% of the failures after": errors(1, 0),
    "Errors hide 60% of the passes after": errors(1, 1),
    "Errors hide 60% of the failures before": errors(0, 0),
    "Errors hide 60% of the passes before": errors(0, 1),
}


def false_verdicts(rng, draw, draws):
    """The rate of false verdicts with no real change: with the guards, and without them."""
    guarded = bare = 0
    for _ in range(draws):
        before, after, how = draw(rng)
        found = compare_sides(before, after, **how)
        low, high = found.interval or (0, 0)
        assert (low > 0 or high < 0) == (found.verdict != "unclear")
        guarded += found.verdict != "unclear"
        answered = (before != ERROR) & (after != ERROR)
        bare += statistics.sign_flip_test((after - before)[answered].tolist()) < statistics.ALPHA
    return guarded / draws, bare / draws


def harm(rng, tools, cases_per_tool, repeats, rate, draws, fallen=None):
    """How often any tool is named as harmed. With `fallen`, the first tool's pass rate drops to
    that value, and the result is how often that tool is named.
    """
    chances = np.full(tools * cases_per_tool, rate)
    later = chances if fallen is None else np.where(np.arange(len(chances)) % tools, rate, fallen)
    sides = ([passes(rng, c, repeats) for c in (chances, later)] for _ in range(draws))
    named = (compare_sides(*pair, tools=tools).harmed for pair in sides)
    return sum(bool(found) if fallen is None else "tool0" in found for found in named) / draws


def losing(rng, world, cases, repeats, loss):
    """`steady`: cases always pass until they break. `flips`: 4% more flip each way. `coin`: 80%."""
    if world == "coin":
        return [passes(rng, [rate] * cases, repeats) for rate in (0.8, 0.8 - loss)]
    churn = 0.04 * (world == "flips")
    kind = rng.choice(3, cases, p=[churn + loss, churn, 1 - 2 * churn - loss])
    return [passes(rng, kind != failing, repeats) for failing in (1, 0)]


def no_worse(rng, world, cases, repeats, margin, loss, draws):
    known, shown = {}, 0
    for _ in range(draws):
        before, after = losing(rng, world, cases, repeats, loss)
        # The order of cases is of no account, so equal suites are compare_sides once.
        if (suite := tuple(sorted((after - before).sum(axis=1)))) not in known:
            known[suite] = compare_sides(before, after, margin=margin).no_worse
        shown += known[suite]
    return shown / draws


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000, help="a quarter as many for power")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    rng, draws, fewer = np.random.default_rng(args.seed), args.draws, args.draws // 4 or 1
    wrong = []

    def row(*cells):
        texts = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells)
        print(f"| {' | '.join(texts)} |", flush=True)

    row("No real change, and", "False verdicts", "Without the guard")
    for name, draw in CONDITIONS.items():
        guarded, bare = false_verdicts(rng, draw, draws)
        wrong.append(guarded)
        row(name, guarded, bare)
    print()
    row("Tools", "Cases each", "Repeats", "Named falsely", "Falls to 0", "Falls to 40%")
    for shape in ((5, 6, 1), (5, 10, 1), (5, 10, 3), (5, 30, 1), (20, 10, 1)):
        wrong.append(max(harm(rng, *shape, rate, draws) for rate in (0.5, 0.9)))
        row(*shape, wrong[-1], *(harm(rng, *shape, 0.9, fewer, fallen) for fallen in (0.0, 0.4)))
    print()
    row("Cases are", "Cases", "Repeats", "Margin", "Wrongly claimed", "Shown when equal")
    for world, repeats in (("steady", 1), ("flips", 1), ("coin", 1), ("coin", 3)):
        for cases, margin in ((40, 0.1), (80, 0.05), (150, 0.1), (300, 0.05)):
            wrong.append(no_worse(rng, world, cases, repeats, margin, margin, draws))
            shown = no_worse(rng, world, cases, repeats, margin, 0, fewer)
            row(world, cases, repeats, f"{100 * margin:g}", wrong[-1], shown)
    return int(max(wrong) > 0.05)


if __name__ == "__main__":
    sys.exit(main())
