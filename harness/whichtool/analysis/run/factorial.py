"""What descriptions and enums each contributed, when the variants cross the two.

The design is read from the variants' steps: two or more wordings, each shown with and without
a step that removes the enums. A main effect is a case's difference in `passed`, averaged over
the levels of the other factor, and is tested like any comparison. Only cases that were answered
equally often under every variant of the design count, because the test needs equal repeats.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Literal

from whichtool.analysis.run.rates import by_case, by_cell, rate_of
from whichtool.schemas.walk import map_schema
from whichtool.stats import paired
from whichtool.types.base import Json
from whichtool.types.comparison import Verdict
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate
from whichtool.types.trial import CaseKey, CellKey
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
    cases: int
    left_out: int
    effects: list[Effect]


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
    groups = by_cell(run)
    asked = len({result.trial.case for result in run.results})  # in a shard, not all cases
    found, contrasts, samples = [], [], []
    for model, design in product(run.experiment.models, crossed):
        outcomes = {v: by_case(groups[CellKey(v, model.label)], "passed") for v in design.variants}
        keys = [key for key in run.experiment.cases if _comparable(run.experiment, key, outcomes)]
        if not keys:
            continue
        rates = {v: rate_of(outcomes[v][key] for key in keys) for v in outcomes}
        found.append(Factorial(model.label, design, rates, len(keys), asked - len(keys), []))
        for factor, having, lacking in design.contrasts():
            contrasts.append((found[-1], factor, having, lacking))
            sides = (
                [[each for v in side for each in outcomes[v][key]] for key in keys]
                for side in (having, lacking)
            )
            samples.append([Fraction(sum(a) - sum(b), len(a)) for a, b in zip(*sides, strict=True)])
    for (owner, factor, having, lacking), test in zip(
        contrasts, paired.judge_family(samples), strict=True
    ):
        if test and test.p_value is not None:
            numbers = test.difference, test.interval, test.p_value, test.verdict
            owner.effects.append(Effect(factor, having, lacking, *numbers))
    return found


def _comparable(
    experiment: Experiment, key: CaseKey, outcomes: dict[str, dict[CaseKey, list[bool]]]
) -> bool:
    answered = {len(cases.get(key, ())) for cases in outcomes.values()}
    unfit = any(key.case_id in experiment.view(*key, variant).unfit for variant in outcomes)
    return len(answered) == 1 and answered != {0} and not unfit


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
