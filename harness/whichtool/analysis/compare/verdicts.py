"""Comparing variants and models, case by case. The verdict is on `passed`."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime

from whichtool.analysis.compare import movement
from whichtool.analysis.compare.caveats import caveats, is_identical
from whichtool.analysis.compare.paired_cases import Arm, Pairing, pair_cases
from whichtool.analysis.run.rates import known_sum, rate
from whichtool.stats import paired
from whichtool.types.comparison import Comparison, Figure, Power, Side
from whichtool.types.run import Run
from whichtool.types.settings import SCORES

_WORTH_SEEING = 0.05
"""What to count cases for when the observed difference is under `_NEXT_TO_NONE`."""
_NEXT_TO_NONE = 0.02


def against_first(run: Run) -> list[Comparison]:
    """Each later variant against the first, for every model."""
    first, *others = run.experiment.variants
    return compare_variants(run, [(first, other) for other in others])


def compare_variants(run: Run, pairs: Sequence[tuple[str, str]]) -> list[Comparison]:
    """For every model, each pair of variants, before and after."""
    pairings = []
    for model in run.experiment.models:
        arms = {name: Arm(run, name, model.label) for name in run.experiment.variants}
        pairings += [pair_cases(arms[before], arms[after]) for before, after in pairs]
    return compare_pairings(pairings)


def compare_pairings(pairings: Sequence[Pairing]) -> list[Comparison]:
    """One family: Holm's correction covers all that have a case to test."""
    raw = {
        index: paired.sign_flip(paired.whole_numbers([case.difference for case in each.cases]))
        for index, each in enumerate(pairings)
        if each.cases
    }
    adjusted = dict(zip(raw, paired.holm(list(raw.values())), strict=True))
    several = len({(each.before.variant, each.after.variant) for each in pairings}) > 1
    comparisons = []
    for index, pairing in enumerate(pairings):
        comparison = _described(pairing, several)
        if pairing.cases:
            comparison = _judged(comparison, pairing, raw[index], adjusted[index], len(raw))
        comparisons.append(comparison)
    return comparisons


def _described(pairing: Pairing, several_variants: bool) -> Comparison:
    sides = _side(pairing, 0), _side(pairing, 1)
    before, after = _labels(pairing, several_variants)
    moved = movement.changed_cases(pairing.cases)
    tools = movement.changed_tools(pairing.cases, moved)
    identical = is_identical(pairing)
    return Comparison(
        model=" -> ".join(dict.fromkeys(side.model for side in sides)),
        before=before,
        after=after,
        verdict="unclear",
        difference=None,
        interval=None,
        p_value=None,
        fixed=tuple(case.id for case in pairing.cases if case.difference > 0),
        broken=tuple(case.id for case in pairing.cases if case.difference < 0),
        cases=len(pairing.cases),
        trials=sum(case.repeats for case in pairing.cases),
        identical=identical,
        sides=sides,
        changed_cases=tuple(moved),
        changed_tools=tuple(tools),
        shifts=tuple(movement.shifts(pairing.cases)),
        unpaired=tuple(pairing.unpaired),
        warnings=tuple(caveats(pairing, sides, tools, identical)),
    )


def _judged(
    comparison: Comparison, pairing: Pairing, raw: float, adjusted: float, family: int
) -> Comparison:
    exact = [case.difference for case in pairing.cases]
    differences, difference = list(map(float, exact)), float(sum(exact) / len(exact))
    verdict = paired.verdict(difference, adjusted)
    power = _power(differences, difference, paired.ALPHA / family)
    return comparison.model_copy(
        update={
            "verdict": verdict,
            "difference": difference,
            "interval": paired.interval(differences, raw, adjusted),
            "p_value": adjusted,
            "p_unadjusted": raw,
            "comparisons": family,
            "power": power if verdict == "unclear" else None,
        }
    )


def _power(differences: Sequence[float], observed: float, alpha: float) -> Power:
    detectable = paired.detectable(differences, alpha)
    target = abs(observed) if abs(observed) >= _NEXT_TO_NONE else _WORTH_SEEING
    if detectable is not None and target >= detectable:
        target = detectable / 2
    needed = paired.cases_needed(differences, target, alpha)
    step = 10 ** max(0, len(str(needed)) - 2)
    return Power(detectable=detectable, target=target, cases_needed=-(-needed // step) * step)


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


def _side(pairing: Pairing, which: int) -> Side:
    arm = (pairing.before, pairing.after)[which]
    results = [result for case in pairing.cases for result in case.results[which]]
    replies = [reply for result in results for reply in result.trial.replies]
    tokens = [r.trial.replies[0].prompt_tokens for r in results if r.trial.replies]
    total = known_sum(tokens) if tokens else None
    created = datetime.fromisoformat(arm.run.manifest.created)
    started = created.replace(tzinfo=created.tzinfo or UTC).timestamp()
    # A reply shared with an identical request of this same run is marked as cached too.
    ages = [started - r.created for r in replies if r.cached and r.created is not None]
    rates = {score: rate(results, score) for score in SCORES}
    two_runs = pairing.before.run is not pairing.after.run
    return Side(
        variant=arm.variant,
        model=arm.model,
        run=str(arm.run.path) if two_runs and arm.run.path else None,
        scores={name: Figure(**asdict(found)) if found else None for name, found in rates.items()},
        prompt_tokens=None if total is None else total / len(tokens),
        model_versions=tuple(sorted({r.model_version for r in replies if r.model_version})),
        replies=len(replies),
        cached=sum(reply.cached for reply in replies),
        cache_age=max(0.0, *ages) if ages else None,
        errors=sum(r.score is None for case in arm.results.values() for r in case),
    )
