"""Leaving the held-out cases out of a gate's run, for everything that shows a run's cases."""

from whichtool.types.run import Run


def without_held_out(run: Run) -> Run:
    experiment = run.experiment
    hidden = {key for key, case in experiment.cases.items() if case.held_out}
    if not hidden:
        return run
    suites = tuple(
        suite.model_copy(update={"cases": tuple(case for case in suite.cases if not case.held_out)})
        for suite in experiment.suites
    )
    views = tuple(view for view in experiment.views if (view.suite, view.case_id) not in hidden)
    shown = experiment.replace(suites=suites, views=views)
    results = tuple(result for result in run.results if result.trial.case not in hidden)
    return Run(run.manifest.model_copy(update={"experiment": shown}), results, run.path)
