"""The baseline file: its format, and reading and writing it.

Users keep it in version control, so each case's outcome and each tool is written on one line.
"""

import json
from collections import defaultdict
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from whichtool.comparison.setup import Setup, ToolHashes
from whichtool.store.versioned import StoredFormat
from whichtool.types.base import Frozen
from whichtool.types.trial import CaseKey
from whichtool.util.document import parse_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import check_writable, read_text, write_file
from whichtool.util.text import escape_surrogates, literal


class Outcome(Frozen):
    passed: int = Field(ge=0, strict=True)
    """How many of the baseline's repeats passed."""
    did: str
    """The model's most common answer, chosen among the passing answers if there were any."""
    risky: int = Field(default=0, ge=0, strict=True)
    """How many repeats made a wrong call to one of the baseline's `writing_tools`."""


class Baseline(Frozen):
    """What `whichtool baseline` saves and `whichtool gate` compares with."""

    format: Literal["whichtool baseline"] = "whichtool baseline"
    version: Literal[1, 2, 3] = 3
    """Version 2 added the prompts, and version 3 risky calls and the kind of machine."""
    name: str
    created: str
    git_commit: str | None = None
    repeats: int = Field(ge=1, strict=True)
    setup: Setup
    writing_tools: tuple[str, ...] = ()
    """The tools that declared that they write or destroy."""
    results: dict[str, dict[str, dict[str, dict[str, Outcome]]]]
    """The outcomes by model, variant, suite and case."""

    def outcome(self, suite: str, case_id: str, variant: str, model: str) -> Outcome | None:
        return self.results.get(model, {}).get(variant, {}).get(suite, {}).get(case_id)

    def tools_that_passed(self) -> dict[CaseKey, set[str]]:
        """A baseline holds no expectations, but a passing answer starts with an expected tool."""
        tools = defaultdict(set)
        for cell in (cell for variants in self.results.values() for cell in variants.values()):
            for suite, outcomes in cell.items():
                for case_id, outcome in outcomes.items():
                    if outcome.passed:
                        tools[CaseKey(suite, case_id)].add(outcome.did.partition("(")[0])
        return dict(tools)

    @model_validator(mode="after")
    def _check_results(self) -> Self:
        cells = (cell for variants in self.results.values() for cell in variants.values())
        for cell in cells:
            for suite, outcomes in cell.items():
                self._check_outcomes(suite, outcomes)
        return self

    def _check_outcomes(self, suite: str, outcomes: dict[str, Outcome]) -> None:
        cases = self.setup.suites[suite].cases if suite in self.setup.suites else {}
        for case_id, outcome in outcomes.items():
            if case_id not in cases:
                raise ValueError(f'"{case_id}" has a result but is not among the cases')
            if outcome.passed + outcome.risky > self.repeats:
                raise ValueError(f'"{case_id}" passed {outcome.passed} of {self.repeats}')


VERSION = 3
_HOW_TO_RECORD = "Record one with `whichtool baseline FILE --save PATH`."
_HOW_TO_RESTORE = "Restore it from version control, or delete it and run `whichtool baseline`."
_ONE_LINE_OBJECTS = (set(Outcome.model_fields), set(ToolHashes.model_fields))


def write_baseline(path: Path, baseline: Baseline) -> None:
    write_file(
        path,
        escape_surrogates(_format_json(baseline.model_dump(mode="json"))) + "\n",
        overwrite=True,
    )


def _format_json(value: object, indent: str = "") -> str:
    if isinstance(value, dict) and set(value) in _ONE_LINE_OBJECTS:
        kept = {key: item for key, item in value.items() if (key, item) != ("risky", 0)}
        return json.dumps(kept, ensure_ascii=False)
    if not isinstance(value, dict) or not value:
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    lines = (
        f"{inner}{_format_json(key)}: {_format_json(child, inner)}" for key, child in value.items()
    )
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def read_baseline(path: Path) -> Baseline:
    file = str(path)
    if not path.exists() and not any(path.parent.glob("*.json")):
        raise InputError(Problem(f"no such file. {_HOW_TO_RECORD}", file))
    text = read_text(path)
    if not _looks_like_baseline(text):
        raise InputError(Problem(f"is not a whichtool baseline. {_HOW_TO_RECORD}", file))
    return _FORMAT.read(text, file)


def _damage(error: Exception, text: str, file: str) -> Problem:
    if not isinstance(error, ValidationError):
        cause = "has merge conflicts" if "\n<<<<<<<" in text else "is not valid JSON"
        return Problem(
            f"the baseline {cause}. {_HOW_TO_RESTORE}", file, getattr(error, "lineno", None)
        )
    fault = error.errors()[0]
    where = f" at {literal('.'.join(map(str, fault['loc'])))}" if fault["loc"] else ""
    what = fault["msg"].removeprefix("Value error, ")
    message = f"the baseline is damaged{where}: {what}. {_HOW_TO_RESTORE}"
    return parse_document(text, file).problem(fault["loc"], message)


_FORMAT = StoredFormat(
    parse=lambda text: Baseline.model_validate(json.loads(text)),
    version=VERSION,
    too_new="is a version {found} baseline; this whichtool reads {newest}. Upgrade it.",
    damaged=_damage,
)


def _looks_like_baseline(text: str) -> bool:
    return text.lstrip().startswith("{") and '"whichtool baseline"' in text


def check_replaceable(path: Path) -> None:
    """Only an earlier baseline may be overwritten, so that a typo cannot destroy a suite."""
    check_writable(path)
    if path.is_file() and (text := read_text(path)).strip() and not _looks_like_baseline(text):
        message = "exists and is not a baseline, so it is left alone. Save to another path."
        raise InputError(Problem(message, str(path)))
