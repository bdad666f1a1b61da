"""When to retry a failed request, and when to give up on a model altogether.

The retry loop is our own. A retry library would leave the whole policy below in place, because a
rate limit is counted differently while other requests succeed, and would add to every request.
"""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from whichtool.wire.errors import ProviderError

FIRST_WAIT = 0.5
"""Seconds before the first retry. Later pauses are multiples of it."""
_MAX_TOTAL_WAIT = 300.0
"""Seconds of pauses for one request. With the timeout of each attempt, it bounds the total time."""
_MAX_TOTAL_WAIT_THROTTLED = 1800.0
"""The same bound for a request that is rate-limited while other requests are answered."""

_MAX_FATAL_IN_A_ROW = 3
_MAX_UNREACHABLE_IN_A_ROW = 3
_MAX_FAILED_BEFORE_ANY_REPLY = 8
# A server that has never answered is given up on when two requests have each timed out twice. One
# request may hang because of its content, and one attempt because the server is loading weights.
_MAX_SILENT_REQUESTS = 2
_MAX_SILENT_ATTEMPTS = 2

# A separate generator, so that retries do not advance a seeded `random` in the caller's program.
_jitter = random.Random()

T = TypeVar("T")


class CircuitBreaker:
    """Stops all requests to a model that keeps failing, so that it costs seconds and not hours.

    Only consecutive failures count, so any reply resets the counts. A model that has answered
    before is allowed more failures than one that never has. Once tripped, it stays tripped.
    """

    def __init__(self, concurrency: int) -> None:
        self.cause: str | None = None
        """Why the model was stopped, or None while it is in use."""
        self.replies = 0
        self._cause_status: int | None = None
        # Failures return sooner than replies, and hung requests time out together. So on a server
        # that is merely flaky, as many requests as are in flight can fail in a row.
        self._failure_limit = 2 * concurrency + 16
        self._fatal_attempts = self._retryable_attempts = 0
        self._failed_requests = self._silent_requests = 0
        self._tripped = asyncio.Event()

    def trip(self, cause: str, status: int | None = None) -> None:
        if not self.cause:
            self.cause, self._cause_status = cause, status
        self._tripped.set()

    def raise_if_tripped(self) -> None:
        if self.cause is not None:
            raise ProviderError(self.cause, "model", status=self._cause_status)

    async def wait_unless_tripped(self, wait: Awaitable[None]) -> None:
        """Await `wait`, but raise `ProviderError` as soon as the breaker trips."""
        tasks = [asyncio.ensure_future(wait), asyncio.ensure_future(self._tripped.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        self.raise_if_tripped()

    def record_reply(self) -> None:
        self.replies += 1
        self._fatal_attempts = self._retryable_attempts = self._failed_requests = 0

    def record_failed_attempt(self, error: ProviderError, attempt: int) -> None:
        """`attempt` counts the attempts of this request, from 1."""
        if error.retryable:
            self._retryable_attempts += 1
        if error.kind == "model":
            self._fatal_attempts += 1
            if not self.replies or self._fatal_attempts >= _MAX_FATAL_IN_A_ROW:
                self.trip(str(error), error.status)
        if self.replies:
            return
        if error.kind == "unreachable" and attempt >= _MAX_UNREACHABLE_IN_A_ROW:
            self.trip(str(error))
        if error.kind == "silent" and attempt == _MAX_SILENT_ATTEMPTS:
            self._silent_requests += 1
            if self._silent_requests >= _MAX_SILENT_REQUESTS:
                self.trip(f"the server has never answered. Its requests {error}")

    def record_failed_request(self, error: ProviderError) -> None:
        """Count a request that has used up its retries."""
        self._failed_requests += 1
        if error.kind == "unreachable":
            if not self.replies or self._failed_requests >= _MAX_UNREACHABLE_IN_A_ROW:
                self.trip(str(error))
            return
        limit = self._failure_limit if self.replies else _MAX_FAILED_BEFORE_ANY_REPLY
        if self._failed_requests >= limit and self._retryable_attempts >= self._failure_limit:
            self.trip(f"{self._failed_requests} requests in a row failed, the last with: {error}")


async def with_retries(
    attempt: Callable[[], Awaitable[T]], retries: int, breaker: CircuitBreaker
) -> T:
    """Call `attempt` until it succeeds or may not be retried, and then raise its last error."""
    failures, waited, max_wait = 0, 0.0, _MAX_TOTAL_WAIT
    replies_before = breaker.replies
    while True:
        try:
            return await attempt()
        except ProviderError as error:
            # A 429 while other requests are answered means that the run is too fast, and not that
            # this request cannot succeed. So only the first one counts against its retries.
            if failures and error.kind == "throttled" and breaker.replies > replies_before:
                max_wait = _MAX_TOTAL_WAIT_THROTTLED
            else:
                failures += 1
            replies_before = breaker.replies
            pause = _backoff(error, failures)
            waited += pause
            if not error.retryable or failures > retries or waited > max_wait:
                raise
        await breaker.wait_unless_tripped(asyncio.sleep(pause))


def _backoff(error: ProviderError, failures: int) -> float:
    """Seconds to wait before the next attempt."""
    if error.retry_after is not None:
        return error.retry_after + _jitter.uniform(0, 0.1 + error.retry_after / 10)
    doubling = 1 << (failures - 1)
    if error.kind == "throttled":
        # This gives 1, 4, 16 and 60 s, which outlasts a rate limit that counts by the minute.
        return FIRST_WAIT * min(2 * doubling * doubling, 120) * _jitter.uniform(1, 1.2)
    return FIRST_WAIT * min(doubling, 60) * _jitter.uniform(0.5, 1)
