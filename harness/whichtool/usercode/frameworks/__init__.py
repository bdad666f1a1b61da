"""Agents, tools and servers of other frameworks, each asked for what it would send to a model.

An agent is run up to its first request, which is read and not sent. A framework is imported only
by the module that is named for it, and only once the user's code holds one of its objects.
"""

import importlib
import os
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from whichtool.types.tool import Listing
from whichtool.usercode.frameworks.request import Run

NO_TELEMETRY = {
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
}
_HOSTED_TOOLS = (
    *("WebSearchTool", "FileSearchTool", "CodeInterpreterTool", "ImageGenerationTool"),
    *("HostedMCPTool", "ShellTool", "ApplyPatchTool", "CustomTool"),
)
_READERS = {
    "pydantic_agents": [f"pydantic_ai.{n}" for n in ("AbstractAgent", "AbstractToolset", "Tool")],
    "openai_agents": [f"agents.{n}" for n in ("Agent", "FunctionTool", "Handoff", *_HOSTED_TOOLS)],
    "langchain_agents": ["langchain_core.Runnable", "langgraph.StateGraph"],
    "servers": ["fastmcp.FastMCP", "fastmcp.Tool", "mcp.FastMCP", "mcp.MCPServer", "mcp.Server"],
}
_RUN_KEYS = {"agent", "context", "state", "config"}


def class_names(kind: Any) -> set[str]:
    """A class and its bases as `package.Name`, which holds when a release moves one."""
    bases = kind.__mro__ if isinstance(kind, type) else ()
    return {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in bases}


def _reader(value: Any) -> str | None:
    names = class_names(type(value))
    if "langchain_core.BaseTool" in names:  # a Runnable too, but one that must not be run
        return None
    return next((name for name, kinds in _READERS.items() if names.intersection(kinds)), None)


def run_of(value: Any, source: str) -> Run | None:
    """For a framework's object, alone or as `{"agent": ..., "context": ...}`."""
    if isinstance(value, Mapping) and value.keys() <= _RUN_KEYS and _reader(value.get("agent")):
        return Run(source, **value)
    return Run(source, value) if _reader(value) else None


def ask(run: Run) -> Listing:
    reader = importlib.import_module(f"{__name__}.{_reader(run.agent)}")
    # A thread has its own event loop, so this works in a notebook, where one is running already.
    with _without_telemetry(), ThreadPoolExecutor(1) as pool:
        listing: Listing = pool.submit(reader.read, run).result()
    if not listing.drafts:
        raise run.refuse("it offers no tools. If other modules add them, import those first.")
    return listing


@contextmanager
def _without_telemetry() -> Iterator[None]:
    added = {name: value for name, value in NO_TELEMETRY.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
