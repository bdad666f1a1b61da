"""Tools in the form of OpenAI's chat API, serialised once however many requests offer them."""

import hashlib
import json
from collections.abc import Iterable, Sized
from dataclasses import dataclass

from whichtool.types.base import Json
from whichtool.types.tool import Tool

CHARACTERS_PER_TOKEN = 4
"""For estimates."""

_MOST_KEPT = 50_000
_TOOL_PARAMS = ("tool_choice", "parallel_tool_calls")

compact = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True, slots=True)
class WireTool:
    tool: Tool
    """Held so that its `id` is not reused while it is a key."""
    text: str
    digest: bytes


def function(name: str, description: str, parameters: Json, strict: bool = False) -> Json:
    # Left unset, OpenAI's Responses API turns strict mode on, and every call is then valid.
    body = {"name": name, "description": description, "parameters": parameters, "strict": strict}
    return {"type": "function", "function": body}


PROBE = function("probe", "A probe.", {"type": "object", "properties": {"a": {"type": "string"}}})
"""A tool for dry runs."""


def params_for(tools: Sized, params: Json) -> Json:
    """Providers refuse some parameters in a request that offers no tool."""
    return params if tools else {k: v for k, v in params.items() if k not in _TOOL_PARAMS}


class Wire:
    """Remembers by tool and not by list, because a shuffled variant has a list per trial."""

    def __init__(self) -> None:
        self._known: dict[int, WireTool] = {}

    def tool(self, tool: Tool) -> WireTool:
        known = self._known.get(id(tool))
        if known is None:
            if len(self._known) >= _MOST_KEPT:
                self._known.clear()
            text = compact(function(tool.name, tool.description, tool.parameters, tool.strict))
            known = WireTool(tool, text, hashlib.sha256(text.encode()).digest())
            self._known[id(tool)] = known
        return known

    def text(self, tools: Iterable[Tool]) -> str:
        return f"[{','.join([self.tool(tool).text for tool in tools])}]"

    def digests(self, tools: Iterable[Tool]) -> bytes:
        return b"".join([self.tool(tool).digest for tool in tools])
