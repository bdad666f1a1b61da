"""Which prefixes one model's requests share, and sending one request for each before the rest.

A provider's cache entry can be read only once the response that writes it has begun.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from whichtool.backends.base import PromptCache
from whichtool.backends.prompt_cache import Prefix, prefixes
from whichtool.types.trial import Request
from whichtool.wire.errors import ProviderError
from whichtool.wire.tools import Wire

# Then the rest go ahead, so that a failing server is not found out one request at a time.
_MOST_FAILURES = 3
_LIFETIME = 300.0
"""Seconds for which an unused entry is sure to last."""


class PromptCacheWarmer:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._shared: set[Prefix] = set()
        self._warm_until: dict[Prefix, float] = defaultdict(float)
        self._locks: dict[Prefix, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures = 0

    def expect(self, requests: Iterable[Request], cache: PromptCache) -> None:
        """Learn of the requests that are about to be sent."""
        counts = Counter(prefix for each in requests for prefix in prefixes(each, self._wire))
        if cache.marks == "prompt_cache_breakpoint":  # which cannot be put on a tool
            counts = Counter({p: n for p, n in counts.items() if p.ends_with != "tools"})
        # Our count of tokens is rough, and a mark on too short a prefix costs nothing.
        self._shared |= {p for p, n in counts.items() if n > 1 and 2 * p.tokens >= cache.least}

    def shared(self, request: Request) -> list[Prefix]:
        found = prefixes(request, self._wire) if self._shared else []
        return [prefix for prefix in found if prefix in self._shared]

    def _is_warm(self, prefix: Prefix) -> bool:
        return time.monotonic() < self._warm_until[prefix]

    @asynccontextmanager
    async def turn(self, shared: list[Prefix]) -> AsyncIterator[None]:
        """Around an attempt. It waits while another is writing one of these prefixes."""
        async with AsyncExitStack() as held:
            for prefix in shared:
                if not self._is_warm(prefix):
                    await (lock := self._locks[prefix]).acquire()
                    if self._is_warm(prefix) or self._failures >= _MOST_FAILURES:
                        lock.release()
                    else:
                        held.callback(lock.release)
            started = time.monotonic()
            try:
                yield
            except ProviderError as error:
                self._failures += _MOST_FAILURES if error.kind == "silent" else 1
                raise
            self._warm_until |= dict.fromkeys(shared, started + _LIFETIME)
            self._failures = 0
