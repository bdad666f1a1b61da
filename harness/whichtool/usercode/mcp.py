"""The tools that a live MCP server lists. Nothing but the handshake and `tools/list` is sent."""

import contextlib
import importlib.util
import logging
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import IO, Any, TextIO, cast

from whichtool.sources.entries import read_entries
from whichtool.types.tool import Listing, Passage
from whichtool.usercode.addresses import Address
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.tracebacks import first_cause
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem, SetupError
from whichtool.util.text import printable, shorten

DEFAULT_TIMEOUT = 30.0
MAX_PAGES = 1_000
MAX_TOOLS = 20_000
_MOST_BYTES = 50_000_000
_QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off"}
_INVALID_PARAMS = -32602


@dataclass
class Pages:
    """What a server has listed so far."""

    entries: list[Any] = field(default_factory=list)
    instructions: str = ""
    complete: bool = False
    status: int = 0
    """Of the last HTTP response to a request."""

    async def read(self, server: Any, refuse: Callable[[str], InputError]) -> None:
        """`server` is a transport, or a server object of the SDK."""
        from mcp import Client

        async with Client(server, middleware=[self.take_tools]) as client:
            self.instructions = client.instructions or ""
            cursors: list[str | None] = [None]
            while (cursor := await self._page(client, cursors[-1])) is not None:
                if cursor in cursors:
                    if cursor == "":
                        break
                    raise refuse("the server's pages go round in a circle. Fix its cursor.")
                if len(cursors) >= MAX_PAGES or len(self.entries) > MAX_TOOLS:
                    raise refuse(
                        f"the server lists more than {MAX_PAGES:,} pages or {MAX_TOOLS:,} tools."
                    )
                cursors.append(cursor)
            self.complete = True

    async def _page(self, client: Any, cursor: str | None) -> str | None:
        """Read one page, and give the cursor of the next."""
        from mcp import MCPError

        before = len(self.entries)
        # An empty cursor is a cursor. But a server that means "the end" by it then refuses it,
        # or starts over.
        try:
            following: str | None = (await client.list_tools(cursor=cursor)).next_cursor
        except MCPError as error:
            if cursor == "" and error.code == _INVALID_PARAMS:
                return None
            raise
        if cursor == "" and self.entries[before : before + 1] == self.entries[:1]:
            del self.entries[before:]
            return None
        return following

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


def read_server(address: Address, timeout: float | None, checkout: Checkout | None) -> Listing:
    if not (importlib.util.find_spec("mcp") and importlib.util.find_spec("mcp.client.client")):
        raise SetupError(f"{address.label} needs the MCP SDK, version 2. Install the extra `mcp`.")
    import anyio

    address = checkout.address(address) if checkout else address
    if not address.cwd.is_dir():
        raise address.refuse(
            f"there is no folder {address.blank(str(address.cwd))} to start it in."
        )
    pages, timeout = Pages(), timeout or DEFAULT_TIMEOUT
    # A thread has its own event loop, so this works in a notebook, where one is running already.
    with tempfile.TemporaryFile() as log, ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(anyio.run, _list, address, timeout, pages, log).result()
        except Exception as error:
            if not pages.complete:
                raise _failure(first_cause(error), address, timeout, pages, log) from None
    warnings = checkout.doubts(address.label, address) if checkout else []
    if _blank_keys(pages, address):
        message = "the server repeats a secret that it was given. It is shown as ***."
        warnings = [*warnings, Problem(message, address.label)]
    return Listing(
        read_entries(Document(address.label, None), [], pages.entries),
        [Passage(pages.instructions, address.label, from_server=True)],
        warnings,
    )


def _blank_keys(pages: Pages, address: Address) -> bool:
    """Whether the listing held a key, which would be stored and sent to a model."""
    names = " ".join(str(entry.get("name")) for entry in pages.entries if isinstance(entry, dict))
    # The password `postgres` is also a word, and `postgres_query` must keep its name.
    keys = [key for key in address.sure_secrets() if not (key.isalpha() and key in names)]

    marks = dict.fromkeys(keys, "***") | {f":{each}@": ":***@" for each in address.passwords()}

    def blanked(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: blanked(each) for name, each in value.items()}
        if isinstance(value, list):
            return list(map(blanked, value))
        for key, mark in marks.items() if isinstance(value, str) else ():
            value = value.replace(key, mark)
        return value

    listed = [pages.entries, pages.instructions]
    if marks:
        pages.entries, pages.instructions = blanked(listed)
    return listed != [pages.entries, pages.instructions]


async def _list(address: Address, timeout: float, pages: Pages, log: IO[bytes]) -> None:
    import anyio
    import httpx2
    from mcp import StdioServerParameters
    from mcp.client.sse import sse_client
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

    with anyio.fail_after(timeout):
        async with contextlib.AsyncExitStack() as stack:
            if address.sse:
                transport = sse_client(
                    address.url, address.headers, timeout, max_sse_event_size=_MOST_BYTES
                )
            elif address.url:
                hooks = {"response": [pages.note_status]}
                http = httpx2.AsyncClient(headers=address.headers, timeout=None, event_hooks=hooks)
                await stack.enter_async_context(http)
                transport = streamable_http_client(
                    address.url, http_client=http, max_sse_event_size=_MOST_BYTES
                )
            else:
                # The SDK adds only HOME, PATH and the like to `env`, so no model key is passed on.
                command, *args = address.command
                env = _QUIET | address.env
                server = StdioServerParameters(command=command, args=args, env=env, cwd=address.cwd)
                transport = stdio_client(server, errlog=cast(TextIO, log))
            await pages.read(transport, address.refuse)


def _failure(
    error: BaseException, address: Address, timeout: float, pages: Pages, log: IO[bytes]
) -> Exception:
    if isinstance(error, InputError):
        return error
    cause = shorten(address.blank(str(error)) or type(error).__name__, 300).rstrip(".")
    if isinstance(error, TimeoutError):
        message = f"the server listed no tools within {timeout:g} s. Check it, or raise --timeout."
    elif pages.status in (401, 403):
        how = "under `headers`" if address.in_file else "as --header 'Authorization: Bearer $TOKEN'"
        message = f"the server answered HTTP {pages.status}. Give it a valid token {how}."
    elif address.url:
        status = f"HTTP {pages.status}, " if pages.status >= 300 else ""
        message = (
            f"could not list tools ({status}{cause}). "
            "Check that the URL is a running streamable HTTP endpoint; most end in /mcp."
        )
    elif isinstance(error, OSError):
        command = address.blank(address.command[0])
        message = f'could not start "{command}": {error.strerror or cause}. Check the command.'
    else:
        how = "under `env`" if address.in_file else "as 'mcp:NAME=$NAME COMMAND'"
        message = (
            f"could not list tools ({cause}). A server sees only the variables handed to it {how}."
        )
    log.seek(max(0, log.seek(0, 2) - 100_000))
    said = address.blank(log.read().decode(errors="replace")).strip().splitlines()[-8:]
    message += " The server's last words:" if said else ""
    message += "".join(f"\n  {shorten(line, 300)}" for line in said)
    return SetupError(printable(f"{address.label}: {message}"))


@contextlib.contextmanager
def quiet_sdk() -> Iterator[None]:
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
