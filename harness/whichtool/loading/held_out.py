"""Reading a suite's held-out cases, in such a way that no id or message gives their text away.

A held-out file has only cases. They are read as if they stood at the end of their suite, so an edit
of the suite's tools or prompt reaches them too.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from whichtool.loading.tools import WORKING_TREE
from whichtool.loading.validation import Diagnostics, file_body, parse_model
from whichtool.types.files import HeldOutFile
from whichtool.types.suite import Case, HeldOutSet
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import resolve_from
from whichtool.util.text import digest
from whichtool.wire.untyped import as_dict, as_list

HIDDEN = "(held out)"
"""What output shows in place of a held-out case's question, call or reason."""


class HeldOutCases(NamedTuple):
    doc: Document
    set: HeldOutSet


def is_held_out_file(doc: Document) -> bool:
    return "held_out_id" in as_dict(doc.data)


def held_out_id(name: str) -> str:
    """The id or group that a held-out case is known by. The written one may repeat its question."""
    return f"held-out-{digest(name)[:10]}"


def as_held_out(case: Case) -> Case:
    changes = {
        "id": held_out_id(case.id),
        "group": case.group and held_out_id(case.group),
        "xfail": case.xfail and HIDDEN,
        "held_out": True,
        "line": None,
    }
    return case.model_copy(update=changes)


def held_out_path(suite: Document) -> Path | None:
    name = as_dict(suite.data).get("held_out")
    return resolve_from(Path(suite.file).parent, name) if name and isinstance(name, str) else None


def read_held_out(
    suite: Document, read: Callable[[Path], Document] = WORKING_TREE
) -> HeldOutCases | None:
    """The file that the suite names under `held_out`, if it names one."""
    if (path := held_out_path(suite)) is None:
        return None
    diagnostics = Diagnostics()
    with diagnostics.collecting():
        doc = diagnostics.add(read(path))
        if not is_held_out_file(doc):
            message = (
                "is not a file of held-out cases, as it has no `held_out_id`. Set `held_out` to a "
                "file that `whichtool split` wrote."
            )
            raise InputError(Problem(message, str(path)))
        body = parse_model(HeldOutFile, file_body(doc, "cases"), doc, [], diagnostics)
    if diagnostics.errors or body is None:
        raise InputError(
            *(
                error if error.line is None else concealed_problem(error, str(path))
                for error in diagnostics.errors
            )
        )
    return HeldOutCases(doc, HeldOutSet(id=body.held_out_id, path=path, cases=len(body.cases)))


def with_held_out_cases(
    suite: Document, read: Callable[[Path], Document] = WORKING_TREE
) -> Document:
    """The suite's document with its held-out cases appended, under their written ids."""
    held_out = read_held_out(suite, read)
    return suite.with_items_of(held_out.doc, "cases") if held_out else suite


def concealed_problem(problem: Problem, file: str) -> Problem:
    """A problem in a held-out file, without its message unless that only names a tool."""
    if os.environ.get("WHICHTOOL_SHOW_HELD_OUT") or problem.message.startswith('no tool "'):
        return Problem(problem.message, file, problem.line)
    message = (
        "this held-out case is not valid, or does not fit the tools. The details are hidden, as "
        "they may quote it. Undo any change to a tool's parameters, or have someone who does not "
        "edit the tools fix the case: see docs/coding-agents.md."
    )
    return Problem(message, file, problem.line)


def concealed_problems(problems: Iterable[Problem], file: str) -> list[Problem]:
    return list(dict.fromkeys(concealed_problem(problem, file) for problem in problems))


def case_count(doc: Document) -> int:
    return len(as_list(as_dict(doc.data).get("cases")))
