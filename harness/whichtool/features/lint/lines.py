"""Finding the line of a parameter in its file, given the line of its tool."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from whichtool.util.document import Document, read_document
from whichtool.util.errors import InputError

FileAndLine = tuple[str | None, int | None]
DataPath = tuple[str | int, ...]
Schemas = dict[str, list[tuple[int, DataPath]]]
"""For each tool name, the line and path of every schema of that name in a file."""
SchemaReader = Callable[[str], tuple[Document | None, Schemas]]

_SCHEMA_KEYS = ("parameters", "inputSchema", "input_schema", "parametersJsonSchema")


class LineFinder:
    """Uses the tool's line where a file does not hold the schema itself (OpenAPI, Python)."""

    def __init__(self, tools: Mapping[str, FileAndLine], read: SchemaReader | None = None) -> None:
        self._tools = tools
        self._read = read or cache(_read)

    def of(self, tools: Mapping[str, FileAndLine]) -> "LineFinder":
        """A finder for other tools, which shares this one's cache of parsed files."""
        return LineFinder(tools, self._read)

    def find(self, tool: str, path: DataPath = ()) -> FileAndLine:
        file, line = self._tools.get(tool, (None, None))
        if not path or file is None or line is None:
            return file, line
        doc, schemas = self._read(file)
        if doc is None or not (found := schemas[tool]):
            return file, line
        # Several cases may define a tool of this name, so take the first at or after `line`.
        index = bisect_left(found, line, key=lambda entry: entry[0])
        return file, doc.line((*found[min(index, len(found) - 1)][1], *path))


def _read(file: str) -> tuple[Document | None, Schemas]:
    schemas: Schemas = defaultdict(list)
    if Path(file).suffix not in (".json", ".yaml", ".yml"):
        return None, schemas
    try:
        doc = read_document(file)
    except InputError:  # a URL that ends like a file
        return None, schemas
    found = ((doc.line(where[:-1]) or 0, name, where) for name, where in _schemas(doc.data, ()))
    for line, name, where in sorted(found, key=lambda entry: entry[0]):
        schemas[name].append((line, where))
    return doc, schemas


def _schemas(data: Any, where: DataPath) -> Iterator[tuple[str, DataPath]]:
    if isinstance(data, list):
        for index, item in enumerate(data):
            yield from _schemas(item, (*where, index))
    elif isinstance(data, dict):
        key = next((key for key in _SCHEMA_KEYS if isinstance(data.get(key), dict)), None)
        if key and isinstance(data.get("name"), str):
            yield data["name"], (*where, key, "json") if "json" in data[key] else (*where, key)
        else:
            for name, child in data.items():
                yield from _schemas(child, (*where, name))
