"""Results laid out by variant and model: those of one run, or the two sides of a diff."""

from dataclasses import dataclass, field

from whichtool.comparison.arm import Arm
from whichtool.scoring.rates import by_cell
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey, CellKey, TrialKey


@dataclass(frozen=True)
class Grid:
    """Results by variant and model: those of one run, or those of the two sides of a diff.

    Keys and trials have the labels that the report shows. `arms` maps each cell back to its run.
    """

    arms: dict[CellKey, Arm]
    results: dict[CellKey, list[Result]]
    cases: dict[CaseKey, Case]
    run: Run | None = None
    """The run, when the grid holds all of one run."""
    origins: dict[CellKey, dict[CaseKey, CaseKey]] = field(default_factory=dict)
    """In a diff, the key that each case has in its own run."""

    @classmethod
    def of(cls, run: Run) -> "Grid":
        results, asked = by_cell(run), {result.trial.case for result in run.results}
        cases = {key: case for key, case in run.experiment.cases.items() if key in asked}
        return cls({cell: Arm(run, *cell) for cell in results}, results, cases, run)

    def source(self, key: TrialKey) -> tuple[Experiment, TrialKey]:
        """The experiment that a trial belongs to, and its key there."""
        arm, case = self.arms[key.cell], self.origins.get(key.cell, {}).get(key.case, key.case)
        return arm.run.experiment, TrialKey(*case, arm.variant, arm.model, key.repeat)
