"""Saying how the schema that a provider is sent differs from the one that was written.

Another spelling of the same schema is no change: an inlined `$ref`, `nullable` for a null
branch, an empty `required`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from whichtool.schemas.walk import map_schema, resolve
from whichtool.types.base import Json
from whichtool.util.text import literal

_UNSEEN = ("$schema", "$defs", "definitions", "$comment", "propertyOrdering")
_LOST_IN_OLLAMA = frozenset(
    {"format", "pattern", "default", "additionalProperties", "multipleOf", "uniqueItems"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
    | {"minLength", "maxLength", "minItems", "maxItems"}
)
_MOST_INLINED = 500


class Change(NamedTuple):
    what: str
    path: tuple[str, ...]


class _CannotInline(Exception):
    pass


def inlined(schema: Json) -> Json:
    """With definitions in place of references; unchanged if they recur or multiply."""
    if "$defs" not in schema and "definitions" not in schema:
        return schema
    count = 0

    def expand(node: Json) -> Json:
        nonlocal count
        if "$ref" not in node:
            return node
        count += 1
        target = resolve(node.pop("$ref"), schema)
        if not isinstance(target, dict) or count > _MOST_INLINED:
            raise _CannotInline
        return map_schema(target, expand) | node

    try:
        rest = {key: value for key, value in schema.items() if key not in ("$defs", "definitions")}
        return map_schema(rest, expand)
    except (_CannotInline, RecursionError):
        return schema


def is_gemini(provider: str) -> bool:
    return provider.startswith(("gemini", "vertex_ai"))


def as_ollama_shows(schema: Json) -> Json:
    """The server drops these before it writes the prompt, which no preview can see."""
    return map_schema(schema, lambda node: {k: node[k] for k in node if k not in _LOST_IN_OLLAMA})


def canonical(schema: Json) -> Json:
    return {"type": "object"} | map_schema(inlined(schema), _one_spelling)


def _one_spelling(node: Json) -> Json:
    node = {key: value for key, value in node.items() if key not in _UNSEEN}
    for key in ("properties", "required"):
        if not node.get(key):
            node.pop(key, None)
    if "const" in node and "enum" not in node:
        node["enum"] = [node.pop("const")]
    if isinstance(node.get("type"), list) and "anyOf" not in node:
        node["anyOf"] = [{"type": name} for name in node.pop("type")]
    branches = node.get("anyOf")
    if isinstance(branches, list) and all(isinstance(branch, dict) for branch in branches):
        kept = [branch for branch in branches if branch.get("type") != "null"]
        if len(kept) < len(branches) or any(branch.get("nullable") for branch in kept):
            node["nullable"] = True
        node["anyOf"] = [{k: v for k, v in each.items() if k != "nullable"} for each in kept]
        if len(kept) == 1:
            node = node.pop("anyOf")[0] | node
    return node


def changes(written: Any, sent: Any, path: tuple[str, ...] = ()) -> Iterator[Change]:
    """Between two canonical schemas."""
    if written == sent:
        return
    if not isinstance(written, dict) or not isinstance(sent, dict):
        yield Change("replaces a schema", path)
        return
    before, after = written.get("properties", {}), sent.get("properties", {})
    for name, schema in before.items():
        if name in after:
            yield from changes(schema, after[name], (*path, name))
        else:
            yield Change("removes a parameter", (*path, name))
    for key in written | sent:
        old, new = written.get(key), sent.get(key)
        if key == "properties" or (key in written and key in sent and old == new):
            continue
        if key not in sent:
            yield Change(f"removes `{key}`", path)
        elif key not in written:
            yield Change(f"adds `{key}: {literal(new, 30)}`", path)
        elif key == "items":
            yield from changes(old, new, path)
        elif key in ("anyOf", "oneOf", "allOf") and len(written[key]) == len(sent[key]):
            for one, other in zip(written[key], sent[key], strict=True):
                yield from changes(one, other, path)
        else:
            yield Change(f"changes `{key}`", path)
