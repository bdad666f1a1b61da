"""BFCL's schemas as JSON Schema, and its answers as whichtool's matchers.

An answer lists the allowed values of each argument, inside objects too, and `""` among them
lets it be left out. A schema is widened where it contradicts the answer: for a labelled scalar of
another type (mostly null), and where no labelled value fits it at all.
"""

import json
from typing import Any

from whichtool.sources.dialects import with_children
from whichtool.types.base import Json

_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
_KINDS = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


class CannotTake(Exception):
    """Why a case is left out."""


def json_schema(schema: Json) -> Json:
    schema = with_children(schema, json_schema)
    kind = schema.get("type")
    if kind == "any":
        del schema["type"]
    elif kind in _TYPES:
        schema["type"] = _TYPES[kind]
    elif kind is not None and kind not in _KINDS.values():
        raise CannotTake(f'it uses the type "{kind}", which is not one of Python\'s')
    if "enum" in schema and not any(_has_type(each, schema) for each in schema["enum"]):
        _mend_enum(schema)
    return schema


def _mend_enum(schema: Json) -> None:
    """No value satisfies an enum of words on a list, or of `"1"` and `"2"` on an integer."""
    if schema["type"] == "array":
        schema["items"] = schema.get("items", {}) | {"enum": schema.pop("enum")}
        return
    schema["enum"] = [_parsed(each, schema) for each in schema["enum"]]
    for each in schema["enum"]:
        _allow_type(each, schema)


def _parsed(text: Any, schema: Json) -> Any:
    try:
        value = json.loads(str(text).lower())
    except ValueError:
        return text
    return value if _has_type(value, schema) else text


def expected_call(call: Json, schemas: dict[str, Json]) -> Json:
    """One labelled call. It widens the tool's schema in place if it must."""
    ((name, answer),) = call.items()
    if name not in schemas:
        raise CannotTake(f'its answer calls "{name}", which it does not offer')
    schema = schemas[name]
    declared, required = schema.get("properties", {}), schema.get("required", [])
    for key in [*required, *answer]:
        if not answer.get(key):
            raise CannotTake(f'its answer allows no value for "{key}", so no reply can pass')
        if key not in declared and "" not in answer[key]:
            raise CannotTake(f'its answer needs "{key}", which {name} does not take')
    args = {
        _key(key): _choice(values, declared[key], key in required)
        for key, values in answer.items()
        if key in declared
    }
    # `extra_args: forbid` lets an unlisted argument through at its default, and BFCL does not.
    for key, each in declared.items():
        if key not in answer and "default" in each:
            args[_key(key)] = {"$absent": True}
    return {"tool": name, "args": args}


def _key(key: str) -> str:
    return f"${key}" if key.startswith("$") else key


def _choice(values: list[Any], schema: Json, required: bool) -> Any:
    optional = "" in values and not required
    allowed = [value for value in values if value != ""]
    if "" in values:
        # BFCL also takes the marker as a value: the empty text, or the empty list.
        allowed += [""] if schema.get("type") == "string" and "enum" not in schema else []
        allowed += [[]] if schema.get("type") == "array" else []
    if not allowed and not optional:
        allowed = [""]
    for value in allowed:
        if not isinstance(value, list | dict) and not _has_type(value, schema):
            _widen(value, schema)
    if not optional and not any(_fits(value, schema) for value in allowed):
        _widen(allowed[0], schema)
    matchers = [_matcher(value, schema) for value in allowed]
    matchers = list({json.dumps(each): each for each in matchers}.values())
    if not matchers:
        return {"$absent": True}
    matcher = matchers[0] if len(matchers) == 1 else {"$one_of": matchers}
    return {"$optional": matcher} if optional else matcher


def _matcher(value: Any, schema: Json) -> Any:
    if isinstance(value, list):
        return [_matcher(each, schema.get("items", {})) for each in value]
    if not isinstance(value, dict):
        return value
    declared, required = schema.get("properties", {}), schema.get("required", [])
    return {
        _key(key): _choice(
            each if isinstance(each, list) and each else [each],
            declared.get(key, {}),
            key in required,
        )
        for key, each in value.items()
    }


def _types(schema: Json) -> list[str]:
    kind = schema.get("type", list(_KINDS.values()))
    return [kind] if isinstance(kind, str) else kind


def _has_type(value: Any, schema: Json) -> bool:
    kind, kinds = _KINDS[type(value)], _types(schema)
    return kind in kinds or (kind == "integer" and "number" in kinds)


def _allow_type(value: Any, schema: Json) -> None:
    if not _has_type(value, schema):
        schema["type"] = [*_types(schema), _KINDS[type(value)]]


def _fits(value: Any, schema: Json) -> bool:
    """Objects are left to `_choice`, which meets each of their keys in turn."""
    items = value if isinstance(value, list) else []
    return (
        _has_type(value, schema)
        and value in schema.get("enum", [value])
        and all(_fits(each, schema.get("items", {})) for each in items)
    )


def _widen(value: Any, schema: Json) -> None:
    _allow_type(value, schema)
    if value not in schema.get("enum", [value]):
        schema["enum"] = [*schema["enum"], value]
    for each in value if isinstance(value, list) else []:
        _widen(each, schema.get("items", {}))
