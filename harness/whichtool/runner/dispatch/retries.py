"""When a failed attempt is made again, and after how long."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from whichtool.runner.dispatch.breaker import Breaker
from whichtool.wire.errors import ProviderError

FIRST_WAIT = 0.5
_MOST_WAITING = 300.0
"""Seconds of pauses for one request. With the timeout of each attempt it bounds the total."""
_MOST_QUEUING = 1800.0
"""The same for a request that a rate limit holds back while others are answered."""

# Its own generator, so that retries do not move a seeded `random` in the caller's program.
_jitter = random.Random()

T = TypeVar("T")


async def with_retries(attempt: Callable[[], Awaitable[T]], retries: int, breaker: Breaker) -> T:
    replies_seen = breaker.replies
    excused = 0

    def wait(state: RetryCallState) -> float:
        nonlocal replies_seen, excused
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, ProviderError)
        # A 429 while other requests are answered says that the run is too fast, not that this
        # request is hopeless, so it is not held against it. The first one always counts.
        if error.kind == "throttled" and breaker.replies > replies_seen:
            excused = min(excused + 1, state.attempt_number - 1)
        replies_seen = breaker.replies
        if error.retry_after is not None:
            return error.retry_after + _jitter.uniform(0, 0.1 + error.retry_after / 10)
        step = state.attempt_number - excused - 1
        if error.kind == "throttled":
            # 1, 4, 16 and 60 s, which outlasts a limit that counts by the minute.
            return FIRST_WAIT * min(2 << 2 * step, 120) * _jitter.uniform(1, 1.2)
        return FIRST_WAIT * min(1 << step, 60) * _jitter.uniform(0.5, 1)

    def stop(state: RetryCallState) -> bool:
        waited = state.idle_for + state.upcoming_sleep
        out_of_time = waited > (_MOST_QUEUING if excused else _MOST_WAITING)
        return state.attempt_number - excused > retries or out_of_time

    policy = AsyncRetrying(
        retry=retry_if_exception(lambda e: isinstance(e, ProviderError) and e.retryable),
        stop=stop,
        wait=wait,
        sleep=lambda seconds: breaker.unless_tripped(asyncio.sleep(seconds)),
        reraise=True,
    )
    return await policy(attempt)
