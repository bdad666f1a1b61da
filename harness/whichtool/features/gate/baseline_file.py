"""The baseline file."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from whichtool.comparison.setup import Setup, ToolPrint
from whichtool.types.base import Frozen
from whichtool.util.document import parse_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.reading import read_text
from whichtool.util.text import literal, storable
from whichtool.util.writing import check_writable, write_file


class Outcome(Frozen):
    passed: int = Field(ge=0, strict=True)
    """Of the baseline's repeats."""
    did: str
    """The model's commonest answer; a passing one if there was any."""


class Baseline(Frozen):
    """What `whichtool baseline` saves and `whichtool gate` compares with."""

    format: Literal["whichtool baseline"] = "whichtool baseline"
    version: Literal[1, 2] = 2
    name: str
    created: str
    git_commit: str | None = None
    repeats: int = Field(ge=1, strict=True)
    setup: Setup
    results: dict[str, dict[str, dict[str, dict[str, Outcome]]]]
    """By model, variant, suite and case."""

    def outcome(self, suite: str, case_id: str, variant: str, model: str) -> Outcome | None:
        return self.results.get(model, {}).get(variant, {}).get(suite, {}).get(case_id)

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        cells = (cell for variants in self.results.values() for cell in variants.values())
        for suite, outcomes in (entry for cell in cells for entry in cell.items()):
            known = self.setup.suites[suite].cases if suite in self.setup.suites else {}
            for case_id, outcome in outcomes.items():
                if case_id not in known:
                    raise ValueError(f'"{case_id}" has a result but is not among the cases')
                if outcome.passed > self.repeats:
                    raise ValueError(f'"{case_id}" passed {outcome.passed} of {self.repeats}')
        return self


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
