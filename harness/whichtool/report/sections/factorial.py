"""What descriptions and enums each contributed, when the variants cross the two.

The design is read from the variants' steps: two or more wordings, each shown with and without
a step that removes the enums. A main effect is a case's difference in `passed`, averaged over
the levels of the other factor, and is tested like any comparison. Only cases that were answered
equally often under every variant of the design count, because the test needs equal repeats.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from whichtool.comparison.arm import Arm
from whichtool.comparison.evidence import Sides, outcomes
from whichtool.comparison.family import Sample, judge_family
from whichtool.comparison.types import MAX_GAP, Verdict
from whichtool.schemas.walk import map_schema
from whichtool.scoring.rates import rate
from whichtool.types.base import Json
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate
from whichtool.types.trial import CaseKey
from whichtool.variants.parse import Step, parse_variant

Factor = Literal["descriptions", "enums"]


@dataclass(frozen=True)
class Effect:
    """The pass rate with a thing, minus the rate without it."""

    factor: Factor
    having: tuple[str, ...]
    lacking: tuple[str, ...]
    """The variants on each side."""
    difference: float
    interval: tuple[float, float]
    p_value: float
    """Holm-adjusted over the run's effects."""
    verdict: Verdict
    withheld: Literal["errors", "times"] | None
    """Why a difference that looks clear has no verdict."""


@dataclass(frozen=True)
class Design:
    in_prose: bool
    """The step that removes the enums keeps their values in the descriptions."""
    rows: tuple[tuple[str, str], ...]
    """For each wording, its variant with enums and without. The first is the reference."""

    @property
    def variants(self) -> list[str]:
        return [variant for row in self.rows for variant in row]

    def contrasts(self) -> Iterator[tuple[Factor, tuple[str, ...], tuple[str, ...]]]:
        for row in self.rows[1:]:
            yield "descriptions", self.rows[0], row
        yield "enums", tuple(row[0] for row in self.rows), tuple(row[1] for row in self.rows)


@dataclass(frozen=True)
class Factorial:
    model: str
    design: Design
    rates: dict[str, Rate | None]
    """By variant, over the cases that count."""
    keys: list[CaseKey]
    """Those cases."""
    left_out: int
    effects: list[Effect]

    @property
    def cases(self) -> int:
        return len(self.keys)


def unordered(steps: Sequence[Step]) -> frozenset[tuple[Step, bool]]:
    """The steps without their order, each with whether a later one undoes it."""
    return frozenset(
        (step, any(later.changes & step.undone_by for later in steps[index + 1 :]))
        for index, step in enumerate(steps)
    )


def designs(experiment: Experiment) -> list[Design]:
    steps = {name: parse_variant(text).steps for name, text in experiment.variants.items()}
    named = {unordered(steps[name]): name for name in reversed(steps)}
    crossed: dict[Step, dict[str, str]] = {}
    for name, own in steps.items():
        for step in (each for each in own if "enums" in each.changes):
            base = named.get(unordered([other for other in own if other != step]))
            if base is not None and (step, False) in unordered(own):
                crossed.setdefault(step, {}).setdefault(base, name)

    def reworded(one: str, other: str) -> bool:
        differing = set(steps[one]) ^ set(steps[other])
        if all(step.changes == {"descriptions"} for step in differing):
            return True
        return _without_wording(experiment, one) == _without_wording(experiment, other)

    found = []
    for step, without in crossed.items():
        first, *others = sorted((n for n in steps if n in without), key=lambda n: len(steps[n]))
        rows = [(name, without[name]) for name in (first, *others) if reworded(first, name)]
        if rows[1:]:
            found.append(Design("descriptions" in step.undone_by, tuple(rows)))
    return found


def factorials(run: Run) -> list[Factorial]:
    """One for each design and model that has a case to judge by."""
    if not (crossed := designs(run.experiment)):
        return []
    asked = {result.trial.case for result in run.results}  # in a shard, not all cases
    found, contrasts, samples = [], [], []
    for model, design in product(run.experiment.models, crossed):
        arms = {variant: Arm(run, variant, model.label) for variant in design.variants}
        keys = [key for key in run.experiment.cases if _comparable(key, arms.values())]
        whole = [k for k in keys if all(r.score for a in arms.values() for r in a.results[k])]
        if not whole:
            continue
        rates = {v: rate(r for key in whole for r in arm.results[key]) for v, arm in arms.items()}
        found.append(Factorial(model.label, design, rates, whole, len(asked) - len(whole), []))
        max_gap = None if all(arm.steady for arm in arms.values()) else MAX_GAP
        for factor, having, lacking in design.contrasts():
            contrasts.append((found[-1], factor, having, lacking))
            cases = [_sides(key, arms, lacking, having) for key in keys]
            samples.append(Sample(outcomes(cases, max_gap)))
    for (owner, factor, having, lacking), test in zip(
        contrasts, judge_family(samples), strict=True
    ):
        if test and test.p_value is not None:
            numbers = test.difference, test.interval, test.p_value, test.verdict
            owner.effects.append(Effect(factor, having, lacking, *numbers, test.withheld))
    return found


def _comparable(key: CaseKey, arms: Collection[Arm]) -> bool:
    repeats = {len(arm.results.get(key, ())) for arm in arms}
    unfit = any(key.case_id in arm.view(key).unfit for arm in arms)
    return len(repeats) == 1 and repeats != {0} and not unfit


def _sides(key: CaseKey, arms: dict[str, Arm], *variants: tuple[str, ...]) -> Sides:
    before, after = ([r for name in side for r in arms[name].results[key]] for side in variants)
    return Sides(
        before, after, tuple(arms[name].opening(key) for side in variants for name in side)
    )


def _without_wording(experiment: Experiment, variant: str) -> list[object]:
    """All that a variant sends, but for the descriptions."""

    def wordless(schema: Json) -> Json:
        return {key: value for key, value in schema.items() if key != "description"}

    return [
        (
            view.model_dump(exclude={"variant", "tools", "version", "distractors", "unfit"}),
            [(tool.name, map_schema(tool.parameters, wordless)) for tool in view.tools],
        )
        for view in experiment.views
        if view.variant == variant
    ]
