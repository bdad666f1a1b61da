"""Turning the evidence about each case into the gate's result, whatever it was compared with.

A provider error is not evidence for or against a regression. It makes the result incomplete,
unless the answered trials alone confirm a failure.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from whichtool.comparison.gate_result import GateCase, GateCell, GateResult, Suspect
from whichtool.comparison.setup import Change, with_message
from whichtool.comparison.types import ToolChange
from whichtool.features.gate.detectors import DROP_BUDGET
from whichtool.features.gate.evidence import AskTrials, CaseEvidence, is_risky, scores_of
from whichtool.features.gate.tool_checks import (
    ToolsThen,
    never_chosen_tools,
    new_tools,
    tools_gone,
)
from whichtool.loading.held_out import HIDDEN
from whichtool.output.figures import miss_text
from whichtool.scoring.answer_text import answer_text, typical_score
from whichtool.scoring.floors import missed_floors
from whichtool.scoring.rates import rate, replies_in, usage
from whichtool.scoring.risk import marked_risky, reason_with_repairs
from whichtool.scoring.steps import expected_at_failure, step_calls
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.trial import CaseKey, CellKey, TrialKey
from whichtool.util.text import listed, plural


@dataclass(frozen=True)
class Reference:
    """What a run is compared with, a baseline or a commit, and what has changed since."""

    created: str
    commit: str | None
    repeats: int
    tools: ToolsThen
    renamed: Sequence[str]
    """Today's names of the tools that were renamed."""
    changes: Sequence[Change]
    expected: Mapping[CaseKey, Collection[str]]
    """The tools that each case expected then."""
    before: str | None = None
    """`git:REF`, for a commit."""
    tool_changes: Sequence[ToolChange] = ()
    not_asked: int = 0
    whole: Experiment | None = None
    """Today's experiment, if the run may have only some of its cases."""


def gate_result(
    run: Run,
    reference: Reference,
    evidence: Sequence[CaseEvidence],
    p_values: Mapping[CellKey, float],
    tries: int,
    ask: AskTrials,
) -> GateResult:
    """Make the checks that need no detector, and decide the verdict."""
    new = new_tools(run.experiment, reference.tools)
    unchosen = never_chosen_tools(run, new, reference.renamed, evidence, ask)
    gone = tools_gone(run.experiment, reference.tools)
    by_cell = defaultdict(list)
    for case in evidence:
        by_cell[case.key.cell].append(case)
    cells = [_cell_result(cell, cases, p_values.get(cell, 1.0)) for cell, cases in by_cell.items()]
    cases = [case for cell in cells for case in cell.cases]
    has_regressed = any(case.status == "regressed" for case in cases)
    misses = missed_floors(run)
    verdict: Literal["passed", "failed", "incomplete"] = "passed"
    if has_regressed or any(cell.dropped for cell in cells) or misses or gone or unchosen:
        verdict = "failed"
    elif any(cell.errors for cell in cells):
        verdict = "incomplete"
    results = [result for case in evidence for result in case.all_results]
    confirmations = [
        result
        for case in evidence
        for result in (*case.confirmations.values(), *case.confirmations_then.values())
    ]
    findings = {
        "verdict": verdict,
        "created": run.manifest.created,
        "tries": tries,
        "misses": tuple(misses),
        "missed": tuple(map(miss_text, misses)),
        "suspects": (*unchosen, *_find_suspects(cases, gone)),
        "notices": tuple(map(str, run.manifest.notices)),
        "trials": len(results) - len(confirmations),
        "reasks": sum(bool(result.trial.replies) for result in confirmations),
        "cost": usage(replies_in(results)).spent,
        "run": str(run.path) if run.path else None,
        "cells": tuple(cells),
    }
    return result_without_trials(run.experiment, reference).model_copy(update=findings)


def result_without_trials(experiment: Experiment, reference: Reference) -> GateResult:
    """A pass that holds what has changed. It is the whole result if no case had to be asked."""
    return GateResult(
        name=experiment.name,
        verdict="passed",
        created=reference.created,
        before=reference.before,
        baseline_created=reference.created,
        baseline_commit=reference.commit,
        baseline_repeats=reference.repeats,
        tries=0,
        changes=tuple(map(with_message, reference.changes)),
        tool_changes=tuple(reference.tool_changes),
        untested=tuple(_untested(reference.whole or experiment, reference)),
        not_asked=reference.not_asked,
        notices=(),
        trials=0,
        reasks=0,
        cost=0,
        run=None,
        cells=(),
    )


def _untested(experiment: Experiment, reference: Reference) -> Iterator[str]:
    """Name the tools that have lost cases, which could hide a regression, or have none yet."""
    expected_now = {name for case in experiment.cases.values() for name in case.expected_tools()}
    changed = {change.tool for change in reference.tool_changes}
    lost: dict[tuple[str, str], list[str]] = defaultdict(list)
    for change in reference.changes:
        if change.kind == "tools":
            changed.update(change.names)
        elif change.kind == "cases" and change.what in ("removed", "edited"):
            for key in (CaseKey(change.suite or "", case_id) for case_id in change.names):
                for tool in reference.expected.get(key, ()):
                    lost[tool, change.what].append("/".join(key))
    offered = {tool.name for suite in experiment.suites for tool in suite.tools}
    for (tool, what), names in sorted(lost.items(), key=lambda item: item[0][0] not in changed):
        if tool in offered:
            also = ", which was changed too" if tool in changed else ""
            none_left = "" if tool in expected_now else " No case expects it now."
            cases = plural(len(names), "case")
            yield f"{what.capitalize()} {cases} of {tool}{also}: {listed(names, 5)}.{none_left}"
    if lacking := [t for t in new_tools(experiment, reference.tools) if t not in expected_now]:
        noun = "tools" if lacking[1:] else "tool"
        yield f"No selected case expects the new {noun} {listed(lacking, 5)}."


def _cell_result(cell: CellKey, cases: Sequence[CaseEvidence], p_value: float) -> GateCell:
    answered = [case for case in cases if case.then and case.scores]
    now = rate(result for case in answered for result in case.results)
    merged = sum(case.is_represented for case in answered)
    tested = [case for case in answered if not (case.is_represented or case.case.xfail)]
    is_subset = len(tested) < len(answered)
    now_tested = rate(result for case in tested for result in case.results)
    return GateCell(
        variant=cell.variant,
        model=cell.model,
        compared=len(answered),
        merged=merged,
        then=_rate_then(answered) if now else None,
        now=now.value if now else None,
        interval=(now.low, now.high) if now else None,
        p_value=p_value if now else None,
        dropped=p_value <= DROP_BUDGET,
        tested=(_rate_then(tested), now_tested.value) if now_tested and is_subset else None,
        errors=sum(len(case.errors) for case in cases),
        cases=tuple(map(_case_result, cases)),
    )


def _rate_then(cases: Sequence[CaseEvidence]) -> float:
    return sum(case.counts.passed_then for case in cases) / sum(case.trials_then for case in cases)


def _case_result(evidence: CaseEvidence) -> GateCase:
    case, then, scores = evidence.case, evidence.then, evidence.scores
    risky_scores = [score for score in scores if is_risky(score, evidence.writers) or score.risky]
    now = typical_score(risky_scores or scores, passing=False) if scores else None
    calls = step_calls(case, now) if now else ()
    risky_tools = (
        tool
        for score in risky_scores
        for tool in (*marked_risky(score, evidence.writers).risky_tools, *score.risky_tools)
    )

    def count_risky(confirmations: Mapping[TrialKey, Result]) -> int:
        return sum(is_risky(score, evidence.writers) for score in scores_of(confirmations.values()))

    def shown(text: str | None) -> str | None:
        return HIDDEN if case.held_out and text else text

    return GateCase(
        suite=evidence.key.suite,
        case_id=evidence.key.case_id,
        question=HIDDEN if case.held_out else case.question,
        status=evidence.status,
        edit=evidence.edit,
        xfail=case.xfail,
        risky=bool(risky_scores),
        risky_tools=tuple(dict.fromkeys(risky_tools)),
        risky_then=(then.risky if then else 0) + count_risky(evidence.confirmations_then),
        risky_now=len(risky_scores) + count_risky(evidence.confirmations),
        passed_then=then.passed if then else None,
        trials_then=evidence.trials_then if then else None,
        passed_now=sum(score.passed for score in scores),
        trials_now=len(scores),
        reasks=len(evidence.confirmations),
        reasks_passed=sum(score.passed for score in scores_of(evidence.confirmations.values())),
        reasks_passed_then=sum(
            score.passed for score in scores_of(evidence.confirmations_then.values())
        ),
        then=shown(then.did) if then else None,
        now=shown(answer_text(now)) if now else None,
        reason=shown(reason_with_repairs(now) or None) if now else None,
        error=shown(next(iter(evidence.errors), None)),
        expected=tuple(sorted(expected_at_failure(case, now) if now else case.expected_tools())),
        called=tuple(call.name for call in calls if call.offered),
    )


def _find_suspects(cases: Iterable[GateCase], gone: Mapping[CaseKey, list[str]]) -> list[Suspect]:
    """List the tools that are gone, then those that several regressed cases expect or call."""
    cases_by_tool: dict[tuple[str, Literal["gone", "expected", "called"]], set[CaseKey]]
    cases_by_tool = defaultdict(set)
    for key, tools in gone.items():
        for tool in tools:
            cases_by_tool[tool, "gone"].add(key)
    for case in cases:
        key = CaseKey(case.suite, case.case_id)
        if case.status != "regressed" or key in gone:
            continue
        for tool in case.expected:
            cases_by_tool[tool, "expected"].add(key)
        for tool in sorted(set(case.called) - set(case.expected)):
            cases_by_tool[tool, "called"].add(key)
    suspects = (
        Suspect(tool=tool, role=role, cases=tuple(sorted(map("/".join, keys))))
        for (tool, role), keys in cases_by_tool.items()
        if role == "gone" or len(keys) > 1
    )
    return sorted(suspects, key=lambda suspect: (suspect.role != "gone", -len(suspect.cases)))
