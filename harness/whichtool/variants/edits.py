"""The steps that change one tool's descriptions or schema, and the helpers that they share."""

import json
from collections.abc import Callable
from typing import Any

from whichtool.schemas.rename import pointer
from whichtool.schemas.walk import COMBINATORS, json_type, map_schema, pointer_steps, resolve
from whichtool.types.base import Json
from whichtool.types.tool import WHEN_TO_USE_KEY, Tool
from whichtool.util.text import first_sentence, name_in_words

BOUNDS = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("multipleOf", "minLength", "maxLength", "minItems", "maxItems"),
    *("minProperties", "maxProperties"),
}
_STRUCTURE = {
    *("properties", "required", "items", "prefixItems"),
    *("$ref", "$defs", "definitions", "$schema", "$anchor"),
    *COMBINATORS,
}


def without(*keywords: str) -> Callable[[Json], Json]:
    return lambda schema: {key: value for key, value in schema.items() if key not in keywords}


def _with(tool: Tool, **changes: Any) -> Tool:
    return tool.model_copy(update=changes)


def _described(tool: Tool, description: str) -> Tool:
    """Replace the whole description, including the part that a host would add to a skill's."""
    return _with(tool, description=description, metadata=without(WHEN_TO_USE_KEY)(tool.metadata))


def no_param_descriptions(tool: Tool) -> Tool:
    return _with(tool, parameters=map_schema(tool.parameters, without("description")))


def first_sentences(tool: Tool) -> Tool:
    def cut(schema: Json) -> Json:
        if "description" in schema:
            schema["description"] = first_sentence(schema["description"])
        return schema

    parameters = map_schema(tool.parameters, cut)
    return _described(_with(tool, parameters=parameters), first_sentence(tool.description))


def loosen(tool: Tool, change: Callable[[Json], Json]) -> Tool:
    """Remove constraints with `change`, without making the schema reject anything that it accepted.

    Under `not` and `if`, fewer constraints would reject more, so those are left alone. `oneOf`
    becomes `anyOf`, because alternatives that differed only in their constraints now overlap.
    """
    conditions = ("not", "if")
    if map_schema(tool.parameters, change, conditions) == tool.parameters:
        return tool

    return _with(tool, parameters=with_any_of(tool.parameters, change, conditions))


def with_any_of(schema: Json, change: Callable[[Json], Json], skip: tuple[str, ...] = ()) -> Json:
    """Apply `change` at every depth, and replace `oneOf` with `anyOf`."""

    def changed(subschema: Json) -> Json:
        if "oneOf" in subschema and "anyOf" not in subschema:
            subschema = {
                "anyOf" if key == "oneOf" else key: value for key, value in subschema.items()
            }
        return change(subschema)

    return repair_references(map_schema(schema, changed, skip))


def repair_references(root: Json) -> Json:
    """Update subschema `$ref` whose target moved into `anyOf`, and drop those with no target."""
    return map_schema(root, lambda subschema: _repair_reference(subschema, root))


def _repair_reference(schema: Json, root: Json) -> Json:
    reference = schema.get("$ref", "")
    if not reference.startswith("#/") or resolve(reference, root) is not None:
        return schema
    moved = pointer(["anyOf" if step == "oneOf" else step for step in pointer_steps(reference)])
    return without("$ref")(schema) if resolve(moved, root) is None else schema | {"$ref": moved}


def _allowed_values(schema: Json) -> list[Any]:
    return list(schema.get("enum", [schema["const"]] if "const" in schema else []))


def _no_enum(schema: Json) -> Json:
    kinds = {
        "integer" if type(value) is int else json_type(value) for value in _allowed_values(schema)
    }
    if len(kinds) == 1:
        # The enum may be all that implied the type, and the type should not be lost with it.
        schema.setdefault("type", kinds.pop())
    return without("enum", "const")(schema)


def _enum_in_prose(schema: Json) -> Json:
    if options := _allowed_values(schema):
        listed = ", ".join(json.dumps(option, ensure_ascii=False) for option in options)
        before = schema.get("description", "").rstrip()
        stop = "." if before[-1:].isalnum() else ""
        schema["description"] = f"{before}{stop} One of: {listed}.".lstrip()
    return _no_enum(schema)


def _names_only(schema: Json) -> Json:
    kept = {key: value for key, value in schema.items() if key in _STRUCTURE}
    for keyword in (*COMBINATORS, "items", "prefixItems"):
        inner = kept.get(keyword)
        if not (any(inner) if isinstance(inner, list) else inner):
            kept.pop(keyword, None)
    if schema.get("additionalProperties", False) is not False:
        kept["additionalProperties"] = schema["additionalProperties"] or True
    return kept


def untyped(tool: Tool) -> Tool:
    return _with(tool, parameters={"type": "object"} | loosen(tool, _names_only).parameters)


def vague(tool: Tool) -> Tool:
    return _described(no_param_descriptions(tool), name_in_words(tool.name))


def no_descriptions(tool: Tool) -> Tool:
    return _described(no_param_descriptions(tool), "")


def no_enums(tool: Tool) -> Tool:
    return loosen(tool, _no_enum)


def enums_in_prose(tool: Tool) -> Tool:
    return loosen(tool, _enum_in_prose)


def no_formats(tool: Tool) -> Tool:
    return loosen(tool, without(*BOUNDS, "format", "pattern"))
