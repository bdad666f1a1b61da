"""Paths, and reading and writing users' files.

A file is written whole or not at all, and replaces an existing file only if the caller asks. A
replaced file keeps its mode and its owner.
"""

import io
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from whichtool.util.errors import InputError, Problem, did_you_mean
from whichtool.util.redaction import redact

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
    return decode_text(read_bytes(path, limit), str(Path(path)))


def decode_text(data: bytes, file: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        message = "is not UTF-8 text. Save it with the encoding UTF-8."
        raise InputError(Problem(message, file, line)) from None


def relative_path(path: Path, start: Path = Path()) -> Path:
    """Return `path` relative to `start`, or as an absolute path if it is on another drive."""
    path, start = path.absolute(), start.absolute()
    return Path(os.path.relpath(path, start)) if path.drive == start.drive else path


def read_dotenv() -> None:
    """Load `.env` from the working directory only. Variables that are already set win."""
    from dotenv import dotenv_values

    if Path(".env").is_file():
        for name, value in dotenv_values(stream=io.StringIO(read_text(".env"))).items():
            if value is not None:
                os.environ.setdefault(name, value)


def check_writable(path: Path | str, overwrite: bool = True) -> None:
    """Refuse a path that cannot be written. Call this before doing the work for it."""
    path = Path(path)
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if path.is_dir():
        raise InputError(Problem("is a folder. Name a file.", str(path)))
    if path.exists() and not overwrite:
        raise InputError(Problem("already exists. Name another file, or remove it.", str(path)))
    if not folder.is_dir():
        raise InputError(Problem(f"cannot be written, as {folder} is not a folder.", str(path)))
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(Problem("is read-only. Make it writable and try again.", str(path)))
    if path.is_file():  # it is replaced by a new file, so its folder must be writable too
        folder = path.resolve().parent
    if (path.is_file() or not path.exists()) and not os.access(folder, os.W_OK):
        message = f"cannot be written, as the folder {folder} is read-only."
        raise InputError(Problem(message, str(path)))


@contextmanager
def atomic_replace(path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose file replaces `path` if the block succeeds.

    An `OSError` names `path`. That of a full disk would otherwise name no file.
    """
    target = path.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
            draft = Path(folder, target.name)
            yield draft
            if target.exists():
                _copy_owner(target, draft)
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def _copy_owner(source: Path, target: Path) -> None:
    """Only root may give a file away. Other users can still keep a group that they belong to."""
    if hasattr(os, "chown"):
        status = source.stat()
        for user, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(target, user, group)


def write_file(path: Path | str, text: str, overwrite: bool = False) -> None:
    """Write text, with its secrets redacted."""
    path, text = Path(path), redact(text)
    check_writable(path, overwrite)
    # A pipe or a device such as /dev/stdout must be written to, not replaced.
    if path.exists() and not path.is_file():
        path.write_text(text, encoding="utf-8", errors="backslashreplace")
        return
    with atomic_replace(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")
