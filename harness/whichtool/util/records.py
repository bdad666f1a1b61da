"""Reads a file of JSON values one at a time, so that the file may be of any size.

The file may be JSON Lines, indented objects one after another (as `jq` and OpenTelemetry's console
exporter print them), or one array. A file whose name ends in `.gz` is decompressed. With `split`,
the file may also be one value that is too long to parse at once, whose parts are then the records.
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
_KEY_END = re.compile(r"[\s:]*")
_MAX_PART = 4_000_000
_UNDECODED = re.compile("[\udc80-\udcff]")


class Record(NamedTuple):
    line: int
    data: Any = None
    fault: str | None = None
    """The reason why the record could not be read, if it could not."""


class Member(Record):
    """The value of a key, in an object that was split."""


class _TooLong(Exception):
    """The first record of a file has to be split."""


def read_records(
    path: Path | str, limit: int = MAX_RECORD, *, split: bool = False
) -> Iterator[Record]:
    """Yield the file's records. One that is longer than `limit` characters has a `fault`."""
    with open_user_file(Path(path)) as raw:
        try:
            file: Any = gzip.GzipFile(fileobj=raw) if str(path).endswith(".gz") else raw
            yield from _records(_as_text(file), limit, split)
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
            raise InputError(Problem(f"is damaged ({error}). Restore it.", str(path))) from None


def _as_text(file: Any) -> IO[str]:
    encoding = json.detect_encoding(file.peek(4)[:4])
    return TextIOWrapper(file, encoding, errors="surrogateescape")


def _records(file: IO[str], limit: int, split: bool) -> Iterator[Record]:
    start = file.read(_CHUNK)
    start += file.readline(limit)
    first, _, rest = start.lstrip().partition("\n")
    # Neither a log line such as `[INFO] started` nor a list on each line is the start of an array.
    opens_array = re.match(r"\s*\[\s*[\[{]", start)
    if opens_array and not (first.rstrip().endswith("]") and rest.strip()):
        yield from _Scanner(start, file, limit, split).records()
        return
    head = re.findall(r"[^\n]*\n|[^\n]+", start)
    pieces = chain(head, iter(partial(file.readline, limit + 1), ""))
    may_split = split and first.startswith("{")
    del start, first, rest, head  # They may be as long as the limit.
    try:
        yield from _consecutive_records(pieces, limit, may_split)
        return
    except _TooLong:
        del pieces
    file.seek(0)
    yield from _Scanner("", file, min(limit, _MAX_PART), split).records()


def _consecutive_records(pieces: Iterator[str], limit: int, split: bool) -> Iterator[Record]:
    """Group lines into records. A line longer than `limit` arrives in several pieces.

    A record continues over indented lines, and ends at a closing bracket in the first column.
    """
    pending: list[str] = []
    line, start_line, first_line, size = 1, 0, 0, 0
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
        first_line = first_line or start_line
        if size > limit and split and start_line == first_line:
            raise _TooLong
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
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        return Record(line, fault=f"not JSON ({cause}). Write one JSON object on each line.")
    except (ValueError, RecursionError):
        return Record(
            line, fault="is nested too deeply, or contains a number that is too long. Remove it."
        )


class _Scanner:
    """Reads the items of an array, or the parts of an object, and more of the file as needed."""

    def __init__(self, start: str, file: IO[str], limit: int, split: bool) -> None:
        self._text, self._file, self._limit, self._split = start, file, limit, split
        self._position, self._line = 0, 1

    def records(self) -> Iterator[Record]:
        try:
            is_array = self._skip(_SEPARATOR) == "["
            yield from self._parts()
            while self._skip(_SEPARATOR) and not is_array:
                yield from self._value(Record)
        except (ValueError, RecursionError):
            fault = "not JSON, cut short or too long. Nothing after it in this file can be read."
            yield Record(self._line, fault=fault)
            return
        if self._skip(_SEPARATOR):
            yield Record(
                self._line,
                fault="there is more data after the end of the JSON array. Put all records in one "
                "array.",
            )

    def _parts(self) -> Iterator[Record]:
        """Yield the parts of the array or object that starts here."""
        is_array = self._text[self._position] == "["
        self._advance(self._position + 1)
        while self._skip(_SEPARATOR) != ("]" if is_array else "}"):
            if not is_array:
                self._advance(self._decode()[1])
                self._skip(_KEY_END)
            yield from self._value(Record if is_array else Member)
        self._advance(self._position + 1)

    def _value(self, kind: type[Record]) -> Iterator[Record]:
        try:
            data, end = self._decode()
        except ValueError:
            is_long = len(self._text) - self._position >= self._limit
            if not (self._split and is_long and self._text[self._position] in "[{"):
                raise
        else:
            text = self._text[self._position : end]
            is_damaged = not text.isascii() and _UNDECODED.search(text)
            yield (
                _parse_record(self._line, text, False, 0) if is_damaged else kind(self._line, data)
            )
            self._advance(end)
            return
        yield from self._parts()

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                data, end = json.JSONDecoder().raw_decode(self._text, self._position)
            except ValueError:
                if len(self._text) - self._position >= self._limit or not self._read_more():
                    raise
            else:
                # A number at the end of the text may continue in the file.
                if end + 2 < len(self._text) or not self._read_more():
                    return data, end

    def _skip(self, pattern: re.Pattern[str]) -> str:
        """Move past the pattern, and return the next character, or "" at the end of the file."""
        while True:
            gap = pattern.match(self._text, self._position)
            self._advance(gap.end() if gap else self._position)
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def _advance(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        if more := self._file.read(max(_CHUNK, len(self._text) - self._position)):
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)
