"""Seeded arguments that satisfy a tool's schema, drawn before any question is written.

A draw follows the common keywords and is then validated, so a keyword that it ignores costs
another draw and never yields an invalid sample. Values differ from each other and from their
defaults where they can: a model that mixes two up, or leaves one out, must not pass.
"""

from dataclasses import dataclass, field
from random import Random
from typing import Any

from whichtool.schemas import sample_values as values
from whichtool.schemas.sample_values import Kind, is_placeholder
from whichtool.schemas.validate import violations
from whichtool.schemas.walk import Path, resolve
from whichtool.types.base import Json
from whichtool.types.tool import Tool

_DRAWS = 30
_DEEPEST = 8
_MOST_VALUES = 24
"""More would not fit in a question that a person might ask."""
_PAGING = {"page", "perpage", "pagesize", "cursor", "after", "offset", "pagetoken"}


@dataclass(frozen=True)
class Value:
    """One scalar of a sample."""

    path: Path
    value: Any
    kind: Kind
    description: str = ""
    others: tuple[Any, ...] = ()
    """The other members of its enum."""

    @property
    def name(self) -> str:
        return next((step for step in reversed(self.path) if isinstance(step, str)), "")


@dataclass
class Sample:
    arguments: Json = field(default_factory=dict)
    values: list[Value] = field(default_factory=list)
    """What a question has to state. Constants are left out, because the schema states them."""
    undrawn: dict[Path, list[str]] = field(default_factory=dict)
    """By object, the optional properties that were not drawn."""


class _DeadEnd(Exception):
    """This draw cannot be finished."""


def sample(tool: Tool, rng: Random, optional: int = 0) -> Sample | None:
    """The required arguments and up to `optional` others. None if no valid draw was found."""
    for attempt in range(_DRAWS):
        # Later draws vary the optional arguments, for rules such as `minProperties`.
        draw = _Draw(tool.parameters, rng, optional if attempt < 10 else attempt % 4, attempt < 10)
        try:
            draw.sample.arguments = draw.value(tool.parameters, ())
        except _DeadEnd:
            continue
        arguments = draw.sample.arguments
        if isinstance(arguments, dict) and not violations(tool.parameters, arguments):
            return draw.sample
    return None


class _Draw:
    def __init__(self, root: Json, rng: Random, optional: int, only_realistic: bool) -> None:
        """`only_realistic` leaves out optional arguments that have no realistic value."""
        self.root, self.rng = root, rng
        self.optional, self.only_realistic = optional, only_realistic
        self.sample = Sample()
        self.steps = 0

    def value(self, written: Any, path: Path) -> Any:
        if len(path) > _DEEPEST or len(self.sample.values) >= _MOST_VALUES:
            raise _DeadEnd
        schema = self.flat(written)
        kind = self.type_of(schema, path)
        if "const" in schema:
            return schema["const"]
        if isinstance(members := schema.get("enum"), list) and members:
            return self.member(members, schema, path)
        if kind == "object":
            return self.mapping(schema, path)
        if kind == "array":
            return self.items(schema, path)
        return None if kind == "null" else self.scalar(kind, schema, path)

    def flat(self, schema: Any, depth: int = 0) -> Json:
        """One schema without references and combinators, taking one of any alternatives."""
        self.steps += 1
        if depth > 2 * _DEEPEST or self.steps > 2000 or schema is False:
            raise _DeadEnd
        if not isinstance(schema, dict):
            return {}
        parts = list(schema.get("allOf", []))
        if isinstance(schema.get("$ref"), str):
            parts.append(resolve(schema["$ref"], self.root))
        for key in ("anyOf", "oneOf"):
            if options := schema.get(key):
                parts.append(self.rng.choice([o for o in options if not _is_null(o)] or options))
        merged: Json = {}
        for part in (*(self.flat(part, depth + 1) for part in parts), schema):
            properties = dict(merged.get("properties", {}))
            for name, child in part.get("properties", {}).items():
                properties[name] = (
                    {"allOf": [properties[name], child]} if name in properties else child
                )
            required = [*merged.get("required", []), *part.get("required", [])]
            merged |= part | {"properties": properties, "required": required}
        return merged

    def type_of(self, schema: Json, path: Path) -> str:
        stated = schema.get("type")
        if isinstance(stated, list):
            return str(next((each for each in stated if each != "null"), "null"))
        if stated:
            return str(stated)
        if schema.get("properties") or not path:
            return "object"
        return "array" if "items" in schema else "string"

    def mapping(self, schema: Json, path: Path) -> Json:
        declared = schema.get("properties", {})
        required = list(dict.fromkeys(schema.get("required", [])))
        undrawn = [name for name in declared if name not in required]
        usable = [name for name in undrawn if name.lower().replace("_", "") not in _PAGING]
        count = self.optional if len(path) < 2 else 0
        if path and not required:
            count = max(count, 1)
        drawn = {name: self.value(declared.get(name, {}), (*path, name)) for name in required}
        for name in self.rng.sample(usable, len(usable)):
            if len(drawn) >= len(required) + count:
                break
            mark = len(self.sample.values)
            value = self.value(declared[name], (*path, name))
            new = self.sample.values[mark:]
            realistic = new and not any(is_placeholder(v.name, v.value) for v in new)
            if self.only_realistic and not realistic:
                del self.sample.values[mark:]
            else:
                drawn[name] = value
        self.sample.undrawn[path] = [name for name in undrawn if name not in drawn]
        return {name: drawn[name] for name in (*declared, *required) if name in drawn}

    def items(self, schema: Json, path: Path) -> list[Any]:
        each = schema.get("items", {})
        fixed = schema.get("prefixItems") or (each if isinstance(each, list) else None)
        if fixed:
            return [self.value(item, (*path, index)) for index, item in enumerate(fixed)]
        is_flat = self.type_of(self.flat(each), path) not in ("object", "array")
        count = max(int(schema.get("minItems", 0)), self.rng.randint(1, 2) if is_flat else 1)
        count = min(count, int(schema.get("maxItems", count)))
        if count > _MOST_VALUES:
            raise _DeadEnd
        if isinstance(each, dict) and "description" in schema:
            each = {"description": schema["description"], **each}
        return [self.value(each, (*path, index)) for index in range(count)]

    def member(self, members: list[Any], schema: Json, path: Path) -> Any:
        if len(members) == 1:
            return members[0]
        scalars = [m for m in members if isinstance(m, str | int | float) and m != ""]
        if not scalars:
            raise _DeadEnd
        chosen = self.rng.choice([m for m in scalars if self.is_distinct(m, schema)] or scalars)
        others = tuple(member for member in scalars if member != chosen)
        kind: Kind = "flag" if isinstance(chosen, bool) else "choice"
        self.sample.values.append(Value(path, chosen, kind, schema.get("description", ""), others))
        return chosen

    def scalar(self, stated: str, schema: Json, path: Path) -> Any:
        name = Value(path, None, "name").name
        value: Any = schema.get("default") is not True
        kind: Kind = "flag"
        for _ in range(8 if stated != "boolean" else 0):
            if stated == "string":
                value, kind = values.string(name, schema, self.rng)
            else:
                value, kind = values.number(name, schema, self.rng, stated == "integer"), "number"
            if self.is_distinct(value, schema):
                break
        if value == "":
            raise _DeadEnd
        self.sample.values.append(Value(path, value, kind, schema.get("description", "")))
        return value

    def is_distinct(self, value: Any, schema: Json) -> bool:
        return value != schema.get("default") and all(value != v.value for v in self.sample.values)


def _is_null(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "null"
