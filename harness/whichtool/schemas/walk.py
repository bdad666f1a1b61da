"""Traversing a JSON Schema.

Keywords are distinguished from property names by their position, so a parameter that is called
`enum` is treated as a parameter.
"""

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import Any
from urllib.parse import unquote

from whichtool.types.base import Json

SchemaPath = tuple[str | int, ...]

NAMED_SUBSCHEMAS = {
    *("properties", "patternProperties", "$defs", "definitions"),
    *("dependentSchemas", "dependencies"),
}
TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
COMBINATORS = ("allOf", "anyOf", "oneOf")
_BRANCHING = frozenset({*COMBINATORS, "$ref", "then", "else"})
_SAME_VALUE = {*COMBINATORS, "if", "then", "else", "not", "dependentSchemas", "dependencies"}
_UNNAMED_SUBSCHEMAS = {
    *COMBINATORS,
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("not", "if", "then", "else", "contentSchema"),
}


class _Missing:
    def __repr__(self) -> str:
        return "MISSING"


MISSING: Any = _Missing()
"""No value at all, which is not the same as null."""


def children(schema: Json) -> Iterator[tuple[SchemaPath, Json]]:
    for keyword, value in schema.items():
        found: list[tuple[SchemaPath, Any]]
        if keyword in NAMED_SUBSCHEMAS and isinstance(value, dict):
            found = [((keyword, name), child) for name, child in value.items()]
        elif keyword in _UNNAMED_SUBSCHEMAS and isinstance(value, list):
            found = [((keyword, index), child) for index, child in enumerate(value)]
        elif keyword in _UNNAMED_SUBSCHEMAS:
            found = [((keyword,), value)]
        else:
            continue
        yield from ((step, child) for step, child in found if isinstance(child, dict))


def subschemas(schema: Json) -> Iterator[tuple[SchemaPath, Json]]:
    """The schema and every schema inside it, outermost first. References are not followed."""
    return ((path, node) for path, _, node, _ in nodes(schema))


def nodes(
    schema: Json, path: SchemaPath = (), label: str = "", owner: Json | None = None
) -> Iterator[tuple[SchemaPath, str, Json, Json]]:
    """Every subschema as (path, label, subschema, owner).

    The label names the value that the subschema describes, such as `stops[].station`. The owner is
    the outermost schema of that value, which differs from the subschema inside an `anyOf`.
    """
    owner = schema if owner is None else owner
    yield path, label, schema, owner
    for step, child in children(schema):
        if step[0] in _SAME_VALUE:
            yield from nodes(child, path + step, label, owner)
        else:
            inner = {"properties": f"{label}.{step[-1]}", "$defs": step[-1], "items": f"{label}[]"}
            name = inner.get(str(step[0]).replace("definitions", "$defs"), f"{label}.*")
            yield from nodes(child, path + step, str(name).removeprefix("."))


def with_children(schema: Json, change: Callable[[Json], Json], skip: tuple[str, ...] = ()) -> Json:
    """A copy with `change` applied one level down, except under the keywords in `skip`."""
    copy = {k: v.copy() if isinstance(v, dict | list) else v for k, v in schema.items()}
    for step, child in children(schema):
        holder: Any = copy if len(step) == 1 else copy[str(step[0])]
        holder[step[-1]] = deepcopy(child) if step[0] in skip else change(child)
    return copy


def map_schema(schema: Json, change: Callable[[Json], Json], skip: tuple[str, ...] = ()) -> Json:
    """A copy with `change` applied at every depth, innermost first, except under `skip`."""
    return change(with_children(schema, lambda child: map_schema(child, change, skip), skip))


def pointer_steps(reference: str) -> list[str]:
    parts = unquote(reference).split("/")[1:]
    return [part.replace("~1", "/").replace("~0", "~") for part in parts]


def resolve(reference: object, root: Json) -> Any:
    """What a local reference points at, or None."""
    if not isinstance(reference, str) or not reference.startswith("#"):
        return None
    if reference[1:2] not in ("", "/"):
        return next((s for _, s in subschemas(root) if s.get("$anchor") == reference[1:]), None)
    target: Any = root
    for step in pointer_steps(reference):
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = target.get(step) if isinstance(target, dict) else None
    return target


def branches(schema: Any, root: Json) -> list[Json]:
    """Every schema that may describe the same value, through references and combinators."""
    if isinstance(schema, dict) and _BRANCHING.isdisjoint(schema):
        return [schema]
    found: dict[int, Json] = {}
    queue = [schema]
    for candidate in queue:
        if isinstance(candidate, dict) and id(candidate) not in found:
            found[id(candidate)] = candidate
            queue += [
                resolve(candidate.get("$ref"), root),
                candidate.get("then"),
                candidate.get("else"),
            ]
            for keyword in COMBINATORS:
                queue += candidate[keyword] if isinstance(candidate.get(keyword), list) else []
    return list(found.values())


def _any_of(schemas: list[Any]) -> Json:
    usable = [schema for schema in schemas if isinstance(schema, dict)]
    return usable[0] if len(usable) == 1 else {"anyOf": usable} if usable else {}


def properties(schema: Any, root: Json) -> dict[str, Json]:
    """The declared members of an object, from all its branches."""
    declared: dict[str, list[Any]] = {}
    for branch in branches(schema, root):
        if isinstance(members := branch.get("properties"), dict):
            for name, child in members.items():
                declared.setdefault(name, []).append(child)
    return {name: _any_of(schemas) for name, schemas in declared.items()}


def member_schema(schema: Any, root: Json, step: str | int) -> Json:
    """The schema of one key of an object, or of one index of a list."""
    if isinstance(step, str) and step in (declared := properties(schema, root)):
        return declared[step]
    found = []
    for branch in branches(schema, root):
        if isinstance(step, str):
            found.append(branch.get("additionalProperties"))
            continue
        leading = branch.get("prefixItems", branch.get("items"))
        fixed = leading if isinstance(leading, list) else []
        found.append(fixed[step] if step < len(fixed) else branch.get("items"))
    return _any_of(found)


def default_of(schema: Any, root: Json) -> Any:
    """The declared default; MISSING if there is none, or if branches disagree."""
    if isinstance(schema, dict) and "default" in schema:
        return schema["default"]
    defaults = [branch["default"] for branch in branches(schema, root) if "default" in branch]
    return defaults[0] if defaults and all(d == defaults[0] for d in defaults) else MISSING


def json_type(value: object) -> str:
    if value is None:
        return "null"
    kinds = {bool: "boolean", int: "number", float: "number", str: "string", list: "array"}
    return kinds.get(type(value), "object")


def types_of(schema: Any, root: Json) -> set[str]:
    """The JSON types that the schema names or its enum implies, `integer` as `number`."""
    found: set[str] = set()
    for branch in branches(schema, root):
        named = branch.get("type")
        if named is not None:
            found.update(map(str, named if isinstance(named, list) else [named]))
        elif isinstance(branch.get("enum"), list):
            found.update(map(json_type, branch["enum"]))
    return {"number" if kind == "integer" else kind for kind in found}


def accepts_argument(root: Json, name: str) -> bool:
    """Whether a top-level argument is declared, or the schema explicitly allows others."""
    return any(
        name in branch.get("properties", ())
        or name in branch.get("required", ())
        or branch.get("additionalProperties", False) is not False
        or branch.get("unevaluatedProperties", False) is not False
        or any(_matches(pattern, name) for pattern in branch.get("patternProperties", ()))
        for branch in branches(root, root)
    )


def _matches(pattern: str, name: str) -> bool:
    import jsonschema_rs

    return jsonschema_rs.is_valid({"pattern": pattern}, name)


def path_text(path: SchemaPath) -> str:
    """A path as users write it, such as `items[0].sku`."""
    joined = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return re.sub(r"^\.", "", joined)
