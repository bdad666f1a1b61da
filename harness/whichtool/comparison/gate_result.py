"""The stored result of a gate, `gate.json`.

The gate writes it and `history` reads it, which is why it is not in `features/gate`. In field
names, `then` is the baseline or the commit, `now` is the gated run, and `reasks` are
confirmation runs.
"""

from pathlib import Path
from typing import Literal

from whichtool.comparison.setup import Change
from whichtool.comparison.types import ToolChange
from whichtool.loading.held_out import HIDDEN
from whichtool.store import runs
from whichtool.store.versioned import read_result
from whichtool.types.base import Frozen
from whichtool.types.score import MissedThreshold
from whichtool.types.trial import Trial

CaseEdit = Literal["new", "edited"]
CaseStatus = Literal[
    "regressed",
    "recovered",
    "lower",
    "improved",
    "steady",
    "error",
    "new",
    "edited",
    "unfit",
    "unreached",
    "xfailed",
    "xpassed",
]
"""
- `regressed`: confirmation runs showed that it passed then and fails now, or has become risky.
- `recovered`: it looked broken, and the confirmation runs did not bear that out.
- `lower`: it passed less often than then, which alone is no evidence of a regression.
- `improved`: it never passed then, and now passed every trial.
- `steady`: none of the above.
- `error`: a provider error left it without an answer that it needs.
- `new` and `edited`: the case itself has changed, and has not regressed.
- `unfit`: the variant's tools cannot express what it expects.
- `unreached`: both sides would be sent the same request, so the commit's side was not asked.
- `xfailed` and `xpassed`: it is marked `xfail`, and failed a trial or passed them all.
"""


class GateCase(Frozen):
    """One case on one variant and model."""

    suite: str
    case_id: str
    question: str
    status: CaseStatus
    edit: CaseEdit | None = None
    xfail: str | None = None
    risky: bool = False
    """Whether `now` is a wrong call to a tool that writes or destroys."""
    risky_tools: tuple[str, ...] = ()
    """The tools that got those calls."""
    risky_then: int = 0
    risky_now: int = 0
    """How many trials on each side made such a call, confirmation runs included."""
    passed_then: int | None = None
    trials_then: int | None = None
    passed_now: int
    trials_now: int
    """How many trials were answered, not counting confirmation runs."""
    reasks: int = 0
    reasks_passed: int = 0
    reasks_passed_then: int = 0
    """How many confirmation runs passed on the commit's side, which gets as many as today's."""
    then: str | None = None
    """What the model did at the baseline or the commit."""
    now: str | None = None
    """What the model did in this run: a failing answer, if there was one."""
    reason: str | None = None
    error: str | None = None
    expected: tuple[str, ...] = ()
    """The tools that the case expects."""
    called: tuple[str, ...] = ()
    """The tools that were called in the answer `now`."""


class Suspect(Frozen):
    """A tool that several regressed cases share, one that is gone, or a new one never chosen."""

    tool: str
    role: Literal["gone", "expected", "called", "unchosen"]
    """`called` means that the tool was called in place of the one that the cases expect."""
    cases: tuple[str, ...]
    """The cases, each as `suite/id`."""
    model: str | None = None
    """The model that never chose the tool."""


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
    """Their pass rate in this run, not counting confirmation runs."""
    interval: tuple[float, float] | None
    """The 95% interval of `now`."""
    p_value: float | None
    """The one-sided p-value of a drop in the pass rate, Holm-adjusted over the cells."""
    dropped: bool
    tested: tuple[float, float] | None = None
    """The pass rates then and now of the cases in `p_value`, if groups or `xfail` leave any out."""
    errors: int
    """How many trials and confirmation runs ended in a provider error."""
    cases: tuple[GateCase, ...]


class GateResult(Frozen):
    """The result of `whichtool gate`."""

    version: Literal[1] = 1
    name: str
    verdict: Literal["passed", "failed", "incomplete"]
    created: str
    before: str | None = None
    """`git:REF` under --before. The `baseline_` fields then describe that side."""
    baseline_created: str
    baseline_commit: str | None
    baseline_repeats: int
    tries: int
    """How many confirmation runs in a row a case that always passed must fail to regress."""
    misses: tuple[MissedThreshold, ...] = ()
    """Forbidden calls, and floors that are missed even if every unanswered trial had passed."""
    missed: tuple[str, ...] = ()
    """A sentence for each of `misses`."""
    suspects: tuple[Suspect, ...] = ()
    """New tools that are never chosen, tools that are gone, then those shared by most cases."""
    changes: tuple[Change, ...]
    tool_changes: tuple[ToolChange, ...] = ()
    """Under --before, the word diffs of the tools."""
    untested: tuple[str, ...] = ()
    """A sentence for each tool that lost cases or had them edited, or is new and has none."""
    not_asked: int = 0
    """Under --before, how many cases were left out because no change reaches them."""
    notices: tuple[str, ...]
    trials: int
    reasks: int
    """How many confirmation runs got a reply."""
    cost: float | None
    """US dollars for the trials and the confirmation runs. None when any part is unknown."""
    run: str | None
    """The folder of the gated run. None if no case had to be asked."""
    cells: tuple[GateCell, ...]

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "incomplete": 3}[self.verdict]

    def cases_with_status(self, *statuses: CaseStatus) -> list[tuple[GateCell, GateCase]]:
        """List the cases that have any of these statuses, each with its cell."""
        pairs = ((cell, case) for cell in self.cells for case in cell.cases)
        return [(cell, case) for cell, case in pairs if case.status in statuses]

    def count_held_out(self) -> tuple[int, int]:
        """How many held-out cases were run, and how many of them regressed."""
        cases = [case for cell in self.cells for case in cell.cases if case.question == HIDDEN]
        regressed = {(case.suite, case.case_id) for case in cases if case.status == "regressed"}
        return len({(case.suite, case.case_id) for case in cases}), len(regressed)


GATE_FILE = "gate.json"
CONFIRMATIONS_FOLDER = "reasks"
"""The subfolder of the run that holds the trials of the confirmation runs."""


def read_gate(folder: Path) -> GateResult | None:
    """Return None if the run was not made by a gate."""
    return read_result(folder / GATE_FILE, GateResult)


def read_confirmations(folder: Path) -> list[Trial]:
    if not (folder / CONFIRMATIONS_FOLDER / runs.TRIALS).is_file():
        return []
    return list(runs.read_trials(folder / CONFIRMATIONS_FOLDER).values())
