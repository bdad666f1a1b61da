"""A file of JSON values, read one at a time so that its size does not matter.

It may be JSON Lines, indented objects one after another (as `jq` and OpenTelemetry's console
exporter print them), or one array. A name that ends in `.gz` is unpacked.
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
from whichtool.util.reading import open_user_file

MAX_RECORD = 20_000_000
_CHUNK = 1 << 20
_BETWEEN = re.compile(r"[\s,]*")
_UNDECODED = re.compile("[\udc80-\udcff]")


class Record(NamedTuple):
    line: int
    data: Any = None
    fault: str | None = None
    """Why it could not be read."""


def read_records(path: Path | str, limit: int = MAX_RECORD) -> Iterator[Record]:
    """`limit` is the most characters of one value."""
    with open_user_file(Path(path)) as raw:
        try:
            file: Any = gzip.GzipFile(fileobj=raw) if str(path).endswith(".gz") else raw
            yield from _records(_text(file), limit)
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
            raise InputError(Problem(f"is damaged ({error}). Restore it.", str(path))) from None


def _text(file: Any) -> IO[str]:
    encoding = json.detect_encoding(file.peek(4)[:4])
    return TextIOWrapper(file, encoding, errors="surrogateescape")


def _records(file: IO[str], limit: int) -> Iterator[Record]:
    start = file.read(_CHUNK)
    start += file.readline(limit)
    first, _, rest = start.lstrip().partition("\n")
    # A log's own line, such as `[INFO] started`, or a list on each line, opens no array.
    opens_array = re.match(r"\s*\[\s*[\[{]", start)
    if opens_array and not (first.rstrip().endswith("]") and rest.strip()):
        return _array(start, file, limit)
    head = re.findall(r"[^\n]*\n|[^\n]+", start)
    return _one_after_another(chain(head, iter(partial(file.readline, limit + 1), "")), limit)


def _one_after_another(pieces: Iterator[str], limit: int) -> Iterator[Record]:
    held: list[str] = []
    line, opened, size = 1, 0, 0
    for piece in pieces:
        continues = held and (held[-1][-1] != "\n" or piece[0] in " \t\n}]")
        if held and not continues:
            yield _record(opened, "".join(held), size > limit, limit)
            held = []
        if not held:
            opened, size = line, 0
        line, size = line + piece.endswith("\n"), size + len(piece)
        if not held and piece.isspace():
            continue
        held = [*held[:1], piece[-1]] if size > limit else held
        if size <= limit:
            held.append(piece)
        ends = piece[0] in "}]" if continues else not piece.rstrip().endswith(("{", "["))
        if piece.endswith("\n") and (ends or size > limit):
            yield _record(opened, "".join(held), size > limit, limit)
            held = []
    if held:
        yield _record(opened, "".join(held), size > limit, limit)


def _record(line: int, text: str, too_long: bool, limit: int) -> Record:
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


def _array(text: str, file: IO[str], limit: int) -> Iterator[Record]:
    decode, at = json.JSONDecoder().raw_decode, text.index("[") + 1
    line = 1 + text.count("\n", 0, at)
    while True:
        gap = _BETWEEN.match(text, at)
        start = gap.end() if gap else at
        line, at = line + text.count("\n", at, start), start
        if text.startswith("]", at):
            if (text[at + 1 :] + file.read(_CHUNK)).strip():
                yield Record(line, fault="more follows the end of the array. Join them into one.")
            return
        try:
            data, end = decode(text, at)
        except (ValueError, RecursionError):
            more = file.read(max(_CHUNK, len(text) - at)) if len(text) - at < limit else ""
            if not more:
                fault = "not JSON, or cut short. Nothing after it in this array can be read."
                yield Record(line, fault=fault)
                return
            text, at = text[at:] + more, 0
            continue
        undecoded = _UNDECODED.search(text, at, end)
        yield _record(line, text[at:end], False, limit) if undecoded else Record(line, data)
        line, at = line + text.count("\n", at, end), end
