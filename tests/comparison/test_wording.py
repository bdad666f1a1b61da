"""Comparisons for which the tempting sentence would be wrong."""

import pytest

from judging import reply, score, tool
from whichtool.comparison import wording
from whichtool.comparison.types import Comparison, Criteria, Power, Shift, Side


def comparison(verdict="unclear", difference=0.013, **fields):
    return Comparison(
        model="m",
        before="old",
        after="new",
        verdict=verdict,
        difference=difference,
        interval=(-0.04, 0.06),
        p_value=0.5,
        cases=80,
        sides=(Side(variant="old", model="m"), Side(variant="new", model="m")),
        **fields,
    )


def test_a_sample_size_names_the_difference_that_it_is_for():
    unclear = comparison(power=Power(detectable=0.12, target=0.05, cases_needed=240))
    assert "a difference of 5 points takes about 240 cases" in wording.next_step(unclear)


@pytest.mark.parametrize(
    ("verdict", "no_worse", "label", "claim"),
    [
        ("unclear", True, "no worse", "new is no worse than old on m, within 5 points"),
        ("worse", True, "no worse", "new is worse than old on m, but by less than 5 points"),
        ("better", True, "better", "new is better than old on m"),
        ("worse", False, "worse", "new is worse than old on m"),
        (
            "unclear",
            False,
            "not shown to be no worse",
            "new may be 5 points or more worse than old on m",
        ),
    ],
)
def test_the_headline_answers_the_question_of_a_margin(verdict, no_worse, label, claim):
    result = comparison(verdict, no_worse=no_worse, criteria=Criteria(margin=0.05))
    assert (wording.label(result), wording.claim(result)) == (label, claim)


def test_a_tool_that_is_no_longer_called_by_mistake_has_lost_nothing():
    fix = comparison(shifts=(Shift(source="refund", target="cancel", calls=8, cases=("c",)),))
    assert wording.tool_shifts_text(fix, "refund") == "lost calls to: cancel (8)"
    assert wording.other_shift_sentences(fix, 0) == ["8 calls moved from refund to cancel"]


def test_a_mix_up_whose_cases_still_fail_says_where_the_calls_went():
    tools = [tool("cancel"), tool("refund"), tool("track")]
    right, other = (score(tools, ["cancel"], reply((name, {}))) for name in ("cancel", "track"))
    assert "no longer confused" in wording.resolved_mixup_sentence("cancel", "refund", [right])
    assert wording.resolved_mixup_sentence("cancel", "refund", [right, other, other]) == (
        "Cases that mixed up cancel and refund still fail, now with track (2)."
    )
