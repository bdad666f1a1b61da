"""Building a `Comparison` of two variants or models. Start here to read how a verdict is made.

`paired_cases` pairs the cases, `evidence` turns their trials into outcomes, and `paired_test` tests
them with the formulas in `statistics`. The verdict is on the score `passed`. This module adds the
figures of each side, the tools that were harmed, the non-inferiority test and the power.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from fractions import Fraction
from statistics import median

from whichtool.comparison import changes, evidence, statistics
from whichtool.comparison.arm import Arm
from whichtool.comparison.caveats import caveats, run_notices
from whichtool.comparison.paired_cases import PairedCase, Pairing, pair_cases
from whichtool.comparison.paired_test import (
    CaseOutcome,
    PairedSample,
    PairedTestResult,
    paired_tests,
    significant_drops,
)
from whichtool.comparison.risky_cases import risky_cases, risky_harms
from whichtool.comparison.stored import read_comparisons
from whichtool.comparison.types import MAX_GAP, Caveat, Comparison, Criteria, Harm, Power, Side
from whichtool.scoring import rates
from whichtool.scoring.rates import rate
from whichtool.scoring.steps import expected_at_failure
from whichtool.types.run import Run
from whichtool.types.score import SCORES
from whichtool.types.trial import CellKey

_DEFAULT_TARGET = 0.05
"""The difference to give a sample size for, when the observed one is under `_NEAR_ZERO`."""
_NEAR_ZERO = 0.02
_MIN_EFFECTIVE_SHARE = 0.95
_DEFAULT_CRITERIA = Criteria()


def comparisons_of(run: Run) -> list[Comparison]:
    """Recompute the comparisons in the run's `comparison.json`, or else use the default ones."""
    stored = read_comparisons(run.path) if run.path else []
    pairs = [
        [CellKey(side.variant, side.model) for side in comparison.sides] for comparison in stored
    ]
    if pairs and {cell for pair in pairs for cell in pair} <= set(rates.by_cell(run)):
        return compare_cells(run, [(old, new) for old, new in pairs], stored[0].criteria)
    return _against_first(run)


def _against_first(run: Run) -> list[Comparison]:
    """Compare each later variant with the first, for every model."""
    first, *others = run.experiment.variants
    models = [model.label for model in run.experiment.models]
    return compare_cells(run, [(CellKey(first, m), CellKey(v, m)) for m in models for v in others])


def compare_cells(
    run: Run, pairs: Sequence[tuple[CellKey, CellKey]], criteria: Criteria = _DEFAULT_CRITERIA
) -> list[Comparison]:
    """Compare (before, after) pairs of one run's cells, as one family."""
    arms = {cell: Arm(run, *cell) for pair in pairs for cell in pair}
    return compare_pairings([pair_cases(arms[old], arms[new]) for old, new in pairs], criteria)


def compare_pairings(pairings: Sequence[Pairing], criteria: Criteria) -> list[Comparison]:
    """Compare the pairings as one family: Holm's correction covers all that have a case to test."""
    samples = [_sample(pairing, criteria.max_gap) for pairing in pairings]
    several_variants = (
        len({(pairing.before.variant, pairing.after.variant) for pairing in pairings}) > 1
    )
    tests = paired_tests(samples, keep_drops=True)
    return [
        _unless_riskier(
            _with_margin(
                _build_comparison(pairing, sample, test, several_variants, criteria),
                sample,
                pairing,
            )
        )
        for pairing, sample, test in zip(pairings, samples, tests, strict=True)
    ]


def _unless_riskier(comparison: Comparison) -> Comparison:
    """A side that reliably makes new risky calls is neither better nor no worse."""
    if not comparison.is_riskier:
        return comparison
    update: dict[str, object] = {"power": None, "margin_cases": None}
    if comparison.no_worse:
        update["no_worse"] = False
    if comparison.verdict == "better":
        update |= {"verdict": "unclear", "withheld": "risky"}
    return comparison.model_copy(update=update)


def _sample(pairing: Pairing, max_gap: float | None) -> PairedSample:
    cases = [case.sides for case in pairing.tested]
    cannot_drift = pairing.before.is_deterministic or pairing.after.is_deterministic
    return PairedSample(evidence.case_outcomes(cases, None if cannot_drift else max_gap))


def _build_comparison(
    pairing: Pairing,
    sample: PairedSample,
    test: PairedTestResult | None,
    several_variants: bool,
    criteria: Criteria,
) -> Comparison:
    count = len(pairing.cases)
    # The sample's indexes from `count` on are cases that were left out, and have no figures.
    groups = sum(min(cluster) < count for cluster in sample.clusters)
    sides = _summarize_side(pairing, 0), _summarize_side(pairing, 1)
    before, after = _labels(pairing, several_variants)
    changed = changes.changed_cases(pairing.cases)
    shown_edit = [*pairing.cases, *pairing.quoted]
    tools = changes.changed_tools(shown_edit, changed)
    all_caveats = [
        *_guard_caveats(pairing, sample, test, criteria),
        *caveats(pairing, sides, tools),
    ]
    risky = risky_cases(pairing)
    harmed = [*risky_harms(risky), *_harmed_tools(pairing, sample.outcomes)]
    return Comparison(
        model=" -> ".join(dict.fromkeys(side.model for side in sides)),
        before=before,
        after=after,
        verdict=test.verdict if test else "unclear",
        difference=test.difference if test else None,
        interval=test.interval if test else None,
        p_value=test.p_value if test else None,
        p_unadjusted=test.p_unadjusted if test else None,
        comparisons=test.family if test else 1,
        withheld=test.withheld if test else None,
        power=_power(sample, test) if test and test.verdict == "unclear" else None,
        fixed=tuple(case.id for case in pairing.cases if case.direction > 0),
        broken=tuple(case.id for case in pairing.cases if case.direction < 0),
        risky=tuple(risky),
        quoted=tuple(case.id for case in pairing.tested if case.quoted),
        harmed=tuple(dict.fromkeys(harm.tool for harm in harmed)),
        harms=tuple(harmed),
        cases=count,
        groups=groups,
        merged=count - groups,
        trials=sum(case.repeats for case in pairing.cases),
        identical=any(caveat.code == "identical" for caveat in all_caveats),
        criteria=criteria,
        sides=sides,
        changed_cases=tuple(changed),
        changed_tools=tuple(tools),
        changed_prompts=tuple(changes.changed_prompts(shown_edit)),
        shifts=tuple(changes.shifts(pairing.cases)),
        unpaired=tuple(pairing.unpaired),
        caveats=tuple(all_caveats),
        warnings=run_notices(pairing),
    )


def _guard_caveats(
    pairing: Pairing, sample: PairedSample, test: PairedTestResult | None, criteria: Criteria
) -> list[Caveat]:
    """Caveats for the cases that the guards against drift and errors acted on."""
    counts = {"far_apart": sum(outcome.far_apart for outcome in sample.outcomes)}
    if criteria.max_gap is None:
        counts["other_times"] = sum(
            outcome.far_apart for outcome in _sample(pairing, MAX_GAP).outcomes
        )
    if test and test.withheld == "errors":
        counts["one_sided_errors"] = sum(
            any(outcome.lost) and min(outcome.lost) < 1 for outcome in sample.outcomes
        )
    return [Caveat(code=code, count=count) for code, count in counts.items() if count]


def _with_margin(comparison: Comparison, sample: PairedSample, pairing: Pairing) -> Comparison:
    """Add the result of the non-inferiority test, if a margin was given.

    A case that the side after can no longer express is a whole loss, even if it failed before.
    The margin must hold both on average over groups and for the pass rate.
    """
    if (margin := comparison.criteria.margin) is None:
        return comparison
    unfit = {index for index, case in enumerate(pairing.cases) if case.misfit}
    if unfit:
        outcomes = list(sample.outcomes)
        for index in unfit:
            outcomes[index] = CaseOutcome(Fraction(1), Fraction(0), outcomes[index].cluster_keys)
        sample = PairedSample(outcomes)
    interval, is_better = comparison.interval, comparison.verdict == "better"
    worst_case = sample.worst_case(1)
    means, sizes = list(map(float, worst_case.means)), worst_case.sizes
    no_worse = is_better and not unfit
    if not no_worse and interval and interval[0] > -margin:
        no_worse = statistics.is_non_inferior(means, margin)
    all_caveats = comparison.caveats
    if no_worse and _are_unequal(sizes) and not statistics.is_non_inferior(means, margin, sizes):
        no_worse = False
        count = round(rates.effective_size(sizes))
        all_caveats += (Caveat(code="unequal_groups", count=count),)
    if interval and not (no_worse or is_better):
        # The interval must not appear to rule out a loss that the test does not.
        interval = min(interval[0], -margin), interval[1]
    needed = None if no_worse else _cases_for_margin(sample, margin, comparison.verdict != "worse")
    return comparison.model_copy(
        update={
            "no_worse": no_worse,
            "interval": interval,
            "margin_cases": needed and _round_up(needed),
            "caveats": all_caveats,
        }
    )


def _are_unequal(sizes: Sequence[int]) -> bool:
    """Whether the groups differ enough in size for their weighting to matter."""
    return rates.effective_size(sizes) < _MIN_EFFECTIVE_SHARE * len(sizes)


def _cases_for_margin(sample: PairedSample, margin: float, may_be_equal: bool) -> int | None:
    observed = sample.observed
    if not observed.means or observed.rate_change <= -margin:
        return None
    means = list(map(float, observed.means))
    weightings = [None, observed.sizes] if _are_unequal(observed.sizes) else [None]
    counts = (statistics.cases_for_margin(means, margin, may_be_equal, w) for w in weightings)
    return max(filter(None, counts), default=None)


def _power(sample: PairedSample, test: PairedTestResult) -> Power:
    differences, alpha = list(map(float, sample.differences)), statistics.ALPHA / test.family
    detectable = statistics.minimum_detectable_effect(differences, alpha)
    target = abs(test.difference) if abs(test.difference) >= _NEAR_ZERO else _DEFAULT_TARGET
    if detectable is not None and target >= detectable:
        target = detectable / 2
    needed = statistics.cases_needed(differences, target, alpha)
    return Power(detectable=detectable, target=target, cases_needed=_round_up(needed))


def _round_up(count: int) -> int:
    """Round up to two significant digits."""
    step: int = 10 ** max(0, len(str(count)) - 2)
    return -(-count // step) * step


def _labels(pairing: Pairing, several_variants: bool) -> tuple[str, str]:
    """Name the two sides by what differs: the variant, else the model, else the run."""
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


def _summarize_side(pairing: Pairing, side: int) -> Side:
    """The figures of the side before (`side` 0) or after (1)."""
    arm = (pairing.before, pairing.after)[side]
    results = [result for case in pairing.cases for result in case.results[side]]
    replies = rates.replies_in(results)
    created = datetime.fromisoformat(arm.run.manifest.created)
    started = created.replace(tzinfo=created.tzinfo or UTC).timestamp()
    # A reply shared with an identical request of this same run is marked as cached too.
    ages = [started - r.created for r in replies if r.cached and r.created is not None]
    last = max((reply.created for reply in replies if reply.created), default=None)
    cost = rates.known_sum(reply.cost for reply in replies)
    tokens = rates.known_sum(reply.prompt_tokens for reply in replies)
    latencies = [total for r in results if (total := r.trial.total("latency")) is not None]
    two_runs = pairing.before.run is not pairing.after.run
    return Side(
        variant=arm.variant,
        model=arm.model,
        run=str(arm.run.path) if two_runs and arm.run.path else None,
        scores={name: rate(results, name) for name in SCORES},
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


def _harmed_tools(pairing: Pairing, outcomes: Sequence[CaseOutcome]) -> list[Harm]:
    """The tools that got significantly worse or are missing, which a gain elsewhere could hide.

    Each tool is tested on the cases that expect it. `outcomes` has those of `pairing.tested`.
    """
    by_tool: dict[str, list[tuple[PairedCase, CaseOutcome]]] = defaultdict(list)
    for case, outcome in zip(pairing.tested, outcomes, strict=True):
        for tool in sorted(_tools_under_test(case).difference(pairing.lacking)):
            by_tool[tool].append((case, outcome))
    tools = list(by_tool)
    drops = significant_drops(
        [PairedSample([outcome for _, outcome in by_tool[tool]]) for tool in tools]
    )
    found = [Harm(tool=tool, why="lacking") for tool in pairing.lacking]
    for index in sorted(drops, key=drops.__getitem__):
        cases = [case for case, outcome in by_tool[tools[index]] if outcome.difference is not None]
        before, after = (rate(r for case in cases for r in case.results[side]) for side in (0, 1))
        found.append(
            Harm(
                tool=tools[index],
                why="worse",
                cases=tuple(case.id for case in cases),
                before=before,
                after=after,
                p_value=drops[index],
            )
        )
    named = {harm.tool for harm in found}
    return found + [harm for harm in _unfit_tools(pairing) if harm.tool not in named]


def _unfit_tools(pairing: Pairing) -> list[Harm]:
    """The tools that can no longer express a case that passed. Chance has no part in that."""
    ids_by_tool = defaultdict(list)
    for case in pairing.cases:
        if case.misfit and case.passes[0]:
            before, after = (
                {view.written_name(tool.name): tool.parameters for tool in view.tools}
                for view in case.views
            )
            for tool in sorted(case.cases[1].expected_tools()):
                if before.get(tool) != after.get(tool):
                    ids_by_tool[tool].append(case.id)
    return [Harm(tool=tool, why="unfit", cases=tuple(ids)) for tool, ids in ids_by_tool.items()]


def _tools_under_test(paired: PairedCase) -> set[str]:
    """The tools that a case is evidence about. If it failed, only those of the failed step."""
    case = paired.cases[1]
    scores = (result.score for side in paired.results for result in side)
    expected = [expected_at_failure(case, score) for score in scores if score and not score.passed]
    return set().union(*expected) if expected else case.expected_tools()
