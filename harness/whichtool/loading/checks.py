"""Loading the `checks` of an eval file, which define the names that a suite's `$check` uses."""

from collections.abc import Sequence
from pathlib import Path

from whichtool.loading.validation import Diagnostics
from whichtool.scoring.matchers import matcher_of, nested_values
from whichtool.types.suite import Case, Suite
from whichtool.usercode.checks import Checks
from whichtool.usercode.code_digest import code_digest
from whichtool.util.document import Document
from whichtool.util.errors import CheckError, Problem, did_you_mean
from whichtool.util.text import literal


def load_checks(
    sources: dict[str, str],
    doc: Document | None,
    suites: Sequence[Suite],
    diagnostics: Diagnostics,
    python: Path | str | None = None,
) -> Checks | None:
    """`doc` is the eval file, if there is one. Only the checks that a case names are loaded."""
    used: dict[str, tuple[Suite, Case]] = {}
    for suite in suites:
        for case in suite.cases:
            for name in check_names(case):
                used.setdefault(name, (suite, case))
    for name, (suite, case) in used.items():
        if name not in sources:
            message = f"no check {literal(name)}. {_unknown_check_advice(name, sources, doc)}"
            diagnostics.errors.append(Problem(message, suite.path, case.line))
    if not doc or not used:
        return None
    checks = Checks(sources, Path(doc.file).parent, python)
    for name, source in sources.items():
        try:
            if not source.startswith("python:") or source.count(":") < 2:
                raise CheckError(f"write the check {literal(name)} as python:FILE.py:FUNCTION.")
            if name in used:
                checks.load(name)
        except CheckError as error:
            diagnostics.errors.append(doc.problem(["checks", name], str(error)))
    return checks


def _unknown_check_advice(name: str, sources: dict[str, str], doc: Document | None) -> str:
    entry = f"`checks: {{{name}: python:FILE.py:FUNCTION}}`"
    if not doc:
        return f"A suite cannot run code. Name this suite in an eval file that has {entry}."
    return did_you_mean(name, sources) if sources else f"Add {entry} to {doc.file}."


def check_digests(
    sources: dict[str, str], doc: Document | None, python: Path | str | None = None
) -> dict[str, str]:
    """A hash of each check's code, by which a later command notices an edit."""
    folder = Path(doc.file if doc else "").parent
    # A check may import the tools' module, and a new description there is no edit to the check.
    return {
        name: code_digest(source, folder, python, docstrings=False)
        for name, source in sources.items()
    }


def check_names(case: Case) -> list[str]:
    args = [call.args for answer in case.expect for call in answer]
    return [part["$check"] for part in nested_values(args) if matcher_of(part) == "$check"]
