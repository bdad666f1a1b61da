"""Warming a provider's prompt cache for the prefixes that a model's requests share.

A cache entry can be read only once the response that writes it has begun. So one request is sent
for each shared prefix, and the others with that prefix wait for it.
"""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from whichtool.backends.base import PromptCacheRules
from whichtool.backends.prompt_cache import Prefix, prefixes
from whichtool.types.trial import Request
from whichtool.wire.errors import ProviderError
from whichtool.wire.tools import ToolSerializer

# After this many failures nothing waits, or a failing server would be tried one request at a time.
_MAX_FAILURES = 3
_ENTRY_LIFETIME = 300.0
"""Seconds for which an unused cache entry is sure to last."""


class PromptCacheWarmer:
    def __init__(self, serializer: ToolSerializer) -> None:
        self._serializer = serializer
        self._shared: set[Prefix] = set()
        self._warm_until: dict[Prefix, float] = defaultdict(float)
        self._locks: dict[Prefix, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures = 0

    def find_shared_prefixes(self, requests: Iterable[Request], rules: PromptCacheRules) -> None:
        """Note which prefixes are worth caching in the requests that are about to be sent."""
        counts = Counter(
            prefix for request in requests for prefix in prefixes(request, self._serializer)
        )
        can_mark_tools = rules.marks != "prompt_cache_breakpoint"
        for prefix, count in counts.items():
            can_mark = can_mark_tools or prefix.ends_with != "tools"
            # Our token count is rough, and marking a prefix that is too short costs nothing.
            may_be_long_enough = 2 * prefix.tokens >= rules.least
            if count > 1 and can_mark and may_be_long_enough:
                self._shared.add(prefix)

    def shared_prefixes(self, request: Request) -> list[Prefix]:
        if not self._shared:
            return []
        return [prefix for prefix in prefixes(request, self._serializer) if prefix in self._shared]

    @asynccontextmanager
    async def attempt(self, shared_prefixes: list[Prefix]) -> AsyncIterator[None]:
        """Wrap one attempt. It first waits while another attempt writes one of these prefixes."""
        async with AsyncExitStack() as locks:
            for prefix in shared_prefixes:
                if self._is_warm(prefix):
                    continue
                lock = self._locks[prefix]
                await lock.acquire()
                if self._is_warm(prefix) or self._failures >= _MAX_FAILURES:
                    lock.release()
                else:
                    locks.callback(lock.release)
            started = time.monotonic()
            try:
                yield
            except ProviderError as error:
                self._failures += _MAX_FAILURES if error.kind == "silent" else 1
                raise
            self._warm_until |= dict.fromkeys(shared_prefixes, started + _ENTRY_LIFETIME)
            self._failures = 0

    def _is_warm(self, prefix: Prefix) -> bool:
        return time.monotonic() < self._warm_until[prefix]
