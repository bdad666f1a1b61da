"""Which cases form a group, and what a group does to a rate."""

import pytest
from scipy.stats import binomtest

from made_runs import Make
from whichtool.scoring.groups import case_groups
from whichtool.scoring.rates import GroupedCase, rate, rate_of
from whichtool.types.suite import HistoryCall, Message


def asks(question, value=None, history=(), **more):
    call = ("find", None if value is None else {"note": value})
    return Make.case("", call, question=question, history=tuple(history), **more)


def exchange(question, calls=False):
    call = Message(role="assistant", calls=(HistoryCall(id="1", tool="find", args={}),))
    result = Message(role="tool", content="{}", call_id="1")
    answer = Message(role="assistant", content="There you are.")
    return [Message(role="user", content=question), *[call, result] * calls, answer]


HELLO, LOOKUP = exchange("Hello"), exchange("Show my orders", calls=True)
SUITES = {
    "letter case and punctuation": ([asks("What's new?"), asks("WHATS  new")], "aa"),
    "expected numbers": ([asks("Open file 1", 1), asks("Open file 22.", 22.0)], "aa"),
    "values in matchers": (
        [asks("To New York", {"$text": "new york"}), asks("To Rome", "Rome")],
        "aa",
    ),
    "values in patterns, as `import` writes them": (
        [asks(f"Find big {x}", {"$regex": rf"(?i).*big\s+{x}.*"}) for x in ("cats", "dogs")],
        "aa",
    ),
    "values without spaces": ([asks("東京の天気は", "東京"), asks("大阪の天気は", "大阪")], "aa"),
    "a value inside a word": ([asks("Find a cart", "car"), asks("Find a bust", "bus")], "ab"),
    "numbers that are not expected": ([asks("Open file 1"), asks("Open file 2")], "ab"),
    "nothing but the value": ([asks("red shoes", "red shoes"), asks("hats", "hats")], "ab"),
    "one answer in two conversations": (
        [asks("Yes", None, HELLO), asks("Yes", None, LOOKUP)],
        "ab",
    ),
    "turns of a conversation, one of them missing": (
        [asks("Hello"), asks("Bye", None, HELLO + LOOKUP), asks("Other")],
        "aab",
    ),
    "conversations that share a greeting": (
        [asks("Hello"), *(asks(question, None, HELLO) for question in ("One", "Two", "Three"))],
        "aabc",
    ),
    "conversations that share a first request": (
        [asks("One", None, LOOKUP), asks("Two", None, LOOKUP)],
        "ab",
    ),
    "branches of a conversation": (
        [asks(question, None, LOOKUP + exchange("And the last?")) for question in ("One", "Two")],
        "aa",
    ),
    "a written group": ([asks("One", group="x"), asks("Two", group="x"), asks("Three")], "aab"),
    "written groups override the wording": (
        [asks("Open 1", 1, group="x"), asks("Open 2", 2, group="y"), asks("Open 3", 3)],
        "abc",
    ),
    "copies, whatever is written": (
        [asks("One", group="x"), asks("One", group="y"), asks("One")],
        "aaa",
    ),
}


def experiment_of(cases):
    return Make.experiment([case.model_copy(update={"id": str(n)}) for n, case in enumerate(cases)])


@pytest.mark.parametrize("name", SUITES)
def test_related_cases_form_one_group(name):
    cases, expected = SUITES[name]
    groups = list(case_groups(experiment_of(cases)).values())
    assert list(map(groups.index, groups)) == list(map(expected.index, expected))


@pytest.mark.parametrize("repeats", [1, 5])
def test_a_rate_has_wilsons_interval_over_cases_however_often_they_are_repeated(repeats):
    passed = rate_of({GroupedCase(("s", n), n): [n < 25] * repeats for n in range(30)})
    reference = binomtest(25, 30).proportion_ci(method="wilson")
    assert (passed.low, passed.high) == pytest.approx(tuple(reference))
    assert (passed.hits, passed.trials, passed.cases) == (25 * repeats, 30 * repeats, 30)


def test_a_rate_has_the_interval_of_its_groups_and_the_table_names_them():
    cases = [asks(f"Question {n}", group=f"g{n // 4}") for n in range(40)]
    run = Make.run(
        experiment_of(cases), lambda key: Make.reply(*["find"] * (int(key.case_id) < 28))
    )
    passed = rate(run.results)
    assert (passed.value, passed.cases, passed.groups) == (0.7, 40, 10)
    reference = binomtest(7, 10).proportion_ci(method="wilson")
    assert (passed.low, passed.high) == pytest.approx(tuple(reference))
    assert run.column("group")[3:5] == ["g0", "g1"]
