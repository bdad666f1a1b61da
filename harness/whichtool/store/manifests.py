"""`run.json` on disk.

Version 1 wrote a tool out wherever it was used. Version 2 lists each distinct one once, under
`tools`, and has its index in those places.
"""

import json
from collections.abc import Iterator

from pydantic_core import to_json

from whichtool.types.base import Json
from whichtool.types.run import Manifest
from whichtool.types.tool import Tool

VERSION = 2


def _tool_lists(data: Json) -> Iterator[tuple[Json, str]]:
    suites, views = data["experiment"]["suites"], data["experiment"]["views"]
    for holder in (*suites, *(case for suite in suites for case in suite["cases"]), *views):
        yield from ((holder, key) for key in ("tools", "version", "distractors") if holder.get(key))


def encode(manifest: Manifest) -> str:
    data = manifest.model_dump(mode="json") | {"version": VERSION}
    indexes: dict[str, int] = {}
    for holder, key in _tool_lists(data):
        holder[key] = [indexes.setdefault(json.dumps(tool), len(indexes)) for tool in holder[key]]
    return to_json(data | {"tools": list(map(json.loads, indexes))}, indent=1).decode() + "\n"


def decode(data: Json) -> Manifest:
    if data.get("version") == VERSION:
        tools = [Tool.model_validate(tool) for tool in data.pop("tools")]
        for holder, key in _tool_lists(data):
            holder[key] = [tools[index] for index in holder[key]]
    return Manifest.model_validate(data)
