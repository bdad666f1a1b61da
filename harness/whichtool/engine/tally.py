"""The trials that have ended, scored while the rest still wait for their replies."""

from collections import deque
from collections.abc import Callable, Iterable

from whichtool.engine.results import score_trials
from whichtool.types.experiment import Experiment
from whichtool.types.score import Result
from whichtool.types.trial import Trial, TrialKey


class Tally:
    """One thread may `add` while another calls `catch_up`."""

    def __init__(self, experiment: Experiment, earlier: Iterable[Trial] = ()) -> None:
        self.trials = {trial.key: trial for trial in earlier}
        self._unscored = deque(self.trials.values())
        self._scorer = score_trials(experiment, iter(self._unscored.popleft, None))
        self._results: dict[TrialKey, Result] = {}

    def add(self, trial: Trial) -> None:
        self.trials[trial.key] = trial
        self._unscored.append(trial)

    def keep(self, wanted: Callable[[Trial], bool]) -> None:
        self.trials = {key: trial for key, trial in self.trials.items() if wanted(trial)}

    def missing(self, keys: Iterable[TrialKey]) -> list[TrialKey]:
        return [key for key in keys if key not in self.trials]

    def catch_up(self) -> None:
        while self._unscored:
            result = next(self._scorer)
            self._results[result.trial.key] = result

    def results(self, keys: Iterable[TrialKey]) -> list[Result]:
        self.catch_up()
        return [self._results[key] for key in keys]
