"""The sides of a diff as the variants of one run, so that the ordinary report can show them.

Scores are carried over, never recomputed: each side is judged by its own tools. Only paired
trials and errors are kept, so the report's rates are the ones that the verdicts rest on.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from whichtool.analysis.compare.paired_cases import Pairing, suite_names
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
            names = suite_names(arm.run, later)
            for view in arm.run.experiment.views:
                if view.variant == arm.variant:
                    renamed = {"suite": names[view.suite], "variant": variant}
                    views[names[view.suite], variant, view.case_id] = view.model_copy(
                        update=renamed
                    )
            for result in _shown(pairing, index):
                suite = names[result.trial.suite]
                trial = replace(result.trial, suite=suite, variant=variant, model=model)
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
        views=[view for view in views.values() if any(view.suite == s.name for s in suites)],
        models=list(models.values()),
        repeats=1 + max(result.trial.repeat for result in results.values()),
        floors={},
    )
    changes: dict[str, object] = {
        "experiment": experiment,
        "shard": None,
        "notices": (),
        "summary": {},
    }
    return Run(later.manifest.model_copy(update=changes), tuple(results.values()))


def _shown(pairing: Pairing, side: int) -> Iterator[Result]:
    for paired in pairing.cases:
        yield from paired.results[side]
    arm = (pairing.before, pairing.after)[side]
    names = suite_names(arm.run, pairing.after.run)
    errored = {(case.suite, case.case_id) for case in pairing.unpaired if case.why == "errored"}
    for (suite, case_id), results in arm.results.items():
        if (names[suite], case_id) in errored:
            yield from (result for result in results if result.score is None)
