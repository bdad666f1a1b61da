"""When a failed attempt is made again, and after how long."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from whichtool.engine.breaker import Breaker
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
    """Raises the last `ProviderError`."""
    replies_seen, strikes, waited, limit = breaker.replies, 0, 0.0, _MOST_WAITING
    while True:
        try:
            return await attempt()
        except ProviderError as error:
            # A 429 while other requests are answered says that the run is too fast, not that this
            # request is hopeless, so only the first is held against it.
            if strikes and error.kind == "throttled" and breaker.replies > replies_seen:
                limit = _MOST_QUEUING
            else:
                strikes += 1
            replies_seen = breaker.replies
            waited += (pause := _pause(error, strikes))
            if not error.retryable or strikes > retries or waited > limit:
                raise
        await breaker.unless_tripped(asyncio.sleep(pause))


def _pause(error: ProviderError, strikes: int) -> float:
    if error.retry_after is not None:
        return error.retry_after + _jitter.uniform(0, 0.1 + error.retry_after / 10)
    doubling = 1 << (strikes - 1)
    if error.kind == "throttled":
        # 1, 4, 16 and 60 s, which outlasts a limit that counts by the minute.
        return FIRST_WAIT * min(2 * doubling * doubling, 120) * _jitter.uniform(1, 1.2)
    return FIRST_WAIT * min(doubling, 60) * _jitter.uniform(0.5, 1)
