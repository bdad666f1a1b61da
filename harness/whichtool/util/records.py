"""Reads a file of JSON values one at a time, so that the file may be of any size.

The file may be JSON Lines, indented objects one after another (as `jq` and OpenTelemetry's console
exporter print them), or one array. A file whose name ends in `.gz` is decompressed.
"""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from functools import partial
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from whichtool.util.errors import InputError, Problem
from whichtool.util.files import open_user_file

MAX_RECORD = 20_000_000
_CHUNK = 1 << 20
_SEPARATOR = re.compile(r"[\s,]*")
_UNDECODED = re.compile("[\udc80-\udcff]")


class Record(NamedTuple):
    line: int
    data: Any = None
    fault: str | None = None
    """The reason why the record could not be read, if it could not."""


def read_records(path: Path | str, limit: int = MAX_RECORD) -> Iterator[Record]:
    """Yield the file's records. One that is longer than `limit` characters has a `fault`."""
    with open_user_file(Path(path)) as raw:
        try:
            file: Any = gzip.GzipFile(fileobj=raw) if str(path).endswith(".gz") else raw
            yield from _records(_as_text(file), limit)
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
            raise InputError(Problem(f"is damaged ({error}). Restore it.", str(path))) from None


def _as_text(file: Any) -> IO[str]:
    encoding = json.detect_encoding(file.peek(4)[:4])
    return TextIOWrapper(file, encoding, errors="surrogateescape")


def _records(file: IO[str], limit: int) -> Iterator[Record]:
    start = file.read(_CHUNK)
    start += file.readline(limit)
    first, _, rest = start.lstrip().partition("\n")
    # Neither a log line such as `[INFO] started` nor a list on each line is the start of an array.
    opens_array = re.match(r"\s*\[\s*[\[{]", start)
    if opens_array and not (first.rstrip().endswith("]") and rest.strip()):
        return _array_records(start, file, limit)
    head = re.findall(r"[^\n]*\n|[^\n]+", start)
    return _consecutive_records(chain(head, iter(partial(file.readline, limit + 1), "")), limit)


def _consecutive_records(pieces: Iterator[str], limit: int) -> Iterator[Record]:
    """Group lines into records. A line longer than `limit` arrives in several pieces.

    A record continues over indented lines, and ends at a closing bracket in the first column.
    """
    pending: list[str] = []
    line, start_line, size = 1, 0, 0
    for piece in pieces:
        continues = pending and (pending[-1][-1] != "\n" or piece[0] in " \t\n}]")
        if pending and not continues:
            yield _parse_record(start_line, "".join(pending), size > limit, limit)
            pending = []
        if not pending:
            start_line, size = line, 0
        line, size = line + piece.endswith("\n"), size + len(piece)
        if not pending and piece.isspace():
            continue
        if size > limit:  # Keep only enough to find where the record ends.
            pending = [*pending[:1], piece[-1]]
        else:
            pending.append(piece)
        is_complete = piece[0] in "}]" if continues else not piece.rstrip().endswith(("{", "["))
        if piece.endswith("\n") and (is_complete or size > limit):
            yield _parse_record(start_line, "".join(pending), size > limit, limit)
            pending = []
    if pending:
        yield _parse_record(start_line, "".join(pending), size > limit, limit)


def _parse_record(line: int, text: str, too_long: bool, limit: int) -> Record:
    if too_long:
        return Record(line, fault=f"is longer than {limit // 10**6} MB. Split it.")
    if not text.isascii() and _UNDECODED.search(text):
        return Record(line, fault="is not UTF-8 text. Save it with the encoding UTF-8.")
    try:
        # Files that were joined with `cat` keep their byte-order marks.
        return Record(line, json.loads(text.removeprefix("\ufeff")))
    except json.JSONDecodeError as error:
        cause = f"{error.msg} at column {error.colno}"
        return Record(line, fault=f"not JSON ({cause}). Write one JSON object a line.")
    except (ValueError, RecursionError):
        return Record(line, fault="nests too deeply, or holds too long a number. Remove it.")


def _array_records(text: str, file: IO[str], limit: int) -> Iterator[Record]:
    """Yield the items of an array that starts in `text`, reading more of the file as needed."""
    decode, position = json.JSONDecoder().raw_decode, text.index("[") + 1
    line = 1 + text.count("\n", 0, position)
    while True:
        gap = _SEPARATOR.match(text, position)
        start = gap.end() if gap else position
        line, position = line + text.count("\n", position, start), start
        if text.startswith("]", position):
            if (text[position + 1 :] + file.read(_CHUNK)).strip():
                yield Record(line, fault="more follows the end of the array. Join them into one.")
            return
        try:
            data, end = decode(text, position)
        except (ValueError, RecursionError):
            more = (
                file.read(max(_CHUNK, len(text) - position)) if len(text) - position < limit else ""
            )
            if not more:
                fault = "not JSON, or cut short. Nothing after it in this array can be read."
                yield Record(line, fault=fault)
                return
            text, position = text[position:] + more, 0
            continue
        undecoded = _UNDECODED.search(text, position, end)
        yield (
            _parse_record(line, text[position:end], False, limit)
            if undecoded
            else Record(line, data)
        )
        line, position = line + text.count("\n", position, end), end
