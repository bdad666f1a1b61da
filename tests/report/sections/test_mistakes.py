"""Confusions, failures, flips, repairs and usage, against answers worked out by hand."""

import pytest

from whichtool.report import charts
from whichtool.report.sections import mistakes
from whichtool.report.sections.confusion import BROKEN, NO_CALL, UNKNOWN, Mixup, confusions
from whichtool.report.sections.mistakes import FailureCount, Flip
from whichtool.report.sections.repair import recoveries
from whichtool.scoring.rates import usage


def scripted(make, cases, script, **more):
    """`script` gives, by case, an answer for each repeat."""
    repeats = len(next(iter(script.values())))
    experiment = make.experiment(cases, repeats=repeats, **more)
    return make.run(experiment, lambda key: script[key.case_id][key.repeat])


def confusion_of(run):
    [confusion] = confusions(run.experiment.cases, run.results)
    return confusion


@pytest.mark.parametrize(
    ("expected", "calls", "more", "counts"),
    [
        (["find"], ["find"], {}, {("find", "find"): 1}),
        (["find"], ["book"], {}, {("find", "book"): 1}),
        (["find"], [], {}, {("find", NO_CALL): 1}),
        ([], [], {}, {(NO_CALL, NO_CALL): 1}),
        ([], ["book"], {}, {(NO_CALL, "book"): 1}),
        (["find"], ["invented"], {}, {("find", UNKNOWN): 1}),
        (["find", "find"], ["find"], {}, {("find", "find"): 1, ("find", NO_CALL): 1}),
        (["find"], ["book", "find"], {}, {("find", "find"): 1, (NO_CALL, "book"): 1}),
        ([], [], {"ending": "truncated"}, {(NO_CALL, BROKEN): 1}),
        ([], [], {"text": ""}, {(NO_CALL, BROKEN): 1}),
        (["find"], [], {"text": "<tool_call>find"}, {("find", BROKEN): 1}),
    ],
)
def test_a_trial_lands_in_the_right_squares(make, expected, calls, more, counts):
    run = scripted(make, [make.case("a", *expected)], {"a": [make.reply(*calls, **more)]})
    assert confusion_of(run).counts == counts


def test_precision_and_recall_are_means_over_cases_without_errors(make):
    find, book = make.reply("find"), make.reply("book")
    cases = [make.case("a", "find"), make.case("b", "find"), make.case("c", "book")]
    script = {"a": [find, find, find], "b": [book, "HTTP 500", "HTTP 500"], "c": [find, find, book]}
    confusion = confusion_of(scripted(make, cases, script))
    rates = {row.tool: row for row in confusion.tools}

    recall, precision = rates["find"].recall, rates["find"].precision
    assert (recall.value, recall.hits, recall.trials, recall.cases) == (0.5, 3, 4, 2)
    assert (precision.value, precision.hits, precision.trials, precision.cases) == (0.5, 3, 5, 2)
    assert rates["book"].recall.value == pytest.approx(1 / 3)
    assert "cancel" not in rates
    assert confusion.mixups == [Mixup("desk", "book", "find", count=2, reverse=1, cases=2)]


def test_suites_that_share_a_tool_name_are_kept_apart(make):
    cases = {"one": [make.case("a", "find")], "two": [make.case("a", "find")]}
    run = make.run(
        make.experiment(cases), lambda k: make.reply("find" if k[0] == "one" else "book")
    )
    first, second = confusions(run.experiment.cases, run.results)
    assert (first.counts, second.counts) == ({("find", "find"): 1}, {("find", "book"): 1})


def test_a_large_matrix_keeps_the_worst_pair_and_loses_no_mistake(make):
    names = [f"tool_{number:03}" for number in range(120)]
    cases = [make.case(name, name) for name in names]
    script = {name: [make.reply(name), make.reply(name)] for name in names}
    for number in range(0, 60, 2):
        script[names[number]][0] = make.reply(names[number + 1])
    script["tool_119"] = [make.reply("tool_100")] * 2
    grid = charts.confusion_matrix(
        confusion_of(scripted(make, cases, script, tools=make.tools(*names)))
    )

    assert grid.rows[:2] == ["tool_119", "tool_100"]
    assert grid.rows[charts.MAX_MATRIX_TOOLS :] == [charts.OTHERS, NO_CALL]
    assert sum(square.count for square in grid.squares if not square.right) == 32
    assert grid.tools_of(grid.squares[-1]) == {"expected": names[16:60:2], "called": names[17:60:2]}


def test_failures_by_code_argument_and_tag(make):
    right = ("book", {"n": 1, "note": "x"})
    cases = [make.case("a", right, tags=("dates", "easy")), make.case("b", right, tags=("dates",))]
    script = {
        "a": [make.reply(right), make.reply(("book", {"n": 2, "note": "y"})), "timeout"],
        "b": [make.reply(), make.reply(("book", {"n": 2, "note": "x"})), make.reply()],
    }
    run = scripted(make, cases, script)

    assert mistakes.failures_by_code(run.results) == {
        "no_call": FailureCount(2, 1, 2),
        "wrong_value": FailureCount(2, 2, 2),
    }
    assert list(mistakes.failures_by_argument(run.results).items()) == [
        (("desk", "book", "n"), FailureCount(2, 2)),
        (("desk", "book", "note"), FailureCount(1, 1)),
    ]
    tags = [
        (t.tag, t.passed.value, t.errors)
        for t in mistakes.pass_rates_by_tag(run.experiment.cases, run.results)
    ]
    assert tags == [("dates", 0.25, 1), ("easy", 0.5, 1)]
    assert mistakes.find_flips(run.results) == [Flip("desk", "a", "original", "m", 1, 2)]


def test_neither_an_error_nor_another_variant_makes_a_flip(make):
    experiment = make.experiment([make.case("a", "find")], ["original", "vague"], repeats=2)
    script = {"original": [make.reply("find"), "timeout"], "vague": [make.reply()] * 2}
    run = make.run(experiment, lambda key: script[key.variant][key.repeat])
    assert mistakes.find_flips(run.results) == []


def test_recovery_counts_only_repairs_and_only_their_cost(make):
    def book(n):
        return make.reply(("book", {"n": n}), cost=0.25, prompt_tokens=10)

    cases = [make.case(id, ("book", {"n": 1}), allow={"find": "[]"}) for id in "abcd"]
    script = {
        "a": [book(1)],
        "b": [[make.reply("find", cost=8), book("one"), book(1)]],
        "c": [[book("one"), book("uno"), book("ein")]],
        "d": [book(2)],
    }
    [recovery] = recoveries(scripted(make, cases, script, repair=2))

    assert (recovery.recovered.hits, recovery.recovered.trials) == (1, 2)
    assert (recovery.first.value, recovery.finally_passed.value) == (0.25, 0.5)
    extra = recovery.extra
    assert (extra.replies, extra.cost, extra.prompt_tokens) == (3, 0.75, 30)


def test_a_total_with_an_unknown_part_is_unknown(make):
    total = usage(
        [
            make.reply(cost=0.5, prompt_tokens=10, latency=1),
            make.reply(cost=None, prompt_tokens=20, latency=3, cached=True),
            make.reply(cost=0.25, prompt_tokens=30, latency=2),
        ]
    )
    assert (total.cost, total.spent, total.cached) == (None, 0.75, 1)
    assert (total.prompt_tokens, total.completion_tokens) == (60, None)
    assert (total.median_latency, total.slow_latency) == (2, pytest.approx(2.9))


def test_the_arguments_of_a_wrong_tool_are_not_blamed(make):
    script = {"a": [make.reply(("find", {"n": "one"})), make.reply(("book", {"n": "one"}))]}
    run = scripted(make, [make.case("a", "book")], script)
    assert mistakes.failures_by_argument(run.results) == {("desk", "book", "n"): FailureCount(1, 1)}
