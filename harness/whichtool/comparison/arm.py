"""The arms of a comparison, and the grid in which a report lays out their results."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from whichtool.comparison.case_identity import opening
from whichtool.comparison.types import is_steady
from whichtool.types.run import Run, Sent
from whichtool.types.score import Result
from whichtool.types.settings import Model
from whichtool.types.trial import CaseKey
from whichtool.types.view import View


@dataclass(frozen=True, eq=False)
class Arm:
    """One side of a comparison: one variant on one model in one run."""

    run: Run
    variant: str
    model: str

    @cached_property
    def results(self) -> dict[CaseKey, list[Result]]:
        """The results of each case, in the suite's order and then by repeat."""
        cell, by_case = (self.variant, self.model), defaultdict(list)
        for result in self.run.results:
            if result.trial.cell == cell:
                by_case[result.trial.case].append(result)
        return {
            key: sorted(by_case[key], key=lambda result: result.trial.repeat)
            for key in self.run.experiment.cases
            if key in by_case
        }

    @property
    def settings(self) -> Model:
        return self.run.experiment.model_under(self.model, self.variant)

    @property
    def sent(self) -> Sent:
        """What the run recorded about the parameters that it sent to this model."""
        return self.run.manifest.sent.get(self.model, Sent())

    @property
    def steady(self) -> bool:
        return is_steady(self.settings, self.sent)

    def request(self, key: CaseKey) -> str:
        """The fingerprint of the case's request on this arm."""
        return self.run.experiment.fingerprint(key, self.variant)

    def opening(self, key: CaseKey) -> str:
        """A key that is equal for cases that send the same first request on this arm."""
        return opening(self.run.experiment, key, self.variant)

    def view(self, key: CaseKey) -> View:
        return self.run.experiment.view(*key, self.variant)
