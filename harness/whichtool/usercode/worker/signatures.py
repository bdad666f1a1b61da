"""The JSON Schema of a function's parameters or of a pydantic model, as pydantic writes it.

Type hints are live objects, so they must be read in the process that imported them. The parent
parses the docstring and inlines the schema's references.
"""

import functools
import inspect
import math
import re
import typing
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import GenerateJsonSchema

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


class _SchemaGenerator(GenerateJsonSchema):
    """Keeps keys in their written order, and omits generated titles and non-JSON defaults."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def default_schema(self, schema: Any) -> Any:
        generated = super().default_schema(schema)
        if isinstance(generated.get("default"), float) and not math.isfinite(generated["default"]):
            del generated["default"]
        return generated

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value


def describe_model(model: type[BaseModel]) -> JsonObject:
    return {
        "kind": "signature",
        "name": model.model_config.get("title") or model.__name__,
        "docstring": inspect.cleandoc(model.__doc__ or ""),
        "schema": model.model_json_schema(schema_generator=_SchemaGenerator),
        "descriptions": {},
        "takes_kwargs": False,
    }


def describe_function(function: Callable[..., Any], name: str) -> JsonObject:
    inner, bound = function, set[str]()
    if isinstance(function, functools.partial):
        inner, bound = function.func, set(function.keywords)
    scope = getattr(inspect.unwrap(inner), "__globals__", {})
    parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {}
    for parameter in parameters:
        is_variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        is_self = parameter.name == "self" and not fields
        if is_variadic or is_self or parameter.name in bound or _is_injected(parameter, scope):
            continue
        default = ... if parameter.default is parameter.empty else parameter.default
        # Use an alias, because pydantic refuses field names such as `_id` or `model_config`.
        hint = Annotated[_type_hint(parameter, scope), Field(alias=parameter.name)]  # type: ignore[valid-type]
        fields[f"field_{len(fields)}"] = (hint, default)
    model = create_model(name, **fields)
    return describe_model(model) | {
        "docstring": inspect.getdoc(inner) or "",
        "descriptions": _annotated_descriptions(model),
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


def _annotated_descriptions(model: type[BaseModel]) -> dict[str, str]:
    """Most agent frameworks take the text in `Annotated[int, "How many."]` as a description."""
    descriptions = {}
    for field in model.model_fields.values():
        texts = [item for item in field.metadata if isinstance(item, str)]
        if field.alias and texts:
            descriptions[field.alias] = texts[0]
    return descriptions
