"""What counts as quoting a case, and what a quoted case is evidence for."""

from fractions import Fraction

import pytest

import whichtool
from whichtool.comparison.paired_test import CaseOutcome, PairedSample, paired_tests
from whichtool.comparison.quoting import quoted_cases, quotes
from whichtool.types.suite import Case, ExpectedCall, Message
from whichtool.types.tool import Tool
from whichtool.types.view import View


def case(question, **args):
    return Case(id="c", question=question, expect=((ExpectedCall(tool="t", args=args),),))


WEATHER = case("What is the weather in Paris?", city="Paris")
ORDER = case("Cancel order 1042", id=1042)
BED = case("Please give some water to the north bed", bed="north")
LONG = case("My laptop will not start since this morning, and I have a talk at noon. Can you help?")
CHINESE = case("请问北京明天的天气怎么样？", city="北京")


@pytest.mark.parametrize(
    ("asked", "text"),
    [
        (WEATHER, 'Forecasts. Example: "What is the weather in Paris?"'),
        (WEATHER, "for WHAT IS THE WEATHER, IN PARIS and such"),
        (WEATHER, "e.g. what is the weather in new york"),
        (WEATHER, "Use for: What is the weather in <city>?"),
        (case("What is the weather in Paris?"), "e.g. What is the weather in Rome?"),
        (ORDER, "Use it for requests like cancel order #77."),
        (ORDER, "Use it for requests like cancel order 1042 and so on."),
        (BED, "please give some water to the south bed"),
        (BED, "Give some water to the south bed."),
        (LONG, "Use when my laptop will not start since this morning."),
        (case("List users"), "Examples: 'list users', 'who is there'."),
        (CHINESE, "例如：请问上海明天的天气怎么样"),
    ],
)
def test_a_light_change_is_still_a_quote(asked, text):
    assert quotes(text, asked)


@pytest.mark.parametrize(
    ("asked", "text"),
    [
        (WEATHER, "Get the weather in a city, such as Paris."),
        (WEATHER, "Says what the weather is."),
        (ORDER, "Cancel order by its id, such as 1042."),
        (ORDER, "Cancel order items that have not shipped."),
        (case("List users"), "List users in the workspace."),
        (case("Get the status of order 12", id=12), "Get the status of an order."),
        (case("Search for Bob", query="Bob"), "Search for files."),
        (case("Yes."), 'Wait until the user says "yes".'),
        (LONG, "Open a ticket when a laptop will not start."),
        (CHINESE, "查询一个城市明天的天气。"),
    ],
)
def test_shared_words_are_no_quote(asked, text):
    assert not quotes(text, asked)


def test_a_short_reply_is_quoted_with_the_request_that_it_continues():
    history = (Message(role="user", content=BED.question), Message(role="assistant", content="?"))
    assert quotes(BED.question, case("Yes.").model_copy(update={"history": history}))


def view(description="", parameter=None, **fields):
    parameters = {"type": "object", "properties": {"city": parameter or {}}}
    tool = Tool(name="t", description=description, parameters=parameters)
    return View(suite="s", variant="v", tools=(tool,), **fields)


@pytest.mark.parametrize(
    "after",
    [
        view(WEATHER.question),
        view(parameter={"description": WEATHER.question}),
        view(parameter={"examples": [WEATHER.question]}),
        view(instructions=WEATHER.question),
        view(system=WEATHER.question),
    ],
)
def test_only_a_quote_that_the_edit_adds_counts_wherever_it_is(after):
    assert quoted_cases(view(), after, [WEATHER]) == {"c"}
    assert quoted_cases(after, view(), [WEATHER]) == set()
    assert quoted_cases(after, after, [WEATHER]) == set()


@pytest.mark.parametrize("name", ["backoffice", "shop", "support", "tasks", "travel"])
def test_the_shipped_descriptions_quote_no_case_and_would_be_caught_if_they_did(root, name):
    suite = whichtool.load_suite(root / "suites" / f"{name}.yaml")
    empty, full = (View(suite="s", variant="v", tools=tools) for tools in ((), suite.tools))
    assert quoted_cases(empty, full, suite.cases) == set()
    asked = [case for case in suite.cases if len(case.question.split()) > 1]
    pasted = view(" ".join(f'"{case.question.upper()}"' for case in asked))
    assert quoted_cases(empty, pasted, asked) == {case.id for case in asked}


def outcomes(count, before, after, **fields):
    return [CaseOutcome(Fraction(before), Fraction(after), **fields)] * count


def verdict(cases):
    [result] = paired_tests([PairedSample(cases)])
    return result.verdict


def test_quoted_cases_count_only_against_the_edit():
    fixed, broken = outcomes(20, 0, 1, quoted=True), outcomes(8, 1, 0, quoted=True)
    assert verdict(fixed + outcomes(9, 1, 1)) == "unclear"
    assert verdict(fixed + outcomes(8, 0, 1)) == "better"
    assert verdict(broken) == "worse"
    assert verdict(broken + outcomes(8, 0, 1)) == "unclear"
    assert verdict(fixed + outcomes(8, 1, 0)) == "worse"


def test_noise_among_quoted_cases_is_not_worse():
    assert verdict(outcomes(8, 0, 1, quoted=True) + outcomes(8, 1, 0, quoted=True)) == "unclear"


def test_a_quote_is_no_evidence_for_the_rest_of_its_group_either():
    cases = [
        outcome
        for group in range(8)
        for quoted in (True, False)
        for outcome in outcomes(1, 0, 1, cluster_keys=(group,), quoted=quoted)
    ]
    assert verdict(cases + outcomes(1, 1, 1)) == "unclear"
