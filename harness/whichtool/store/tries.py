"""The tries file, which counts how often a set of held-out cases has been tested.

It has one JSON line for each try, and is only ever appended to, so that git can merge it by keeping
both sides' lines. The cache folder has a copy, because an editor that undoes its edit with
`git checkout .` would otherwise undo the count too.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from whichtool.store.cache import cache_folder
from whichtool.store.versioned import StoredFormat, error_detail
from whichtool.types.base import Frozen
from whichtool.types.suite import HeldOutSet
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text
from whichtool.util.text import digest

_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")


class Try(Frozen):
    version: Literal[1] = 1
    cases: str
    """The `held_out_id` of the cases. Lines about earlier cases do not count."""
    number: int
    date: str
    edits: tuple[str, ...]
    """A hash of each edit that was tested."""
    result: str
    """A hash of all that was tested and of how each trial scored."""


_FORMAT = StoredFormat(
    parse=Try.model_validate_json,
    version=1,
    too_new="has format version {found}, newer than this whichtool reads. Upgrade whichtool.",
    damaged=lambda error, text, file: Problem(
        f"is damaged ({error_detail(error)}). Restore it from git.", file
    ),
)


def tries_path(held_out_file: Path) -> Path:
    return held_out_file.with_suffix(".tries.jsonl")


def read_tries(held_out: HeldOutSet) -> list[Try]:
    """The distinct tries on these cases. Those that merged branches numbered alike are moved up."""
    path, copy = tries_path(held_out.path), _copy_path(held_out)
    if not path.is_file():
        message = (
            "is missing. It records how often the held-out cases were tested. Restore it from "
            "git. If the cases were never tested, create an empty file with this name."
        )
        raise InputError(Problem(message, str(path)))
    recorded = [*(_read(copy) if copy.is_file() else ()), *_read(path)]
    tries: dict[str, Try] = {}
    number = 0
    for entry in sorted(recorded, key=lambda entry: entry.number):
        if entry.cases == held_out.id and entry.result not in tries:
            number = max(number + 1, entry.number)
            tries[entry.result] = entry.model_copy(update={"number": number})
    return list(tries.values())


def record_tries(held_out: HeldOutSet, tries: Sequence[Try]) -> None:
    """Append the tries that the file lacks, and likewise to its copy."""
    _append_missing(tries_path(held_out.path), tries)
    with suppress(OSError):  # the committed file is enough where the cache cannot be written
        copy = _copy_path(held_out)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.touch()
        _append_missing(copy, tries)


def _copy_path(held_out: HeldOutSet) -> Path:
    return cache_folder() / "tries" / f"{digest(str(held_out.path.resolve()))[:24]}.jsonl"


def _read(path: Path) -> list[Try]:
    return [
        _FORMAT.read(line, str(path))
        for line in read_text(path).splitlines()
        if line.strip() and not line.startswith(_CONFLICT_MARKERS)
    ]


def _append_missing(path: Path, tries: Sequence[Try]) -> None:
    present = {(entry.cases, entry.result) for entry in _read(path)}
    lines = [
        f"{new.model_dump_json()}\n" for new in tries if (new.cases, new.result) not in present
    ]
    if lines:
        has_open_line = read_text(path)[-1:] not in ("", "\n")
        with path.open("a", encoding="utf-8", newline="\n") as file:
            file.write("\n" * has_open_line + "".join(lines))
