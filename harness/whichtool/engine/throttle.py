"""How many requests one model has in flight, and how fast they start."""

import asyncio
import time
from collections import deque

from aiolimiter import AsyncLimiter

# Each 429 takes a slot away and each reply gives back part of one. Halving, as TCP does, would
# let the stray 429s of a shared gateway pin a run at one request at a time.
_RECOVERY = 0.3


class Throttle:
    def __init__(self, concurrency: int, rpm: float | None) -> None:
        self._most = concurrency
        self._slots = float(concurrency)
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._paused_until = 0.0
        # Evenly spaced: a minute's worth at once would trip limits that count by the second.
        self._rate = AsyncLimiter(1, 60 / rpm) if rpm else None

    async def acquire(self) -> None:
        """Take a slot. `release` must follow."""
        if not self._waiting and self._in_flight < int(self._slots):
            self._in_flight += 1
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._wake()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.release()
            raise

    def release(self) -> None:
        self._in_flight -= 1
        self._wake()

    def _wake(self) -> None:
        while self._waiting and self._in_flight < int(self._slots):
            turn = self._waiting.popleft()
            if not turn.done():
                self._in_flight += 1
                turn.set_result(None)

    @property
    def paced(self) -> bool:
        """Whether `pace` may wait."""
        return self._rate is not None or self._paused_until > time.monotonic()

    async def pace(self) -> None:
        if (pause := self._paused_until - time.monotonic()) > 0:
            await asyncio.sleep(pause)
        if self._rate is not None:
            await self._rate.acquire()

    def answered(self) -> None:
        self._slots = min(self._most, self._slots + _RECOVERY)

    def throttled(self, retry_after: float | None) -> None:
        if self._slots < 2 and retry_after:
            self._paused_until = time.monotonic() + retry_after
        self._slots = max(1, self._slots - 1)
