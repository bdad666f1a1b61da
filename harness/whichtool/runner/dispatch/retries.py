"""When a failed attempt is made again, and after how long."""

import random
from collections.abc import Awaitable, Callable

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from whichtool.runner.dispatch.breaker import Breaker
from whichtool.wire.errors import ProviderError

FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 30.0
_MOST_WAITING = 300.0
"""Seconds of pauses for one request. With the timeout of each attempt it bounds the total."""

# Its own generator, so that retries do not move a seeded `random` in the caller's program.
_jitter = random.Random()


def retrying(
    retries: int, breaker: Breaker, sleep: Callable[[float], Awaitable[None]]
) -> AsyncRetrying:
    """The policy for one request."""
    replies_seen = breaker.replies
    excused = 0

    def stop(state: RetryCallState) -> bool:
        nonlocal replies_seen, excused
        # A 429 while other requests are answered says that the run is too fast, not that this
        # request is hopeless, so some of those are not held against it.
        if _error(state).kind == "throttled" and breaker.replies > replies_seen:
            excused = min(excused + 1, 2 * retries)
        replies_seen = breaker.replies
        out_of_time = state.idle_for + state.upcoming_sleep > _MOST_WAITING
        return state.attempt_number - excused > retries or out_of_time

    def wait(state: RetryCallState) -> float:
        if (asked := _error(state).retry_after) is not None:
            return asked + _jitter.uniform(0, 0.1 + asked / 10)
        backoff: float = FIRST_WAIT * 2 ** (state.attempt_number - 1 - excused)
        return min(backoff, _LONGEST_BACKOFF) * _jitter.uniform(0.5, 1)

    return AsyncRetrying(
        retry=retry_if_exception(lambda e: isinstance(e, ProviderError) and e.retryable),
        stop=stop,
        wait=wait,
        sleep=sleep,
        reraise=True,
    )


def _error(state: RetryCallState) -> ProviderError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, ProviderError)
    return error
