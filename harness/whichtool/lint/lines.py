"""The line of a parameter, given the line of its tool."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from whichtool.errors import InputError
from whichtool.files.document import Document, read_document

FileAndLine = tuple[str | None, int | None]
Steps = tuple[str | int, ...]

_SCHEMA_KEYS = ("parameters", "inputSchema", "input_schema", "parametersJsonSchema")


class LineFinder:
    """Where a file does not hold the schema as it is (OpenAPI, Python), the tool's line serves."""

    def __init__(self, tools: Mapping[str, FileAndLine]) -> None:
        self._tools = tools
        self._files: dict[str, tuple[Document | None, dict[str, list[Steps]]]] = {}

    def find(self, tool: str, path: Steps = ()) -> FileAndLine:
        file, line = self._tools.get(tool, (None, None))
        if not path or file is None or line is None:
            return file, line
        doc, schemas = self._read(file)
        if doc is None or not schemas[tool]:
            return file, line
        nearest = min(schemas[tool], key=lambda where: abs((doc.line(where[:-1]) or 0) - line))
        return file, doc.line((*nearest, *path))

    def _read(self, file: str) -> tuple[Document | None, dict[str, list[Steps]]]:
        if file not in self._files:
            doc, schemas = None, defaultdict(list)
            if Path(file).suffix in (".json", ".yaml", ".yml"):
                try:
                    doc = read_document(file)
                except InputError:  # a URL that ends like a file
                    doc = None
            for name, where in _schemas(doc.data if doc else None, ()):
                schemas[name].append(where)
            self._files[file] = doc, schemas
        return self._files[file]


def _schemas(data: Any, where: Steps) -> Iterator[tuple[str, Steps]]:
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
