"""Comparing variants and models, case by case. The verdict is on `passed`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from fractions import Fraction
from statistics import median

from whichtool.comparison import evidence, movement
from whichtool.comparison import statistics as paired
from whichtool.comparison.arm import Arm
from whichtool.comparison.caveats import caveats, run_notices
from whichtool.comparison.family import Finding, Outcome, Sample, judge_family
from whichtool.comparison.harm import harms
from whichtool.comparison.paired_cases import PairedCase, Pairing, pair_cases
from whichtool.comparison.stored import read_comparisons
from whichtool.comparison.types import MAX_GAP, Caveat, Comparison, Criteria, Power, Side
from whichtool.scoring import rates
from whichtool.types.run import Run
from whichtool.types.score import SCORES, Rate
from whichtool.types.trial import CellKey

_WORTH_SEEING = 0.05
"""What to count cases for when the observed difference is under `_NEXT_TO_NONE`."""
_NEXT_TO_NONE = 0.02
_USUAL = Criteria()


def comparisons_of(run: Run) -> list[Comparison]:
    """Those that its `comparison.json` asks for, judged afresh. Else each variant's."""
    stored = read_comparisons(run.path) if run.path else []
    pairs = [[CellKey(side.variant, side.model) for side in each.sides] for each in stored]
    if pairs and {cell for pair in pairs for cell in pair} <= set(rates.by_cell(run)):
        return compare_cells(run, [(old, new) for old, new in pairs], stored[0].criteria)
    return _against_first(run)


def _against_first(run: Run) -> list[Comparison]:
    """Each later variant against the first, for every model."""
    first, *others = run.experiment.variants
    models = [model.label for model in run.experiment.models]
    return compare_cells(run, [(CellKey(first, m), CellKey(v, m)) for m in models for v in others])


def compare_cells(
    run: Run, pairs: Sequence[tuple[CellKey, CellKey]], criteria: Criteria = _USUAL
) -> list[Comparison]:
    arms = {cell: Arm(run, *cell) for pair in pairs for cell in pair}
    return compare_pairings([pair_cases(arms[old], arms[new]) for old, new in pairs], criteria)


def compare_pairings(pairings: Sequence[Pairing], criteria: Criteria) -> list[Comparison]:
    """One family: Holm's correction covers all that have a case to test."""
    samples = [_sample(pairing, criteria.max_gap) for pairing in pairings]
    several = len({(each.before.variant, each.after.variant) for each in pairings}) > 1
    return [
        _with_margin(_comparison(pairing, sample, found, several, criteria), sample, pairing.lost)
        for pairing, sample, found in zip(pairings, samples, judge_family(samples), strict=True)
    ]


def _sample(pairing: Pairing, max_gap: float | None) -> Sample:
    cases = [case.sides for case in (*pairing.cases, *pairing.errored)]
    steady = pairing.before.steady or pairing.after.steady
    return Sample(evidence.outcomes(cases, None if steady else max_gap))


def _comparison(
    pairing: Pairing, sample: Sample, found: Finding | None, several: bool, criteria: Criteria
) -> Comparison:
    count = len(pairing.cases)
    groups = [own for g in sample.groups if (own := [pairing.cases[i] for i in g if i < count])]
    sides = _side(pairing, groups, 0), _side(pairing, groups, 1)
    before, after = _labels(pairing, several)
    moved = movement.changed_cases(pairing.cases)
    tools = movement.changed_tools(pairing.cases, moved)
    facts = [*_doubts(pairing, sample, found, criteria), *caveats(pairing, sides, tools)]
    harmed = harms(pairing, sample.outcomes)
    return Comparison(
        model=" -> ".join(dict.fromkeys(side.model for side in sides)),
        before=before,
        after=after,
        verdict=found.verdict if found else "unclear",
        difference=found.difference if found else None,
        interval=found.interval if found else None,
        p_value=found.p_value if found else None,
        p_unadjusted=found.p_unadjusted if found else None,
        comparisons=found.family if found else 1,
        withheld=found.withheld if found else None,
        power=_power(sample, found) if found and found.verdict == "unclear" else None,
        fixed=tuple(case.id for case in pairing.cases if case.passes[1] > case.passes[0]),
        broken=tuple(case.id for case in pairing.cases if case.passes[1] < case.passes[0]),
        harmed=tuple(harm.tool for harm in harmed),
        harms=tuple(harmed),
        cases=count,
        merged=count - len(groups),
        trials=sum(case.repeats for case in pairing.cases),
        identical=any(fact.code == "identical" for fact in facts),
        criteria=criteria,
        sides=sides,
        changed_cases=tuple(moved),
        changed_tools=tuple(tools),
        changed_prompts=tuple(movement.changed_prompts(pairing.cases)),
        shifts=tuple(movement.shifts(pairing.cases)),
        unpaired=tuple(pairing.unpaired),
        caveats=tuple(facts),
        warnings=run_notices(pairing),
    )


def _doubts(
    pairing: Pairing, sample: Sample, found: Finding | None, criteria: Criteria
) -> list[Caveat]:
    """What the guards of the test saw."""
    counts = {"far_apart": sum(outcome.far_apart for outcome in sample.outcomes)}
    if criteria.max_gap is None:
        counts["other_times"] = sum(each.far_apart for each in _sample(pairing, MAX_GAP).outcomes)
    if found and found.withheld == "errors":
        counts["one_sided_errors"] = sum(
            (each.before is None) != (each.after is None) for each in sample.outcomes
        )
    return [Caveat(code=code, count=count) for code, count in counts.items() if count]


def _with_margin(comparison: Comparison, sample: Sample, lost: int) -> Comparison:
    """The `lost` cases, which the side after has no tools for, count as broken."""
    if (margin := comparison.criteria.margin) is None:
        return comparison
    if lost:
        sample = Sample([*sample.outcomes, *[Outcome(Fraction(1), Fraction(0))] * lost])
    interval, worst = comparison.interval, list(map(float, sample.against(1)))
    is_better = comparison.verdict == "better" and not lost
    is_above = interval is not None and interval[0] > -margin
    shown = is_better or (is_above and paired.rules_out_loss(worst, margin))
    if interval and is_above and not shown and comparison.verdict != "better":
        interval = -margin, interval[1]  # it must not seem to rule out what the test does not
    differences = list(map(float, sample.differences))
    may_be_equal = comparison.verdict != "worse"
    is_open = bool(differences) and not shown
    needed = paired.cases_for_margin(differences, margin, may_be_equal) if is_open else None
    update = {"no_worse": shown, "interval": interval, "margin_cases": needed and _rounded(needed)}
    return comparison.model_copy(update=update)


def _power(sample: Sample, found: Finding) -> Power:
    differences, alpha = list(map(float, sample.differences)), paired.ALPHA / found.family
    detectable = paired.detectable(differences, alpha)
    target = abs(found.difference) if abs(found.difference) >= _NEXT_TO_NONE else _WORTH_SEEING
    if detectable is not None and target >= detectable:
        target = detectable / 2
    needed = paired.cases_needed(differences, target, alpha)
    return Power(detectable=detectable, target=target, cases_needed=_rounded(needed))


def _rounded(count: int) -> int:
    """Up, to two digits."""
    step: int = 10 ** max(0, len(str(count)) - 2)
    return -(-count // step) * step


def _labels(pairing: Pairing, several_variants: bool) -> tuple[str, str]:
    before, after = pairing.before, pairing.after
    old, new = before.model, after.model
    if before.variant != after.variant or (old == new and before.run is after.run):
        return before.variant, after.variant
    if old == new:
        old, new = str(before.run.path or "before"), str(after.run.path or "after")
    if old == new:
        old, new = "before", "after"
    suffix = f" ({after.variant})" if several_variants else ""
    return old + suffix, new + suffix


def _side(pairing: Pairing, groups: Sequence[Sequence[PairedCase]], which: int) -> Side:
    arm = (pairing.before, pairing.after)[which]
    results = [result for case in pairing.cases for result in case.results[which]]
    replies = rates.replies_in(results)
    created = datetime.fromisoformat(arm.run.manifest.created)
    started = created.replace(tzinfo=created.tzinfo or UTC).timestamp()
    # A reply shared with an identical request of this same run is marked as cached too.
    ages = [started - r.created for r in replies if r.cached and r.created is not None]
    last = max((reply.created for reply in replies if reply.created), default=None)
    cost = rates.known_sum(reply.cost for reply in replies)
    tokens = rates.known_sum(reply.prompt_tokens for reply in replies)
    latencies = [each for r in results if (each := r.trial.total("latency")) is not None]
    two_runs = pairing.before.run is not pairing.after.run

    def rate(name: str) -> Rate | None:
        """Copies are one case here too, so that the rates differ by `difference`."""
        values = ([getattr(s, name) for c in group for s in c.scores[which]] for group in groups)
        return rates.rate_of([each for each in own if each is not None] for own in values)

    return Side(
        variant=arm.variant,
        model=arm.model,
        run=str(arm.run.path) if two_runs and arm.run.path else None,
        scores={name: rate(name) for name in SCORES},
        prompt_tokens=rates.first_prompt_tokens(results),
        trial_tokens=tokens / len(results) if results and tokens is not None else None,
        model_versions=rates.model_versions(results),
        replies=len(replies),
        cached=sum(reply.cached for reply in replies),
        cache_age=max(0.0, *ages) if ages else None,
        errors=sum(map(rates.errors_in, arm.results.values())),
        cost=cost / len(results) if results and cost is not None else None,
        latency=median(latencies) if latencies else None,
        asked=datetime.fromtimestamp(last, UTC).isoformat(timespec="seconds") if last else None,
    )
