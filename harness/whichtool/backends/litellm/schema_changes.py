"""Saying how the schema that a provider is sent differs from the one that was written.

Another spelling of the same schema is no change: an inlined `$ref`, `nullable` for a null
branch, an empty `required`.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from whichtool.text import literal
from whichtool.types.base import Json

_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DATA = ("enum", "const", "default", "examples", "example", "required", "dependentRequired")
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


def _rewrite(node: Any, change: Callable[[Json], Json]) -> Any:
    """Apply `change` to every subschema, innermost first."""
    if isinstance(node, list):
        return [_rewrite(item, change) for item in node]
    if not isinstance(node, dict):
        return node
    return change(_map_children(node, lambda child: _rewrite(child, change)))


def _map_children(node: Json, visit: Callable[[Any], Any]) -> Json:
    mapped = {}
    for key, value in node.items():
        if key in _BY_NAME and isinstance(value, dict):
            mapped[key] = {name: visit(child) for name, child in value.items()}
        else:
            mapped[key] = value if key in _DATA else visit(value)
    return mapped


class _CannotInline(Exception):
    pass


def inlined(schema: Json) -> Json:
    """With definitions in place of references; unchanged if they recur or multiply."""
    if "$defs" not in schema and "definitions" not in schema:
        return schema
    count = 0

    def visit(node: Any, within: tuple[str, ...]) -> Any:
        nonlocal count
        if isinstance(node, list):
            return [visit(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        own = _map_children(node, lambda child: visit(child, within))
        if not isinstance(ref := own.pop("$ref", None), str):
            return own
        count += 1
        home, _, name = ref.removeprefix("#/").partition("/")
        target = schema.get(home, {}).get(name) if home in ("$defs", "definitions") else None
        if not isinstance(target, dict) or ref in within or count > _MOST_INLINED:
            raise _CannotInline
        return visit(target, (*within, ref)) | own

    try:
        rest = {key: value for key, value in schema.items() if key not in ("$defs", "definitions")}
        return dict(visit(rest, ()))
    except (_CannotInline, RecursionError):
        return schema


def is_gemini(provider: str) -> bool:
    return provider.startswith(("gemini", "vertex_ai"))


def handed_over(schema: Json, provider: str) -> Json:
    """What litellm is given. Inlining for Gemini, it would lose a description beside a `$ref`."""
    return inlined(schema) if is_gemini(provider) else schema


def as_ollama_shows(schema: Json) -> Json:
    """The server drops these before it writes the prompt, which no preview can see."""
    return dict(
        _rewrite(schema, lambda node: {k: v for k, v in node.items() if k not in _LOST_IN_OLLAMA})
    )


def canonical(schema: Json) -> Json:
    return dict(_rewrite(inlined(schema), _one_spelling))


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
