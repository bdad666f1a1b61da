"""An outline: a result described once, for both the terminal and Markdown.

`console.print_outline` and `markdown.render_markdown` render it. All text in an outline is plain
text. The renderers escape it, so a feature can put in anything that a user or a model wrote.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from whichtool.util.text import shorten

PhraseKind = Literal["plain", "strong", "name", "code", "removed", "added"]

_INDENT = 2
_MIN_PHRASE_LENGTH = 20
_DIFF_MARKS = {"removed": "[-{}-]", "added": "{{+{}+}}"}


@dataclass(frozen=True)
class Phrase:
    """A part of a line that has one style."""

    text: str
    kind: PhraseKind = "plain"
    """A `name` is bold in the terminal and code in Markdown, and `code` is plain in the terminal.
    `removed` and `added` are the parts of a word diff."""
    color: str = ""
    """A color name, or `dim`. Only the terminal shows it."""

    @property
    def marked_text(self) -> str:
        """The text with a diff's `[-removed-]` and `{+added+}` marks, which need no color."""
        return _DIFF_MARKS.get(self.kind, "{}").format(self.text)


Line = str | Phrase | Sequence[Phrase]


def phrases_of(line: Line) -> Sequence[Phrase]:
    if isinstance(line, str):
        return [Phrase(line)]
    return [line] if isinstance(line, Phrase) else line


@dataclass(frozen=True)
class Paragraph:
    line: Line


BLANK = Paragraph("")
"""A blank line in the terminal, unless there is one already."""


@dataclass(frozen=True)
class Alert:
    """A warning. It is yellow in the terminal and a block quote in Markdown."""

    text: str


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[str]]
    """The first row is the header."""
    right_aligned_from: int | None = None
    """The index of the first column that the terminal aligns to the right."""


@dataclass(frozen=True)
class Item:
    """An entry of a list, with the entries nested under it."""

    line: Line
    children: Sequence["Item"] = ()


@dataclass(frozen=True)
class Section:
    """A heading over a list. A section without items is not rendered."""

    heading: str
    items: Sequence[Item]


@dataclass(frozen=True)
class Indented:
    """Blocks that belong to the paragraph before them. The terminal indents them."""

    blocks: Sequence["Block"]
    collapsed_as: str = ""
    """If this is set, Markdown hides the blocks behind a summary line with this text."""


@dataclass(frozen=True)
class Detail:
    """Blocks that a command leaves out, all together, if they do not fit on the screen."""

    blocks: Sequence["Block"]


Block = Paragraph | Alert | Table | Section | Indented | Detail


def visible_blocks(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if not _is_empty(block)]


def _is_empty(block: Block) -> bool:
    if isinstance(block, Indented | Detail):
        return not visible_blocks(block.blocks)
    return isinstance(block, Section) and not block.items


def first_items(items: Sequence[Item], limit: int) -> list[Item]:
    """Keep the first items, and add one that counts the rest."""
    if len(items) <= limit:
        return list(items)
    rest = Phrase(f"and {len(items) - limit:,} more", color="dim")
    return [*items[:limit], Item(rest)]


def abridged(section: Section, max_items: int, max_length: int) -> Section:
    """Keep the section's first items, and the first `max_length` characters of each line."""
    items = first_items(section.items, max_items)
    return Section(section.heading, [_with_short_lines(item, max_length) for item in items])


def _with_short_lines(item: Item, max_length: int) -> Item:
    children = [_with_short_lines(child, max_length) for child in item.children]
    return Item(_shortened(phrases_of(item.line), max_length), children)


def _shortened(phrases: Sequence[Phrase], max_length: int) -> Sequence[Phrase]:
    """The longest phrases are cut first, so that a long deletion does not hide what replaced it."""
    if sum(len(phrase.marked_text) for phrase in phrases) <= max_length:
        return phrases
    kept = phrases[: max_length // _MIN_PHRASE_LENGTH]
    room = max_length - sum(len(phrase.marked_text) - len(phrase.text) for phrase in kept)
    limit = max(n for n in range(room + 1) if sum(min(len(p.text), n) for p in kept) <= room)
    short = [replace(phrase, text=shorten(phrase.text, limit)) for phrase in kept]
    return short + [Phrase("…")] * (len(kept) < len(phrases))


def terminal_lines(blocks: Sequence[Block]) -> Iterator[tuple[int, Line | Table]]:
    """Lay the outline out as lines and tables, each with its indent.

    A blank line sets each table and section apart from what comes before and after it.
    """
    previous: Block | None = None
    for indent, block in _flattened(blocks, 0):
        is_set_apart = isinstance(block, Table | Section) or isinstance(previous, Table | Section)
        is_blank = block == BLANK
        if previous and previous != BLANK and (is_set_apart or is_blank):
            yield 0, ""
        previous = block
        match block:
            case Paragraph(line) if not is_blank:
                yield indent, line
            case Alert(text):
                yield indent, Phrase(text, color="yellow")
            case Table():
                yield indent, block
            case Section(heading, items):
                yield indent, Phrase(heading, "strong")
                yield from _item_lines(items, indent + _INDENT)


def _flattened(blocks: Sequence[Block], indent: int) -> Iterator[tuple[int, Block]]:
    for block in visible_blocks(blocks):
        if isinstance(block, Indented | Detail):
            yield from _flattened(block.blocks, indent + _INDENT * isinstance(block, Indented))
        else:
            yield indent, block


def _item_lines(items: Sequence[Item], indent: int) -> Iterator[tuple[int, Line]]:
    for item in items:
        yield indent, item.line
        yield from _item_lines(item.children, indent + _INDENT)
