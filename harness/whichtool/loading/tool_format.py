"""Reading whichtool's own format for tools and rewrites, and catching common YAML mistakes."""

from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from whichtool.loading.validation import CUT_AT_COMMA, Diagnostics, parse_model
from whichtool.schemas.validate import TYPES, schema_faults
from whichtool.schemas.walk import branches, children, member_schema, properties, subschemas
from whichtool.types.base import Json
from whichtool.types.tool import Rewrite, Tool
from whichtool.util.document import Document, Where
from whichtool.util.errors import did_you_mean
from whichtool.util.text import literal
from whichtool.variants.rewrites import patch_tool

_KEYWORDS = (
    *("type", "properties", "required", "description", "enum", "default", "format", "items"),
    *("pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
    *("additionalProperties", "anyOf", "oneOf", "allOf", "const", "title", "examples"),
    *("example", "minProperties", "maxProperties", "patternProperties", "$defs", "$ref"),
)


def read_tool(data: Any, doc: Document, where: Where, diagnostics: Diagnostics) -> Tool | None:
    tool = parse_model(Tool, data, doc, where, diagnostics)
    if tool is None:
        return None
    parameters = _repair_yaml_types(tool.parameters, doc, [*where, "parameters"], diagnostics)
    for path, node in subschemas(parameters):
        for key in _misplaced_parameters(node)[:1]:
            message = (
                f"{literal(key)} is not a JSON Schema keyword. "
                "Put the parameters under `properties:`, beside `type: object`."
            )
            problems = diagnostics.warnings if path or "properties" in node else diagnostics.errors
            problems.append(doc.problem([*where, "parameters", *path, key], message))
    return tool.model_copy(update={"parameters": parameters})


def _misplaced_parameters(schema: Json) -> list[str]:
    """Keys that look like parameters, where a schema would ignore them."""
    keywords = {*_KEYWORDS, *(path[0] for path, _ in children(schema))}
    return [
        key
        for key, value in schema.items()
        if key not in keywords and not key.startswith(("$", "x-"))
        if (isinstance(value, dict) and "type" in value) or value in TYPES
    ]


def _repair_yaml_types(
    schema: Json, doc: Document, where: Where, diagnostics: Diagnostics, own_type: object = None
) -> Json:
    """A copy of the schema with the values restored that YAML read as another type.

    A rewrite does not repeat its parameter's type, so `own_type` gives it.
    """
    schema = deepcopy(schema)
    for path, node in subschemas(schema):
        at = [*where, *path]
        declared = node.get("type")
        if isinstance(declared, list):
            declared = node["type"] = ["null" if kind is None else kind for kind in declared]
        elif declared is None and path and doc.typed([*at, "type"]) == "null":
            node["type"] = "null" if isinstance(path[-1], int) else None
        _restore_text(node, declared if declared or path else own_type, doc, at)
        _check_keywords(node, doc, at, diagnostics)
    return schema


def _restore_text(node: Json, declared_type: object, doc: Document, where: Where) -> None:
    """Where a keyword takes text, replace a number such as `1.10` by the text that was typed."""

    def restore(holder: Any, key: str | int, at: Where) -> None:
        if isinstance(holder[key], int | float):
            holder[key] = doc.typed([*at, key]) or holder[key]

    keywords = {"description", "title", "pattern", "required"}
    if declared_type in ("string", ["string"], ["string", "null"], ["null", "string"]):
        keywords |= {"default", "const", "enum"}
    for key in node.keys() & keywords:
        if isinstance(node[key], list):
            for index in range(len(node[key])):
                restore(node[key], index, [*where, key])
        elif key != "required":
            restore(node, key, where)


def _check_keywords(node: Json, doc: Document, where: Where, diagnostics: Diagnostics) -> None:
    for key, value in node.items():
        if key in _KEYWORDS:
            continue
        if close := get_close_matches(key, _KEYWORDS, n=1, cutoff=0.85):
            message = f'{literal(key)} is not a JSON Schema keyword. Did you mean "{close[0]}"?'
            diagnostics.warnings.append(doc.problem([*where, key], message))
        elif value is None and doc.typed([*where, key]) == "":
            message = f"{literal(key)} has no value. {CUT_AT_COMMA}"
            diagnostics.errors.append(doc.problem([*where, key], message))


def read_rewrites(
    rewrites: dict[str, dict[str, Rewrite]],
    tools: dict[str, Tool],
    doc: Document,
    diagnostics: Diagnostics,
) -> dict[str, dict[str, Json]]:
    patches: dict[str, dict[str, Json]] = {name: {} for name in rewrites}
    for name, by_tool in rewrites.items():
        for tool_name, entry in by_tool.items():
            where = ["rewrites", name, tool_name]
            if tool_name not in tools:
                message = f"no tool {literal(tool_name)}. {did_you_mean(tool_name, tools)}"
                diagnostics.errors.append(doc.problem(where, message))
                continue
            tool, patch = tools[tool_name], entry.model_dump(exclude_unset=True)
            root = tool.parameters
            for key, change in entry.parameters.items():
                if change is not None:
                    at = [*where, "parameters", key]
                    own_type = member_schema(root, root, key).get("type")
                    patch["parameters"][key] = _repair_yaml_types(
                        change, doc, at, diagnostics, own_type
                    )
            at = [*where, "parameters"]
            _check_names(patch.get("parameters", {}), root, root, doc, at, diagnostics)
            if not schema_faults(root):
                diagnostics.errors += (
                    doc.problem(
                        [*at, *path[1:]], f"this rewrite makes the schema invalid: {advice}"
                    )
                    for path, advice in schema_faults(patch_tool(tool, patch).parameters)
                )
            patches[name][tool_name] = patch
    return patches


def _check_names(
    changes: Any, schema: Json, root: Json, doc: Document, where: Where, diagnostics: Diagnostics
) -> None:
    """A misspelt name would add a parameter and leave the real one as it was."""
    declared = properties(schema, root)
    for name, change in changes.items() if isinstance(changes, dict) else ():
        if name not in declared:
            message = f"no parameter {literal(name)}. {did_you_mean(name, declared)}"
            diagnostics.errors.append(doc.problem([*where, name], message))
            continue
        inner, at = declared[name], [*where, name]
        while isinstance(change, dict):
            _warn_if_unreachable(change, inner, root, doc, at, diagnostics)
            _check_names(
                change.get("properties"), inner, root, doc, [*at, "properties"], diagnostics
            )
            change, inner, at = change.get("items"), member_schema(inner, root, 0), [*at, "items"]


def _warn_if_unreachable(
    change: Json, schema: Json, root: Json, doc: Document, where: Where, diagnostics: Diagnostics
) -> None:
    """A merge stops at a `$ref` or an `anyOf`, so the model would still read what is in there."""
    for key, value in change.items():
        removes_or_descends = value is None or key in ("properties", "items")
        if removes_or_descends and any(key in node for node in branches(schema, root)[1:]):
            message = (
                f"`{key}` is inside a `$ref` or an alternative, which a rewrite cannot change, so "
                "the model still sees it. Use an edited copy of the tool file as the variant."
            )
            diagnostics.warnings.append(doc.problem([*where, key], message))
