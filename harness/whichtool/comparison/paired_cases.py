"""Pairing the cases of two sides: which can be compared, and on which trials.

A case is paired on the first repeats that both sides have, because the sign-flip test is exact only
with the same number on each side. It is left out if one side has no score at all, or if the edit
never reached it. A case that the edit quotes is left out unless it got worse. A case that only
the tools before can express stays in, and fails after.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from whichtool.comparison.arm import Arm, Grid, is_reached
from whichtool.comparison.case_identity import case_identity, renamed_case_ids, suite_names
from whichtool.comparison.evidence import PairedTrials
from whichtool.comparison.quoting import quoted_cases
from whichtool.comparison.types import Comparison, Unpaired, UnpairedReason
from whichtool.scoring.risk import with_risk, writing_tools
from whichtool.types.run import Run
from whichtool.types.score import Fault, Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey, CellKey
from whichtool.types.view import View
from whichtool.util.text import plural, shorten


@dataclass(frozen=True)
class PairedCase:
    """One case on both sides. Every pair of values is (before, after)."""

    id: str
    keys: tuple[CaseKey, CaseKey]
    cases: tuple[Case, Case]
    """The two versions differ at most in their tags, tools and system prompt."""
    views: tuple[View, View]
    results: tuple[list[Result], list[Result]]
    """The paired trials. Both lists have the same length."""
    requests: tuple[str, str]
    """The fingerprint of each side's request."""
    misfit: str | None = None
    """Why the tools after can no longer express what the case expects, if they cannot."""
    quoted: bool = False
    """Whether the edit copies the question of this case, or of another in its group."""

    @property
    def sides(self) -> PairedTrials:
        return PairedTrials(*self.results, self.quoted)

    @cached_property
    def scores(self) -> tuple[list[Score], list[Score]]:
        before, after = ([r.score for r in side if r.score] for side in self.results)
        return before, after

    @cached_property
    def passes(self) -> tuple[int, int]:
        before, after = (sum(score.passed for score in side) for side in self.scores)
        return before, after

    @cached_property
    def risky(self) -> tuple[int, int]:
        """How many trials were risky, by the annotations of either side."""
        before, after = (sum(score.risky for score in side) for side in self.scores)
        return before, after

    @property
    def became_risky(self) -> bool:
        return self.risky[1] * len(self.scores[0]) > self.risky[0] * len(self.scores[1])

    @property
    def repeats(self) -> int:
        return len(self.results[0])

    @cached_property
    def difference(self) -> Fraction:
        """After minus before, over the trials that have a score."""
        before, after = map(Fraction, self.passes, map(len, self.scores))
        return after - before

    @property
    def direction(self) -> int:
        """1 if the case is fixed, -1 if it is broken, and 0 if errors could explain any change."""
        before, after = self.passes
        lost_before, lost_after = (self.repeats - len(side) for side in self.scores)
        return (after > before + lost_before) - (after + lost_after < before)


@dataclass(frozen=True)
class Pairing:
    """The paired cases of two arms, and the cases that had to be left out."""

    before: Arm
    after: Arm
    cases: list[PairedCase]
    unpaired: list[Unpaired]
    unused: int
    """The number of trials of paired cases for which the other side has no repeat."""
    errored: list[PairedCase]
    """The cases that are left out only because one side has no score."""
    unreached: list[PairedCase]
    """The cases that are left out because both sides sent them the same requests."""
    quoted: list[PairedCase]
    """The cases that are left out because the edit quotes them."""
    lacking: list[str]
    """The tools that a case expects, and that only the side before has."""

    @property
    def tested(self) -> list[PairedCase]:
        """The paired cases, followed by those that a guard of the test may still count."""
        return [*self.cases, *self.errored, *self.quoted]


def _keys_after(before: Run, after: Run) -> dict[CaseKey, CaseKey]:
    """Map each case's key before to the key that it has, or would have, after."""
    names, keys = suite_names(before, after), dict[CaseKey, CaseKey]()
    suites_after = {suite.name: suite for suite in after.experiment.suites}
    for suite in before.experiment.suites:
        name, ids = names[suite.name], {}
        if before is not after and name in suites_after:
            identities = {case.id: case_identity(before.experiment, case) for case in suite.cases}
            ids = renamed_case_ids(after.experiment, suites_after[name], identities)
        keys |= {CaseKey(suite.name, c.id): CaseKey(name, ids.get(c.id, c.id)) for c in suite.cases}
    return keys


def pair_cases(before: Arm, after: Arm) -> Pairing:
    keys_after = _keys_after(before.run, after.run)
    old_keys = {keys_after[key]: key for key in before.results}
    keys = list(dict.fromkeys([*after.results, *old_keys]))
    id_counts = Counter(case_id for _, case_id in keys)
    labels = {key: key.case_id if id_counts[key.case_id] == 1 else "/".join(key) for key in keys}
    unmatched = {key: _reason_unmatched(before, old_keys.get(key), after, key) for key in keys}
    shared = [
        _pair_case(labels[key], (before, after), (old_keys[key], key))
        for key in keys
        if not unmatched[key]
    ]
    paired_by_key = {paired.keys[1]: paired for paired in _marked_if_quoted(shared)}
    by_reason: dict[UnpairedReason | None, list[PairedCase]] = defaultdict(list)
    unpaired, unused = [], 0
    may_be_unreached = not _differ_only_in_time(before, after, old_keys)
    for key in keys:
        if not (left_out := unmatched[key]):
            paired = paired_by_key[key]
            reached = not may_be_unreached or is_reached((before, after), paired.keys)
            left_out = _reason_no_evidence(paired, reached)
            by_reason[left_out[0] if left_out else None].append(paired)
        if left_out:
            unpaired.append(_unpaired(labels[key], key, *left_out, after.results.get(key, ())))
        else:
            unused += abs(len(before.results[old_keys[key]]) - len(after.results[key]))
    return Pairing(
        before,
        after,
        cases=by_reason[None],
        unpaired=unpaired,
        unused=unused,
        errored=by_reason["errored"],
        unreached=by_reason["unreached"],
        quoted=by_reason["quoted"],
        lacking=_lacking_tools(shared),
    )


def group_by_views(cases: Sequence[PairedCase]) -> list[tuple[View, View, list[PairedCase]]]:
    """Each distinct pair of views, with the cases that were shown it."""
    groups: dict[tuple[int, int], tuple[View, View, list[PairedCase]]] = {}
    for paired in cases:
        before, after = paired.views
        groups.setdefault((id(before), id(after)), (before, after, []))[2].append(paired)
    return list(groups.values())


def _marked_if_quoted(cases: Sequence[PairedCase]) -> list[PairedCase]:
    groups = set()
    for before, after, shown in group_by_views(cases):
        ids = quoted_cases(before, after, [c.cases[1] for c in shown], [c.cases[0] for c in shown])
        groups |= {c.results[1][0].group for c in shown if c.cases[1].id in ids}
    return [replace(c, quoted=True) if c.results[1][0].group in groups else c for c in cases]


def _unpaired(
    label: str, key: CaseKey, why: UnpairedReason, detail: str, after: Sequence[Result]
) -> Unpaired:
    """A case that is new, or changed, comes with its results on the side after."""
    is_new = why in ("only_after", "unfit", "changed")
    scores = [result.score for result in after if result.score and is_new]
    passed = sum(score.passed for score in scores)
    if scores:
        detail += f"; {passed:,} of {plural(len(scores), 'trial')} passed"
        detail += next((f" ({score.reason})" for score in scores if not score.passed), "")
    return Unpaired(
        id=label,
        **key._asdict(),
        why=why,
        detail=detail,
        passed=passed,
        answered=len(scores),
        risky_tools=tuple(dict.fromkeys(tool for score in scores for tool in score.risky_tools)),
    )


def _differ_only_in_time(before: Arm, after: Arm, old_keys: Mapping[CaseKey, CaseKey]) -> bool:
    """Whether the arms are one variant in two runs, with no edit between them."""
    if before.run is after.run or before.variant != after.variant:
        return False
    shared = (key for key in after.results if key in old_keys)
    return all(before.request(old_keys[key]) == after.request(key) for key in shared)


def _pair_case(label: str, arms: tuple[Arm, Arm], keys: tuple[CaseKey, CaseKey]) -> PairedCase:
    (before, after), (old_key, key) = arms, keys
    old, new = before.results[old_key], after.results[key]
    if any(result.score and result.score.wrong_calls for result in (*old, *new)):
        writers = writing_tools(before.run.experiment, old_key, before.variant)
        writers |= writing_tools(after.run.experiment, key, after.variant)
        old, new = ([with_risk(result, writers) for result in side] for side in (old, new))
    if misfit := after.view(key).unfit.get(key.case_id):
        new = [_failed_as_unfit(result, misfit) for result in new]
    return PairedCase(
        label,
        keys,
        cases=(before.run.experiment.cases[old_key], after.run.experiment.cases[key]),
        views=(before.view(old_key), after.view(key)),
        results=(old[: len(new)], new[: len(old)]),
        requests=(before.request(old_key), after.request(key)),
        misfit=misfit,
    )


def _failed_as_unfit(result: Result, misfit: str) -> Result:
    if (score := result.score) is None:
        return result
    fault = Fault(score.failure or "wrong_value", f"the tools no longer fit the case: {misfit}")
    return replace(result, score=replace(score, passed=False, faults=(fault, *score.faults)))


def _lacking_tools(cases: Sequence[PairedCase]) -> list[str]:
    lacking = []
    for before, after, shown in group_by_views(cases):
        old, new = ({v.written_name(tool.name) for tool in v.tools} for v in (before, after))
        expected = {tool for paired in shown for tool in paired.cases[1].expected_tools()}
        lacking += sorted(expected & old - new)
    return list(dict.fromkeys(lacking))


def _reason_unmatched(
    before: Arm, old_key: CaseKey | None, after: Arm, key: CaseKey
) -> tuple[UnpairedReason, str] | None:
    """Why the sides do not have the same case, as a code and in words. None if they do."""
    if old_key is None:
        return "only_after", "only the side after has it"
    if key not in after.results:
        return "only_before", "only the side before has it"
    old, new = before.run.experiment.cases[old_key], after.run.experiment.cases[key]
    if old is not new and case_identity(before.run.experiment, old) != case_identity(
        after.run.experiment, new.model_copy(update={"id": old.id})
    ):
        return "changed", "its question, expected calls or checks were edited"
    return None


def _reason_no_evidence(paired: PairedCase, reached: bool) -> tuple[UnpairedReason, str] | None:
    """Why a case that both sides have says nothing about their difference. None if it does."""
    if (misfit := paired.views[0].unfit.get(paired.keys[0].case_id)) is not None:
        return "unfit", f"the old tools cannot express its expected call: {misfit}"
    if not reached:
        return "unreached", "both sides sent it the same requests"
    for name, results, scores in zip(
        ("before", "after"), paired.results, paired.scores, strict=True
    ):
        if not scores:
            return (
                "errored",
                f"the side {name} got an error: {shorten(results[0].trial.error or 'no reply')}",
            )
    if paired.quoted and paired.difference >= 0 and not paired.became_risky:
        return "quoted", "the edit copies its question, or that of a case in its group"
    return None


def side_by_side(pairings: Sequence[Pairing], comparisons: Sequence[Comparison]) -> Grid:
    """A grid of only the paired trials and the errors, so that its rates match the verdicts.

    Its variants are the comparisons' `before` and `after`, and its models are their `model`.
    """
    arms, origins, by_cell = {}, {}, dict[CellKey, dict[object, Result]]()
    for pairing, comparison in zip(pairings, comparisons, strict=True):
        errored = {(case.suite, case.case_id) for case in pairing.unpaired if case.why == "errored"}
        sides = (pairing.before, comparison.before), (pairing.after, comparison.after)
        for side, (arm, label) in enumerate(sides):
            cell, keys = CellKey(label, comparison.model), _keys_after(arm.run, pairing.after.run)
            origins[cell] = {new: old for old, new in keys.items()}
            arms[cell], by_trial = arm, by_cell.setdefault(cell, {})
            shown = [result for paired in pairing.cases for result in paired.results[side]]
            for key, results in arm.results.items():
                if keys[key] in errored:
                    shown += (result for result in results if result.score is None)
            for result in shown:
                trial = replace(result.trial, **keys[result.trial.case]._asdict(), **cell._asdict())
                by_trial[trial.key] = replace(result, trial=trial)
    kept = {result.trial.case for by_trial in by_cell.values() for result in by_trial.values()}
    experiment_after = pairings[0].after.run.experiment
    cases = {key: case for key, case in experiment_after.cases.items() if key in kept}
    return Grid(
        arms,
        {cell: list(by_trial.values()) for cell, by_trial in by_cell.items()},
        cases,
        None,
        origins,
    )
