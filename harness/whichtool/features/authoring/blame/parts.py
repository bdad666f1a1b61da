"""The parts of a tool's definition, and the definition without each one."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from whichtool.features.authoring.types import PartKind
from whichtool.schemas.walk import Path, json_type, nodes
from whichtool.types.tool import Tool
from whichtool.util.text import first_sentence, literal


@dataclass(frozen=True)
class Part:
    kind: PartKind
    text: str
    without: Tool
    parameter: str | None = None
    """Its path, such as `stops[].station`."""
    argument: str | None = None
    """The top-level argument that holds it. None for a sentence or a shared definition."""


def parts_of(tool: Tool) -> list[Part]:
    parts = [
        Part("sentence", text, tool.model_copy(update={"description": rest}))
        for text, rest in _sentences(tool.description)
    ]
    found = list(nodes(tool.parameters))
    # Under `not` and `if`, an enum is a condition and says nothing of what to send.
    conditions = [(*path, key) for path, _, own, _ in found for key in ("not", "if") if key in own]
    for path, label, schema, _ in found:
        if any(path[: len(condition)] == condition for condition in conditions):
            continue
        where = label or "(all parameters)", str(path[1]) if path[:1] == ("properties",) else None
        if text := str(schema.get("description", "")).strip():
            parts.append(Part("parameter", text, _without(tool, path, "description"), *where))
        if members := schema.get("enum"):
            listed = ", ".join(m if isinstance(m, str) else literal(m) for m in members)
            parts.append(Part("enum", listed, _without(tool, path, "enum"), *where))
    return parts


def _sentences(description: str) -> Iterator[tuple[str, str]]:
    """Each sentence, and the description without it. Everything else stays to the character."""
    start = 0
    while rest := description[start:].strip():
        sentence = first_sentence(rest) or rest
        start = description.index(sentence, start)
        end = start + len(sentence)
        yield sentence, (description[:start] + description[end:].lstrip()).strip()
        start = end


def _without(tool: Tool, path: Path, keyword: str) -> Tool:
    root = deepcopy(tool.parameters)
    schema: Any = root
    for step in path:
        schema = schema[step]
    removed = schema.pop(keyword)
    if keyword == "enum" and len(kinds := set(map(json_type, removed))) == 1:
        # The enum may be all that gave the type, and only one thing is to go at a time.
        schema.setdefault("type", kinds.pop())
    return tool.model_copy(update={"parameters": root})
