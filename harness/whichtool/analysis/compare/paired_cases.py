"""Deciding which cases of two sides can be compared, and on which trials.

A case is paired on the first repeats that both sides have, because the test is exact only
with as many on each. If one of those has no score the whole case is left out: errors may
depend on the reply, so the repeats that remain are not a fair sample.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from whichtool.analysis.grid import Arm, Grid
from whichtool.text import shorten
from whichtool.types.comparison import Comparison, Unpaired, Why
from whichtool.types.run import Run
from whichtool.types.score import Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey, CellKey
from whichtool.types.view import View


@dataclass(frozen=True)
class PairedCase:
    id: str
    keys: tuple[CaseKey, CaseKey]
    cases: tuple[Case, Case]
    """They differ at most in their tags, tools and system prompt."""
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


def _suite_names(before: Run, after: Run) -> dict[str, str]:
    """The suites before, under their names after. Lone suites match, so a file may be renamed."""
    old, new = ([suite.name for suite in run.experiment.suites] for run in (before, after))
    return {old[0]: new[0]} if len(old) == len(new) == 1 else {name: name for name in old}


def pair_cases(before: Arm, after: Arm) -> Pairing:
    names = _suite_names(before.run, after.run)
    old_keys = {CaseKey(names[key.suite], key.case_id): key for key in before.results}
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
        both = before.run.experiment.cases[old_keys[key]], after.run.experiment.cases[key]
        views = before.view(old_keys[key]), after.view(key)
        results = old[: len(new)], new[: len(old)]
        cases.append(PairedCase(label, (old_keys[key], key), both, views, results))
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
        if (why := arm.view(own_key).unfit.get(key.case_id)) is not None:
            return "unfit", f"its expectation does not fit the tools {name}: {why}"
    repeats = min(len(before.results[old_key]), len(after.results[key]))
    for name, arm, own_key in sides:
        for result in arm.results[own_key][:repeats]:
            if result.score is None:
                return "errored", f"error {name}: {shorten(result.trial.error or 'no reply')}"
    return None


def side_by_side(pairings: Sequence[Pairing], comparisons: Sequence[Comparison]) -> Grid:
    """The paired trials and the errors, so that a report's rates are those behind the verdicts.

    The variants are the comparisons' `before` and `after`, and the models their `model`.
    """
    arms, found = {}, dict[CellKey, dict[object, Result]]()
    for pairing, comparison in zip(pairings, comparisons, strict=True):
        errored = {(case.suite, case.case_id) for case in pairing.unpaired if case.why == "errored"}
        sides = (pairing.before, comparison.before), (pairing.after, comparison.after)
        for side, (arm, label) in enumerate(sides):
            cell, names = CellKey(label, comparison.model), _suite_names(arm.run, pairing.after.run)
            arms[cell], own = arm, found.setdefault(cell, {})
            shown = [result for paired in pairing.cases for result in paired.results[side]]
            for key, results in arm.results.items():
                if (names[key.suite], key.case_id) in errored:
                    shown += (result for result in results if result.score is None)
            for result in shown:
                trial = replace(result.trial, suite=names[result.trial.suite], **cell._asdict())
                own[trial.key] = Result(trial, result.score)
    kept = {result.trial.case for own in found.values() for result in own.values()}
    later = pairings[0].after.run.experiment
    cases = {key: case for key, case in later.cases.items() if key in kept}
    return Grid(arms, {cell: list(own.values()) for cell, own in found.items()}, cases)
