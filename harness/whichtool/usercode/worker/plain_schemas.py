"""The JSON Schema of parameters or of a model, in an environment without pydantic 2.

The standard library's types get the schema that pydantic 2 gives them, so that a tool reads the
same in every environment. Models and fields of pydantic 1 get the schema that it writes.
"""

import dataclasses
import inspect
import json
import sys
import typing
from collections import abc
from contextlib import suppress
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal

from . import JsonObject
from .frameworks import class_names
from .models import to_json_data

_TYPES = {
    NoneType: "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
}
_STRING_FORMATS = {
    "builtins.bytes": "binary",
    "datetime.datetime": "date-time",  # before `date`, which is its base
    "datetime.date": "date",
    "datetime.time": "time",
    "datetime.timedelta": "duration",
    "uuid.UUID": "uuid",
    "pathlib.PurePath": "path",
}
_Fields = dict[str, tuple[Any, Any]]
_NO_DEFAULT = object()
"""The default of a field that is optional, but has no value to show."""


def model_schema(model: Any) -> JsonObject:
    schema = _without_titles(model.schema(ref_template="#/$defs/{model}"))
    if definitions := schema.pop("definitions", None):
        schema["$defs"] = {name: _without_titles(part) for name, part in definitions.items()}
    return schema


def parameters_schema(parameters: _Fields) -> JsonObject:
    """`parameters` has the hint and the default of each, which is `...` if it is required."""
    writer = _SchemaWriter()
    schema = writer.object_schema(parameters)
    return schema | ({"$defs": writer.definitions} if writer.definitions else {})


def _without_titles(generated: JsonObject) -> JsonObject:
    """A copy without the titles that pydantic 1 generates for fields."""
    schema: JsonObject = json.loads(json.dumps(generated, default=to_json_data))
    for field in schema.get("properties", {}).values():
        field.pop("title", None)
    return schema


def _is_from_pydantic(value: Any) -> bool:
    return any(
        name.startswith("pydantic.") for name in class_names(value) | class_names(type(value))
    )


class _SchemaWriter:
    def __init__(self) -> None:
        self.definitions: JsonObject = {}
        self._names: dict[type, str] = {}

    def object_schema(self, fields: _Fields) -> JsonObject:
        properties, required = {}, []
        for name, (hint, default) in fields.items():
            if any(map(_is_from_pydantic, [default, *getattr(hint, "__metadata__", ())])):
                properties[name], is_required = self._pydantic_field(hint, default)
            else:
                properties[name] = self._schema(hint) | _default_keyword(default)
                is_required = default is ...
            if is_required:
                required.append(name)
        schema = {"type": "object", "properties": properties}
        return schema | ({"required": required} if required else {})

    def _pydantic_field(self, hint: Any, default: Any = ...) -> tuple[JsonObject, bool]:
        holder = sys.modules["pydantic"].create_model("Holder", field=(hint, default))
        schema = model_schema(holder)
        self.definitions |= schema.get("$defs", {})
        return schema["properties"]["field"], "required" in schema

    def _schema(self, hint: Any) -> JsonObject:
        kind, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
        if hint in (Any, object) or isinstance(hint, typing.TypeVar):
            return {}
        if kind is Annotated or getattr(kind, "_name", "") in ("Required", "NotRequired"):
            return self._schema(arguments[0])
        if hasattr(hint, "__supertype__"):  # a `NewType`
            return self._schema(hint.__supertype__)
        if type(hint).__name__ == "TypeAliasType":
            return self._reference(hint)
        if kind in (typing.Union, UnionType):
            members = sorted(arguments, key=lambda member: member is NoneType)
            return {"anyOf": [self._schema(member) for member in members]}
        if kind is Literal:
            values = to_json_data(arguments)
            return ({"enum": values} if values[1:] else {"const": values[0]}) | _type_of(values)
        if _is_from_pydantic(kind):
            return self._pydantic_field(hint)[0]
        if isinstance(kind, type):
            return self._class_schema(kind, arguments)
        raise TypeError(f"{hint!r} has no JSON Schema")

    def _class_schema(self, kind: type, arguments: tuple[Any, ...]) -> JsonObject:
        names = class_names(kind)
        if issubclass(kind, Enum) or dataclasses.is_dataclass(kind) or _is_typed_dict(kind):
            return self._reference(kind)
        if kind is not list and kind in _TYPES:
            return {"type": _TYPES[kind]}
        if formats := [text for name, text in _STRING_FORMATS.items() if name in names]:
            return {"type": "string", "format": formats[0]}
        if "decimal.Decimal" in names:
            return {"anyOf": [{"type": "number"}, {"type": "string"}]}
        if kind.__module__ in ("builtins", "collections", "collections.abc"):
            if issubclass(kind, abc.Mapping):
                values = self._schema(arguments[1]) if arguments[1:] else {}
                return {"type": "object", "additionalProperties": values or True}
            if kind is tuple and arguments and ... not in arguments:
                items, size = [self._schema(item) for item in arguments], len(arguments)
                return {"type": "array", "prefixItems": items, "minItems": size, "maxItems": size}
            if issubclass(kind, abc.Iterable):
                schema = {"type": "array", "items": self._schema(arguments[0]) if arguments else {}}
                return schema | ({"uniqueItems": True} if issubclass(kind, abc.Set) else {})
        raise TypeError(f"{kind!r} has no JSON Schema")

    def _reference(self, kind: Any) -> JsonObject:
        if kind not in self._names:
            name = kind.__name__
            while name in self.definitions:
                name += "_"
            self._names[kind], self.definitions[name] = name, {}  # The type may refer to itself.
            self.definitions[name] = self._definition(kind)
        return {"$ref": f"#/$defs/{self._names[kind]}"}

    def _definition(self, kind: Any) -> JsonObject:
        if not isinstance(kind, type):
            return self._schema(kind.__value__)
        if issubclass(kind, Enum):
            values = to_json_data(list(kind))
            schema = {"enum": values} | _type_of(values)
        else:
            schema = self.object_schema(_fields_of(kind))
        text = inspect.cleandoc(kind.__doc__ or "")
        # Python writes these two for a dataclass and an enum that have no docstring.
        is_written = text and not text.startswith((f"{kind.__name__}(", "An enumeration."))
        return schema | {"title": kind.__name__} | ({"description": text} if is_written else {})


def _is_typed_dict(kind: Any) -> bool:
    return hasattr(kind, "__required_keys__")


def _fields_of(kind: Any) -> _Fields:
    hints = typing.get_type_hints(kind, include_extras=True)
    if _is_typed_dict(kind):
        return {
            name: (hint, ... if _is_required_key(kind, name, hint) else _NO_DEFAULT)
            for name, hint in hints.items()
        }
    fields = {}
    for field in dataclasses.fields(kind):
        absent = ... if field.default_factory is dataclasses.MISSING else _NO_DEFAULT
        default = absent if field.default is dataclasses.MISSING else field.default
        fields[field.name] = (hints[field.name], default)
    return fields


def _is_required_key(kind: Any, name: str, hint: Any) -> bool:
    # `__required_keys__` misses these markers under `from __future__ import annotations`.
    marker = getattr(typing.get_origin(hint), "_name", "")
    return marker == "Required" or (marker != "NotRequired" and name in kind.__required_keys__)


def _type_of(values: list[Any]) -> JsonObject:
    names = {_TYPES.get(type(value)) for value in values}
    return {"type": names.pop()} if len(names) == 1 and None not in names else {}


def _default_keyword(default: Any) -> JsonObject:
    if default is not ... and type(default) is not object:
        with suppress(ValueError):
            return {"default": json.loads(json.dumps(to_json_data(default), allow_nan=False))}
    return {}
