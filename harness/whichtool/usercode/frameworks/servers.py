"""A server object of FastMCP or of the official MCP SDK, asked by its own client in memory."""

import asyncio
from typing import Any

from whichtool.sources.entries import read_entries
from whichtool.types.tool import Listing, Passage
from whichtool.usercode.frameworks import class_names
from whichtool.usercode.frameworks.request import Run
from whichtool.usercode.mcp import Pages
from whichtool.usercode.tracebacks import first_cause, raised
from whichtool.util.document import Document


def read(run: Run) -> Listing:
    try:
        entries, instructions = asyncio.run(_list(run))
    except Exception as error:
        raise run.refuse(f"listing its tools {raised(first_cause(error))}.") from None
    drafts = read_entries(Document(run.source, None), [], entries)
    passages = [Passage(instructions, run.source, from_server=True)] if instructions else []
    return Listing(drafts, passages)


async def _list(run: Run) -> tuple[list[Any], str | None]:
    server, names = run.agent, class_names(type(run.agent))
    if "fastmcp.FastMCP" in names:
        from fastmcp import Client

        async with Client(server) as client:
            tools = await client.list_tools()
    elif "fastmcp.Tool" in names:
        tools = [server.to_mcp_tool()]
    elif "mcp.FastMCP" in names:  # version 1 of the SDK
        tools = await server.list_tools()
    else:
        pages = Pages()
        await pages.read(server, run.refuse)
        return pages.entries, pages.instructions
    entries = [tool.model_dump(mode="json", by_alias=True, exclude_none=True) for tool in tools]
    return entries, getattr(server, "instructions", None)
