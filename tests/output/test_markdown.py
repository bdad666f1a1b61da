"""Text stays text in Markdown, as judged by a real parser."""

import random

import pytest
from markdown_it import MarkdownIt

from whichtool.output.markdown import code, escape, table

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()|~#&<>!-+=:@. a1", "**", "<b>", "&amp;", "1. ", "---", "](x)", "```"]


def samples():
    rng = random.Random(0)
    texts = ("".join(rng.choices(PIECES, k=rng.randint(1, 8))).strip() for _ in range(1000))
    return [text for text in texts if text]


def inlines(markdown):
    return [
        [(child.type, child.content.replace("\u200b", "")) for child in token.children]
        for token in PARSER.parse(markdown)
        if token.type == "inline"
    ]


def test_escaped_text_reads_back_unchanged():
    for text in samples():
        assert inlines(escape(text)) == [[("text", text)]]


def test_code_reads_back_unchanged():
    for text in samples():
        assert inlines(code(text)) == [[("code_inline", text)]]


def test_no_cell_spills_into_its_neighbour():
    for text in samples()[:400]:
        *_, plain, fenced, last = inlines(table(["abc", [escape(text), code(text), "end"]]))
        assert (plain, fenced, last) == (
            [("text", text)],
            [("code_inline", text)],
            [("text", "end")],
        )


@pytest.mark.parametrize("text", ["@team", "#12", ":tada:", "https://", "www.", "\n", "\x1b"])
def test_nothing_notifies_links_or_breaks_the_line(text):
    assert text not in escape(f"see {text}example")
