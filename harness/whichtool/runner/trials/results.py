"""From stored trials to a scored run. No request is made here."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from whichtool.runner.trials.plan import planned
from whichtool.scoring.trial import score_trial
from whichtool.store.runs import read_manifest, read_trials, run_folder
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Run
from whichtool.types.score import Result, Score
from whichtool.types.trial import Trial, TrialKey
from whichtool.types.view import View
from whichtool.variants.strict import as_sent

NOT_ASKED = "no reply: the run ended before this trial"


def sent_view(experiment: Experiment, key: TrialKey) -> View:
    view = experiment.view_for(key)
    return as_sent(view, experiment.model_under(key.model, key.variant)) if view.strict else view


def scored(experiment: Experiment, trials: Iterable[Trial]) -> Iterator[Result]:
    known: dict[object, Score] = {}  # repeats and models often give the very same reply
    for trial in trials:
        if trial.error is not None:
            yield Result(trial, None)
            continue
        view = sent_view(experiment, trial.key)
        said = tuple((r.text, r.calls, r.ending) for r in trial.replies)
        same = trial.case, trial.variant, view.strict and trial.model, said
        if same not in known:
            case, written = experiment.cases[trial.case], experiment.written(*trial.case)
            known[same] = score_trial(case, written, view, trial.replies)
        yield Result(trial, known[same])


def score_run(manifest: Manifest, trials: Iterable[Trial], path: Path | None = None) -> Run:
    """Results in the plan's order, whatever order the replies came in."""
    if not manifest.recorded:
        have = {trial.key: trial for trial in trials}
        keys = planned(manifest.experiment, manifest.shard)
        trials = (have.get(key) or Trial(*key, error=NOT_ASKED) for key in keys)
    return Run(manifest, tuple(scored(manifest.experiment, trials)), path)


def open_run(path: Path | str) -> Run:
    """Read a run folder and score its replies afresh."""
    folder = run_folder(path)
    return score_run(read_manifest(folder), read_trials(folder).values(), folder)
