"""What the transports have in common, and the choice between them."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol, TypeVar

from whichtool.backends.keys import named_key
from whichtool.backends.profile import Profile
from whichtool.backends.route import Route
from whichtool.types.trial import Reply, Request
from whichtool.wire.tools import Wire

CONNECT_TIMEOUT = 10.0

T = TypeVar("T")


class Transport(Protocol):
    async def send(self, request: Request) -> Reply:
        """Make one attempt. Raises `ProviderError`."""

    async def close(self) -> None: ...


async def open_transport(route: Route, profile: Profile, wire: Wire, timeout: float) -> Transport:
    """Do all slow work, so that none counts as latency. `SetupError` if something is missing."""
    named_key(route.model)
    if route.transport == "direct":
        from whichtool.backends.direct import DirectTransport

        return DirectTransport(route, profile, wire)

    from whichtool.backends.litellm.transport import LitellmTransport

    def build() -> Transport:
        if route.plugin is not None:
            route.plugin.prepare(route.name)
        return LitellmTransport(route, profile, wire, timeout)

    return await in_thread(build)


async def in_thread(work: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, it does not make Ctrl-C wait for a download to end."""
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
