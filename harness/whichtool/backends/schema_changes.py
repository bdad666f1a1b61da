"""Describing how the schema that a provider is sent differs from the one that the user wrote.

An equivalent form of the same schema is not a change. Examples are an inlined `$ref`, `nullable` in
place of a null branch, and an empty `required`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from whichtool.schemas.walk import map_schema, resolve
from whichtool.types.base import Json
from whichtool.util.text import literal

_IGNORED_KEYS = ("$schema", "$defs", "definitions", "$comment", "propertyOrdering")
_LOST_IN_OLLAMA = frozenset(
    {"format", "pattern", "default", "additionalProperties", "multipleOf", "uniqueItems"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
    | {"minLength", "maxLength", "minItems", "maxItems"}
)
_MAX_INLINED_REFS = 500


class SchemaChange(NamedTuple):
    what: str
    path: tuple[str, ...]


class _CannotInline(Exception):
    pass


def inline_refs(schema: Json) -> Json:
    """Replace references by their definitions, unless they are recursive or too many."""
    if "$defs" not in schema and "definitions" not in schema:
        return schema
    count = 0

    def expand(node: Json) -> Json:
        nonlocal count
        if "$ref" not in node:
            return node
        count += 1
        target = resolve(node.pop("$ref"), schema)
        if not isinstance(target, dict) or count > _MAX_INLINED_REFS:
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
    """Remove the keywords that Ollama drops inside the server, where no dry run can see it."""
    return map_schema(schema, lambda node: {k: node[k] for k in node if k not in _LOST_IN_OLLAMA})


def canonical_schema(schema: Json) -> Json:
    return {"type": "object"} | map_schema(inline_refs(schema), _canonical_node)


def _canonical_node(node: Json) -> Json:
    node = {key: value for key, value in node.items() if key not in _IGNORED_KEYS}
    for key in ("properties", "required"):
        if not node.get(key):
            node.pop(key, None)
    if "const" in node and "enum" not in node:
        node["enum"] = [node.pop("const")]
    if isinstance(node.get("type"), list) and "anyOf" not in node:
        node["anyOf"] = [{"type": name} for name in node.pop("type")]
    branches = node.get("anyOf")
    if isinstance(branches, list) and all(isinstance(branch, dict) for branch in branches):
        non_null = [branch for branch in branches if branch.get("type") != "null"]
        if len(non_null) < len(branches) or any(branch.get("nullable") for branch in non_null):
            node["nullable"] = True
        node["anyOf"] = [
            {k: v for k, v in branch.items() if k != "nullable"} for branch in non_null
        ]
        if len(non_null) == 1:
            node = node.pop("anyOf")[0] | node
    return node


def diff_schemas(written: Any, sent: Any, path: tuple[str, ...] = ()) -> Iterator[SchemaChange]:
    """Yield the differences between two canonical schemas."""
    if written == sent:
        return
    if not isinstance(written, dict) or not isinstance(sent, dict):
        yield SchemaChange("replaces a schema", path)
        return
    sent_properties = sent.get("properties", {})
    for name, schema in written.get("properties", {}).items():
        if name in sent_properties:
            yield from diff_schemas(schema, sent_properties[name], (*path, name))
        else:
            yield SchemaChange("removes a parameter", (*path, name))
    for key in written | sent:
        if key != "properties":
            yield from _diff_keyword(key, written, sent, path)


def _diff_keyword(
    key: str, written: Json, sent: Json, path: tuple[str, ...]
) -> Iterator[SchemaChange]:
    if key not in sent:
        yield SchemaChange(f"removes `{key}`", path)
    elif key not in written:
        yield SchemaChange(f"adds `{key}: {literal(sent[key], 30)}`", path)
    elif written[key] == sent[key]:
        return
    elif key == "items":
        yield from diff_schemas(written[key], sent[key], path)
    elif key in ("anyOf", "oneOf", "allOf") and len(written[key]) == len(sent[key]):
        for written_branch, sent_branch in zip(written[key], sent[key], strict=True):
            yield from diff_schemas(written_branch, sent_branch, path)
    else:
        yield SchemaChange(f"changes `{key}`", path)
