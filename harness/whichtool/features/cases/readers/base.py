"""The interface of a case reader: what it is given, and what it returns."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from whichtool.sources.entries import DECLARATIONS
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.util.document import Document, read_document
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import open_user_file
from whichtool.util.records import Record, read_records
from whichtool.util.redaction import redact_data
from whichtool.util.screen_size import fitting_with_rest, lines_left
from whichtool.util.text import listed, literal, plural, shorten
from whichtool.wire.untyped import as_dict

AFTER_RESULT = "after-result"
"""The tag of a case whose history ends with a tool's result, so that it has no question."""

CSV_SUFFIXES = (".csv", ".tsv", ".tab")
YAML_SUFFIXES = (".yaml", ".yml")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
BINARY_TABLE_SUFFIXES = (*WORKBOOK_SUFFIXES, ".xls", ".xlsb", ".ods", ".numbers", ".parquet")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".log", ".gz")

_MAX_PROBLEMS = 5000
_MAX_EXAMPLES = 3
_PREVIEW_RECORDS = 1000
_PREVIEW_CHARACTERS = 5_000_000
_TOOL_LIST_KEYS = {"tools", "functions", "toolConfig", "config", *DECLARATIONS}
_ANSWER_KEY = re.compile("'(assistant|response|choices|output|expected_?tool)'")

Columns = Mapping[str, str]
"""Maps a field of a case, such as `question`, to the header of the column that holds it."""


@dataclass(slots=True)
class Candidate:
    """A case as a reader found it, before it is merged with its duplicates and validated."""

    file: str
    line: int | None
    inputs: Json
    """The keys `id`, `history` and `question`, in the form that a suite file uses."""
    answer: Json
    """The key `expect`, `expect_any` or `steps`, and any keys that affect scoring."""
    tags: list[str] = field(default_factory=list)
    system: str = ""
    tools: list[Json] = field(default_factory=list)
    """The tools that were offered, in any provider's format."""
    logged: bool = False
    """Whether `answer` is what a model did. Its arguments are then values, never matchers."""
    reply_texts: list[str] = field(default_factory=list)
    """For a logged candidate, the text of each reply in which the model made no call."""
    replies: list[Json] = field(default_factory=list)
    """For a logged candidate, the reply at each step but the last, as `history` entries."""
    group: str = ""
    """Names the conversation or trace that the case is from. Cases that share it count once."""


class UnusableEntry(Exception):
    """An entry of a source cannot be imported. The message gives the reason."""


class ImportLog:
    """Collects the skipped entries and the warnings of one import.

    Its size is bounded, however large the source is.
    """

    def __init__(self) -> None:
        self.left_out = 0
        self.skipped: list[Problem] = []
        self.examples: list[Problem] = []
        self._warnings: dict[Problem, None] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._places: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)

    def skip(self, reason: object, file: str, line: int | None) -> None:
        self.left_out += 1
        if self.left_out <= _MAX_PROBLEMS:
            self.skipped.append(Problem(shorten(f"left out: {reason}", 1000), file, line))

    def warn(self, message: str, file: str | None = None, line: int | None = None) -> None:
        if len(self._warnings) < _MAX_PROBLEMS:
            self._warnings[Problem(message, file, line)] = None

    def count(self, noun: str, description: str, file: str, line: int | None) -> None:
        """Count a note that is reported once for all its entries, as in "3 rows `description`"."""
        self._counts[noun, description] += 1
        if self._counts[noun, description] <= _MAX_EXAMPLES:
            self._places[noun, description][f"{file}:{line}" if line else file] = None

    def add_example(self, case: Json, file: str, line: int | None) -> None:
        """Describe the first few cases that are written, so that a misreading is seen at once."""
        if len(self.examples) < _MAX_EXAMPLES:
            self.examples.append(Problem(_describe_case(redact_data(case)), file, line))

    def no_cases_error(self, files: str) -> InputError:
        """Return the error for an import that found no case, with the causes and what to try."""
        if self.left_out:
            cause = (
                f"{plural(self.left_out, 'entry was', 'entries were')} left out, for the reasons "
                "below. Correct them, or check that --tools and --column fit this file."
            )
        elif self._counts:
            cause = "every entry was skipped, for the reasons below."
        else:
            cause = (
                "it has no question with an expected tool, and no model call with its messages. "
                "Add a row for each case, or export the log with the content of its messages."
            )
        summary = Problem(f"no case could be imported: {cause}", files)
        reasons = one_per_reason(self.skipped)
        details = {str(problem): problem for problem in (*reasons[:3], *self.warnings, *reasons)}
        shown = fitting_with_rest(
            list(details), lines_left([str(summary)]), lambda n: f"And {plural(n, 'more reason')}."
        )
        return InputError(summary, *(details.get(text, text) for text in shown))

    @property
    def warnings(self) -> list[Problem]:
        counted = (
            f"{plural(count, noun)} {description} ({', '.join(self._places[noun, description])}"
            f"{', ...' if count > _MAX_EXAMPLES else ''})."
            for (noun, description), count in self._counts.items()
        )
        return [*map(Problem, counted), *self._warnings]


def one_per_reason(skipped: Sequence[Problem]) -> list[Problem]:
    """The first entry that was left out for each reason, with the most common reasons first."""
    by_reason: dict[str, list[Problem]] = defaultdict(list)
    for problem in sorted(skipped, key=lambda problem: (problem.file, problem.line or 0)):
        by_reason[problem.message].append(problem)
    at_least = "at least " if len(skipped) == _MAX_PROBLEMS else ""
    problems = []
    for first, *others in sorted(by_reason.values(), key=len, reverse=True):
        message = first.message
        if others:
            line = others[0].line if others[0].file == first.file else None
            where = f", the next on line {line}" if line and line != first.line else ""
            message += f" The same applies to {at_least}{len(others):,} more{where}."
        problems.append(replace(first, message=message))
    return problems


def _describe_case(case: Json) -> str:
    """Put a case's question and its first expectation on one line."""
    question = literal(case["question"], 80) if case.get("question") else "A tool's result"
    if history := case.get("history"):
        question += f" (after {plural(len(history), 'message')})"
    first, *later = case.get("steps") or [case]
    nothing = "any call or none" if case.get("extra_calls") == "allow" else "no call"
    answers = (
        " and ".join(map(_describe_call, calls)) or nothing
        for calls in first.get("expect_any") or [first["expect"]]
    )
    description = f"{question} expects {shorten(' or '.join(answers), 160)}"
    if later:
        description += f", then {plural(len(later), 'more step')}"
    if forbidden := case.get("forbid"):
        description += f", and forbids {listed(forbidden, 3)}"
    return description


def _describe_call(call: Json) -> str:
    return f"{call['tool']} {literal(call['args'])}" if call.get("args") else str(call["tool"])


@dataclass(frozen=True)
class FilePreview:
    """The start of a file, from which readers recognize their format.

    Nothing is read until a reader asks for it, and the size of what is read is bounded.
    """

    file: str
    columns: Columns = field(default_factory=dict)
    """The columns that the user named with `--column`, which says that the file is a table."""

    @property
    def suffix(self) -> str:
        return Path(self.file).suffix.lower()

    def start_matches(self, pattern: bytes) -> bool:
        """Whether the pattern occurs in the first 100 bytes."""
        with open_user_file(Path(self.file)) as stream:
            return bool(re.search(pattern, stream.read(100)))

    @cached_property
    def may_hold_records(self) -> bool:
        """False if the name says that the file is not JSON, or if it opens with a comment."""
        if self.suffix in (*CSV_SUFFIXES, *YAML_SUFFIXES, *BINARY_TABLE_SUFFIXES):
            return False
        comment = rb"\A(\xef\xbb\xbf)?\s*/[/*]"
        return not (self.suffix in (".json", ".jsonc") and self.start_matches(comment))

    @cached_property
    def records(self) -> list[Record]:
        """The first JSON records, including those that could not be parsed."""
        return first_records(self.file) if self.may_hold_records else []

    @cached_property
    def values(self) -> list[Any]:
        """The data of the first records that are objects or arrays."""
        return [record.data for record in self.records if isinstance(record.data, dict | list)]

    @cached_property
    def keys(self) -> list[str]:
        """The top-level keys of the first records, in order of appearance."""
        return list(dict.fromkeys(key for value in self.values for key in as_dict(value)))

    @cached_property
    def document(self) -> Document:
        """The whole file, with its line numbers. This is slow for a large file."""
        return read_document(self.file)

    @cached_property
    def document_data(self) -> Any:
        """The data of a file that is one YAML or JSON document. None if it is a run of records."""
        if self.suffix in (".json", ".jsonc"):
            if self.is_single_document and self.values and self.start_matches(rb"\A[^\[{]*\{"):
                return self.values[0]
            if self.records and not any(record.fault for record in self.records):
                return None
        elif self.suffix not in YAML_SUFFIXES:
            return None
        try:  # JSON gets here if it has comments or trailing commas, or is not indented.
            return self.document.data
        except InputError:
            return None

    @property
    def is_single_document(self) -> bool:
        """Whether the file is one JSON document, and not a log or table with only one line."""
        if len(self.records) != 1:
            return False
        return not (self.suffix in JSON_LINES_SUFFIXES and _ANSWER_KEY.search(str(self.values)))

    @property
    def lists_tools(self) -> bool:
        """Whether the file is one document with a list of tools, such as a saved request."""
        return self.is_single_document and not _TOOL_LIST_KEYS.isdisjoint(self.keys)


def first_records(file: str) -> list[Record]:
    """Read enough records to get past the stray lines of a log, and fewer if they are large."""
    records: list[Record] = []
    size = 0
    for record in islice(read_records(file), _PREVIEW_RECORDS):
        if size > _PREVIEW_CHARACTERS:
            # The empty record keeps one large record from passing for the whole file.
            return [*records, Record(record.line)]
        records.append(record)
        size += len(str(record.data))
    return records


@dataclass(frozen=True)
class ReadContext:
    """What a reader is given besides the name of the file."""

    columns: Columns
    """The columns that the user named with `--column`."""
    tools: Sequence[Tool]
    """The tools that the user gave with `--tools`, if any."""
    log: ImportLog


@dataclass(frozen=True)
class CaseReader:
    """One file format that cases can be imported from."""

    recognizes: Callable[[FilePreview], bool]
    """Says whether a file is in this format."""
    read: Callable[[str, ReadContext], Iterator[Candidate]]
    """Yields the file's candidates one at a time, so that a large file need not fit in memory.

    It reports an entry that it cannot read to `ImportLog.skip`, and raises `InputError` if it
    cannot read the file at all.
    """
    logged: bool = False
    """Whether the answers are a model's. The suite is then marked as model-labelled."""
