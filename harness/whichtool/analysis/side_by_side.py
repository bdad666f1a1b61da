"""The sides of a diff as the variants of one run, so that the ordinary report can show them.

Scores are carried over, never recomputed: each side is judged by its own tools. Only paired
trials are kept, so the report's rates are the ones that the verdicts rest on.
"""

from collections.abc import Sequence
from dataclasses import replace

from whichtool.analysis.pairing import Pairing
from whichtool.types.comparison import Comparison
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.settings import Model
from whichtool.types.tool import View


def side_by_side(pairings: Sequence[Pairing], comparisons: Sequence[Comparison]) -> Run:
    """Its variants are the comparisons' `before` and `after`, and its models their `model`."""
    later = pairings[0].after.run
    variants: dict[str, str] = {}
    models: dict[str, Model] = {}
    views: dict[tuple[str, str, str | None], View] = {}
    results: dict[object, Result] = {}
    for pairing, comparison in zip(pairings, comparisons, strict=True):
        model = comparison.model
        models[model] = pairing.after.settings.model_copy(update={"name": model})
        sides = (pairing.before, comparison.before), (pairing.after, comparison.after)
        for index, (arm, variant) in enumerate(sides):
            variants[variant] = arm.run.experiment.variants[arm.variant]
            for paired in pairing.cases:
                suite, view = paired.suite, paired.views[index]
                if (key := (suite, variant, view.case_id)) not in views:
                    views[key] = view.model_copy(update={"suite": suite, "variant": variant})
                for repeat, result in enumerate(paired.results[index]):
                    trial = replace(
                        result.trial, suite=suite, variant=variant, model=model, repeat=repeat
                    )
                    results[trial.key] = Result(trial, result.score)
    kept = {(result.trial.suite, result.trial.case_id) for result in results.values()}
    suites = [
        suite.model_copy(update={"cases": cases})
        for suite in later.experiment.suites
        if (cases := tuple(case for case in suite.cases if (suite.name, case.id) in kept))
    ]
    experiment = later.experiment.replace(
        suites=suites,
        variants=variants,
        views=list(views.values()),
        models=list(models.values()),
        repeats=max((paired.repeats for each in pairings for paired in each.cases), default=1),
        floors={},
    )
    changes = {"experiment": experiment, "shard": None, "notices": (), "summary": {}}
    return Run(later.manifest.model_copy(update=changes), tuple(results.values()))
