"""Printing to the terminal.

Printed text is never read as markup, and no secret or control character reaches the terminal.
Nor is it read as a command by a CI runner that watches the output.
"""

import json
import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from whichtool.output.outline import Block, Line, Table, phrases_of, terminal_lines
from whichtool.util.redaction import redact_data
from whichtool.util.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_STYLE_OF_KIND = {"strong": "bold", "name": "bold", "removed": "red", "added": "green"}
# GitHub Actions obeys `::error::x` after any indent, which wrapping may give any word. It obeys
# `##[error]x` anywhere in a line, as Azure Pipelines does `##vso[...]`.
_RUNNER_COMMAND = re.compile(r"(?<!\S)(?=::[\w-]+(?:\s|::))|(?<=##)(?=(?:vso)?\[)")


def terminal_text(text: str) -> str:
    """Text without secrets or control characters, and with a backslash in any runner's command."""
    return _RUNNER_COMMAND.sub(r"\\", printable(text))


def _console(file: TextIO) -> "Console":
    from rich.console import Console

    # A log or a pipe has no width. Rich would assume a narrow one, and cut figures to fit it.
    width = None if file.isatty() else 200
    return Console(file=file, markup=False, emoji=False, highlight=False, width=width)


def stdout_console() -> "Console":
    return _console(sys.stdout)


def stderr_console() -> "Console":
    return _console(sys.stderr)


def safe_text(text: str, style: str | None = None) -> "Text":
    """Make a Rich text in which control characters are spelled out."""
    from rich.text import Text

    return Text(terminal_text(redact_data(text)), style=style or "")


def print_line(text: str = "", style: str | None = None) -> None:
    """Print a line of a result to standard output."""
    stdout_console().print(safe_text(text, style), soft_wrap=True)


def note(text: str, style: str | None = None) -> None:
    """Print progress, or anything else that is not a result, to standard error."""
    stderr_console().print(safe_text(text, style), soft_wrap=True)


def warn(text: str) -> None:
    note(f"warning: {text}", "yellow")


def print_json(data: object) -> None:
    text = redact_data(json.dumps(data, indent=2))
    print(re.sub(r"#(?=#(?:vso)?\[)", r"\\u0023", text))


def print_outline(blocks: Sequence[Block]) -> None:
    for indent, line in terminal_lines(blocks):
        if isinstance(line, Table):
            _print_table(line, indent)
        else:
            _print_indented(line, indent)


def _print_table(table: Table, indent: int) -> None:
    from rich.padding import Padding
    from rich.table import Table as RichTable

    header, *body = table.rows
    first_right = len(header) if table.right_aligned_from is None else table.right_aligned_from
    rendered = RichTable(box=None, pad_edge=False)
    for index, heading in enumerate(header):
        is_left = index < first_right
        rendered.add_column(
            safe_text(heading), justify="left" if is_left else "right", overflow="fold"
        )
    for row in body:
        rendered.add_row(*map(safe_text, row))
    stdout_console().print(Padding(rendered, (0, 0, 0, indent), expand=False))


def _print_indented(line: Line, indent: int) -> None:
    """A terminal gets the line wrapped at its indent. A pipe gets it whole, for searching."""
    from rich.text import Text

    console = stdout_console()
    text = Text().join(
        safe_text(
            phrase.marked_text, f"{_STYLE_OF_KIND.get(phrase.kind, '')} {phrase.color}".strip()
        )
        for phrase in phrases_of(line)
    )
    width = max(20, console.width - indent)
    for part in text.wrap(console, width) if console.is_terminal else [text]:
        part.rstrip()
        console.print(Text(" " * indent) + part, soft_wrap=True)
