"""An outline: a result described once, for both the terminal and Markdown.

`console.print_outline` and `markdown.render_markdown` render it. All text in an outline is plain
text. The renderers escape it, so a feature can put in anything that a user or a model wrote.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

PhraseKind = Literal["plain", "strong", "name", "code", "removed", "added"]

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


Block = Paragraph | Alert | Table | Section | Indented


def visible_blocks(blocks: Sequence[Block]) -> list[Block]:
    return [block for block in blocks if not isinstance(block, Section) or block.items]
