"""A user's file as text."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from whichtool.util.errors import InputError, Problem, did_you_mean

MAX_BYTES = 50_000_000


def resolve_from(base: Path, path: str) -> Path:
    """Resolve a path that a file in the folder `base` names.

    The result is normalized, unless a symbolic link would make that change its meaning.
    """
    joined = base / os.path.expanduser(path.replace("\\", "/"))
    short = Path(os.path.normpath(joined))
    return short if os.path.realpath(short) == os.path.realpath(joined) else joined


@contextmanager
def open_user_file(path: Path) -> Iterator[BinaryIO]:
    """Open a file to read bytes, and turn any `OSError` into an `InputError`."""
    try:
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        similar = sorted(
            sibling.name for sibling in path.parent.glob("*") if sibling.suffix == path.suffix
        )
        advice = did_you_mean(path.name, similar) if similar else "Check the path."
        raise InputError(Problem(f"no such file. {advice}", str(path))) from None
    except OSError as error:
        raise InputError(Problem(f"cannot be read: {error.strerror}.", str(path))) from None


def read_bytes(path: Path | str, limit: int = MAX_BYTES) -> bytes:
    with open_user_file(Path(path)) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(Problem(f"is larger than {limit // 10**6} MB. Split it.", str(path)))
    return data


def read_text(path: Path | str, limit: int = MAX_BYTES) -> str:
    return decode(read_bytes(path, limit), str(Path(path)))


def decode(data: bytes, file: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        message = "is not UTF-8 text. Save it with the encoding UTF-8."
        raise InputError(Problem(message, file, line)) from None
