"""Sending requests to one model: its limits, retries, timeout and breaker, around a transport."""

import asyncio
import time
from dataclasses import replace

from whichtool.backends.keys import Scrubber
from whichtool.backends.prices import cost_of, estimate, is_free
from whichtool.backends.profile import Profile
from whichtool.backends.route import Route
from whichtool.backends.transport import Transport, open_transport
from whichtool.errors import WhichtoolError
from whichtool.runner.dispatch.breaker import Breaker
from whichtool.runner.dispatch.budget import Budget
from whichtool.runner.dispatch.limits import Limits
from whichtool.runner.dispatch.retries import retrying
from whichtool.types.settings import Options
from whichtool.types.trial import Reply, Request
from whichtool.wire.errors import ProviderError
from whichtool.wire.tools import Wire

CONCURRENCY = 8
TIMEOUT = 120.0


def concurrency_of(route: Route, options: Options) -> int:
    asked = options.concurrency or route.model.concurrency
    if route.plugin is None:
        return asked or CONCURRENCY
    # More would only queue inside the plugin, where their timeouts would run.
    return min(asked or route.plugin.concurrency, route.plugin.concurrency)


class Lane:
    def __init__(
        self, route: Route, profile: Profile, options: Options, budget: Budget, wire: Wire
    ) -> None:
        self.route, self.profile = route, profile
        self._options, self._budget, self._wire = options, budget, wire
        concurrency = concurrency_of(route, options)
        self.breaker = Breaker(concurrency)
        self._limits = Limits(concurrency, options.rpm or route.model.rpm)
        self._timeout = options.timeout or (route.plugin.timeout if route.plugin else TIMEOUT)
        self._free = is_free(route.model, profile)
        self._scrubber = Scrubber(route.model)
        self._transport: Transport | None = None
        self._opening = asyncio.Lock()

    async def open(self) -> Transport:
        """Raises `ProviderError` if the model is stopped or the budget spent."""
        self.breaker.check()
        self._budget.check(self._free)
        async with self._opening:
            while self._transport is None:
                self.breaker.check()
                try:
                    self._transport = await open_transport(
                        self.route, self.profile, self._wire, self._timeout
                    )
                except WhichtoolError as error:
                    self.breaker.trip(self._scrubber.error(str(error)))
            return self._transport

    async def close(self) -> None:
        if self._transport is not None:
            await self._transport.close()
            self._transport = None

    async def send(self, request: Request) -> Reply:
        transport = await self.open()
        label, attempts, cost = self.route.model.label, 0, None

        async def attempt() -> Reply:
            nonlocal attempts
            await (self._limits.acquire() if attempts else self._first_slot())
            try:
                self.breaker.check()
                if not attempts:
                    self._budget.admit(label, self._free)
                attempts += 1
                if self._limits.paced:
                    await self.breaker.unless_tripped(self._limits.pace())
                self.breaker.check()
                return await self._attempt(transport, request, attempts)
            finally:
                self._limits.release()

        try:
            reply: Reply = await retrying(self._options.retries, self.breaker, self._sleep)(attempt)
        except ProviderError as error:
            message = self._scrubber.error(str(error))
            if error.retryable:
                self.breaker.request_lost(error)
                message += f" (after {attempts} attempts)" if attempts > 1 else ""
            raise ProviderError(message, error.kind) from None
        else:
            cost = cost_of(reply, self.route.model, self.profile)
            if cost is None and self._options.max_cost is not None:
                # A server that reports no usage must not get round the limit.
                cost = estimate(request, self.route.model, self.profile, self._wire)
            return reply
        finally:
            if attempts:
                self._budget.settle(label, cost)

    async def _first_slot(self) -> None:
        """Holds no slot while it waits for money: the request it waits on may need one to retry."""
        label = self.route.model.label
        while True:
            await self._limits.acquire()
            if not self._budget.must_wait(label, self._free):
                return
            self._limits.release()
            await self._budget.room(label, self._free)

    async def _sleep(self, seconds: float) -> None:
        await self.breaker.unless_tripped(asyncio.sleep(seconds))

    async def _attempt(self, transport: Transport, request: Request, number: int) -> Reply:
        start = time.perf_counter()
        try:
            reply = await self._within_timeout(transport, request)
        except ProviderError as error:
            self.breaker.attempt_failed(error, number)
            if error.kind == "throttled":
                self._limits.throttled(error.retry_after)
            raise
        self.breaker.answered()
        self._limits.answered()
        latency = round(time.perf_counter() - start, 4)
        return replace(reply, latency=latency, created=round(time.time(), 3))

    async def _within_timeout(self, transport: Transport, request: Request) -> Reply:
        # A client's own timeout limits silence, which a trickling response outlasts.
        try:
            async with asyncio.timeout(self._timeout):
                return self._scrubber.reply(await transport.send(request))
        except TimeoutError:
            message = f"timed out: no reply within {self._timeout:g} s. --timeout allows longer."
            # A model in this process would take as long again.
            raise ProviderError(message, "request" if self.route.plugin else "silent") from None
        except RecursionError:
            raise ProviderError("the response is nested too deeply to read") from None
