"""The JSON Schema of a function's parameters or of a pydantic model.

Type hints are live objects, so they must be read in the process that imported them. The parent
parses the docstring and inlines the schema's references.
"""

import functools
import importlib
import inspect
import re
import typing
from collections.abc import Callable
from types import ModuleType, UnionType
from typing import Annotated, Any

from . import JsonObject
from .frameworks import class_names

_INJECTED = {
    *("pydantic_ai.RunContext", "agents.RunContextWrapper", "fastmcp.Context", "mcp.Context"),
    *("langgraph.ToolRuntime", "langchain_core.RunnableConfig", "langchain_core.InjectedToolArg"),
    "uncalled_for.Dependency",
}
"""Types, annotations and defaults that mark a parameter which the framework fills in."""
_CONTEXT_NAME = re.compile(
    r"['\"]?(Optional\[)?([\w.]+\.)?(RunContext|RunContextWrapper|ToolContext|ToolRuntime|Context)\b"
)


def _schemas() -> ModuleType:
    """The module that writes schemas in this environment."""
    try:
        return importlib.import_module(".pydantic_schemas", __package__)
    except ImportError:
        return importlib.import_module(".plain_schemas", __package__)


def describe_model(model: Any) -> JsonObject:
    title = (
        model.model_config.get("title")
        if hasattr(model, "model_config")
        else model.__config__.title
    )
    return {
        "kind": "signature",
        "name": title or model.__name__,
        "docstring": inspect.cleandoc(model.__doc__ or ""),
        "schema": _schemas().model_schema(model),
        "descriptions": {},
        "takes_kwargs": False,
    }


def describe_function(function: Callable[..., Any], name: str) -> JsonObject:
    inner, bound = function, set[str]()
    if isinstance(function, functools.partial):
        inner, bound = function.func, set(function.keywords)
    scope = getattr(inspect.unwrap(inner), "__globals__", {})
    parameters = inspect.signature(function).parameters.values()
    fields: dict[str, tuple[Any, Any]] = {}
    for parameter in parameters:
        is_variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        is_self = parameter.name == "self" and not fields
        if is_variadic or is_self or parameter.name in bound or _is_injected(parameter, scope):
            continue
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[parameter.name] = (_type_hint(parameter, scope), default)
    return {
        "kind": "signature",
        "name": name,
        "docstring": inspect.getdoc(inner) or "",
        "schema": _schemas().parameters_schema(fields),
        "descriptions": _annotated_descriptions(fields),
        "takes_kwargs": any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters),
    }


def _type_hint(parameter: inspect.Parameter, scope: dict[str, Any]) -> Any:
    """Resolve one hint alone, since the return type may be imported only for type checking."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = type("Hints", (), {"__annotations__": {"hint": parameter.annotation}})
    return typing.get_type_hints(holder, scope, scope, include_extras=True)["hint"]


def _is_injected(parameter: inspect.Parameter, scope: dict[str, Any]) -> bool:
    try:
        hint = _type_hint(parameter, scope)
    except NameError:  # A context's type is often imported only for type checking.
        written = getattr(parameter.annotation, "__forward_arg__", parameter.annotation)
        return bool(_CONTEXT_NAME.match(str(written)))
    return _marks_injection(hint) or _marks_injection(parameter.default)


def _marks_injection(hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin in (Annotated, typing.Union, UnionType):
        return any(map(_marks_injection, typing.get_args(hint)))
    return not _INJECTED.isdisjoint(class_names(origin or hint) | class_names(type(hint)))


def _annotated_descriptions(fields: dict[str, tuple[Any, Any]]) -> dict[str, str]:
    """Most agent frameworks take the text in `Annotated[int, "How many."]` as a description."""
    descriptions = {}
    for name, (hint, _) in fields.items():
        if texts := [item for item in getattr(hint, "__metadata__", ()) if isinstance(item, str)]:
            descriptions[name] = texts[0]
    return descriptions
