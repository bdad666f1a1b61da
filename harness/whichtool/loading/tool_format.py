"""whichtool's own format for tools and rewrites, with the slips that YAML invites."""

from copy import deepcopy
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from whichtool.loading.shape import CUT_AT_COMMA, Diagnostics, fit
from whichtool.schemas.validate import TYPES, schema_faults
from whichtool.schemas.walk import branches, children, member, properties, subschemas
from whichtool.types.base import Json
from whichtool.types.tool import Rewrite, Tool, Toolset, tool_file_body
from whichtool.usercode.addresses import label_of
from whichtool.usercode.live import is_live
from whichtool.util.document import Document, Where
from whichtool.util.errors import did_you_mean
from whichtool.util.text import literal
from whichtool.variants.rewrites import rewrite

_KEYWORDS = (
    *("type", "properties", "required", "description", "enum", "default", "format", "items"),
    *("pattern", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"),
    *("additionalProperties", "anyOf", "oneOf", "allOf", "const", "title", "examples"),
    *("example", "minProperties", "maxProperties", "patternProperties", "$defs", "$ref"),
)


def read_tool(data: Any, doc: Document, where: Where, found: Diagnostics) -> Tool | None:
    tool = fit(Tool, data, doc, where, found)
    if tool is None:
        return None
    parameters = _as_meant(tool.parameters, doc, [*where, "parameters"], found)
    for path, each in subschemas(parameters):
        for key in _loose_parameters(each)[:1]:
            message = (
                f"{literal(key)} is not a JSON Schema keyword. "
                "Put the parameters under `properties:`, beside `type: object`."
            )
            problems = found.warnings if path or "properties" in each else found.errors
            problems.append(doc.problem([*where, "parameters", *path, key], message))
    return tool.model_copy(update={"parameters": parameters})


def _loose_parameters(schema: Json) -> list[str]:
    """Keys that look like parameters, where a schema would ignore them."""
    keywords = {*_KEYWORDS, *(path[0] for path, _ in children(schema))}
    return [
        key
        for key, value in schema.items()
        if key not in keywords and not key.startswith(("$", "x-"))
        if (isinstance(value, dict) and "type" in value) or value in TYPES
    ]


def _as_meant(
    schema: Json, doc: Document, where: Where, found: Diagnostics, own_type: object = None
) -> Json:
    """A copy in which what must be text is the text as typed.

    A rewrite does not repeat its parameter's type, so `own_type` gives it.
    """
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
        named = named if named or path else own_type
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
    rewrites: dict[str, dict[str, Rewrite]],
    tools: dict[str, Tool],
    doc: Document,
    found: Diagnostics,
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
            root = tool.parameters
            for key, change in entry.parameters.items():
                if change is not None:
                    at = [*where, "parameters", key]
                    own_type = member(root, root, key).get("type")
                    patch["parameters"][key] = _as_meant(change, doc, at, found, own_type)
            at = [*where, "parameters"]
            _check_names(patch.get("parameters", {}), root, root, doc, at, found)
            if not schema_faults(root):
                found.errors += (
                    doc.problem([*at, *path[1:]], f"this breaks the schema: {advice}")
                    for path, advice in schema_faults(rewrite(tool, patch).parameters)
                )
            patches[name][tool_name] = patch
    return patches


def _check_names(
    changes: Any, schema: Json, root: Json, doc: Document, where: Where, found: Diagnostics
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
            _check_reach(change, inner, root, doc, at, found)
            _check_names(change.get("properties"), inner, root, doc, [*at, "properties"], found)
            change, inner, at = change.get("items"), member(inner, root, 0), [*at, "items"]


def _check_reach(
    change: Json, schema: Json, root: Json, doc: Document, where: Where, found: Diagnostics
) -> None:
    """A merge stops at a `$ref` or an `anyOf`, so the model would still read what is in there."""
    for key, value in change.items():
        removes_or_descends = value is None or key in ("properties", "items")
        if removes_or_descends and any(key in each for each in branches(schema, root)[1:]):
            message = (
                f"`{key}` is inside a `$ref` or an alternative, where a rewrite does not reach, so "
                "the model is still shown it. Use an edited copy of the tool file as the variant."
            )
            found.warnings.append(doc.problem([*where, key], message))


def origin_of(source: str) -> str:
    """A file's name only, so that what is written is the same on every machine."""
    return label_of(source) if is_live(source) else Path(source).name


def tool_file(toolset: Toolset) -> Json:
    """Without the rewrites of tools that were left out, which the loader would refuse."""
    kept = {tool.name for tool in toolset.tools}
    rewrites = {
        name: own
        for name, patches in toolset.rewrites.items()
        if (own := {tool: patch for tool, patch in patches.items() if tool in kept})
    }
    body = tool_file_body(toolset.tools, toolset.instructions)
    return body | ({"rewrites": rewrites} if rewrites else {})
