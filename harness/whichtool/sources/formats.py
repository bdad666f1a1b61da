"""Recognising a file of tools that was written for something other than whichtool."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from whichtool.sources.entries import DECLARATIONS, is_foreign, read_entries
from whichtool.sources.openapi import read_openapi
from whichtool.types.tool import Draft, Passage
from whichtool.util.document import Document
from whichtool.util.errors import InputError

_LISTS = (
    ("result", "tools"),
    ("toolConfig", "tools"),
    ("config", "tools"),
    ("functions",),
    *((key,) for key in DECLARATIONS),
)
_ENVELOPE = {"model", "messages", "input", "contents", "tool_choice", "toolChoice", "nextCursor"}
_SERVERS = (("mcpServers",), ("servers",), ("mcp", "servers"))
_STRING_TYPES = ("string", "STRING", ["string"], ["string", "null"], ["null", "string"])
_ONE_PAGE = "ends one page of a longer listing (`nextCursor`). Use mcp:SERVER to read every page."


def foreign_instructions(doc: Document) -> Iterator[Passage]:
    """Under the key `instructions`. A request's system message is left to the suite."""
    for where in ((), ("result",)):
        if isinstance(text := _at(doc.data, (*where, "instructions")), str):
            from_server = "inputSchema" in str(_at(doc.data, (*where, "tools")))
            yield Passage(text, doc.file, doc.line([*where, "instructions"]), from_server)


def servers_in(doc: Document) -> tuple[str, ...]:
    """Where an MCP host's file lists its servers."""
    return next((where for where in _SERVERS if isinstance(_at(doc.data, where), dict)), ())


def read_foreign(doc: Document) -> list[Draft] | None:
    """The tools in another format's file. None leaves it to be read as whichtool's own."""
    if not doc.file.lower().endswith(".json"):
        doc = replace(doc, data=_as_typed(doc, doc.data, ()))
    data = doc.data
    if isinstance(data, list):
        return read_entries(doc, [], data) if any(map(is_foreign, data)) else None
    if not isinstance(data, dict) or data.keys() & {"cases", "suites"}:
        return None
    if data.keys() & {"openapi", "swagger"}:
        return read_openapi(doc)
    if "tools" in data:
        entries = data["tools"] if isinstance(data["tools"], list) else [data["tools"]]
        known = any(map(is_foreign, entries)) or data.keys() & _ENVELOPE
        return _listing(doc, ("tools",)) if known else None
    if where := next((w for w in _LISTS if isinstance(_at(data, w), list)), None):
        return _listing(doc, where)
    if is_foreign(data) or data.keys() >= {"name", "parameters"}:
        return read_entries(doc, [], data)
    if where := servers_in(doc):
        message = (
            "names servers to start. As that runs commands, write it as "
            f"mcp-config:{doc.file}, on the command line or in an eval file."
        )
        raise InputError(doc.problem(where, message))
    return None


def _as_typed(doc: Document, data: Any, where: tuple[str | int, ...], text: bool = False) -> Any:
    """In YAML, `enum: [1.10, 2]` on a string means texts. As numbers no call could be valid."""
    if isinstance(data, list):
        return [_as_typed(doc, each, (*where, index), text) for index, each in enumerate(data)]
    if isinstance(data, dict):
        keys = ("enum", "const", "default") if data.get("type") in _STRING_TYPES else ()
        return {key: _as_typed(doc, each, (*where, key), key in keys) for key, each in data.items()}
    return (doc.typed(where) or data) if text and isinstance(data, int | float) else data


def _listing(doc: Document, where: tuple[str, ...]) -> list[Draft]:
    drafts = read_entries(doc, where, _at(doc.data, where), gemini=where[-1] in DECLARATIONS)
    if drafts and _at(doc.data, (*where[:-1], "nextCursor")):
        drafts[-1] = replace(drafts[-1], notes=(*drafts[-1].notes, _ONE_PAGE))
    return drafts


def _at(data: Any, where: tuple[str, ...]) -> Any:
    for key in where:
        data = data.get(key) if isinstance(data, dict) else None
    return data
