"""Telling a file of cases from a file of tools, and reading it by its kind."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice
from pathlib import Path
from typing import Literal

from whichtool.features.cases.readers.found import Candidate, ImportLog
from whichtool.features.cases.readers.logs import is_log, read_log
from whichtool.features.cases.readers.promptfoo import is_promptfoo, read_promptfoo
from whichtool.features.cases.readers.tables import Columns, columns_in, read_csv, read_flat
from whichtool.sources.entries import DECLARATIONS
from whichtool.sources.formats import read_foreign
from whichtool.types.tool import Tool
from whichtool.util.document import Document, read_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.reading import open_user_file, read_text
from whichtool.util.records import Record, read_records
from whichtool.util.text import listed, literal
from whichtool.wire.untyped import mapping

Kind = Literal["csv", "flat", "log", "promptfoo"]

_RECORDS_SEEN = 1000
_CHARACTERS_SEEN = 5_000_000
_SHEETS = (".xlsx", ".xls", ".ods", ".numbers", ".parquet")
_LINES = (".jsonl", ".ndjson", ".log", ".gz")
_LISTS_TOOLS = {"tools", "functions", "toolConfig", "config", *DECLARATIONS}
_ANSWERED = re.compile("'(assistant|response|choices|output|expected_?tool)'")
_IS_LABEL = re.compile("expect|correct|target|gold", re.IGNORECASE)
_CALLS = re.compile(r"""['"](tool_?calls?|tool_?use|function_?call)\b""", re.IGNORECASE)
_TOOL_KEYS = {"name", "description"}
_FILE_KEYS = ("tools", "cases", "suites", "parameters")
_TESTS = re.compile(r"""^\W*(tests|prompts)["']?\s*:""", re.MULTILINE)


def kind_of(file: str, columns: Columns) -> Kind | None:
    """None for a file that may hold tools."""
    suffix = Path(file).suffix.lower()
    if _is_pipe(file):
        return None
    if suffix in _SHEETS:
        raise InputError(Problem("is not a text file. Save it as CSV (UTF-8).", file))
    if suffix in (".csv", ".tsv", ".tab"):
        return "csv"
    if suffix in (".yaml", ".yml"):
        found = _TESTS.search(read_text(file)) and is_promptfoo(read_document(file).data)
        return "promptfoo" if found else None
    records = _first_records(file)
    if suffix in (".json", ".jsonc") and _opens_with(file, rb"\A(\xef\xbb\xbf)?\s*/[/*]"):
        return None  # only a document may have a comment
    values = [record.data for record in records if isinstance(record.data, dict | list)]
    keys = list({key: None for value in values if isinstance(value, dict) for key in value})
    is_document = len(records) == 1 and not (suffix in _LINES and _ANSWERED.search(str(values)))
    if columns:
        return "flat" if keys else "csv"
    if is_document and any(map(is_promptfoo, values)):
        return "promptfoo"
    if is_document and _LISTS_TOOLS.intersection(keys):  # it may be a whole request
        return None
    if records and not values and _opens_with(file, b'"resourceSpans"'):
        return "log"  # too long, which the reader will say
    is_table, label = columns_in(keys, {}).keys() >= {"question", "tool"}, _tool_column(keys)
    is_labelled = label and (
        _IS_LABEL.match(label) or (is_table and not _CALLS.search(str(values)))
    )
    if any(map(is_log, values)) and not is_labelled:
        return "log"
    if is_table:
        return "flat"
    if suffix in _LINES and (len(records) != 1 or not values):
        cause = (records and records[0].fault) or "is empty."
        if values:
            raise _unknown_json(file, keys)
        raise InputError(Problem(cause, file, records[0].line if records else None))
    if suffix == ".txt" and not keys and "\t" in read_text(file):  # Excel's "Unicode text"
        return "csv"
    return None


def _tool_column(keys: Iterable[str]) -> str | None:
    """A key that a table has for the expected tool, and that a log has no use for."""
    others = (key for key in keys if key not in ("tools", "functions", "tool_calls"))
    return columns_in(others, {}).get("tool")


def _first_records(file: str) -> list[Record]:
    """Enough to get past a log's stray lines, and few where they are large."""
    records: list[Record] = []
    size = 0
    for record in islice(read_records(file), _RECORDS_SEEN):
        if size > _CHARACTERS_SEEN:
            return [*records, Record(record.line)]
        records.append(record)
        size += len(str(record.data))
    return records


def _is_pipe(file: str) -> bool:
    """A look at it would use it up."""
    return Path(file).exists() and not Path(file).is_file()


def _opens_with(file: str, pattern: bytes) -> bool:
    with open_user_file(Path(file)) as opened:
        return bool(re.search(pattern, opened.read(100)))


def refuse_unknown_json(file: str) -> None:
    """For a file that did not load as tools: one line, if nothing in it looks like a tool."""
    records = [] if _is_pipe(file) else _first_records(file)
    if not records or any(record.fault for record in records):
        return
    entries = [mapping(record.data) for record in records]
    for entry in entries:
        known = read_foreign(Document(file, entry)) is not None
        is_own = "name" in entry and ("parameters" in entry or len(entry.keys() - _TOOL_KEYS) <= 1)
        if is_own or known or any(get_close_matches(k, _FILE_KEYS, cutoff=0.8) for k in entry):
            return
    raise _unknown_json(file, list({key: None for entry in entries for key in entry})) from None


def _unknown_json(file: str, keys: Sequence[str]) -> InputError:
    found = f"has the keys {listed((literal(key, 30) for key in keys), 6)}, so it" if keys else ""
    message = (
        f"{found} holds no tools, requests, spans or promptfoo tests. If each record is a case, "
        "add --column question=KEY --column tool=KEY."
    )
    return InputError(Problem(message.strip(), file))


def read_cases(
    file: str, kind: Kind, columns: Columns, tools: Sequence[Tool], account: ImportLog
) -> Iterator[Candidate]:
    if kind == "log":
        keys = {key: None for record in _first_records(file) for key in mapping(record.data)}
        if key := _tool_column(keys):
            account.warn(
                f"is read as a log, so each case expects what the model did, and {literal(key)} is "
                f"not read. If that is the expected tool, add --column tool={key}.",
                file,
            )
        return read_log(file, account)
    if kind == "promptfoo":
        return read_promptfoo(file, tools, account)
    found = (read_csv if kind == "csv" else read_flat)(file, columns, tools, account)
    if not tools:
        message = "is a table of cases, which names tools but does not define them. Add --tools."
        raise InputError(Problem(message, file))
    return found
