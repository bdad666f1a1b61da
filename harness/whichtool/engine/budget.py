"""`--max-cost` and `--max-requests`.

A request's cost is known only afterwards. So each one in flight is assumed to cost as much as its
model's most expensive so far, and no more start than the money left would cover. The limit is then
passed by about one request for each model, whatever the concurrency.
"""

import asyncio
from collections import Counter

from whichtool.util.text import plural
from whichtool.wire.errors import ProviderError


class Budget:
    def __init__(self, max_cost: float | None, max_requests: int | None) -> None:
        self._max_cost, self._max_requests = max_cost, max_requests
        self.requests = 0
        self.spent = 0.0
        self.exhausted: str | None = None
        self._highest: dict[str, float] = {}
        self._in_flight: Counter[str] = Counter()
        self._settled = asyncio.Event()

    def check(self, free: bool) -> None:
        """Raise if no request may start, now or later."""
        if self._max_requests is not None and self.requests >= self._max_requests:
            limit = plural(self._max_requests, "request")
            self.exhausted = f"the budget of {limit} (--max-requests) is spent"
        elif self._max_cost is not None and not free and self.spent >= self._max_cost:
            self.exhausted = f"the budget of ${self._max_cost:g} (--max-cost) is spent"
        else:
            return
        raise ProviderError(f"not sent: {self.exhausted}", "budget")

    async def room(self, model: str, free: bool) -> None:
        """Wait until a request may start. Raises if none ever may."""
        self.check(free)
        while self.must_wait(model, free):
            self._settled.clear()
            await self._settled.wait()
            self.check(free)

    def admit(self, model: str, free: bool) -> None:
        """Count a request in. `settle` must follow."""
        self.check(free)
        self.requests += 1
        self._in_flight[model] += 1

    def must_wait(self, model: str, free: bool) -> bool:
        if self._max_cost is None or free:
            return False
        if model not in self._highest and self._in_flight[model]:
            return True
        pending = sum(self._highest.get(name, 0) * n for name, n in self._in_flight.items())
        return self.spent + pending >= self._max_cost

    def settle(self, model: str, cost: float | None) -> None:
        self._in_flight[model] -= 1
        if cost is not None:
            self.spent += cost
            self._highest[model] = max(cost, self._highest.get(model, 0))
        self._settled.set()
