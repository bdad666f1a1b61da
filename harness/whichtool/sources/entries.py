"""Reading the entries of a provider's tool list.

An entry counts as another format's only if it has a key that some provider really uses. So a typo
in whichtool's own format is left for the loader to report.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from pydantic.alias_generators import to_camel

from whichtool.schemas.walk import TYPES
from whichtool.sources import dialects
from whichtool.types.base import Json
from whichtool.types.tool import Tool, ToolDraft
from whichtool.util.document import Document, Where
from whichtool.util.text import literal
from whichtool.wire.untyped import as_dict

DECLARATIONS = ("functionDeclarations", "function_declarations")
_WRAPPERS = ("function", "toolSpec", "custom")
_SCHEMA_KEYS = (
    *("parameters", "input_schema", "inputSchema"),
    *("parametersJsonSchema", "parameters_json_schema"),
)
_FOREIGN_KEYS = {*DECLARATIONS, *_SCHEMA_KEYS[1:], "strict", "cachePoint"}
_BUILT_IN_KEYS = {
    *("googleSearch", "googleSearchRetrieval", "googleMaps", "enterpriseWebSearch", "retrieval"),
    *("codeExecution", "urlContext", "computerUse", "fileSearch", "systemTool"),
}
_NOT_INPUT = re.compile("output|response|return|meta|annotations", re.IGNORECASE)
_BUILT_IN_FAULT = (
    "is built into its provider and has no schema, so it cannot be shown to other models."
)


def is_foreign(entry: Any) -> bool:
    """Whether an entry is in some format other than whichtool's."""
    if not isinstance(entry, dict):
        return False
    return bool(
        entry.keys() & _FOREIGN_KEYS
        or any(isinstance(entry.get(key), dict) for key in _WRAPPERS)
        or entry.get("type") in ("function", "custom", "namespace")
        or _is_argument_list(entry.get("arguments"))
        or isinstance(entry.get("annotations"), dict)
        or dialects.is_gemini_schema(entry.get("parameters"))
        or _built_in_names(entry)
    )


def read_entries(
    doc: Document, where: Where, entries: Any, gemini: bool = False
) -> list[ToolDraft]:
    if not isinstance(entries, list):
        return list(_read_entry(doc, where, entries, gemini))
    return [
        draft
        for index, entry in enumerate(entries)
        for draft in _read_entry(doc, [*where, index], entry, gemini)
    ]


def _read_entry(doc: Document, where: Where, entry: Any, gemini: bool) -> Iterator[ToolDraft]:
    number = next((step + 1 for step in reversed(where) if isinstance(step, int)), 1)
    placeholder = ToolDraft(Tool(name=f"entry-{number}"), doc.file, doc.line(where))
    if not isinstance(entry, dict):
        yield replace(
            placeholder,
            fault=f"is {literal(entry, 60)}, but a tool must be a mapping of `key: value`.",
        )
        return
    # MCP Apps: a host keeps from the model the tools that only the app's own interface may call.
    visibility = as_dict(as_dict(entry.get("_meta")).get("ui")).get("visibility")
    if isinstance(visibility, list) and "model" not in visibility:
        return
    built_ins = _built_in_names(entry)
    for name in built_ins:
        yield replace(placeholder, tool=Tool(name=name, metadata=entry), fault=_BUILT_IN_FAULT)
    if key := next((key for key in DECLARATIONS if entry.get(key) is not None), None):
        yield from read_entries(doc, [*where, key], entry[key], gemini=True)
    elif entry.get("type") == "namespace" and isinstance(entry.get("tools"), list):
        group = {key: value for key, value in entry.items() if key not in ("type", "tools")}
        note = f"is shown without its namespace {literal(entry.get('name'))}."
        for draft in read_entries(doc, [*where, "tools"], entry["tools"]):
            metadata = draft.tool.metadata | {"namespace": group}
            tool = draft.tool.model_copy(update={"metadata": metadata})
            yield replace(draft, tool=tool, notes=(*draft.notes, note))
    elif not built_ins and entry.keys() != {"cachePoint"}:
        yield _read_function(placeholder, entry, gemini)


def _built_in_names(entry: Json) -> list[str]:
    """The names of the provider's built-in tools, such as web search, that an entry enables."""
    kind, name = entry.get("type"), entry.get("name")
    if any(entry.get(key) is not None for key in (*_WRAPPERS, *_SCHEMA_KEYS)):
        return []
    if isinstance(kind, str) and kind not in ("", "function", "custom", *TYPES):
        if name is None:
            return [kind]
        # Anthropic's built-in tools have a name, and a type that ends in a date.
        return [name] if name and isinstance(name, str) and re.search(r"_\d{8}$", kind) else []
    if name is not None:
        return []
    return [
        key for key, value in entry.items() if to_camel(key) in _BUILT_IN_KEYS and value is not None
    ]


def _read_function(placeholder: ToolDraft, entry: Json, gemini: bool) -> ToolDraft:
    fields = dict(entry)
    for wrapper in _WRAPPERS:
        if isinstance(fields.get(wrapper), dict):
            inner = fields.pop(wrapper)
            fields |= inner
    kind = fields.pop("type") if fields.get("type") in ("function", "custom") else None
    name, description = fields.pop("name", None), fields.pop("description", None)
    if not name or not isinstance(name, str):
        return replace(placeholder, fault="has no `name`, or its `name` is not text.")

    schemas = _pop_schemas(fields)
    declared = fields.pop("metadata") if isinstance(fields.get("metadata"), dict) else {}
    metadata = declared | {key: value for key, value in fields.items() if value is not None}
    tool = Tool(name=name, metadata=metadata)
    try:
        if kind == "custom" and not schemas:
            raise ValueError(
                "takes free text as its input, but whichtool can score only JSON arguments."
            )
        if description is None:
            _refuse_misspelt_keys(fields, ["description"])
        elif not isinstance(description, str):
            raise ValueError(f"has the description {literal(description, 60)}, which is not text.")
        schema = _convert_schema(schemas, fields, gemini) or tool.parameters
    except ValueError as error:
        return replace(placeholder, tool=tool, fault=str(error))
    tool = Tool(name=name, description=description or "", parameters=schema, metadata=metadata)
    return replace(placeholder, tool=tool)


def _pop_schemas(fields: Json) -> Json:
    """Remove and return every key that gives the tool's parameters."""
    popped = {key: fields.pop(key) for key in _SCHEMA_KEYS if key in fields}
    schemas = {key: value for key, value in popped.items() if value is not None}
    if _is_argument_list(fields.get("arguments")) or fields.get("arguments") == []:
        schemas["arguments"] = fields.pop("arguments")
    return schemas


def _convert_schema(schemas: Json, others: Json, gemini: bool) -> Json:
    """Convert the tool's one schema. `others` are the entry's remaining keys."""
    if len(schemas) > 1:
        raise ValueError(f"has both `{'` and `'.join(schemas)}`. Keep one.")
    if not schemas:
        _refuse_misspelt_keys(others, _SCHEMA_KEYS)
        _refuse_unread_parameters(others)
        return {}
    ((key, schema),) = schemas.items()
    if key == "arguments":
        if len({argument["name"] for argument in schema}) < len(schema):
            raise ValueError("lists an argument twice. Keep one.")
        return dialects.from_argument_list(schema)
    if key == "inputSchema" and isinstance(schema, dict) and schema.keys() == {"json"}:
        schema = schema["json"]
    if not isinstance(schema, dict):
        raise ValueError(f"has {literal(schema, 60)} as `{key}`, where a JSON Schema should be.")
    if key == "parameters" and (gemini or dialects.is_gemini_schema(schema)):
        return dialects.from_gemini(schema)
    return schema


def _refuse_unread_parameters(fields: Json) -> None:
    """Without this, a tool whose parameters are in an unknown form would seem to have none."""
    for key, value in fields.items():
        holds_schema = isinstance(value, dict) and "properties" in value
        is_named = key in ("properties", "arguments", "args", "params", "inputs") and value
        if is_named or (holds_schema and not _NOT_INPUT.search(key)):
            raise ValueError(
                f"has `{key}`, which looks like parameters in a form that whichtool does not "
                "read. Give a JSON Schema under `parameters`."
            )


def _refuse_misspelt_keys(fields: Json, wanted: Sequence[str]) -> None:
    for key in fields:
        if not _NOT_INPUT.match(key) and (close := get_close_matches(key, wanted, 1, 0.8)):
            raise ValueError(f'has the unknown key "{key}". Did you mean "{close[0]}"?')


def _is_argument_list(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(
            isinstance(argument, dict) and isinstance(argument.get("name"), str)
            for argument in value
        )
    )
