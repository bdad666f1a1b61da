"""Telling replies that were asked together from replies that were asked far apart.

A sitting is a stretch of requests with no long pause in it, so a slow run is still one sitting.
"""

from bisect import bisect_right
from collections.abc import Iterable

_SHORTEST_PAUSE = 1.0
"""Seconds. Even one run's own requests are not quite back to back."""


class Sittings:
    def __init__(self, spans: Iterable[tuple[float, float]], max_gap: float) -> None:
        """`spans` are the times at which each request began and ended."""
        self._starts: list[float] = []
        last = float("-inf")
        for start, end in sorted(spans):
            if start - last > max(max_gap, _SHORTEST_PAUSE):
                self._starts.append(start)
            last = max(last, end)

    def differ(self, one: float, other: float) -> bool:
        return bisect_right(self._starts, one) != bisect_right(self._starts, other)
