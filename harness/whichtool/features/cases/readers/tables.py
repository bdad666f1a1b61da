"""Matches the columns of a table to the fields of a case, and turns its rows into candidates.

The rows may come from a spreadsheet, or from a list of objects in JSON or YAML.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from whichtool.features.cases.readers.base import (
    Candidate,
    Columns,
    ImportLog,
    ReadContext,
    UnusableEntry,
)
from whichtool.features.cases.readers.cells import (
    Schemas,
    as_text,
    cell_items,
    cell_names,
    read_answer,
)
from whichtool.sources.entries import read_entries
from whichtool.types.base import Json
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.text import listed, literal
from whichtool.wire.conversation import case_fields_from
from whichtool.wire.errors import ProviderError
from whichtool.wire.recorded import UnknownFormatError
from whichtool.wire.untyped import as_dict

# The usual headers for each field, in lower case and without spacing or a plural s. If a table has
# several of them, the one listed first is used.
_USUAL_HEADERS = {
    "question": """question userquestion userquery userprompt usermessage userinput userrequest
        utterance userutterance query querie prompt input message request user text inputquestion
        inputsquestion inputquery inputsquery inputmessage inputsmessage""",
    "tool": """expectedtool expectedtoolname expectedtoolcall expectedtooluse expectedfunction
        expectedfunctionname expectedfunctioncall expectedcall correcttool targettool goldtool
        referencetoolcall outputsexpectedtool expect expected tool toolname toolcall function
        functionname""",
    "args": """expectedarg expectedargument expectedparam expectedparameter expectedtoolarg
        expectedtoolinput arg argument toolarg toolargument param parameter toolinput""",
    "forbid": """forbid forbidden forbiddentool forbiddentoolcall expectedforbiddentool
        disallowedtool unexpectedtool mustnotcall shouldnotcall""",
    "offer": "offer offeredtool availabletool candidatetool tooldefinition",
    "history": """history chathistory conversationhistory messagehistory previousmessage
        priormessage context""",
    "id": "id caseid testid testcaseid",
    "group": "group groupid",
    "tags": "tag category categorie",
    "system": "system systemprompt systemmessage",
}
_QUESTION_LISTS = ("questions", "queries", "prompts", "utterances")
_DEEPEVAL_HEADERS = {"toolscalled", "retrievalcontext"}


def _normalize_header(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold()).removesuffix("s")


def canonical_columns(columns: Columns) -> dict[str, str]:
    """Replace aliases among the fields of `--column`, such as `prompt`, with the fields' names."""
    fields = {
        alias: field for field, aliases in _USUAL_HEADERS.items() for alias in aliases.split()
    }
    for name in columns:
        if _normalize_header(name) not in fields:
            advice = did_you_mean(name, _USUAL_HEADERS)
            raise InputError(f"--column: a case has no field {literal(name)}. {advice}")
    return {fields[_normalize_header(name)]: header for name, header in columns.items()}


def match_columns(headers: Iterable[str], named: Columns) -> dict[str, str]:
    """Find the header for each field: the one in `named`, or else one of its usual headers.

    A field whose header in `named` is empty gets no column.
    """
    normalized = {header: _normalize_header(header) for header in headers}
    columns = {}
    for field, wanted in named.items():
        key = _normalize_header(wanted)
        if wanted and wanted in normalized:
            columns[field] = wanted
        elif key and (similar := _headers_matching([key], normalized)):
            columns[field] = similar[0]
    for field, aliases in _USUAL_HEADERS.items():
        if field in named:
            continue
        usual = _headers_matching(aliases.split(), normalized)
        usual.sort(key=is_tool_list_header)
        if field == "offer":
            usual += filter(is_tool_list_header, normalized)
        if unused := [header for header in usual if header not in columns.values()]:
            columns[field] = unused[0]
    return columns


def is_tool_list_header(header: str) -> bool:
    """These name the offered tools, unless no other column can be the expected tool."""
    return header.casefold() in ("tools", "functions")


def _headers_matching(aliases: Sequence[str], normalized: Mapping[str, str]) -> list[str]:
    return [header for alias in aliases for header, key in normalized.items() if key == alias]


def has_case_columns(headers: Iterable[str]) -> bool:
    """Whether there is a usual header for both the question and the expected tool."""
    return match_columns(headers, {}).keys() >= {"question", "tool"}


def required_columns(
    headers: Sequence[str], named: Columns, log: ImportLog, file: str, line: int | None
) -> Columns:
    """Match the columns, refuse a table that lacks a required one, and warn of unused ones."""
    columns, available = (
        match_columns(headers, named),
        listed(literal(header, 40) for header in headers if header),
    )
    for field in (*filter(named.get, named), "question", "tool"):
        if field not in columns:
            column = literal(named[field]) if named.get(field) else f"for the {field}"
            message = (
                f"has no column {column}, only {available}. Choose one with --column "
                f"{field}=HEADER."
            )
            raise InputError(Problem(message, file, line))
    for header in columns.values():
        if headers.count(header) > 1:
            message = f"has two columns named {literal(header)}. Rename one."
            raise InputError(Problem(message, file, line))
    if unused := [
        literal(header, 40) for header in headers if header and header not in columns.values()
    ]:
        message = f"columns not read: {listed(unused)}. To read one, add `--column FIELD=HEADER`."
        log.warn(message, file)
    return columns


def row_candidates(
    rows: Iterable[tuple[int | None, Json]],
    headers: Sequence[str],
    columns: Columns,
    file: str,
    context: ReadContext,
) -> Iterator[Candidate]:
    """Yield the candidates of each usable row. A row is its line and its cells by header."""
    if not context.tools and "offer" not in columns:
        message = (
            "is a table of cases, which refers to tools but does not define them. Add --tools "
            "SOURCE."
        )
        raise InputError(Problem(message, file))
    is_deepeval = not _DEEPEVAL_HEADERS.isdisjoint(map(_normalize_header, headers))
    if is_deepeval and "history" not in context.columns:
        # DeepEval's `context` holds facts for its judge, which the model is not shown.
        columns = {
            field: header
            for field, header in columns.items()
            if header != "context" or field != "history"
        }
    schemas = {tool.name: tool.parameters for tool in context.tools}
    table = _Table(file, columns, schemas, is_deepeval, context)
    for line, row in rows:
        try:
            yield from table.candidates(row, line)
        except (UnusableEntry, UnknownFormatError, ProviderError) as error:
            context.log.skip(error, file, line)
        except (RecursionError, TypeError):  # A Python literal can hold a set, or bytes.
            context.log.skip(
                "it is nested too deeply, or contains a value that JSON cannot represent.",
                file,
                line,
            )


@dataclass(frozen=True)
class _Table:
    file: str
    columns: Columns
    schemas: Schemas
    """Those of `--tools`. Without that option it is empty, and each row defines its tools."""
    is_deepeval: bool
    context: ReadContext

    def candidates(self, row: Json, line: int | None) -> Iterator[Candidate]:
        cells = {field: row.get(header) for field, header in self.columns.items()}
        for cell in cells.values():
            if isinstance(cell, UnusableEntry):
                raise UnusableEntry(str(cell))
        requests = [
            _inputs_and_system(cells | {"question": text}) for text in self._questions(cells)
        ]
        tools, offer = self._offered(cells.get("offer"), line)
        schemas = self.schemas or _schemas_of(tools)
        answer = self._answer(cells, schemas, line)
        tags = [as_text(tag) for tag in cell_items(cells.get("tags"), r"[,;|\n]")]
        group = _cell_text(cells, "group")
        for inputs, system in requests:
            yield Candidate(
                self.file, line, inputs | offer, answer, tags, system, tools, group=group
            )

    def _questions(self, cells: Json) -> list[Any]:
        """A list under a header such as `questions` holds one question for each case."""
        cell = cells["question"]
        is_list = self.columns["question"].casefold() in _QUESTION_LISTS and isinstance(cell, list)
        return cell if is_list and cell and isinstance(cell[0], str) else [cell]

    def _offered(self, cell: Any, line: int | None) -> tuple[list[Json], Json]:
        """Return the tools that a row defines, and the key `offer` if it only names them."""
        entries = cell_items(cell, r"[,;\n]")
        if entries and all(isinstance(entry, dict) for entry in entries):
            return entries, {}
        if not self.schemas:
            raise UnusableEntry("it does not define its tools. Add --tools SOURCE.")
        if not entries:
            return [], {}
        if is_tool_list_header(self.columns["offer"]) and "offer" not in self.context.columns:
            # These could as well be the tools that a model used.
            note = (
                "will offer every tool. To offer only those under "
                f"{literal(self.columns['offer'])}, add --column offer={self.columns['offer']}"
            )
            self.context.log.count("row", note, self.file, line)
            return [], {}
        return [], {"offer": cell_names(cell, self.schemas)}

    def _answer(self, cells: Json, schemas: Schemas, line: int | None) -> Json:
        forbidden = cell_names(cells.get("forbid"), schemas)
        answer = read_answer(cells["tool"], cells.get("args"), schemas)
        if cells["tool"] in ("", None):
            if self.is_deepeval:
                raise UnusableEntry(
                    "it has no expected tools, which in DeepEval can mean either no call or an "
                    "unlabelled case. For no call, write []."
                )
            if forbidden:
                raise UnusableEntry(
                    "it forbids tools, and does not say what is expected. Name a tool, or `none`."
                )
            note = "with an empty tool cell will expect the model to call no tool"
            self.context.log.count("row", note, self.file, line)
        if len(answer.get("expect", ())) > 1:
            note = (
                "with several tools will expect all of them in one reply. To accept any one of "
                "them, write `a or b`"
            )
            self.context.log.count("row", note, self.file, line)
        return answer | ({"forbid": forbidden} if forbidden else {})


def _schemas_of(tools: list[Json]) -> Schemas:
    drafts = read_entries(Document("tools.json", tools), [], tools)
    return {draft.tool.name: draft.tool.parameters for draft in drafts}


def _inputs_and_system(cells: Json) -> tuple[Json, str]:
    """Return a row's inputs and system prompt. The question may be a list of messages."""
    messages, history = _messages_in(cells["question"]), _messages_in(cells.get("history"))
    if cells.get("history") not in (None, "", [], {}, "[]") and not history:
        raise UnusableEntry(
            "its context is not a list of messages, and its question may depend on it. Read that "
            "column with --column system=HEADER, or ignore it with --column history=."
        )
    question = "" if messages else _cell_text(cells, "question")
    if not messages and not question:
        raise UnusableEntry("it has no question.")
    inputs: Json = {"question": question}
    system = ""
    if messages or history:
        messages = messages or [{"role": "user", "content": question}]
        inputs, system = case_fields_from(
            history if history[-1:] == messages else history + messages
        )
    named = {"id": name} if (name := _cell_text(cells, "id")) else {}
    return named | inputs, _cell_text(cells, "system") or system


def _messages_in(cell: Any) -> list[Any]:
    """Return the cell's list of messages, which may be JSON text, or [] if it holds none."""
    items = cell_items(cell, r"\Z")
    keys = as_dict(items[0]).keys() if items else set()
    return items if keys & {"role", "type", "kind", "parts"} else []


def _cell_text(cells: Json, field: str) -> str:
    value = cells.get(field)
    if isinstance(value, dict | list):
        raise UnusableEntry(f"its {field} is {literal(value, 60)}, which is not text.")
    return "" if value is None else as_text(value).strip()
