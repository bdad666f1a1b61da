"""Rules on a suite's cases: coverage, duplicates, tools that search misses, and load warnings."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from whichtool.features.lint.lines import LineFinder
from whichtool.features.lint.rules import Finding
from whichtool.features.lint.tools import tool_findings
from whichtool.loading.expectations import RejectedExpectation
from whichtool.types.suite import Case, Step, Suite
from whichtool.util.errors import Problem
from whichtool.util.text import digest, listed, literal, plural
from whichtool.variants.ranking import ranking_of


def suite_findings(suite: Suite, partial: bool = False) -> Iterator[Finding]:
    """The findings in a suite and in its tools. `partial` is as for `tool_findings`."""
    lines = LineFinder(suite.places)
    offers = {case.offer: suite.tools_for(case) for case in suite.cases if case.tools is None}
    yield from tool_findings(suite.tools, lines, partial, offers.values())
    yield from _case_tool_findings(suite, lines)
    yield from _coverage_findings(suite)
    yield from duplicate_findings(suite)
    yield from search_findings(suite)
    yield from _load_warnings(suite)


def loader_finding(problem: Problem, otherwise: str = "load-warning") -> Finding:
    return Finding(problem.code or otherwise, problem.message, problem.file, problem.line)


def _load_warnings(suite: Suite) -> Iterator[Finding]:
    by_line = defaultdict(list)
    for case in suite.cases:
        by_line[case.line].append(case)
    for problem in suite.warnings:
        finding = loader_finding(problem)
        if isinstance(problem, RejectedExpectation) and (call := problem.call):
            on_line = by_line[problem.case_line]
            # A JSON file may hold all its cases on one line.
            cases = [c for c in on_line if any(call in answer for answer in c.expect)] or on_line
            finding = replace(
                finding,
                message=finding.message.removeprefix(f"{call.tool}: "),
                tool=call.tool,
                parameter=problem.parameter,
                case_id=cases[0].id if cases else None,
            )
        yield finding


def _case_tool_findings(suite: Suite, lines: LineFinder) -> Iterator[Finding]:
    """Lint the tools that cases define. A tool that many cases define is reported at the first."""
    seen = set()
    for case in suite.cases:
        case_lines = lines.of({tool.name: (suite.path, case.line) for tool in case.tools or ()})
        for finding in tool_findings(case.tools or (), case_lines, partial=True):
            if (key := (finding.code, finding.tool, finding.message)) not in seen:
                seen.add(key)
                yield finding


def _coverage_findings(suite: Suite) -> Iterator[Finding]:
    shared = [case for case in suite.cases if case.tools is None]
    covered = {name for case in shared for name in (*case.expected_tools(), *case.allow)}
    # A tool that every case forbids is there as a decoy, so it is tested too.
    if shared:
        covered |= {t.name for t in suite.tools if all(t.name in case.forbid for case in shared)}
    for tool in suite.tools:
        if tool.name not in covered:
            file, line = suite.places.get(tool.name, (suite.path, None))
            message = f"no case in the suite {suite.name} expects this tool"
            yield Finding("uncovered-tool", message, file, line, tool.name)
    answers = ([step.expect for step in case.steps] or [case.expect] for case in suite.cases)
    if not any(((),) in step_answers for step_answers in answers):
        message = "every case expects a tool call, so unnecessary calls are not tested"
        yield Finding("no-silent-case", message, suite.path, suite.cases[0].line)


_ToolNames = tuple[str, ...]


def duplicate_findings(suite: Suite) -> Iterator[Finding]:
    """Cases with the same question: copies and conflicts. Branches of one task are neither."""
    branches: dict[str, list[Case]] = defaultdict(list)
    for case in suite.cases:
        setting = case.model_dump(include={"system", "history", "tools", "offer", "allow"})
        question = " ".join(case.question.casefold().split()).rstrip(".?!。？！ ")
        earlier = branches[digest([question, setting])]
        for other in earlier:
            if code := _duplicate_code(case, other):
                message = f"{literal(case.id)} asks the same question as {literal(other.id)}"
                message += f" on line {other.line}" if other.line else ""
                message += ", but expects other tools" if code == "conflicting-cases" else ""
                yield Finding(code, message, suite.path, case.line, case_id=case.id)
                break
        else:
            earlier.append(case)


def _duplicate_code(later: Case, earlier: Case) -> str | None:
    """The rule that two cases with the same question break.

    None if they are branches: the model is told something that distinguishes them before their
    expected answers differ.
    """
    steps = [case.steps or (Step(expect=case.expect),) for case in (later, earlier)]
    for number, pair in enumerate(zip(*steps, strict=False), 1):
        ours, theirs = map(_feedback_by_answer, pair)
        if not (shared := ours.keys() & theirs.keys()):
            if any(_can_branch(later, a, earlier, b) for a in ours for b in theirs):
                return None
            return "conflicting-cases"
        if number < min(map(len, steps)) and any(ours[names] != theirs[names] for names in shared):
            return None
    return "duplicate-question"


def _feedback_by_answer(step: Step) -> dict[_ToolNames, list[str]]:
    """For the tools of each acceptable answer, what the model is sent next."""
    found = {}
    for answer in step.expect:
        calls = sorted(
            (call.tool, step.result(n) if step.results else "") for n, call in enumerate(answer)
        )
        found[tuple(tool for tool, _ in calls)] = [result for _, result in calls] or [step.user]
    return found


def _can_branch(case_a: Case, names_a: _ToolNames, case_b: Case, names_b: _ToolNames) -> bool:
    """Whether some reply is right for both, though it does not complete both answers."""

    def leads_into(names: _ToolNames, case: Case, answer: _ToolNames) -> bool:
        allowed = case.allow.keys() - case.forbid
        rest = Counter(name for name in names if name not in allowed or name in answer)
        begins = case.steps and rest <= Counter(answer)
        return bool(names) and bool(not rest or begins or rest == Counter(answer))

    in_turn = case_a.steps and case_b.steps and set(names_a) & set(names_b)
    return (
        bool(in_turn)
        or leads_into(names_a, case_b, names_b)
        or leads_into(names_b, case_a, names_a)
    )


SEARCH_RESULTS = 5
MIN_TOOLS_FOR_SEARCH = 20
"""Search is not checked with fewer tools: showing all is cheap, and the top five are many."""


def search_findings(suite: Suite) -> Iterator[Finding]:
    """Expected tools that a keyword search for the case's question does not rank near the top."""
    missed: dict[str, list[tuple[Case, tuple[str, ...]]]] = defaultdict(list)
    for case in suite.cases:
        tools = suite.tools_for(case)
        if skills := {tool.name for tool in tools if tool.is_skill}:  # No host hides a skill.
            tools = tuple(tool for tool in tools if not tool.is_skill)
        # Only the first step is checked, as a model searches for later ones in other words.
        answers = case.steps[0].expect if case.steps else case.expect
        if len(tools) >= MIN_TOOLS_FOR_SEARCH:
            best = ranking_of(tools).best_for_case(case, SEARCH_RESULTS)
            lacking = (
                {call.tool for call in answer}.difference(best, case.history_tools(), skills)
                for answer in answers
            )
            nearest: set[str] = min(lacking, key=len)
            for name in sorted(nearest):
                missed[name].append((case, best))
    for name, misses in missed.items():
        (case, best), total = misses[0], sum(name in c.expected_tools() for c in suite.cases)
        message = (
            f"a tool search does not rank it in the top {SEARCH_RESULTS} for {len(misses):,} of "
            f"its {plural(total, 'question')}. For {literal(case.last_user_message, 80)}, it "
            f"finds {listed(best, 3)}"
        )
        file, line = suite.places.get(name, (suite.path, case.line))
        yield Finding("hard-to-find", message, file, line, name, case_id=case.id)
