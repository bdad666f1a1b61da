"""Reads the cells of a row that give its expected tools and their arguments.

A cell is text or JSON data. Text takes its type from the tool's schema, and a value that could
mean two things makes the row unusable.
"""

import ast
import re
from collections.abc import Mapping
from typing import Any

from whichtool.features.cases.readers.base import UnusableEntry
from whichtool.schemas.walk import member_schema, types_of
from whichtool.types.base import Json
from whichtool.util.text import literal, name_in_words
from whichtool.wire.untyped import as_dict, parse_json

Schemas = Mapping[str, Json]
"""The schema of each tool's parameters, by the tool's name."""

_NO_CALL = ("none", "null", "nothing", "no tool", "no call", "no tool call", "n a", "", "—", "–")
_PAIR = re.compile(
    r"""\s*(\w[\w.-]*)\s*[=:]\s*("[^"]*"|'[^']*'|.*?)\s*"""  # a key, and its value
    r"(?:[,;\n](?=\s*\w+\s*=|\s*\w+:\s)|[,;]?\s*\Z)",  # up to the next key
    re.DOTALL,
)
_BOOLEANS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "0"), False
)
# The keys of a call that is written as an object, as `name_in_words` spells them.
_NAME_KEYS = ("name", "tool", "tool name", "function", "function name")
_ARGUMENT_KEYS = (
    *("arguments", "input", "args", "parameters", "params", "kwargs"),
    *("tool input", "tool args", "input parameters"),
)
_IGNORED_KEYS = (
    *("id", "call id", "index", "type", "description", "reasoning", "reason", "comment", "note"),
    *("output", "result", "response", "mock tool output"),
)


class WrittenNumber(float):
    """A number from YAML that remembers its text, since `1.10` may be meant as a string."""

    text: str


def as_text(value: Any) -> str:
    return value.text if isinstance(value, WrittenNumber) else str(value)


def _parse_literal(text: str) -> Any:
    """Parse JSON, or the Python literal that pandas writes. Return None for anything else."""
    try:
        return parse_json(text) or ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def cell_items(cell: Any, separators: str) -> list[Any]:
    if isinstance(cell, str) and cell.startswith(("[", "{")) and _parse_literal(cell) is not None:
        cell = _parse_literal(cell)
    if isinstance(cell, str):
        return [name for part in re.split(separators, cell) if (name := part.strip())]
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def cell_names(cell: Any, schemas: Schemas) -> list[str]:
    """Read a cell that lists tools without arguments."""
    calls = _calls(cell, schemas)
    if any("args" in call for call in calls):
        raise UnusableEntry(
            f"{literal(cell, 60)} has arguments, but only tool names are allowed here."
        )
    return [call["tool"] for call in calls]


def is_call(value: Any) -> bool:
    """Whether the value is an object that names one tool."""
    return _call_fields(value)[0] is not None


def read_answer(cell: Any, args: Any, schemas: Schemas) -> Json:
    """Read a row's expectation.

    Tools that are separated by commas are all expected. Those separated by `or` are alternatives.
    """
    choices = re.split(r"\s+(?:or|OR)\s+", cell) if isinstance(cell, str) else [cell]
    if len(choices) > 1 and cell not in schemas and not cell.startswith(("[", "{")):
        if args:
            raise UnusableEntry(
                "it has arguments for several answers. Add this case to the suite by hand, with "
                "`expect_any`."
            )
        return {"expect_any": [_calls(choice, schemas) for choice in choices]}
    calls = _calls(cell, schemas)
    if isinstance(args, str) and name_in_words(args) in _NO_CALL:
        args = None
    if isinstance(args, str):
        args = _parse_arguments(args, schemas.get(calls[0]["tool"], {}) if calls else {})
    args_per_call = args if isinstance(args, list) else [args] if args else []
    if any(args_per_call) and len(args_per_call) != len(calls):
        raise UnusableEntry(
            "its arguments do not pair up with its tools. Give one object for one tool, or a "
            "list with an object for each."
        )
    for call, call_args in zip(calls, args_per_call, strict=False):
        if call_args:
            call["args"] = read_arguments(call_args, schemas.get(call["tool"], {}))
    return {"expect": calls}


def _calls(cell: Any, schemas: Schemas) -> list[Json]:
    if isinstance(cell, str) and cell in schemas:
        return [{"tool": cell}]
    entries = cell_items(cell, r"[,;+\n]")
    only = entries[0] if len(entries) == 1 else None
    if (
        isinstance(only, str)
        and only not in schemas
        and name_in_words(only.strip("()")) in _NO_CALL
    ):
        return []
    return [_call(entry, schemas) for entry in entries]


def _call_fields(entry: Any) -> tuple[str | None, Json]:
    """Return the tool's name in a call that is written as an object, and its other fields."""
    written = as_dict(as_dict(entry).get("function")) or as_dict(entry)
    fields = {name_in_words(str(key)): value for key, value in written.items()}
    key = next((key for key in _NAME_KEYS if isinstance(fields.get(key), str)), None)
    return fields.pop(key) if key else None, fields


def _call(entry: Any, schemas: Schemas) -> Json:
    if isinstance(entry, str):
        return {"tool": entry}
    name, fields = _call_fields(entry)
    if name is None:
        raise UnusableEntry(f"its expected tool, {literal(entry, 60)}, is not a tool's name.")
    key = next((key for key in _ARGUMENT_KEYS if fields.get(key)), "")
    args = fields.pop(key, None)
    has_schema = "input schema" in fields or as_dict(args).keys() >= {"type", "properties"}
    if has_schema or (key == "parameters" and "description" in fields):
        raise UnusableEntry(
            "its tool column holds a tool's definition instead of a call. Choose the column of "
            "expected calls with --column tool=HEADER."
        )
    for key, value in fields.items():
        if key not in _IGNORED_KEYS and value not in (None, "", [], {}):
            raise UnusableEntry(
                f"its call to {name} has {literal(key, 40)}, which may change what is expected. "
                "Give only `name` and `arguments`."
            )
    args = read_arguments(args, schemas.get(name, {})) if args else None
    return {"tool": name} | ({"args": args} if args else {})


def read_arguments(args: Any, schema: Json) -> Any:
    """Read arguments that are text or data, and give each value its type from the schema."""
    if isinstance(args, str):
        args = _parse_arguments(args, schema)
    return _typed(args, schema, schema, "the arguments")


def _typed(value: Any, subschema: Json, schema: Json, name: str) -> Any:
    """Convert text, at any depth, to the type that the schema asks for. Matchers are kept."""
    types = types_of(subschema, schema)
    if isinstance(value, dict):
        return {
            key: item
            if str(key).startswith("$")
            else _typed(item, member_schema(subschema, schema, key), schema, key)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [
            _typed(item, member_schema(subschema, schema, index), schema, name)
            for index, item in enumerate(value)
        ]
    if value is None and types and "null" not in types:
        return {"$absent": True}  # Exports write null for an argument that is not given.
    if isinstance(value, WrittenNumber) and "string" in types and "number" not in types:
        return value.text
    if not isinstance(value, str) or not types or "string" in types:
        return value
    if "boolean" in types and "number" not in types and value.lower() in _BOOLEANS:
        return _BOOLEANS[value.lower()]
    if "null" in types and value.lower() in ("null", "none"):
        return None
    if types - {"null"} == {"array"}:
        items = _list_items(value, member_schema(subschema, schema, 0), schema, name)
        return _typed(items, subschema, schema, name)
    parsed = _parse_scalar(name, value)
    if parsed is None or isinstance(parsed, str):
        raise UnusableEntry(
            f"the value of {name}, {literal(value, 60)}, is not of the type "
            f"{' or '.join(sorted(types))}, which the tool's schema asks for."
        )
    return _typed(parsed, subschema, schema, name)


def _list_items(text: str, item_schema: Json, schema: Json, name: str) -> Any:
    """Read a list, or the one item of a list. A matcher is returned as it is."""
    parsed = _parse_literal(text)
    if isinstance(parsed, dict):
        return parsed if any(str(key).startswith("$") for key in parsed) else [parsed]
    if isinstance(parsed, list) or (isinstance(parsed, tuple) and not re.search(r"\d,0\d", text)):
        return parsed
    if text.startswith("[") and text.endswith("]") and not re.search(r"""["'\[{]""", text[1:]):
        return cell_items(text[1:-1], ",")
    if not text or re.search(r"[,;|\[\n]", text):
        raise UnusableEntry(
            f"the value of {name}, {literal(text, 60)}, may be one item or several. Write the "
            'list as ["a", "b"].'
        )
    return [text if types_of(item_schema, schema) else _untyped(name, text)]


def _parse_arguments(text: str, schema: Json) -> Any:
    """Parse JSON, or pairs such as `origin=York; guests=2`, whose types come from the schema."""
    if isinstance(data := _parse_literal(text), dict | list):
        return data
    args, position = {}, 0
    while pair := _PAIR.match(text, position):
        args[pair[1]] = _parse_value(pair[1], pair[2], schema)
        position = pair.end()
    if position < len(text):
        advice = (
            "Replace the curly quotes with straight ones."
            if "“" in text
            else 'Write {"a": 1}, or a=1; b=2.'
        )
        raise UnusableEntry(f"its arguments {literal(text, 60)} cannot be read. {advice}")
    return args


def _parse_value(key: str, text: str, schema: Json) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1]
    if inner := _key_inside(text, schema):
        raise UnusableEntry(
            f"the value of {key} holds the argument {inner}. Write {key}=...; {inner}=..., "
            "or put the value in quotes."
        )
    # Where the schema gives a type, `_typed` converts the text later.
    return text if types_of(member_schema(schema, schema, key), schema) else _untyped(key, text)


def _untyped(name: str, text: str) -> Any:
    value = _parse_scalar(name, text)
    return text if value is None else value


def _parse_scalar(name: str, text: str) -> Any:
    value = _parse_literal(text.title() if text.isalpha() else text)
    # Python reads `1,000` as the tuple (1, 0).
    if isinstance(value, tuple):
        raise UnusableEntry(
            f"the value of {name}, {text}, has a comma. Write a number as 1000 or 1.5, "
            "and a list in [brackets]."
        )
    return value


def _key_inside(value: str, schema: Json) -> str | None:
    """Find another argument's name inside a value, since `a=1 b=2` may be one pair or two."""
    keys = [] if value.startswith(("{", "[")) else re.findall(r"[\s,;|](\w+)\s*[=:]", value)
    return next((key for key in keys if key in as_dict(schema.get("properties"))), None)
