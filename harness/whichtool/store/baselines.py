"""The baseline file: JSON with a line for each case and tool, so that a diff reads well."""

import json
from pathlib import Path

from pydantic import ValidationError

from whichtool.errors import InputError, Problem
from whichtool.files.document import parse_document
from whichtool.files.reading import read_text
from whichtool.files.writing import check_writable, write_file
from whichtool.text import literal, storable
from whichtool.types.baseline import Baseline, Outcome, ToolPrint

VERSION = 2
_RECORD = "Record one with `whichtool baseline FILE --save PATH`."
_RESTORE = "Restore it from version control, or delete it and run `whichtool baseline`."
_RECORDS = (set(Outcome.model_fields), set(ToolPrint.model_fields))


def write_baseline(path: Path, baseline: Baseline) -> None:
    write_file(path, storable(_text(baseline.model_dump(mode="json"))) + "\n", overwrite=True)


def _text(value: object, indent: str = "") -> str:
    if not isinstance(value, dict) or not value or set(value) in _RECORDS:
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    lines = (f"{inner}{_text(key)}: {_text(child, inner)}" for key, child in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def read_baseline(path: Path) -> Baseline:
    file = str(path)
    if not path.exists() and not any(path.parent.glob("*.json")):
        raise InputError(Problem(f"no such file. {_RECORD}", file))
    text = read_text(path)
    if not _is_marked(text):
        raise InputError(Problem(f"is not a whichtool baseline. {_RECORD}", file))
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = "has merge conflicts" if "\n<<<<<<<" in text else "is not valid JSON"
        line = getattr(error, "lineno", None)
        raise InputError(Problem(f"the baseline {cause}. {_RESTORE}", file, line)) from None
    version = data.get("version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > VERSION:
        message = f"is a version {version} baseline; this whichtool reads {VERSION}. Upgrade it."
        raise InputError(Problem(message, file))
    try:
        return Baseline.model_validate(data)
    except ValidationError as error:
        doc, fault = parse_document(text, file), error.errors()[0]
        where = f" at {literal('.'.join(map(str, fault['loc'])))}" if fault["loc"] else ""
        what = fault["msg"].removeprefix("Value error, ")
        message = f"the baseline is damaged{where}: {what}. {_RESTORE}"
        raise InputError(doc.problem(fault["loc"], message)) from None


def _is_marked(text: str) -> bool:
    return text.lstrip().startswith("{") and '"whichtool baseline"' in text


def check_replaceable(path: Path) -> None:
    """Only an earlier baseline may be overwritten, so that a slip cannot destroy a suite."""
    check_writable(path)
    if path.is_file() and (text := read_text(path)).strip() and not _is_marked(text):
        message = "exists and is not a baseline, so it is left alone. Save to another path."
        raise InputError(Problem(message, str(path)))
