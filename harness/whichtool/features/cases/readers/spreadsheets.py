"""Reads tables of cases from CSV, TSV and Excel files."""

import csv
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from whichtool.features.cases.readers.base import (
    CSV_SUFFIXES,
    WORKBOOK_SUFFIXES,
    Candidate,
    CaseReader,
    Columns,
    FilePreview,
    ReadContext,
)
from whichtool.features.cases.readers.tables import match_columns, required_columns, row_candidates
from whichtool.features.cases.readers.workbooks import read_sheets
from whichtool.types.base import Json
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import MAX_BYTES, read_text
from whichtool.util.text import literal

_MAX_TITLE_ROWS = 50
_EMPTY = "is empty. It needs a header, and a row for each case."


def _recognizes_csv(preview: FilePreview) -> bool:
    if preview.suffix in CSV_SUFFIXES:
        return True
    if not preview.may_hold_records or preview.keys:
        return False
    # Excel saves a table as "Unicode text" with tabs and the suffix .txt.
    return bool(preview.columns) or (preview.suffix == ".txt" and "\t" in read_text(preview.file))


def _read_csv(file: str, context: ReadContext) -> Iterator[Candidate]:
    previous_limit = csv.field_size_limit(MAX_BYTES)  # The limit holds for the whole process.
    try:
        yield from _csv_candidates(read_text(file), file, context)
    finally:
        csv.field_size_limit(previous_limit)


def _csv_candidates(text: str, file: str, context: ReadContext) -> Iterator[Candidate]:
    delimiter, header_line, headers = _find_header(text, context.columns, file)
    columns = required_columns(headers, context.columns, context.log, file, header_line)

    def rows() -> Iterator[tuple[int, Json]]:
        for line, cells in _csv_rows(text, delimiter, file, len(headers)):
            if line <= header_line or cells == headers:
                continue
            if reason := _wrong_width(cells, headers, columns["tool"], delimiter):
                context.log.skip(reason, file, line)
            else:
                yield line, dict(zip(headers, cells, strict=False))

    return row_candidates(rows(), headers, columns, file, context)


CSV_READER = CaseReader(_recognizes_csv, _read_csv)


def _wrong_width(
    cells: list[str], headers: list[str], tool_header: str, delimiter: str
) -> str | None:
    """Say why the row's cells do not line up with the headers, if they do not."""
    named_width = max(number for number, header in enumerate(headers, 1) if header)
    if len(cells) != len(headers) and any(cells[named_width:]):
        return f"it has more cells than the header. Quote text that holds {delimiter!r}."
    if delimiter != "\t" and len(cells) <= headers.index(tool_header):
        return f"the row ends before the tool column. To expect no call, end it with {delimiter!r}."
    return None


def _csv_rows(
    text: str, delimiter: str, file: str, width: int | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row that is not blank, with the number of its first line.

    Given the header's `width`, quotes are parsed strictly.
    """
    source, line = StringIO(text, newline=""), 1
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=bool(width))
    while (start := source.tell()) < len(text):
        before = reader.line_num
        try:
            row, lines = next(reader), reader.line_num - before
        except csv.Error as error:
            source.seek(start)
            row, lines = source.readline().split(delimiter), 1
            # Many programs write tab-separated text without quoting, so a quote there may be part
            # of the cell.
            if delimiter != "\t" or (len(row) != width and "".join(row).count('"') % 2):
                message = (
                    f"a quote in this row is not closed, or text follows it ({error}). Put the "
                    'whole cell in quotes, and write each quote inside it as "".'
                )
                raise InputError(Problem(message, file, line)) from None
        if any(cells := [cell.replace("\r\n", "\n").strip() for cell in row]):
            yield line, cells
        line += lines


def _find_header(text: str, named: Columns, file: str) -> tuple[str, int, list[str]]:
    """Return the delimiter, line and cells of the row that names the most required fields.

    Any rows above it are taken for a title.
    """
    rows = [
        (delimiter, line, cells)
        for delimiter in ",;\t|"
        for line, cells in islice(_csv_rows(text[:1_000_000], delimiter, file), _MAX_TITLE_ROWS)
    ]
    if not rows:
        raise InputError(Problem(_EMPTY, file))

    return max(rows, key=lambda row: _header_fit(row[1], row[2], named))


def _header_fit(line: int, cells: list[str], named: Columns) -> tuple[int, bool, int]:
    """Rank a row as a header. The first item is the number of required fields that it names."""
    fields = match_columns(cells, named).keys() & {"question", "tool"}
    return len(fields), sum(map(bool, cells)) > 1, -line


def _read_workbook(file: str, context: ReadContext) -> Iterator[Candidate]:
    """Read each visible sheet that has a column for the question and one for the tool."""
    sheets = read_sheets(file)
    found = []
    for sheet in sheets:
        top = [
            (line, list(map(str, cells)))
            for line, cells in islice(sheet.rows.items(), _MAX_TITLE_ROWS)
        ]
        if top and not sheet.hidden:
            line, headers = max(top, key=lambda row: _header_fit(row[0], row[1], context.columns))
            found.append((_header_fit(line, headers, context.columns)[0], sheet, line, headers))
    if not found:
        raise InputError(Problem(_EMPTY, file))
    # If no sheet has both columns, `required_columns` says what the closest one lacks.
    tables = [table for table in found if table[0] == 2] or [max(found, key=lambda table: table[0])]
    for sheet in sheets:
        if sheet.rows and not any(sheet is table[1] for table in tables):
            reason = "it is hidden" if sheet.hidden else "it lacks a question or a tool column"
            context.log.warn(f"the sheet {literal(sheet.name)} is not read: {reason}.", file)
    for _, sheet, header_line, headers in tables:
        place = f"{file}[{sheet.name}]" if len(found) > 1 else file
        columns = required_columns(headers, context.columns, context.log, place, header_line)
        rows = (
            (line, dict(zip(headers, cells, strict=True)))
            for line, cells in sheet.rows.items()
            if line > header_line and cells != headers
        )
        yield from row_candidates(rows, headers, columns, place, context)


WORKBOOK_READER = CaseReader(lambda preview: preview.suffix in WORKBOOK_SUFFIXES, _read_workbook)
