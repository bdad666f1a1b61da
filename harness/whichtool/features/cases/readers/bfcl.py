"""Converts a single-turn Python category of the Berkeley Function Calling Leaderboard to a suite.

A category is converted whole, so that its scores can be compared with BFCL's. Its cases are not
merged or sampled, which is why this module is not in the table of case readers.

A BFCL answer lists the allowed values of each argument, also inside objects, and `""` among them
means that the argument may be omitted. Where a schema contradicts its answer, the schema is
widened: for a labelled scalar of another type (mostly null), and where no labelled value fits at
all.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whichtool.features.cases.readers.base import UnusableEntry
from whichtool.loading.expected_values import escape_key
from whichtool.schemas.walk import with_children
from whichtool.types.base import Json
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text

_FILE_NAME = re.compile(r"BFCL_v\d+_(\w+)\.jsonl?")
_UNSUPPORTED_CATEGORIES = {
    "java": "its answers are Java or JavaScript source",
    "multi_turn|memory|web_search|exec_|rest": "it is judged by running the tools",
    "format_sensitivity": "it only lists cases of other categories",
}
CREDIT = (
    "Cases, tools and answers are by the authors of the Berkeley Function Calling Leaderboard "
    "(github.com/ShishirPatil/gorilla), under the Apache License 2.0. whichtool changed their form."
)


@dataclass(frozen=True)
class Category:
    name: str
    cases: list[Json]
    skipped: list[Problem]


def is_bfcl(source: str) -> bool:
    return bool(_FILE_NAME.fullmatch(Path(source).name))


def suite_of(name: str, cases: list[Json]) -> Json:
    return {
        "name": name,
        "description": CREDIT,
        "labelled_by": "the BFCL authors",
        "strings": "bfcl",
        "extra_args": "forbid",
        "cases": cases,
    }


def read_category(path: Path) -> Category:
    name = _FILE_NAME.sub(r"\1", path.name)
    for pattern, reason in _UNSUPPORTED_CATEGORIES.items():
        if re.search(pattern, name):
            message = f"cannot be imported, because {reason}. Choose a single-turn Python category."
            raise InputError(Problem(message, str(path)))
    rows = _read_rows(path)
    if not any("question" in row for _, row in rows):
        message = (
            "holds no questions. Pass the category's file of questions, not the one in "
            "possible_answer."
        )
        raise InputError(Problem(message, str(path)))
    answers = {} if name.endswith("relevance") else _read_answers(path)
    cases: dict[str, Json] = {}
    skipped = []
    for line, row in rows:
        try:
            if row["id"] in cases:
                raise UnusableEntry("an earlier case has the same id")
            cases[row["id"]] = _case(row, name, answers)
        except UnusableEntry as error:
            skipped.append(Problem(f"{row['id']} is left out: {error}.", str(path), line))
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            message = f"{row['id']} is left out: it or its answer is not in BFCL's format."
            skipped.append(Problem(message, str(path), line))
    if not cases:
        raise InputError(*skipped[:20], Problem("no case could be imported.", str(path)))
    return Category(name, list(cases.values()), skipped)


def _read_rows(path: Path) -> list[tuple[int, Json]]:
    rows, problems = [], []
    for line, text in enumerate(read_text(path).split("\n"), 1):
        try:
            row = json.loads(text) if text.strip() else None
        except (ValueError, RecursionError):
            row = None
        if isinstance(row, dict) and isinstance(row.get("id"), str):
            rows.append((line, row))
        elif text.strip():
            message = "is not a JSON object with an `id`. A BFCL file has one on each line."
            problems.append(Problem(message, str(path), line))
    if problems:
        raise InputError(*problems[:20])
    return rows


def _read_answers(path: Path) -> dict[str, Any]:
    file = path.parent / "possible_answer" / path.name
    if not file.is_file():
        message = f"its answers are not at {file}. Copy BFCL's possible_answer folder beside it."
        raise InputError(Problem(message, str(path)))
    return {row["id"]: row.get("ground_truth") for _, row in _read_rows(file)}


def _case(row: Json, category: str, answers: dict[str, Any]) -> Json:
    tools = [tool | {"parameters": _json_schema(tool["parameters"])} for tool in row["function"]]
    schemas = {tool["name"]: tool["parameters"] for tool in tools}
    if not tools:
        raise UnusableEntry("it offers no tool, so there is nothing to choose")
    if len(schemas) < len(tools):
        raise UnusableEntry("two of its tools have the same name")
    case: Json = {"id": row["id"], "tags": [category], **_conversation(row["question"])}
    original_tools = json.dumps(tools)
    if category.endswith("irrelevance"):
        case["expect"] = []
    elif category.endswith("relevance"):
        case["expect_any"] = [[name] for name in schemas]
    elif answers.get(row["id"]) is None:
        raise UnusableEntry("possible_answer has no answer for it")
    else:
        case["expect"] = [_expected_call(call, schemas) for call in answers[row["id"]]]
    case["tags"] += ["widened"] if json.dumps(tools) != original_tools else []
    return case | {"tools": tools}


def _conversation(turns: list[list[Json]]) -> Json:
    if len(turns) != 1:
        raise UnusableEntry(f"it has {len(turns)} turns, and only single-turn cases are supported")
    *earlier, last = turns[0]
    system = earlier.pop(0)["content"] if earlier and earlier[0]["role"] == "system" else ""
    if last["role"] != "user" or not last["content"].strip():
        raise UnusableEntry("it does not end with a question")
    if any(message["role"] not in ("user", "assistant") for message in earlier):
        raise UnusableEntry("its history holds more than user and assistant messages")
    history = [{message["role"]: message["content"]} for message in earlier]
    parts = {"system": system, "history": history, "question": last["content"]}
    return {key: value for key, value in parts.items() if value}


_BFCL_TYPES = {"dict": "object", "float": "number", "tuple": "array"}
_JSON_TYPES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}


def _json_schema(schema: Json) -> Json:
    """Convert a BFCL schema, which uses Python's type names, to JSON Schema."""
    schema = with_children(schema, _json_schema)
    kind = schema.get("type")
    if kind == "any":
        del schema["type"]
    elif kind in _BFCL_TYPES:
        schema["type"] = _BFCL_TYPES[kind]
    elif kind is not None and kind not in _JSON_TYPES.values():
        raise UnusableEntry(f'it uses the type "{kind}", which is not one of Python\'s')
    if "enum" in schema and not any(_has_type(value, schema) for value in schema["enum"]):
        _repair_enum(schema)
    return schema


def _repair_enum(schema: Json) -> None:
    """Repair an enum that no value satisfies: words on a list, or `"1"` and `"2"` on an integer."""
    if schema["type"] == "array":
        schema["items"] = schema.get("items", {}) | {"enum": schema.pop("enum")}
        return
    schema["enum"] = [_parse_enum_value(value, schema) for value in schema["enum"]]
    for value in schema["enum"]:
        _allow_type(value, schema)


def _parse_enum_value(text: Any, schema: Json) -> Any:
    try:
        value = json.loads(str(text).lower())
    except ValueError:
        return text
    return value if _has_type(value, schema) else text


def _expected_call(call: Json, schemas: dict[str, Json]) -> Json:
    """Convert one labelled call, widening the tool's schema in place if necessary."""
    ((name, answer),) = call.items()
    if name not in schemas:
        raise UnusableEntry(f'its answer calls "{name}", which it does not offer')
    schema = schemas[name]
    declared, required = schema.get("properties", {}), schema.get("required", [])
    for key in [*required, *answer]:
        if not answer.get(key):
            raise UnusableEntry(f'its answer allows no value for "{key}", so no reply can pass')
        if key not in declared and "" not in answer[key]:
            raise UnusableEntry(f'its answer needs "{key}", which {name} does not take')
    args = {
        escape_key(key): _matcher_for_values(values, declared[key], key in required)
        for key, values in answer.items()
        if key in declared
    }
    # `extra_args: forbid` accepts an unlisted argument that has its default value, but BFCL does
    # not.
    for key, subschema in declared.items():
        if key not in answer and "default" in subschema:
            args[escape_key(key)] = {"$absent": True}
    return {"tool": name, "args": args}


def _matcher_for_values(values: list[Any], schema: Json, required: bool) -> Any:
    optional = "" in values and not required
    allowed = [value for value in values if value != ""]
    if "" in values:
        # BFCL also accepts the marker itself as a value: an empty string or an empty list.
        allowed += [""] if schema.get("type") == "string" and "enum" not in schema else []
        allowed += [[]] if schema.get("type") == "array" else []
    if not allowed and not optional:
        allowed = [""]
    for value in allowed:
        if not isinstance(value, list | dict) and not _has_type(value, schema):
            _widen(value, schema)
    if not optional and not any(_fits(value, schema) for value in allowed):
        _widen(allowed[0], schema)
    matchers = [_matcher(value, schema) for value in allowed]
    matchers = list({json.dumps(matcher): matcher for matcher in matchers}.values())
    if not matchers:
        return {"$absent": True}
    matcher = matchers[0] if len(matchers) == 1 else {"$one_of": matchers}
    return {"$optional": matcher} if optional else matcher


def _matcher(value: Any, schema: Json) -> Any:
    if isinstance(value, list):
        return [_matcher(item, schema.get("items", {})) for item in value]
    if not isinstance(value, dict):
        return value
    declared, required = schema.get("properties", {}), schema.get("required", [])
    return {
        escape_key(key): _matcher_for_values(
            item if isinstance(item, list) and item else [item],
            declared.get(key, {}),
            key in required,
        )
        for key, item in value.items()
    }


def _types(schema: Json) -> list[str]:
    kind = schema.get("type", list(_JSON_TYPES.values()))
    return [kind] if isinstance(kind, str) else kind


def _has_type(value: Any, schema: Json) -> bool:
    kind, kinds = _JSON_TYPES[type(value)], _types(schema)
    return kind in kinds or (kind == "integer" and "number" in kinds)


def _allow_type(value: Any, schema: Json) -> None:
    if not _has_type(value, schema):
        schema["type"] = [*_types(schema), _JSON_TYPES[type(value)]]


def _fits(value: Any, schema: Json) -> bool:
    """Whether the value fits the schema. `_matcher_for_values` checks an object's keys later."""
    items = value if isinstance(value, list) else []
    return (
        _has_type(value, schema)
        and value in schema.get("enum", [value])
        and all(_fits(item, schema.get("items", {})) for item in items)
    )


def _widen(value: Any, schema: Json) -> None:
    _allow_type(value, schema)
    if value not in schema.get("enum", [value]):
        schema["enum"] = [*schema["enum"], value]
    for item in value if isinstance(value, list) else []:
        _widen(item, schema.get("items", {}))
