"""Reading the tools of a live MCP server. Only the handshake and `tools/list` are sent."""

import contextlib
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, TextIO, cast

from whichtool.sources.entries import read_entries
from whichtool.types.settings import SourceOptions
from whichtool.types.tool import SourceInstructions, ToolListing
from whichtool.usercode.addresses import Address
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.interpreter import Interpreter, find_interpreter, project_folders
from whichtool.usercode.worker.errors import UserCodeError, first_cause
from whichtool.usercode.worker.mcp_servers import ToolPages
from whichtool.util.document import Document
from whichtool.util.errors import Problem, SetupError
from whichtool.util.redaction import Redactor
from whichtool.util.text import printable, shorten

DEFAULT_TIMEOUT = 30.0
_MAX_EVENT_BYTES = 50_000_000
_MAX_LOG_BYTES = 100_000
_SERVER_ENV = {"FASTMCP_CHECK_FOR_UPDATES": "off", "PYTHONDONTWRITEBYTECODE": "1"}
_SHELL_OPERATORS = {"&&", "||", "|", ";", "&", "<", ">", ">>", "2>&1"}
_MISSING_NODE_PACKAGE = re.compile(r"Cannot find (module|package) '[^./]|: (command )?not found")
_MISSING_NODE_FILE = re.compile(r"Cannot find module '[./]")
_MISSING_PYTHON_MODULE = "No module named"
_MISSING_VARIABLE = re.compile(r"(?i:\benv(iron\w*)?\b|token|api.key)|[A-Z]_(KEY|URL|SECRET)\b")
_NODE_STACK_LINE = re.compile(r"\s+at .*(:\d+:\d+|<anonymous>)\)?( \{)?$|Node\.js v\d|\s*$")


@dataclass
class _ServerResponses(ToolPages):
    status: int = 0
    """The HTTP status of the last response to a request."""

    async def record_status(self, response: Any) -> None:
        if response.request.method == "POST":
            self.status = response.status_code


def read_server(address: Address, options: SourceOptions, checkout: Checkout | None) -> ToolListing:
    from anyio.from_thread import start_blocking_portal

    files = [address.cwd / word for word in address.command[1:] if word.endswith(".py")]
    python = find_interpreter(options.python, [*(file.parent for file in files), address.cwd])
    if checkout:
        address, python = checkout.address(address), checkout.interpreter(python)
    if not address.cwd.is_dir():
        raise address.refuse(
            f"the server's working folder, {address.redact(str(address.cwd))}, does not exist."
        )
    pages, timeout = _ServerResponses(), options.timeout or DEFAULT_TIMEOUT
    # The portal's thread has its own event loop, so this works in a notebook, which already runs
    # one. On Ctrl-C the portal cancels the task, which stops the server.
    with tempfile.TemporaryFile() as log, start_blocking_portal() as portal:
        try:
            portal.call(_list_tools, address, python, timeout, pages, log)
        except Exception as error:
            if not pages.complete:
                raise _explain_failure(
                    first_cause(error), address, python, timeout, pages, log
                ) from None
    warnings = checkout.take_warnings(address.label, address) if checkout else []
    if _redact_listing(pages, address):
        message = "the server's response contains a secret, which is replaced by a placeholder."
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
    original = [pages.entries, pages.instructions]
    pages.entries, pages.instructions = Redactor(keys).data(original)
    return original != [pages.entries, pages.instructions]


async def _list_tools(
    address: Address, python: Interpreter, timeout: float, pages: _ServerResponses, log: IO[bytes]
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
                if "PATH" not in address.env:
                    command = python.command(command)
                env = _SERVER_ENV | python.activated() | address.env
                server = StdioServerParameters(command=command, args=args, env=env, cwd=address.cwd)
                transport = stdio_client(server, errlog=cast(TextIO, log))
            await pages.read(transport)


def _explain_failure(
    error: BaseException,
    address: Address,
    python: Interpreter,
    timeout: float,
    pages: _ServerResponses,
    log: IO[bytes],
) -> Exception:
    if isinstance(error, UserCodeError):
        return address.refuse(error.message)
    cause = shorten(address.redact(str(error)) or type(error).__name__, 300).rstrip(".")
    log.seek(max(0, log.seek(0, os.SEEK_END) - _MAX_LOG_BYTES))
    output = address.redact(log.read().decode(errors="replace"))
    operator = next((word for word in address.command if word in _SHELL_OPERATORS), None)
    if operator and not address.in_file:
        message = (
            f'the command is not run in a shell, so "{operator}" was passed to it as an argument. '
            "Name only the server here, and put the build under `setup:` in an eval file."
        )
    elif isinstance(error, TimeoutError):
        message = (
            f"the server listed no tools within {timeout:g} s. Check that it starts, or raise "
            "--timeout."
        )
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
        message = (
            f"could not list tools ({cause}). {_start_advice(address, python, output)}".strip()
        )
    # Node.js prints the error first, and then a stack that would push it out of view.
    last_lines = [line for line in output.splitlines() if not _NODE_STACK_LINE.match(line)][-8:]
    message += " The server's last output:" if last_lines else ""
    message += "".join(f"\n  {shorten(line, 300)}" for line in last_lines)
    return SetupError(printable(f"{address.label}: {message}"))


def _start_advice(address: Address, python: Interpreter, output: str) -> str:
    """What to do about a server that ended, if its output shows the cause."""
    if _MISSING_NODE_PACKAGE.search(output):
        folders = project_folders(address.cwd)
        has_packages = any((folder / "node_modules").is_dir() for folder in folders)
        if not has_packages and any((folder / "package.json").is_file() for folder in folders):
            return (
                "The project has no node_modules. Install its dependencies, as with `npm ci`, "
                "which `setup:` in an eval file can do."
            )
    if _MISSING_NODE_FILE.search(output):
        return (
            "A file is missing. If it is a build output, put the build command under `setup:` in "
            "an eval file."
        )
    if _MISSING_PYTHON_MODULE in output:
        command = address.redact(python.command(address.command[0]))
        return (
            f"{command} cannot import a module. Install the module, or choose your project's "
            "interpreter with --python."
        )
    withheld = os.environ.keys() - address.env.keys()
    if _MISSING_VARIABLE.search(output) or withheld & set(re.findall(r"[A-Z]+_\w+", output)):
        how = "under `env`" if address.in_file else "as 'mcp:NAME=$NAME COMMAND'"
        return f"A server only gets the environment variables that you pass to it {how}."
    return ""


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
