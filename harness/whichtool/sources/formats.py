"""Recognising and reading a file of tools that was written for something other than whichtool."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from whichtool.sources.entries import DECLARATIONS, is_foreign, read_entries
from whichtool.sources.openapi import read_openapi
from whichtool.types.tool import SourceInstructions, Tool, ToolDraft
from whichtool.util.document import Document
from whichtool.util.errors import InputError

_TOOL_LIST_PATHS = (
    ("result", "tools"),
    ("toolConfig", "tools"),
    ("config", "tools"),
    ("functions",),
    *((key,) for key in DECLARATIONS),
)
_REQUEST_KEYS = {
    "model",
    "messages",
    "input",
    "contents",
    "tool_choice",
    "toolChoice",
    "nextCursor",
}
_SERVER_LIST_PATHS = (("mcpServers",), ("servers",), ("mcp", "servers"))
_NOT_TOOL_NAMES = {"name", "description", "instructions", "system", "question", "error"}
_STRING_TYPES = ("string", "STRING", ["string"], ["string", "null"], ["null", "string"])
_ONE_PAGE_NOTE = (
    "is only one page of a longer listing (`nextCursor`). Use mcp:SERVER to read every page."
)


def foreign_instructions(doc: Document) -> Iterator[SourceInstructions]:
    """The text under `instructions`. A request's system message is not read: suites set that."""
    for where in ((), ("result",)):
        if isinstance(text := _value_at(doc.data, (*where, "instructions")), str):
            from_server = "inputSchema" in str(_value_at(doc.data, (*where, "tools")))
            yield SourceInstructions(
                text, doc.file, doc.line([*where, "instructions"]), from_server
            )


def servers_in(doc: Document) -> tuple[str, ...]:
    """The keys under which an MCP host's configuration lists its servers, or () if it has none."""
    return next(
        (where for where in _SERVER_LIST_PATHS if isinstance(_value_at(doc.data, where), dict)), ()
    )


def read_foreign(doc: Document) -> list[ToolDraft] | None:
    """The tools in a file of another format, or None if it should be read as whichtool's own."""
    if not doc.file.lower().endswith(".json"):
        doc = replace(doc, data=_restore_strings(doc, doc.data, ()))
    data = doc.data
    if isinstance(data, list):
        return read_entries(doc, [], data) if any(map(is_foreign, data)) else None
    if not isinstance(data, dict) or data.keys() & {"cases", "suites"}:
        return None
    return _read_mapping(doc)


def _read_mapping(doc: Document) -> list[ToolDraft] | None:
    data = doc.data
    if data.keys() & {"openapi", "swagger"}:
        return read_openapi(doc)
    if data.keys() == {"tools"} and (described := _read_descriptions(doc, ("tools",))):
        return described
    if "tools" in data:
        entries = data["tools"] if isinstance(data["tools"], list) else [data["tools"]]
        is_other_format = any(map(is_foreign, entries)) or data.keys() & _REQUEST_KEYS
        return _read_tool_list(doc, ("tools",)) if is_other_format else None
    if where := next(
        (keys for keys in _TOOL_LIST_PATHS if isinstance(_value_at(data, keys), list)), None
    ):
        return _read_tool_list(doc, where)
    if is_foreign(data) or data.keys() >= {"name", "parameters"}:
        return read_entries(doc, [], data)
    if where := servers_in(doc):
        message = (
            "lists MCP servers. Starting them runs commands, so you must ask for it with "
            f"mcp-config:{doc.file}, on the command line or in an eval file."
        )
        raise InputError(doc.problem(where, message))
    return _read_descriptions(doc, ())


def _read_descriptions(doc: Document, where: tuple[str, ...]) -> list[ToolDraft] | None:
    """Read a map from tool names to descriptions, or return None if the value is no such map."""
    entries = _value_at(doc.data, where)
    if not isinstance(entries, dict) or len(entries) < 2 or entries.keys() & _NOT_TOOL_NAMES:
        return None
    if not all(isinstance(text, str) and len(name.split()) == 1 for name, text in entries.items()):
        return None
    # Settings are also a map of strings, but few of their values are sentences.
    if 2 * sum(" " in text or not text.isascii() for text in entries.values()) <= len(entries):
        return None
    return [
        ToolDraft(Tool(name=name, description=text), doc.file, doc.line([*where, name]))
        for name, text in entries.items()
    ]


def _restore_strings(
    doc: Document, data: Any, where: tuple[str | int, ...], is_string: bool = False
) -> Any:
    """Restore the text of the numbers that YAML read in a string's `enum`, `const` or `default`.

    `enum: [1.10, 2]` on a string means "1.10" and "2". With numbers, no call could be valid.
    """
    if isinstance(data, list):
        return [
            _restore_strings(doc, item, (*where, index), is_string)
            for index, item in enumerate(data)
        ]
    if isinstance(data, dict):
        keys = ("enum", "const", "default") if data.get("type") in _STRING_TYPES else ()
        return {
            key: _restore_strings(doc, item, (*where, key), key in keys)
            for key, item in data.items()
        }
    return (doc.typed(where) or data) if is_string and isinstance(data, int | float) else data


def _read_tool_list(doc: Document, where: tuple[str, ...]) -> list[ToolDraft]:
    drafts = read_entries(doc, where, _value_at(doc.data, where), gemini=where[-1] in DECLARATIONS)
    if drafts and _value_at(doc.data, (*where[:-1], "nextCursor")):
        drafts[-1] = replace(drafts[-1], notes=(*drafts[-1].notes, _ONE_PAGE_NOTE))
    return drafts


def _value_at(data: Any, where: tuple[str, ...]) -> Any:
    for key in where:
        data = data.get(key) if isinstance(data, dict) else None
    return data
