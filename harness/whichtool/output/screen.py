"""Fitting a command's result on one screen.

Paragraphs, warnings and tables are always printed whole, so only they can overflow the screen. The
sections and details take the room that is left, in their order: first one item of each, then a
second, and so on. The first section matters most, so it gets three before the third gets any.
"""

from collections.abc import Sequence
from math import ceil

from whichtool.output.console import print_outline
from whichtool.output.outline import (
    BLANK,
    Block,
    Detail,
    Line,
    Paragraph,
    Phrase,
    Section,
    Table,
    abridged,
    phrases_of,
    terminal_lines,
    visible_blocks,
)
from whichtool.util.screen_size import SCREEN_COLUMNS, SCREEN_LINES, line_height

_MAX_ITEMS = 5
_MAX_ITEM_LENGTH = 180
"""A line of an item wraps at most once."""


def next_steps(steps: Sequence[str]) -> list[Block]:
    """The advice that follows a command's answer."""
    distinct = dict.fromkeys(filter(None, steps))
    return [
        Paragraph(f"{'     ' if number else 'Next:'} {step}")
        for number, step in enumerate(distinct)
    ]


def print_screen(blocks: Sequence[Block], footer: Sequence[str] = ()) -> None:
    """Print as much of the outline as fits, and then the footer, which says where the rest is."""
    blocks = visible_blocks(blocks)
    shown = {index: 0 for index, block in enumerate(blocks) if isinstance(block, Section | Detail)}
    sections = [index for index in shown if isinstance(blocks[index], Section)]
    in_turn = [(index, count) for count in range(1, _MAX_ITEMS + 1) for index in shown]
    if len(sections) > 2:
        position = in_turn.index((sections[2], 1))
        in_turn[position:position] = [(sections[0], 2), (sections[0], 3)]
    for index, count in in_turn:
        longer = shown | {index: count}
        if shown[index] == count - 1 and _height(_cut(blocks, longer, footer)) <= SCREEN_LINES:
            shown = longer
    print_outline(_cut(blocks, shown, footer))


def _cut(blocks: Sequence[Block], shown: dict[int, int], footer: Sequence[str]) -> list[Block]:
    """`shown` says, by its index, how many items a section gets. Zero leaves a block out."""
    kept: list[Block] = []
    omitted = []
    for index, block in enumerate(blocks):
        if not isinstance(block, Section):
            kept += [block] * (shown.get(index) != 0)
        elif shown[index]:
            kept.append(abridged(block, shown[index], _MAX_ITEM_LENGTH))
        else:
            omitted.append(block.heading)
    closing: list[Block] = [*map(Paragraph, footer)]
    if omitted:
        headings = ", ".join(f'"{heading}"' for heading in dict.fromkeys(omitted))
        closing.insert(0, Paragraph(Phrase(f"Lists left out for space: {headings}.", color="dim")))
    return [*kept, BLANK, *closing] if closing else kept


def _height(blocks: Sequence[Block]) -> int:
    return sum(
        _table_height(line) if isinstance(line, Table) else line_height(_text(line), indent)
        for indent, line in terminal_lines(blocks)
    )


def _text(line: Line) -> str:
    return "".join(phrase.marked_text for phrase in phrases_of(line))


def _table_height(table: Table) -> int:
    widths = [max(map(len, column)) for column in zip(*table.rows, strict=True)]
    return len(table.rows) * ceil((sum(widths) + 2 * (len(widths) - 1)) / SCREEN_COLUMNS)
