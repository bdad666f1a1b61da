"""Tools in a provider's strict form, and what that provider would still refuse.

Claude models get Anthropic's form. All others get OpenAI's, which compatible servers follow.
The rules are those in the two vendors' guides of August 2026.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from whichtool.schemas.walk import SchemaPath, children, path_text, properties, resolve, subschemas
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.types.tool import StrictTool, Tool
from whichtool.types.view import View
from whichtool.util.text import listed
from whichtool.variants.edits import BOUNDS, with_any_of, without
from whichtool.variants.provider_rules import compiles_in_python, is_claude

_OPENAI_UNSUPPORTED = ("allOf", "not", "if", "dependentRequired", "dependentSchemas")
_ANNOTATIONS = {"description", "title", "default", "examples"}
_TYPE_KEYWORDS = {"type", "enum", "const", "anyOf", "allOf", "$ref"}
_NULL = {"type": "null"}
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_REJECTED_CONSTRAINTS = {
    *("uniqueItems", "contains", "minContains", "maxContains"),
    *("minProperties", "maxProperties", "propertyNames"),
}
_ADVANCED_REGEX = re.compile(r"\(\?<?[=!]|\\[1-9bBk]")
"""A lookahead, a lookbehind, a backreference or a word boundary."""
_ALLOWED_BESIDE_ANY_OF = {"anyOf", "$defs", "definitions", *_ANNOTATIONS}


def as_sent(view: View, model: Model) -> View:
    """Return the view as it is sent to `model`: in its provider's strict form, if it is strict."""
    if not view.strict:
        return view
    claude = is_claude(model)
    tools = tuple(
        StrictTool(**dict(tool), null_is_omitted=False)
        if tool.is_skill
        else _strict_tool(tool.name, tool.description, json.dumps(tool.parameters), claude)
        for tool in view.tools
    )
    return view.model_copy(update={"tools": tools})


@lru_cache(maxsize=10_000)
def _strict_tool(name: str, description: str, schema: str, claude: bool) -> Tool:
    root = {"type": "object"} | json.loads(schema)
    form = with_any_of(root, _for_anthropic if claude else _for_openai, skip=("not", "if"))
    return StrictTool(
        name=name, description=description, parameters=form, null_is_omitted=not claude
    )


def _is_object(schema: Json) -> bool:
    kind = schema.get("type")
    return "properties" in schema or "object" in (kind if isinstance(kind, list) else [kind])


def _closed(schema: Json) -> Json:
    """Forbid additional properties, if the schema describes an object."""
    if len(schema.get("allOf", ())) == 1 and isinstance(schema["allOf"][0], dict):
        schema = schema["allOf"][0] | without("allOf")(schema)
    # An object whose keys are all in its alternatives is closed by those.
    keys_in_alternatives = schema.keys() & {"$ref", "anyOf"} and not schema.get("properties")
    if not _is_object(schema) or keys_in_alternatives:
        return schema
    return schema | {"properties": schema.get("properties", {}), "additionalProperties": False}


def _with_constraints_in_words(schema: Json, claude: bool) -> Json:
    """Move the constraints that the provider rejects into the description, for the model to see."""
    rejected = _REJECTED_CONSTRAINTS | (BOUNDS if claude else set())
    if schema.get("format") not in (*_FORMATS, *(["uri"] if claude else [])):
        rejected.add("format")
    pattern = str(schema.get("pattern", ""))
    if _ADVANCED_REGEX.search(pattern) or not compiles_in_python(pattern):
        rejected.add("pattern")
    if not (words := ", ".join(f"{key}: {schema[key]}" for key in schema if key in rejected)):
        return schema
    described = f"{schema.get('description', '')} ({words})".lstrip()
    return without(*rejected)(schema) | {"description": described}


def _for_anthropic(schema: Json) -> Json:
    return _with_constraints_in_words(_closed(schema), claude=True)


def _for_openai(schema: Json) -> Json:
    """OpenAI requires every argument, so an optional one becomes required and nullable."""
    schema = _with_constraints_in_words(_closed(schema), claude=False)
    if schema.get("default", 0) is None:
        del schema["default"]
    if "$ref" in schema and schema.keys() & _ANNOTATIONS:  # a reference must stand alone
        schema = {"anyOf": [{"$ref": schema["$ref"]}]} | without("$ref")(schema)
    if "properties" not in schema:
        return schema
    required = schema.get("required", ())
    members = {
        name: member if name in required else _nullable(member)
        for name, member in schema["properties"].items()
    }
    return schema | {"properties": members, "required": list(members)}


def _nullable(schema: Json | bool) -> Json | bool:
    if isinstance(schema, bool) or not schema.keys() & _TYPE_KEYWORDS:
        return schema
    if schema.keys() & {"$ref", "const", "allOf"}:
        annotations = {key: value for key, value in schema.items() if key in _ANNOTATIONS}
        return {"anyOf": [without(*annotations)(schema), _NULL]} | annotations
    schema = dict(schema)
    if isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"]]
    for keyword, null in (("type", "null"), ("enum", None), ("anyOf", _NULL)):
        if keyword in schema and null not in schema[keyword]:
            schema[keyword] = [*schema[keyword], null]
    return schema


def _location(tool: str, path: SchemaPath) -> str:
    return path_text((tool, *(step for step in path if step != "properties")))


def strict_conversion_faults(view: View) -> Iterator[str]:
    """Report tools with no strict form, because closing an object would forbid valid calls."""
    for tool in view.tools:
        name = view.written_name(tool.name)
        for path, schema in subschemas(tool.parameters):
            if reason := _why_not_closable(schema, path, tool.parameters):
                yield (
                    f"{_location(name, path)} cannot be made strict: it {reason}, or leave the "
                    f"tool out with --exclude '{name}'."
                )


def _why_not_closable(schema: Json, path: SchemaPath, root: Json) -> str | None:
    additional, declared = schema.get("additionalProperties"), schema.get("properties", ())
    if additional not in (None, False) or schema.get("patternProperties"):
        return "accepts keys that it does not list. List them all under `properties`"
    states_keys = declared or additional is False or schema.keys() & {"$ref", "anyOf", "oneOf"}
    if path and _is_object(schema) and not states_keys:
        return "is an object with no `properties`. List its keys, or make it a string"
    if _joins_objects(schema, root):
        return "takes its keys from several objects. Merge them into one"
    if declared and (unlisted := set(schema.get("required", ())) - set(declared)):
        return f"requires {min(unlisted)}, which is not under its `properties`. Add it"
    return None


def _joins_objects(schema: Json, root: Json) -> bool:
    """Whether the keys come from several objects. Once closed, each would reject the others'."""
    groups = [[part] for part in schema.get("allOf", ())]
    groups += [
        schema.get("anyOf", []),
        schema.get("oneOf", []),
        [resolve(schema.get("$ref"), root)],
    ]
    others = sum(any(properties(part, root) for part in group) for group in groups)
    return others + bool(schema.get("properties")) > 1


def strict_faults(view: View, model: Model) -> list[str]:
    """Why the model's provider would refuse these tools in strict mode."""
    if not view.strict:
        return []
    tools = as_sent(view, model).tools
    vendor, check = (
        ("Anthropic", _anthropic_faults) if is_claude(model) else ("OpenAI", _openai_faults)
    )
    # If tools are hidden, we cannot know which will share a request, so each is checked alone.
    groups = [(tool,) for tool in tools] if view.hides_tools else [tools]
    faults = [fault for group in groups for fault in check(group)][:10]
    return [f"{vendor}'s strict mode rejects {fault}." for fault in faults]


def _openai_faults(tools: tuple[Tool, ...]) -> Iterator[str]:
    places: dict[str, list[str]] = defaultdict(list)
    for tool in tools:
        schemas = list(subschemas(tool.parameters))
        for path, schema in schemas:
            for fault in _openai_schema_faults(schema, path):
                places[fault].append(_location(tool.name, path))
        if sum(len(schema.get("properties", ())) for _, schema in schemas) > 5000:
            places["more than 5,000 properties"].append(tool.name)
        if max(path.count("properties") for path, _ in schemas) > 10:
            places["more than 10 levels of nesting"].append(tool.name)
    return (f"{fault} ({listed(found, 3)})" for fault, found in places.items())


def _openai_schema_faults(schema: Json, path: SchemaPath) -> Iterator[str]:
    yield from (f"`{keyword}`" for keyword in _OPENAI_UNSUPPORTED if keyword in schema)
    if not path and "anyOf" in schema:
        yield "`anyOf` or `oneOf` at the top of a schema"
    if path[-2:-1] == ("properties",) and not schema.keys() & _TYPE_KEYWORDS:
        yield "a parameter with no type"


def _anthropic_faults(tools: tuple[Tool, ...]) -> Iterator[str]:
    members = [
        (name in schema.get("required", ()), member)
        for tool in tools
        for _, schema in subschemas(tool.parameters)
        for name, member in schema.get("properties", {}).items()
        if isinstance(member, dict)
    ]
    unions = sum("anyOf" in member or isinstance(member.get("type"), list) for _, member in members)
    for count, limit, what in (
        (len(tools), 20, "tools"),
        (sum(not required for required, _ in members), 24, "optional parameters"),
        (unions, 16, "parameters of several types"),
    ):
        if count > limit:
            yield f"more than {limit} {what} in a request, and this has {count}"
    places: dict[str, list[str]] = defaultdict(list)
    for tool in tools:
        for path, schema in subschemas(tool.parameters):
            for fault in _anthropic_schema_faults(schema):
                places[fault].append(_location(tool.name, path))
    yield from (f"{fault} ({listed(found, 3)})" for fault, found in places.items())
    if recursive := [tool.name for tool in tools if _is_recursive(tool.parameters)]:
        yield f"a recursive schema ({listed(recursive, 3)})"


def _anthropic_schema_faults(schema: Json) -> Iterator[str]:
    yield from (f"`{keyword}`" for keyword in ("not", "oneOf") if keyword in schema)
    if "anyOf" in schema and (others := schema.keys() - _ALLOWED_BESIDE_ANY_OF):
        yield f"`anyOf` beside `{'type' if 'type' in others else min(others)}`"
    if any(isinstance(value, dict | list) for value in schema.get("enum", [schema.get("const")])):
        yield "an object or a list in `enum` or `const`"
    parts = [part for part in schema.get("allOf", ()) if isinstance(part, dict)]
    if len(parts) > 1 and any(part.keys() & {"$ref", "anyOf", "allOf"} for part in parts):
        yield "`$ref`, `anyOf` or `allOf` directly inside `allOf`"


def _is_recursive(root: Json) -> bool:
    graph = {
        id(schema): [
            id(resolve(schema.get("$ref"), root)),
            *(id(child) for _, child in children(schema)),
        ]
        for _, schema in subschemas(root)
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return False
