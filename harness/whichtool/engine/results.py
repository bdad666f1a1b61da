"""From stored trials to a scored run. No request is made here."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from whichtool.engine.plan import planned
from whichtool.loading.checks import check_names
from whichtool.scoring.trial import TrialScorer
from whichtool.store.runs import read_manifest, read_trials, run_folder
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Run
from whichtool.types.score import Result, Score
from whichtool.types.suite import Check
from whichtool.types.trial import Search, Trial, TrialKey
from whichtool.util.errors import CheckError
from whichtool.util.text import digest, literal
from whichtool.variants.visible_tools import VisibleTools

NOT_ASKED = "no reply: the run ended before this trial"


def visible_tools_for(
    experiment: Experiment, key: TrialKey, stored: Iterable[Search] = ()
) -> VisibleTools:
    view = experiment.view_for(key)
    model = experiment.model_under(key.model, key.variant) if view.strict else None
    return VisibleTools(view, experiment.cases[key.case], model, stored)


def score_trials(experiment: Experiment, trials: Iterable[Trial]) -> Iterator[Result]:
    known: dict[object, Score] = {}  # repeats and models often give the very same reply
    for trial in trials:
        if trial.error is not None:
            yield Result(trial, None)
            continue
        said = tuple((r.text, r.calls, r.ending) for r in trial.replies)
        strict_for = experiment.view_for(trial.key).strict and trial.model
        same = trial.case, trial.variant, strict_for, said, trial.checks, trial.searches
        try:
            if same not in known:
                check = partial(_stored_answer, dict(trial.checks))
                known[same] = _score(experiment, trial, check)
        except CheckError as error:
            yield Result(replace(trial, error=str(error)), None)
        else:
            yield Result(trial, known[same])


def scorer_for(
    experiment: Experiment,
    key: TrialKey,
    shelf: VisibleTools,
    check: Check | None,
    repairs: float = math.inf,
) -> TrialScorer:
    case = experiment.cases[key.case]
    if check and experiment.checks:
        case = case.model_copy(update={"check": check})
    return TrialScorer(case, experiment.written(*key.case), shelf, repairs)


def _score(experiment: Experiment, trial: Trial, check: Check | None) -> Score:
    shelf = visible_tools_for(experiment, trial.key, trial.searches)
    return scorer_for(experiment, trial.key, shelf, check).score(trial.replies)


def recording(experiment: Experiment, answers: dict[str, bool]) -> Check | None:
    """The user's checks, with what they say kept in `answers`."""
    if not (ask := experiment.check):
        return None
    return lambda *asked: answers.setdefault(_key(*asked), ask(*asked))


def with_answers(experiment: Experiment, trial: Trial) -> Trial:
    """A recorded trial, with the answers of the user's checks that scoring it needs."""
    if not experiment.check or trial.error is not None:
        return trial
    answers: dict[str, bool] = {}
    try:
        _score(experiment, trial, recording(experiment, answers))
    except CheckError as error:
        return replace(trial, error=str(error))
    return replace(trial, checks=tuple(answers.items()))


def checked_again(experiment: Experiment, trials: Iterable[Trial]) -> list[Trial]:
    """The answered trials of a run to resume, as today's checks judge their replies.

    In a task, an answer decides how the trial goes on. If one has changed, all such trials are left
    out to be played again: to replay only those that now go further would bias the rate.
    """
    kept, tasks, changed = [], [], False
    for trial in trials:
        if trial.error is not None:
            continue
        case = experiment.cases[trial.case]
        again = with_answers(experiment, trial) if trial.checks else trial
        if (case.steps or experiment.view_for(trial.key).search) and check_names(case):
            tasks.append(trial)
            changed = changed or again != trial
        elif again.error is None:
            kept.append(again)
    return kept if changed else kept + tasks


def _stored_answer(answers: dict[str, bool], name: str, value: object) -> bool:
    if (answer := answers.get(_key(name, value))) is None:
        raise CheckError(f"the run holds no answer of the check {literal(name)}. Run it again.")
    return answer


def _key(name: str, value: object) -> str:
    return f"{name}:{digest(value)[:16]}"


def score_run(manifest: Manifest, trials: Iterable[Trial], path: Path | None = None) -> Run:
    """Results in the plan's order, whatever order the replies came in."""
    if not manifest.recorded:
        have = {trial.key: trial for trial in trials}
        keys = planned(manifest.experiment, manifest.shard)
        trials = (have.get(key) or Trial(*key, error=NOT_ASKED) for key in keys)
    return Run(manifest, tuple(score_trials(manifest.experiment, trials)), path)


def open_run(path: Path | str) -> Run:
    """Read a run folder and score its replies afresh."""
    folder = run_folder(path)
    return score_run(read_manifest(folder), read_trials(folder).values(), folder)
