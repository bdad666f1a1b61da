"""Telling replies that were asked together from replies that were asked far apart.

A sitting is a stretch of requests with no long pause in it, so a slow run is still one sitting.
Two replies are far apart when their sittings are.
"""

from bisect import bisect_right
from collections.abc import Iterable

_SHORTEST_PAUSE = 1.0
"""Seconds. Even one run's own requests are not quite back to back."""
_LONGEST_PAUSE = 600.0
"""Longer than a request waits to be retried. Or a few small runs would join morning to evening."""


class TimeClusters:
    def __init__(self, spans: Iterable[tuple[float, float]], max_gap: float) -> None:
        """`spans` are the times at which each request began and ended."""
        self._max_gap = max(max_gap, _SHORTEST_PAUSE)
        self._starts: list[float] = []
        self._ends: list[float] = []
        for start, end in sorted(spans):
            if not self._ends or start - self._ends[-1] > min(self._max_gap, _LONGEST_PAUSE):
                self._starts.append(start)
                self._ends.append(end)
            self._ends[-1] = max(self._ends[-1], end)

    def differ(self, one: float, other: float) -> bool:
        earlier, later = sorted(bisect_right(self._starts, time) - 1 for time in (one, other))
        return self._starts[later] - self._ends[earlier] > self._max_gap
