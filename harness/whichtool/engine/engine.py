"""The blocking API for running trials. All requests through one engine share a cache and a budget.

The event loop runs in a thread of its own, so these calls also work where a loop is already
running, as in a notebook.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from anyio.from_thread import start_blocking_portal

from whichtool.backends.fallbacks import infer_fallbacks
from whichtool.backends.notices import ignored_tools_notices, truncation_notices
from whichtool.engine.dispatcher import Dispatcher, ModelRequest
from whichtool.engine.expiry import age_text, max_age_for
from whichtool.engine.manifest import Shard, design_notices, new_manifest, planned_trials
from whichtool.engine.preflight import ModelVariants, fallback_notices, sent_settings
from whichtool.engine.progress import progress
from whichtool.engine.results import ExperimentScorer
from whichtool.engine.trial import first_request, run_trial
from whichtool.engine.workers import run_concurrently
from whichtool.store.runs import journal, write_run
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Notice, Run, SentParams
from whichtool.types.score import Result
from whichtool.types.settings import Model, Options
from whichtool.types.trial import Reply, Request, Trial, TrialKey
from whichtool.util.errors import IncompleteError
from whichtool.util.text import plural
from whichtool.wire.errors import ProviderError

T = TypeVar("T")


@dataclass(frozen=True)
class Estimate:
    """An estimate for the first request of every trial. Later steps and repairs are extra."""

    trials: int
    requests: int
    """The number of distinct requests, since identical ones are sent once."""
    cached: int
    expired: int
    """How many of the requests to send have a cached reply that is too old to use."""
    cost: float | None
    """US dollars for the requests that are not cached, or None when a price is unknown."""
    more_steps: bool
    """Whether a trial may take more than one request."""
    notices: tuple[Notice, ...]
    sent: dict[str, SentParams]


class _Prepared(NamedTuple):
    experiment: Experiment
    models: list[ModelVariants]
    notices: list[Notice]


class Engine:
    """A context manager, which owns the event loop, the connections and the cache."""

    def __init__(self, options: Options, *, decides_exit_code: bool = True) -> None:
        """A command whose exit code never depends on the replies may use older cached ones."""
        self.options = options
        self.max_age = max_age_for(options.max_age, decides_exit_code)
        self._prepared: _Prepared | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._portal = stack.enter_context(start_blocking_portal())
            dispatcher = Dispatcher(self.options, self.max_age)
            self._dispatcher = stack.enter_context(
                self._portal.wrap_async_context_manager(dispatcher)
            )
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *error: object) -> None:
        self._close()

    @property
    def requests(self) -> int:
        """The number of requests sent. A request counts once, however often it was retried."""
        return self._dispatcher.budget.requests

    @property
    def spent(self) -> float:
        """US dollars spent, as far as the costs are known."""
        return self._dispatcher.budget.spent

    def prepare(self, experiment: Experiment) -> tuple[dict[str, SentParams], list[Notice]]:
        """Check the models, and return what each is sent at present, with the notices.

        It raises `InputError` for settings that a model does not take, and sends nothing.
        """
        if self._prepared is None or self._prepared.experiment is not experiment:
            models, notices = self._wait_for(self._dispatcher.prepare(experiment))
            self._prepared = _Prepared(experiment, models, notices + design_notices(experiment))
        _, models, notices = self._prepared
        sent = {variants[None].model.label: sent_settings(variants) for variants in models}
        fallbacks = [notice for variants in models for notice in fallback_notices(variants)]
        return sent, notices + fallbacks

    def estimate(self, experiment: Experiment, keys: Iterable[TrialKey] | None = None) -> Estimate:
        """Count and price the requests of these trials, or of all of the experiment's."""
        sent, notices = self.prepare(experiment)
        keys = list(planned_trials(experiment) if keys is None else keys)
        self._plan_prompt_cache(experiment, keys)
        seen: set[bytes] = set()
        expired = 0

        def distinct_requests() -> Iterator[ModelRequest]:
            nonlocal expired
            for model, request in _first_requests(experiment, keys):
                cache_key = self._dispatcher.configured(model).cache_key(request)
                if cache_key not in seen:
                    seen.add(cache_key)
                    expired += self._dispatcher.has_expired(model, request)
                    yield model, request

        to_send = self._dispatcher.uncached(distinct_requests())
        costs = list(self._dispatcher.estimate_costs(to_send))
        if expired:
            message = (
                f"{plural(expired, 'cached reply', 'cached replies')} will be requested again, "
                f"because the cache only reuses replies up to {age_text(self.max_age)} old. "
                "--max-age changes that limit."
            )
            notices.append(Notice(code="expired", message=message))
        return Estimate(
            trials=len(keys),
            requests=len(seen),
            cached=len(seen) - len(costs),
            expired=expired,
            cost=None if None in costs else sum(filter(None, costs)),
            more_steps=_may_take_more_steps(experiment),
            notices=tuple(notices),
            sent=sent,
        )

    def run(
        self,
        experiment: Experiment,
        folder: Path | None = None,
        *,
        shard: Shard | None = None,
        earlier: tuple[Manifest, Sequence[Trial]] | None = None,
        while_waiting: Callable[[], None] | None = None,
    ) -> Run:
        """Run every trial that `earlier` has no answer for, and store the trials in `folder`.

        An earlier trial that ended in an error continues after the replies that it has. Starting
        it over would give a failed first attempt a second chance.

        `while_waiting` is called on this thread, which is otherwise idle, while the trials run.
        """
        self.prepare(experiment)
        manifest, stored = earlier or (new_manifest(experiment, shard=shard), ())
        trials = {trial.key: trial for trial in stored if trial.error is None}
        unfinished = {trial.key: trial for trial in stored if trial.error and trial.replies}
        self._restore_fallbacks(experiment, manifest, trials | unfinished)
        self._drop_outdated(experiment, trials, unfinished)
        manifest = self._updated(manifest, experiment)
        keys = list(planned_trials(experiment, manifest.shard))
        self._connect_models(experiment, _missing(keys, trials))
        scorer = ExperimentScorer(experiment)
        try:
            if folder:
                write_run(folder, manifest, (unfinished | trials).values())
            # A fallback that comes into force during a pass may outdate some finished trials.
            while missing := _missing(keys, trials):
                try:
                    with journal(folder) if folder else nullcontext() as append:
                        self._run_pass(
                            experiment, missing, trials, scorer, append, while_waiting, unfinished
                        )
                finally:
                    self._drop_outdated(experiment, trials, unfinished)
                    old, manifest = manifest, self._updated(manifest, experiment)
                    changed = (old.sent, old.notices) != (manifest.sent, manifest.notices)
                    if folder and (changed or unfinished):
                        write_run(folder, manifest, (unfinished | trials).values())
        except OSError as error:
            message = (
                f"{folder} cannot be written: {error.strerror}. The results that are already in "
                "it are intact."
            )
            raise IncompleteError(message) from error
        run = Run(manifest, tuple(scorer.score(trials[key]) for key in keys), folder)
        notices = (*manifest.notices, *truncation_notices(run), *ignored_tools_notices(run))
        return Run(manifest.model_copy(update={"notices": notices}), run.results, folder)

    def run_trials(
        self,
        experiment: Experiment,
        keys: Iterable[TrialKey],
        on_trial: Callable[[Trial], None] | None = None,
    ) -> list[Result]:
        """Run these trials without storing them, and return their results in the order given.

        `on_trial` is called with each trial as it finishes.
        """
        keys = list(keys)
        trials: dict[TrialKey, Trial] = {}
        scorer = ExperimentScorer(experiment)
        while missing := _missing(keys, trials):
            self._run_pass(experiment, missing, trials, scorer, on_trial)
            self._drop_outdated(experiment, trials)
        return [scorer.score(trials[key]) for key in keys]

    def cached_times(
        self, experiment: Experiment, keys: Iterable[TrialKey], uncached: float
    ) -> dict[TrialKey, Sequence[float]]:
        """For each trial, when its cached replies arrived, then `uncached` if it needs another."""
        self.prepare(experiment)

        async def replay() -> dict[TrialKey, Sequence[float]]:
            times: dict[TrialKey, Sequence[float]] = {}
            for key in keys:
                trial, _ = await run_trial(self._dispatcher, experiment, key, cache_only=True)
                arrivals = [reply.created or 0 for reply in trial.replies]
                times[key] = [*arrivals, uncached] if trial.error else arrivals
            return times

        return self._wait_for(replay())

    def invalidate_cached(self, experiment: Experiment, keys: Iterable[TrialKey]) -> None:
        """From now on, ignore and replace the replies that are cached for these trials."""
        for model, request in _first_requests(experiment, keys):
            self._dispatcher.invalidate(model, request)

    def connect(self, model: Model, requests: Sequence[Request]) -> None:
        """Raise now, before anything is spent, if the model cannot answer these requests."""
        self._wait_for(self._dispatcher.connect({model.label: _addressed(model, requests)}))

    def estimate_costs(self, model: Model, requests: Sequence[Request]) -> list[float | None]:
        """The estimated cost of each request that is not cached."""
        uncached = list(self._dispatcher.uncached(_addressed(model, requests)))
        self._dispatcher.plan_prompt_cache(model, uncached)
        return list(self._dispatcher.estimate_costs(uncached))

    def ask(self, model: Model, requests: Iterable[Request]) -> list[Reply | ProviderError]:
        """Send requests that belong to no trial, such as those to a model that writes cases."""
        requests = list(requests)
        self._dispatcher.plan_prompt_cache(model, _addressed(model, requests))
        outcomes: dict[int, Reply | ProviderError] = {}
        queue = iter(enumerate(requests))

        async def worker(advance: Callable[[bool], None]) -> None:
            for index, request in queue:
                try:
                    outcomes[index] = await self._dispatcher.ask(model, request)
                except ProviderError as error:
                    outcomes[index] = error
                advance(isinstance(outcomes[index], ProviderError))

        async def run_workers(advance: Callable[[bool], None]) -> None:
            concurrency = self._dispatcher.concurrency(model)
            await asyncio.gather(*(worker(advance) for _ in range(concurrency)))

        with progress(len(requests), "requests", self.options.progress) as advance:
            self._wait_for(run_workers(advance))
        return [outcomes[index] for index in range(len(requests))]

    def _wait_for(
        self, coroutine: Coroutine[Any, Any, T], while_waiting: Callable[[], None] | None = None
    ) -> T:
        """Run a coroutine on the event loop, and cancel it if this thread is interrupted."""
        future: Future[T] = self._portal.start_task_soon(lambda: coroutine)
        try:
            # On Windows, a wait without a timeout would ignore Ctrl-C.
            while not wait([future], 0.05).done:
                if while_waiting:
                    while_waiting()
        except BaseException:
            future.cancel()
            wait([future], 10)  # The workers must stop before the journal is closed.
            raise
        return future.result()

    def _connect_models(self, experiment: Experiment, keys: list[TrialKey]) -> None:
        requests_by_label = {
            label: _first_requests(experiment, [key for key in keys if key.model == label])
            for label in (model.label for model in experiment.models)
        }
        self._wait_for(self._dispatcher.connect(requests_by_label))

    def _run_pass(
        self,
        experiment: Experiment,
        keys: list[TrialKey],
        trials: dict[TrialKey, Trial],
        scorer: ExperimentScorer,
        on_trial: Callable[[Trial], None] | None,
        while_waiting: Callable[[], None] | None = None,
        unfinished: Mapping[TrialKey, Trial] | None = None,
    ) -> None:
        """Run each of `keys` once, and add its trial to `trials`.

        This thread scores the finished trials while the event loop waits for the others, so that
        scoring delays no request and little work is left after the last reply.
        """
        unscored: deque[Trial] = deque()
        pending = [while_waiting] if while_waiting else []

        def use_idle_time() -> None:
            if pending:
                pending.pop()()
            while unscored:
                scorer.score(unscored.popleft())

        self._plan_prompt_cache(experiment, keys)
        with progress(len(keys), "trials", self.options.progress) as advance:

            def record(trial: Trial) -> None:
                if on_trial:
                    on_trial(trial)
                trials[trial.key] = trial
                unscored.append(trial)
                advance(trial.error is not None)

            running = run_concurrently(self._dispatcher, experiment, keys, record, unfinished or {})
            self._wait_for(running, use_idle_time)

    def _plan_prompt_cache(self, experiment: Experiment, keys: list[TrialKey]) -> None:
        """Shuffled tools repeat an order only by chance, so caching their prompts never pays."""
        for model in experiment.models:
            model_keys = (key for key in keys if key.model == model.label)
            unshuffled = (key for key in model_keys if not experiment.view_for(key).shuffled)
            self._dispatcher.plan_prompt_cache(model, _first_requests(experiment, unshuffled))

    def _updated(self, manifest: Manifest, experiment: Experiment) -> Manifest:
        """The manifest with what is sent at present, and without its summary, which is outdated."""
        sent, notices = self.prepare(experiment)
        update = {"experiment": experiment, "sent": sent, "notices": tuple(notices), "summary": {}}
        return manifest.model_copy(update=update)

    def _restore_fallbacks(
        self, experiment: Experiment, manifest: Manifest, trials: dict[TrialKey, Trial]
    ) -> None:
        """A resumed run keeps the fallbacks of its first part, even if the cache has lost them."""
        for model in experiment.models:
            if sent := manifest.sent.get(model.label):
                configured = self._dispatcher.configured(model)
                model_trials = (trial for trial in trials.values() if trial.model == model.label)
                times = (reply.created or 0 for trial in model_trials for reply in trial.replies)
                values = infer_fallbacks(sent.params, configured.profile.params, model)
                configured.fallbacks.add(values, since=min(times, default=None))

    def _drop_outdated(self, experiment: Experiment, *collections: dict[TrialKey, Trial]) -> None:
        """Remove the trials with a reply that might be different under the current fallbacks."""
        for trials in collections:
            for key, trial in list(trials.items()):
                if self._is_outdated(experiment, trial):
                    del trials[key]

    def _is_outdated(self, experiment: Experiment, trial: Trial) -> bool:
        if not trial.replies:
            return False
        model = experiment.model_for_variant(trial.model, trial.variant)
        fallbacks = self._dispatcher.configured(model).fallbacks.current
        return not all(fallbacks.is_current(reply, model) for reply in trial.replies)


def _missing(keys: list[TrialKey], trials: dict[TrialKey, Trial]) -> list[TrialKey]:
    return [key for key in keys if key not in trials]


def _first_requests(experiment: Experiment, keys: Iterable[TrialKey]) -> Iterator[ModelRequest]:
    for key in keys:
        yield experiment.model_for_variant(key.model, key.variant), first_request(experiment, key)


def _addressed(model: Model, requests: Iterable[Request]) -> Iterator[ModelRequest]:
    return ((model, request) for request in requests)


def _may_take_more_steps(experiment: Experiment) -> bool:
    has_search = any(view.search for view in experiment.views)
    cases = experiment.cases.values()
    return bool(experiment.repair) or any(case.max_replies(has_search) > 1 for case in cases)
