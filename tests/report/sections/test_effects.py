"""Factorial effects, catalogue size and position, against known truth."""

import random

import pytest

from whichtool.report.sections.catalogue import catalogue_series
from whichtool.report.sections.effects import factorials, find_designs
from whichtool.report.sections.position import ToolOrders, position_biases
from whichtool.types.tool import Tool

SQUARE = {"a": "original", "b": "no-enums", "c": "vague", "d": "no-enums+vague"}


def square_run(make, passing, cases=20, broken=()):
    """Under each variant, the first so many cases pass."""
    experiment = make.experiment([make.case(str(n), "find") for n in range(cases)], SQUARE)

    def answer(key):
        if (key.variant, key.case_id) in broken:
            return "HTTP 500"
        return make.reply("find" if int(key.case_id) < passing[key.variant] else "book")

    return make.run(experiment, answer)


def test_main_effects_average_over_the_other_factor(make):
    [factorial] = factorials(square_run(make, {"a": 18, "b": 16, "c": 9, "d": 8}))
    descriptions, enums = factorial.effects

    assert descriptions.difference == pytest.approx((18 + 16 - 9 - 8) / 40)
    assert enums.difference == pytest.approx((18 + 9 - 16 - 8) / 40)
    # Ten and three cases moved, all one way; Holm doubles the smaller p-value.
    assert (descriptions.p_value, descriptions.verdict) == (2 * 2 / 2**10, "better")
    assert (enums.p_value, enums.verdict) == (2 / 2**3, "unclear")
    assert descriptions.interval[0] > 0
    assert enums.interval[0] <= 0 < enums.interval[1]


def test_a_case_that_errored_under_one_variant_is_left_out_of_all(make):
    run = square_run(make, {"a": 1, "b": 1, "c": 0, "d": 0}, cases=4, broken={("d", "0")})
    [factorial] = factorials(run)
    assert (factorial.cases, factorial.left_out) == (3, 1)
    assert [effect.difference for effect in factorial.effects] == [0, 0]
    assert factorial.rates["a"].value == 0


@pytest.mark.parametrize(
    ("variants", "wordings"),
    [
        (["original", "vague", "no-enums"], []),
        (["original", "vague", "enums-in-prose", "enums-in-prose+vague"], []),
        (["original", "shuffle", "no-enums", "shuffle+no-enums"], []),
        (["original", "retyped", "no-enums", "retyped+no-enums"], []),
        (["terse", "original", "no-enums", "terse+no-enums"], ["original", "terse"]),
        (["original", "vague", "enums-in-prose", "vague+enums-in-prose"], ["original", "vague"]),
    ],
)
def test_only_wordings_crossed_with_enums_are_a_design(make, variants, wordings):
    shown = {"terse": make.tools("find", description="x"), "retyped": (Tool(name="find"),)}
    experiment = make.experiment([make.case("a")], variants, make.tools("find"), shown)
    assert [row[0] for design in find_designs(experiment) for row in design.rows] == wordings


def test_a_series_joins_variants_that_differ_only_in_distractors(make):
    tools = make.tools(*"abcdefg")
    variants = ["distractors:5", "original", "distractors:1", "vague"]
    shown = {"distractors:5": tools, "distractors:1": tools[:3]}
    experiment = make.experiment([make.case("x", "a")], variants, tools[:2], shown)

    def answer(key):
        size = len(experiment.shown_tools(key))
        return make.reply("a" if size < 7 else "g", prompt_tokens=100 * size)

    [series] = catalogue_series(make.run(experiment, answer))
    points = [(point.tools, point.passed.value, point.prompt_tokens) for point in series.points]
    assert points == [(2, 1, 200), (3, 1, 300), (7, 0, 700)]


def shuffled(make, pick, seed=0, cases=30):
    suite = [make.case(str(n), "a") for n in range(cases)]
    experiment = make.experiment(suite, ["shuffle"], make.tools(*"abcdef"), repeats=2, seed=seed)
    run = make.run(experiment, lambda key: make.reply(pick(key, experiment.shown_tools(key))))
    [position] = position_biases(run, ToolOrders(experiment))
    return position


@pytest.mark.parametrize(("index", "bias", "third"), [(0, "early", "first"), (-1, "late", "last")])
def test_a_model_that_picks_by_place_is_found_out(make, index, bias, third):
    position = shuffled(make, lambda key, tools: tools[index].name)
    assert position.bias == bias
    assert position.early.value == (bias == "early")
    assert [name for name, rate in position.name_ok.items() if rate.hits] == [third]
    assert sum(rate.trials for rate in position.name_ok.values()) == 60


def test_a_model_that_ignores_order_is_seldom_accused(make):
    def pick(key, tools):
        return random.Random(key.case_id).choice("aaab")

    biases = [shuffled(make, pick, seed, cases=20).bias for seed in range(60)]
    assert len(list(filter(None, biases))) <= 3


def test_orders_are_those_that_were_sent(make):
    tools = make.tools(*"abcdef")
    variants = ["shuffle", "vague+shuffle", "original"]
    shown = {"vague+shuffle": tools[::-1]}
    experiment = make.experiment([make.case("x", "a")], variants, tools, shown, repeats=3)
    orders = ToolOrders(experiment)
    for key in experiment.trial_keys():
        listed = experiment.view(*key[:3]).tools
        assert tuple(listed[i] for i in orders.order(key) or range(6)) == experiment.shown_tools(
            key
        )


def test_a_model_that_is_always_right_shows_no_bias(make):
    for seed in range(40):
        position = shuffled(make, lambda key, tools: "a", seed, cases=12)
        assert (position.bias, position.early, position.p_value) == (None, None, 1)


def test_one_wrong_reply_that_copies_share_is_no_bias(make):
    cases = [make.case(str(n), "a", question="The same?") for n in range(30)]
    experiment = make.experiment(cases, ["shuffle"], make.tools(*"ab"))
    run = make.run(experiment, lambda key: make.reply(experiment.shown_tools(key)[0].name))
    [position] = position_biases(run, ToolOrders(experiment))
    assert (position.bias, position.early.groups) == (None, 1)


def test_the_interval_leaves_out_a_half_exactly_when_there_is_a_bias(make):
    def pick(key, tools):
        return tools[0].name if random.Random(str(key)).random() < 0.4 else "a"

    found = [shuffled(make, pick, cases=cases) for cases in range(3, 20)]
    assert {position.bias for position in found} == {None, "early"}
    for position in (position for position in found if position.early):
        assert (position.early.low > 0.5) == bool(position.bias)


def test_pasted_questions_are_one_case_in_an_effect(make):
    cases = [make.case(str(n), "find", question="The same?") for n in range(10)]
    run = make.run(
        make.experiment(cases, SQUARE), lambda key: make.reply("find" if key.variant < "c" else "x")
    )
    assert factorials(run)[0].effects[0].verdict == "unclear"
