"""The `checks` of an eval file, which are all that gives a suite's `$check` a meaning."""

from collections.abc import Sequence
from pathlib import Path

from whichtool.loading.shape import Diagnostics
from whichtool.scoring.matchers import matcher_of, parts
from whichtool.types.suite import Case, Suite
from whichtool.usercode.checks import Checks
from whichtool.usercode.live import code_digest
from whichtool.util.document import Document
from whichtool.util.errors import CheckError, Problem, did_you_mean
from whichtool.util.text import literal


def load_checks(
    sources: dict[str, str], doc: Document | None, suites: Sequence[Suite], found: Diagnostics
) -> Checks | None:
    """`doc` is the eval file, if there is one. Only the checks that a case names are loaded."""
    used = dict.fromkeys(
        name for suite in suites for case in suite.cases for name in check_names(case)
    )
    for name in used.keys() - sources.keys():
        suite, case = next((s, c) for s in suites for c in s.cases if name in check_names(c))
        entry = f"`checks: {{{name}: python:FILE.py:FUNCTION}}`"
        advice = f"A suite cannot run code. Name this suite in an eval file that has {entry}."
        if doc:
            advice = did_you_mean(name, sources) if sources else f"Add {entry} to {doc.file}."
        found.errors.append(Problem(f"no check {literal(name)}. {advice}", suite.path, case.line))
    if not doc or not used:
        return None
    checks = Checks(sources, Path(doc.file).parent)
    for name, source in sources.items():
        try:
            if not source.startswith("python:") or source.count(":") < 2:
                raise CheckError(f"write the check {literal(name)} as python:FILE.py:FUNCTION.")
            if name in used:
                checks.load(name)
        except CheckError as error:
            found.errors.append(doc.problem(["checks", name], str(error)))
    return checks


def check_digests(sources: dict[str, str], doc: Document | None) -> dict[str, str]:
    folder = Path(doc.file if doc else "").parent
    return {name: code_digest(source, folder) for name, source in sources.items()}


def check_names(case: Case) -> list[str]:
    args = [call.args for answer in case.expect for call in answer]
    return [part["$check"] for part in parts(args) if matcher_of(part) == "$check"]
