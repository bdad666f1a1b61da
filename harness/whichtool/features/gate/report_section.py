"""What a gate's verdict adds to the report of its run."""

from dataclasses import dataclass

from whichtool.comparison.gate_result import CaseStatus, Gate, GateCell, read_gate, read_reasks
from whichtool.engine.results import score_trials
from whichtool.report.groups import Group, Mark
from whichtool.scoring.rates import group_results
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.trial import CaseInCell, CaseKey, CellKey
from whichtool.util.errors import InputError

MARKS: dict[CaseStatus, tuple[str, str]] = {
    "regressed": ("regressed", "bad"),
    "error": ("not answered", "warn"),
    "lower": ("passed less often", "warn"),
    "recovered": ("passed when asked again", "warn"),
    "improved": ("improved", "good"),
    "new": ("new", "plain"),
    "edited": ("edited", "plain"),
    "unfit": ("unfit for the tools", "plain"),
    "steady": ("steady", "plain"),
}
"""Each status in words, with its tone. Harm comes first."""


@dataclass(frozen=True)
class Gated:
    gate: Gate | None = None
    reasks: tuple[Result, ...] = ()
    doubt: str = ""
    """Why the verdict is missing, or may not be that of the trials as they stand."""

    def groups(self) -> dict[str, Group]:
        if (gate := self.gate) is None:
            return {}
        return {f"gate-{n}": _group(gate, cell) for n, cell in enumerate(gate.cells, 1)}


def gated(run: Run) -> Gated:
    """Empty unless the run's folder holds a gate's verdict."""
    try:
        if run.path is None or (gate := read_gate(run.path)) is None:
            return Gated()
    except InputError as error:
        return Gated(doubt=str(error))
    known = group_results(run.results, lambda trial: trial.key.case_in_cell)
    reasks = (trial for trial in read_reasks(run.path) if trial.key.case_in_cell in known)
    differing = 0
    for cell in gate.cells:
        for case in cell.cases:
            key = CaseInCell(case.suite, case.case_id, cell.variant, cell.model)
            passes = [result.score.passed for result in known.get(key, ()) if result.score]
            differing += (sum(passes), len(passes)) != (case.passed_now, case.trials_now)
    doubt = (
        f"Since this verdict, {differing:,} of its cases were answered or scored differently. "
        "Run the gate with --resume on this folder to judge them again."
    )
    return Gated(gate, tuple(score_trials(run.experiment, reasks)), doubt if differing else "")


def _group(gate: Gate, cell: GateCell) -> Group:
    cases = {CaseKey(case.suite, case.case_id): case for case in cell.cases}
    marks = [
        Mark(name, tone, [key for key, case in cases.items() if case.status == status])
        for status, (name, tone) in MARKS.items()
    ]
    notes = {
        key: f"At baseline it passed {case.passed_then} of {gate.baseline_repeats}: {case.then}"
        for key, case in cases.items()
        if case.then
    }
    title = f"the gate's {cell.variant} on {cell.model}" if gate.cells[1:] else "the gate"
    return Group(title, {CellKey(cell.variant, cell.model): "now"}, cases, marks, notes)
