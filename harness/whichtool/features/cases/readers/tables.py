"""A table of questions and expected tools: CSV, TSV, or JSON with flat records."""

import ast
import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from itertools import islice
from typing import Any

from whichtool.features.cases.readers.found import Candidate, ImportLog, Unusable
from whichtool.schemas.walk import member, types_of
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.reading import MAX_BYTES, read_text
from whichtool.util.records import read_records
from whichtool.util.text import listed, literal, name_in_words
from whichtool.wire.errors import ProviderError
from whichtool.wire.history import asked_in
from whichtool.wire.messages import ARGUMENT_KEYS
from whichtool.wire.recorded import UnknownForm
from whichtool.wire.untyped import find, mapping, parse_json

# By field, its usual headers without case, spacing or a plural's s. The first that exists wins.
HEADERS = {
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
Columns = Mapping[str, str]
"""By field, its header."""

_HEADER_ROWS = 50
_NO_CALL = ("none", "null", "nothing", "no tool", "no call", "no tool call", "n a", "", "—", "–")
_PAIR = re.compile(
    r"""\s*(\w[\w.-]*)\s*[=:]\s*("[^"]*"|'[^']*'|.*?)\s*"""  # a key, and its value
    r"(?:[,;\n](?=\s*\w+\s*=|\s*\w+:\s)|[,;]?\s*\Z)",  # up to the next key
    re.DOTALL,
)


def _folded(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold()).removesuffix("s")


def named_columns(given: Columns) -> dict[str, str]:
    """What `--column` says, under the fields' own names."""
    fields = {alias: field for field, aliases in HEADERS.items() for alias in aliases.split()}
    for name in given:
        if _folded(name) not in fields:
            advice = did_you_mean(name, HEADERS)
            raise InputError(f"--column: a case has no field {literal(name)}. {advice}")
    return {fields[_folded(name)]: header for name, header in given.items()}


def columns_in(headers: Iterable[str], named: Columns) -> dict[str, str]:
    exact = list(headers)
    folded = {_folded(header): header for header in reversed(exact)}
    found = {
        field: header if header in exact else folded[_folded(header)]
        for field, header in named.items()
        if header in exact or (_folded(header) and _folded(header) in folded)
    }
    spelt = [(_folded(header), header) for header in exact]
    for field in (field for field in HEADERS if field not in named):
        usual = [
            header for alias in HEADERS[field].split() for own, header in spelt if own == alias
        ]
        # Beside another column for the tool, these are the ones that were offered.
        usual.sort(key=lambda header: header.casefold() in ("tools", "functions"))
        if header := next((each for each in usual if each not in found.values()), None):
            found[field] = header
    return found


def _checked_columns(
    headers: Sequence[str], named: Columns, account: ImportLog, file: str, line: int | None
) -> Columns:
    columns, shown = columns_in(headers, named), listed(literal(h, 40) for h in headers if h)
    for field in (*named, "question", "tool"):
        if field not in columns:
            what = literal(named[field]) if field in named else f"for the {field}"
            message = f"has no column {what}, only {shown}. Name one: --column {field}=HEADER."
            raise InputError(Problem(message, file, line))
    for header in columns.values():
        if headers.count(header) > 1:
            message = f"has two columns named {literal(header)}. Rename one."
            raise InputError(Problem(message, file, line))
    if unused := [literal(h, 40) for h in headers if h and h not in columns.values()]:
        message = f"columns not read: {listed(unused)}. `--column FIELD=HEADER` names one."
        account.warn(message, file)
    return columns


def read_csv(
    file: str, named: Columns, tools: Sequence[Tool], account: ImportLog
) -> Iterator[Candidate]:
    text = read_text(file)
    csv.field_size_limit(MAX_BYTES)
    delimiter, header_line, headers = _header(text, named, file)
    columns = _checked_columns(headers, named, account, file, header_line)

    def records() -> Iterator[tuple[int, Json]]:
        for line, cells in _rows(text, delimiter, file, len(headers)):
            if line <= header_line or cells == headers:
                continue
            named_width = max(number for number, header in enumerate(headers, 1) if header)
            if any(cells[len(headers) :]) or (
                len(cells) != len(headers) and any(cells[named_width:])
            ):
                why = f"it has more cells than the header. Quote text that holds {delimiter!r}."
                account.skip(why, file, line)
            elif delimiter != "\t" and len(cells) <= headers.index(columns["tool"]):
                why = f"it ends before the tool's column. For no call, end it with {delimiter!r}."
                account.skip(why, file, line)
            else:
                yield line, dict(zip(headers, cells, strict=False))

    return _candidates(records(), columns, tools, account, file)


def _rows(
    text: str, delimiter: str, file: str, width: int | None = None
) -> Iterator[tuple[int, list[str]]]:
    """Those that are not blank, each with its first line. With the header's `width`, strictly."""
    source, line = StringIO(text, newline=""), 1
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=bool(width))
    while (start := source.tell()) < len(text):
        before = reader.line_num
        try:
            row, lines = next(reader), reader.line_num - before
        except csv.Error as error:
            source.seek(start)
            row, lines = source.readline().split(delimiter), 1
            # Many programs write tabs and quote nothing, so a quote there may be the cell's own.
            if delimiter != "\t" or (len(row) != width and "".join(row).count('"') % 2):
                message = (
                    f"a quote in this row is not closed, or text follows it ({error}). Put the "
                    'whole cell in quotes, and write each quote inside it as "".'
                )
                raise InputError(Problem(message, file, line)) from None
        if any(cells := [cell.replace("\r\n", "\n").strip() for cell in row]):
            yield line, cells
        line += lines


def _header(text: str, named: Columns, file: str) -> tuple[str, int, list[str]]:
    """The delimiter and the row that give the most fields. Rows above it are a title."""
    rows = [
        (delimiter, line, cells)
        for delimiter in ",;\t|"
        for line, cells in islice(_rows(text[:1_000_000], delimiter, file), _HEADER_ROWS)
    ]
    if not rows:
        raise InputError(Problem("is empty. It needs a header, and a row for each case.", file))

    def fit(row: tuple[str, int, list[str]]) -> tuple[int, bool, int]:
        fields = columns_in(row[2], named).keys() & {"question", "tool"}
        return len(fields), sum(map(bool, row[2])) > 1, -row[1]

    return max(rows, key=fit)


def read_flat(
    file: str, named: Columns, tools: Sequence[Tool], account: ImportLog
) -> Iterator[Candidate]:
    keys: dict[str, None] = {}
    for record in read_records(file):
        if len(keys) < 1000:
            keys |= dict.fromkeys(mapping(record.data))
    columns = _checked_columns(list(keys), named, account, file, None)

    def records() -> Iterator[tuple[int, Json]]:
        for line, data, fault in read_records(file):
            if not isinstance(data, dict):
                account.skip(fault or "it is not a JSON object.", file, line)
            elif why := _other_spelling(data, columns):
                account.skip(why, file, line)
            else:
                yield line, data

    return _candidates(records(), columns, tools, account, file)


def _other_spelling(row: Json, columns: Columns) -> str | None:
    """A record that lacks a key would expect no call, or any arguments."""
    if missing := [f for f in ("tool", "args") if f in columns and columns[f] not in row]:
        own = columns_in((key for key in row if row[key] and key not in columns.values()), {})
        for field in (field for field in missing if field in own):
            return f"it has {literal(own[field])} and no {literal(columns[field])}. Use one name."
    return None


def _candidates(
    rows: Iterable[tuple[int, Json]],
    columns: Columns,
    tools: Sequence[Tool],
    account: ImportLog,
    file: str,
) -> Iterator[Candidate]:
    schemas = {tool.name: tool.parameters for tool in tools}
    for line, row in rows:
        cells = {field: row.get(header) for field, header in columns.items()}
        try:
            asked, system = _asked(cells)
            answer = _answer(cells["tool"], cells.get("args"), schemas)
            tags = _names(cells.get("tags"), r"[,;|\n]")
            found = Candidate(file, line, asked, answer, list(map(str, tags)), system)
        except (Unusable, UnknownForm, ProviderError) as error:
            account.skip(error, file, line)
            continue
        if cells["tool"] in ("", None):
            account.count("row", "with an empty tool cell, read as expecting no call", file, line)
        yield found


def _asked(cells: Json) -> tuple[Json, str]:
    """In JSON, the question may be a list of messages."""
    if isinstance(cells["question"], list):
        asked, system = asked_in(cells["question"])
    else:
        asked, system = {"question": _text(cells, "question")}, ""
    if not any(asked.values()):
        raise Unusable("it has no question.")
    named = {"id": name} if (name := _text(cells, "id")) else {}
    return named | asked, _text(cells, "system") or system


def _text(cells: Json, field: str) -> str:
    value = cells.get(field)
    if isinstance(value, dict | list):
        raise Unusable(f"its {field} is {literal(value, 60)}, and not text.")
    return "" if value is None else str(value).strip()


def _data(text: str) -> Any:
    """JSON, or the Python literal that pandas writes. None for anything else."""
    try:
        return parse_json(text) or ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def _names(cell: Any, separators: str) -> list[Any]:
    if isinstance(cell, str) and cell.startswith(("[", "{")) and _data(cell) is not None:
        cell = _data(cell)
    if isinstance(cell, str):
        return [name for part in re.split(separators, cell) if (name := part.strip())]
    return cell if isinstance(cell, list) else [] if cell is None else [cell]


def _answer(cell: Any, args: Any, schemas: Mapping[str, Json]) -> Json:
    """Tools apart by commas are all expected. Those apart by `or` are alternatives."""
    choices = re.split(r"\s+(?:or|OR)\s+", cell) if isinstance(cell, str) else [cell]
    if len(choices) > 1 and cell not in schemas and not cell.startswith(("[", "{")):
        if args:
            raise Unusable("it has arguments for several answers. Write this case in the suite.")
        return {"expect_any": [_calls(choice, schemas) for choice in choices]}
    calls = _calls(cell, schemas)
    if isinstance(args, str) and name_in_words(args) in _NO_CALL:
        args = None
    if isinstance(args, str):
        args = _arguments(args, schemas.get(calls[0]["tool"], {}) if calls else {})
    each = args if isinstance(args, list) else [args] if args else []
    if any(each) and len(each) != len(calls):
        raise Unusable(
            "its arguments do not pair up with its tools. Give one object for one tool, or a "
            "list with an object for each."
        )
    for call, own in zip(calls, each, strict=False):
        call |= {"args": own} if own else {}
    return {"expect": calls}


def _calls(cell: Any, schemas: Mapping[str, Json]) -> list[Json]:
    if isinstance(cell, str) and cell in schemas:
        return [{"tool": cell}]
    if isinstance(cell, str) and name_in_words(cell.strip("()")) in _NO_CALL:
        return []
    calls = []
    for entry in _names(cell, r"[,;+\n]"):
        fields = mapping(mapping(entry).get("function")) or mapping(entry)
        name = find([fields], str, "name", "tool") if fields else entry
        if not isinstance(name, str):
            raise Unusable(f"its tool is {literal(entry, 60)}. Give a name.")
        args = next((fields[key] for key in ARGUMENT_KEYS if fields.get(key)), None)
        if isinstance(args, str):
            args = _arguments(args, schemas.get(name, {}))
        calls.append({"tool": name} | ({"args": args} if args else {}))
    return calls


def _arguments(text: str, schema: Json) -> Any:
    """JSON, or pairs such as `origin=York; guests=2`, whose types come from the schema."""
    if isinstance(data := _data(text), dict | list):
        return data
    args, at = {}, 0
    while pair := _PAIR.match(text, at):
        key, value, at = pair[1], pair[2], pair.end()
        kinds = types_of(member(schema, schema, key), schema)
        if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
            args[key] = value[1:-1]
        elif inner := _key_inside(value, schema):
            raise Unusable(
                f"the value of {key} holds the argument {inner}. Write {key}=...; {inner}=..., "
                "or put the value in quotes."
            )
        elif (
            "string" not in kinds
            and (typed := _data(value.title() if value.isalpha() else value)) is not None
        ):
            # Python reads `1,000` as the pair (1, 0).
            if isinstance(typed, tuple) and ("array" not in kinds or re.search(r"\d,0\d", value)):
                raise Unusable(
                    f"the value of {key}, {value}, has a comma. Write a number as 1000 or 1.5, "
                    "and a list in [brackets]."
                )
            args[key] = typed
        else:
            args[key] = value
    if at < len(text):
        advice = "Use plain quotes." if "“" in text else 'Write {"a": 1}, or a=1; b=2.'
        raise Unusable(f"its arguments {literal(text, 60)} cannot be read. {advice}")
    return args


def _key_inside(value: str, schema: Json) -> str | None:
    """`a=1 b=2` may be two pairs, or one."""
    keys = [] if value.startswith(("{", "[")) else re.findall(r"[\s,;|](\w+)\s*[=:]", value)
    return next((key for key in keys if key in mapping(schema.get("properties"))), None)
