"""Comparing variants and models, case by case. The verdict is on `passed`."""

from collections.abc import Sequence
from datetime import UTC, datetime

from whichtool.analysis.compare import movement
from whichtool.analysis.compare.caveats import caveats, run_notices
from whichtool.analysis.compare.paired_cases import Pairing, pair_cases
from whichtool.analysis.grid import Arm
from whichtool.analysis.run import rates
from whichtool.stats import paired
from whichtool.types.comparison import Comparison, Power, Side
from whichtool.types.run import Run
from whichtool.types.score import SCORES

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
    findings = paired.judge_family([[case.difference for case in p.cases] for p in pairings])
    several = len({(each.before.variant, each.after.variant) for each in pairings}) > 1
    return [_comparison(*each, several) for each in zip(pairings, findings, strict=True)]


def _comparison(
    pairing: Pairing, found: paired.Finding | None, several_variants: bool
) -> Comparison:
    sides = _side(pairing, 0), _side(pairing, 1)
    before, after = _labels(pairing, several_variants)
    moved = movement.changed_cases(pairing.cases)
    tools = movement.changed_tools(pairing.cases, moved)
    facts = caveats(pairing, sides, tools)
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
        power=_power(pairing, found) if found and found.verdict == "unclear" else None,
        fixed=tuple(case.id for case in pairing.cases if case.difference > 0),
        broken=tuple(case.id for case in pairing.cases if case.difference < 0),
        cases=len(pairing.cases),
        trials=sum(case.repeats for case in pairing.cases),
        identical=any(fact.code == "identical" for fact in facts),
        sides=sides,
        changed_cases=tuple(moved),
        changed_tools=tuple(tools),
        changed_prompts=tuple(movement.changed_prompts(pairing.cases)),
        shifts=tuple(movement.shifts(pairing.cases)),
        unpaired=tuple(pairing.unpaired),
        caveats=tuple(facts),
        warnings=run_notices(pairing),
    )


def _power(pairing: Pairing, found: paired.Finding) -> Power:
    differences = [float(case.difference) for case in pairing.cases]
    observed, alpha = found.difference, paired.ALPHA / found.family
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
    replies = rates.replies_in(results)
    created = datetime.fromisoformat(arm.run.manifest.created)
    started = created.replace(tzinfo=created.tzinfo or UTC).timestamp()
    # A reply shared with an identical request of this same run is marked as cached too.
    ages = [started - r.created for r in replies if r.cached and r.created is not None]
    two_runs = pairing.before.run is not pairing.after.run
    return Side(
        variant=arm.variant,
        model=arm.model,
        run=str(arm.run.path) if two_runs and arm.run.path else None,
        scores={score: rates.rate(results, score) for score in SCORES},
        prompt_tokens=rates.first_prompt_tokens(results),
        model_versions=rates.model_versions(results),
        replies=len(replies),
        cached=sum(reply.cached for reply in replies),
        cache_age=max(0.0, *ages) if ages else None,
        errors=sum(map(rates.errors_in, arm.results.values())),
    )
