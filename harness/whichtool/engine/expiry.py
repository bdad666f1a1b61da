"""How old a reply may be. A hosted model can change while its name stays the same.

An expired reply in the cache is requested again. One in a run's folder is never replaced, so a
command that would build on it refuses instead.
"""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, SentParams
from whichtool.types.settings import Model
from whichtool.types.trial import Trial
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import plural

_HOUR = 3600
_DAY = 24 * _HOUR
EXIT_CODE_MAX_AGE = 12 * _HOUR
"""Less than a day, so that a nightly job never passes on the replies of the night before."""
RESULT_MAX_AGE = 7 * _DAY


def max_age_for(given: float | None, decides_exit_code: bool) -> float:
    """The age limit in seconds. `given` is the user's `--max-age`."""
    if given is not None:
        return given
    return EXIT_CODE_MAX_AGE if decides_exit_code else RESULT_MAX_AGE


def has_thresholds(experiment: Experiment) -> bool:
    """Whether the replies decide the exit code of a plain run."""
    return bool(experiment.floors) or experiment.fail_on_forbidden


def is_deterministic(model: Model, sent: SentParams) -> bool:
    """Whether the model runs in this process without sampling, so that it cannot drift."""
    # Runs stored before `in_process` was recorded are recognised by the model's name.
    runs_here = sent.in_process or model.model.startswith("local/")
    return runs_here and not (sent.params | model.params).get("temperature")


def start_time(manifest: Manifest) -> float:
    return datetime.fromisoformat(manifest.created).timestamp()


def oldest_reply_time(manifest: Manifest, trials: Iterable[Trial]) -> float | None:
    """When the oldest reply that can expire arrived, or None if the trials have no such reply."""
    if manifest.recorded:
        return None
    experiment = manifest.experiment
    may_drift = {
        (variant, model.label)
        for model in experiment.models
        for variant in experiment.variants
        if not is_deterministic(
            experiment.model_for_variant(model.label, variant),
            manifest.sent.get(model.label, SentParams()),
        )
    }
    replies = (reply for trial in trials if trial.cell in may_drift for reply in trial.replies)
    return min((reply.created for reply in replies if reply.created), default=None)


def check_age(age: float, max_age: float, folder: Path | None, problem: str) -> None:
    """Raise `InputError` if `age` is over the limit. `problem` has `{age}` where the age goes."""
    if age > max_age:
        message = (
            f"{problem.format(age=age_text(age))}. The limit is {age_text(max_age)}, as the model "
            "may have changed since. Make a new run, or allow older replies with --max-age SECONDS."
        )
        raise InputError(Problem(message, str(folder) if folder else None))


def check_fresh_when_run(
    manifest: Manifest, trials: Iterable[Trial], max_age: float, folder: Path | None
) -> None:
    """Raise `InputError` if a stored run took replies from the cache that were too old to judge."""
    if oldest := oldest_reply_time(manifest, trials):
        problem = "used cached replies that were already {age} old at the time of the run"
        check_age(start_time(manifest) - oldest, max_age, folder, problem)


def age_text(seconds: float) -> str:
    units = (("day", _DAY), ("hour", _HOUR), ("minute", 60))
    name, size = next((unit for unit in units if seconds >= 2 * unit[1]), ("second", 1))
    return plural(round(seconds / size), name)
