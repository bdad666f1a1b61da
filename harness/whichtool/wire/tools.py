"""Tools in the form of OpenAI's chat API, serialised once however many requests offer them."""

import hashlib
import json
from collections.abc import Iterable, Sized
from dataclasses import dataclass

from whichtool.types.base import Json
from whichtool.types.tool import Tool

CHARACTERS_PER_TOKEN = 4
"""A rough ratio, for estimates."""

_MAX_CACHED_CHARACTERS = 50_000_000
_TOOL_PARAMS = ("tool_choice", "parallel_tool_calls")

compact_json = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True, slots=True)
class SerializedTool:
    tool: Tool
    """Kept alive so that its `id`, which is the cache's key, is not reused."""
    text: str
    digest: bytes


def function_entry(name: str, description: str, parameters: Json, strict: bool = False) -> Json:
    # If `strict` is absent, OpenAI's Responses API turns it on, which would hide invalid calls.
    body = {"name": name, "description": description, "parameters": parameters, "strict": strict}
    return {"type": "function", "function": body}


PROBE_TOOL = function_entry(
    "probe", "A probe.", {"type": "object", "properties": {"a": {"type": "string"}}}
)
"""A tool for dry runs."""


def params_for(tools: Sized, params: Json) -> Json:
    """Drop the parameters that providers reject in a request without tools, if it has none."""
    return params if tools else {k: v for k, v in params.items() if k not in _TOOL_PARAMS}


class ToolSerializer:
    """Serialises and hashes tools, and caches the results.

    The cache is by tool and not by list, because a shuffled variant has a new list for each trial.
    """

    def __init__(self) -> None:
        self._cache: dict[int, SerializedTool] = {}
        self._characters = 0

    def tool(self, tool: Tool) -> SerializedTool:
        serialized = self._cache.get(id(tool))
        if serialized is None:
            if self._characters >= _MAX_CACHED_CHARACTERS:
                self._cache, self._characters = {}, 0
            text = compact_json(
                function_entry(tool.name, tool.description, tool.parameters, tool.strict)
            )
            serialized = SerializedTool(tool, text, hashlib.sha256(text.encode()).digest())
            self._cache[id(tool)] = serialized
            self._characters += len(text)
        return serialized

    def text(self, tools: Iterable[Tool]) -> str:
        return f"[{','.join([self.tool(tool).text for tool in tools])}]"

    def digests(self, tools: Iterable[Tool]) -> bytes:
        return b"".join([self.tool(tool).digest for tool in tools])
