"""whichtool's own format for tools and rewrites, with the slips that YAML invites."""

from copy import deepcopy
from difflib import get_close_matches
from typing import Any

from whichtool.errors import did_you_mean
from whichtool.loading.shape import CUT_AT_COMMA, Findings, fit
from whichtool.reading.document import Document, Where
from whichtool.schemas.validate import schema_faults
from whichtool.schemas.walk import member, properties, subschemas
from whichtool.text import literal
from whichtool.types.base import Json
from whichtool.types.tool import Rewrite, Tool
from whichtool.variants.rewrites import rewrite

_KEYWORDS = (
    *("type", "properties", "required", "description", "enum", "default", "format", "items"),
    *("pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
    *("additionalProperties", "anyOf", "oneOf", "allOf", "const", "title", "examples"),
    *("example", "minProperties", "maxProperties", "patternProperties", "$defs", "$ref"),
)


def read_tool(data: Any, doc: Document, where: Where, found: Findings) -> Tool | None:
    tool = fit(Tool, data, doc, where, found)
    if tool is None:
        return None
    parameters = _as_meant(tool.parameters, doc, [*where, "parameters"], found)
    loose = [
        key for key, value in parameters.items() if isinstance(value, dict) and "type" in value
    ]
    loose = [key for key in loose if not key.startswith(("$", "x-")) and key not in _KEYWORDS]
    if loose and "properties" not in parameters:
        message = (
            f"{literal(loose[0])} is not a JSON Schema keyword. "
            "Put the parameters under `properties:`, beside `type: object`."
        )
        found.errors.append(doc.problem([*where, "parameters", loose[0]], message))
    return tool.model_copy(update={"parameters": parameters})


def _as_meant(schema: Json, doc: Document, where: Where, found: Findings) -> Json:
    """A copy in which what must be text is the text as typed."""
    schema = deepcopy(schema)

    def typed(holder: Any, key: str | int, at: Where) -> None:
        if isinstance(holder[key], int | float):
            holder[key] = doc.typed([*at, key]) or holder[key]

    for path, each in subschemas(schema):
        at = [*where, *path]
        named = each.get("type")
        if isinstance(named, list):
            named = each["type"] = ["null" if kind is None else kind for kind in named]
        elif named is None and doc.typed([*at, "type"]) == "null" and path[-1:] != ():
            each["type"] = "null" if isinstance(path[-1], int) else None
        is_text = named in ("string", ["string"], ["string", "null"], ["null", "string"])
        texts = {"description", "title", "pattern", "required"}
        for key in each.keys() & (texts | {"default", "const", "enum"} if is_text else texts):
            if isinstance(each[key], list):
                for index in range(len(each[key])):
                    typed(each[key], index, [*at, key])
            elif key != "required":
                typed(each, key, at)
        for key, value in each.items():
            if key in _KEYWORDS:
                continue
            close = get_close_matches(key, _KEYWORDS, n=1, cutoff=0.85)
            if value is None and doc.typed([*at, key]) == "" and not close:
                message = f"{literal(key)} has no value. {CUT_AT_COMMA}"
                found.errors.append(doc.problem([*at, key], message))
            elif close:
                message = f'{literal(key)} means nothing in a schema. Did you mean "{close[0]}"?'
                found.warnings.append(doc.problem([*at, key], message))
    return schema


def read_rewrites(
    rewrites: dict[str, dict[str, Rewrite]], tools: dict[str, Tool], doc: Document, found: Findings
) -> dict[str, dict[str, Json]]:
    patches: dict[str, dict[str, Json]] = {name: {} for name in rewrites}
    for name, by_tool in rewrites.items():
        for tool_name, entry in by_tool.items():
            where = ["rewrites", name, tool_name]
            if tool_name not in tools:
                message = f"no tool {literal(tool_name)}. {did_you_mean(tool_name, tools)}"
                found.errors.append(doc.problem(where, message))
                continue
            tool, patch = tools[tool_name], entry.model_dump(exclude_unset=True)
            for key, change in entry.parameters.items():
                if change is not None:
                    at = [*where, "parameters", key]
                    patch["parameters"][key] = _as_meant(change, doc, at, found)
            at, root = [*where, "parameters"], tool.parameters
            _check_names(patch.get("parameters", {}), root, root, doc, at, found)
            if not schema_faults(root):
                found.errors += (
                    doc.problem([*at, *path[1:]], f"this breaks the schema: {advice}")
                    for path, advice in schema_faults(rewrite(tool, patch).parameters)
                )
            patches[name][tool_name] = patch
    return patches


def _check_names(
    changes: Any, schema: Json, root: Json, doc: Document, where: Where, found: Findings
) -> None:
    """A misspelt name would add a parameter and leave the real one as it was."""
    declared = properties(schema, root)
    for name, change in changes.items() if isinstance(changes, dict) else ():
        if name not in declared:
            message = f"no parameter {literal(name)}. {did_you_mean(name, declared)}"
            found.errors.append(doc.problem([*where, name], message))
            continue
        inner, at = declared[name], [*where, name]
        while isinstance(change, dict):
            _check_names(change.get("properties"), inner, root, doc, [*at, "properties"], found)
            change, inner, at = change.get("items"), member(inner, root, 0), [*at, "items"]
