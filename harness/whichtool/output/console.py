"""Printing. Nothing printed is read as markup, and no control character reaches the terminal."""

import json
import sys
from typing import TYPE_CHECKING, TextIO

from whichtool.util.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text


def _console(file: TextIO) -> "Console":
    from rich.console import Console

    # A log or a pipe has no width, and a figure must not be cut to fit an invented one.
    width = None if file.isatty() else 200
    return Console(file=file, markup=False, emoji=False, highlight=False, width=width)


def out() -> "Console":
    return _console(sys.stdout)


def err() -> "Console":
    return _console(sys.stderr)


def safe(text: str, style: str | None = None) -> "Text":
    from rich.text import Text

    return Text(printable(text), style=style or "")


def say(text: str = "", style: str | None = None) -> None:
    out().print(safe(text, style), soft_wrap=True)


def note(text: str, style: str | None = None) -> None:
    """Progress, or anything else that is not a result."""
    err().print(safe(text, style), soft_wrap=True)


def warn(text: str) -> None:
    note(f"warning: {text}", "yellow")


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2))
