"""The limits that decide when a request may start: the run's budget and each model's throttle."""

import asyncio
import time
from collections import Counter

from aiolimiter import AsyncLimiter
from anyio import CapacityLimiter

from whichtool.util.text import plural
from whichtool.wire.errors import ProviderError

# Each 429 takes one slot away, and each reply gives back this much of a slot. Halving, as TCP does,
# would let the stray 429s of a shared gateway hold a run at one request at a time.
_SLOTS_REGAINED_PER_REPLY = 0.3


class Budget:
    """Enforces `--max-cost` and `--max-requests` across all models.

    A request's cost is known only afterwards. So a request in flight is assumed to cost as much as
    its model's most expensive one so far, and no more start than the remaining money would cover.
    The limit is then exceeded by about one request per model, whatever the concurrency. The cost
    limit does not apply to a model that is `free`.
    """

    def __init__(self, max_cost: float | None, max_requests: int | None) -> None:
        self._max_cost, self._max_requests = max_cost, max_requests
        self.requests = 0
        self.spent = 0.0
        self.exhausted: str | None = None
        """Which limit has kept a request from being sent."""
        self._highest_cost: dict[str, float] = {}
        self._in_flight: Counter[str] = Counter()
        self._request_finished = asyncio.Event()

    def raise_if_exhausted(self, free: bool) -> None:
        """Raise `ProviderError` if no request may start, now or later."""
        if self._max_requests is not None and self.requests >= self._max_requests:
            limit = plural(self._max_requests, "request")
            self.exhausted = f"the budget of {limit} (--max-requests) is spent"
        elif self._max_cost is not None and not free and self.spent >= self._max_cost:
            self.exhausted = f"the budget of ${self._max_cost:g} (--max-cost) is spent"
        else:
            return
        raise ProviderError(f"not sent: {self.exhausted}", "budget")

    def must_wait(self, label: str, free: bool) -> bool:
        """Whether the requests in flight might use up the remaining money."""
        if self._max_cost is None or free:
            return False
        if label not in self._highest_cost and self._in_flight[label]:
            return True
        reserved = sum(self._highest_cost.get(name, 0) * n for name, n in self._in_flight.items())
        return self.spent + reserved >= self._max_cost

    async def wait_for_room(self, label: str, free: bool) -> None:
        """Wait until a request may start. Raises `ProviderError` if none ever may."""
        self.raise_if_exhausted(free)
        while self.must_wait(label, free):
            self._request_finished.clear()
            await self._request_finished.wait()
            self.raise_if_exhausted(free)

    def start_request(self, label: str, free: bool) -> None:
        """Count a request. The caller must call `finish_request` afterwards."""
        self.raise_if_exhausted(free)
        self.requests += 1
        self._in_flight[label] += 1

    def finish_request(self, label: str, cost: float | None) -> None:
        self._in_flight[label] -= 1
        if cost is not None:
            self.spent += cost
            self._highest_cost[label] = max(cost, self._highest_cost.get(label, 0))
        self._request_finished.set()


class Throttle:
    """Limits one model's requests in flight and per minute, and backs off when it returns 429."""

    def __init__(self, concurrency: int, rpm: float | None) -> None:
        self.slots = CapacityLimiter(concurrency)
        """A request holds one slot for the length of each attempt."""
        self._max_capacity = concurrency
        self._capacity = float(concurrency)
        self._paused_until = 0.0
        # Requests are evenly spaced: a minute's worth at once would trip a limit per second.
        self._rate = AsyncLimiter(1, 60 / rpm) if rpm else None

    @property
    def may_delay(self) -> bool:
        """Whether `wait_to_start` might have to wait."""
        return self._rate is not None or self._paused_until > time.monotonic()

    async def wait_to_start(self) -> None:
        if (pause := self._paused_until - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        if self._rate is not None:
            await self._rate.acquire()

    def record_reply(self) -> None:
        if self._capacity < self._max_capacity:
            self._resize(self._capacity + _SLOTS_REGAINED_PER_REPLY)

    def record_rate_limit(self, retry_after: float | None) -> None:
        """Give up a slot. With only one left, pause all requests for as long as the server asks."""
        if self._capacity < 2 and retry_after:
            self._paused_until = time.monotonic() + retry_after
        self._resize(self._capacity - 1)

    def _resize(self, capacity: float) -> None:
        self._capacity = min(max(1, capacity), self._max_capacity)
        self.slots.total_tokens = int(self._capacity)
