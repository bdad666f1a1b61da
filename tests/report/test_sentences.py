"""Runs for which the obvious figure or sentence in a section would be false."""

import html
import re

import whichtool
from whichtool.comparison.types import Comparison, ToolChange
from whichtool.report import charts
from whichtool.report.folder import report_page
from whichtool.report.sections.comparisons import changed_tools
from whichtool.report.sections.confusion import NOT_FOUND, confusions
from whichtool.report.sections.effects import factorials
from whichtool.report.sections.position import ToolOrders, position_biases
from whichtool.types.suite import Case, ExpectedCall


def section(run, name):
    [markup] = re.findall(f'<section id="{name}".*?</section>', report_page(run), re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def test_a_tool_that_was_never_shown_is_not_confused_with_another(gallery):
    run = whichtool.open_run(gallery["hidden"].parent)
    unseen = [
        result
        for result in run.results
        if result.score and result.score.failure == "not_found" and result.score.calls
    ]
    assert any(result.score.calls[-1].offered for result in unseen)
    [confusion] = confusions(run.experiment.cases, unseen)
    assert confusion.mixups == []
    assert len(set().union(*(t for p, t in confusion.trials.items() if p[1] == NOT_FOUND))) == len(
        unseen
    )


def test_two_wrong_calls_in_one_trial_are_one_trial(make):
    experiment = make.experiment([make.case("a", "find", "find")])
    run = make.run(experiment, lambda key: make.reply("book", "book"))
    text = section(run, "mistakes")
    assert "book called instead of find 1 trial" in text
    assert "expected find, called book 1 " in text


def test_a_trial_counts_once_among_the_other_tools(make):
    names = [f"tool_{number:02}" for number in range(22)]
    cases = [make.case(name, name) for name in names[:18]] + [make.case("two", *names[18:20])]
    answers = {name: [names[index ^ 1]] for index, name in enumerate(names)} | {"two": names[20:]}
    experiment = make.experiment(cases, tools=make.tools(*names))
    run = make.run(experiment, lambda key: make.reply(*answers[key.case_id]))
    grid = charts.confusion_matrix(*confusions(experiment.cases, run.results))
    assert [s.count for s in grid.squares if grid.rows[s.row] == charts.OTHERS] == [1]


def test_only_a_case_with_one_expected_tool_has_a_position(make):
    either = Case(id="either", question="Which?", expect=((ExpectedCall(tool="a"),), ()))
    cases = [make.case("one", "a"), make.case("none"), make.case("two", "a", "b"), either]
    experiment = make.experiment(cases, ["shuffle"], make.tools(*"abcd"), repeats=3)
    run = make.run(experiment, lambda key: make.reply("d"))
    [position] = position_biases(run, ToolOrders(experiment))
    assert (position.early.cases, position.early.trials) == (1, 3)


def test_position_has_no_verdict_without_a_wrong_tool(make):
    experiment = make.experiment([make.case("a", "find")], ["shuffle"])
    text = section(make.run(experiment, lambda key: make.reply("find")), "position")
    assert "no wrong tool to test" in text
    assert "p =" not in text


def test_a_case_that_is_flaky_under_two_variants_is_one_case_and_not_due_to_shuffle(make):
    experiment = make.experiment([make.case("a")], ["original", "vague", "shuffle"], repeats=2)

    def answer(key):
        return make.reply("find") if key.repeat and key.variant != "shuffle" else make.reply()

    text = section(make.run(experiment, answer), "flips")
    assert "1 case in all" in text
    assert "different order" not in text


def test_a_variant_that_failed_without_a_repair_is_not_said_to_need_none(make):
    experiment = make.experiment(
        [make.case("a", ("find", {"n": 1}))], ["original", "vague"], repair=1
    )
    repaired = [make.reply(("find", {"n": n})) for n in ("one", 1)]
    run = make.run(
        experiment, lambda key: repaired if key.variant == "vague" else make.reply("book")
    )
    assert "original no repair was tried" in section(run, "repair")


def test_no_tool_with_a_broken_case_is_among_those_said_to_have_none():
    harmed = [ToolChange(tool=name, status="removed") for name in "abc"]
    tools = (*harmed, ToolChange(tool="d", broken=("x",)), ToolChange(tool="e"))
    _, rest = changed_tools(Comparison.model_construct(changed_tools=tools, harmed=("a", "b", "c")))
    assert [change.tool for change in rest] == ["e"]


def test_a_diff_of_two_runs_with_an_edit_does_not_blame_the_model(make, tmp_path):
    def night(description):
        tools = make.tools("find", description=description)
        experiment = make.experiment([make.case("a", "find")], tools=tools)
        return make.run(experiment, lambda key: make.reply("find"))

    whichtool.diff(night("Finds."), night("Looks."), out=tmp_path / "diff")
    page = (tmp_path / "diff" / "report.html").read_text(encoding="utf-8")
    assert "description changed: find" in page
    assert "Both runs sent the same requests" not in page


def test_a_rewrite_that_quotes_the_questions_has_no_effect_from_them(make):
    questions = {"a": "Where did my red bicycle go last night", "b": "Show me something"}
    cases = [make.case(name, "find", question=question) for name, question in questions.items()]
    quoting = make.tools("find", description=f"Use it for: {questions['a']}")
    variants = ["original", "copied", "no-enums", "copied+no-enums"]
    shown = {"copied": quoting, "copied+no-enums": quoting}
    experiment = make.experiment(cases, variants, make.tools("find"), shown)

    def answer(key):
        return make.reply("find") if key.case_id == "a" and key.variant in shown else make.reply()

    [factorial] = factorials(make.run(experiment, answer))
    assert (factorial.left_out, factorial.effects[0].difference) == (1, 0)


def test_a_case_that_failed_before_is_listed_when_it_becomes_risky(make):
    find, cancel = make.tools("find", "cancel")
    tools = find, cancel.model_copy(update={"metadata": {"annotations": {"readOnlyHint": False}}})
    experiment = make.experiment([make.case("a", "find")], ["original", "vague"], tools)
    run = make.run(experiment, lambda key: make.reply(*["cancel"] * (key.variant == "vague")))
    text = section(run, "comparisons")
    assert "1 became risky 0 broken, 0 fixed" in text
    assert "risky Question a? Risky in 1 of 1 trial, against 0 of 1 before" in text
