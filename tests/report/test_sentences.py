"""Runs for which the obvious figure or sentence in a section would be false."""

from dataclasses import replace
from pathlib import Path

import pytest

import whichtool
from page_text import diff_page, section, text_of
from scripted import calls
from whichtool.comparison.types import Comparison, ToolChange
from whichtool.report import charts
from whichtool.report.sections.comparisons import changed_tools
from whichtool.report.sections.confusion import NOT_FOUND, confusions
from whichtool.report.sections.effects import factorials
from whichtool.report.sections.position import ToolOrders, position_biases
from whichtool.types.suite import Case, ExpectedCall
from whichtool.types.tool import SKILL_KEY, Tool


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


def test_a_diff_of_two_runs_with_an_edit_does_not_blame_the_model(make):
    def night(description):
        tools = make.tools("find", description=description)
        experiment = make.experiment([make.case("a", "find")], tools=tools)
        return make.run(experiment, lambda key: make.reply("find"))

    page = diff_page(night("Finds."), night("Looks."))
    assert "description changed for find" in page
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
    assert "risky Question a? Risky in 0 of 1 trial before, and in 1 of 1 now" in text


def test_a_run_with_one_repeat_is_not_said_to_have_no_flaky_case(make):
    experiment = make.experiment([make.case("a", "find")], ["original", "vague"], repeats=2)
    run = make.run(experiment, lambda key: make.reply(*["find"] * key.repeat))
    once = tuple(r for r in run.results if r.trial.variant == "vague" or not r.trial.repeat)
    assert section(replace(run, results=once), "flips").endswith("1 case in all: 1 with vague.")


def test_a_position_bias_is_a_share_of_the_wrong_calls_and_names_its_direction(make):
    cases = [make.case(str(n), "a") for n in range(20)]
    experiment = make.experiment(cases, ["shuffle"], make.tools(*"abcdef"))
    run = make.run(experiment, lambda key: make.reply(experiment.shown_tools(key)[-1].name))
    text = section(run, "findings")
    assert "m favours tools that come late in the list. With shuffle, 0% of the wrong tools" in text


def test_a_failure_that_always_follows_another_is_never_the_main_reason(make):
    experiment = make.experiment([make.case("a", forbid=("book",))])
    text = section(make.run(experiment, lambda key: make.reply("book")), "mistakes")
    assert "none was needed 1 trial in 1 case never the main reason" in text
    assert text.count("main reason") == 1


def test_cached_replies_keep_their_cost_but_were_not_paid_for(make):
    experiment = make.experiment([make.case(name) for name in "ab"])
    run = make.run(experiment, lambda key: make.reply(cost=2, cached=key.case_id == "a"))
    assert "$4.00 $2.00 without the cached replies" in section(run, "usage")


@pytest.fixture
def repaired(make):
    """Two invalid calls, and a repair that passes."""
    cases = [make.case(name, ("find", {"n": 1})) for name in "ab"]
    replies = [make.reply(("find", {"n": n})) for n in ("one", 1)]
    return lambda repair, **more: make.run(
        make.experiment(cases, repair=repair), lambda key: replies, **more
    )


def test_recorded_repairs_had_no_limit_of_ours(repaired):
    assert "could retry up to 2 times." in section(repaired(2), "repair")
    assert "and could retry. " in section(repaired(0, recorded=True), "repair")


def test_an_unanswered_repair_is_neither_recovered_nor_hidden(repaired):
    run = repaired(1)
    first, second = run.results
    lost = replace(
        second,
        trial=replace(second.trial, replies=second.trial.replies[:1], error="HTTP 400"),
        score=replace(second.score, repaired=None),
    )
    run = replace(run, results=(first, lost))
    note = "Repair recovered 1 of 1 retried trial. That leaves out 1 unanswered repair."
    assert note in section(run, "findings")
    assert "0/2 n/a" in section(run, "repair")


# Skills.


def skills_run(make, script, suite="desk", **more):
    """`script` has, for each case, the name of the skill to load, or a whole reply."""
    skills = tuple(Tool(name=name, metadata={SKILL_KEY: True}) for name in ("pdf", "charts"))
    cases = [case for case, _ in script]
    experiment = make.experiment({suite: cases}, tools=(*skills, Tool(name="find")))
    replies = {
        case.id: make.reply(("activate_skill", {"name": given}))
        if isinstance(given, str)
        else given
        for case, given in script
    }
    return make.run(experiment, lambda key: replies[key.case_id], **more)


@pytest.mark.parametrize("expected", [(), ("find",), ("charts",)])
def test_a_skill_that_is_loaded_by_mistake_is_not_said_to_have_none(make, expected):
    run = skills_run(make, [(make.case("a", "pdf"), "pdf"), (make.case("b", *expected), "pdf")])
    text = section(run, "skills")
    assert "pdf 0 of 1 none not tested 1" in text
    assert "No mistakes" not in text


def test_a_false_trigger_is_not_also_another_wrong_load(make):
    run = skills_run(make, [(make.case("a", "charts", forbid=("pdf",)), "pdf")])
    assert "charts 1 of 1 pdf (1) not tested 0 pdf not tested none 1 of 1 0" in section(
        run, "skills"
    )


def test_a_skill_that_no_case_expects_is_not_simply_free_of_mistakes(make):
    run = skills_run(make, [(make.case("a", "pdf", forbid=("charts",)), "pdf")])
    assert "No mistakes: charts (only false triggers were tested), pdf." in section(run, "skills")


def test_a_skill_that_is_called_as_a_tool_is_missed_but_not_for_its_description(make):
    run = skills_run(make, [(make.case("a", "pdf"), make.reply("pdf"))])
    assert "1 of 1 In 1 trial, the model called it as a tool instead" in section(run, "skills")
    assert "Say in the system prompt to use activate_skill" in section(run, "findings")


def test_a_diff_counts_the_skills_of_a_suite_that_was_renamed(make):
    before, after = (
        skills_run(make, [(make.case("a", "pdf"), skill)], name, recorded=True)
        for name, skill in (("old", "charts"), ("new", "pdf"))
    )
    assert "pdf 1 of 1 charts (1)" in text_of(diff_page(before, after), "skills")


# Hidden tools.


@pytest.fixture
def hidden(cli, server, write):
    """The report on questions that expect `refund`, or another tool, under a variant."""

    def hidden(variant, model, *flags, expect="refund", tools=()):
        own = [{"name": "refund", "description": "Pays money back."}]
        own += [{"name": "forecast", "description": "The weather."}]
        cases = [{"question": f"The weather {word}", "expect": expect} for word in "abc"]
        write("s.yaml", {"tools": [*own, *tools], "cases": cases})
        server.script = model
        reach = "-m", "direct/m", "--api-base", server.url
        assert cli("run", "s.yaml", *reach, "-v", variant, "--out", "out", *flags).code == 0
        return Path("out/report.html").read_text(encoding="utf-8")

    return hidden


def test_a_tool_that_only_a_repair_found_is_not_always_found(hidden):
    def model(request):
        is_second = len(request.body["messages"]) == 3
        return calls(("search_tools", {"query": "money"}) if is_second else ("refund", {}))

    page = hidden("search:1", model, "--repair", "1")
    assert "Always found" not in text_of(page, "finding")
    assert "The model did not search first: The weather a" in text_of(page, "finding")
    assert "refund was not found in 3 of 3 trials." in text_of(page, "findings")
    assert text_of(page, "findings").endswith(
        "next Say in the system prompt that the model must search for a tool first."
    )


def test_a_skill_that_is_listed_from_the_start_needs_no_search(hidden, write):
    write("skills/pdf/SKILL.md", "---\nname: pdf\ndescription: Fills in forms.\n---\n")
    reply = calls(("activate_skill", {"name": "pdf"}))
    page = hidden("host:claude-code", lambda request: reply, expect="pdf", tools=["skills:skills"])
    assert "Always found: pdf." in text_of(page, "finding")
    assert "must search" not in text_of(page, "findings")


@pytest.mark.parametrize(("variant", "advised"), [("", True), ("first-sentence+", False)])
def test_words_are_not_advised_for_a_description_that_the_variant_cut(hidden, variant, advised):
    page = hidden(f"{variant}retrieve:1", lambda request: calls(("forecast", {})))
    text = text_of(page, "findings")
    assert "the right tool was found 0% of the time" in text
    assert "When it was found" not in text
    assert ("into the description of refund" in text) == advised


def test_a_search_that_costs_more_than_showing_every_tool_saves_nothing(hidden):
    page = hidden("search:1", lambda request: calls(("search_tools", {"query": "money"})))
    assert "% more than the" in text_of(page, "finding")


def test_a_case_that_allows_other_calls_is_not_said_to_expect_none(make):
    case = make.case("a", forbid=("book",), extra_calls="allow")
    [result] = make.run(make.experiment([case]), lambda key: make.reply("book")).results
    assert result.score.reason == "called book, which is forbidden"
