"""Getting the reply to a request: from the cache, from an identical request, or from the model.

One dispatcher has one cache and one budget, which any number of models share.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

from whichtool.backends.prices import cost_of, estimate_cost
from whichtool.backends.prompt_cache import Prefix
from whichtool.engine.configured_model import ConfiguredModel, timestamp
from whichtool.engine.expiry import EXIT_CODE_MAX_AGE, RESULT_MAX_AGE
from whichtool.engine.limits import Budget
from whichtool.engine.model_client import ModelClient
from whichtool.engine.preflight import ModelVariants, configure_models, model_notices
from whichtool.store.cache import Cache
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice
from whichtool.types.settings import LimitOptions, Model
from whichtool.types.trial import Reply, Request
from whichtool.util.errors import SetupError, WhichtoolError
from whichtool.util.threads import in_thread
from whichtool.wire.errors import ProviderError
from whichtool.wire.tools import ToolSerializer

ModelRequest = tuple[Model, Request]
"""A request, and the model to send it to, with the parameters of the request's variant."""


class _Route(NamedTuple):
    configured: ConfiguredModel
    client: ModelClient


class Dispatcher:
    """An async context manager, for use on one event loop."""

    def __init__(self, limits: LimitOptions, max_age: float = EXIT_CODE_MAX_AGE) -> None:
        self._limits = limits
        # Both times are fixed now, so that nothing expires in the middle of a run.
        self._replies_not_before = timestamp() - max_age
        self._fallbacks_not_before = timestamp() - max(max_age, RESULT_MAX_AGE)
        self.budget = Budget(limits.max_cost, limits.max_requests)
        self._serializer = ToolSerializer()
        self._routes: dict[str, list[_Route]] = {}
        """By label. A label has several routes under `param:` steps, or if a writer shares it."""
        self._host_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._invalidated_at: dict[bytes, float] = {}
        self._setup_errors: dict[str, str] = {}
        self._in_flight: dict[bytes, asyncio.Future[Reply | ProviderError | None]] = {}
        """By cache key, the outcome of each request being sent. None means it was cancelled."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        try:
            for routes in self._routes.values():
                for route in routes:
                    await route.configured.close()
        finally:
            if "_cache" in vars(self):
                self._cache.close()

    @cached_property
    def _cache(self) -> Cache:
        return Cache(shared=self._limits.cache)

    @property
    def stopped(self) -> dict[str, str]:
        """By label, why a model gets no more requests, and how to fix that."""
        return self._setup_errors | {
            label: str(cause)
            for label, routes in self._routes.items()
            for configured, client in routes
            if (cause := client.breaker.cause or configured.stopped_by)
        }

    async def prepare(self, experiment: Experiment) -> tuple[list[ModelVariants], list[Notice]]:
        """Check each model and preview what it will be sent. It needs no key and sends nothing."""

        def check_and_preview() -> tuple[list[ModelVariants], list[Notice]]:
            models = configure_models(experiment, self.configured)
            for variants in models:
                # An earlier run's temperature may have been rejected only in combination with a
                # `param:` step that this run does not have.
                identities = [configured.identity for configured in variants.values()]
                variants[None].fallbacks.drop_inherited("temperature", unless_caused_by=identities)
            notices = (
                notice for variants in models for notice in model_notices(experiment, variants)
            )
            return models, list(dict.fromkeys(notices))

        return await in_thread(check_and_preview)

    async def connect(self, requests_by_label: Mapping[str, Iterable[ModelRequest]]) -> None:
        """Find the API key and load the weights of each model that has an uncached request.

        A model for which that fails is stopped. Raises `SetupError` if it fails for all of them.
        """
        failures: list[str] = []
        for label, requests in requests_by_label.items():
            first = next(self.uncached(requests), None)
            if first is None:
                continue
            configured, client = self._route(first[0])
            if client.breaker.cause is None:
                with suppress(ProviderError):
                    await client.open(configured)
                if client.breaker.cause:
                    failures.append(f"{label}: {client.breaker.cause}")
        if failures and len(failures) == len(requests_by_label):
            raise SetupError("\n".join(failures))

    def configured(self, model: Model) -> ConfiguredModel:
        return self._route(model).configured

    def concurrency(self, model: Model) -> int:
        return self._route(model).client.concurrency

    def host_lock(self, model: Model) -> AbstractAsyncContextManager[None]:
        """Hold this around all of a model's trials, so that models of one plugin take turns."""
        host = self.configured(model).backend.host
        return self._host_locks[host] if host else nullcontext()

    def cached(self, model: Model, request: Request, not_before: float = 0) -> Reply | None:
        configured = self.configured(model)
        return self._cached(configured, configured.cache_key(request), not_before)

    def uncached(self, requests: Iterable[ModelRequest]) -> Iterator[ModelRequest]:
        return ((model, request) for model, request in requests if not self.cached(model, request))

    def has_expired(self, model: Model, request: Request) -> bool:
        """Whether the cache has a reply to the request that is too old to use."""
        configured = self.configured(model)
        reply = configured.cache.get_reply(configured.cache_key(request))
        return reply is not None and self._is_expired(configured, reply)

    def invalidate(self, model: Model, request: Request) -> None:
        """From now on, ignore the reply that is cached so far for this request."""
        self._invalidated_at[self.configured(model).cache_key(request)] = timestamp()

    def invalidated_at(self, model: Model, request: Request) -> float:
        """When the request was invalidated, or 0. Later steps of its trial must be no older."""
        if not self._invalidated_at:
            return 0
        return self._invalidated_at.get(self.configured(model).cache_key(request), 0)

    def plan_prompt_cache(self, model: Model, requests: Iterable[ModelRequest]) -> None:
        """Find the prefixes that a model's coming requests share, if its provider caches prompts.

        This may block for seconds.
        """
        with suppress(WhichtoolError):  # `ask` reports it.
            configured, client = self._route(model)
            if configured.backend.translates and (rules := configured.profile.prompt_cache):
                distinct = {
                    self.configured(recipient).cache_key(request): request
                    for recipient, request in self.uncached(requests)
                }
                client.warmer.find_shared_prefixes(distinct.values(), rules)

    def estimate_costs(self, requests: Iterable[ModelRequest]) -> Iterator[float | None]:
        """Rough costs from the requests' lengths, if sent in this order. None without a price."""
        written: dict[ModelClient, set[Prefix]] = defaultdict(set)
        for model, request in requests:
            configured, client = self._route(model)
            configured.check(bool(request.tools))
            shared = client.warmer.shared_prefixes(request)
            if "no_cache_marks" in configured.fallbacks.current.values:
                shared = []
            read = [prefix for prefix in shared if prefix in written[client]]
            written[client].update(shared)
            yield estimate_cost(request, model, configured.profile, self._serializer, read, shared)

    async def ask_cache(self, model: Model, request: Request, not_before: float = 0) -> Reply:
        """Like `ask`, but a request that is not cached is an error."""
        if (reply := self.cached(model, request, not_before)) is None:
            raise ProviderError("not cached", "request")
        return reply

    async def ask(self, model: Model, request: Request, not_before: float = 0) -> Reply:
        """Get a reply. It raises `ProviderError`, and any other exception is a bug.

        A cached reply that is older than the Unix time `not_before` is replaced.
        """
        try:
            route = self._route(model)
            reply = await self._get_or_send(route, request, not_before)
        except WhichtoolError as error:
            cause = self._setup_errors[model.label] = str(error).removeprefix(f"{model.label}: ")
            raise ProviderError(cause, "model") from None
        configured = route.configured
        # An earlier run may have lowered `max_tokens` to make room for a longer prompt.
        if reply.ending == "truncated" and configured.fallbacks.drop_inherited("max_tokens"):
            return await self.ask(model, request, not_before)
        # The user's prices are not in the cache key, so that adding them later costs no request.
        cost = cost_of(reply, model, configured.known_profile)
        return reply if cost == reply.cost else replace(reply, cost=cost)

    def _cached(self, configured: ConfiguredModel, key: bytes, not_before: float) -> Reply | None:
        reply = configured.cache.get_reply(key)
        oldest_allowed = max(not_before, self._invalidated_at.get(key, 0))
        if reply is None or (reply.created or 0) < oldest_allowed:
            return None
        if self._is_expired(configured, reply):
            return None
        return reply if configured.fallbacks.current.is_current(reply, configured.model) else None

    def _is_expired(self, configured: ConfiguredModel, reply: Reply) -> bool:
        return (reply.created or 0) < self._replies_not_before and configured.may_drift

    async def _get_or_send(self, route: _Route, request: Request, not_before: float) -> Reply:
        key = route.configured.cache_key(request)
        while (reply := self._cached(route.configured, key, not_before)) is None:
            if key not in self._in_flight:
                return await self._send(route, request, key)
            outcome = await asyncio.shield(self._in_flight[key])
            if isinstance(outcome, ProviderError):
                raise ProviderError(str(outcome), outcome.kind, status=outcome.status)
            if outcome is not None:
                return replace(outcome, cached=True)
        return reply

    async def _send(self, route: _Route, request: Request, key: bytes) -> Reply:
        """Send and cache a request, and share the outcome with identical requests that wait."""
        future = self._in_flight[key] = asyncio.get_running_loop().create_future()
        outcome: Reply | ProviderError | None = None
        try:
            outcome = await route.client.send(route.configured, request)
            route.configured.cache.put_reply(key, outcome)
            return outcome
        except ProviderError as error:
            outcome = error
            raise
        finally:
            del self._in_flight[key]
            future.set_result(outcome)

    def _route(self, model: Model) -> _Route:
        routes = self._routes.setdefault(model.label, [])
        for route in routes:
            if route.configured.model is model or route.configured.model == model:
                return route
        # The same model under other parameters shares its client and its fallbacks.
        sibling = next((route for route in routes if _same_but_for_params(route, model)), None)
        configured = ConfiguredModel(
            model,
            self._cache,
            self._serializer,
            needs_price=self._limits.max_cost is not None,
            fallbacks=sibling.configured.fallbacks if sibling else None,
        )
        configured.fallbacks.expire(self._fallbacks_not_before)
        client = sibling.client if sibling else ModelClient(configured, self._limits, self.budget)
        routes.append(_Route(configured, client))
        return routes[-1]


def _same_but_for_params(route: _Route, model: Model) -> bool:
    return route.configured.model.model_copy(update={"params": model.params}) == model
