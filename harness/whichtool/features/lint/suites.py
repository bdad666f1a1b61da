"""Rules on a suite's cases."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from whichtool.features.lint.duplicates import duplicates
from whichtool.features.lint.hosts import unfindable
from whichtool.features.lint.lines import LineFinder
from whichtool.features.lint.rules import Finding
from whichtool.features.lint.tools import tool_findings
from whichtool.loading.expectations import Rejected
from whichtool.types.suite import Suite
from whichtool.util.errors import Problem


def suite_findings(suite: Suite, partial: bool = False) -> Iterator[Finding]:
    """Those of its tools too. `partial` is as for `tool_findings`."""
    lines = LineFinder(suite.places)
    yield from tool_findings(suite.tools, lines, partial)
    yield from _own_tools(suite, lines)
    yield from _coverage(suite)
    yield from duplicates(suite)
    yield from unfindable(suite)
    yield from _load_warnings(suite)


def loader_finding(problem: Problem, otherwise: str = "load-warning") -> Finding:
    return Finding(problem.code or otherwise, problem.message, problem.file, problem.line)


def _load_warnings(suite: Suite) -> Iterator[Finding]:
    by_line = defaultdict(list)
    for case in suite.cases:
        by_line[case.line].append(case)
    for problem in suite.warnings:
        finding = loader_finding(problem)
        if isinstance(problem, Rejected) and (call := problem.call):
            cases = by_line[problem.case_line]
            # A JSON file may hold all its cases on one line.
            cases = [case for case in cases if any(call in each for each in case.expect)] or cases
            finding = replace(
                finding,
                message=finding.message.removeprefix(f"{call.tool}: "),
                tool=call.tool,
                parameter=problem.parameter,
                case_id=cases[0].id if cases else None,
            )
        yield finding


def _own_tools(suite: Suite, lines: LineFinder) -> Iterator[Finding]:
    """A tool that many cases bring is reported at the first."""
    seen = set()
    for case in suite.cases:
        own = lines.of({tool.name: (suite.path, case.line) for tool in case.tools or ()})
        for finding in tool_findings(case.tools or (), own, partial=True):
            if (key := (finding.code, finding.tool, finding.message)) not in seen:
                seen.add(key)
                yield finding


def _coverage(suite: Suite) -> Iterator[Finding]:
    shared = [case for case in suite.cases if case.tools is None]
    covered = {name for case in shared for name in (*case.expected_tools(), *case.allow)}
    # A tool that every case forbids is there as a decoy, so it is tested too.
    if shared:
        covered |= {t.name for t in suite.tools if all(t.name in case.forbid for case in shared)}
    for tool in suite.tools:
        if tool.name not in covered:
            file, line = suite.places.get(tool.name, (suite.path, None))
            message = f"no case of the suite {suite.name} expects it"
            yield Finding("uncovered-tool", message, file, line, tool.name)
    answers = ([step.expect for step in case.steps] or [case.expect] for case in suite.cases)
    if not any(((),) in each for each in answers):
        message = "no case expects silence, so a model that always calls a tool loses nothing"
        yield Finding("no-silent-case", message, suite.path, suite.cases[0].line)
