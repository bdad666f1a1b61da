"""Pass rate and prompt size against the number of tools offered.

A series joins the variants of one model whose steps differ only in `distractors:N`.
"""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from whichtool.analysis.run.factorial import steps_of
from whichtool.analysis.run.failures import errors_in
from whichtool.analysis.run.rates import Rate, by_cell, known_sum, rate
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Result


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
    for variant, steps in experiment.variants.items():
        shared = sorted(step for step in steps_of(steps) if not step.startswith("distractors:"))
        families["+".join(shared) or "original"].append(variant)
    sizes = {variant: _size(experiment, variant) for variant in experiment.variants}
    groups = by_cell(run)
    return [
        Series(
            model.label,
            steps,
            [
                _point(variant, sizes[variant], groups[variant, model.label])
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
    first = [result.trial.replies[0] for result in results if result.trial.replies]
    tokens = known_sum(reply.prompt_tokens for reply in first)
    return Point(
        variant=variant,
        tools=tools,
        passed=rate(results),
        name_ok=rate(results, "name_ok"),
        prompt_tokens=tokens / len(first) if first and tokens is not None else None,
        errors=errors_in(results),
    )
