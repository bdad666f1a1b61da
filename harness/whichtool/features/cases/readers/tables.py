"""Reads a table of questions and expected tools: CSV, TSV, or JSON with flat records."""

import ast
import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from itertools import islice
from typing import Any

from whichtool.features.cases.readers.base import (
    CSV_SUFFIXES,
    Candidate,
    CaseReader,
    Columns,
    FilePreview,
    ImportLog,
    ReadContext,
    UnusableEntry,
)
from whichtool.schemas.walk import member_schema, types_of
from whichtool.types.base import Json
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.files import MAX_BYTES, read_text
from whichtool.util.records import read_records
from whichtool.util.text import listed, literal, name_in_words
from whichtool.wire.conversation import case_fields_from
from whichtool.wire.errors import ProviderError
from whichtool.wire.messages import ARGUMENT_KEYS
from whichtool.wire.recorded import UnknownFormatError
from whichtool.wire.untyped import as_dict, find, parse_json

# The usual headers for each field, in lower case and without spacing or a plural s. If a table has
# several of them, the one listed first is used.
_USUAL_HEADERS = {
    "question": """question userquestion userquery userprompt usermessage userinput userrequest
        utterance userutterance query prompt input message request user text""",
    "tool": """expectedtool expectedtoolname expectedtoolcall expectedfunction expectedfunctionname
        expectedcall correcttool targettool goldtool expect expected tool toolname toolcall
        function functionname""",
    "args": """expectedarg expectedargument expectedparam expectedparameter expectedtoolarg arg
        argument toolarg toolargument param parameter toolinput""",
    "id": "id caseid testid testcaseid",
    "tags": "tag category categorie",
    "system": "system systemprompt systemmessage",
}

_MAX_TITLE_ROWS = 50
_NO_CALL = ("none", "null", "nothing", "no tool", "no call", "no tool call", "n a", "", "—", "–")
_PAIR = re.compile(
    r"""\s*(\w[\w.-]*)\s*[=:]\s*("[^"]*"|'[^']*'|.*?)\s*"""  # a key, and its value
    r"(?:[,;\n](?=\s*\w+\s*=|\s*\w+:\s)|[,;]?\s*\Z)",  # up to the next key
    re.DOTALL,
)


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
    """Find the header for each field: the one in `named`, or else one of its usual headers."""
    normalized = {header: _normalize_header(header) for header in headers}
    columns = {}
    for field, wanted in named.items():
        key = _normalize_header(wanted)
        if wanted in normalized:
            columns[field] = wanted
        elif key and (similar := _headers_matching([key], normalized)):
            columns[field] = similar[0]
    for field, aliases in _USUAL_HEADERS.items():
        if field in named:
            continue
        usual = _headers_matching(aliases.split(), normalized)
        # If another column can be the expected tool, these list the tools that were offered.
        usual.sort(key=lambda header: header.casefold() in ("tools", "functions"))
        if unused := [header for header in usual if header not in columns.values()]:
            columns[field] = unused[0]
    return columns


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
    for field in (*named, "question", "tool"):
        if field not in columns:
            column = literal(named[field]) if field in named else f"for the {field}"
            message = (
                f"has no column {column}, only {available}. Name one: --column {field}=HEADER."
            )
            raise InputError(Problem(message, file, line))
    for header in columns.values():
        if headers.count(header) > 1:
            message = f"has two columns named {literal(header)}. Rename one."
            raise InputError(Problem(message, file, line))
    if unused := [
        literal(header, 40) for header in headers if header and header not in columns.values()
    ]:
        message = f"columns not read: {listed(unused)}. `--column FIELD=HEADER` names one."
        log.warn(message, file)
    return columns


def _recognizes_csv(preview: FilePreview) -> bool:
    if preview.suffix in CSV_SUFFIXES:
        return True
    if not preview.may_hold_records or preview.keys:
        return False
    # Excel saves a table as "Unicode text" with tabs and the suffix .txt.
    return bool(preview.columns) or (preview.suffix == ".txt" and "\t" in read_text(preview.file))


def _read_csv(file: str, context: ReadContext) -> Iterator[Candidate]:
    text = read_text(file)
    csv.field_size_limit(MAX_BYTES)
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

    return row_candidates(rows(), columns, file, context)


CSV_READER = CaseReader(_recognizes_csv, _read_csv)


def _wrong_width(
    cells: list[str], headers: list[str], tool_header: str, delimiter: str
) -> str | None:
    """Say why the row's cells do not line up with the headers, if they do not."""
    named_width = max(number for number, header in enumerate(headers, 1) if header)
    if len(cells) != len(headers) and any(cells[named_width:]):
        return f"it has more cells than the header. Quote text that holds {delimiter!r}."
    if delimiter != "\t" and len(cells) <= headers.index(tool_header):
        return f"it ends before the tool's column. For no call, end it with {delimiter!r}."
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
        raise InputError(Problem("is empty. It needs a header, and a row for each case.", file))

    def fit(row: tuple[str, int, list[str]]) -> tuple[int, bool, int]:
        fields = match_columns(row[2], named).keys() & {"question", "tool"}
        return len(fields), sum(map(bool, row[2])) > 1, -row[1]

    return max(rows, key=fit)


def _recognizes_json(preview: FilePreview) -> bool:
    if preview.columns:
        return bool(preview.keys)
    return not preview.lists_tools and has_case_columns(preview.keys)


def _read_json(file: str, context: ReadContext) -> Iterator[Candidate]:
    keys: dict[str, None] = {}
    for record in read_records(file):
        if len(keys) < 1000:
            keys |= dict.fromkeys(as_dict(record.data))
    columns = required_columns(list(keys), context.columns, context.log, file, None)

    def rows() -> Iterator[tuple[int, Json]]:
        for line, data, fault in read_records(file):
            if not isinstance(data, dict):
                context.log.skip(fault or "it is not a JSON object.", file, line)
            elif reason := _inconsistent_key(data, columns):
                context.log.skip(reason, file, line)
            else:
                yield line, data

    return row_candidates(rows(), columns, file, context)


JSON_READER = CaseReader(_recognizes_json, _read_json)


def _inconsistent_key(row: Json, columns: Columns) -> str | None:
    """Say so if the row has its tool or arguments under another key than the table uses.

    Such a row would otherwise be read as expecting no call, or any arguments.
    """
    missing = [
        field for field in ("tool", "args") if field in columns and columns[field] not in row
    ]
    if not missing:
        return None
    others = match_columns((key for key in row if row[key] and key not in columns.values()), {})
    for field in missing:
        if field in others:
            return (
                f"it has {literal(others[field])} and no {literal(columns[field])}. Use one name."
            )
    return None


def row_candidates(
    rows: Iterable[tuple[int, Json]], columns: Columns, file: str, context: ReadContext
) -> Iterator[Candidate]:
    """Yield a candidate for each usable row. A row is its line number and its cells by header."""
    if not context.tools:
        message = "is a table of cases, which names tools but does not define them. Add --tools."
        raise InputError(Problem(message, file))
    schemas = {tool.name: tool.parameters for tool in context.tools}
    for line, row in rows:
        cells = {field: row.get(header) for field, header in columns.items()}
        try:
            inputs, system = _inputs_and_system(cells)
            answer = _answer(cells["tool"], cells.get("args"), schemas)
        except (UnusableEntry, UnknownFormatError, ProviderError) as error:
            context.log.skip(error, file, line)
            continue
        if cells["tool"] in ("", None):
            note = "with an empty tool cell, read as expecting no call"
            context.log.count("row", note, file, line)
        tags = [str(tag) for tag in _cell_items(cells.get("tags"), r"[,;|\n]")]
        yield Candidate(file, line, inputs, answer, tags, system)


def _inputs_and_system(cells: Json) -> tuple[Json, str]:
    """Return a row's inputs and system prompt. In JSON the question may be a list of messages."""
    if isinstance(cells["question"], list):
        inputs, system = case_fields_from(cells["question"])
    else:
        inputs, system = {"question": _cell_text(cells, "question")}, ""
    if not any(inputs.values()):
        raise UnusableEntry("it has no question.")
    named = {"id": name} if (name := _cell_text(cells, "id")) else {}
    return named | inputs, _cell_text(cells, "system") or system


def _cell_text(cells: Json, field: str) -> str:
    value = cells.get(field)
    if isinstance(value, dict | list):
        raise UnusableEntry(f"its {field} is {literal(value, 60)}, and not text.")
    return "" if value is None else str(value).strip()


def _parse_literal(text: str) -> Any:
    """Parse JSON, or the Python literal that pandas writes. Return None for anything else."""
    try:
        return parse_json(text) or ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def _cell_items(cell: Any, separators: str) -> list[Any]:
    if isinstance(cell, str) and cell.startswith(("[", "{")) and _parse_literal(cell) is not None:
        cell = _parse_literal(cell)
    if isinstance(cell, str):
        return [name for part in re.split(separators, cell) if (name := part.strip())]
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def _answer(cell: Any, args: Any, schemas: Mapping[str, Json]) -> Json:
    """Read a row's expectation.

    Tools that are separated by commas are all expected. Those separated by `or` are alternatives.
    """
    choices = re.split(r"\s+(?:or|OR)\s+", cell) if isinstance(cell, str) else [cell]
    if len(choices) > 1 and cell not in schemas and not cell.startswith(("[", "{")):
        if args:
            raise UnusableEntry(
                "it has arguments for several answers. Write this case in the suite."
            )
        return {"expect_any": [_calls(choice, schemas) for choice in choices]}
    calls = _calls(cell, schemas)
    if isinstance(args, str) and name_in_words(args) in _NO_CALL:
        args = None
    if isinstance(args, str):
        args = _parse_arguments(args, schemas.get(calls[0]["tool"], {}) if calls else {})
    args_per_call = args if isinstance(args, list) else [args] if args else []
    if any(args_per_call) and len(args_per_call) != len(calls):
        raise UnusableEntry(
            "its arguments do not pair up with its tools. Give one object for one tool, or a "
            "list with an object for each."
        )
    for call, call_args in zip(calls, args_per_call, strict=False):
        call |= {"args": call_args} if call_args else {}
    return {"expect": calls}


def _calls(cell: Any, schemas: Mapping[str, Json]) -> list[Json]:
    if isinstance(cell, str) and cell in schemas:
        return [{"tool": cell}]
    if isinstance(cell, str) and name_in_words(cell.strip("()")) in _NO_CALL:
        return []
    calls = []
    for entry in _cell_items(cell, r"[,;+\n]"):
        fields = as_dict(as_dict(entry).get("function")) or as_dict(entry)
        name = find([fields], str, "name", "tool") if fields else entry
        if not isinstance(name, str):
            raise UnusableEntry(f"its tool is {literal(entry, 60)}. Give a name.")
        args = next((fields[key] for key in ARGUMENT_KEYS if fields.get(key)), None)
        if isinstance(args, str):
            args = _parse_arguments(args, schemas.get(name, {}))
        calls.append({"tool": name} | ({"args": args} if args else {}))
    return calls


def _parse_arguments(text: str, schema: Json) -> Any:
    """Parse JSON, or pairs such as `origin=York; guests=2`, whose types come from the schema."""
    if isinstance(data := _parse_literal(text), dict | list):
        return data
    args, position = {}, 0
    while pair := _PAIR.match(text, position):
        args[pair[1]] = _parse_value(pair[1], pair[2], schema)
        position = pair.end()
    if position < len(text):
        advice = "Use plain quotes." if "“" in text else 'Write {"a": 1}, or a=1; b=2.'
        raise UnusableEntry(f"its arguments {literal(text, 60)} cannot be read. {advice}")
    return args


def _parse_value(key: str, text: str, schema: Json) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1]
    if inner := _key_inside(text, schema):
        raise UnusableEntry(
            f"the value of {key} holds the argument {inner}. Write {key}=...; {inner}=..., "
            "or put the value in quotes."
        )
    types = types_of(member_schema(schema, schema, key), schema)
    if "string" in types:
        return text
    value = _parse_literal(text.title() if text.isalpha() else text)
    # Python reads `1,000` as the tuple (1, 0).
    if isinstance(value, tuple) and ("array" not in types or re.search(r"\d,0\d", text)):
        raise UnusableEntry(
            f"the value of {key}, {text}, has a comma. Write a number as 1000 or 1.5, "
            "and a list in [brackets]."
        )
    return text if value is None else value


def _key_inside(value: str, schema: Json) -> str | None:
    """Find another argument's name inside a value, since `a=1 b=2` may be one pair or two."""
    keys = [] if value.startswith(("{", "[")) else re.findall(r"[\s,;|](\w+)\s*[=:]", value)
    return next((key for key in keys if key in as_dict(schema.get("properties"))), None)
