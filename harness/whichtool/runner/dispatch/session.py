"""The path from a request to a reply: one cache and one budget over any number of models."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from whichtool.backends.prices import cost_of, estimate, prices_of
from whichtool.backends.profile import Profile, profile_of
from whichtool.backends.route import Route, route_to
from whichtool.errors import InputError, Problem, SetupError, WhichtoolError
from whichtool.runner.dispatch.budget import Budget
from whichtool.runner.dispatch.lane import Lane, concurrency_of
from whichtool.runner.dispatch.previews import kept_profile, load_notices, load_profile
from whichtool.store.cache import Cache
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, Sent
from whichtool.types.settings import Model, Options
from whichtool.types.trial import Reply, Request
from whichtool.wire.errors import ProviderError
from whichtool.wire.tools import Wire


class Session:
    """An async context manager, for use on one event loop."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._budget = Budget(options.max_cost, options.max_requests)
        self._wire = Wire()
        # By label, then by settings: a writer may share a label with a model under test.
        self._routes: dict[str, list[Route]] = {}
        self._lanes: dict[int, Lane] = {}
        self._profiling = asyncio.Lock()
        self._refused: dict[str, str] = {}
        self._asking: dict[bytes, asyncio.Future[Reply | ProviderError | None]] = {}

    async def __aenter__(self) -> "Session":
        return self

    async def __aexit__(self, *error: object) -> None:
        try:
            for lane in self._lanes.values():
                await lane.close()
        finally:
            if "_cache" in vars(self):
                self._cache.close()

    @cached_property
    def _cache(self) -> Cache:
        return Cache(shared=self._options.cache)

    @property
    def requests(self) -> int:
        """Requests sent. The retries of one count once."""
        return self._budget.requests

    @property
    def spent(self) -> float:
        """US dollars, as far as they are known."""
        return self._budget.spent

    @property
    def exhausted(self) -> str | None:
        """Which limit has kept a request from being sent."""
        return self._budget.exhausted

    @property
    def stopped(self) -> dict[str, str]:
        """By label, why a model gets no more requests, and the fix."""
        causes = ((lane.route.model.label, lane.breaker.cause) for lane in self._lanes.values())
        return self._refused | {label: cause for label, cause in causes if cause}

    async def prepare(self, experiment: Experiment) -> tuple[dict[str, Sent], list[Notice]]:
        """Preview what each model will be sent. It needs no key and sends nothing.

        Raises `InputError` with the faults in every model's settings.
        """
        offers_tools = any(view.tools for view in experiment.views)
        lanes: list[Lane] = []
        problems: list[Problem | str] = []
        for model in experiment.models:
            try:
                lanes.append(await self._lane(self._route(model)))
                _check_tools(lanes[-1], offers_tools)
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(*problems)
        sent, notices = {}, []
        for lane in lanes:
            route, profile = lane.route, lane.profile
            sent[route.model.label] = Sent(params=profile.params, endpoint=profile.endpoint)
            notices += await load_notices(route, profile, experiment.views, self._cache, self._wire)
        return sent, notices

    async def connect(
        self, models: Sequence[Model], requests: Callable[[Model], Iterable[Request]]
    ) -> None:
        """Find the key and load the weights of each model that has an uncached request.

        One that lacks something is stopped. Raises `SetupError` if that leaves none.
        """
        causes: list[str] = []
        for model in models:
            if all(self.is_cached(model, request) for request in requests(model)):
                continue
            lane = await self._lane(self._route(model))
            if lane.breaker.cause is None:
                with suppress(ProviderError):
                    await lane.open()
                if lane.breaker.cause is not None:
                    causes.append(f"{model.label}: {lane.breaker.cause}")
        if causes and len(causes) == len(models):
            raise SetupError("\n".join(causes))

    def concurrency(self, model: Model) -> int:
        return concurrency_of(self._route(model), self._options)

    def key(self, model: Model, request: Request) -> bytes:
        """Equal for requests that are sent only once."""
        return self._route(model).key(request, self._wire)

    def is_cached(self, model: Model, request: Request) -> bool:
        return self._cache.get(self._route(model).key(request, self._wire)) is not None

    def estimate_cost(self, model: Model, request: Request) -> float | None:
        """A rough figure from the request's length. None if the price is unknown."""
        route = self._route(model)
        if id(route) not in self._lanes:
            profile = kept_profile(route, self._cache) or profile_of(route)
            self._add_lane(route, profile)
        return estimate(request, model, self._lanes[id(route)].profile, self._wire)

    async def ask(self, model: Model, request: Request) -> Reply:
        """Raises `ProviderError`, and nothing else that is not a bug."""
        try:
            route = self._route(model)
            key = route.key(request, self._wire)
            while (reply := self._cache.reply(key)) is None:
                if key not in self._asking:
                    reply = await self._send(route, request, key)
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
        # The user's prices are not in the key, so that adding them later costs no request.
        lane = self._lanes.get(id(route))
        cost = cost_of(reply, model, lane.profile if lane else None)
        return reply if cost == reply.cost else replace(reply, cost=cost)

    async def _send(self, route: Route, request: Request, key: bytes) -> Reply:
        """Those who ask the same meanwhile get the outcome, or None if this is cancelled."""
        promise = self._asking[key] = asyncio.get_running_loop().create_future()
        outcome: Reply | ProviderError | None = None
        try:
            lane = await self._lane(route)
            _check_tools(lane, bool(request.tools))
            outcome = await lane.send(request)
            self._cache.keep(key, outcome)
            return outcome
        except ProviderError as error:
            outcome = error
            raise
        finally:
            del self._asking[key]
            promise.set_result(outcome)

    def _route(self, model: Model) -> Route:
        known = self._routes.setdefault(model.label, [])
        for route in known:
            if route.model is model or route.model == model:
                return route
        known.append(route_to(model))
        return known[-1]

    async def _lane(self, route: Route) -> Lane:
        if id(route) not in self._lanes:
            async with self._profiling:
                if id(route) not in self._lanes:
                    self._add_lane(route, await load_profile(route, self._cache))
        return self._lanes[id(route)]

    def _add_lane(self, route: Route, profile: Profile) -> None:
        model = route.model
        if self._options.max_cost is not None and prices_of(model, profile) is None:
            raise InputError(
                f"{model.label}: its price is unknown, so --max-cost cannot be kept to. Give it "
                "`input_price` and `output_price` in an eval file, or use --max-requests."
            )
        self._lanes[id(route)] = Lane(route, profile, self._options, self._budget, self._wire)


def _check_tools(lane: Lane, offered: bool) -> None:
    if offered and not lane.profile.takes_tools:
        raise InputError(
            f"{lane.route.model.label}: litellm cannot send tools to this model. Choose another, "
            "or reach an OpenAI-compatible server with direct/NAME and --api-base."
        )
