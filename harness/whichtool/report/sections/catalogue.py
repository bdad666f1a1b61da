"""Pass rate and prompt size against the number of tools offered.

A series joins the variants of one model whose steps differ only in the size of the catalogue.
"""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from whichtool.report.page_data import PageData
from whichtool.report.sections.effects import unordered_steps
from whichtool.scoring.rates import by_cell, errors_in, first_prompt_tokens, rate
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result
from whichtool.types.trial import CellKey
from whichtool.variants.steps import parse_variant


@dataclass(frozen=True)
class CataloguePoint:
    variant: str
    tools: float
    """The number of tools offered, as a mean over the cases."""
    passed: Rate | None
    name_ok: Rate | None
    prompt_tokens: float | None
    """The mean size of a trial's first request."""
    errors: int


@dataclass(frozen=True)
class CatalogueSeries:
    model: str
    steps: str
    """The steps that its variants share."""
    points: list[CataloguePoint]
    """The smallest catalogue comes first."""


def catalogue_section(page: PageData) -> list[CatalogueSeries]:
    return catalogue_series(page.run) if page.run else []


def catalogue_series(run: Run) -> list[CatalogueSeries]:
    experiment = run.experiment
    if not experiment.cases:  # a gate that asked only held-out cases
        return []
    variants_by_steps: dict[str, list[str]] = defaultdict(list)
    names: dict[object, str] = {}
    for variant, steps in experiment.variants.items():
        shared = [step for step in parse_variant(steps) if "catalogue" not in step.changes]
        name = names.setdefault(unordered_steps(shared), "+".join(step.text for step in shared))
        variants_by_steps[name or "original"].append(variant)
    sizes = {variant: _mean_tool_count(experiment, variant) for variant in experiment.variants}
    results_by_cell = by_cell(run)
    return [
        CatalogueSeries(
            model.label,
            steps,
            [
                _catalogue_point(
                    variant, sizes[variant], results_by_cell[CellKey(variant, model.label)]
                )
                for variant in sorted(variants, key=sizes.__getitem__)
            ],
        )
        for model in experiment.models
        for steps, variants in variants_by_steps.items()
        if len({sizes[variant] for variant in variants}) > 1
    ]


def _mean_tool_count(experiment: Experiment, variant: str) -> float:
    return fmean(len(experiment.view(*key, variant).tools) for key in experiment.cases)


def _catalogue_point(variant: str, tools: float, results: list[Result]) -> CataloguePoint:
    return CataloguePoint(
        variant=variant,
        tools=tools,
        passed=rate(results),
        name_ok=rate(results, "name_ok"),
        prompt_tokens=first_prompt_tokens(results),
        errors=errors_in(results),
    )
