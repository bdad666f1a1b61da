"""Deciding which cases of two sides can be compared, and on which trials.

A case is paired on the first repeats that both sides have, because the test is exact only
with as many on each. If one of those has no score the whole case is left out: errors may
depend on the reply, so the repeats that remain are not a fair sample.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from whichtool.text import shorten
from whichtool.types.comparison import Unpaired, Why
from whichtool.types.run import Run
from whichtool.types.score import Result, Score
from whichtool.types.settings import Model
from whichtool.types.suite import Case
from whichtool.types.tool import View

CaseKey = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Arm:
    """One variant on one model in one run."""

    run: Run
    variant: str
    model: str

    @cached_property
    def results(self) -> dict[CaseKey, list[Result]]:
        """By suite and id, in the order of repeats."""
        found: dict[CaseKey, list[Result]] = defaultdict(list)
        for result in self.run.results:
            if result.trial.variant == self.variant and result.trial.model == self.model:
                found[result.trial.suite, result.trial.case_id].append(result)
        return {
            key: sorted(found[key], key=lambda result: result.trial.repeat)
            for key in self.run.experiment.cases
            if key in found
        }

    @property
    def settings(self) -> Model:
        return next(model for model in self.run.experiment.models if model.label == self.model)

    def view(self, key: CaseKey) -> View:
        return self.run.experiment.view(*key, self.variant)


@dataclass(frozen=True)
class PairedCase:
    id: str
    suite: str
    case: Case
    views: tuple[View, View]
    results: tuple[list[Result], list[Result]]
    """Before and after: equally long, and all scored."""

    @cached_property
    def scores(self) -> tuple[list[Score], list[Score]]:
        before, after = ([r.score for r in side if r.score] for side in self.results)
        return before, after

    @cached_property
    def passes(self) -> tuple[int, int]:
        before, after = (sum(score.passed for score in side) for side in self.scores)
        return before, after

    @property
    def repeats(self) -> int:
        return len(self.results[0])

    @property
    def difference(self) -> Fraction:
        return Fraction(self.passes[1] - self.passes[0], self.repeats)


@dataclass(frozen=True)
class Pairing:
    before: Arm
    after: Arm
    cases: list[PairedCase]
    unpaired: list[Unpaired]
    unused: int
    """Trials of paired cases that the other side has no repeat for."""


def suite_names(before: Run, after: Run) -> dict[str, str]:
    """The suites before, under their names after. Lone suites match, so a file may be renamed."""
    old, new = ([suite.name for suite in run.experiment.suites] for run in (before, after))
    return {old[0]: new[0]} if len(old) == len(new) == 1 else {name: name for name in old}


def pair_cases(before: Arm, after: Arm) -> Pairing:
    names = suite_names(before.run, after.run)
    old_keys = {(names[suite], case_id): (suite, case_id) for suite, case_id in before.results}
    keys = list(dict.fromkeys([*after.results, *old_keys]))
    uses = Counter(case_id for _, case_id in keys)
    cases, unpaired, unused = [], [], 0
    for key in keys:
        suite, case_id = key
        label = case_id if uses[case_id] == 1 else f"{suite}/{case_id}"
        if obstacle := _obstacle(before, old_keys.get(key), after, key):
            why, detail = obstacle
            unpaired.append(
                Unpaired(id=label, suite=suite, case_id=case_id, why=why, detail=detail)
            )
            continue
        old, new = before.results[old_keys[key]], after.results[key]
        unused += abs(len(old) - len(new))
        views = before.view(old_keys[key]), after.view(key)
        results = old[: len(new)], new[: len(old)]
        cases.append(PairedCase(label, suite, after.run.experiment.cases[key], views, results))
    return Pairing(before, after, cases, unpaired, unused)


def _obstacle(
    before: Arm, old_key: CaseKey | None, after: Arm, key: CaseKey
) -> tuple[Why, str] | None:
    if old_key is None:
        return "only_after", "it was only asked after"
    if key not in after.results:
        return "only_before", "it was only asked before"
    old, new = before.run.experiment.cases[old_key], after.run.experiment.cases[key]
    if old is not new and old.fingerprint() != new.fingerprint():
        return "changed", "what it asks or expects has changed"
    sides = ("before", before, old_key), ("after", after, key)
    for name, arm, own_key in sides:
        if (why := arm.view(own_key).unfit.get(key[1])) is not None:
            return "unfit", f"its expectation does not fit the tools {name}: {why}"
    repeats = min(len(before.results[old_key]), len(after.results[key]))
    for name, arm, own_key in sides:
        for result in arm.results[own_key][:repeats]:
            if result.score is None:
                return "errored", f"error {name}: {shorten(result.trial.error or 'no reply')}"
    return None
