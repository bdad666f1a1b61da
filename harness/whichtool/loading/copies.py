"""Refusing to test a copy of tools in place of their source, which may have changed since."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from whichtool.types.suite import Suite
from whichtool.types.view import View
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text

# Tool files written before the key `copy_of` existed have this comment instead.
_INIT_COMMENT = re.compile(
    r"^# A copy of the tools in (.+?)\r?\n# Only the suite by itself reads it\.", re.MULTILINE
)


def copied_source(tool_files: Iterable[str]) -> str:
    """The live source that a comment in one of these files says it is a copy of, if any."""
    texts = (read_text(Path(file)) for file in tool_files if Path(file).is_file())
    return next((found[1] for text in texts if (found := _INIT_COMMENT.search(text))), "")


def copy_problem(source: str, suite_file: str | None) -> Problem:
    message = (
        f"its tools are a copy of {source}, which may have changed since, and a suite cannot read "
        "that source itself. Run an eval file that lists the source under `tools:`, or pass it "
        "with --tools. To test the copy, pass the copy's file instead."
    )
    return Problem(message, suite_file)


def refuse_copies(suites: Sequence[Suite], views: Sequence[View]) -> None:
    """Raise if a view shows a suite's copied tools, and not another version in their place."""
    shown = {view.suite for view in views if view.version is None and view.case_id is None}
    copies = [suite for suite in suites if suite.origin.copy_of and suite.name in shown]
    if copies:
        raise InputError(*(copy_problem(suite.origin.copy_of, suite.path) for suite in copies))
