"""Comparisons for which the tempting sentence would be wrong."""

from dataclasses import replace

import pytest

from judging import reply, score, tool
from whichtool.comparison import wording
from whichtool.comparison.outline import shared_warnings, terminal_outline
from whichtool.comparison.text_diff import word_diff
from whichtool.comparison.types import (
    CaseChange,
    Caveat,
    Comparison,
    Criteria,
    Harm,
    Power,
    PromptChange,
    RiskyCase,
    Shift,
    Side,
    ToolChange,
    Unpaired,
)
from whichtool.types.score import Fault, Rate

MARGIN = Criteria(margin=0.05)


def comparison(verdict="unclear", difference=0.013, before="old", after="new", **fields):
    sides = Side(variant=before, model="m"), Side(variant=after, model="m")
    usual = {"model": "m", "interval": (-0.04, 0.06), "p_value": 0.5, "cases": 80, "sides": sides}
    return Comparison(
        before=before, after=after, verdict=verdict, difference=difference, **usual | fields
    )


def with_sides(result, before, after):
    old, new = result.sides
    sides = old.model_copy(update=before), new.model_copy(update=after)
    return result.model_copy(update={"sides": sides})


def left_out(name, why, **fields):
    return Unpaired(id=name, suite="s", case_id=name, why=why, detail="the cause", **fields)


def untested(why, **fields):
    nothing = {"cases": 0, "interval": None, "p_value": None}
    return comparison(difference=None, unpaired=(left_out("a", why),), **nothing | fields)


def risky(reliable, repeats=1):
    case = {"id": "a", "suite": "s", "case_id": "a", "question": "?", "reason": "why"}
    counts = {"before": 0, "after": 1, "answered": (repeats, repeats)}
    found = RiskyCase(tools=("wipe",), reliable=reliable, **case, **counts)
    return {"risky": (found,), "harms": (Harm(tool="wipe", why="risky", cases=("a",)),) * reliable}


@pytest.mark.parametrize(
    ("verdict", "no_worse", "label", "claim"),
    [
        ("unclear", True, "no worse", "new is no worse than old on m, within 5 points"),
        ("worse", True, "no worse", "new is worse than old on m, but by less than 5 points"),
        ("better", True, "better", "new is better than old on m"),
        ("worse", False, "worse", "new is worse than old on m"),
        ("unclear", False, "margin not met", "new may be worse than old on m by 5 points or more"),
    ],
)
def test_the_headline_answers_the_question_of_a_margin(verdict, no_worse, label, claim):
    result = comparison(verdict, no_worse=no_worse, criteria=MARGIN)
    assert (wording.label(result), wording.claim(result)) == (label, claim)


def test_a_gain_does_not_hide_a_harmed_tool():
    result = comparison("better", harms=(Harm(tool="find", why="lacking"),), harmed=("find",))
    assert wording.claim(result) == "new is better than old on m, but it lacks find"
    assert wording.next_step(result) == "Before you switch to new, fix what it does to find."


def test_a_tool_that_attracts_risky_calls_is_not_said_to_work_worse():
    result = comparison(withheld="risky", **risky(True))
    assert wording.claim(result).endswith("and it makes new risky calls to wipe")
    assert (wording.label(result), wording.worsened_tools(result)) == ("riskier", [])


@pytest.mark.parametrize(("repeats", "advised"), [(1, 3), (3, 5)])
def test_a_risky_case_that_may_be_chance_asks_for_more_repeats_than_it_had(repeats, advised):
    assert f"--repeats {advised}." in wording.risky_sentence(comparison(**risky(False, repeats)))
    assert "Chance" not in wording.risky_sentence(comparison(**risky(True, repeats)))


def test_beside_a_commit_the_original_variant_is_the_working_tree():
    result = comparison("better", before="git:main", after="original")
    assert wording.claim(result) == "The working tree is better than git:main on m"
    assert "keep the change" in wording.next_step(result)


def test_a_rewrite_that_lost_to_the_original_is_not_a_change_to_keep():
    step = wording.next_step(comparison("better", before="my-rewrite", after="original"))
    assert step.startswith("If you switch to original,")


@pytest.mark.parametrize(("verdict", "step"), [("better", ""), ("worse", "Nothing was edited")])
def test_two_nights_without_an_edit_have_no_change_to_keep_or_blame(verdict, step):
    nights = comparison(verdict, before="original", after="original", identical=True)
    advice = wording.next_step(with_sides(nights, {"run": "monday"}, {"run": "tuesday"}))
    assert advice.split(",")[0] == step


def test_an_edit_that_reaches_no_case_is_not_called_unclear_for_lack_of_cases():
    result = untested("unreached", before="git:HEAD", after="original")
    assert wording.verdict_sentence(result).endswith("send every case the same requests.")
    assert "not in git:HEAD already" in wording.next_step(result)
    assert wording.pass_rate_sentence(result) is None


def test_a_withheld_verdict_shows_no_interval_that_would_suggest_one():
    result = comparison(withheld="errors", power=Power(detectable=0.1, target=0.05, cases_needed=9))
    assert "interval" not in wording.evidence(result)
    assert wording.next_step(result).startswith("Fix the cause of the errors")
    assert not any("reliably" in note for note in wording.verdict_notes(result))


def test_a_sample_size_names_the_difference_and_the_unit_that_it_is_for():
    power = Power(detectable=0.12, target=0.05, cases_needed=240)
    step = wording.next_step(comparison(power=power, fixed=("a",)))
    assert step.endswith("a change of 5 percentage points, you need about 240 cases.")
    step = wording.next_step(comparison(power=power, fixed=("a",), merged=30, groups=50))
    assert "With 50 independent groups" in step
    assert step.endswith("240 independent groups.")


def test_a_tiny_suite_is_not_said_to_detect_a_gain_that_cannot_happen():
    power = Power(detectable=0.68, target=0.2, cases_needed=90)
    assert "68" not in wording.next_step(comparison(power=power, fixed=("a",)))


def test_more_cases_are_not_advised_when_no_case_changed():
    power = Power(detectable=0.12, target=0.05, cases_needed=240)
    assert wording.next_step(comparison(difference=0, power=power)) == ""


@pytest.mark.parametrize(
    ("result", "reason", "advises_cases"),
    [
        (comparison(margin_cases=300), "takes about 300 cases", True),
        (comparison(difference=-0.2), "more cases are unlikely to help", False),
        (
            comparison(margin_cases=300, unpaired=(left_out("a", "errored"),)),
            "fix the errors",
            False,
        ),
        (comparison(caveats=(Caveat(code="far_apart"),)), "far apart in time", False),
        (comparison(quoted=("a",)), "the edit quotes", False),
        (comparison(harms=(Harm(tool="find", why="unfit"),)), "cannot express", False),
        (comparison(**risky(True)), "no margin allows new risky calls", False),
        (untested("unreached"), "affects no case", False),
    ],
)
def test_a_missed_margin_gives_its_own_reason(result, reason, advises_cases):
    result = result.model_copy(update={"criteria": MARGIN, "no_worse": False})
    assert reason in wording.margin_sentence(result)
    assert wording.next_step(result).startswith("Add cases") == advises_cases


def test_several_better_candidates_are_not_ranked_and_a_harmful_one_is_not_supported():
    harmful = comparison("better", after="c", harmed=("find",))
    step = wording.overall_next_step(
        [comparison("better", after="a"), comparison("better", after="b"), harmful]
    )
    assert step == (
        "The results support a, b. To choose between them, compare them with each other. "
        "Read the report before you use c."
    )


def test_an_edit_that_is_worse_on_one_model_is_not_supported_on_another():
    def on(model, verdict):
        result = comparison(verdict, before="git:HEAD", after="original", model=model)
        return with_sides(result, {"model": model}, {"model": model})

    assert wording.overall_next_step([on("x", "better"), on("y", "worse")]) == (
        "Read the report before you use the working tree on y."
    )


def test_candidate_models_are_named_once():
    def against_a(model):
        result = comparison("better", before="a", after=model, model=f"a -> {model}")
        return with_sides(result, {"model": "a"}, {"model": model})

    assert wording.overall_next_step([*map(against_a, "bc")]).startswith(
        "The results support b, c."
    )


def test_a_warning_of_one_candidate_is_not_given_as_true_of_all():
    candidates = [comparison(after="a"), comparison(after="b")]
    assert shared_warnings(candidates, [["Both."], ["Both.", "One."]]) == ["Both.", "One. (For b.)"]


def test_p_values_are_called_adjusted_only_if_several_were_tested():
    assert wording.holm_sentence([comparison(), untested("unreached")]) == ""
    assert "over 2 comparisons" in wording.holm_sentence([comparison(comparisons=2)] * 2)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (wording.p_text(0.0499), "p = 0.049"),
        (wording.p_text(0.00001), "p < 0.001"),
        (wording.points(0.0002), "+0.02"),
        (wording.points(-0.0), "0.0"),
    ],
)
def test_rounding_never_changes_what_a_figure_means(text, expected):
    assert text == expected


def test_a_new_case_that_passes_some_repeats_is_not_counted_as_failed():
    result = comparison(unpaired=(left_out("a", "only_after", passed=2, answered=3),))
    assert wording.essential_notes(result) == [
        "The verdict leaves out 1 new or changed case, where 2 of 3 trials passed."
    ]


def test_one_cases_error_is_not_given_as_the_cause_for_all_that_were_left_out():
    assert wording.unpaired_lines([left_out("a", "errored"), left_out("b", "errored")], 5) == [
        "Left out 2 cases with no answer on one side: a, b (a: the cause)"
    ]


def test_held_out_cases_that_the_edit_quotes_are_counted_and_not_named():
    assert wording.quoted_sentence(comparison(quoted=("", ""))).startswith(
        "The edit quotes 2 cases. "
    )


def test_a_tool_that_is_no_longer_called_by_mistake_has_lost_nothing():
    moves = [("refund", "cancel", 8), ("refund", None, 1), (None, "track", 2)]
    shifts = tuple(Shift(source=a, target=b, calls=n, cases=("c",)) for a, b, n in moves)
    fix = comparison(shifts=shifts, changed_tools=(ToolChange(tool="refund"),))
    assert wording.tool_shifts_text(fix, "refund") == (
        "Calls changed from refund to cancel (8 times), from refund to no call (1 time)"
    )
    assert wording.other_shift_lines(fix) == ["from no call to track (2 times)"]


def test_a_case_that_broke_after_its_tool_was_found_is_not_blamed_on_the_search():
    case = {"id": "a", "suite": "s", "case_id": "a", "question": "?", "reason": "", "repeats": 1}
    cases = [CaseChange(before=1, after=0, stage=s, **case) for s in ("finding", "choosing")]
    (note,) = wording.verdict_notes(comparison(changed_cases=tuple(cases)))
    assert note.endswith("0 of the fixed cases and 1 of the broken ones.")


def test_a_prompt_of_some_cases_is_not_called_the_prompt():
    change = PromptChange(part="system", spans=(), cases=("a",))
    assert wording.prompt_title(comparison(), change) == "system prompt of a"
    assert wording.prompt_title(comparison(cases=1), change) == "system prompt"


def test_an_unknown_cost_is_not_given_as_free():
    models = with_sides(comparison(), {"model": "a", "cost": 0.002}, {"model": "b"})
    assert wording.cost_sentence(models) == "Cost of 1,000 trials: $2.00 before, unknown after."
    assert wording.cost_sentence(with_sides(comparison(), {"model": "a"}, {"model": "b"})) is None


def test_a_search_that_shrinks_the_first_request_is_not_called_cheaper():
    whole = {"prompt_tokens": 500, "trial_tokens": 500, "replies": 10}
    searched = {"prompt_tokens": 200, "trial_tokens": 600, "replies": 20}
    (note,) = wording.measurement_notes(with_sides(comparison(trials=10), whole, searched))
    assert note.endswith("500 before, 600 after (+100, +20%).")


@pytest.mark.parametrize(("difference", "is_explained"), [(0.104, False), (0.3, True)])
def test_a_difference_is_explained_where_it_is_not_the_gap_between_the_rates(
    difference, is_explained
):
    rates = (Rate(hits / 10, 0, 1, cases=10, hits=hits, trials=10, groups=5) for hits in (5, 6))
    result = comparison(difference=difference, merged=5)
    result = with_sides(result, *({"scores": {"passed": rate}} for rate in rates))
    assert ("on average over groups" in wording.evidence(result)) == is_explained
    assert ("50% before and 60% after" in str(wording.essential_notes(result))) == is_explained


def test_a_mix_up_whose_cases_still_fail_says_where_the_calls_went():
    tools = [tool("cancel"), tool("refund"), tool("track")]
    right, other = (score(tools, ["cancel"], reply((name, {}))) for name in ("cancel", "track"))
    assert "no longer confused" in wording.resolved_mixup_sentence("cancel", "refund", [right])
    assert wording.resolved_mixup_sentence("cancel", "refund", [right, other, other]) == (
        "Cases that mixed up cancel and refund still fail, now with track (2)."
    )


def test_a_mix_up_that_became_a_tool_not_found_does_not_name_the_same_wrong_tool():
    wrong = score([tool("cancel"), tool("refund")], ["cancel"], reply(("refund", {})))
    hidden = replace(wrong, found=False, faults=(*wrong.faults, Fault("not_found", "")))
    sentence = wording.resolved_mixup_sentence("cancel", "refund", [hidden])
    assert sentence.endswith("now with the expected tool not found (1).")
    only_a_later_step = replace(wrong, found=False)
    assert "not found" not in wording.resolved_mixup_sentence("a", "b", [only_a_later_step])


def test_the_verdict_that_fails_the_command_comes_first():
    first, *_ = terminal_outline([comparison("better"), comparison("worse")])
    assert first.line[0].text == "WORSE"


def test_a_diff_of_two_nights_advises_nothing_that_only_a_new_run_can_do():
    nights = [
        with_sides(comparison(**risky(False)), *({"run": n, "variant": "v"} for n in "ab")),
        comparison(),
    ]
    assert "--repeats" not in wording.risky_sentence(nights[0])
    assert wording.overall_next_step(nights) == "Read the report to see what went wrong in new."


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("Does a booking.", "Reserve a seat.", "[-Does a booking.-]{+Reserve a seat.+}"),
        ("Lookup.", "Read M-... plans.", "[-Lookup.-]{+Read M-... plans.+}"),
        ("List trains.", "List all trains.", "List{+ all+} trains."),
        ("Info.", "Info. Not for where it is by now.", "Info.{+ Not for where it is by now.+}"),
        ("", "New.", "{+New.+}"),
    ],
)
def test_only_a_text_that_was_mostly_rewritten_is_shown_as_replaced(before, after, shown):
    assert wording.marked_diff(word_diff(before, after)) == shown


def test_a_harmed_tool_whose_rate_rose_is_not_said_to_have_fallen():
    before, after = (Rate(n / 40, 0, 1, cases=40, hits=n, trials=40, groups=11) for n in (10, 30))
    harm = Harm(tool="read", why="worse", before=before, after=after, p_value=0.01)
    assert "fell" not in wording.harm_sentence(harm)
    assert wording.harm_sentence(harm).endswith("went from 25% (10/40) to 75% (30/40).")


@pytest.mark.parametrize(
    "aside",
    [
        {"quoted": ("a",)},
        {"unpaired": (left_out("a", "errored"),)},
        {"caveats": (Caveat(code="far_apart", count=1),)},
    ],
)
def test_a_plain_loss_past_the_margin_is_not_blamed_on_one_odd_case(aside):
    result = comparison("worse", -0.5, criteria=MARGIN, no_worse=False, **aside)
    assert "The observed loss is at least that large" in wording.margin_sentence(result)
