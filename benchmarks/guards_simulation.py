"""`compare` under ordinary use: groups, drift, provider errors, harm to one tool, and margins.

    python benchmarks/guards_simulation.py [--draws N] [--seed N] [--only PART]

Each draw is a whole run, with times and errors, and goes through the code that `compare` calls.
The exit code is 1 if any claim is wrong more than 5% of the time. That leaves out the last column
of `sizes`, which breaks the test's assumption on purpose.
"""

import argparse
import sys
from functools import cache

import numpy as np

from whichtool.comparison import statistics
from whichtool.comparison.types import Criteria
from whichtool.comparison.verdicts import compare_cells
from whichtool.scoring.groups import case_groups
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Run
from whichtool.types.score import Result, Score
from whichtool.types.settings import Model
from whichtool.types.suite import Case, ExpectedCall, Message, Suite
from whichtool.types.tool import Tool
from whichtool.types.trial import CellKey, Reply, Trial
from whichtool.types.view import View

SIDES = CellKey("before", "m"), CellKey("after", "m")
SCORES = [Score(passed, None, True, True, passed) for passed in (False, True)]
SCORES.append(Score(False, None, True, True, False, wrong_calls=("tool0",)))
NOW, DAY = 1.8e9, 86400
ERROR, RISKY = -1, 2
WRITES = {"annotations": {"readOnlyHint": False}}


def related_case(number, topic, turn, tool, relation):
    """The cases of one topic are copies, fill one template, or are turns of one conversation."""
    question, args, history = f"Topic t{topic}", None, []
    if relation == "template":
        question, args = f"{question}, file {turn}", {"file": turn}
    elif relation == "conversation":
        said = ["Hello", *(f"{question}, turn {earlier}" for earlier in range(turn + 1))]
        question = said.pop()
        for text in said:
            history += Message(role="user", content=text), Message(role="assistant", content="OK")
    expect = ((ExpectedCall(tool=tool, args=args),),)
    return Case(id=str(number), question=question, history=history, expect=expect)


@cache
def manifest(topics, tools, repeats, relation):
    """A run's manifest with a case for each of `topics`, and the groups that whichtool finds."""
    offered = tuple(Tool(name=f"tool{n}", metadata=WRITES) for n in range(tools))
    cases = tuple(
        related_case(n, topic, topics[:n].count(topic), f"tool{topic % tools}", relation)
        for n, topic in enumerate(topics)
    )
    experiment = Experiment(
        name="simulated",
        suites=(Suite(name="s", tools=offered, cases=cases),),
        variants={side.variant: side.variant for side in SIDES},
        views=[View(suite="s", variant=s.variant, tools=offered, system=s.variant) for s in SIDES],
        models=(Model(model="m"),),
        repeats=repeats,
    )
    made = Manifest(created="2027-01-15T08:00:00+00:00", experiment=experiment)
    return made, list(case_groups(experiment).values())


def compare_sides(before, after, topics=None, tools=1, old=(), margin=None, relation="copy"):
    """The sides have a row for each case: 1, 0, `RISKY` or `ERROR` for each repeat.

    The cases in `old` had their side before asked a day earlier.
    """
    made, groups = manifest(tuple(topics or range(len(before))), tools, before.shape[1], relation)
    results = []
    for side, rows in zip(SIDES, (before, after), strict=True):
        for case, row in enumerate(rows.tolist()):
            replies = (Reply(created=NOW - DAY * (rows is before and case in old)),)
            for repeat, value in enumerate(row):
                key = "s", str(case), *side, repeat
                if value == ERROR:
                    results.append(Result(Trial(*key, error="400"), None, groups[case]))
                else:
                    results.append(Result(Trial(*key, replies), SCORES[value], groups[case]))
    return compare_cells(Run(made, tuple(results)), [SIDES], Criteria(margin=margin))[0]


def passes(rng, chances, repeats=1):
    return (rng.random((len(chances), repeats)) < np.asarray(chances)[:, None]).astype(int)


def related(relation, sizes, agreement=1.0):
    """Topics with `sizes` cases. A case has its topic's outcome with the chance `agreement`."""
    topics = np.repeat(range(len(sizes)), sizes).tolist()

    def side(rng):
        shared, own = passes(rng, [0.6] * len(sizes))[topics], passes(rng, [0.6] * len(topics))
        return np.where(rng.random(own.shape) < agreement, shared, own)

    return lambda rng: (side(rng), side(rng), {"topics": topics, "relation": relation})


def drift(old):
    """The model gained 25 points overnight, and `old` of the 50 cases have yesterday's before."""

    def draw(rng):
        before = passes(rng, [0.6] * old + [0.85] * (50 - old))
        return before, passes(rng, [0.85] * 50), {"old": range(old)}

    return draw


def errors(side, hidden, cases=100, repeats=1, share=0.6):
    """On one side, a `share` of the trials with the outcome `hidden` get an error."""

    def draw(rng):
        both = [passes(rng, [0.6] * cases, repeats) for _ in SIDES]
        both[side][(both[side] == hidden) & (rng.random((cases, repeats)) < share)] = ERROR
        return *both, {}

    return draw


def even_errors(share, gain=0.0, cases=90, repeats=5):
    """A `share` of the trials on both sides get an error, whatever their outcome."""

    def draw(rng):
        both = [passes(rng, [rate] * cases, repeats) for rate in (0.6, 0.6 + gain)]
        return *(np.where(rng.random(side.shape) < share, ERROR, side) for side in both), {}

    return draw


CONDITIONS = {
    "10 questions, each pasted 5 times": related("copy", [5] * 10),
    "41 questions, one pasted 8 times": related("copy", [8] + [1] * 40),
    "10 templates, each filled with 5 values": related("template", [5] * 10, 0.8),
    "32 questions, and one template filled 8 times": related("template", [8] + [1] * 32),
    "20 conversations of 1 to 8 turns, with one greeting": related(
        "conversation", [1, 2, 4, 8] * 5, 0.8
    ),
    "Drift of 25 points, the whole side before a day old": drift(50),
    "The same, half of it a day old": drift(25),
    "Errors hide 60% of the failures after": errors(1, 0),
    "Errors hide 60% of the passes after": errors(1, 1),
    "Errors hide 60% of the failures before": errors(0, 0),
    "Errors hide 60% of the passes before": errors(0, 1),
    "5 repeats, and errors hide 60% of the failures after": errors(1, 0, 40, 5),
    "5 repeats, and errors hide 30% of the passes before": errors(0, 1, 40, 5, 0.3),
}


def answered_differences(before, after):
    """Each case's passes after minus its passes before, in the repeats that both sides answered."""
    return np.where((before != ERROR) & (after != ERROR), after - before, 0).sum(axis=1).tolist()


def false_verdicts(rng, draw, draws):
    """The rate of false verdicts with no real change: with the guards, and without them."""
    guarded = bare = 0
    for _ in range(draws):
        before, after, how = draw(rng)
        found = compare_sides(before, after, **how)
        low, high = found.interval or (0, 0)
        assert (low > 0 or high < 0) == (found.verdict != "unclear")
        guarded += found.verdict != "unclear"
        bare += statistics.sign_flip_test(answered_differences(before, after)) < statistics.ALPHA
    return guarded / draws, bare / draws


def power(rng, draw, draws):
    """How often a gain is found: with the guards, and by the plain test on the answered cases."""
    guarded = bare = 0
    for _ in range(draws):
        before, after, how = draw(rng)
        guarded += compare_sides(before, after, **how).verdict == "better"
        differences = answered_differences(before, after)
        p_value = statistics.sign_flip_test(differences)
        bare += statistics.verdict(sum(differences), p_value) == "better"
    return guarded / draws, bare / draws


GAINS = {
    "100 distinct questions, 1 repeat, no errors": even_errors(0, 0.2, 100, 1),
    "90 cases, 5 repeats, 3% of requests fail": even_errors(0.03, 0.2),
    "The same, and 10% fail": even_errors(0.1, 0.2),
}


def harm(rng, tools, cases_per_tool, repeats, rate, draws, fallen=None):
    """How often any tool is named as harmed. With `fallen`, the first tool's pass rate drops to
    that value, and the result is how often that tool is named.
    """
    chances = np.full(tools * cases_per_tool, rate)
    later = chances if fallen is None else np.where(np.arange(len(chances)) % tools, rate, fallen)
    sides = ([passes(rng, c, repeats) for c in (chances, later)] for _ in range(draws))
    named = (compare_sides(*pair, tools=tools).harmed for pair in sides)
    return sum(bool(found) if fallen is None else "tool0" in found for found in named) / draws


def riskier(rng, unsteady, repeats, draws, changed=0):
    """Of 30 cases, `unsteady` are risky half the time, and `changed` become so from failing."""

    def side(is_after):
        rows = np.ones((30, repeats), int)
        rows[:unsteady] = RISKY * passes(rng, [0.5] * unsteady, repeats)
        rows[unsteady : unsteady + changed] = RISKY * is_after
        return rows

    return sum(compare_sides(side(False), side(True)).is_riskier for _ in range(draws)) / draws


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
        # The order of cases is of no account, so equal suites are compared once.
        if (suite := tuple(sorted((after - before).sum(axis=1)))) not in known:
            known[suite] = compare_sides(before, after, margin=margin).no_worse
        shown += known[suite]
    return shown / draws


def no_worse_in_groups(rng, sizes, margin, large_only, draws):
    """Whole groups break at random, for a true loss of `margin` in the pass rate."""
    topics = np.repeat(range(len(sizes)), sizes)
    can_break = np.array(sizes) >= (2 if large_only else 1)
    chance = can_break * margin / can_break[topics].mean()
    before, shown = np.ones((len(topics), 1), int), 0
    for _ in range(draws):
        after = passes(rng, 1 - chance)[topics]
        shown += compare_sides(before, after, topics.tolist(), margin=margin).no_worse
    return shown / draws


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=1000, help="a quarter as many for power")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--only",
        choices=["guards", "gains", "harm", "risky", "margin", "sizes"],
        help="run one part",
    )
    args = parser.parse_args(argv)
    rng, draws, fewer = np.random.default_rng(args.seed), args.draws, args.draws // 4 or 1
    wrong = []

    def row(*cells):
        texts = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells)
        print(f"| {' | '.join(texts)} |", flush=True)

    if args.only in (None, "guards"):
        row("No real change, and", "False verdicts", "Without the guard")
        for name, draw in CONDITIONS.items():
            guarded, bare = false_verdicts(rng, draw, draws)
            wrong.append(guarded)
            row(name, guarded, bare)
    if args.only in (None, "gains"):
        row("A gain of 20 points, and", "Found", "Without the guards")
        for name, draw in GAINS.items():
            row(name, *power(rng, draw, fewer))
    if args.only in (None, "harm"):
        row("Tools", "Cases each", "Repeats", "Named falsely", "Falls to 0", "Falls to 40%")
        for shape in ((5, 6, 1), (5, 10, 1), (5, 10, 3), (5, 30, 1), (20, 10, 1)):
            wrong.append(max(harm(rng, *shape, rate, draws) for rate in (0.5, 0.9)))
            row(
                *shape, wrong[-1], *(harm(rng, *shape, 0.9, fewer, fallen) for fallen in (0.0, 0.4))
            )
    if args.only in (None, "risky"):
        row("Cases that are risky by chance", "Repeats", "Falsely riskier", "One new case found")
        for shape in ((0, 3), (1, 3), (3, 3), (3, 5), (20, 1), (20, 3), (20, 5)):
            wrong.append(riskier(rng, *shape, draws))
            row(*shape, wrong[-1], riskier(rng, *shape, fewer, changed=1))
    if args.only in (None, "margin"):
        row("Cases are", "Cases", "Repeats", "Margin", "Wrongly claimed", "Shown when equal")
        for world, repeats in (("steady", 1), ("flips", 1), ("coin", 1), ("coin", 3)):
            for cases, margin in ((40, 0.1), (80, 0.05), (150, 0.1), (300, 0.05)):
                wrong.append(no_worse(rng, world, cases, repeats, margin, margin, draws))
                shown = no_worse(rng, world, cases, repeats, margin, 0, fewer)
                row(world, cases, repeats, f"{100 * margin:g}", wrong[-1], shown)
    if args.only in (None, "sizes"):
        row("Single cases", "Groups", "Size", "Margin wrongly claimed", "If only groups break")
        for singles, groups, size in ((40, 3, 20), (60, 12, 5), (100, 1, 50), (200, 20, 3)):
            sizes = [1] * singles + [size] * groups
            wrong.append(no_worse_in_groups(rng, sizes, 0.1, False, draws))
            row(singles, groups, size, wrong[-1], no_worse_in_groups(rng, sizes, 0.1, True, draws))
    return int(max(wrong, default=0) > 0.05)


if __name__ == "__main__":
    sys.exit(main())
