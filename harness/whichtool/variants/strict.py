"""Tools in a provider's strict form, and what that provider would still refuse.

Claude models get Anthropic's form. All others get OpenAI's, which compatible servers follow.
The rules are those in the two vendors' guides of August 2026.
"""

import json
from collections.abc import Iterator
from functools import lru_cache
from graphlib import CycleError, TopologicalSorter

from whichtool.schemas.walk import Path, children, path_text, properties, resolve, subschemas
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.types.tool import StrictTool, Tool
from whichtool.types.view import View
from whichtool.util.text import listed
from whichtool.variants.edits import BOUNDS, with_any_of, without

_OPENAI_REFUSES = ("allOf", "not", "if", "dependentRequired", "dependentSchemas")
_DESCRIBES = {"description", "title", "default", "examples"}
_GIVES_A_TYPE = {"type", "enum", "const", "anyOf", "allOf", "$ref"}
_NULL = {"type": "null"}


def is_claude(model: Model) -> bool:
    return model.model.startswith("anthropic/") or "claude" in model.model.lower()


def as_sent(view: View, model: Model) -> View:
    """The view as this model gets it."""
    if not view.strict:
        return view
    claude = is_claude(model)
    tools = tuple(
        _strict(t.name, t.description, json.dumps(t.parameters), claude) for t in view.tools
    )
    return view.model_copy(update={"tools": tools})


@lru_cache(maxsize=10_000)
def _strict(name: str, description: str, schema: str, claude: bool) -> Tool:
    root = {"type": "object"} | json.loads(schema)
    form = with_any_of(root, _for_anthropic if claude else _for_openai, skip=("not", "if"))
    return StrictTool(
        name=name, description=description, parameters=form, null_is_omitted=not claude
    )


def _is_object(schema: Json) -> bool:
    kind = schema.get("type")
    return "properties" in schema or "object" in (kind if isinstance(kind, list) else [kind])


def _closed(schema: Json) -> Json:
    if len(schema.get("allOf", ())) == 1 and isinstance(schema["allOf"][0], dict):
        schema = schema["allOf"][0] | without("allOf")(schema)
    # An object whose keys are all in its alternatives is closed by those.
    elsewhere = schema.keys() & {"$ref", "anyOf"} and not schema.get("properties")
    if not _is_object(schema) or elsewhere:
        return schema
    return schema | {"properties": schema.get("properties", {}), "additionalProperties": False}


def _for_anthropic(schema: Json) -> Json:
    """Bounds are refused, so they move into the description, where the model still reads them."""
    if bounds := ", ".join(f"{key}: {value}" for key, value in schema.items() if key in BOUNDS):
        described = f"{schema.get('description', '')} ({bounds})".lstrip()
        schema = without(*BOUNDS)(schema) | {"description": described}
    return _closed(schema)


def _for_openai(schema: Json) -> Json:
    """Every argument is required, and one that was optional may be null."""
    schema = _closed(schema)
    if schema.get("default", 0) is None:
        del schema["default"]
    if "$ref" in schema and schema.keys() & _DESCRIBES:  # a reference must stand alone
        schema = {"anyOf": [{"$ref": schema["$ref"]}]} | without("$ref")(schema)
    if "properties" not in schema:
        return schema
    required = schema.get("required", ())
    members = {k: v if k in required else _nullable(v) for k, v in schema["properties"].items()}
    return schema | {"properties": members, "required": list(members)}


def _nullable(schema: Json | bool) -> Json | bool:
    if isinstance(schema, bool) or not schema.keys() & _GIVES_A_TYPE:
        return schema
    if schema.keys() & {"$ref", "const", "allOf"}:
        words = {key: value for key, value in schema.items() if key in _DESCRIBES}
        return {"anyOf": [without(*words)(schema), _NULL]} | words
    schema = dict(schema)
    if isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"]]
    for keyword, null in (("type", "null"), ("enum", None), ("anyOf", _NULL)):
        if keyword in schema and null not in schema[keyword]:
            schema[keyword] = [*schema[keyword], null]
    return schema


def _where(tool: str, path: Path) -> str:
    return path_text((tool, *(step for step in path if step != "properties")))


def obstacles(view: View) -> Iterator[str]:
    """Why a tool has no strict form at all: closing its objects would forbid valid calls."""
    for tool in view.tools:
        name, root = view.written_name(tool.name), tool.parameters
        for path, schema in subschemas(root):
            more = schema.get("additionalProperties")
            declared = schema.get("properties", ())
            says_more = (
                bool(declared) or more is False or schema.keys() & {"$ref", "anyOf", "oneOf"}
            )
            if more not in (None, False) or schema.get("patternProperties"):
                why = "takes keys that it does not list. List them all under `properties`"
            elif path and _is_object(schema) and not says_more:
                why = "is an object with no `properties`. List its keys, or make it a string"
            elif _joins_objects(schema, root):
                why = "takes its keys from several objects. Merge them into one"
            elif declared and (unlisted := set(schema.get("required", ())) - set(declared)):
                why = f"requires {min(unlisted)}, which is not under its `properties`. Add it"
            else:
                continue
            yield (
                f"{_where(name, path)} cannot be made strict: it {why}, or leave the tool out "
                f"with --exclude '{name}'."
            )


def _joins_objects(schema: Json, root: Json) -> bool:
    """Each would be closed against the others' keys."""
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
    vendor, check = ("Anthropic", _anthropic) if is_claude(model) else ("OpenAI", _openai)
    # Where tools are hidden, which of them meet in a request is not known beforehand.
    groups = [(tool,) for tool in tools] if view.hides_tools else [tools]
    faults = [fault for group in groups for fault in check(group)][:10]
    return [f"{vendor}'s strict mode refuses {fault}." for fault in faults]


def _openai(tools: tuple[Tool, ...]) -> Iterator[str]:
    found: dict[str, list[str]] = {}
    for tool in tools:
        every = list(subschemas(tool.parameters))
        for path, schema in every:
            faults = [f"`{keyword}`" for keyword in _OPENAI_REFUSES if keyword in schema]
            if not path and "anyOf" in schema:
                faults.append("`anyOf` or `oneOf` at the top of a schema")
            if path[-2:-1] == ("properties",) and not schema.keys() & _GIVES_A_TYPE:
                faults.append("a parameter with no type")
            for fault in faults:
                found.setdefault(fault, []).append(_where(tool.name, path))
        if sum(len(schema.get("properties", ())) for _, schema in every) > 5000:
            found.setdefault("more than 5,000 properties", []).append(tool.name)
        if max(path.count("properties") for path, _ in every) > 10:
            found.setdefault("more than 10 levels of nesting", []).append(tool.name)
    return (f"{fault} ({listed(places, 3)})" for fault, places in found.items())


def _anthropic(tools: tuple[Tool, ...]) -> Iterator[str]:
    members = [
        (name in schema.get("required", ()), member)
        for tool in tools
        for _, schema in subschemas(tool.parameters)
        for name, member in schema.get("properties", {}).items()
        if isinstance(member, dict)
    ]
    unions = sum("anyOf" in each or isinstance(each.get("type"), list) for _, each in members)
    for count, most, what in (
        (len(tools), 20, "tools"),
        (sum(not required for required, _ in members), 24, "optional parameters"),
        (unions, 16, "parameters of several types"),
    ):
        if count > most:
            yield f"more than {most} {what} in a request, and this has {count}"
    if recursive := [tool.name for tool in tools if _is_recursive(tool.parameters)]:
        yield f"a recursive schema ({listed(recursive, 3)})"


def _is_recursive(root: Json) -> bool:
    graph = {
        id(schema): [id(resolve(schema.get("$ref"), root)), *(id(c) for _, c in children(schema))]
        for _, schema in subschemas(root)
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        return True
    return False
