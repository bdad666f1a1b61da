"""The tools that a live MCP server lists. Nothing but the handshake and `tools/list` is sent."""

import contextlib
import importlib.util
import logging
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, TextIO, cast

from whichtool.errors import InputError, SetupError
from whichtool.files.document import Document
from whichtool.importers.addresses import Address, address_of
from whichtool.importers.entries import read_entries
from whichtool.text import printable, shorten
from whichtool.types.settings import Sources
from whichtool.types.tool import Draft

DEFAULT_TIMEOUT = 30.0
MAX_PAGES = 1_000
MAX_TOOLS = 20_000


@dataclass
class _Listing:
    entries: list[Any] = field(default_factory=list)
    complete: bool = False
    status: int = 0
    """Of the last HTTP response to a request."""

    async def take_tools(self, message: Any, call_next: Any) -> Any:
        """Take each page as sent. The SDK would refuse it whole for one odd tool, or drop some."""
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        self.entries += result["tools"]
        return result | {"tools": []}

    async def note_status(self, response: Any) -> None:
        if response.request.method == "POST":
            self.status = response.status_code


def read_server(source: str, base: Path, options: Sources) -> list[Draft]:
    address = address_of(source, options.headers)
    if importlib.util.find_spec("mcp") is None:
        raise SetupError(f"{address.label} needs the MCP SDK: pip install 'whichtool[mcp]'")
    import anyio

    listing, timeout = _Listing(), options.timeout or DEFAULT_TIMEOUT
    # A thread has its own event loop, so this works in a notebook, where one is running already.
    with tempfile.TemporaryFile() as log, _quiet_sdk(), ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(anyio.run, _list, address, base, timeout, listing, log).result()
        except Exception as error:
            if not listing.complete:
                raise _failure(error, address, timeout, listing, log) from None
    if not listing.entries:
        raise address.refuse("the server lists no tools. Check its own settings.")
    return read_entries(Document(address.label, None), [], listing.entries)


async def _list(
    address: Address, base: Path, timeout: float, listing: _Listing, log: IO[bytes]
) -> None:
    import anyio
    import httpx2
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

    with anyio.fail_after(timeout):
        async with contextlib.AsyncExitStack() as stack:
            if address.url:
                hooks = {"response": [listing.note_status]}
                http = httpx2.AsyncClient(headers=address.headers, timeout=None, event_hooks=hooks)
                await stack.enter_async_context(http)
                transport = streamable_http_client(
                    address.url, http_client=http, max_sse_event_size=50_000_000
                )
            else:
                # The SDK adds only HOME, PATH and the like to `env`, so no model key is passed on.
                command, *args = address.command
                server = StdioServerParameters(
                    command=command, args=args, env=address.env, cwd=base
                )
                transport = stdio_client(server, errlog=cast(TextIO, log))
            client = Client(transport, middleware=[listing.take_tools])
            await stack.enter_async_context(client)
            cursors: list[str | None] = [None]
            while cursor := (await client.list_tools(cursor=cursors[-1])).next_cursor:
                if cursor in cursors:
                    raise address.refuse("the server's pages go round in a circle. Fix its cursor.")
                if len(cursors) >= MAX_PAGES or len(listing.entries) > MAX_TOOLS:
                    raise address.refuse(
                        f"the server lists more than {MAX_PAGES:,} pages or {MAX_TOOLS:,} tools."
                    )
                cursors.append(cursor)
            listing.complete = True


def _failure(
    error: BaseException, address: Address, timeout: float, listing: _Listing, log: IO[bytes]
) -> Exception:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, InputError):
        return error
    cause = shorten(address.blank(str(error)) or type(error).__name__, 300).rstrip(".")
    if isinstance(error, TimeoutError):
        message = f"the server listed no tools within {timeout:g} s. Check it, or raise --timeout."
    elif listing.status in (401, 403):
        message = (
            f"the server answered HTTP {listing.status}. "
            "Give it a valid token: --header 'Authorization: Bearer $TOKEN'."
        )
    elif address.url:
        status = f"HTTP {listing.status}, " if listing.status >= 300 else ""
        message = (
            f"could not list tools ({status}{cause}). "
            "Check that the URL is a running streamable HTTP endpoint; most end in /mcp."
        )
    elif isinstance(error, OSError):
        command = address.blank(address.command[0])
        message = f'could not start "{command}": {error.strerror or cause}. Check the command.'
    else:
        message = (
            f"could not list tools ({cause}). A server sees only the variables that you hand it: "
            "'mcp:NAME=$NAME COMMAND'."
        )
    log.seek(max(0, log.seek(0, 2) - 100_000))
    said = address.blank(log.read().decode(errors="replace")).strip().splitlines()[-8:]
    message += " The server's last words:" if said else ""
    message += "".join(f"\n  {shorten(line, 300)}" for line in said)
    return SetupError(printable(f"{address.label}: {message}"))


@contextlib.contextmanager
def _quiet_sdk() -> Iterator[None]:
    """The SDK logs a traceback for each fault that it also raises, and both log the URL."""
    loggers = [logging.getLogger(name) for name in ("mcp", "client", "httpx2")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
