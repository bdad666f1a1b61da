"""Cutting an outline to one screen."""

import random
from math import ceil

import pytest

from whichtool.output.outline import Alert, Detail, Item, Paragraph, Phrase, Section, Table
from whichtool.output.screen import next_steps, print_screen


def section(heading, count, text="item"):
    return Section(heading, [Item(f"{heading} {n}", [Item(text)]) for n in range(count)])


def printed(capsys, blocks, footer=()):
    print_screen(blocks, footer)
    return capsys.readouterr().out.splitlines()


def test_a_short_outline_is_printed_whole(capsys):
    blocks = [Paragraph("Fine."), *next_steps(["Rest.", "", "Rest.", "Eat."]), section("A", 1)]
    assert printed(capsys, blocks, ["Report: r"]) == [
        *("Fine.", "Next: Rest.", "      Eat.", ""),
        *("A", "  A 0", "    item", "", "Report: r"),
    ]


def test_the_first_section_gets_three_items_and_then_the_others_take_turns(capsys):
    lines = printed(capsys, [section(name, 50) for name in "ABCDEF"])
    assert [line.strip() for line in lines if line.endswith(" 0")] == ["A 0", "B 0", "C 0"]
    assert "  and 47 more" in lines
    assert lines[-1] == 'Lists left out for space: "D", "E", "F".'


def test_warnings_and_tables_are_never_cut(capsys):
    rows = [[f"row {n}"] for n in range(30)]
    lines = printed(capsys, [Detail([Paragraph("aside")]), Table(rows), Alert("Careful.")])
    assert [line.strip() for line in lines] == [*(row[0] for row in rows), "", "Careful."]


def test_a_cut_diff_keeps_its_marks_and_the_new_text(capsys):
    diff = [Phrase("same "), Phrase("old " * 100, "removed"), Phrase("new", "added")]
    assert printed(capsys, [Section("Edits", [Item(diff)])])[1].endswith("…-]{+new+}")


@pytest.mark.parametrize("seed", range(20))
def test_sections_and_details_never_overflow_the_screen(capsys, seed):
    rng = random.Random(seed)

    def text():
        return rng.choice(["word ", "x", "語"]) * rng.randrange(1, 120)

    blocks = [
        rng.choice([section(f"S{n}", rng.randrange(9), text()), Detail([Paragraph(text())])])
        for n in range(12)
    ]
    lines = printed(capsys, [Paragraph("The answer."), *blocks], ["Report: r"])
    assert (lines[0], lines[-1]) == ("The answer.", "Report: r")
    assert sum(ceil(max(len(line) + line.count("語"), 1) / 100) for line in lines) <= 24
