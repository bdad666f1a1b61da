"""Reads the cells of an Excel workbook as text, within limits on its unpacked size."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from whichtool.features.cases.readers.base import UnusableEntry
from whichtool.util.document import MAX_VALUES
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import MAX_BYTES, read_bytes
from whichtool.util.text import shorten

_MERGED_RANGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")

Cell = str | UnusableEntry
"""A cell's text, or the reason why it has none."""


@dataclass(frozen=True)
class Sheet:
    name: str
    hidden: bool
    rows: dict[int, list[Cell]]
    """The rows that are not blank, by their number. All have the same length."""


class _Size:
    """Counts cells and characters, since a small file can repeat a text or skip to a far cell."""

    def __init__(self, file: str) -> None:
        self.file, self.cells, self.characters = file, 0, 0

    def add(self, cells: int, characters: int = 0) -> None:
        self.cells += cells
        self.characters += characters
        if self.cells > MAX_VALUES or self.characters > MAX_BYTES:
            message = (
                f"unpacks to more than {MAX_BYTES // 10**6} MB or {MAX_VALUES:,} cells. Copy the "
                "cases to a new workbook, or save their sheet as CSV (UTF-8)."
            )
            raise InputError(Problem(message, self.file))


def read_sheets(file: str) -> list[Sheet]:
    data = read_bytes(file)
    try:
        with ZipFile(BytesIO(data)) as archive:
            _Size(file).add(0, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # openpyxl warns of styles that it could not save.
            return list(_sheets(data, _Size(file)))
    except InputError:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file.
        message = (
            f"cannot be read as an Excel workbook ({shorten(str(error), 80)}). Remove any "
            "password and save it again, or save it as CSV (UTF-8)."
        )
        raise InputError(Problem(message, file)) from None


def _sheets(data: bytes, size: _Size) -> Iterator[Sheet]:
    from openpyxl import load_workbook
    from openpyxl.reader.excel import ExcelReader

    # openpyxl gives either the stored results or the formulas, so the workbook is opened twice.
    reader: Any = ExcelReader(BytesIO(data), read_only=True, data_only=True)
    reader.read()
    formulas = load_workbook(BytesIO(data), read_only=True)
    paths = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
    for sheet in reader.wb.worksheets:
        rows = _rows(sheet, formulas[sheet.title], size)
        # In read-only mode, which keeps memory bounded, openpyxl does not report merged cells.
        for merged in _MERGED_RANGE.findall(reader.archive.read(paths[sheet.title])):
            _fill_merged(rows, merged.decode(), size)
        yield Sheet(sheet.title, sheet.sheet_state != "visible", rows)


def _rows(results: Any, formulas: Any, size: _Size) -> dict[int, list[Cell]]:
    results.reset_dimensions()  # Some programs store a wrong size, which would cut rows off.
    formulas.reset_dimensions()
    rows = {}
    for number, (row, written) in enumerate(zip(results.rows, formulas.rows, strict=True), 1):
        cells = list(map(_cell, row, written))
        size.add(len(cells) or 1, sum(len(str(cell)) for cell in cells))
        if any(cells):
            rows[number] = cells
    width = max(map(len, rows.values()), default=0)
    size.add(sum(width - len(cells) for cells in rows.values()))
    return {number: cells + [""] * (width - len(cells)) for number, cells in rows.items()}


def _cell(result: Any, written: Any) -> Cell:
    value = result.value
    if result.data_type == "e":
        return UnusableEntry(f"the cell {result.coordinate} shows the error {value}.")
    if value is None and written.data_type == "f" and result.data_type == "n":
        return UnusableEntry(
            f"the formula in {written.coordinate} has no stored result. Open the workbook in "
            "Excel and save it."
        )
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    # Excel stores a carriage return as `_x000D_`.
    return "" if value is None else str(value).replace("_x000D_", "").replace("\r\n", "\n").strip()


def _fill_merged(rows: dict[int, list[Cell]], merged: str, size: _Size) -> None:
    """Copy a merged cell's text to each cell that it covers. Only the first one stores it."""
    from openpyxl.utils import range_boundaries

    left, top, right, bottom = (bound or 1 for bound in range_boundaries(merged))
    if top not in rows or left > len(rows[top]):
        return
    cell, width = rows[top][left - 1], min(right, len(rows[top])) - left + 1
    for number in range(top, min(bottom, next(reversed(rows))) + 1):
        size.add(max(width, 1), width * len(str(cell)))
        if number in rows:
            rows[number][left - 1 : left - 1 + width] = [cell] * width
