"""The gate's judgement of one night: what `gate.json` holds."""

from pathlib import Path
from typing import Literal

from whichtool.comparison.setup import Change
from whichtool.store import runs
from whichtool.store.results import read_result
from whichtool.types.base import Frozen
from whichtool.types.score import Miss
from whichtool.types.trial import Trial

CaseStatus = Literal[
    "regressed", "recovered", "lower", "improved", "steady", "error", "new", "edited", "unfit"
]
NOT_COMPARED: tuple[CaseStatus, ...] = ("new", "edited", "unfit")


class GateCase(Frozen):
    """One case on one variant and model."""

    suite: str
    case_id: str
    question: str
    status: CaseStatus
    """`regressed` mostly passed and now failed every try; `recovered` passed a re-ask; `lower`
    passed less often, which alone is no evidence; `improved` never passed and now always did;
    `error` lacks an answer that it needs. `new`, `edited` and `unfit` are not compared."""
    passed_then: int | None = None
    passed_now: int
    trials_now: int
    """Those that were answered, without re-asks."""
    reasks: int = 0
    then: str | None = None
    """What the model did at baseline."""
    now: str | None = None
    """What it did tonight; a failing answer if there was any."""
    reason: str | None = None
    error: str | None = None
    expected: tuple[str, ...] = ()
    """The tools that it expects."""
    called: tuple[str, ...] = ()
    """The tools in `now`."""


class Suspect(Frozen):
    """A tool that several regressed cases share, or one that is gone."""

    tool: str
    role: Literal["gone", "expected", "called"]
    """`called`: it was called in place of what they expect."""
    cases: tuple[str, ...]
    """As `suite/id`."""


class GateCell(Frozen):
    """One variant on one model."""

    variant: str
    model: str
    compared: int
    """Cases that are unedited, in the baseline, and answered tonight."""
    merged: int = 0
    """How many of them open with the same request as another, and are left out of `p_value`."""
    then: float | None
    """The pass rate of the compared cases at baseline."""
    now: float | None
    """Their pass rate tonight, without re-asks."""
    interval: tuple[float, float] | None
    """The 95% interval of `now`."""
    p_value: float | None
    """Of a broad drop: one-sided, and Holm-adjusted over the cells."""
    dropped: bool
    errors: int
    """Trials and re-asks that ended in a provider error."""
    cases: tuple[GateCase, ...]


class Gate(Frozen):
    """What `whichtool gate` found."""

    version: Literal[1] = 1
    name: str
    verdict: Literal["passed", "failed", "incomplete"]
    created: str
    baseline_created: str
    baseline_commit: str | None
    baseline_repeats: int
    tries: int
    """Re-asks in a row that a case that always passed must fail to have regressed."""
    misses: tuple[Miss, ...] = ()
    """Floors missed and forbidden calls, whatever any unanswered trial would have said."""
    missed: tuple[str, ...] = ()
    """The same in words."""
    suspects: tuple[Suspect, ...] = ()
    """Tools that are gone, then those shared by the most cases."""
    changes: tuple[Change, ...]
    notices: tuple[str, ...]
    trials: int
    reasks: int
    cost: float | None
    """US dollars for the trials and the re-asks. None when any part is unknown."""
    run: str | None
    """The folder of tonight's run."""
    cells: tuple[GateCell, ...]

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "incomplete": 3}[self.verdict]

    def having(self, *statuses: CaseStatus) -> list[tuple[GateCell, GateCase]]:
        """The cases with any of these statuses, each with its cell."""
        pairs = ((cell, case) for cell in self.cells for case in cell.cases)
        return [(cell, case) for cell, case in pairs if case.status in statuses]


FILE_NAME = "gate.json"
REASKS = "reasks"


def read_gate(folder: Path) -> Gate | None:
    """None if the run was not a gate's."""
    return read_result(folder / FILE_NAME, Gate)


def read_reasks(folder: Path) -> list[Trial]:
    if not (folder / REASKS / runs.TRIALS).is_file():
        return []
    return list(runs.read_trials(folder / REASKS).values())
