"""Converting the schema dialects of Gemini, OpenAPI 3.0 and Docker's registry to JSON Schema."""

from typing import Any

from pydantic.alias_generators import to_camel

from whichtool.schemas.walk import with_children
from whichtool.types.base import Json

_COUNT_KEYWORDS = (
    "minItems",
    "maxItems",
    "minLength",
    "maxLength",
    "minProperties",
    "maxProperties",
)


def convert_nullable(schema: Json) -> Json:
    """Express `nullable` in JSON Schema, whose validators ignore it and would reject null."""
    if not isinstance(schema.get("nullable"), bool):
        return schema
    rest = {key: value for key, value in schema.items() if key != "nullable"}
    if not schema["nullable"]:
        return rest
    if rest.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const"}:
        annotations: Json = {
            key: rest.pop(key) for key in ("title", "description", "default") if key in rest
        }
        return {"anyOf": [rest, {"type": "null"}], **annotations}
    if isinstance(rest.get("type"), str) and rest["type"] != "null":
        rest["type"] = [rest["type"], "null"]
    if isinstance(rest.get("enum"), list) and None not in rest["enum"]:
        rest["enum"] = [*rest["enum"], None]
    return rest


def convert_exclusive_bounds(schema: Json) -> Json:
    """In OpenAPI 3.0 `exclusiveMinimum` is a flag on `minimum`; in JSON Schema it is a number."""
    schema = dict(schema)
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(flag), bool) and schema.pop(flag) and bound in schema:
            schema[flag] = schema.pop(bound)
    return schema


def is_gemini_schema(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type", schema.get("type_")) == "OBJECT"


def from_gemini(schema: Json) -> Json:
    """Convert a Gemini schema.

    It is a protocol buffer, so its keys may be in camel or snake case, and its counts and enum
    values may be strings.
    """
    names = {"type_": "type", "format_": "format", "ref": "$ref", "defs": "$defs"}
    schema = {
        names.get(key) or (to_camel(key) if "_" in key else key): value
        for key, value in schema.items()
        if value is not None and value != "TYPE_UNSPECIFIED"
    }
    if isinstance(schema.get("type"), str):
        schema["type"] = schema["type"].lower()
    if isinstance(schema.get("$ref"), str):
        schema["$ref"] = schema["$ref"].replace("#/defs/", "#/$defs/")
    schema |= {key: _as_number(schema[key]) for key in _COUNT_KEYWORDS if key in schema}
    if schema.get("type") in ("integer", "number") and isinstance(schema.get("enum"), list):
        schema["enum"] = [_as_number(value) for value in schema["enum"]]
    return convert_nullable(with_children(schema, from_gemini))


def _as_number(value: Any) -> Any:
    if isinstance(value, str) and any(character.isdigit() for character in value):
        for kind in (int, float):
            try:
                return kind(value)
            except ValueError:
                continue
    return value


def from_argument_list(arguments: list[Json]) -> Json:
    """Convert Docker's `[{name, type, desc, optional}]`. Arguments are required by default."""
    properties, required = {}, []
    for argument in arguments:
        properties[argument["name"]] = {
            "description" if key == "desc" else key: value
            for key, value in argument.items()
            if key not in ("name", "optional", "required") and (key, value) != ("type", "")
        }
        if argument.get("required", not argument.get("optional")):
            required.append(argument["name"])
    return {"type": "object", "properties": properties} | (
        {"required": required} if required else {}
    )
