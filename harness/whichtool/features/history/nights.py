"""The little of a run that a history needs, so that a year of them fits in memory."""

from dataclasses import dataclass
from datetime import UTC, datetime

from whichtool.comparison.gate_result import CaseStatus, Gate
from whichtool.comparison.setup import Setup, setup_of
from whichtool.scoring.rates import Cell, by_case_in_cell, by_cell, cells, replayed
from whichtool.types.run import Run
from whichtool.types.suite import UNREVIEWED
from whichtool.types.trial import CaseInCell, CaseKey, CellKey


@dataclass(frozen=True)
class Night:
    folder: str
    name: str
    created: datetime
    setup: Setup
    cells: list[Cell]
    outcomes: dict[CaseInCell, bytes]
    """1 for a pass. Replies from the cache are not new evidence, and are left out."""
    replayed: set[CellKey]
    """The cells that the cache answered alone."""
    expected: dict[CaseKey, tuple[str, ...]]
    """The tools that each case expects."""
    unreviewed: set[CaseKey]
    verdict: str | None
    """The gate's, if this was a gate's run."""
    reasked: dict[CaseInCell, CaseStatus]
    """What the gate's re-asks settled."""


def night_of(run: Run, folder: str, gate: Gate | None = None) -> Night:
    created = datetime.fromisoformat(run.manifest.created)
    answered = [result for result in run.results if result.score]
    stale = replayed([result.trial for result in run.results])
    fresh = by_case_in_cell(result for result in answered if result.trial.key not in stale)
    return Night(
        folder=folder,
        name=run.experiment.name,
        created=created.astimezone(UTC) if created.tzinfo else created.replace(tzinfo=UTC),
        setup=setup_of(run),
        cells=cells(by_cell(run)),
        outcomes={key: bytes(r.score.passed for r in own if r.score) for key, own in fresh.items()},
        replayed={r.trial.cell for r in answered} - {key.cell for key in fresh},
        expected={key: (*case.expected_tools(),) for key, case in run.experiment.cases.items()},
        unreviewed={key for key, case in run.experiment.cases.items() if UNREVIEWED in case.tags},
        verdict=gate.verdict if gate else None,
        reasked={
            CaseInCell(case.suite, case.case_id, cell.variant, cell.model): case.status
            for cell, case in (gate.having("regressed", "recovered") if gate else ())
        },
    )
