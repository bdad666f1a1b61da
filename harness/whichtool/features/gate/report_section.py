"""What a gate's verdict adds to the report of its run."""

from collections.abc import Mapping, Sequence

from whichtool.comparison.gate_result import (
    CaseStatus,
    GateCell,
    GateResult,
    read_confirmations,
    read_gate,
)
from whichtool.engine.results import score_trials
from whichtool.features.gate import wording
from whichtool.report.extensions import TopSection
from whichtool.report.links import CaseMark, TrialGroup
from whichtool.scoring.rates import group_results
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.trial import CaseInCell, CaseKey, CellKey
from whichtool.util.errors import InputError

_TEMPLATE = "features/gate/templates/gate.html.j2"
_STATUS_MARKS: dict[CaseStatus, tuple[str, str]] = {
    "regressed": ("regressed", "bad"),
    "error": ("not answered", "warn"),
    "lower": ("passed less often", "warn"),
    "recovered": ("cleared by confirmation runs", "warn"),
    "improved": ("newly passing", "good"),
    "xpassed": ("passed despite xfail", "good"),
    "xfailed": ("known failure", "plain"),
    "new": ("new", "plain"),
    "edited": ("edited", "plain"),
    "unfit": ("not expressible with the tools", "plain"),
    "unreached": ("not affected by a change", "plain"),
}
"""The label and the tone of each status. The explorer lists cases in this order."""


def gate_section(run: Run) -> TopSection:
    """The top of the report, for a run whose folder holds a gate's verdict."""
    try:
        if run.path is None or (gate := read_gate(run.path)) is None:
            return TopSection()
    except InputError as error:
        return TopSection(_TEMPLATE, {"gate": None, "warning": str(error)})
    results = group_results(run.results, lambda trial: trial.key.case_in_cell)
    confirmations = (
        trial for trial in read_confirmations(run.path) if trial.key.case_in_cell in results
    )
    warning = _outdated_warning(gate, results)
    return TopSection(
        _TEMPLATE,
        {"gate": gate, "warning": warning, "advice": wording.advice(gate), "gate_words": wording},
        title=f"Gate {gate.verdict}",
        terminal_line=f"{wording.headline(gate)} {warning}".strip(),
        replaces_findings=True,
        groups={
            f"gate-{number}": _cell_trials(gate, cell, run)
            for number, cell in enumerate(gate.cells, 1)
        },
        confirmations=tuple(score_trials(run.experiment, confirmations)),
        passed_before={
            CaseKey(case.suite, case.case_id)
            for cell in gate.cells
            for case in cell.cases
            if case.passed_then
        },
        held_out_note=wording.held_out_sentence(gate),
    )


def _outdated_warning(gate: GateResult, results: Mapping[CaseInCell, Sequence[Result]]) -> str:
    """Empty unless the run was resumed or scored differently after the verdict was stored."""
    differing = 0
    for cell in gate.cells:
        for case in cell.cases:
            key = CaseInCell(case.suite, case.case_id, cell.variant, cell.model)
            if key not in results:  # It is held out.
                continue
            passes = [result.score.passed for result in results[key] if result.score]
            differing += (sum(passes), len(passes)) != (case.passed_now, case.trials_now)
    if not differing:
        return ""
    return (
        f"Since this verdict, {differing:,} of its cases were answered or scored differently. "
        "Run the gate again for a new verdict."
    )


def _cell_trials(gate: GateResult, cell: GateCell, run: Run) -> TrialGroup:
    cases = {CaseKey(case.suite, case.case_id): case for case in cell.cases}
    cases = {key: case for key, case in cases.items() if key in run.experiment.cases}
    marks = [
        CaseMark(name, tone, [key for key, case in cases.items() if case.status == status])
        for status, (name, tone) in _STATUS_MARKS.items()
    ]
    steady = {key: case for key, case in cases.items() if case.status == "steady"}
    passing = [key for key, case in steady.items() if case.passed_now == case.trials_now]
    failing = [key for key, case in steady.items() if not case.passed_now]
    marks += [
        CaseMark("still failing", "warn", failing),
        CaseMark("passed only some repeats", "plain", steady.keys() - {*passing, *failing}),
        CaseMark("passing", "good", passing),
    ]
    notes = {
        key: f"The answer at {gate.before or 'baseline'} was: {case.then}."
        + (f" The case {passes}." if (passes := wording.passes_text(gate, case)) else "")
        for key, case in cases.items()
        if case.then
    }
    title = f"the gate's {cell.variant} on {cell.model}" if len(gate.cells) > 1 else "the gate"
    return TrialGroup(title, {CellKey(cell.variant, cell.model): "now"}, cases, marks, notes)
