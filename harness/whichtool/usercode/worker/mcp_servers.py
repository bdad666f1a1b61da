"""Listing the tools of an MCP server with the SDK's client.

`read` does it in memory, for a server object of FastMCP or of the official SDK. `usercode.mcp`
uses the same `ToolPages` for servers that it starts or reaches by URL.
"""

import asyncio
import importlib
import sys
from dataclasses import dataclass, field
from typing import Any

from . import JsonObject
from .errors import UserCodeError, describe_exception, first_cause
from .frameworks import AgentRun, class_names

MAX_PAGES = 1_000
MAX_TOOLS = 20_000
_INVALID_PARAMS = -32602


@dataclass
class ToolPages:
    """What a server has listed so far."""

    entries: list[Any] = field(default_factory=list)
    instructions: str = ""
    complete: bool = False

    async def read(self, server: Any) -> None:
        """Read every page. `server` is a transport, or a server object of the SDK."""
        from mcp import Client

        async with Client(server, middleware=[self._collect_tools]) as client:
            self.instructions = client.instructions or ""
            cursors: list[str | None] = [None]
            while (cursor := await self._read_page(client, cursors[-1])) is not None:
                if cursor in cursors:
                    if cursor == "":
                        break
                    raise UserCodeError(
                        "the server repeats a pagination cursor, so its list never ends. Fix its "
                        "`nextCursor`."
                    )
                if len(cursors) >= MAX_PAGES or len(self.entries) > MAX_TOOLS:
                    raise UserCodeError(
                        f"the server lists more than {MAX_PAGES:,} pages or {MAX_TOOLS:,} tools."
                    )
                cursors.append(cursor)
            self.complete = True

    async def _read_page(self, client: Any, cursor: str | None) -> str | None:
        """Read one page, and return the cursor of the next."""
        from mcp import MCPError

        page_start = len(self.entries)
        # An empty cursor is valid, so we follow it. A server that uses it to mean "no more
        # pages" then either refuses it or sends the first page again.
        try:
            next_cursor: str | None = (await client.list_tools(cursor=cursor)).next_cursor
        except MCPError as error:
            if cursor == "" and error.code == _INVALID_PARAMS:
                return None
            raise
        if cursor == "" and self.entries[page_start : page_start + 1] == self.entries[:1]:
            del self.entries[page_start:]
            return None
        return next_cursor

    async def _collect_tools(self, message: Any, call_next: Any) -> Any:
        """Keep the tools as sent. The SDK would drop an invalid tool, or refuse its whole page."""
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        self.entries += result["tools"]
        return result | {"tools": []}


def read(run: AgentRun) -> JsonObject:
    try:
        tools, instructions = asyncio.run(_list_tools(run.agent))
    except Exception as error:
        cause = describe_exception(first_cause(error))
        raise UserCodeError(f"listing its tools {cause}.") from None
    return {"kind": "server", "tools": tools, "instructions": instructions}


async def _list_tools(server: Any) -> tuple[list[Any], str | None]:
    """The server's tools and its instructions."""
    names = class_names(type(server))
    if "fastmcp.FastMCP" in names:
        from fastmcp import Client

        async with Client(server) as client:
            tools = await client.list_tools()
    elif "fastmcp.Tool" in names:
        tools = [server.to_mcp_tool()]
    elif "mcp.FastMCP" in names:  # version 1 of the SDK
        tools = await server.list_tools()
    elif not hasattr(sys.modules["mcp"], "Client"):  # its low-level server
        tools = await _list_with_sdk_1(server)
    else:
        pages = ToolPages()
        await pages.read(server)
        return pages.entries, pages.instructions
    entries = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
    return entries, getattr(server, "instructions", None)


async def _list_with_sdk_1(server: Any) -> list[Any]:
    memory = importlib.import_module("mcp.shared.memory")
    async with memory.create_connected_server_and_client_session(server) as session:
        page = await session.list_tools()
        tools = list(page.tools)
        for _ in range(MAX_PAGES):
            if not page.nextCursor:
                return tools
            page = await session.list_tools(page.nextCursor)
            tools += page.tools
    raise UserCodeError(f"the server lists more than {MAX_PAGES:,} pages.")
