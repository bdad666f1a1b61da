"""Schemas in the dialects of Gemini, OpenAPI 3.0 and Docker's registry, as JSON Schema."""

from typing import Any

from pydantic.alias_generators import to_camel

from whichtool.schemas.walk import TYPES
from whichtool.schemas.walk import with_children as with_children
from whichtool.types.base import Json

JSON_TYPES = TYPES

_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")


def spell_nullable(schema: Json) -> Json:
    """JSON Schema has no `nullable`, so left as it is a validator would refuse the null."""
    if not isinstance(schema.get("nullable"), bool):
        return schema
    rest = {key: value for key, value in schema.items() if key != "nullable"}
    if not schema["nullable"]:
        return rest
    if rest.keys() & {"$ref", "allOf", "anyOf", "oneOf", "const"}:
        words: Json = {
            key: rest.pop(key) for key in ("title", "description", "default") if key in rest
        }
        return {"anyOf": [rest, {"type": "null"}], **words}
    if isinstance(rest.get("type"), str) and rest["type"] != "null":
        rest["type"] = [rest["type"], "null"]
    if isinstance(rest.get("enum"), list) and None not in rest["enum"]:
        rest["enum"] = [*rest["enum"], None]
    return rest


def spell_bounds(schema: Json) -> Json:
    """In OpenAPI 3.0 `exclusiveMinimum` is a switch on `minimum`; in JSON Schema it is a number."""
    schema = dict(schema)
    for switch, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(switch), bool) and schema.pop(switch) and bound in schema:
            schema[switch] = schema.pop(bound)
    return schema


def is_gemini(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type", schema.get("type_")) == "OBJECT"


def from_gemini(schema: Json) -> Json:
    """Gemini's schemas are protocol buffers: either key style, counts and enum values as text."""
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
    schema |= {key: _number(schema[key]) for key in _COUNTS if key in schema}
    if schema.get("type") in ("integer", "number") and isinstance(schema.get("enum"), list):
        schema["enum"] = [_number(value) for value in schema["enum"]]
    return spell_nullable(with_children(schema, from_gemini))


def _number(value: Any) -> Any:
    if isinstance(value, str) and any(character.isdigit() for character in value):
        for kind in (int, float):
            try:
                return kind(value)
            except ValueError:
                continue
    return value


def from_argument_list(arguments: list[Json]) -> Json:
    """Docker's `[{name, type, desc, optional}]`. An argument is required unless it says not."""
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
