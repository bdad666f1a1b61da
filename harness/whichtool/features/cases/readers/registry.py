"""The table of case readers, and the errors for a file that none of them recognizes."""

from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from whichtool.features.cases.readers import adk, case_lists, logs, promptfoo, spreadsheets
from whichtool.features.cases.readers.base import (
    BINARY_TABLE_SUFFIXES,
    JSON_LINES_SUFFIXES,
    CaseReader,
    Columns,
    FilePreview,
    first_records,
)
from whichtool.sources.formats import read_foreign
from whichtool.types.base import Json
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem
from whichtool.util.text import listed, literal
from whichtool.wire.untyped import as_dict

READERS: tuple[CaseReader, ...] = (
    spreadsheets.WORKBOOK_READER,
    adk.READER,
    promptfoo.READER,
    case_lists.LABELLED_READER,
    logs.READER,
    case_lists.READER,
    spreadsheets.CSV_READER,
)
"""The first reader that recognizes a file reads it, so specific formats go before general ones."""

_TOOL_FILE_KEYS = ("tools", "cases", "suites", "parameters")


def find_reader(file: str, columns: Columns) -> CaseReader | None:
    """Return the reader for a file of cases, or None if the file may hold tools instead."""
    if _is_pipe(file):
        return None
    preview = FilePreview(file, columns)
    for reader in READERS:
        if reader.recognizes(preview):
            return reader
    _refuse_if_it_cannot_hold_tools(preview)
    return None


def _is_pipe(file: str) -> bool:
    """A pipe can be read only once, so it cannot be previewed."""
    return Path(file).exists() and not Path(file).is_file()


def _refuse_if_it_cannot_hold_tools(preview: FilePreview) -> None:
    file, records = preview.file, preview.records
    if preview.suffix in BINARY_TABLE_SUFFIXES:
        raise InputError(Problem("cannot be read. Save it as CSV (UTF-8) or .xlsx.", file))
    if preview.suffix not in JSON_LINES_SUFFIXES:
        return
    if not records:
        raise InputError(Problem("is empty.", file))
    if not preview.values:
        raise InputError(Problem(records[0].fault or "is empty.", file, records[0].line))
    if len(records) > 1:
        raise _unknown_json_error(file, preview.keys)


def refuse_unknown_json(file: str) -> None:
    """Raise one short error if the file is JSON in which nothing looks like a tool.

    This is for a file that failed to load as tools, where the loader's errors would mislead.
    """
    records = [] if _is_pipe(file) else first_records(file)
    if not records or any(record.fault for record in records):
        return
    entries = [as_dict(record.data) for record in records]
    if not any(_looks_like_tools(entry, file) for entry in entries):
        keys = dict.fromkeys(key for entry in entries for key in entry)
        raise _unknown_json_error(file, list(keys)) from None


def no_cases_error(file: str) -> InputError:
    """Return the error for a file that was given as cases, and that no reader recognizes."""
    preview = FilePreview(file)
    if preview.document_data is None and not preview.values:
        # Reading the document raises its syntax error, if it has one.
        return InputError(
            preview.document.problem(
                (), "is empty or holds only plain text, so it has no cases to import."
            )
        )
    keys = case_lists.likeliest_keys(preview.document_data) or preview.keys
    return _unknown_json_error(file, keys, "cases, requests or spans")


def _looks_like_tools(entry: Json, file: str) -> bool:
    if read_foreign(Document(file, entry)) is not None:
        return True
    other_keys = entry.keys() - {"name", "description"}
    if "name" in entry and ("parameters" in entry or len(other_keys) <= 1):
        return True
    return any(get_close_matches(key, _TOOL_FILE_KEYS, cutoff=0.8) for key in entry)


def _unknown_json_error(
    file: str, keys: Sequence[str], wanted: str = "tools, cases, requests or spans"
) -> InputError:
    lead = f"has the keys {listed((literal(key, 30) for key in keys), 6)}, and" if keys else ""
    message = (
        f"{lead} holds no {wanted} in a format that whichtool recognizes. If each record is a "
        "case, add --column question=KEY --column tool=KEY."
    )
    return InputError(Problem(message.strip(), file))
