"""Pass rate and prompt size against the number of tools offered.

A series joins the variants of one model whose steps differ only in the size of the catalogue.
"""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from whichtool.report.sections.factorial import unordered
from whichtool.scoring.rates import by_cell, errors_in, first_prompt_tokens, rate
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result
from whichtool.types.trial import CellKey
from whichtool.variants.parse import parse_variant


@dataclass(frozen=True)
class Point:
    variant: str
    tools: float
    """The mean over the cases."""
    passed: Rate | None
    name_ok: Rate | None
    prompt_tokens: float | None
    """The mean of a trial's first request."""
    errors: int


@dataclass(frozen=True)
class Series:
    model: str
    steps: str
    """The steps that its variants share."""
    points: list[Point]
    """The smallest catalogue first."""


def growth(run: Run) -> list[Series]:
    experiment = run.experiment
    families: dict[str, list[str]] = defaultdict(list)
    names: dict[object, str] = {}
    for variant, steps in experiment.variants.items():
        shared = [step for step in parse_variant(steps).steps if "catalogue" not in step.changes]
        name = names.setdefault(unordered(shared), "+".join(step.text for step in shared))
        families[name or "original"].append(variant)
    sizes = {variant: _size(experiment, variant) for variant in experiment.variants}
    groups = by_cell(run)
    return [
        Series(
            model.label,
            steps,
            [
                _point(variant, sizes[variant], groups[CellKey(variant, model.label)])
                for variant in sorted(variants, key=sizes.__getitem__)
            ],
        )
        for model in experiment.models
        for steps, variants in families.items()
        if len({sizes[variant] for variant in variants}) > 1
    ]


def _size(experiment: Experiment, variant: str) -> float:
    return fmean(len(experiment.view(*key, variant).tools) for key in experiment.cases)


def _point(variant: str, tools: float, results: list[Result]) -> Point:
    return Point(
        variant=variant,
        tools=tools,
        passed=rate(results),
        name_ok=rate(results, "name_ok"),
        prompt_tokens=first_prompt_tokens(results),
        errors=errors_in(results),
    )
