"""Sending requests to one model, under the limits and retries that all its variants share."""

import asyncio
import time
from contextlib import nullcontext
from dataclasses import dataclass, field, replace

from whichtool.backends.base import OutgoingRequest
from whichtool.backends.failures import OVER_TOKEN_RATE
from whichtool.backends.fallbacks import fallback_for_error
from whichtool.backends.keys import Scrubber
from whichtool.backends.prices import cost_of, estimate_cost, prices_of
from whichtool.backends.prompt_cache import Prefix
from whichtool.engine.configured_model import TOKENS_PER_MINUTE, ConfiguredModel
from whichtool.engine.limits import Budget, Throttle
from whichtool.engine.prompt_cache import PromptCacheWarmer
from whichtool.engine.retries import CircuitBreaker, with_retries
from whichtool.types.base import Json
from whichtool.types.settings import LimitOptions
from whichtool.types.trial import Reply, Request
from whichtool.util.errors import WhichtoolError
from whichtool.util.threads import in_thread
from whichtool.wire.errors import REJECTED_CALL, ProviderError


@dataclass(slots=True)
class _PendingRequest:
    """A request, and the state that it carries from one attempt to the next."""

    configured: ConfiguredModel
    request: Request
    shared_prefixes: list[Prefix]
    attempts: int = 0
    unconfirmed_fallbacks: Json = field(default_factory=dict)
    """An error message only suggests a fallback. It applies to this request alone, until a reply
    shows that it helped."""


class ModelClient:
    """Serves every `ConfiguredModel` that differs from `configured` only in its parameters."""

    def __init__(self, configured: ConfiguredModel, limits: LimitOptions, budget: Budget) -> None:
        model, backend = configured.model, configured.backend
        self._label, self._limits, self._budget = model.label, limits, budget
        self.concurrency = limits.concurrency or model.concurrency or backend.concurrency
        if backend.in_process:
            self.concurrency = min(self.concurrency, backend.concurrency)
        self.breaker = CircuitBreaker(self.concurrency)
        self.warmer = PromptCacheWarmer(configured.serializer)
        self._throttle = Throttle(self.concurrency, limits.rpm or model.rpm)
        self._timeout = limits.timeout or backend.timeout
        self._scrubber = Scrubber(model)
        self._opening = asyncio.Lock()
        self._free = False

    async def open(self, configured: ConfiguredModel) -> None:
        """Open the backend once. Raises `ProviderError` if the model or the budget has stopped."""
        async with self._opening:
            if not configured.opened:
                if configured.known_profile is None:
                    await in_thread(lambda: configured.check(offers_tools=False))
                self._free = prices_of(configured.model, configured.profile) == (0, 0)
            self._raise_if_stopped(configured)
            self._budget.raise_if_exhausted(self._free)
            if not configured.opened:
                await self._open_backend(configured)

    async def send(self, configured: ConfiguredModel, request: Request) -> Reply:
        """Send a request, with retries, and charge it to the budget. Raises `ProviderError`."""
        await self.open(configured)
        configured.check(bool(request.tools))
        pending = _PendingRequest(configured, request, self.warmer.shared_prefixes(request))
        cost = None
        try:
            reply = await self._send_with_retries(pending)
            cost = self._cost(pending, reply)
        finally:
            if pending.attempts:
                self._budget.finish_request(self._label, cost)
        return replace(reply, cost=cost) if reply.finish_reason == REJECTED_CALL else reply

    async def _open_backend(self, configured: ConfiguredModel) -> None:
        try:
            await in_thread(lambda: configured.backend.open(configured.profile, self._timeout))
            configured.opened = True
        except WhichtoolError as error:
            self.breaker.trip(self._scrubber.error(str(error)))
            self.breaker.raise_if_tripped()

    def _raise_if_stopped(self, configured: ConfiguredModel) -> None:
        self.breaker.raise_if_tripped()
        if error := configured.stopped_by:
            raise ProviderError(str(error), "params", status=error.status)

    def _cost(self, pending: _PendingRequest, reply: Reply) -> float | None:
        configured = pending.configured
        cost = cost_of(reply, configured.model, configured.profile)
        # A reply that came as an error has no token counts, and a server that never reports them
        # must not get around --max-cost.
        needs_cost = reply.finish_reason == REJECTED_CALL or self._limits.max_cost is not None
        if cost is None and needs_cost:
            return estimate_cost(
                pending.request, configured.model, configured.profile, configured.serializer
            )
        return cost

    async def _send_with_retries(self, pending: _PendingRequest) -> Reply:
        try:
            return await with_retries(
                lambda: self._attempt(pending), self._limits.retries, self.breaker
            )
        except ProviderError as error:
            message = self._scrubber.error(str(error))
            if error.retryable:
                self.breaker.record_failed_request(error)
                if pending.attempts > 1:
                    message += f" (after {pending.attempts} attempts)"
            raise ProviderError(message, error.kind, status=error.status) from None

    async def _attempt(self, pending: _PendingRequest) -> Reply:
        prefixes, is_first = pending.shared_prefixes, pending.attempts == 0
        async with self.warmer.attempt(prefixes) if prefixes else nullcontext():
            await (self._acquire_within_budget() if is_first else self._throttle.slots.acquire())
            try:
                self._raise_if_stopped(pending.configured)
                if is_first:
                    self._budget.start_request(self._label, self._free)
                pending.attempts += 1
                return await self._send_with_fallbacks(pending)
            finally:
                self._throttle.slots.release()

    async def _acquire_within_budget(self) -> None:
        """Take a slot once the budget has room for a new request.

        No slot is held meanwhile, because the request that we wait for may need one to retry.
        """
        while True:
            await self._throttle.slots.acquire()
            if not self._budget.must_wait(self._label, self._free):
                return
            self._throttle.slots.release()
            await self._budget.wait_for_room(self._label, self._free)

    async def _send_with_fallbacks(self, pending: _PendingRequest) -> Reply:
        """If the server rejects one of our own defaults, send again at once with it changed."""
        configured, request, prefixes = pending.configured, pending.request, pending.shared_prefixes
        store = configured.fallbacks
        while True:
            if self._throttle.may_delay:
                await self.breaker.wait_unless_tripped(self._throttle.wait_to_start())
            self._raise_if_stopped(configured)
            await configured.backend.before_attempt()
            start = time.perf_counter()
            used = store.snapshot(pending.unconfirmed_fallbacks)
            outgoing = configured.outgoing(request, prefixes, used.fallbacks)
            try:
                reply = await self._send_with_timeout(configured, outgoing)
                break
            except ProviderError as error:
                params = configured.profile.params
                suggested = fallback_for_error(
                    error.server_message, params, configured.model, used.fallbacks
                )
                extended = used.fallbacks.with_values(suggested, used.taken_at)
                if configured.outgoing(request, prefixes, extended) == outgoing:
                    self._record_failure(pending, error)
                    raise
                pending.unconfirmed_fallbacks |= suggested
                if OVER_TOKEN_RATE.search(
                    error.server_message
                ):  # This error states the exact limit.
                    store.add(suggested, cause=TOKENS_PER_MINUTE)
        self.breaker.record_reply()
        self._throttle.record_reply()
        store.add(pending.unconfirmed_fallbacks, cause=configured.identity)
        latency = round(time.perf_counter() - start, 4)
        return replace(reply, latency=latency, created=store.timestamp_for_reply(used))

    def _record_failure(self, pending: _PendingRequest, error: ProviderError) -> None:
        self.breaker.record_failed_attempt(error, pending.attempts)
        if error.kind == "params":
            message = self._scrubber.error(str(error))
            pending.configured.stopped_by = ProviderError(message, "params", status=error.status)
        elif error.kind == "throttled":
            self._throttle.record_rate_limit(error.retry_after)

    async def _send_with_timeout(
        self, configured: ConfiguredModel, outgoing: OutgoingRequest
    ) -> Reply:
        # An HTTP client's own timeout only limits silence, so a trickling response would evade it.
        backend = configured.backend
        try:
            async with asyncio.timeout(self._timeout):
                return self._scrubber.reply(await backend.send(outgoing, configured.profile))
        except TimeoutError:
            message = (
                f"timed out: no reply within {self._timeout:g} s. Raise --timeout to wait longer."
            )
            raise ProviderError(message, "silent" if backend.remote else "request") from None
        except RecursionError:
            raise ProviderError("the response is nested too deeply to read") from None
