"""What counts as evidence: groups, cases that an edit missed or made impossible, lost repeats."""

import itertools
from pathlib import Path

import pytest

from scripted import calls, http


def test_one_wording_that_flips_is_one_piece_of_evidence(shop):
    cases = shop.cases(40)
    for number, case in enumerate(cases[:8]):
        case["question"] = f"Stop order {number}"
    shop.suite(cases)
    outcome = shop.compare("--before", "terse")
    assert (shop.entry["verdict"], shop.entry["p_value"], shop.entry["groups"]) == (
        "unclear",
        1,
        33,
    )
    assert "40 cases in 33 independent groups" in outcome.out
    assert "40 cases in 33 independent groups" in Path("out/report.html").read_text()
    assert "40 cases in 33 independent groups" in shop.cli("report", "out").out


@pytest.mark.parametrize("command", ["compare", "diff"])
def test_cases_that_the_edit_never_reached_do_not_rule_out_a_loss(shop, command):
    cases = shop.cases(100)
    shop.suite([cases[0], *(case | {"system": "Be kind."} for case in cases[1:])])
    shop.write("prompt.txt", "Be brief.")
    if command == "compare":
        outcome = shop.compare(
            "--before", "original", "--after", "system:prompt.txt", "--margin", 5
        )
    else:
        shop.run("old")
        shop.suite([case | {"system": "Be kind."} for case in cases])
        shop.run("new")
        outcome = shop.diff("old", "new", "--margin", 5)
    assert (outcome.code, shop.entry["no_worse"], shop.entry["cases"]) == (1, False, 1)
    assert list(shop.unpaired.values()) == ["unreached"] * 99


def test_an_edit_to_a_tool_that_is_never_shown_reaches_no_case(shop):
    shop.suite([{"id": "r", "question": "Return money 1", "expect": "refund"}])
    shop.compare("--before", "terse+retrieve:1", "--after", "retrieve:1")
    assert shop.unpaired == {"r": "unreached"}


def test_cases_that_the_new_tools_cannot_express_are_broken(shop):
    shop.suite(shop.cases(40))
    parameters = {"type": "object", "properties": {"id": {"enum": list(range(20))}}}
    cancel = {"name": "cancel", "description": "Cancel an order.", "parameters": parameters}
    shop.write("narrow.yaml", {"tools": [cancel, {"name": "refund"}]})
    outcome = shop.compare("--before", "terse", "--after", "narrow.yaml")
    for entry in (shop.entry, shop.cli("diff", "out", "--json").json["comparisons"][0]):
        assert (entry["verdict"], entry["harmed"]) == ("worse", ["cancel"])
        assert (len(entry["fixed"]), len(entry["broken"]), entry["unpaired"]) == (8, 20, [])
    assert "the tools no longer fit the case" in outcome.out


def test_a_tool_that_cannot_express_one_case_is_harmed_without_a_test(shop):
    parameters = {"type": "object", "properties": {"id": {"enum": list(range(19))}}}
    cancel = {"name": "cancel", "description": "Cancel an order.", "parameters": parameters}
    shop.write("narrow.yaml", {"tools": [cancel, {"name": "refund"}]})
    outcome = shop.compare("--before", "terse", "--after", "narrow.yaml", "--fail-on-harm")
    assert (outcome.code, shop.entry["broken"]) == (1, ["c19"])
    assert "cancel no longer accepts the call that is expected in 1 case" in outcome.out


def test_a_few_lost_repeats_leave_the_verdict_and_the_cases(shop):
    counter = itertools.count()
    shop.server.script = lambda r: http(400) if next(counter) % 33 == 5 else shop.answer(r)
    outcome = shop.compare("--before", "terse", "--repeats", 5, "--concurrency", 1)
    entry = shop.entry
    assert (outcome.code, entry["verdict"], entry["difference"]) == (3, "better", 0.4)
    assert (entry["cases"], len(entry["fixed"]), entry["broken"]) == (20, 8, [])
    assert shop.cli("diff", "out").code == 3


def test_repeats_lost_in_place_of_failures_make_no_verdict(shop):
    counter = itertools.count()

    def answer(request):
        if next(counter) % 2:
            return calls(("cancel", {"id": int(request.question.split()[-1])}))
        return http(400) if "Cancel" in request.tools[0]["description"] else calls(("refund", {}))

    shop.server.script = answer
    shop.compare("--before", "terse", "--repeats", 4, "--concurrency", 1)
    assert (shop.entry["verdict"], shop.entry["withheld"]) == ("unclear", "errors")


@pytest.mark.parametrize("after", ["first", "second", "direct/x"])
def test_one_model_under_two_names_is_refused(shop, after):
    models = [
        {"model": "direct/x", "name": name, "api_base": shop.server.url + slash}
        for name, slash in (("first", ""), ("second", "/"))
    ]
    shop.write("eval.yaml", {"suites": ["shop.yaml"], "models": models})
    sides = "--before-model", "first", "--after-model", after
    outcome = shop.compare(*sides, file="eval.yaml", models=())
    assert (outcome.code, shop.server.requests) == (2, [])
    assert "are the same" in outcome.err
