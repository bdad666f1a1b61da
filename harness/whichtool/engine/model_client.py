"""Sending requests to one model: the limits, retries and breaker that all its variants share."""

import asyncio
import time
from contextlib import nullcontext
from dataclasses import replace

from whichtool.backends.base import Outgoing
from whichtool.backends.failures import OVER_THE_PLAN
from whichtool.backends.fallbacks import called_for
from whichtool.backends.keys import Scrubber
from whichtool.backends.prices import cost_of, estimate, prices_of
from whichtool.backends.prompt_cache import Prefix
from whichtool.engine.breaker import Breaker
from whichtool.engine.budget import Budget
from whichtool.engine.configured_model import PLAN, ConfiguredModel
from whichtool.engine.prompt_cache import PromptCacheWarmer
from whichtool.engine.retries import with_retries
from whichtool.engine.throttle import Throttle
from whichtool.types.base import Json
from whichtool.types.settings import Limits
from whichtool.types.trial import Reply, Request
from whichtool.util.errors import WhichtoolError
from whichtool.util.threads import in_thread
from whichtool.wire.errors import REJECTED, ProviderError


class ModelClient:
    def __init__(self, first: ConfiguredModel, options: Limits, budget: Budget) -> None:
        model, backend = first.model, first.backend
        self._label, self._options, self._budget = model.label, options, budget
        self.concurrency = options.concurrency or model.concurrency or backend.concurrency
        if backend.in_process:
            self.concurrency = min(self.concurrency, backend.concurrency)
        self.breaker = Breaker(self.concurrency)
        self.warming = PromptCacheWarmer(first.wire)
        self._throttle = Throttle(self.concurrency, options.rpm or model.rpm)
        self._timeout = options.timeout or backend.timeout
        self._scrubber = Scrubber(model)
        self._opening = asyncio.Lock()
        self._free = False

    async def open(self, target: ConfiguredModel) -> None:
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

    def _check(self, target: ConfiguredModel) -> None:
        self.breaker.check()
        if target.stopped:
            raise ProviderError(target.stopped, "params")

    async def send(self, target: ConfiguredModel, request: Request) -> Reply:
        await self.open(target)
        target.check(bool(request.tools))
        shared = self.warming.shared(request)
        attempts, cost = 0, None
        trying: Json = {}

        async def attempt() -> Reply:
            nonlocal attempts
            async with self.warming.turn(shared) if shared else nullcontext():
                await (self._throttle.acquire() if attempts else self._first_slot())
                try:
                    self._check(target)
                    if not attempts:
                        self._budget.admit(self._label, self._free)
                    attempts += 1
                    return await self._attempt(target, request, shared, trying, attempts)
                finally:
                    self._throttle.release()

        try:
            reply = await with_retries(attempt, self._options.retries, self.breaker)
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

    async def _attempt(
        self,
        target: ConfiguredModel,
        request: Request,
        shared: list[Prefix],
        trying: Json,
        number: int,
    ) -> Reply:
        """Refused for a choice of ours, it asks again with that changed.

        An error's words are only a clue, so the change is in `trying`, for this request alone,
        until a reply shows that it helped.
        """
        while True:
            if self._throttle.paced:
                await self.breaker.unless_tripped(self._throttle.pace())
            self._check(target)
            await target.backend.take_turn()
            asked, start = round(time.time(), 3), time.perf_counter()
            granted = target.ledger.granted.granting(trying, asked)
            outgoing = target.outgoing(request, shared, granted)
            try:
                reply = await self._within_timeout(target, outgoing)
                break
            except ProviderError as error:
                more = called_for(error.refusal, target.profile.params, target.model, granted)
                if target.outgoing(request, shared, granted.granting(more, asked)) == outgoing:
                    self._failed(target, error, number)
                    raise
                trying |= more
                if OVER_THE_PLAN.search(error.refusal):  # its figures leave no doubt
                    target.ledger.grant(more, cause=PLAN)
        self.breaker.answered()
        self._throttle.answered()
        target.ledger.grant(trying, cause=target.identity)
        if target.ledger.granted.values == granted.values:
            # The cache may come from a machine whose clock is ahead.
            created = max([round(time.time(), 3), *target.ledger.granted.since.values()])
        else:  # more was granted meanwhile, so this must count as a reply from before that
            created = round(asked - 0.001, 3)
        return replace(reply, latency=round(time.perf_counter() - start, 4), created=created)

    def _failed(self, target: ConfiguredModel, error: ProviderError, number: int) -> None:
        self.breaker.attempt_failed(error, number)
        if error.kind == "params":
            target.stopped = self._scrubber.error(str(error))
        elif error.kind == "throttled":
            self._throttle.throttled(error.retry_after)

    async def _within_timeout(self, target: ConfiguredModel, outgoing: Outgoing) -> Reply:
        # A client's own timeout limits silence, which a trickling response outlasts.
        try:
            async with asyncio.timeout(self._timeout):
                return self._scrubber.reply(await target.backend.send(outgoing, target.profile))
        except TimeoutError:
            message = f"timed out: no reply within {self._timeout:g} s. --timeout allows longer."
            raise ProviderError(message, "silent" if target.backend.remote else "request") from None
        except RecursionError:
            raise ProviderError("the response is nested too deeply to read") from None
