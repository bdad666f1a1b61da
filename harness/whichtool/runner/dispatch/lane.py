"""Sending requests to one model: the limits, retries and breaker that all its variants share."""

import asyncio
import time
from dataclasses import replace

from whichtool.backends.base import Backend, in_thread
from whichtool.backends.keys import Scrubber
from whichtool.backends.prices import cost_of, estimate, prices_of
from whichtool.errors import WhichtoolError
from whichtool.runner.dispatch.breaker import Breaker
from whichtool.runner.dispatch.budget import Budget
from whichtool.runner.dispatch.retries import retrying
from whichtool.runner.dispatch.target import Target
from whichtool.runner.dispatch.throttle import Throttle
from whichtool.types.settings import Limits
from whichtool.types.trial import Reply, Request
from whichtool.wire.errors import REJECTED, ProviderError


class Lane:
    def __init__(self, backend: Backend, options: Limits, budget: Budget) -> None:
        model = backend.model
        self._label, self._options, self._budget = model.label, options, budget
        self.concurrency = options.concurrency or model.concurrency or backend.concurrency
        if backend.in_process:
            self.concurrency = min(self.concurrency, backend.concurrency)
        self.breaker = Breaker(self.concurrency)
        self._throttle = Throttle(self.concurrency, options.rpm or model.rpm)
        self._timeout = options.timeout or backend.timeout
        self._scrubber = Scrubber(model)
        self._opening = asyncio.Lock()
        self._free = False

    async def open(self, target: Target) -> None:
        """Raises `ProviderError` if the model is stopped or the budget spent."""
        async with self._opening:
            if not target.opened:
                if target.known_profile is None:
                    await in_thread(lambda: target.check(False))
                self._free = prices_of(target.model, target.profile) == (0, 0)
            self._check(target)
            self._budget.check(self._free)
            if not target.opened:
                try:
                    await in_thread(lambda: target.backend.open(target.profile, self._timeout))
                    target.opened = True
                except WhichtoolError as error:
                    self.breaker.trip(self._scrubber.error(str(error)))
                    self.breaker.check()

    def _check(self, target: Target) -> None:
        self.breaker.check()
        if target.stopped:
            raise ProviderError(target.stopped, "params")

    async def send(self, target: Target, request: Request) -> Reply:
        await self.open(target)
        target.check(bool(request.tools))
        attempts, cost = 0, None

        async def attempt() -> Reply:
            nonlocal attempts
            await (self._throttle.acquire() if attempts else self._first_slot())
            try:
                self._check(target)
                if not attempts:
                    self._budget.admit(self._label, self._free)
                attempts += 1
                if self._throttle.paced:
                    await self.breaker.unless_tripped(self._throttle.pace())
                self._check(target)
                return await self._attempt(target, request, attempts)
            finally:
                self._throttle.release()

        try:
            reply: Reply = await retrying(self._options.retries, self.breaker, self._sleep)(attempt)
        except ProviderError as error:
            message = self._scrubber.error(str(error))
            if error.retryable:
                self.breaker.request_lost(error)
                message += f" (after {attempts} attempts)" if attempts > 1 else ""
            raise ProviderError(message, error.kind) from None
        else:
            cost = cost_of(reply, target.model, target.profile)
            # A server that reports no usage must not get round the limit.
            rejected = reply.finish_reason == REJECTED
            if cost is None and (rejected or self._options.max_cost is not None):
                cost = estimate(request, target.model, target.profile, target.wire)
            return replace(reply, cost=cost) if rejected else reply
        finally:
            if attempts:
                self._budget.settle(self._label, cost)

    async def _first_slot(self) -> None:
        """Holds no slot while it waits for money: the request it waits on may need one to retry."""
        while True:
            await self._throttle.acquire()
            if not self._budget.must_wait(self._label, self._free):
                return
            self._throttle.release()
            await self._budget.room(self._label, self._free)

    async def _sleep(self, seconds: float) -> None:
        await self.breaker.unless_tripped(asyncio.sleep(seconds))

    async def _attempt(self, target: Target, request: Request, number: int) -> Reply:
        await target.backend.take_turn()
        start = time.perf_counter()
        try:
            reply = await self._within_timeout(target, request)
        except ProviderError as error:
            self.breaker.attempt_failed(error, number)
            if error.kind == "params":
                target.stopped = self._scrubber.error(str(error))
            elif error.kind == "throttled":
                self._throttle.throttled(error.retry_after)
            raise
        self.breaker.answered()
        self._throttle.answered()
        latency = round(time.perf_counter() - start, 4)
        return replace(reply, latency=latency, created=round(time.time(), 3))

    async def _within_timeout(self, target: Target, request: Request) -> Reply:
        # A client's own timeout limits silence, which a trickling response outlasts.
        try:
            async with asyncio.timeout(self._timeout):
                reply = await target.backend.send(request, target.profile, target.wire)
                return self._scrubber.reply(reply)
        except TimeoutError:
            message = f"timed out: no reply within {self._timeout:g} s. --timeout allows longer."
            raise ProviderError(
                message, "request" if target.backend.in_process else "silent"
            ) from None
        except RecursionError:
            raise ProviderError("the response is nested too deeply to read") from None
