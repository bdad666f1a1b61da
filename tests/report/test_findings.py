"""Runs for which the obvious alert, finding or advice at the top of a report would be false."""

from pathlib import Path

import pytest

from page_text import diff_page, section, text_of
from whichtool import explain
from whichtool.report.terminal import print_run
from whichtool.store.runs import write_run
from whichtool.types.run import Notice
from whichtool.types.suite import Case, ExpectedCall, Step
from whichtool.types.tool import Tool

SQUARE = ["original", "vague", "no-enums", "vague+no-enums"]
WRITES = {"metadata": {"annotations": {"readOnlyHint": False}}}


@pytest.fixture
def opening(make):
    """The top of the report on so many cases that expect `find`.

    `answer(number, key)` gives the name of the tool to call, "" for no call, or None for an error.
    """

    def opening(count, answer, *design, case=None, manifest=None, **more):
        cases = [make.case(str(n), "find", **(case(n) if case else {})) for n in range(count)]

        def reply(key):
            name = answer(int(key.case_id), key)
            return "HTTP 500" if name is None else make.reply(*filter(None, [name]))

        run = make.run(make.experiment(cases, *design, **more), reply, **(manifest or {}))
        return section(run, "findings")

    return opening


def writing_tools(make):
    find, cancel = make.tools("find", "cancel")
    return find, cancel.model_copy(update=WRITES)


# The pass rate.


@pytest.mark.parametrize(
    ("third", "words"), [("find", "It is tied for the highest rate"), ("", "It is the highest")]
)
def test_a_rate_is_the_highest_only_if_no_other_equals_it(opening, third, words):
    calls = {"original": "find", "vague": "", "no-enums": third}
    assert words in opening(2, lambda n, key: calls[key.variant], list(calls))


def test_a_rate_says_how_many_trials_it_leaves_out(opening):
    text = opening(10, lambda n, key: None if n else "find")
    assert "That is 1 of 1 case. It leaves out 9 unanswered trials." in text


def test_repeats_are_not_counted_as_cases(opening):
    text = opening(2, lambda n, key: "find" if n or key.repeat else "", repeats=3)
    assert "That is the average over 2 cases: 5 of 6 trials passed." in text
    assert "That is the only failed trial." in text


def test_every_case_passes_only_if_every_case_was_asked_and_answered(opening):
    assert "Every case passes" in opening(3, lambda n, key: "find")
    assert "Every case passes" not in opening(3, lambda n, key: "find" if n else None)
    assert "Every case passes" not in opening(3, lambda n, key: "find", manifest={"shard": (1, 2)})


def test_distractors_are_not_advised_to_a_run_that_has_them(opening, make):
    shown = {"distractors:1": make.tools("find", "other")}
    text = opening(3, lambda n, key: "find", list(shown), make.tools("find"), shown)
    assert "m passed 100%" in text
    assert "add unrelated tools" not in text


# Comparisons and effects.


def test_an_equal_rate_is_no_change_that_chance_could_explain(opening):
    text = opening(2, lambda n, key: "find" * (n == (key.variant == "vague")), SQUARE[:2])
    assert "The pass rate stayed at 50%, on the same 2 cases. See" in text


def test_errors_that_could_explain_a_gain_are_not_called_chance(opening):
    def answer(n, key):
        if key.variant == "original":
            return "" if n < 8 else "find"
        return "find" if n < 8 else None

    text = opening(16, answer, ["original", "plainer"])
    assert "There is no verdict, because" in text
    assert "Chance could explain" not in text


def test_a_gain_with_new_risky_calls_is_neither_unclear_nor_without_a_verdict(opening, make):
    def answer(n, key):
        if key.variant == "original":
            return ""
        return "find" if n else "cancel"

    text = opening(10, answer, ["original", "a", "b"], writing_tools(make), repeats=3)
    assert "That does not count as better, because of the new risky calls." in text
    assert "The other comparisons are below (1 riskier)." in text


@pytest.mark.parametrize(("after", "advised"), [("plainer", True), ("shuffle", False)])
def test_only_an_edit_is_something_to_keep(opening, after, advised):
    text = opening(8, lambda n, key: "find" * (key.variant == after), ["original", after])
    assert "is better than" in text
    assert ("What to try next" in text) == advised


def test_an_effect_that_reaches_some_cases_says_on_how_many_it_was_measured(make):
    suites = {name: [make.case(f"{name}{n}", "find") for n in range(8)] for name in ("a", "b")}
    experiment = make.experiment(suites, SQUARE)
    views = [  # the suite b has no enums to remove
        view.model_copy(update={"instructions": "vague" * ("vague" in view.variant)})
        if view.suite == "b"
        else view
        for view in experiment.views
    ]
    run = make.run(
        experiment.replace(views=tuple(views)),
        lambda key: make.reply(*["find"] * (key.suite == "b" or "enums" not in key.variant)),
    )
    text = section(run, "findings")
    assert "100% with them and 50% without, on the same 16 cases" in text
    assert "+100.0 points" in text
    assert "measured on 8 cases." in text
    assert "in the 8 cases whose requests differ" in section(run, "effects")


@pytest.mark.parametrize(("worse", "advised"), [("original", True), ("vague", False)])
def test_blame_is_advised_only_for_descriptions_that_the_user_wrote(opening, worse, advised):
    variants = [worse, "no-descriptions", f"{worse}+no-enums", "no-descriptions+no-enums"]
    text = opening(8, lambda n, key: "find" * (worse not in key.variant), variants)
    assert f"The {worse} descriptions hurt m" in text
    assert ("whichtool blame" in text) == advised


@pytest.mark.parametrize(("group", "is_chance"), [(None, False), ("one", True)])
def test_a_mix_up_that_is_gone_from_one_group_could_be_chance(opening, group, is_chance):
    text = opening(
        8,
        lambda n, key: "book" if key.variant == "original" else "find",
        ["original", "plainer"],
        case=lambda n: {"group": group},
    )
    assert "They were confused in 8 trials before, and in none after." in text
    assert ("With so few cases, that could be chance." in text) == is_chance


def test_a_mix_up_is_not_gone_if_its_repeats_went_unanswered(opening):
    def answer(n, key):
        if key.repeat:
            return "book" if key.variant == "original" else None
        return "find"

    assert "none after" not in opening(8, answer, ["original", "plainer"], repeats=2)


# Causes.


def test_a_cause_that_is_tied_says_so_and_counts_its_cases(opening):
    text = opening(2, lambda n, key: "book" * n, repeats=2)
    assert "That is 2 of the 4 failed trials. They come from 1 case." in text
    assert text.count("This is tied for the most common cause.") == 1


def test_a_cause_names_its_suite_because_another_suite_may_have_it_too(make):
    suites = {name: [make.case("a", "find")] for name in ("east", "west")}
    text = section(make.run(make.experiment(suites), lambda key: make.reply()), "findings")
    for name in suites:
        assert f"No tool was called where one was needed, in the suite {name}" in text


def test_a_cause_counts_its_known_failures(opening):
    text = opening(3, lambda n, key: "", case=lambda n: {"xfail": "Too vague."} if n else {})
    assert "That is all 3 failed trials. Known failures (xfail) account for 2." in text


def test_a_cause_says_that_it_adds_up_the_models(opening):
    text = opening(1, lambda n, key: "", models=["a", "b"])
    assert "That is both failed trials across all models. They come from 1 case." in text


def test_a_diff_of_two_models_calls_them_models_and_counts_only_the_compared_cases(make):
    experiment = make.experiment([make.case(name, "find") for name in "ab"], models=["old", "new"])
    run = make.run(
        experiment, lambda key: "HTTP 500" if key[1:4:2] == ("a", "old") else make.reply()
    )
    page = diff_page(run, before_model="old", after_model="new")
    assert 'the only failed trial of the model "new" (compared cases only)' in text_of(
        page, "findings"
    )
    assert "This comparison is incomplete." in text_of(page, "findings")
    assert "Only the cases that could be compared are counted" in text_of(page, "results")


def test_a_mix_up_gives_each_direction_its_own_count(make):
    cases = [make.case(str(n), "find" if n else "book") for n in range(3)]
    run = make.run(make.experiment(cases), lambda k: make.reply("find" if k[1] == "0" else "book"))
    text = section(run, "findings")
    assert "book was called in place of find 2 times, and the other way round 1 time." in text
    assert "3 trials 1 of them the other way round" in section(run, "mistakes")


def test_a_tool_that_was_called_is_not_said_to_be_missing(make):
    run = make.run(make.experiment([make.case("a", "find")]), lambda k: make.reply("find", "x"))
    assert "That is the only failed trial. The model should have called: find (1)." in section(
        run, "findings"
    )


def test_the_right_calls_in_the_wrong_order_are_no_mix_up(make):
    experiment = make.experiment([make.case("a", "find", "book", ordered=True)])
    text = section(make.run(experiment, lambda key: make.reply("book", "find")), "findings")
    assert "The right tools were called in the wrong order" in text
    assert "which call must come first" in text


@pytest.mark.parametrize(
    ("called", "claim", "advice"),
    [
        ("book", "The model skipped find and went straight to book", "find must be called first"),
        ("cancel", "The model confused cancel and find", "when to use which"),
    ],
)
def test_a_skipped_step_is_no_mix_up(make, called, claim, advice):
    find, book = (((ExpectedCall(tool=name),),) for name in ("find", "book"))
    steps = (Step(expect=find, results=("A17",)), Step(expect=book))
    case = Case(id="x", question="Q?", expect=(find[0] + book[0],), steps=steps)
    text = section(make.run(make.experiment([case]), lambda key: make.reply(called)), "findings")
    assert claim in text
    assert advice in text


@pytest.mark.parametrize(
    ("schema", "expected", "sent", "fault", "advice"),
    [
        ({"type": "integer"}, 1, [{}], "is left out", "make it required"),
        ({"type": "object"}, {"day": 1}, [{"x": {}}], "is wrong", "which keys it must have"),
        ({"type": "integer"}, 1, [{}, {"x": "one"}], "is wrong", "make it required"),
        ({"type": "integer"}, 1, [{"x": "one"}], "has the wrong type", "State the format or unit"),
        ({}, 1, [{"x": "one"}], "has the wrong type", "Give x a type"),
        ({"enum": ["a", "b"]}, "a", [{"x": "b"}], "is wrong", "what each allowed value stands"),
        ({"type": "string"}, "a", [{"x": "b"}], "is wrong", "or list its values"),
        ({"type": "boolean"}, True, [{"x": False}], "is wrong", "when it is true"),
        ({"type": "string", "pattern": "a|b"}, "a", [{"x": "b"}], "is wrong", "how to work out x"),
    ],
)
def test_an_arguments_fault_and_advice_fit_its_schema(make, schema, expected, sent, fault, advice):
    tool = Tool(name="find", parameters={"type": "object", "properties": {"x": schema}})
    case = make.case("a", ("find", {"x": expected}))
    experiment = make.experiment([case], tools=(tool,), repeats=len(sent))
    text = section(make.run(experiment, lambda k: make.reply(("find", sent[k.repeat]))), "findings")
    assert f"The argument x of find {fault} " in text
    assert advice in text


def test_a_required_argument_is_not_to_be_made_required(make):
    schema = {"type": "object", "properties": {"x": {"type": "integer"}}, "required": ["x"]}
    experiment = make.experiment([make.case("a", "f")], tools=(Tool(name="f", parameters=schema),))
    text = section(make.run(experiment, lambda key: make.reply("f")), "findings")
    assert "how to work out its value" in text
    assert "required" not in text


def test_a_distractor_is_not_the_users_to_edit(opening, make):
    shown = {"distractors:1": make.tools("find", "other")}
    text = opening(2, lambda n, key: "other", list(shown), make.tools("find"), shown)
    assert "Say in the description of find which kinds of request" in text


@pytest.mark.parametrize(
    ("variant", "advised"), [("original", True), ("no-system", False), ("git:main", False)]
)
def test_there_is_no_advice_on_text_that_the_variant_did_not_show(make, variant, advised):
    experiment = make.experiment([make.case("a")], [variant])
    text = section(make.run(experiment, lambda key: make.reply("find")), "findings")
    assert ("or the system prompt when no tool is needed" in text) == advised


def test_a_doubtful_label_is_not_blamed_on_the_tools(opening):
    text = opening(
        3,
        lambda n, key: "find" if n else "book",
        case=lambda n: {"tags": ("unreviewed",) * (not n)},
    )
    assert "1 failed case may expect the wrong answer. Check 0 before" in text
    assert "1 of 3 cases is unreviewed" in text
    assert "confused" not in text


# Alerts and notes.


def test_a_forbidden_call_names_the_side_that_made_it(opening):
    text = opening(
        1,
        lambda n, key: "cancel" if key.variant == "original" else "find",
        ["original", "plainer"],
        case=lambda n: {"forbid": ("cancel",)},
    )
    assert "A forbidden tool was called. 1 call in 1 trial, with original." in text


@pytest.mark.parametrize(("second", "is_clean"), [("find", True), (None, False)])
def test_no_forbidden_call_is_not_claimed_for_unanswered_trials(opening, second, is_clean):
    text = opening(2, lambda n, key: second if n else "find", case=lambda n: {"forbid": ("book",)})
    assert ("No forbidden tool was called." in text) == is_clean


def test_a_trial_with_two_risky_calls_is_one_trial(make):
    tools = [tool.model_copy(update=WRITES) for tool in make.tools("book", "cancel")]
    experiment = make.experiment([make.case("a")], tools=tuple(tools))
    text = section(make.run(experiment, lambda key: make.reply("book", "cancel")), "findings")
    assert (
        "1 trial made a wrong call to a tool that writes or destroys data. Called by mistake: book"
        in text
    )


@pytest.mark.parametrize(("rest", "is_missed"), [("", True), (None, False)])
def test_a_floor_is_not_missed_because_of_errors(opening, rest, is_missed):
    text = opening(10, lambda n, key: rest if n else "", floors={"passed": 0.5})
    assert ("The run missed 1 threshold." in text) == is_missed


def test_a_warning_that_is_shown_in_full_is_not_counted_among_the_others(opening):
    notices = tuple(Notice(code=code, message=f"{code}!") for code in ("host_approximation", "x"))
    text = opening(1, lambda n, key: "find", manifest={"notices": notices})
    assert "Approximate figures. host_approximation! Warning: x!" in text


@pytest.mark.parametrize(("models", "has_changed"), [(["m"], True), (["a", "b"], False)])
def test_two_models_with_their_own_versions_are_no_change_of_model(make, models, has_changed):
    experiment = make.experiment([make.case("a")], ["original", "plainer"], models=models)
    run = make.run(
        experiment, lambda key: make.reply(model_version=key.variant if has_changed else key.model)
    )
    assert ("The model changed." in section(run, "findings")) == has_changed


def test_risky_calls_with_todays_tools_are_named_when_a_rewrite_passes_more(make, capsys):
    cases = [make.case(str(n), "find") for n in range(4)]
    experiment = make.experiment(cases, ["original", "short", "long"], tools=writing_tools(make))
    is_wrong = {("original", "0"), ("short", "1")}
    run = make.run(
        experiment, lambda k: make.reply("cancel" if (k.variant, k.case_id) in is_wrong else "find")
    )
    print_run(run)
    for text in (section(run, "findings"), " ".join(capsys.readouterr().out.split())):
        assert '1 trial of the variant "original" made a wrong call to a tool that writes' in text
        assert "There were such calls with short too." in text
    assert "Risky calls were made with another variant: original, short." in explain(run).notes


def test_a_diff_of_two_nights_is_about_the_model_that_got_worse(make):
    cases = [make.case(str(n), "find") for n in range(4)]
    experiment = make.experiment(cases, models=["a", "b"], tools=writing_tools(make))

    def night(number):
        def answer(key):
            if key.model == "a":
                return make.reply(*["find"] * (key.case_id == "0"))
            return make.reply("cancel" if number == 2 and key.case_id == "0" else "find")

        run = make.run(experiment, answer)
        write_run(Path(f"night{number}"), run.manifest, [result.trial for result in run.results])
        return f"night{number}"

    text = text_of(diff_page(night(1), night(2)), "findings")
    assert "on b (compared cases only) made a wrong call to a tool that writes" in text
    assert "--repeats" not in text


def test_an_effect_over_unequal_groups_is_not_given_as_the_gap_between_the_rates(opening):
    text = opening(
        40,
        lambda n, key: "book" if n < 8 and "vague" in key.variant else "find",
        SQUARE,
        case=lambda n: {"group": "large"} if n >= 8 else {},
    )
    assert "passed 100% with them and 80% with the vague ones" in text
    assert "+88.9 points on average over groups" in text
