"""Deciding when to give up on a model, so that a dead one costs seconds and not hours.

Only an unbroken run of failures counts: any reply starts the count again. A model that has
answered gets more patience than one that never has.
"""

import asyncio
from collections.abc import Awaitable

from whichtool.wire.errors import ProviderError

_FATAL_IN_A_ROW = 3
_UNREACHABLE_IN_A_ROW = 3
_LOST_BEFORE_ANY_REPLY = 8
# Two requests, as one may hang for its own sake. Twice each, as a server may be loading weights.
_SILENT_REQUESTS = 2
_SILENT_ATTEMPT = 2


class Breaker:
    def __init__(self, concurrency: int) -> None:
        self.cause: str | None = None
        self.replies = 0
        # Failures return sooner than replies, and hung requests time out together, so on a
        # server that is merely flaky a run of failures can be as long as the requests in flight.
        self._patience = 2 * concurrency + 16
        self._fatal = self._attempts = self._lost = self._silent = 0
        self._tripped = asyncio.Event()

    def trip(self, cause: str) -> None:
        self.cause = self.cause or cause
        self._tripped.set()

    def check(self) -> None:
        if self.cause is not None:
            raise ProviderError(self.cause, "model")

    async def unless_tripped(self, wait: Awaitable[None]) -> None:
        """Wait, but no longer than the model lives."""
        tasks = [asyncio.ensure_future(wait), asyncio.ensure_future(self._tripped.wait())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
        self.check()

    def answered(self) -> None:
        self.replies += 1
        self._fatal = self._attempts = self._lost = 0

    def attempt_failed(self, error: ProviderError, attempt: int) -> None:
        if error.retryable:
            self._attempts += 1
        if error.kind == "model":
            self._fatal += 1
            if not self.replies or self._fatal >= _FATAL_IN_A_ROW:
                self.trip(str(error))
        if error.kind == "unreachable" and not self.replies and attempt >= _UNREACHABLE_IN_A_ROW:
            self.trip(str(error))
        if error.kind == "silent" and not self.replies and attempt == _SILENT_ATTEMPT:
            self._silent += 1
            if self._silent >= _SILENT_REQUESTS:
                self.trip(f"the server has never answered. Its requests {error}")

    def request_lost(self, error: ProviderError) -> None:
        """Its retries ran out."""
        self._lost += 1
        if error.kind == "unreachable":
            if not self.replies or self._lost >= _UNREACHABLE_IN_A_ROW:
                self.trip(str(error))
            return
        enough = self._patience if self.replies else _LOST_BEFORE_ANY_REPLY
        if self._lost >= enough and self._attempts >= self._patience:
            self.trip(f"{self._lost} requests in a row failed, the last with: {error}")
