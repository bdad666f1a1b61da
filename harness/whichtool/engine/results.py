"""Scoring trials, and opening a stored run. Nothing here sends a request.

The answers of the user's checks are stored in each trial, so a stored run is scored without
running any of the user's code.
"""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from whichtool.engine.manifest import planned_trials
from whichtool.loading.checks import check_names
from whichtool.scoring.groups import case_groups
from whichtool.scoring.trial import TrialScorer
from whichtool.store.held_out import without_held_out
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
    experiment: Experiment, key: TrialKey, searches: Iterable[Search] = ()
) -> VisibleTools:
    view = experiment.view_for(key)
    model = experiment.model_for_variant(key.model, key.variant) if view.strict else None
    return VisibleTools(view, experiment.cases[key.case], model, searches)


class ExperimentScorer:
    """Scores trials. The user's checks are not run, because their answers are in the trials.

    Scores are memoized, as repeats and models often give the very same reply.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._groups = case_groups(experiment)
        self._scores: dict[Hashable, Score | None] = {}

    def score(self, trial: Trial) -> Result:
        group = self._groups[trial.case]
        if trial.error is not None and not trial.replies:
            return Result(trial, None, group)
        inputs = _scoring_inputs(self._experiment, trial)
        if inputs not in self._scores:
            check = partial(_stored_answer, dict(trial.checks))
            try:
                self._scores[inputs] = _score(self._experiment, trial, check)
            except CheckError as error:
                return self.score(replace(trial, error=str(error)))
        return Result(trial, self._scores[inputs], group)


def score_trials(experiment: Experiment, trials: Iterable[Trial]) -> Iterator[Result]:
    return map(ExperimentScorer(experiment).score, trials)


def _scoring_inputs(experiment: Experiment, trial: Trial) -> Hashable:
    """Everything that a score depends on. The model matters only for the form of strict tools."""
    replies = tuple((reply.text, reply.calls, reply.ending) for reply in trial.replies)
    model = trial.model if experiment.view_for(trial.key).strict else None
    interrupted = trial.error is not None
    return trial.case, trial.variant, model, replies, trial.checks, trial.searches, interrupted


def scorer_for(
    experiment: Experiment,
    key: TrialKey,
    visible_tools: VisibleTools,
    check: Check | None,
    repairs: float = math.inf,
) -> TrialScorer:
    case = experiment.cases[key.case]
    if check and experiment.checks:
        case = case.model_copy(update={"check": check})
    return TrialScorer(case, experiment.written_tools(*key.case), visible_tools, repairs)


def _score(experiment: Experiment, trial: Trial, check: Check | None) -> Score | None:
    visible_tools = visible_tools_for(experiment, trial.key, trial.searches)
    scorer = scorer_for(experiment, trial.key, visible_tools, check)
    score = scorer.score if trial.error is None else scorer.score_interrupted
    return score(trial.replies)


def recording_check(experiment: Experiment, answers: dict[str, bool]) -> Check | None:
    """Wrap the user's checks so that each answer is also recorded in `answers`."""
    if not (check := experiment.check):
        return None
    return lambda name, value: answers.setdefault(_answer_key(name, value), check(name, value))


def with_check_answers(experiment: Experiment, trial: Trial) -> Trial:
    """Run the user's checks on a trial's replies, and return the trial with their answers."""
    if not experiment.check or not trial.replies:
        return trial
    answers: dict[str, bool] = {}
    try:
        _score(experiment, trial, recording_check(experiment, answers))
    except CheckError as error:
        trial = replace(trial, error=str(error))
    return replace(trial, checks=tuple(answers.items()))


def recheck_trials(experiment: Experiment, trials: Iterable[Trial]) -> list[Trial]:
    """The scored trials of a run to resume, with the current checks run on their replies.

    In a trial of several steps, a check's answer decides how the trial goes on. If any such answer
    has changed, all those trials are left out, to be run again. Running again only those that now
    go further would bias the pass rate.
    """
    single_step, multi_step, any_changed = [], [], False
    scorer = ExperimentScorer(experiment)
    for trial in trials:
        if trial.error is not None and scorer.score(trial).score is None:
            continue
        case = experiment.cases[trial.case]
        rechecked = with_check_answers(experiment, trial) if trial.checks else trial
        if (case.steps or experiment.view_for(trial.key).search) and check_names(case):
            multi_step.append(trial)
            any_changed = any_changed or rechecked != trial
        elif rechecked.error == trial.error:
            single_step.append(rechecked)
    return single_step if any_changed else single_step + multi_step


def _stored_answer(answers: dict[str, bool], name: str, value: object) -> bool:
    if (answer := answers.get(_answer_key(name, value))) is None:
        raise CheckError(
            f"the run has no stored result for the check {literal(name)}. Run it again."
        )
    return answer


def _answer_key(name: str, value: object) -> str:
    return f"{name}:{digest(value)[:16]}"


def score_run(manifest: Manifest, trials: Iterable[Trial], path: Path | None = None) -> Run:
    """Score a run in its planned order. A planned trial that is missing becomes an error."""
    if not manifest.recorded:
        by_key = {trial.key: trial for trial in trials}
        keys = planned_trials(manifest.experiment, manifest.shard)
        trials = (by_key.get(key) or Trial(*key, error=NOT_ASKED) for key in keys)
    return Run(manifest, tuple(score_trials(manifest.experiment, trials)), path)


def open_run(path: Path | str, held_out: bool = False) -> Run:
    """Read a run folder and score its replies again. Held-out cases are left out unless asked."""
    folder = run_folder(path)
    run = score_run(read_manifest(folder), read_trials(folder).values(), folder)
    return run if held_out else without_held_out(run)
