"""Results of `blame` for which the obvious sentence would be false, and the summary's size."""

from pathlib import Path

import pytest

from test_one_screen import screen_lines
from whichtool.features.authoring.blame import wording
from whichtool.features.authoring.blame.report import print_blame
from whichtool.features.authoring.blame.types import Blame, PartResult


def part(verdict, **fields):
    usual = {"tool": "track", "kind": "sentence", "parameter": None, "text": "Is fast.", "cases": 8}
    return PartResult(verdict=verdict, **(usual | fields))


def blame(*parts, **more):
    return Blame(suite="s", model="m", variant="original", cases=8, repeats=1, parts=parts, **more)


@pytest.mark.parametrize(
    ("verdicts", "answer"),
    [
        (["helps", "harms", "helps"], "1 part harms and 2 parts help."),
        (["unclear", "too_few"], "No part clearly helps or harms on these cases."),
        (["too_few", "incomplete"], "No part could be judged."),
        (
            ["no_effect", "incomplete"],
            "No part clearly helps or harms so far, but some answers are missing.",
        ),
    ],
)
def test_parts_that_were_not_judged_are_not_said_to_do_nothing(verdicts, answer):
    assert wording.answer(blame(*map(part, verdicts))) == answer


@pytest.mark.parametrize(
    ("result", "evidence"),
    [
        (part("incomplete", cases=0), "None of its cases was answered."),
        (part("too_few", cases=0), "No case tests this part."),
        (part("incomplete", cases=1), "Without it, no result changed in 1 answered case."),
        (part("no_effect", tokens=0.3), "Without it, no result changed in 8 cases."),
        (part("no_effect", tokens=-2), "Without it, no result changed in 8 cases."),
        (
            part("no_effect", tokens=1.2),
            "Without it, no result changed in 8 cases. It costs 1 token.",
        ),
        (
            part("too_few", telling=2),
            "Without it, no result changed in 8 cases. Only 2 independent cases could have shown a "
            "loss, by using this part and passing.",
        ),
        (
            part("unclear", lost=("a",), quoted=("a",)),
            "Without it, 1 of 8 cases did worse and 0 did better. It quotes 1 case (a), and "
            "helping a quoted case does not count.",
        ),
        (
            part("harms", gained=(*"abcdefgh",), effect=-1, interval=(-1, -0.5), p_value=0.0),
            "Without it, 0 of 8 cases did worse and 8 did better. It changes the pass rate of "
            "these cases by -100.0 points (95% interval -100.0 to -50.0, p < 0.001).",
        ),
    ],
)
def test_the_evidence_claims_no_more_than_was_measured(result, evidence):
    assert wording.part_evidence(result) == evidence


def test_an_effect_over_unequal_groups_is_not_given_as_the_change_in_the_rate():
    found = part("helps", lost=("a",), effect=0.9, over_groups=True, interval=(0.2, 1), p_value=0)
    assert "Counting related cases once, it changes the pass" in wording.part_evidence(found)


def test_more_cases_are_advised_only_for_the_tools_that_lack_them():
    found = blame(part("helps"), part("too_few", tool="refund"), part("unclear", tool="refund"))
    assert wording.advice(found) == [
        "For more verdicts, add cases that expect refund.",
        "Keep the parts that help when you shorten a description.",
    ]


def test_the_correction_counts_only_the_parts_that_were_tested():
    found = blame(part("helps", p_value=0.01), part("helps", p_value=0.02), part("no_effect"))
    assert "corrected for testing 2 parts" in wording.method_notes(found)[0]


def test_many_long_parts_fit_one_screen_with_the_harm_first(capsys):
    parts = [
        part(verdict, tool=f"{verdict}_{number}", text="A very long sentence. " * 40)
        for verdict in reversed(wording.LABELS)
        for number in range(50)
    ]
    errors = {f"HTTP 50{number}\n" * 80: number for number in range(1, 9)}
    notices = tuple(f"Warning {number}. " * 50 for number in range(9))
    print_blame(blame(*parts, errors=errors, notices=notices, path=Path("out")))
    out = capsys.readouterr().out
    assert out.startswith("50 parts harm and 50 parts help.")
    for words in ("Next: Remove or reword", "HARMS harms_0", "36 trials got no", "Warning 0."):
        assert words in out
    assert screen_lines(out) <= 24
