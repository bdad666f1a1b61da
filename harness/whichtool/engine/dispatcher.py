"""The path from a request to a reply: one cache and one budget over any number of models."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property

from whichtool.backends.prices import cost_of, estimate
from whichtool.backends.prompt_cache import Prefix
from whichtool.engine.budget import Budget
from whichtool.engine.configured_model import ConfiguredModel
from whichtool.engine.model_client import ModelClient
from whichtool.engine.preflight import Targets, checked_targets, notices_of
from whichtool.store.cache import Cache
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice
from whichtool.types.settings import Limits, Model
from whichtool.types.trial import Reply, Request
from whichtool.util.errors import SetupError, WhichtoolError
from whichtool.util.threads import in_thread
from whichtool.wire.errors import ProviderError
from whichtool.wire.tools import Wire


class Dispatcher:
    """An async context manager, for use on one event loop."""

    def __init__(self, options: Limits) -> None:
        self._options = options
        self.budget = Budget(options.max_cost, options.max_requests)
        self._wire = Wire()
        # A label has several under `param:` steps, or if a writer shares it.
        self._targets: dict[str, list[tuple[ConfiguredModel, ModelClient]]] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._outdated: dict[bytes, float] = {}
        self._refused: dict[str, str] = {}
        self._asking: dict[bytes, asyncio.Future[Reply | ProviderError | None]] = {}

    async def __aenter__(self) -> "Dispatcher":
        return self

    async def __aexit__(self, *error: object) -> None:
        try:
            for target, _ in (pair for pairs in self._targets.values() for pair in pairs):
                await target.close()
        finally:
            if "_cache" in vars(self):
                self._cache.close()

    @cached_property
    def _cache(self) -> Cache:
        return Cache(shared=self._options.cache)

    @property
    def stopped(self) -> dict[str, str]:
        """By label, why a model gets no more requests, and the fix."""
        return self._refused | {
            label: cause
            for label, pairs in self._targets.items()
            for target, lane in pairs
            if (cause := lane.breaker.cause or target.stopped)
        }

    async def prepare(self, experiment: Experiment) -> tuple[list[Targets], list[Notice]]:
        """Preview what each model will be sent. It needs no key and sends nothing."""

        def work() -> tuple[list[Targets], list[Notice]]:
            found = checked_targets(experiment, self.target)
            for targets in found:  # a temperature may be refused only beside some `param:` step
                present = [target.identity for target in targets.values()]
                targets[None].ledger.withdraw("temperature", unless_for=present)
            notices = (notice for targets in found for notice in notices_of(experiment, targets))
            return found, list(dict.fromkeys(notices))

        return await in_thread(work)

    async def connect(self, wanted: Mapping[str, Iterable[tuple[Model, Request]]]) -> None:
        """Find the key and load the weights of each model that has an uncached request.

        One that lacks something is stopped. Raises `SetupError` if that leaves none.
        """
        causes: list[str] = []
        for label, requests in wanted.items():
            if model := next((m for m, each in requests if not self.cached(m, each)), None):
                target, lane = self._find(model)
                if lane.breaker.cause is None:
                    with suppress(ProviderError):
                        await lane.open(target)
                    causes += [f"{label}: {lane.breaker.cause}"] if lane.breaker.cause else []
        if causes and len(causes) == len(wanted):
            raise SetupError("\n".join(causes))

    def target(self, model: Model) -> ConfiguredModel:
        return self._find(model)[0]

    def concurrency(self, model: Model) -> int:
        return self._find(model)[1].concurrency

    def turn(self, model: Model) -> AbstractAsyncContextManager[None]:
        """Hold it around all of a model's trials: models that share a plugin then take turns."""
        host = self.target(model).backend.host
        return self._turns[host] if host else nullcontext()

    def cached(self, model: Model, request: Request, since: float = 0) -> Reply | None:
        target = self.target(model)
        return self._cached(target, target.key(request), since)

    def outdate(self, model: Model, request: Request) -> None:
        """Ignore what is cached so far for this request."""
        self._outdated[self.target(model).key(request)] = round(time.time(), 3)

    def outdated(self, model: Model, request: Request) -> float:
        """When it was outdated, or 0. The steps that follow it must be no older."""
        return self._outdated.get(self.target(model).key(request), 0) if self._outdated else 0

    def _cached(self, target: ConfiguredModel, key: bytes, since: float) -> Reply | None:
        reply = target.cache.reply(key)
        if reply is None or (reply.created or 0) < max(since, self._outdated.get(key, 0)):
            return None
        return reply if target.ledger.granted.holds(reply, target.model) else None

    def expect(self, model: Model, requests: Iterable[tuple[Model, Request]]) -> None:
        """Learn what the coming requests of a model share, if its provider caches prompts.

        It may block for seconds.
        """
        with suppress(WhichtoolError):  # asking reports it
            target, lane = self._find(model)
            if target.backend.translates and (cache := target.profile.prompt_cache):
                fresh = {self.target(m).key(r): r for m, r in requests if not self.cached(m, r)}
                lane.warming.expect(fresh.values(), cache)

    def estimate_costs(self, requests: Iterable[tuple[Model, Request]]) -> Iterator[float | None]:
        """Rough figures from the lengths of requests, sent in this order. None without a price."""
        written: dict[ModelClient, set[Prefix]] = defaultdict(set)
        for model, request in requests:
            target, lane = self._find(model)
            target.check(bool(request.tools))
            shared = lane.warming.shared(request)
            if "no_cache_marks" in target.ledger.granted.values:
                shared = []
            read = [prefix for prefix in shared if prefix in written[lane]]
            written[lane].update(shared)
            yield estimate(request, model, target.profile, self._wire, read, shared)

    async def recall(self, model: Model, request: Request, since: float = 0) -> Reply:
        """`ask`, of the cache alone."""
        if (reply := self.cached(model, request, since)) is None:
            raise ProviderError("not cached", "request")
        return reply

    async def ask(self, model: Model, request: Request, since: float = 0) -> Reply:
        """Raises `ProviderError`, and nothing else that is not a bug.

        A reply that was cached before the Unix time `since` is replaced.
        """
        try:
            target, lane = self._find(model)
            key = target.key(request)
            while (reply := self._cached(target, key, since)) is None:
                if key not in self._asking:
                    reply = await self._send(target, lane, request, key)
                    break
                shared = await asyncio.shield(self._asking[key])
                if isinstance(shared, ProviderError):
                    raise ProviderError(str(shared), shared.kind)
                if shared is not None:
                    reply = replace(shared, cached=True)
                    break
        except WhichtoolError as error:
            cause = self._refused[model.label] = str(error).removeprefix(f"{model.label}: ")
            raise ProviderError(cause, "model") from None
        if reply.ending == "truncated" and target.ledger.withdraw("max_tokens"):
            return await self.ask(model, request, since)  # the limit may be a longer prompt's
        # The user's prices are not in the key, so that adding them later costs no request.
        cost = cost_of(reply, model, target.known_profile)
        return reply if cost == reply.cost else replace(reply, cost=cost)

    async def _send(
        self, target: ConfiguredModel, lane: ModelClient, request: Request, key: bytes
    ) -> Reply:
        """Those who ask the same meanwhile get the outcome, or None if this is cancelled."""
        promise = self._asking[key] = asyncio.get_running_loop().create_future()
        outcome: Reply | ProviderError | None = None
        try:
            outcome = await lane.send(target, request)
            target.cache.keep(key, outcome)
            return outcome
        except ProviderError as error:
            outcome = error
            raise
        finally:
            del self._asking[key]
            promise.set_result(outcome)

    def _find(self, model: Model) -> tuple[ConfiguredModel, ModelClient]:
        known = self._targets.setdefault(model.label, [])
        for pair in known:
            if pair[0].model is model or pair[0].model == model:
                return pair
        others = (
            p for p in known if p[0].model.model_copy(update={"params": model.params}) == model
        )
        other, lane = next(others, (None, None))
        needs_price = self._options.max_cost is not None
        target = ConfiguredModel(
            model, self._cache, self._wire, needs_price, other.ledger if other else None
        )
        known.append((target, lane or ModelClient(target, self._options, self.budget)))
        return known[-1]
