"""Judging each part of a definition by what happens without it.

Each part gets `compare`'s paired test. Holm's correction covers the parts on which enough cases
changed for the test to be able to decide at all: the others cannot yield a finding, true or
false, and counting them would only hide the real ones (after Tarone, 1990).
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from statistics import fmean

from whichtool.comparison.evidence import Sides, outcomes
from whichtool.comparison.family import Finding, Sample, judge_family
from whichtool.comparison.freshness import refresh_stale
from whichtool.comparison.types import MAX_GAP, is_steady
from whichtool.engine.engine import Engine
from whichtool.engine.plan import new_manifest
from whichtool.features.authoring.blame.ablations import FEWEST, Ablation
from whichtool.features.authoring.subject import Subject
from whichtool.features.authoring.types import Blame, PartResult, PartVerdict, Workload
from whichtool.output.figures import money
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run, Sent
from whichtool.types.score import Result
from whichtool.types.suite import Case
from whichtool.types.trial import TrialKey
from whichtool.util.text import plural, shorten

_NEGLIGIBLE = 0.1
"""Where cases do move, an effect counts as none only if its interval lies within this."""

Trials = dict[str, list[Result]]
"""By case."""


@dataclass(frozen=True)
class _Pair:
    case: Case
    kept: list[Result]
    removed: list[Result]
    opening: str

    @property
    def effect(self) -> Fraction:
        return Fraction(_passes(self.kept) - _passes(self.removed), len(self.kept))

    @property
    def sides(self) -> Sides:
        return Sides(self.removed, self.kept, (self.opening,))


def planned_trials(
    subject: Subject, ablations: Sequence[Ablation]
) -> tuple[Experiment, list[TrialKey]]:
    """The starting wording comes first, then part by part, so a spent budget leaves whole parts."""
    needed = {case.id: case for ablation in ablations for case in ablation.cases}
    arms = [(subject.view, tuple(needed.values())), *((a.view, a.cases) for a in ablations)]
    keys = [
        TrialKey(subject.suite.name, case.id, view.variant, subject.model.label, repeat)
        for view, cases in arms
        for case in cases
        for repeat in range(subject.experiment.repeats)
    ]
    return subject.trying([view for view, cases in arms if cases], list(needed.values())), keys


def blame_workload(subject: Subject, ablations: Sequence[Ablation], engine: Engine) -> Workload:
    """This also has the engine pass over cached replies that are too old to compare."""
    experiment, keys = planned_trials(subject, ablations)
    start = subject.view.variant
    pairs = [(key._replace(variant=start), key) for key in keys if key.variant != start]
    stale = refresh_stale(engine, experiment, pairs, MAX_GAP)
    estimate = engine.estimate(experiment, keys)
    to_send = estimate.requests - estimate.cached
    cases = [experiment.cases[key.case] for key in keys]
    steps = sum(case.most_replies(bool(subject.view.search)) - 1 for case in cases)
    summary = (
        f"{plural(len(ablations), 'part')} to remove: {plural(estimate.requests, 'request')}, "
        f"{estimate.cached:,} cached, {to_send:,} to send. Estimated cost: {money(estimate.cost)}."
    )
    summary += f" Further steps may add {steps:,}." if steps else ""
    notices = [*subject.notices, *(notice.message for notice in (*stale, *estimate.notices))]
    tools = {each.tool for each in ablations}
    uses = {(subject.openings[case.id], tool) for case in cases for tool in case.expected_tools()}
    counts = Counter(tool for _, tool in uses)
    if thin := [name for name in subject.tools if name in tools and counts[name] < FEWEST]:
        notices.append(
            f"A finding takes {FEWEST} cases that change, and too few cases expect "
            f"{shorten(', '.join(thin))}."
        )
    limit = engine.options.max_requests
    if limit is not None and limit < to_send:
        notices.append(f"--max-requests {limit} will leave the last parts incomplete.")
    return Workload(
        summary=summary, requests=to_send + steps, notices=tuple(dict.fromkeys(notices))
    )


def run_blame(subject: Subject, ablations: Sequence[Ablation], engine: Engine) -> tuple[Blame, Run]:
    experiment, keys = planned_trials(subject, ablations)
    # A part that the provider never passes on looks idle, so its warnings stay with the verdicts.
    sent, notices = engine.prepare(experiment)
    warnings = dict.fromkeys(notice.message for notice in notices)
    model = experiment.model_under(subject.model.label, subject.view.variant)
    max_gap = None if is_steady(model, sent.get(model.label, Sent())) else MAX_GAP
    results = engine.trials(experiment, keys)
    found = judge_parts(subject, ablations, results, max_gap)
    update = {"requests": engine.requests, "notices": (*found.notices, *warnings)}
    run = Run(new_manifest(experiment, recorded=True), tuple(results))
    return found.model_copy(update=update), run


def judge_parts(
    subject: Subject,
    ablations: Sequence[Ablation],
    results: Sequence[Result],
    max_gap: float | None,
) -> Blame:
    arms: dict[str, Trials] = defaultdict(lambda: defaultdict(list))
    for result in results:
        arms[result.trial.variant][result.trial.case_id].append(result)
    start = arms[subject.view.variant]
    pairs = [
        [
            _Pair(case, start[case.id], arms[each.view.variant][case.id], subject.openings[case.id])
            for case in each.cases
        ]
        for each in ablations
    ]
    findings = judge_family([_sample(each, max_gap) for each in pairs], FEWEST)
    return Blame(
        suite=subject.suite.name,
        model=subject.model.label,
        variant=subject.view.variant,
        cases=len(start),
        repeats=subject.experiment.repeats,
        parts=tuple(map(_result, ablations, pairs, findings)),
        notices=tuple(subject.notices),
        errors=dict(Counter(r.trial.error or "no answer" for r in results if r.score is None)),
    )


def _sample(pairs: Sequence[_Pair], max_gap: float | None) -> Sample:
    return Sample(outcomes([pair.sides for pair in pairs], max_gap))


def _result(ablation: Ablation, pairs: list[_Pair], found: Finding | None) -> PartResult:
    pairs = [pair for pair in pairs if all(r.score for r in pair.kept + pair.removed)]
    part, effects = ablation.part, [pair.effect for pair in pairs]
    users = [pair for pair in pairs if pair.case.id in ablation.users]
    telling = [pair for pair in users if _passes(pair.kept + pair.removed)]
    witnesses = len({pair.opening for pair in telling})
    lost = [pair for pair in pairs if pair.effect > 0]
    verdict: PartVerdict
    if found and found.verdict != "unclear":
        verdict = "helps" if found.verdict == "better" else "harms"
    elif len(pairs) < len(ablation.cases):
        verdict = "incomplete"
    elif any(effects) and not (_is_negligible(pairs) and _is_negligible(telling)):
        verdict = "unclear"
    else:
        verdict = "no_effect" if witnesses >= FEWEST else "too_few"
    return PartResult(
        tool=ablation.tool,
        variant=ablation.view.variant,
        kind=part.kind,
        parameter=part.parameter,
        text=part.text,
        verdict=verdict,
        effect=found.difference if found else None,
        interval=found.interval if found else None,
        p_value=found.p_value if found else None,
        cases=len(pairs),
        telling=witnesses,
        lost=tuple(pair.case.id for pair in lost),
        gained=tuple(pair.case.id for pair in pairs if pair.effect < 0),
        stolen=tuple(
            pair.case.id
            for pair in lost
            if ablation.tool not in pair.case.expected_tools()
            and _calls(pair.removed, ablation.tool) > _calls(pair.kept, ablation.tool)
        ),
        tokens=_tokens([pair for pair in pairs if _shows_the_part(ablation, pair)]),
    )


def _is_negligible(pairs: Sequence[_Pair]) -> bool:
    [alone] = judge_family([_sample(pairs, None)])
    return alone is not None and max(map(abs, alone.interval)) <= _NEGLIGIBLE


def _passes(results: Iterable[Result]) -> int:
    return sum(bool(result.score and result.score.passed) for result in results)


def _calls(results: Iterable[Result], tool: str) -> int:
    return sum(call.name == tool for r in results if r.score for call in r.score.calls)


def _shows_the_part(ablation: Ablation, pair: _Pair) -> bool:
    """Whether the first requests differ by the part, and by nothing else."""
    view = ablation.view
    if view.search or not view.retrieve:
        return not view.search
    kept, removed = (set(side[0].trial.searches[0].found) for side in (pair.kept, pair.removed))
    return kept == removed and view.shown_name(ablation.tool) in kept


def _tokens(pairs: Sequence[_Pair]) -> float | None:
    counts = [
        (
            pair.kept[0].trial.replies[0].prompt_tokens,
            pair.removed[0].trial.replies[0].prompt_tokens,
        )
        for pair in pairs
    ]
    known = [kept - removed for kept, removed in counts if kept and removed]
    return fmean(known) if known else None
