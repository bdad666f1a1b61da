"""A single-turn Python category of the Berkeley Function Calling Leaderboard, as a suite."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from whichtool.features.cases.readers.bfcl_answers import CannotTake, expected_call, json_schema
from whichtool.types.base import Json
from whichtool.util.errors import InputError, Problem
from whichtool.util.reading import read_text

_NAME = re.compile(r"BFCL_v\d+_(\w+)\.jsonl?")
_OTHER_KINDS = {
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
    return bool(_NAME.fullmatch(Path(source).name))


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
    name = _NAME.sub(r"\1", path.name)
    for pattern, why in _OTHER_KINDS.items():
        if re.search(pattern, name):
            message = f"cannot be a suite, because {why}. Take a single-turn Python category."
            raise InputError(Problem(message, str(path)))
    rows = _rows(path)
    if not any("question" in row for _, row in rows):
        message = "holds no questions. Name the category's own file, not its possible_answer."
        raise InputError(Problem(message, str(path)))
    answers = {} if name.endswith("relevance") else _answers(path)
    cases: dict[str, Json] = {}
    skipped = []
    for line, row in rows:
        try:
            if row["id"] in cases:
                raise CannotTake("an earlier case has its id")
            cases[row["id"]] = _case(row, name, answers)
        except CannotTake as error:
            skipped.append(Problem(f"{row['id']} is left out: {error}.", str(path), line))
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            message = f"{row['id']} is left out: it or its answer is not in BFCL's form."
            skipped.append(Problem(message, str(path), line))
    if not cases:
        raise InputError(*skipped[:20], Problem("no case could be taken.", str(path)))
    return Category(name, list(cases.values()), skipped)


def _rows(path: Path) -> list[tuple[int, Json]]:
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


def _answers(path: Path) -> dict[str, Any]:
    file = path.parent / "possible_answer" / path.name
    if not file.is_file():
        message = f"its answers are not at {file}. Copy BFCL's possible_answer folder beside it."
        raise InputError(Problem(message, str(path)))
    return {row["id"]: row.get("ground_truth") for _, row in _rows(file)}


def _case(row: Json, category: str, answers: dict[str, Any]) -> Json:
    tools = [tool | {"parameters": json_schema(tool["parameters"])} for tool in row["function"]]
    schemas = {tool["name"]: tool["parameters"] for tool in tools}
    if not tools:
        raise CannotTake("it offers no tool, so there is nothing to choose")
    if len(schemas) < len(tools):
        raise CannotTake("two of its tools have one name")
    case: Json = {"id": row["id"], "tags": [category], **_conversation(row["question"])}
    written = json.dumps(tools)
    if category.endswith("irrelevance"):
        case["expect"] = []
    elif category.endswith("relevance"):
        case["expect_any"] = [[name] for name in schemas]
    elif answers.get(row["id"]) is None:
        raise CannotTake("possible_answer has no answer for it")
    else:
        case["expect"] = [expected_call(call, schemas) for call in answers[row["id"]]]
    case["tags"] += ["widened"] if json.dumps(tools) != written else []
    return case | {"tools": tools}


def _conversation(turns: list[list[Json]]) -> Json:
    if len(turns) != 1:
        raise CannotTake(f"it has {len(turns)} turns")
    *earlier, last = turns[0]
    system = earlier.pop(0)["content"] if earlier and earlier[0]["role"] == "system" else ""
    if last["role"] != "user" or not last["content"].strip():
        raise CannotTake("it does not end with a question")
    if any(message["role"] not in ("user", "assistant") for message in earlier):
        raise CannotTake("its history holds more than user and assistant messages")
    history = [{message["role"]: message["content"]} for message in earlier]
    parts = {"system": system, "history": history, "question": last["content"]}
    return {key: value for key, value in parts.items() if value}
