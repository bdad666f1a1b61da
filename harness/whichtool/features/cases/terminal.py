"""The output of `whichtool import`, which fits one screen however much was left out."""

from whichtool.features.cases.api import Imported
from whichtool.features.cases.readers.base import one_per_reason
from whichtool.features.cases.suite import LOG_WARNINGS
from whichtool.output.console import note, print_line
from whichtool.types.base import Json
from whichtool.util.screen_size import fitting, fitting_with_rest, lines_left
from whichtool.util.text import plural

_FIRST_REASONS = 3
_EXAMPLES_HEADING = "Check that these cases were read as you meant them:"


def print_imported(imported: Imported, next_step: str) -> None:
    """The warnings get the room that one example leaves, and more examples get the rest."""
    count = plural(imported.count, "tool" if imported.kind == "tools" else "case")
    left_out = f", and left out {imported.left_out:,}" if imported.left_out else ""
    answer = f"Wrote {count} to {imported.path}{left_out}."
    if imported.secrets:
        answer += f" Replaced {plural(imported.secrets, 'secret')} with placeholders."
    lead = [answer, f"Next: {next_step}"]
    examples = [f"  {example}" for example in imported.examples]
    heading = [_EXAMPLES_HEADING] if examples else []
    warnings = _warning_lines(imported, lines_left([*lead, *heading, *examples[:1]]))
    print_line(lead[0], "bold")
    for line in (*lead[1:], *heading, *fitting(examples, lines_left([*lead, *heading, *warnings]))):
        print_line(line)
    for line in warnings:
        note(line, "yellow")


def print_warnings(imported: Imported) -> None:
    for line in _warning_lines(imported, lines_left([])):
        note(line, "yellow")


def _warning_lines(imported: Imported, room: int) -> list[str]:
    """What concerns the whole suite comes before what concerns one line of the source."""
    reasons = one_per_reason(imported.skipped)
    warnings = imported.warnings
    problems = [
        *(problem for problem in warnings if problem.message in LOG_WARNINGS),
        *reasons[:_FIRST_REASONS],
        *(problem for problem in warnings if problem.line is None),
        *reasons[_FIRST_REASONS:],
        *warnings,
    ]
    lines = [f"warning: {problem}" for problem in dict.fromkeys(problems)]
    return fitting_with_rest(lines, room, _rest)


def _rest(count: int) -> str:
    return f"And {plural(count, 'more warning')}. The output of import --json lists them all."


def imported_json(imported: Imported) -> Json:
    lists = {key: getattr(imported, key) for key in ("skipped", "warnings", "examples")}
    return {
        "version": 1,
        "path": str(imported.path),
        "kind": imported.kind,
        "count": imported.count,
        "secrets": imported.secrets,
        "left_out": imported.left_out,
    } | {key: list(map(str, problems)) for key, problems in lists.items()}
