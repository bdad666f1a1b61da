"""Putting text into GitHub's Markdown so that it stays text.

Results are one line, and safe anywhere in a line: they make no markup, link, mention or emoji.
"""

import re
from collections.abc import Iterable, Sequence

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


def _one_line(text: str) -> str:
    return re.sub(r"[\n\t\u2028\u2029]", " ", printable(text.replace("\r\n", "\n")))


def escape(text: str) -> str:
    line = _one_line(text).strip()
    escaped = _MARKUP.sub(lambda found: _ENTITIES.get(found[0], "\\" + found[0]), line)
    escaped = re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)  # a numbered list
    return _NOTIFYING.sub(r"\g<0>&#8203;", escaped)


def code(text: str) -> str:
    """A code span, fenced by more backticks than the text holds in a row."""
    line = _one_line(text) or " "
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    pad = " " if line.strip() and (line[0] in "` " or line[-1] in "` ") else ""
    return f"{fence}{pad}{line}{pad}{fence}"


def table(rows: Iterable[Sequence[str]]) -> str:
    """The first row is the header. Cells are Markdown: pass text through `escape` or `code`."""
    header, *body = ([re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
