"""What descriptions and enums each contributed, when the variants form a factorial design.

The design is read from the variants' steps: two or more wordings, each shown with and without
a step that removes the enums. A main effect is a case's difference in `passed`, averaged over
the levels of the other factor, and is tested like any comparison. Only cases that were asked
equally often under every variant of the design count, because the test needs equal repeats. A case
whose requests a factor does not change is no evidence about that factor, and a case whose
question a rewrite quotes is left out.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Literal

from whichtool.comparison.arm import Arm, is_reached
from whichtool.comparison.evidence import PairedTrials, case_outcomes
from whichtool.comparison.paired_test import PairedSample, paired_tests
from whichtool.comparison.quoting import quoted_cases
from whichtool.comparison.types import MAX_GAP, Guard, Verdict
from whichtool.report.links import TrialGroup
from whichtool.report.page_data import PageData, once_per_page
from whichtool.schemas.walk import map_schema
from whichtool.scoring.rates import rate
from whichtool.types.base import Json
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result
from whichtool.types.trial import CaseKey, CellKey
from whichtool.variants.steps import VariantStep, parse_variant

Factor = Literal["descriptions", "enums"]


@dataclass(frozen=True)
class Effect:
    """The pass rate with a factor, minus the rate without it."""

    factor: Factor
    having: tuple[str, ...]
    lacking: tuple[str, ...]
    """The variants on each side."""
    difference: float
    interval: tuple[float, float]
    p_value: float
    """Holm-adjusted over the run's effects."""
    verdict: Verdict
    withheld: Guard | None
    """Why a difference that looks clear has no verdict."""
    cases: int
    """How many cases it was measured on. Those that the factor does not change are left out."""
    groups: int
    is_over_groups: bool = False
    """Whether the mean over groups visibly differs from the change in the pass rate."""


@dataclass(frozen=True)
class FactorialDesign:
    in_prose: bool
    """Whether the step that removes the enums keeps their values in the descriptions."""
    rows: tuple[tuple[str, str], ...]
    """For each wording, its variant with enums and without. The first is the reference."""

    @property
    def variants(self) -> list[str]:
        return [variant for row in self.rows for variant in row]

    def contrasts(self) -> Iterator[tuple[Factor, tuple[str, ...], tuple[str, ...]]]:
        """Each factor to test, with the variants that have it and those that lack it."""
        for row in self.rows[1:]:
            yield "descriptions", self.rows[0], row
        yield "enums", tuple(row[0] for row in self.rows), tuple(row[1] for row in self.rows)


@dataclass(frozen=True)
class Factorial:
    """The results of one design on one model."""

    model: str
    design: FactorialDesign
    rates: dict[str, Rate | None]
    """The pass rate of each variant, over the cases in `keys`."""
    keys: list[CaseKey]
    """The cases that were asked equally often, and answered, under every variant."""
    left_out: int
    effects: list[Effect]

    @property
    def cases(self) -> int:
        return len(self.keys)


def unordered_steps(steps: Sequence[VariantStep]) -> frozenset[tuple[VariantStep, bool]]:
    """The steps without their order, each with whether a later one undoes it."""
    return frozenset(
        (step, any(later.changes & step.undone_by for later in steps[index + 1 :]))
        for index, step in enumerate(steps)
    )


@once_per_page
def effects_section(page: PageData) -> list[Factorial]:
    return factorials(page.run) if page.run else []


def effect_groups(page: PageData) -> dict[str, TrialGroup]:
    return {
        f"effects-{number}": TrialGroup(
            f"the effects on {factorial.model}",
            {CellKey(variant, factorial.model): variant for variant in factorial.design.variants},
            factorial.keys,
        )
        for number, factorial in enumerate(effects_section(page), 1)
    }


def find_designs(experiment: Experiment) -> list[FactorialDesign]:
    steps = {name: parse_variant(text) for name, text in experiment.variants.items()}

    def only_wording_differs(first: str, second: str) -> bool:
        differing = set(steps[first]) ^ set(steps[second])
        if all(step.changes == {"descriptions"} for step in differing):
            return True
        return _without_wording(experiment, first) == _without_wording(experiment, second)

    designs = []
    for enum_step, counterparts in _counterparts_without_enums(steps).items():
        bases = [name for name in steps if name in counterparts]
        bases.sort(key=lambda name: len(steps[name]))
        rows = [
            (name, counterparts[name]) for name in bases if only_wording_differs(bases[0], name)
        ]
        if len(rows) > 1:
            designs.append(FactorialDesign("descriptions" in enum_step.undone_by, tuple(rows)))
    return designs


def _counterparts_without_enums(
    steps: Mapping[str, Sequence[VariantStep]],
) -> dict[VariantStep, dict[str, str]]:
    """For each step that removes enums, a map from a variant to the one that adds that step."""
    names = {unordered_steps(steps[name]): name for name in reversed(list(steps))}
    counterparts: dict[VariantStep, dict[str, str]] = {}
    for name, variant_steps in steps.items():
        for step in variant_steps:
            if "enums" not in step.changes or (step, False) not in unordered_steps(variant_steps):
                continue  # the step keeps the enums, or a later step undoes it
            base = names.get(unordered_steps([other for other in variant_steps if other != step]))
            if base is not None:
                counterparts.setdefault(step, {}).setdefault(base, name)
    return counterparts


def factorials(run: Run) -> list[Factorial]:
    """One for each design and model that has a case to test. All effects are one Holm family."""
    if not (designs := find_designs(run.experiment)):
        return []
    asked = len({result.trial.case for result in run.results})  # a shard asks only some cases
    found, contrasts, samples = [], [], []
    for model, design in product(run.experiment.models, designs):
        arms = {variant: Arm(run, variant, model.label) for variant in design.variants}
        comparable = [
            key
            for key in run.experiment.cases
            if _is_comparable(key, arms.values()) and not _is_quoted(key, run.experiment, design)
        ]
        if not (answered := [key for key in comparable if _is_answered(key, arms.values())]):
            continue
        rates = {variant: _pass_rate(arm, answered) for variant, arm in arms.items()}
        factorial = Factorial(model.label, design, rates, answered, asked - len(answered), [])
        found.append(factorial)
        max_gap = None if all(arm.is_deterministic for arm in arms.values()) else MAX_GAP
        for factor, having, lacking in design.contrasts():
            contrasts.append((factorial, factor, having, lacking))
            cases = [
                _case_sides(key, arms, lacking, having)
                for key in comparable
                if any(
                    is_reached((arms[a], arms[b]), (key, key))
                    for a, b in zip(lacking, having, strict=True)
                )
            ]
            samples.append(PairedSample(case_outcomes(cases, max_gap)))
    tests = paired_tests(samples)
    for (factorial, factor, having, lacking), sample, test in zip(
        contrasts, samples, tests, strict=True
    ):
        if test and test.p_value is not None:
            numbers = test.difference, test.interval, test.p_value, test.verdict, test.withheld
            measured = sum(outcome.difference is not None for outcome in sample.outcomes)
            size = measured, len(sample.differences)
            factorial.effects.append(
                Effect(factor, having, lacking, *numbers, *size, test.is_over_groups)
            )
    return found


def _is_comparable(key: CaseKey, arms: Collection[Arm]) -> bool:
    repeats = {len(arm.results.get(key, ())) for arm in arms}
    is_unfit = any(key.case_id in arm.view(key).unfit for arm in arms)
    return len(repeats) == 1 and repeats != {0} and not is_unfit


def _is_quoted(key: CaseKey, experiment: Experiment, design: FactorialDesign) -> bool:
    """Whether a rewrite copies the case's question, which another wording does not have."""
    return any(
        quoted_cases(
            experiment.view(*key, other), experiment.view(*key, rewrite), [experiment.cases[key]]
        )
        for (other, _), (rewrite, _) in permutations(design.rows, 2)
        if parse_variant(experiment.variants[rewrite])
    )


def _is_answered(key: CaseKey, arms: Collection[Arm]) -> bool:
    return all(any(result.score for result in arm.results[key]) for arm in arms)


def _pass_rate(arm: Arm, keys: Sequence[CaseKey]) -> Rate | None:
    return rate(result for key in keys for result in arm.results[key])


def _case_sides(
    key: CaseKey, arms: Mapping[str, Arm], before: Sequence[str], after: Sequence[str]
) -> PairedTrials:
    """One case's trials, pooled over the variants of each side."""

    def pooled(variants: Sequence[str]) -> list[Result]:
        results = [result for variant in variants for result in arms[variant].results[key]]
        if _is_answered(key, [arms[variant] for variant in variants]):
            return results
        # The remaining variants cannot stand for the side, as they differ in the other factor.
        return [replace(result, score=None) for result in results]

    return PairedTrials(pooled(before), pooled(after))


def _without_wording(experiment: Experiment, variant: str) -> list[object]:
    """Everything that a variant sends, except the descriptions."""

    def without_description(schema: Json) -> Json:
        return {key: value for key, value in schema.items() if key != "description"}

    return [
        (
            view.model_dump(exclude={"variant", "tools", "version", "distractors", "unfit"}),
            [(tool.name, map_schema(tool.parameters, without_description)) for tool in view.tools],
        )
        for view in experiment.views
        if view.variant == variant
    ]
