"""A function or a pydantic model as a tool: pydantic reads the types, griffe the docstring."""

import functools
import inspect
import math
import re
import typing
from collections.abc import Callable
from types import UnionType
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema

from whichtool.sources.references import Resolver, TooLargeInline
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.usercode.frameworks import class_names

_HEADING = re.compile(r"(?<=\S)\n(?=(Args|Arguments|Parameters|Attributes|Returns|Raises):\n)")
_INJECTED = {
    *("pydantic_ai.RunContext", "agents.RunContextWrapper", "fastmcp.Context", "mcp.Context"),
    *("langgraph.ToolRuntime", "langchain_core.RunnableConfig", "langchain_core.InjectedToolArg"),
    "uncalled_for.Dependency",
}
"""Types, annotations and defaults that mark what a framework passes in, and no model sees."""
_CONTEXT_NAME = re.compile(
    r"['\"]?(Optional\[)?([\w.]+\.)?(RunContext|RunContextWrapper|ToolContext|ToolRuntime|Context)\b"
)


class _Plain(GenerateJsonSchema):
    """Keys in the order written, no titles made from names, no defaults that JSON lacks."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def default_schema(self, schema: Any) -> Any:
        found = super().default_schema(schema)
        if isinstance(found.get("default"), float) and not math.isfinite(found["default"]):
            del found["default"]
        return found

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value


def from_function(function: Callable[..., Any], name: str) -> Tool:
    is_partial = isinstance(function, functools.partial)
    inner = function.func if isinstance(function, functools.partial) else function
    bound = getattr(function, "keywords", {}) if is_partial else {}
    scope = getattr(inspect.unwrap(inner), "__globals__", {})
    fields: dict[str, Any] = {}
    open_ended = False
    for parameter in inspect.signature(function).parameters.values():
        open_ended |= parameter.kind is parameter.VAR_KEYWORD
        variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if variadic or parameter.name in bound or (parameter.name == "self" and not fields):
            continue
        if _is_injected(parameter, scope):
            continue
        default = ... if parameter.default is parameter.empty else parameter.default
        # An alias, because a parameter may be called `_id`, `schema` or `model_config`.
        hint = Annotated[_hint(parameter, scope), Field(alias=parameter.name)]  # type: ignore[valid-type]
        fields[f"field_{len(fields)}"] = (hint, default)
    model = create_model(name, **fields)
    description, words = _docstring(inspect.getdoc(inner) or "")
    for field in model.model_fields.values():
        words |= _annotated_words(field)
    schema = _schema(model, words) | ({"additionalProperties": True} if open_ended else {})
    return Tool(name=name, description=description, parameters=schema)


def from_model(model: type[BaseModel]) -> Tool:
    description, words = _docstring(inspect.cleandoc(model.__doc__ or ""))
    name = model.model_config.get("title") or model.__name__
    return Tool(name=name, description=description, parameters=_schema(model, words))


def _hint(parameter: inspect.Parameter, scope: Json) -> Any:
    """One hint at a time, so a return type imported only for type checking does no harm."""
    if parameter.annotation is parameter.empty:
        return Any
    holder = type("Hints", (), {"__annotations__": {"hint": parameter.annotation}})
    return typing.get_type_hints(holder, scope, scope, include_extras=True)["hint"]


def _is_injected(parameter: inspect.Parameter, scope: Json) -> bool:
    try:
        hint = _hint(parameter, scope)
    except NameError:  # a context is often imported for type checking alone
        written = getattr(parameter.annotation, "__forward_arg__", parameter.annotation)
        return bool(_CONTEXT_NAME.match(str(written)))
    return _is_marked(hint) or _is_marked(parameter.default)


def _is_marked(hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin in (Annotated, typing.Union, UnionType):
        return any(map(_is_marked, typing.get_args(hint)))
    return not _INJECTED.isdisjoint(class_names(origin or hint) | class_names(type(hint)))


def _annotated_words(field: FieldInfo) -> dict[str, str]:
    """The text in `Annotated[int, "How many."]`, as most agent frameworks read it."""
    texts = [each for each in field.metadata if isinstance(each, str)]
    return {field.alias: texts[0]} if field.alias and texts else {}


def _schema(model: type[BaseModel], words: dict[str, str]) -> Json:
    written = model.model_json_schema(schema_generator=_Plain)
    top = {key: value for key, value in written.items() if key != "$defs"}
    try:
        resolver = Resolver(written, inline=True, keep_read_only=True)
        schema = resolver.convert(top)
        schema |= {"$defs": defined} if (defined := resolver.definitions()) else {}
    except TooLargeInline:
        schema = written
    for name, field in schema.get("properties", {}).items():
        if name in words and "description" not in top.get("properties", {}).get(name, {}):
            field["description"] = words[name]
    return {"type": schema.get("type", "object")} | {
        key: value for key, value in schema.items() if key not in ("title", "description")
    }


def _docstring(text: str) -> tuple[str, dict[str, str]]:
    """The description and each parameter's, from the Google, NumPy or Sphinx style."""
    import griffe

    # griffe needs a blank line before a section and an indent below it; people often have neither.
    text = _HEADING.sub("\n\n", text)
    if re.match(r"Args:\n\S", text):
        text = text.replace("\n", "\n    ")
    readings = [
        griffe.parse(griffe.Docstring(f"\n{text}"), style, warnings=False)
        for style in (griffe.Parser.google, griffe.Parser.numpy, griffe.Parser.sphinx)
    ]
    listing = ("parameters", "other parameters", "attributes")
    sections = max(
        readings,
        key=lambda found: (
            sum(len(each.value) for each in found if each.kind.value in listing),
            sum(each.kind.value not in ("text", "admonition") for each in found),
        ),
    )
    prose = []
    words: dict[str, str] = {}
    for section in sections:
        if section.kind.value == "text":
            prose.append(section.value)
        elif section.kind.value == "admonition":
            prose.append(f"{section.title}: {section.value.description}")
        elif section.kind.value in listing:
            words |= {each.name: each.description for each in section.value if each.description}
    return "\n\n".join(prose).strip(), words
