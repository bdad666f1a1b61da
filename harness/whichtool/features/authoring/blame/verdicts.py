"""Judging each part of a definition by the results with and without it.

Each part gets `compare`'s paired test. Holm's correction covers the parts on which enough cases
changed for the test to be able to decide at all: the others cannot yield a finding, true or
false, and counting them would only hide the real ones (after Tarone, 1990).
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean

from whichtool.comparison.evidence import PairedTrials, case_outcomes
from whichtool.comparison.paired_test import PairedSample, PairedTestResult, paired_tests
from whichtool.comparison.quoting import quoted_cases
from whichtool.features.authoring.blame.ablations import Ablation
from whichtool.features.authoring.blame.types import Blame, PartResult, PartVerdict
from whichtool.features.authoring.starting_point import MIN_CHANGED_CASES, StartingPoint
from whichtool.types.score import Result
from whichtool.types.suite import Case

_NEGLIGIBLE_EFFECT = 0.1
"""If any case changes, the verdict is "no effect" only if the interval lies within this bound."""


@dataclass(frozen=True)
class _Pair:
    """The results of one case with a part kept, and with it removed."""

    case: Case
    kept: list[Result]
    removed: list[Result]
    group: str
    quoted: bool
    """Whether the part quotes the question of a case in the group."""

    @property
    def effect(self) -> Fraction:
        return Fraction(_count_passes(self.kept) - _count_passes(self.removed), len(self.kept))

    @property
    def sides(self) -> PairedTrials:
        return PairedTrials(self.removed, self.kept, self.quoted)


def judge_parts(
    start: StartingPoint,
    ablations: Sequence[Ablation],
    results: Sequence[Result],
    max_gap: float | None,
) -> Blame:
    by_variant_and_case: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        by_variant_and_case[result.trial.variant, result.trial.case_id].append(result)

    def pairs_for(ablation: Ablation) -> Iterator[_Pair]:
        ids = quoted_cases(ablation.view, start.view, ablation.cases)
        quoted_groups = {start.groups[case_id] for case_id in ids}
        for case in ablation.cases:
            kept = by_variant_and_case[start.view.variant, case.id]
            removed = by_variant_and_case[ablation.view.variant, case.id]
            group = start.groups[case.id]
            yield _Pair(case, kept, removed, group, group in quoted_groups)

    pairs = [list(pairs_for(ablation)) for ablation in ablations]
    findings = paired_tests(
        [_sample(part_pairs, max_gap) for part_pairs in pairs], MIN_CHANGED_CASES
    )
    unanswered = [result.trial for result in results if result.score is None]
    return Blame(
        suite=start.suite.name,
        model=start.model.label,
        variant=start.view.variant,
        cases=len({case.id for ablation in ablations for case in ablation.cases}),
        repeats=start.experiment.repeats,
        parts=tuple(map(_part_result, ablations, pairs, findings)),
        notices=tuple(start.notices),
        errors=dict(Counter(trial.error or "no answer" for trial in unanswered)),
    )


def _sample(pairs: Sequence[_Pair], max_gap: float | None) -> PairedSample:
    return PairedSample(case_outcomes([pair.sides for pair in pairs], max_gap))


def _part_result(
    ablation: Ablation, pairs: list[_Pair], found: PairedTestResult | None
) -> PartResult:
    pairs = [pair for pair in pairs if all(result.score for result in pair.kept + pair.removed)]
    # A case that fails on both sides could not have shown a loss.
    informative = [
        pair
        for pair in pairs
        if pair.case.id in ablation.using_cases and _count_passes(pair.kept + pair.removed)
    ]
    part, lost = ablation.part, [pair for pair in pairs if pair.effect > 0]
    return PartResult(
        tool=ablation.tool,
        variant=ablation.view.variant,
        kind=part.kind,
        parameter=part.parameter,
        text=part.text,
        verdict=_verdict(ablation, pairs, informative, found),
        effect=found.difference if found else None,
        over_groups=found is not None and found.is_over_groups,
        interval=found.interval if found else None,
        p_value=found.p_value if found else None,
        cases=len(pairs),
        telling=_count_groups(informative),
        lost=tuple(pair.case.id for pair in lost),
        gained=tuple(pair.case.id for pair in pairs if pair.effect < 0),
        stolen=tuple(pair.case.id for pair in lost if _is_stolen(pair, ablation.tool)),
        quoted=tuple(pair.case.id for pair in pairs if pair.quoted),
        tokens=_token_cost([pair for pair in pairs if _differs_only_by_part(ablation, pair)]),
    )


def _verdict(
    ablation: Ablation,
    answered: list[_Pair],
    informative: list[_Pair],
    found: PairedTestResult | None,
) -> PartVerdict:
    if found and found.verdict != "unclear":
        return "helps" if found.verdict == "better" else "harms"
    if len(answered) < len(ablation.cases):
        return "incomplete"
    any_changed = any(pair.effect for pair in answered)
    if any_changed and not (_is_negligible(answered) and _is_negligible(informative)):
        return "unclear"
    return "no_effect" if _count_groups(informative) >= MIN_CHANGED_CASES else "too_few"


def _count_groups(pairs: Iterable[_Pair]) -> int:
    return len({pair.group for pair in pairs})


def _is_stolen(pair: _Pair, tool: str) -> bool:
    """Whether removing the part drew calls to `tool` in a case that does not expect it."""
    if tool in pair.case.expected_tools():
        return False
    return _count_calls(pair.removed, tool) > _count_calls(pair.kept, tool)


def _is_negligible(pairs: Sequence[_Pair]) -> bool:
    [finding] = paired_tests([_sample(pairs, None)])
    return finding is not None and max(map(abs, finding.interval)) <= _NEGLIGIBLE_EFFECT


def _count_passes(results: Iterable[Result]) -> int:
    return sum(bool(result.score and result.score.passed) for result in results)


def _count_calls(results: Iterable[Result], tool: str) -> int:
    scores = (result.score for result in results if result.score)
    return sum(call.name == tool for score in scores for call in score.calls)


def _differs_only_by_part(ablation: Ablation, pair: _Pair) -> bool:
    """Whether the first requests differ by the part, and by nothing else."""
    view = ablation.view
    if view.search:
        return False
    if not view.retrieve:
        return True
    kept, removed = (set(side[0].trial.searches[0].found) for side in (pair.kept, pair.removed))
    return kept == removed and view.shown_name(ablation.tool) in kept


def _token_cost(pairs: Sequence[_Pair]) -> float | None:
    counts = [
        (
            pair.kept[0].trial.replies[0].prompt_tokens,
            pair.removed[0].trial.replies[0].prompt_tokens,
        )
        for pair in pairs
    ]
    known = [kept - removed for kept, removed in counts if kept and removed]
    return fmean(known) if known else None
