"""The arms of a comparison, and the grid in which a report lays out their results."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from whichtool.comparison.types import is_same_model
from whichtool.engine.expiry import is_deterministic
from whichtool.scoring.groups import first_request_key
from whichtool.scoring.rates import by_cell
from whichtool.types.experiment import Experiment, ModelAtCommit
from whichtool.types.run import Run, SentParams
from whichtool.types.score import Result
from whichtool.types.settings import Model
from whichtool.types.suite import Case
from whichtool.types.tool import tools_digest
from whichtool.types.trial import CaseKey, CellKey, TrialKey
from whichtool.types.view import View
from whichtool.util.text import digest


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
        return self.run.experiment.model_for_variant(self.model, self.variant)

    @property
    def commit(self) -> str | None:
        return _commit_of(self.settings)

    @property
    def sent(self) -> SentParams:
        """What the run recorded about the parameters that it sent to this model."""
        return self.run.manifest.sent.get(self.model, SentParams())

    @property
    def is_deterministic(self) -> bool:
        return is_deterministic(self.settings, self.sent)

    def request(self, key: CaseKey) -> str:
        """The fingerprint of the case's request on this arm."""
        return self.run.experiment.fingerprint(key, self.variant)

    def requests_sent(self, key: CaseKey) -> str:
        """Like `request`, but without the hidden tools that the case's trials were never shown."""
        view, case = self.view(key), self.run.experiment.cases[key]
        if not view.hides_tools:
            return self.request(key)
        searches = [search for result in self.results[key] for search in result.trial.searches]
        names = {name for search in searches for name in search.found}
        names.update(map(view.shown_name, case.history_tools()))
        shown = [tool for tool in view.tools if tool.name in names]
        return digest(
            [
                first_request_key(self.run.experiment, key, self.variant),
                tools_digest(tuple(shown)),
                [search.found for search in searches],
            ]
        )

    def view(self, key: CaseKey) -> View:
        return self.run.experiment.view(*key, self.variant)


def _commit_of(model: Model) -> str | None:
    """The commit that a `python:` model's code comes from, or None for the working tree."""
    return model.commit if isinstance(model, ModelAtCommit) else None


def may_answer_differently(before: Model, after: Model) -> bool:
    """Whether the same request could get other answers from the two, other than by chance.

    What a `python:` model sends on is up to its code, so any commit may have changed it.
    """
    return not is_same_model(before, after) or _commit_of(before) != _commit_of(after)


def is_reached(arms: tuple[Arm, Arm], keys: tuple[CaseKey, CaseKey]) -> bool:
    """Whether the case is evidence about what differs between the arms.

    It is not if one model was sent the same requests on both. Two runs of one variant also differ
    in time, so there it must hold the same cached replies too. Replies that were recorded elsewhere
    may answer requests that we do not know.
    """
    (before, after), (old_key, key) = arms, keys
    if before.run.manifest.recorded or after.run.manifest.recorded:
        return True
    if may_answer_differently(before.settings, after.settings):
        return True
    if before.requests_sent(old_key) != after.requests_sent(key):
        return True
    if before.run is after.run or before.variant != after.variant:
        return False
    return not all(
        _reply_times(old) == _reply_times(new)
        for old, new in zip(before.results[old_key], after.results[key], strict=False)
    )


def _reply_times(result: Result) -> list[float | None]:
    return [reply.created for reply in result.trial.replies]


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
