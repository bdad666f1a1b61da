"""The stored result of a gate, `gate.json`.

The gate writes it and `history` reads it, which is why it is not in `features/gate`. In field
names, `then` is the baseline and `now` is the gated run.
"""

from pathlib import Path
from typing import Literal

from whichtool.comparison.setup import Change
from whichtool.store import runs
from whichtool.store.versioned import read_result
from whichtool.types.base import Frozen
from whichtool.types.score import MissedThreshold
from whichtool.types.trial import Trial

CaseStatus = Literal[
    "regressed", "recovered", "lower", "improved", "steady", "error", "new", "edited", "unfit"
]
"""
- `regressed`: it mostly passed at baseline, and now failed every trial and every re-ask.
- `recovered`: it failed every trial, and then passed a re-ask.
- `lower`: it passed less often than at baseline, which alone is no evidence of a regression.
- `improved`: it never passed at baseline, and now passed every trial.
- `steady`: none of the above.
- `error`: a provider error left it without an answer that it needs.
- `new`, `edited` and `unfit`: it cannot be compared with the baseline.
"""


class GateCase(Frozen):
    """One case on one variant and model."""

    suite: str
    case_id: str
    question: str
    status: CaseStatus
    passed_then: int | None = None
    passed_now: int
    trials_now: int
    """How many trials were answered, not counting re-asks."""
    reasks: int = 0
    then: str | None = None
    """What the model did at baseline."""
    now: str | None = None
    """What the model did in this run: a failing answer, if there was one."""
    reason: str | None = None
    error: str | None = None
    expected: tuple[str, ...] = ()
    """The tools that the case expects."""
    called: tuple[str, ...] = ()
    """The tools that were called in the answer `now`."""


class Suspect(Frozen):
    """A tool that several regressed cases share, or one that is gone."""

    tool: str
    role: Literal["gone", "expected", "called"]
    """`called` means that the tool was called in place of the one that the cases expect."""
    cases: tuple[str, ...]
    """The cases, each as `suite/id`."""


class GateCell(Frozen):
    """One variant on one model."""

    variant: str
    model: str
    compared: int
    """How many cases are in the baseline, unedited, and answered in this run."""
    merged: int = 0
    """How many of them are left out of `p_value`, which takes one case from each group."""
    then: float | None
    """The pass rate of the compared cases at baseline."""
    now: float | None
    """Their pass rate in this run, not counting re-asks."""
    interval: tuple[float, float] | None
    """The 95% interval of `now`."""
    p_value: float | None
    """The one-sided p-value of a drop in the pass rate, Holm-adjusted over the cells."""
    dropped: bool
    errors: int
    """How many trials and re-asks ended in a provider error."""
    cases: tuple[GateCase, ...]


class GateResult(Frozen):
    """The result of `whichtool gate`."""

    version: Literal[1] = 1
    name: str
    verdict: Literal["passed", "failed", "incomplete"]
    created: str
    baseline_created: str
    baseline_commit: str | None
    baseline_repeats: int
    tries: int
    """How many re-asks in a row a case that always passed must fail to count as regressed."""
    misses: tuple[MissedThreshold, ...] = ()
    """Forbidden calls, and floors that are missed even if every unanswered trial had passed."""
    missed: tuple[str, ...] = ()
    """A sentence for each of `misses`."""
    suspects: tuple[Suspect, ...] = ()
    """Tools that are gone, then those shared by the most cases."""
    changes: tuple[Change, ...]
    notices: tuple[str, ...]
    trials: int
    reasks: int
    cost: float | None
    """US dollars for the trials and the re-asks. None when any part is unknown."""
    run: str | None
    """The folder of the gated run."""
    cells: tuple[GateCell, ...]

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "incomplete": 3}[self.verdict]

    def cases_with_status(self, *statuses: CaseStatus) -> list[tuple[GateCell, GateCase]]:
        """List the cases that have any of these statuses, each with its cell."""
        pairs = ((cell, case) for cell in self.cells for case in cell.cases)
        return [(cell, case) for cell, case in pairs if case.status in statuses]


GATE_FILE = "gate.json"
REASKS_FOLDER = "reasks"
"""The subfolder of the run that holds the trials of the re-asks."""


def read_gate(folder: Path) -> GateResult | None:
    """Return None if the run was not made by a gate."""
    return read_result(folder / GATE_FILE, GateResult)


def read_reasks(folder: Path) -> list[Trial]:
    if not (folder / REASKS_FOLDER / runs.TRIALS).is_file():
        return []
    return list(runs.read_trials(folder / REASKS_FOLDER).values())
