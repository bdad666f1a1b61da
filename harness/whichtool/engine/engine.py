"""The runner as blocking calls. Everything asked through one engine shares a cache and a budget.

The event loop has a thread of its own, so the calls also work where a loop is already running,
as in a notebook.
"""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from anyio.from_thread import start_blocking_portal

from whichtool.backends.fallbacks import implied_by
from whichtool.backends.notices import cut_short, ignored_tools
from whichtool.engine.dispatcher import Dispatcher
from whichtool.engine.execute import first_request, play
from whichtool.engine.plan import Shard, design_notices, new_manifest, planned
from whichtool.engine.preflight import Targets, conceded, sent_to
from whichtool.engine.progress import progress
from whichtool.engine.tally import Tally
from whichtool.engine.workers import play_all
from whichtool.store.runs import journal, write_run
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Notice, Run, Sent
from whichtool.types.score import Result
from whichtool.types.settings import Model, Options
from whichtool.types.trial import Reply, Request, Trial, TrialKey
from whichtool.util.errors import IncompleteError
from whichtool.wire.errors import ProviderError

T = TypeVar("T")


@dataclass(frozen=True)
class Estimate:
    """The first request of every trial. Later steps and repairs come on top."""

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
        self.chores: list[Callable[[], object]] = []
        """Work for the calling thread, to be done once while trials wait for their replies."""
        self._prepared: tuple[Experiment, list[Targets], list[Notice]] | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            session = self._portal.wrap_async_context_manager(Dispatcher(self.options))
            self._session = stack.enter_context(session)
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *error: object) -> None:
        self._close()

    def _wait(self, work: Coroutine[Any, Any, T], meanwhile: Callable[[], None] | None = None) -> T:
        future: Future[T] = self._portal.start_task_soon(lambda: work)
        interval = sys.getswitchinterval()
        try:
            # On Windows, a wait without a timeout ignores Ctrl-C.
            while not wait([future], 0.05).done:
                if meanwhile:
                    # Or the loop waits 5 ms for this thread after each read and write.
                    sys.setswitchinterval(0.0002)
                    meanwhile()
                    sys.setswitchinterval(interval)
        except BaseException:
            sys.setswitchinterval(interval)
            future.cancel()
            wait([future], 10)  # the journal must not be closed under the workers
            raise
        return future.result()

    @property
    def requests(self) -> int:
        """Requests sent. The retries of one count once."""
        return self._session.budget.requests

    @property
    def spent(self) -> float:
        """US dollars, as far as they are known."""
        return self._session.budget.spent

    @property
    def exhausted(self) -> str | None:
        """Which limit has kept a request from being sent."""
        return self._session.budget.exhausted

    def prepare(self, experiment: Experiment) -> tuple[dict[str, Sent], list[Notice]]:
        """What each model will really be sent. Raises if none of them can run."""
        if self._prepared is None or self._prepared[0] is not experiment:
            models, notices = self._wait(self._session.prepare(experiment))
            self._prepared = experiment, models, notices + design_notices(experiment)
        _, models, notices = self._prepared
        sent = {targets[None].model.label: sent_to(targets) for targets in models}
        return sent, notices + [notice for targets in models for notice in conceded(targets)]

    def estimate(self, experiment: Experiment, keys: Iterable[TrialKey] | None = None) -> Estimate:
        sent, notices = self.prepare(experiment)
        keys = list(planned(experiment) if keys is None else keys)
        self._expect(experiment, keys)
        seen: set[bytes] = set()

        def to_send() -> Iterator[tuple[Model, Request]]:
            for model, request in _asked(experiment, keys):
                if (identity := self._session.target(model).key(request)) not in seen:
                    seen.add(identity)
                    if not self._session.cached(model, request):
                        yield model, request

        costs = list(self._session.estimate_costs(to_send()))
        cost = None if None in costs else sum(filter(None, costs))
        searches = any(view.search for view in experiment.views)
        steps = any(case.most_replies(searches) > 1 for case in experiment.cases.values())
        steps = steps or bool(experiment.repair)
        cached = len(seen) - len(costs)
        return Estimate(len(keys), len(seen), cached, cost, steps, tuple(notices), sent)

    def run(
        self,
        experiment: Experiment,
        folder: Path | None = None,
        *,
        shard: Shard | None = None,
        earlier: tuple[Manifest, Sequence[Trial]] | None = None,
    ) -> Run:
        """Carry out every trial that `earlier` has no answer for, keeping them in `folder`."""
        self.prepare(experiment)
        manifest = earlier[0] if earlier else new_manifest(experiment, shard=shard)
        before = [trial for trial in (earlier[1] if earlier else ()) if trial.error is None]
        self._concede_as_before(experiment, manifest, before)
        tally = Tally(experiment, before)

        def bring_up_to_date() -> bool:
            """Record what is sent at present, and drop the trials that were asked otherwise."""
            nonlocal manifest
            sent, notices = self.prepare(experiment)
            new = {"experiment": experiment, "sent": sent, "notices": tuple(notices), "summary": {}}
            changed = (sent, tuple(notices)) != (manifest.sent, manifest.notices)
            manifest = manifest.model_copy(update=new)
            tally.keep(lambda trial: self._holds(experiment, trial))
            return changed

        everything = list(planned(experiment, manifest.shard))
        bring_up_to_date()
        keys = tally.missing(everything)
        wanted = {
            model.label: _asked(experiment, [key for key in keys if key.model == model.label])
            for model in experiment.models
        }
        self._wait(self._session.connect(wanted))
        try:
            if folder:
                write_run(folder, manifest, tally.trials.values())
            while keys:
                try:
                    with journal(folder) if folder else nullcontext() as append:
                        self._play(experiment, keys, tally, append)
                finally:
                    if bring_up_to_date() and folder:
                        write_run(folder, manifest, tally.trials.values())
                keys = tally.missing(everything)
        except OSError as error:
            message = f"{folder} cannot be written: {error.strerror}. What it holds is safe."
            raise IncompleteError(message) from error
        run = Run(manifest, tuple(tally.results(everything)), folder)
        notices = (*manifest.notices, *cut_short(run), *ignored_tools(run))
        return Run(manifest.model_copy(update={"notices": notices}), run.results, folder)

    def _concede_as_before(
        self, experiment: Experiment, manifest: Manifest, trials: list[Trial]
    ) -> None:
        """A resumed run keeps the defaults that its first part settled on, cached or not."""
        for model in experiment.models:
            if sent := manifest.sent.get(model.label):
                target = self._session.target(model)
                times = (
                    r.created or 0 for t in trials if t.model == model.label for r in t.replies
                )
                implied = implied_by(sent.params, target.profile.params, model)
                target.ledger.grant(implied, min(times, default=None))

    def _holds(self, experiment: Experiment, trial: Trial) -> bool:
        if not trial.replies:
            return True
        model = experiment.model_under(trial.model, trial.variant)
        granted = self._session.target(model).ledger.granted
        return all(granted.holds(reply, model) for reply in trial.replies)

    def trials(
        self,
        experiment: Experiment,
        keys: Iterable[TrialKey],
        done: Callable[[Trial], None] | None = None,
    ) -> list[Result]:
        """These trials alone, in the order given and stored nowhere. `done` hears of each."""
        keys = list(keys)
        tally = Tally(experiment)
        while missing := tally.missing(keys):
            self._play(experiment, missing, tally, done)
            tally.keep(lambda trial: self._holds(experiment, trial))
        return tally.results(keys)

    def cached_times(
        self, experiment: Experiment, keys: Iterable[TrialKey], uncached: float
    ) -> dict[TrialKey, Sequence[float]]:
        """When each trial's cached replies arrived, then `uncached` if it needs another."""
        self.prepare(experiment)

        async def replay() -> dict[TrialKey, Sequence[float]]:
            times: dict[TrialKey, Sequence[float]] = {}
            for key in keys:
                trial = await play(self._session, experiment, key, from_cache=True)
                ahead = [uncached] if trial.error else []
                times[key] = [*(reply.created or 0 for reply in trial.replies), *ahead]
            return times

        return self._wait(replay())

    def ask_afresh(self, experiment: Experiment, keys: Iterable[TrialKey]) -> None:
        """From here on, ignore and replace the replies that are cached for these trials."""
        for asked in _asked(experiment, keys):
            self._session.outdate(*asked)

    def _expect(self, experiment: Experiment, keys: list[TrialKey]) -> None:
        """A shuffle shares its order only by chance, so it never pays to write a prompt cache."""
        for model in experiment.models:
            own = (
                k for k in keys if k.model == model.label and not experiment.view_for(k).shuffled
            )
            self._session.expect(model, _asked(experiment, own))

    def _play(
        self,
        experiment: Experiment,
        keys: list[TrialKey],
        tally: Tally,
        append: Callable[[Trial], None] | None,
    ) -> None:
        def meanwhile() -> None:
            while self.chores:
                self.chores.pop()()
            tally.catch_up()

        self._expect(experiment, keys)
        with progress(len(keys), "trials", self.options.progress) as advance:

            def done(trial: Trial) -> None:
                if append:
                    append(trial)
                tally.add(trial)
                advance(trial.error is not None)

            self._wait(play_all(self._session, experiment, keys, done), meanwhile)

    def ready(self, model: Model, requests: Sequence[Request]) -> None:
        """Raise now, before anything is spent, if the model cannot answer these."""
        self._wait(self._session.connect({model.label: ((model, each) for each in requests)}))

    def quote(self, model: Model, requests: Sequence[Request]) -> list[float | None]:
        """The estimated cost of each request that is not cached."""
        fresh = [(model, each) for each in requests if not self._session.cached(model, each)]
        self._session.expect(model, fresh)
        return list(self._session.estimate_costs(fresh))

    def ask(self, model: Model, requests: Iterable[Request]) -> list[Reply | ProviderError]:
        """Requests that are no trials, such as a writer's."""
        requests = list(requests)
        self._session.expect(model, ((model, each) for each in requests))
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


def _asked(experiment: Experiment, keys: Iterable[TrialKey]) -> Iterator[tuple[Model, Request]]:
    for key in keys:
        yield experiment.model_under(key.model, key.variant), first_request(experiment, key)
