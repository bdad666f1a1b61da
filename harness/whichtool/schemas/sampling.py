"""Seeded arguments that satisfy a tool's schema, drawn before any question is written.

A draw follows the common keywords and is then validated, so an unsupported keyword only costs
another draw and never yields an invalid sample. Where possible, values differ from each other and
from their defaults, so that a model that swaps two values, or omits one, does not pass.

The order of the calls to the random generator decides what a seed draws. Keep it when editing.
"""

from dataclasses import dataclass, field
from random import Random
from typing import Any

from whichtool.schemas import sample_values
from whichtool.schemas.sample_values import ValueKind, is_placeholder
from whichtool.schemas.validate import violations
from whichtool.schemas.walk import SchemaPath, resolve
from whichtool.types.base import Json
from whichtool.types.tool import Tool

_MAX_DRAWS = 30
_MAX_DEPTH = 8
_MAX_VALUES = 24
"""More would not fit in a question that a person might ask."""
_PAGING_PARAMETERS = {"page", "perpage", "pagesize", "cursor", "after", "offset", "pagetoken"}


@dataclass(frozen=True)
class SampledValue:
    """One scalar of a sample."""

    path: SchemaPath
    value: Any
    kind: ValueKind
    description: str = ""
    others: tuple[Any, ...] = ()
    """The other members of its enum."""

    @property
    def name(self) -> str:
        return next((step for step in reversed(self.path) if isinstance(step, str)), "")


@dataclass
class ArgumentSample:
    arguments: Json = field(default_factory=dict)
    values: list[SampledValue] = field(default_factory=list)
    """What a question has to state. Constants are left out, because the schema states them."""
    undrawn: dict[SchemaPath, list[str]] = field(default_factory=dict)
    """For the path of each object, its optional properties that were not drawn."""


class _DrawFailed(Exception):
    """This draw cannot be finished."""


def sample_arguments(tool: Tool, rng: Random, optional: int = 0) -> ArgumentSample | None:
    """Draw the required arguments and up to `optional` others. None if no draw was valid."""
    for attempt in range(_MAX_DRAWS):
        # Later draws vary the optional arguments, for rules such as `minProperties`.
        is_early = attempt < 10
        draw = _Draw(tool.parameters, rng, optional if is_early else attempt % 4, is_early)
        try:
            draw.sample.arguments = draw.draw(tool.parameters, ())
        except _DrawFailed:
            continue
        arguments = draw.sample.arguments
        if isinstance(arguments, dict) and not violations(tool.parameters, arguments):
            return draw.sample
    return None


class _Draw:
    """One attempt at drawing a tool's arguments."""

    def __init__(self, root: Json, rng: Random, optional: int, only_realistic: bool) -> None:
        """`only_realistic` leaves out optional arguments that have no realistic value."""
        self.root, self.rng = root, rng
        self.optional, self.only_realistic = optional, only_realistic
        self.sample = ArgumentSample()
        self.steps = 0

    def draw(self, written: Any, path: SchemaPath) -> Any:
        if len(path) > _MAX_DEPTH or len(self.sample.values) >= _MAX_VALUES:
            raise _DrawFailed
        schema = self.flatten(written)
        kind = self.type_of(schema, path)
        if "const" in schema:
            return schema["const"]
        if isinstance(members := schema.get("enum"), list) and members:
            return self.draw_enum_member(members, schema, path)
        if kind == "object":
            return self.draw_object(schema, path)
        if kind == "array":
            return self.draw_array(schema, path)
        return None if kind == "null" else self.draw_scalar(kind, schema, path)

    def flatten(self, schema: Any, depth: int = 0) -> Json:
        """Merge references and combinators into one schema, choosing among any alternatives."""
        self.steps += 1
        if depth > 2 * _MAX_DEPTH or self.steps > 2000 or schema is False:
            raise _DrawFailed
        if not isinstance(schema, dict):
            return {}
        parts = list(schema.get("allOf", []))
        if isinstance(schema.get("$ref"), str):
            parts.append(resolve(schema["$ref"], self.root))
        for key in ("anyOf", "oneOf"):
            if options := schema.get(key):
                not_null = [option for option in options if not _is_null(option)]
                parts.append(self.rng.choice(not_null or options))
        return _merge_schemas([*(self.flatten(part, depth + 1) for part in parts), schema])

    def type_of(self, schema: Json, path: SchemaPath) -> str:
        stated = schema.get("type")
        if isinstance(stated, list):
            return str(next((name for name in stated if name != "null"), "null"))
        if stated:
            return str(stated)
        if schema.get("properties") or not path:
            return "object"
        return "array" if "items" in schema else "string"

    def draw_object(self, schema: Json, path: SchemaPath) -> Json:
        declared = schema.get("properties", {})
        required = list(dict.fromkeys(schema.get("required", [])))
        undrawn = [name for name in declared if name not in required]
        usable = [
            name for name in undrawn if name.lower().replace("_", "") not in _PAGING_PARAMETERS
        ]
        count = self.optional if len(path) < 2 else 0
        if path and not required:
            count = max(count, 1)
        drawn = {name: self.draw(declared.get(name, {}), (*path, name)) for name in required}
        for name in self.rng.sample(usable, len(usable)):
            if len(drawn) >= len(required) + count:
                break
            values_before = len(self.sample.values)
            value = self.draw(declared[name], (*path, name))
            new = self.sample.values[values_before:]
            realistic = new and not any(is_placeholder(scalar.name, scalar.value) for scalar in new)
            if self.only_realistic and not realistic:
                del self.sample.values[values_before:]
            else:
                drawn[name] = value
        self.sample.undrawn[path] = [name for name in undrawn if name not in drawn]
        return {name: drawn[name] for name in (*declared, *required) if name in drawn}

    def draw_array(self, schema: Json, path: SchemaPath) -> list[Any]:
        item_schema = schema.get("items", {})
        fixed = schema.get("prefixItems") or (
            item_schema if isinstance(item_schema, list) else None
        )
        if fixed:
            return [self.draw(item, (*path, index)) for index, item in enumerate(fixed)]
        is_flat = self.type_of(self.flatten(item_schema), path) not in ("object", "array")
        count = max(int(schema.get("minItems", 0)), self.rng.randint(1, 2) if is_flat else 1)
        count = min(count, int(schema.get("maxItems", count)))
        if count > _MAX_VALUES:
            raise _DrawFailed
        if isinstance(item_schema, dict) and "description" in schema:
            item_schema = {"description": schema["description"], **item_schema}
        return [self.draw(item_schema, (*path, index)) for index in range(count)]

    def draw_enum_member(self, members: list[Any], schema: Json, path: SchemaPath) -> Any:
        if len(members) == 1:
            return members[0]
        scalars = [
            member for member in members if isinstance(member, str | int | float) and member != ""
        ]
        if not scalars:
            raise _DrawFailed
        distinct = [member for member in scalars if self.is_distinct(member, schema)]
        chosen = self.rng.choice(distinct or scalars)
        others = tuple(member for member in scalars if member != chosen)
        kind: ValueKind = "flag" if isinstance(chosen, bool) else "choice"
        self.sample.values.append(
            SampledValue(path, chosen, kind, schema.get("description", ""), others)
        )
        return chosen

    def draw_scalar(self, stated: str, schema: Json, path: SchemaPath) -> Any:
        name = SampledValue(path, None, "name").name
        value: Any = schema.get("default") is not True
        kind: ValueKind = "flag"
        for _ in range(8 if stated != "boolean" else 0):
            if stated == "string":
                value, kind = sample_values.draw_string(name, schema, self.rng)
            else:
                value = sample_values.draw_number(name, schema, self.rng, stated == "integer")
                kind = "number"
            if self.is_distinct(value, schema):
                break
        if value == "":
            raise _DrawFailed
        self.sample.values.append(SampledValue(path, value, kind, schema.get("description", "")))
        return value

    def is_distinct(self, value: Any, schema: Json) -> bool:
        return value != schema.get("default") and all(
            value != drawn.value for drawn in self.sample.values
        )


def _merge_schemas(schemas: list[Json]) -> Json:
    """Combine `properties` and `required`. For any other keyword, the last schema wins."""
    merged: Json = {}
    for schema in schemas:
        properties = dict(merged.get("properties", {}))
        for name, child in schema.get("properties", {}).items():
            properties[name] = {"allOf": [properties[name], child]} if name in properties else child
        required = [*merged.get("required", []), *schema.get("required", [])]
        merged |= schema | {"properties": properties, "required": required}
    return merged


def _is_null(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "null"
