"""Renaming parameters at every depth, in a schema and in the values that it describes."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from whichtool.schemas.walk import (
    NAMED_SUBSCHEMAS,
    map_schema,
    member_schema,
    pointer_steps,
    properties,
    subschemas,
)
from whichtool.types.base import Json


def parameter_names(schema: Json) -> list[str]:
    names = (
        name
        for _, node in subschemas(schema)
        for name in (*node.get("properties", ()), *node.get("required", ()))
    )
    return list(dict.fromkeys(names))


def rename_value(value: Any, schema: Any, root: Json, names: Mapping[str, str]) -> Any:
    """Rename the keys that `schema` declares. The keys of a free-form object are data.

    A key that is not declared but equals a new name is marked, so that a model which guesses
    a name that it was never shown gets no credit for it.
    """
    if isinstance(value, list):
        return [
            rename_value(v, member_schema(schema, root, i), root, names)
            for i, v in enumerate(value)
        ]
    if not isinstance(value, dict):
        return value
    required = schema.get("required", ()) if isinstance(schema, dict) else ()
    declared = {key: names.get(key, key) for key in (*properties(schema, root), *required)}
    return {
        declared.get(key, f"{key} (not offered)" if key in declared.values() else key): (
            rename_value(item, member_schema(schema, root, key), root, names)
        )
        for key, item in value.items()
    }


def rename_parameters(root: Json, names: Mapping[str, str]) -> Json:
    def rename_examples(schema: Json) -> Json:
        for keyword in schema.keys() & {"default", "const", "example"}:
            schema[keyword] = rename_value(schema[keyword], schema, root, names)
        for keyword in schema.keys() & {"enum", "examples"}:
            if isinstance(schema[keyword], list):
                schema[keyword] = [rename_value(v, schema, root, names) for v in schema[keyword]]
        return schema

    def rename_list(value: Any) -> Any:
        return [names.get(name, name) for name in value] if isinstance(value, list) else value

    def rename_keys(schema: Json) -> Json:
        keyed = {"properties", "dependentRequired", "dependentSchemas", "dependencies"}
        for keyword in schema.keys() & keyed:
            schema[keyword] = {names.get(k, k): rename_list(v) for k, v in schema[keyword].items()}
        if "required" in schema:
            schema["required"] = rename_list(schema["required"])
        if str(schema.get("$ref")).startswith("#/"):
            schema["$ref"] = _rename_pointer(schema["$ref"], names)
        return schema

    return map_schema(map_schema(root, rename_examples), rename_keys)


def _rename_pointer(reference: str, names: Mapping[str, str]) -> str:
    steps, holder = [], None
    for step in pointer_steps(reference):
        steps.append(names.get(step, step) if holder == "properties" else step)
        holder = step if holder is None and step in NAMED_SUBSCHEMAS else None
    return pointer(steps)


def pointer(steps: list[str]) -> str:
    escaped = (quote(step.replace("~", "~0").replace("/", "~1"), safe="$") for step in steps)
    return "/".join(["#", *escaped])
