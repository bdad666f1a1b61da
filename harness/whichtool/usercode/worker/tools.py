"""Describing Python objects that hold tools as JSON data. The tools are never called.

Each description has a `kind`, and `usercode.python` has a reader for each kind:

    list            `items`, which are descriptions
    named           `items`, which are pairs of a name and a description
    definition      `definition`, a dict in some provider's format
    tool            `tool`, the fields of a `whichtool.Tool`
    langchain       `name`, and the `tool` that LangChain would bind
    signature       a function or a pydantic model; see `signatures`
    agent           an agent's first request; see `frameworks`
    server          an MCP server's `tools` and `instructions`
    schema_error    `name`, and the `cause` for which it has no schema
    unsupported     `name`
"""

import functools
import inspect
import json
import os
import re
import sys
from collections.abc import Iterator, Mapping, Set, ValuesView
from typing import Any

from . import JsonObject
from .errors import UserCodeError, describe_exception
from .frameworks import as_framework_object, class_names, describe_framework_object
from .importing import ImportTarget, load_object, on_import_path
from .signatures import describe_function, describe_model

_API_KEY_NAME = re.compile(r"\b[A-Z][A-Z0-9_]*_API_KEY\b")
_TOOL_FIELDS = ("name", "description", "parameters", "metadata")


def read_tools(target: ImportTarget) -> JsonObject:
    """`describe_target` for the child process, whose environment it changes."""
    while True:
        try:
            return describe_target(target)
        except UserCodeError as error:
            # Model clients demand their key when they are created, although we call no model.
            names = _API_KEY_NAME.findall(error.message)
            if not (missing := [name for name in names if not os.environ.get(name)]):
                raise
            os.environ[missing[0]] = "not-a-key"
        except BaseException as error:  # Any attribute or iterator may run the user's code.
            raise UserCodeError(f"reading it {describe_exception(error)}.") from None


def describe_target(target: ImportTarget) -> JsonObject:
    with on_import_path(target.search_folders()):
        return describe_object([load_object(target)])


def describe_object(value: Any) -> JsonObject:
    """Describe an agent, server, function, pydantic model, tool, definition, or a collection."""
    if framework_object := as_framework_object(value):
        return describe_framework_object(framework_object)
    if isinstance(value, list | tuple | Set | ValuesView | Iterator):
        return {"kind": "list", "items": [describe_object(item) for item in value]}
    if not isinstance(value, Mapping):
        return _describe_tool(value)
    if value and all(map(_holds_code, value.values())):
        pairs = [[str(name), describe_object(item)] for name, item in value.items()]
        return {"kind": "named", "items": pairs}
    try:
        definition = json.loads(json.dumps(dict(value), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise UserCodeError(f"a tool definition is not JSON data: {error}.") from None
    return {"kind": "definition", "definition": definition}


def _describe_tool(value: Any) -> JsonObject:
    if "whichtool.Tool" in class_names(type(value)):
        return {"kind": "tool", "tool": {name: getattr(value, name) for name in _TOOL_FIELDS}}
    inner = value.func if isinstance(value, functools.partial) else value
    is_langchain = _is_langchain_tool(value)
    name = value.name if is_langchain else getattr(inner, "__name__", type(value).__name__)
    try:
        if is_langchain:
            from langchain_core.utils.function_calling import convert_to_openai_function

            tool = convert_to_openai_function(value)
            description = {"kind": "langchain", "name": name, "tool": tool}
        elif _is_pydantic_model(value):
            description = describe_model(value)
        elif inspect.isroutine(inner) and name != "<lambda>":
            description = describe_function(value, name)
        else:
            return {"kind": "unsupported", "name": name}
        return dict(json.loads(json.dumps(description)))
    except Exception as error:  # Annotations and schema hooks are the user's code.
        return {"kind": "schema_error", "name": name, "cause": str(error)}


def _holds_code(value: Any) -> bool:
    return callable(value) or _is_langchain_tool(value) or as_framework_object(value) is not None


# Code that holds such an object has already imported its library, so these import nothing.
def _is_langchain_tool(value: Any) -> bool:
    tools = sys.modules.get("langchain_core.tools")
    return tools is not None and isinstance(value, tools.BaseTool)


def _is_pydantic_model(value: Any) -> bool:
    pydantic = sys.modules.get("pydantic")
    return bool(pydantic and isinstance(value, type) and issubclass(value, pydantic.BaseModel))
