"""Finds the cases in a JSON, JSON Lines or YAML file, under whatever keys hold them.

A case is an object with a question and an expected tool. A map from each tool to its questions, or
from each question to its tool, is read too. The cases are then the rows of a table.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from whichtool.features.cases.readers.base import (
    Candidate,
    CaseReader,
    Columns,
    FilePreview,
    ReadContext,
)
from whichtool.features.cases.readers.cells import WrittenNumber, is_call
from whichtool.features.cases.readers.tables import (
    is_tool_list_header,
    match_columns,
    required_columns,
    row_candidates,
)
from whichtool.types.base import Json
from whichtool.util.document import MAX_DEPTH, Document
from whichtool.util.errors import InputError
from whichtool.util.records import read_records
from whichtool.util.text import literal
from whichtool.wire.untyped import as_dict, as_list, first_dict

_Path = tuple[str | int, ...]

_LABEL_KEY = re.compile("expect|correct|target|gold", re.IGNORECASE)
_TURNS_KEY = re.compile(r"(turns|steps|messages|conversation|dialog(ue)?)\Z", re.IGNORECASE)
_NESTED_FIELDS = ("input", "inputs", "outputs", "expected", "expect")
_SCHEMA_KEYS = {"parameters", "input_schema", "inputSchema"}
_SHARED_FIELDS = {"system", "history", "offer", "forbid"}
_OTHER_FILE_KEYS = {"openapi", "swagger"}


class _Row(NamedTuple):
    path: _Path
    cells: Any
    fault: str | None = None


@lru_cache(maxsize=1024)
def _cached_columns(keys: tuple[str, ...], named: tuple[tuple[str, str], ...]) -> Columns:
    return match_columns(keys, dict(named))


def _columns_of(cells: Any, named: Columns) -> Columns:
    return _cached_columns(tuple(as_dict(cells)), tuple(named.items()))


def _flatten(entry: Json, named: Columns) -> Json:
    """Turn `expected: {tools: [...]}` into the column `expected.tools`."""
    cells: Json = {}
    for key, value in entry.items():
        is_nested = key in _NESTED_FIELDS or any(
            header.startswith(f"{key}.") for header in named.values()
        )
        if is_nested and as_dict(value) and key not in named.values() and not is_call(value):
            cells |= {f"{key}.{inner}": item for inner, item in value.items()}
        else:
            cells[key] = value
    return cells


def _is_tool(entry: Json) -> bool:
    return "name" in entry and not _SCHEMA_KEYS.isdisjoint(entry)


def _defines_tools(value: Any) -> bool:
    first = first_dict(value)
    return bool(first.keys() & {"description", "function", *_SCHEMA_KEYS})


def _is_case(cells: Any, named: Columns) -> bool:
    columns = _columns_of(cells, named)
    if not columns.keys() >= {"question", "tool"} or isinstance(cells[columns["question"]], dict):
        return False
    return not (is_tool_list_header(columns["tool"]) and _defines_tools(cells[columns["tool"]]))


def _find_rows(value: Any, named: Columns, path: _Path = ()) -> list[_Row]:
    """Return the cases at any depth, and the entries beside them that fall short of being one."""
    if len(path) > MAX_DEPTH or not isinstance(value, dict | list):
        return []
    if isinstance(value, list):
        found = [_find_rows(item, named, (*path, index)) for index, item in enumerate(value)]
        has_cases = any(rows and len(rows[0].path) == len(path) + 1 for rows in found)
        rows = [
            row
            for index, item in enumerate(value)
            for row in found[index] or ([_Row((*path, index), item)] if has_cases else [])
        ]
        if has_cases and path and _TURNS_KEY.search(str(path[-1])):
            fault = (
                "it is a later turn of a conversation. Make it a case of its own, with the "
                "earlier messages under `history`."
            )
            rows[1:] = [row._replace(fault=fault) for row in rows[1:]]
        return rows
    cells = _flatten(value, named)
    if _is_case(cells, named):
        return [_Row(path, cells)]
    if _is_tool(value):  # A tool may list examples of its use.
        return []
    by_key = {key: _find_rows(item, named, (*path, key)) for key, item in value.items()}
    rows = [row for found_rows in by_key.values() for row in found_rows]
    if not rows:
        return []
    for key, item in value.items():
        if not by_key[key] and "question" in _columns_of(first_dict(item), named):
            rows += [_Row((*path, key, index), entry) for index, entry in enumerate(item)]
    return [_with_shared_fields(row, value, named) for row in rows]


def _with_shared_fields(row: _Row, parent: Json, named: Columns) -> _Row:
    """Give a case the tools, system prompt and history that stand beside its list."""
    if not isinstance(row.cells, dict):
        return row
    own = _columns_of(row.cells, named)
    shared: Json = {}
    for key, value in parent.items():
        if key in row.path or not value:
            continue
        if is_tool_list_header(key):
            is_shared = _defines_tools(value) and "offer" not in own
            shared |= {"available_tools": value} if is_shared else {}
        elif (_columns_of({key: value}, named).keys() - own.keys()) & _SHARED_FIELDS:
            shared[key] = value
    return row._replace(cells=shared | row.cells)


def _is_sentence(value: Any) -> bool:
    return isinstance(value, str) and (" " in value.strip() or not value.isascii())


def _question_cells(item: Any) -> Json:
    if not isinstance(item, dict):
        return {"question": item}
    header = _columns_of(item, {}).get("question")
    return {"question" if key == header else key: value for key, value in item.items()}


def _map_rows(data: Any, path: _Path = ()) -> list[_Row]:
    """Read a map between tools and questions, at the top of the file or under one key."""
    entries = as_dict(data)
    if entries and all(map(_is_sentence, entries)) and not any(map(_is_sentence, entries.values())):
        return [
            _Row((*path, key), {"question": key, "tool": tool}) for key, tool in entries.items()
        ]
    rows = [
        _Row((*path, tool, index), _question_cells(item) | {"tool": tool})
        for tool, items in entries.items()
        for index, item in enumerate(as_list(items))
    ]
    questions = [row.cells.get("question") for row in rows]
    if 2 * sum(map(_is_sentence, questions)) > len(rows):
        fault = "its tool has no list of questions."
        others = (key for key, value in entries.items() if not isinstance(value, list))
        return rows + [_Row((*path, key), None, fault) for key in others]
    if path:
        return []
    return [row for key, value in entries.items() for row in _map_rows(value, (key,))]


def _is_other_file(data: Any, named: Columns) -> bool:
    """Whether this is an OpenAPI description, a tool, or one of whichtool's own suites."""
    top = as_dict(data)
    is_suite = first_dict(top.get("cases")).keys() & {"expect", "expect_any", "steps"}
    is_other = top.keys() & _OTHER_FILE_KEYS or _is_tool(top) or (is_suite and "tools" in top)
    return not named and bool(is_other)


def _has_labelled_cases(preview: FilePreview) -> bool:
    """Whether one document holds cases under a key, which a log of requests would not have."""
    data, named = preview.document_data, preview.columns
    return not _is_other_file(data, named) and any(
        row.path and _LABEL_KEY.match(_columns_of(row.cells, named).get("tool", ""))
        for row in _find_rows(data, named)
    )


def _has_cases(preview: FilePreview) -> bool:
    data, named = preview.document_data, preview.columns
    if named:
        return bool(preview.keys or data)
    if _is_other_file(data, named):
        return False
    if data is None and preview.lists_tools:
        # A saved request also has a question and tools, but no expected tool.
        columns = _columns_of(dict.fromkeys(preview.keys), named)
        return "question" in columns and bool(_LABEL_KEY.match(columns.get("tool", "")))
    if data is None:
        return any(_find_rows(value, named) for value in preview.values) or (
            _columns_of(dict.fromkeys(preview.keys), named).keys() >= {"question", "tool"}
        )
    lists_tools = preview.lists_tools or "tools" in as_dict(data)
    rows = _find_rows(data, named)
    return any(row.path or not lists_tools for row in rows) or (
        not lists_tools and bool(_map_rows(data))
    )


def _with_written_numbers(value: Any, doc: Document, path: _Path = ()) -> Any:
    if isinstance(value, dict):
        return {key: _with_written_numbers(item, doc, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_written_numbers(item, doc, (*path, n)) for n, item in enumerate(value)]
    if isinstance(value, float) and (text := doc.typed(path)):
        value = WrittenNumber(value)
        value.text = text
    return value


def _row_source(file: str, context: ReadContext) -> Callable[[], Iterator[tuple[int | None, _Row]]]:
    """Return a function that yields each row with its line, and can be called twice."""
    named, preview = context.columns, FilePreview(file)

    def rows_in(data: Any) -> list[_Row]:
        return _find_rows(data, named) or [
            _Row((), _flatten(data, named) if isinstance(data, dict) else data)
        ]

    def streamed() -> Iterator[tuple[int | None, _Row]]:
        for line, data, fault in read_records(file):
            yield from (
                (line, row) for row in ([_Row((), None, fault)] if fault else rows_in(data))
            )

    if preview.document_data is None:
        return streamed
    doc = preview.document
    if doc.problems:
        raise InputError(*doc.problems)
    for warning in doc.warnings:
        context.log.warn(warning.message, warning.file, warning.line)
    data = _with_written_numbers(doc.data, doc)
    rows = _find_rows(data, named) or ([] if named else _map_rows(data)) or _likeliest_rows(data)
    return lambda: ((doc.line(row.path), row) for row in rows)


def _likeliest_rows(data: Any) -> list[_Row]:
    """Where no case was found, take the longest list of objects, so that errors name its keys."""
    lists = {(): data} | {(key,): value for key, value in as_dict(data).items()}
    path = max(lists, key=lambda path: len(lists[path]) if first_dict(lists[path]) else 0)
    return [_Row((*path, n), item) for n, item in enumerate(as_list(lists[path]))] or [
        _Row((), data)
    ]


def likeliest_keys(data: Any) -> list[str]:
    """The keys of the objects that may be the cases of a document."""
    return list(dict.fromkeys(key for row in _likeliest_rows(data) for key in as_dict(row.cells)))


def _read(file: str, context: ReadContext) -> Iterator[Candidate]:
    all_rows = _row_source(file, context)
    keys: dict[str, None] = {}
    for _, row in all_rows():
        if len(keys) < 1000:
            keys |= dict.fromkeys(as_dict(row.cells))
    columns = required_columns(list(keys), context.columns, context.log, file, None)

    def usable_rows() -> Iterator[tuple[int | None, Json]]:
        for line, row in all_rows():
            if reason := row.fault or _missing_key(row.cells, columns):
                context.log.skip(reason, file, line)
            else:
                yield line, row.cells

    return row_candidates(usable_rows(), list(keys), columns, file, context)


LABELLED_READER = CaseReader(_has_labelled_cases, _read)
READER = CaseReader(_has_cases, _read)


def _missing_key(cells: Any, columns: Columns) -> str | None:
    """Say so if a row lacks its tool, or has a field under another key than the other rows.

    Such a row would otherwise be read as expecting no call, or any arguments.
    """
    if not isinstance(cells, dict):
        return "it is not an object with a question and a tool."
    unread = {key: value for key, value in cells.items() if value and key not in columns.values()}
    others = _columns_of(unread, {})
    for field, header in columns.items():
        if header not in cells and field in others and field not in ("id", "tags"):
            return (
                f"it has {literal(others[field])} and no {literal(header)}. Use the same key in "
                "every entry."
            )
    if columns["tool"] not in cells:
        return f"it has no {literal(columns['tool'])}. For no call, give it the value []."
    return None
