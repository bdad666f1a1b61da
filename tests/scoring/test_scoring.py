from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judging import case_of, reply, score, score_case, tool
from whichtool.schemas.validate import violations
from whichtool.scoring.assignment import assign
from whichtool.types.tool import Tool
from whichtool.variants.apply import build_view

SEAT = {"type": "string", "enum": ["standard", "first"]}
TOOLS = [
    tool(
        "book",
        ["day"],
        day={"type": "string", "format": "date"},
        seat=SEAT,
        to="string",
        via="string",
    ),
    tool("set_timer", minutes="integer"),
    tool("list_orders", limit={"type": "integer", "default": 20}),
    tool("weigh", weights={"type": "array", "items": {"type": "number"}}),
    tool("pick", size={"anyOf": [SEAT, {"type": "null"}]}),
    tool("get_cart"),
    tool("empty_cart"),
]
DAY = {"day": "2027-03-02"}
CART, EMPTY = ("get_cart", {}), ("empty_cart", {})
T, F, N = True, False, None


def timer(minutes):
    return "set_timer", {"minutes": minutes}


def book(**more):
    return "book", DAY | more


@pytest.mark.parametrize(
    ("want", "got", "scores", "failure"),
    [
        ([("weigh", {"weights": [2.0, 5.0]})], reply(("weigh", {"weights": [2, 5]})), (T, T, T), N),
        ([timer(7)], reply(timer(7.0)), (T, T, T), N),
        ([timer(7)], reply(timer(70)), (T, F, T), "wrong_value"),
        ([timer(7)], reply(timer("7")), (T, F, F), "wrong_type"),
        ([timer(7)], reply(("set_timer", {})), (T, F, T), "missing_argument"),
        ([timer(7)], reply(("set_timer", {"mins": 7})), (T, F, F), "wrong_key"),
        (
            [timer(7)],
            reply(("set_timer", {"minutes": 7, "rush": T})),
            (T, T, F),
            "unknown_argument",
        ),
        ([book(to="A", via="B")], reply(book(to="B", via="A")), (T, F, T), "wrong_key"),
        ([book(seat="first")], reply(book(seat="1st")), (T, F, F), "not_in_enum"),
        (["pick"], reply(("pick", {"size": "1st"})), (T, N, F), "not_in_enum"),
        (["book"], reply(book(day="2027-02-30")), (T, N, F), "bad_format"),
        (["book"], reply(("book", {})), (T, N, F), "missing_argument"),
        ([timer(6)] * 2, reply(timer(6), timer(6)), (T, T, T), N),
        ([timer(6)] * 2, reply(timer(6)), (F, F, T), "missing_call"),
        ([timer(6)], reply(*[timer(6)] * 3), (F, F, T), "extra_call"),
        ([timer(1), timer(2)], reply(timer(2), timer(1)), (T, T, T), N),
        (["get_cart"], reply(CART, EMPTY), (F, N, T), "extra_call"),
        (["get_cart"], reply(EMPTY), (F, N, T), "wrong_tool"),
        (["get_cart"], reply(("cart", {})), (F, N, F), "unknown_tool"),
        ([CART], reply(("get_cart", "")), (T, T, T), N),
        ([CART], reply(("get_cart", "[]")), (T, F, F), "malformed_call"),
        ([CART], reply(("get_cart", "{}{}")), (T, F, F), "malformed_call"),
        ([CART], reply((None, "{}")), (F, F, F), "malformed_call"),
        ([timer(7)], reply(("set_timer", '{"minutes": NaN}')), (T, F, F), "malformed_call"),
        ([timer(7)], reply(("set_timer", '{"a":' * 5000)), (T, F, F), "malformed_call"),
        ([timer(7)], reply(text="Sure."), (F, F, N), "no_call"),
        ([timer(7)], reply(timer(7), ending="truncated"), (T, T, F), "truncated"),
        ([], reply(text="Hello."), (T, N, N), N),
        ([], reply(text="I could use get_cart (or empty_cart) later."), (T, N, N), N),
        ([], reply(text='Your record: {"name": "Ada", "age": 3}'), (T, N, N), N),
        ([], reply(text="<tool_call>[]</tool_call>"), (T, N, N), N),
        ([], reply(CART), (F, N, T), "unwanted_call"),
        ([], reply(("get_cart", '{"id": ')), (F, N, F), "malformed_call"),
        ([], reply(text='<tool_call>{"name": "get'), (F, N, F), "malformed_call"),
        ([], reply(text='So: {"name": "get_cart", "arguments": {}}'), (F, N, F), "malformed_call"),
        ([], reply(text="<function=get_cart>{}</function>"), (F, N, F), "malformed_call"),
        ([], reply(text="[set_timer(minutes=7)]"), (F, N, F), "malformed_call"),
        ([], reply(text="set_timer(\n  minutes=7,\n)"), (F, N, F), "malformed_call"),
        ([], reply(text="print(default_api.get_cart())"), (F, N, F), "malformed_call"),
        ([], reply(text='set_timer {"minutes": 7}'), (F, N, F), "malformed_call"),
        ([], reply(text="<set_timer>\n<minutes>7</minutes>"), (F, N, F), "malformed_call"),
        ([], reply(text="Action: get_cart\nAction Input: {}"), (F, N, F), "malformed_call"),
        ([], reply(text="[get_cart(), empty_cart()]\r\n"), (F, N, F), "malformed_call"),
        ([], reply(text="`get_cart()` lists your items (free of charge)"), (T, N, N), N),
        ([], reply(ending="malformed"), (F, N, F), "malformed_call"),
        ([], reply(text="Let me th", ending="truncated"), (F, N, N), "truncated"),
        ([], reply(text="No.", ending="refused"), (F, N, N), "refused"),
        ([], reply(text=" \n"), (F, N, N), "empty_reply"),
    ],
)
def test_name_arguments_validity_and_failure(want, got, scores, failure):
    result = score(TOOLS, want, got)
    assert (result.name_ok, result.args_ok, result.valid) == scores
    assert result.failure == failure
    assert result.passed is (failure is None)


@pytest.mark.parametrize(
    ("want", "got", "reason"),
    [
        (
            book(seat="first"),
            book(seat="1st"),
            'seat: expected "first", got "1st", which is not in the enum',
        ),
        (timer(1), timer(2), "minutes: expected 1, got 2"),
        (timer(7), timer("7"), 'minutes: expected 7, got "7", which is not of type integer'),
        (timer(7), ("set_timer", {"mins": 7}), "minutes: expected 7, which was sent as mins"),
        (CART, ("get_cart", {"rush": True}), "rush: got true for an undeclared argument"),
        (
            ("weigh", {"weights": [1, 2]}),
            ("weigh", {"weights": [1, 3]}),
            "weights[1]: expected 2, got 3",
        ),
        (CART, EMPTY, "expected get_cart, got empty_cart"),
    ],
)
def test_the_reason_names_the_argument_and_both_values(want, got, reason):
    assert score(TOOLS, [want], reply(got)).reason == reason


@pytest.mark.parametrize(
    ("want", "got", "passed"),
    [({}, {"limit": 20}, True), ({"limit": 20}, {}, True), ({}, {"limit": 5}, False)],
)
def test_forbidding_extra_arguments_spares_defaults(want, got, passed):
    call = reply(("list_orders", got))
    assert score(TOOLS, [("list_orders", want)], call, extra_args="forbid").passed is passed
    assert score(TOOLS, [("list_orders", want)], call).passed


@pytest.mark.parametrize(
    ("more", "valid"),
    [
        ({}, False),
        ({"additionalProperties": True}, True),
        ({"additionalProperties": {"type": "string"}}, False),
        ({"patternProperties": {"^r": {}}}, True),
        ({"allOf": [{"properties": {"rush": {}}}]}, True),
    ],
)
def test_an_undeclared_argument_needs_leave_in_so_many_words(more, valid):
    tools = [Tool(name="f", parameters={"type": "object"} | more)]
    assert score(tools, ["f"], reply(("f", {"rush": 1}))).valid is valid


def test_rows_that_all_prefer_the_same_column_are_moved_to_the_cheapest_pairing():
    costs = [[row * column for column in range(30)] for row in range(30)]
    assert assign(costs) == [(row, 29 - row) for row in range(30)]


def test_order_counts_only_when_the_case_says_so():
    assert score(TOOLS, [CART, EMPTY], reply(EMPTY, CART)).passed
    assert not score(TOOLS, [CART, EMPTY], reply(EMPTY, CART), ordered=True).name_ok
    swapped = score(TOOLS, [timer(1), timer(2)], reply(timer(2), timer(1)), ordered=True)
    assert (swapped.name_ok, swapped.args_ok) == (True, False)


def test_the_best_of_several_answers_counts():
    case, view = case_of([], [timer(1)], [timer(2)]), build_view(TOOLS, suite="s", variant="v")
    results = [
        score_case(case, TOOLS, view, [r])
        for r in (reply(text="?"), reply(timer(2)), reply(timer(3)))
    ]
    assert [(r.passed, r.answer, r.failure) for r in results] == [
        (T, 0, N),
        (T, 2, N),
        (F, 1, "wrong_value"),
    ]


def test_removing_an_enum_does_not_raise_validity():
    result = score(TOOLS, ["book"], reply(book(seat="1st")), steps=["no-enums"])
    assert (result.valid, result.valid_as_shown, result.passed) == (False, True, False)


def test_opaque_names_are_mapped_back_and_guessing_the_real_ones_earns_nothing():
    def scored(call):
        return score(TOOLS, [timer(7)], reply(call), steps=["opaque-names", "opaque-params"])

    assert scored(("tool_2", {"arg_1": 7})).passed
    assert scored(("set_timer", {"arg_1": 7})).failure == "unknown_tool"
    guessed = scored(("tool_2", {"minutes": 7}))
    assert (guessed.args_ok, guessed.valid) == (False, False)


@given(
    st.integers(1, 6).flatmap(
        lambda n: st.lists(
            st.lists(st.integers(-3, 6), min_size=n, max_size=n), min_size=1, max_size=6
        )
    )
)
def test_assignment_costs_what_brute_force_finds(costs):
    pairs = assign(costs)
    wide = costs if len(costs) <= len(costs[0]) else list(zip(*costs, strict=True))
    choices = permutations(range(len(wide[0])), len(wide))
    assert sum(costs[r][c] for r, c in pairs) == min(
        sum(wide[r][c] for r, c in enumerate(p)) for p in choices
    )
    assert len({r for r, _ in pairs}) == len({c for _, c in pairs}) == len(wide)


@given(
    st.lists(
        st.tuples(st.sets(st.integers(0, 3), min_size=1), st.integers(0, 3)), min_size=1, max_size=5
    )
)
def test_calls_pair_up_whenever_brute_force_can_pair_them(rows):
    allowed, sent = zip(*rows, strict=True)
    possible = any(
        all(v in a for v, a in zip(order, allowed, strict=True)) for order in permutations(sent)
    )
    want = [timer({"$one_of": sorted(values)}) for values in allowed]
    assert score(TOOLS, want, reply(*map(timer, sent))).args_ok is possible


_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)
_ARGUMENTS = st.dictionaries(
    st.sampled_from(["day", "seat", "to", "size", "weights", "a"]), _VALUES, max_size=3
)
_CALLS = st.lists(st.tuples(st.sampled_from(["book", "pick", "weigh"]), _ARGUMENTS), max_size=2)


@given(_CALLS, _CALLS, st.sampled_from(["allow", "forbid"]))
def test_a_trial_has_a_reason_exactly_when_it_fails(want, got, extra_args):
    result = score(TOOLS, want, reply(*got), extra_args=extra_args)
    assert result.passed is (result.failure is None) is (result.reason is None)


@pytest.mark.parametrize(
    ("schema", "value", "found"),
    [
        ({"pattern": r"^(a+)+\1$"}, "a" * 40 + "b", [(("a",), "bad_format")]),
        ({"format": "uuid"}, "12", [(("a",), "bad_format")]),
        ({"format": "uuid"}, "123e4567-e89b-12d3-a456-426614174000", []),
        ({"format": "duration"}, "an hour", [(("a",), "bad_format")]),
        (
            {"additionalProperties": {"type": "string"}},
            {"2024": 1},
            [(("a", "2024"), "wrong_type")],
        ),
        ({"additionalProperties": {"type": "string"}}, {"0": 1}, [(("a", "0"), "wrong_type")]),
        ({"additionalProperties": {"type": "string"}}, {"07": 1}, [(("a", "07"), "wrong_type")]),
        ({"items": {"required": ["b"]}}, [{}], [(("a", 0, "b"), "missing_argument")]),
    ],
)
def test_violations_of_a_draft_7_schema_have_their_place_and_code(schema, value, found):
    root = {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"a": schema}}
    assert [
        (violation.path, violation.code) for violation in violations(root, {"a": value})
    ] == found
