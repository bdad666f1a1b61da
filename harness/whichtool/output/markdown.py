"""Writing GitHub's Markdown so that users' and models' text stays text.

`escape` and `code` return one line that is safe anywhere in a line of Markdown: it makes no
markup, link, mention or emoji. `render_markdown` uses them to render an outline.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from whichtool.output.outline import (
    Alert,
    Block,
    Detail,
    Indented,
    Item,
    Line,
    Paragraph,
    PhraseKind,
    Section,
    Table,
    phrases_of,
    visible_blocks,
)
from whichtool.util.text import printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_MARKUP = re.compile(
    r"""[\\`*\[\]|~$#&<>]
    | (?<![^\W_])_ | _(?![^\W_])      # between letters an underscore is no emphasis
    | :(?=//) | (?<=www)\.            # bare links
    | ^[-+=]                          # lists and underlined headings
    """,
    re.VERBOSE | re.IGNORECASE,
)
# GitHub finds mentions, references and emoji after it has undone escapes, so a backslash does
# not stop them. A zero-width space does.
_NOTIFYING = re.compile(r"@(?=\w)|(?<=\\)#(?=\d)|:(?=[\w+\\-]{1,60}:)")
_PHRASE_FORMATS = {
    "plain": "{lead}{text}{trail}",
    "strong": "{lead}**{text}**{trail}",
    "removed": "<del>{lead}{text}{trail}</del>",
    "added": "<ins>{lead}{text}{trail}</ins>",
}


def _one_line(text: str) -> str:
    return re.sub(r"[\n\t\u2028\u2029]", " ", printable(text.replace("\r\n", "\n")))


def escape(text: str) -> str:
    line = _one_line(text).strip()
    escaped = _MARKUP.sub(lambda match: _ENTITIES.get(match[0], "\\" + match[0]), line)
    escaped = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)  # a numbered list
    return _NOTIFYING.sub(r"\g<0>&#8203;", escaped)


def code(text: str) -> str:
    """Make a code span, fenced by more backticks than the text has in a row."""
    line = _one_line(text) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    pad = " " if line.strip() and (line[0] in "` " or line[-1] in "` ") else ""
    return f"{fence}{pad}{line}{pad}{fence}"


def table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header. Cells are Markdown: pass text through `escape` or `code`."""
    header, *body = ([re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def render_markdown(blocks: Sequence[Block]) -> str:
    return "\n\n".join(filter(None, map(_render_block, visible_blocks(blocks))))


def _render_block(block: Block) -> str:
    match block:
        case Paragraph(line):
            return _render_line(line)
        case Alert(text):
            return f"> {escape(text)}"
        case Table(rows):
            return table([escape(cell) for cell in row] for row in rows)
        case Detail(blocks):
            return render_markdown(blocks)
        case Section(heading, items):
            return "\n".join([f"### {escape(heading)}", "", *_list_lines(items)])
        case Indented(blocks, collapsed_as):
            body = render_markdown(blocks)
            if collapsed_as:
                return f"<details><summary>{escape(collapsed_as)}</summary>\n\n{body}\n\n</details>"
            return body


def _list_lines(items: Sequence[Item], depth: int = 0) -> Iterator[str]:
    for item in items:
        yield f"{'  ' * depth}- {_render_line(item.line)}"
        yield from _list_lines(item.children, depth + 1)


def _render_line(line: Line) -> str:
    # Neighbors of one kind are escaped together, so that "@" and "team" cannot form a mention.
    groups = groupby(phrases_of(line), lambda phrase: phrase.kind)
    texts = ((kind, "".join(phrase.text for phrase in group)) for kind, group in groups)
    return "".join(_render_phrase(kind, text) for kind, text in texts if text).strip()


def _render_phrase(kind: PhraseKind, text: str) -> str:
    if kind in ("name", "code"):
        return code(text)
    # `escape` strips its text, but the spaces at the ends keep the words apart.
    lead, trail = (" " if end.isspace() else "" for end in (text[0], text[-1]))
    return _PHRASE_FORMATS[kind].format(lead=lead, text=escape(text), trail=trail)
