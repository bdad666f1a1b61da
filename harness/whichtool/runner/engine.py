"""The runner as blocking calls. Everything asked through one engine shares a cache and a budget.

The event loop has a thread of its own, so the calls also work where a loop is already running,
as in a notebook.
"""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from whichtool.backends.notices import ignored_tools
from whichtool.errors import IncompleteError
from whichtool.runner.dispatch.session import Session
from whichtool.runner.progress import progress
from whichtool.runner.trials.execute import first_request, play_all
from whichtool.runner.trials.plan import Shard, new_manifest, planned
from whichtool.runner.trials.results import score_run, scored
from whichtool.store.runs import journal, write_run
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Notice, Run, Sent
from whichtool.types.score import Result
from whichtool.types.settings import Model, Options
from whichtool.types.trial import Reply, Request, Trial, TrialKey
from whichtool.wire.errors import ProviderError

T = TypeVar("T")


@dataclass(frozen=True)
class Estimate:
    """The first request of every trial. Allowed first steps and repairs come on top."""

    trials: int
    requests: int
    """Distinct requests: identical ones are sent once."""
    cached: int
    cost: float | None
    """US dollars for the requests that are not cached; None when a price is unknown."""
    more_steps: bool
    notices: tuple[Notice, ...]
    sent: dict[str, Sent]


class Engine:
    def __init__(self, options: Options) -> None:
        self.options = options
        self._prepared: tuple[Experiment, dict[str, Sent], list[Notice]] | None = None

    def __enter__(self) -> Self:
        self._session = Session(self.options)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._wait(self._session.__aenter__())
        return self

    def __exit__(self, *error: object) -> None:
        try:
            self._wait(self._session.__aexit__(None, None, None))
            self._wait(self._loop.shutdown_asyncgens())
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _wait(self, work: Coroutine[Any, Any, T]) -> T:
        unwound = threading.Event()

        async def watched() -> T:
            try:
                return await work
            finally:
                unwound.set()

        future = asyncio.run_coroutine_threadsafe(watched(), self._loop)
        try:
            return future.result()
        except KeyboardInterrupt:
            future.cancel()
            unwound.wait(10)  # the journal must not be closed under the workers
            raise

    @property
    def requests(self) -> int:
        return self._session.requests

    @property
    def spent(self) -> float:
        return self._session.spent

    @property
    def exhausted(self) -> str | None:
        return self._session.exhausted

    def prepare(self, experiment: Experiment) -> tuple[dict[str, Sent], list[Notice]]:
        """What each model will really be sent. Raises if none of them can run."""
        if self._prepared is None or self._prepared[0] is not experiment:
            self._prepared = (experiment, *self._wait(self._session.prepare(experiment)))
        return self._prepared[1:]

    def estimate(self, experiment: Experiment, keys: Iterable[TrialKey] | None = None) -> Estimate:
        sent, notices = self.prepare(experiment)
        models = {model.label: model for model in experiment.models}

        async def count() -> Estimate:
            trials, cached, seen = 0, 0, set()
            costs: list[float | None] = []
            for key in planned(experiment) if keys is None else keys:
                trials += 1
                model, request = models[key.model], first_request(experiment, key)
                if (identity := self._session.key(model, request)) in seen:
                    continue
                seen.add(identity)
                if self._session.is_cached(model, request):
                    cached += 1
                else:
                    costs.append(self._session.estimate_cost(model, request))
            cost = None if None in costs else sum(filter(None, costs))
            steps = bool(experiment.repair) or any(c.allow for c in experiment.cases.values())
            return Estimate(trials, len(seen), cached, cost, steps, tuple(notices), sent)

        return self._wait(count())

    def run(
        self,
        experiment: Experiment,
        folder: Path | None = None,
        *,
        shard: Shard | None = None,
        earlier: tuple[Manifest, Sequence[Trial]] | None = None,
    ) -> Run:
        """Carry out every trial that `earlier` has no answer for, keeping them in `folder`."""
        sent, notices = self.prepare(experiment)
        manifest = earlier[0] if earlier else new_manifest(experiment, shard=shard)
        changes = {"experiment": experiment, "sent": sent, "notices": tuple(notices), "summary": {}}
        manifest = manifest.model_copy(update=changes)
        trials = [trial for trial in (earlier[1] if earlier else ()) if trial.error is None]
        answered = {trial.key for trial in trials}
        keys = [key for key in planned(experiment, manifest.shard) if key not in answered]
        self._connect(experiment, keys)
        try:
            if folder:
                write_run(folder, manifest, trials)
            with journal(folder) if folder else nullcontext() as append:
                trials += self._play(experiment, keys, append)
        except OSError as error:
            message = f"{folder} cannot be written: {error.strerror}. What it holds is safe."
            raise IncompleteError(message) from error
        run = score_run(manifest, trials, folder)
        late = [n for n in ignored_tools(run) if n not in notices]
        return Run(manifest.model_copy(update={"notices": (*notices, *late)}), run.results, folder)

    def _connect(self, experiment: Experiment, keys: list[TrialKey]) -> None:
        def requests(model: Model) -> Iterable[Request]:
            return (first_request(experiment, key) for key in keys if key.model == model.label)

        self._wait(self._session.connect(experiment.models, requests))

    def trials(self, experiment: Experiment, keys: Iterable[TrialKey]) -> list[Result]:
        """These trials alone, in the order given and stored nowhere."""
        keys = list(keys)
        done = {trial.key: trial for trial in self._play(experiment, keys, None)}
        return list(scored(experiment, (done[key] for key in keys)))

    def _play(
        self, experiment: Experiment, keys: list[TrialKey], append: Callable[[Trial], None] | None
    ) -> list[Trial]:
        trials: list[Trial] = []
        with progress(len(keys), "trials", self.options.progress) as advance:

            def done(trial: Trial) -> None:
                if append:
                    append(trial)
                trials.append(trial)
                advance(trial.error is not None)

            self._wait(play_all(self._session, experiment, keys, done))
        return trials

    def ready(self, model: Model, requests: Sequence[Request]) -> None:
        """Raise now, before anything is spent, if the model cannot answer these."""
        self._wait(self._session.connect([model], lambda _: requests))

    def quote(self, model: Model, requests: Sequence[Request]) -> list[float | None]:
        """The estimated cost of each request that is not cached."""

        async def costs() -> list[float | None]:
            fresh = (each for each in requests if not self._session.is_cached(model, each))
            return [self._session.estimate_cost(model, each) for each in fresh]

        return self._wait(costs())

    def ask(self, model: Model, requests: Iterable[Request]) -> list[Reply | ProviderError]:
        """Requests that are no trials, such as a writer's."""
        requests = list(requests)
        answers: dict[int, Reply | ProviderError] = {}
        queue = iter(enumerate(requests))

        async def work(advance: Callable[[bool], None]) -> None:
            for index, request in queue:
                try:
                    answers[index] = await self._session.ask(model, request)
                except ProviderError as error:
                    answers[index] = error
                advance(isinstance(answers[index], ProviderError))

        async def everything(advance: Callable[[bool], None]) -> None:
            await asyncio.gather(*(work(advance) for _ in range(self._session.concurrency(model))))

        with progress(len(requests), "requests", self.options.progress) as advance:
            self._wait(everything(advance))
        return [answers[index] for index in range(len(requests))]
