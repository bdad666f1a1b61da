"""One outline, rendered for the terminal and as Markdown."""

import pytest
from markdown_it import MarkdownIt

from whichtool.output.console import print_outline
from whichtool.output.markdown import render_markdown
from whichtool.output.outline import Alert, Indented, Item, Paragraph, Phrase, Section, Table

DIFF = [Phrase("Find", "removed"), Phrase("Cancel", "added"), Phrase(" an order.")]
OUTLINE = [
    Section("Empty", []),
    Paragraph([Phrase("WORSE", "strong", "red"), Phrase("  by 5 points")]),
    Indented([Alert("Few cases.")]),
    Indented(
        [
            Table([["score", "n"], ["passed", "10"]], right_aligned_from=1),
            Section("Tools", [Item(Phrase("cancel", "name"), [Item(DIFF)])]),
        ],
        collapsed_as="More",
    ),
]


def test_the_terminal_indents_and_marks_a_diff_without_color(capsys):
    print_outline(OUTLINE)
    assert capsys.readouterr().out.splitlines() == [
        "WORSE  by 5 points",
        "  Few cases.",
        "",
        "  score    n",
        "  passed  10",
        "",
        "  Tools",
        "    cancel",
        "      [-Find-]{+Cancel+} an order.",
    ]


def test_markdown_nests_lists_and_collapses_details():
    assert render_markdown(OUTLINE).split("\n\n") == [
        "**WORSE** by 5 points",
        "> Few cases.",
        "<details><summary>More</summary>",
        "| score | n |\n| --- | --- |\n| passed | 10 |",
        "### Tools",
        "- `cancel`\n  - <del>Find</del><ins>Cancel</ins> an order.",
        "</details>",
    ]


def outline_holding(text):
    kinds = ("plain", "strong", "name", "code", "removed", "added")
    items = [Item(Phrase(text, kind), [Item(text)]) for kind in kinds]
    return [Paragraph(text), Alert(text), Table([[text], [text]]), Section(text, items)]


def markup_of(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(render_markdown(outline_holding(text)))
    return [
        (token.type, [child.type for child in token.children or () if child.type != "text"])
        for token in tokens
    ]


@pytest.mark.parametrize("text", ["# a\n- b", "    <img src=x>", "a|b `c` **d**", "[a](b)", "1. a"])
def test_text_adds_no_markup_anywhere_in_an_outline(text):
    assert markup_of(text) == markup_of("word")


def test_no_text_in_an_outline_controls_the_terminal(capsys):
    print_outline(outline_holding("[red]\x1b[2J"))
    printed = capsys.readouterr().out
    assert ("\x1b" in printed, printed.count("[red]")) == (False, 17)


def test_neighboring_phrases_cannot_form_a_mention():
    assert "@team" not in render_markdown([Paragraph([Phrase("@"), Phrase("team")])])
