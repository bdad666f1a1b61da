"""Results laid out by variant and model: those of one run, or the two sides of a diff."""

from dataclasses import dataclass
from functools import cached_property

from whichtool.analysis.run.rates import by_cell, grouped
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.settings import Model
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey, CellKey, TrialKey
from whichtool.types.view import View


@dataclass(frozen=True, eq=False)
class Arm:
    """One variant on one model in one run."""

    run: Run
    variant: str
    model: str

    @cached_property
    def results(self) -> dict[CaseKey, list[Result]]:
        """In the order of cases and repeats."""
        cell = self.variant, self.model
        found = grouped((r for r in self.run.results if r.trial.cell == cell), lambda t: t.case)
        return {
            key: sorted(found[key], key=lambda result: result.trial.repeat)
            for key in self.run.experiment.cases
            if key in found
        }

    @property
    def settings(self) -> Model:
        return self.run.experiment.model_under(self.model, self.variant)

    def view(self, key: CaseKey) -> View:
        return self.run.experiment.view(*key, self.variant)


@dataclass(frozen=True)
class Grid:
    """Keys and trials bear the names that the report uses. `arms` leads back to their runs."""

    arms: dict[CellKey, Arm]
    results: dict[CellKey, list[Result]]
    cases: dict[CaseKey, Case]
    run: Run | None = None
    """Set when the grid is a whole run."""

    @classmethod
    def of(cls, run: Run) -> "Grid":
        results, asked = by_cell(run), {result.trial.case for result in run.results}
        cases = {key: case for key, case in run.experiment.cases.items() if key in asked}
        return cls({cell: Arm(run, *cell) for cell in results}, results, cases, run)

    def source(self, key: TrialKey) -> tuple[Experiment, TrialKey]:
        """The experiment that a trial belongs to, and its key there."""
        arm = self.arms[key.cell]
        suites = arm.run.experiment.suites
        suite = suites[0].name if len(suites) == 1 else key.suite  # a lone suite may be renamed
        return arm.run.experiment, TrialKey(suite, key.case_id, arm.variant, arm.model, key.repeat)
