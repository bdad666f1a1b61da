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

from whichtool.comparison.arm import Arm
from whichtool.comparison.case_identity import identity, renamed
from whichtool.comparison.evidence import Sides
from whichtool.comparison.grid import Grid
from whichtool.comparison.types import Comparison, Unpaired, Why
from whichtool.types.run import Run
from whichtool.types.score import Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey, CellKey
from whichtool.types.view import View
from whichtool.util.text import shorten


@dataclass(frozen=True)
class PairedCase:
    id: str
    keys: tuple[CaseKey, CaseKey]
    cases: tuple[Case, Case]
    """They differ at most in their tags, tools and system prompt."""
    views: tuple[View, View]
    results: tuple[list[Result], list[Result]]
    """Before and after, equally long."""
    requests: tuple[str, str]
    """The fingerprint of each side."""
    openings: tuple[str, str]
    """What it shares with its copies, on each side."""

    @property
    def sides(self) -> Sides:
        return Sides(*self.results, self.openings)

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

    @cached_property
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
    errored: list[PairedCase]
    """The cases that would be paired but for an unanswered trial."""
    lacking: list[str]
    """The tools that only the side before has."""
    lost: int
    """How many cases fit the tools before and not after."""


def _suite_names(before: Run, after: Run) -> dict[str, str]:
    """The suites before, under their names after. Lone suites match, so a file may be renamed."""
    old, new = ([suite.name for suite in run.experiment.suites] for run in (before, after))
    return {old[0]: new[0]} if len(old) == len(new) == 1 else {name: name for name in old}


def _keys_after(before: Run, after: Run) -> dict[CaseKey, CaseKey]:
    """By case before, the key that it has or would have after."""
    names, keys = _suite_names(before, after), dict[CaseKey, CaseKey]()
    later = {suite.name: suite for suite in after.experiment.suites}
    for suite in before.experiment.suites:
        name, ids = names[suite.name], {}
        if before is not after and name in later:
            then = {case.id: identity(before.experiment, case) for case in suite.cases}
            ids = renamed(after.experiment, later[name], then)
        keys |= {CaseKey(suite.name, c.id): CaseKey(name, ids.get(c.id, c.id)) for c in suite.cases}
    return keys


def pair_cases(before: Arm, after: Arm) -> Pairing:
    later = _keys_after(before.run, after.run)
    old_keys = {later[key]: key for key in before.results}
    keys = list(dict.fromkeys([*after.results, *old_keys]))
    uses = Counter(case_id for _, case_id in keys)
    cases, errored, unpaired, unused, lost = [], [], [], 0, 0
    views: dict[tuple[int, int], tuple[View, View]] = {}
    for key in keys:
        label = key.case_id if uses[key.case_id] == 1 else "/".join(key)
        why, detail = _obstacle(before, old_keys.get(key), after, key) or (None, "")
        if why:
            unpaired.append(Unpaired(id=label, why=why, detail=detail, **key._asdict()))
        if why in ("only_before", "only_after", "changed"):
            continue
        paired = _paired(label, (before, after), (old_keys[key], key))
        views[id(paired.views[0]), id(paired.views[1])] = paired.views
        if why == "unfit":
            lost += old_keys[key].case_id not in paired.views[0].unfit
        elif why == "errored":
            errored.append(paired)
        else:
            cases.append(paired)
            unused += abs(len(before.results[old_keys[key]]) - len(after.results[key]))
    lacking = dict.fromkeys(name for pair in views.values() for name in _lacking(*pair))
    return Pairing(before, after, cases, unpaired, unused, errored, list(lacking), lost)


def _paired(label: str, arms: tuple[Arm, Arm], keys: tuple[CaseKey, CaseKey]) -> PairedCase:
    (before, after), (old_key, key) = arms, keys
    old, new = before.results[old_key], after.results[key]
    return PairedCase(
        label,
        keys,
        cases=(before.run.experiment.cases[old_key], after.run.experiment.cases[key]),
        views=(before.view(old_key), after.view(key)),
        results=(old[: len(new)], new[: len(old)]),
        requests=(before.request(old_key), after.request(key)),
        openings=(before.opening(old_key), after.opening(key)),
    )


def _lacking(before: View, after: View) -> list[str]:
    kept = {after.written_name(tool.name) for tool in after.tools}
    kept |= {tool.name for tool in before.distractors}
    return [name for tool in before.tools if (name := before.written_name(tool.name)) not in kept]


def _obstacle(
    before: Arm, old_key: CaseKey | None, after: Arm, key: CaseKey
) -> tuple[Why, str] | None:
    if old_key is None:
        return "only_after", "it was only asked after"
    if key not in after.results:
        return "only_before", "it was only asked before"
    old, new = before.run.experiment.cases[old_key], after.run.experiment.cases[key]
    if old is not new and identity(before.run.experiment, old) != identity(
        after.run.experiment, new.model_copy(update={"id": old.id})
    ):
        return "changed", "what it asks or expects, or a check of it, has changed"
    sides = ("before", before, old_key), ("after", after, key)
    for name, arm, own_key in sides:
        if (why := arm.view(own_key).unfit.get(own_key.case_id)) is not None:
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
    arms, origins, found = {}, {}, dict[CellKey, dict[object, Result]]()
    for pairing, comparison in zip(pairings, comparisons, strict=True):
        errored = {(case.suite, case.case_id) for case in pairing.unpaired if case.why == "errored"}
        sides = (pairing.before, comparison.before), (pairing.after, comparison.after)
        for side, (arm, label) in enumerate(sides):
            cell, keys = CellKey(label, comparison.model), _keys_after(arm.run, pairing.after.run)
            origins[cell] = {new: old for old, new in keys.items()}
            arms[cell], own = arm, found.setdefault(cell, {})
            shown = [result for paired in pairing.cases for result in paired.results[side]]
            for key, results in arm.results.items():
                if keys[key] in errored:
                    shown += (result for result in results if result.score is None)
            for result in shown:
                trial = replace(result.trial, **keys[result.trial.case]._asdict(), **cell._asdict())
                own[trial.key] = Result(trial, result.score)
    kept = {result.trial.case for own in found.values() for result in own.values()}
    later = pairings[0].after.run.experiment
    cases = {key: case for key, case in later.cases.items() if key in kept}
    return Grid(
        arms, {cell: list(own.values()) for cell, own in found.items()}, cases, None, origins
    )
