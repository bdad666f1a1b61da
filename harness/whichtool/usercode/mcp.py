"""Reading the tools of a live MCP server. Only the handshake and `tools/list` are sent."""

import contextlib
import importlib.util
import logging
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Any, TextIO, cast

from whichtool.sources.entries import read_entries
from whichtool.types.tool import SourceInstructions, ToolListing
from whichtool.usercode.addresses import Address
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.worker.errors import UserCodeError, first_cause
from whichtool.usercode.worker.mcp_servers import ToolPages
from whichtool.util.document import Document
from whichtool.util.errors import Problem, SetupError
from whichtool.util.text import printable, shorten

DEFAULT_TIMEOUT = 30.0
_MAX_EVENT_BYTES = 50_000_000
_MAX_LOG_BYTES = 100_000
_NO_UPDATE_CHECK = {"FASTMCP_CHECK_FOR_UPDATES": "off"}


@dataclass
class _ServerResponses(ToolPages):
    status: int = 0
    """The HTTP status of the last response to a request."""

    async def record_status(self, response: Any) -> None:
        if response.request.method == "POST":
            self.status = response.status_code


def read_server(address: Address, timeout: float | None, checkout: Checkout | None) -> ToolListing:
    if not (importlib.util.find_spec("mcp") and importlib.util.find_spec("mcp.client.client")):
        raise SetupError(f"{address.label} needs the MCP SDK, version 2. Install the extra `mcp`.")
    import anyio

    address = checkout.address(address) if checkout else address
    if not address.cwd.is_dir():
        raise address.refuse(
            f"there is no folder {address.redact(str(address.cwd))} to start it in."
        )
    pages, timeout = _ServerResponses(), timeout or DEFAULT_TIMEOUT
    # A new thread has its own event loop, so this works in a notebook, which already runs one.
    with tempfile.TemporaryFile() as log, ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(anyio.run, _list_tools, address, timeout, pages, log).result()
        except Exception as error:
            if not pages.complete:
                raise _explain_failure(first_cause(error), address, timeout, pages, log) from None
    warnings = checkout.take_warnings(address.label, address) if checkout else []
    if _redact_listing(pages, address):
        message = "the server repeats a secret that it was given. It is shown as ***."
        warnings = [*warnings, Problem(message, address.label)]
    return ToolListing(
        read_entries(Document(address.label, None), [], pages.entries),
        [SourceInstructions(pages.instructions, address.label, from_server=True)],
        warnings,
    )


def _redact_listing(pages: _ServerResponses, address: Address) -> bool:
    """Remove secrets, which would be stored and sent to a model. Return whether there were any."""
    names = " ".join(str(entry.get("name")) for entry in pages.entries if isinstance(entry, dict))
    # The password `postgres` is also a word, and the tool `postgres_query` must keep its name.
    keys = [key for key in address.sure_secrets() if not (key.isalpha() and key in names)]
    replacements = dict.fromkeys(keys, "***")
    replacements |= {f":{password}@": ":***@" for password in address.passwords()}
    original = [pages.entries, pages.instructions]
    if replacements:
        pages.entries, pages.instructions = _replace_in_strings(original, replacements)
    return original != [pages.entries, pages.instructions]


def _replace_in_strings(value: Any, replacements: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _replace_in_strings(item, replacements) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_in_strings(item, replacements) for item in value]
    if isinstance(value, str):
        for old, new in replacements.items():
            value = value.replace(old, new)
    return value


async def _list_tools(
    address: Address, timeout: float, pages: _ServerResponses, log: IO[bytes]
) -> None:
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
                    address.url, address.headers, timeout, max_sse_event_size=_MAX_EVENT_BYTES
                )
            elif address.url:
                hooks = {"response": [pages.record_status]}
                http = httpx2.AsyncClient(headers=address.headers, timeout=None, event_hooks=hooks)
                await stack.enter_async_context(http)
                transport = streamable_http_client(
                    address.url, http_client=http, max_sse_event_size=_MAX_EVENT_BYTES
                )
            else:
                # The SDK adds only HOME, PATH and the like to `env`, so no model key is passed on.
                command, *args = address.command
                env = _NO_UPDATE_CHECK | address.env
                server = StdioServerParameters(command=command, args=args, env=env, cwd=address.cwd)
                transport = stdio_client(server, errlog=cast(TextIO, log))
            await pages.read(transport)


def _explain_failure(
    error: BaseException, address: Address, timeout: float, pages: _ServerResponses, log: IO[bytes]
) -> Exception:
    if isinstance(error, UserCodeError):
        return address.refuse(error.message)
    cause = shorten(address.redact(str(error)) or type(error).__name__, 300).rstrip(".")
    if isinstance(error, TimeoutError):
        message = f"the server listed no tools within {timeout:g} s. Check it, or raise --timeout."
    elif pages.status in (401, 403):
        advice = (
            "under `headers`" if address.in_file else "as --header 'Authorization: Bearer $TOKEN'"
        )
        message = f"the server answered HTTP {pages.status}. Give it a valid token {advice}."
    elif address.url:
        status = f"HTTP {pages.status}, " if pages.status >= 300 else ""
        message = (
            f"could not list tools ({status}{cause}). "
            "Check that the URL is a running streamable HTTP endpoint; most end in /mcp."
        )
    elif isinstance(error, OSError):
        command = address.redact(address.command[0])
        message = f'could not start "{command}": {error.strerror or cause}. Check the command.'
    else:
        advice = "under `env`" if address.in_file else "as 'mcp:NAME=$NAME COMMAND'"
        message = (
            f"could not list tools ({cause}). "
            f"A server sees only the variables handed to it {advice}."
        )
    log.seek(max(0, log.seek(0, os.SEEK_END) - _MAX_LOG_BYTES))
    last_lines = address.redact(log.read().decode(errors="replace")).strip().splitlines()[-8:]
    message += " The server's last words:" if last_lines else ""
    message += "".join(f"\n  {shorten(line, 300)}" for line in last_lines)
    return SetupError(printable(f"{address.label}: {message}"))


@contextlib.contextmanager
def quiet_sdk() -> Iterator[None]:
    """Silence the SDK and its HTTP client, which log raised errors and a possibly secret URL."""
    loggers = [logging.getLogger(name) for name in ("mcp", "client", "httpx2")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
