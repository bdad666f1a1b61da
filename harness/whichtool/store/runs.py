"""Run folders: the manifest `run.json`, and the journal `trials.jsonl`.

A trial is appended to the journal as one line the moment it ends, so a killed run loses only what
was in flight. A line that cannot be read counts as a trial that was never run.

Version 1 of the manifest wrote a tool out wherever it was used. Version 2 lists each distinct tool
once, under `tools`, and has its index in those places. Version 3 has the same layout, with fields
such as a case's `group` and `offer`, which a reader of version 2 would call damaged.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from itertools import count
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from whichtool.store.versioned import MAX_RUN_FILE_BYTES, StoredFormat, error_detail
from whichtool.types.base import Json
from whichtool.types.run import Manifest
from whichtool.types.tool import Tool
from whichtool.types.trial import Trial, TrialKey
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import atomic_replace, check_writable, read_text, write_file

MANIFEST = "run.json"
TRIALS = "trials.jsonl"
MANIFEST_VERSION = 3


def new_folder(out: Path | str | None, name: str) -> Path:
    """Create the empty folder for a run: `out`, or else a new folder under `reports/`."""
    if out is not None:
        folder = Path(out)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            advice = (
                " To finish the run in it, use `run --resume`."
                if (folder / TRIALS).exists()
                else ""
            )
            raise InputError(
                Problem(f"is not an empty folder. Choose another folder.{advice}", str(folder))
            )
        check_writable(folder / MANIFEST)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    slug = re.sub(r"[^\w.-]+", "-", name)[:40]
    stem = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{slug}"
    check_writable(Path("reports", stem, MANIFEST))
    for number in count(1):
        folder = Path("reports", stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return folder


def run_folder(path: Path | str) -> Path:
    """The folder of a stored run, given either that folder or a file in it."""
    path = Path(path)
    folder = path.parent if path.is_file() else path
    if not (folder / MANIFEST).is_file():
        inside = sorted(manifest.parent for manifest in path.glob(f"*/{MANIFEST}"))
        advice = (
            f"Did you mean {inside[-1]}?" if inside else "Pass a folder that `whichtool run` wrote."
        )
        if (folder / "comparison.json").is_file():
            advice = (
                "`diff` and `compare --held-out` store no cases. Pass a folder that `whichtool "
                "run` wrote."
            )
        raise InputError(Problem(f"is not a run: it has no {MANIFEST}. {advice}", str(path)))
    return folder


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    return _MANIFEST_FORMAT.read(read_text(path, MAX_RUN_FILE_BYTES), str(path))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_file(folder / MANIFEST, _manifest_text(manifest), overwrite=True)


def read_trials(folder: Path) -> dict[TrialKey, Trial]:
    """Of several lines for one trial, the last with replies counts, or else the first error."""
    trials: dict[TrialKey, Trial] = {}
    if not (folder / TRIALS).exists():
        # Reading it as a run with no replies would replace the run's table and report.
        message = "is missing, and it holds the run's replies. Restore it, or run again."
        raise InputError(Problem(message, str(folder / TRIALS)))
    with (folder / TRIALS).open("rb") as lines:
        for line in lines:
            try:
                trial = _trial_adapter().validate_json(line.removeprefix(b"\xef\xbb\xbf"))
            except ValidationError:
                continue
            if trial.error is not None:
                trials.setdefault(trial.key, trial)
            elif trial.replies:
                trials[trial.key] = trial
    return trials


def write_trials(folder: Path, trials: Iterable[Trial]) -> None:
    """Replace the journal atomically."""
    with atomic_replace(folder / TRIALS) as draft, draft.open("wb") as file:
        file.writelines(map(_journal_line, trials))
        file.flush()
        os.fsync(file.fileno())


def write_run(folder: Path, manifest: Manifest, trials: Iterable[Trial]) -> None:
    write_trials(folder, trials)
    write_manifest(folder, manifest)


@contextmanager
def journal(folder: Path) -> Iterator[Callable[[Trial], None]]:
    """Yield a function that appends a trial to the journal, and raises OSError if it cannot."""
    with (folder / TRIALS).open("ab") as file:

        def append(trial: Trial) -> None:
            file.write(_journal_line(trial))
            file.flush()

        yield append


@contextmanager
def lock_run(folder: Path) -> Iterator[None]:
    """Keep a second process from running the same trials into the same folder."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        message = (
            "is being written by another whichtool process. Wait for that process to finish, or "
            "stop it."
        )
        raise InputError(Problem(message, str(folder))) from None
    try:
        yield
    finally:
        lock.release()
        (folder / ".lock").unlink(missing_ok=True)


@cache
def _trial_adapter() -> TypeAdapter[Trial]:
    return TypeAdapter(Trial)


def _journal_line(trial: Trial) -> bytes:
    return _trial_adapter().dump_json(trial, exclude_defaults=True) + b"\n"


def _tool_lists(data: Json) -> Iterator[tuple[Json, str]]:
    """Every non-empty list of tools in a manifest's data, as its parent object and its key."""
    suites, views = data["experiment"]["suites"], data["experiment"]["views"]
    cases = [case for suite in suites for case in suite["cases"]]
    for parent in (*suites, *cases, *views):
        yield from ((parent, key) for key in ("tools", "version", "distractors") if parent.get(key))


def _manifest_text(manifest: Manifest) -> str:
    data = manifest.model_dump(mode="json") | {"version": MANIFEST_VERSION}
    indexes: dict[str, int] = {}
    for parent, key in _tool_lists(data):
        parent[key] = [indexes.setdefault(json.dumps(tool), len(indexes)) for tool in parent[key]]
    return to_json(data | {"tools": list(map(json.loads, indexes))}, indent=1).decode() + "\n"


def _parse_manifest(text: str) -> Manifest:
    data = json.loads(text)
    if data.get("version") in range(2, MANIFEST_VERSION + 1):
        tools = [Tool.model_validate(tool) for tool in data.pop("tools")]
        for parent, key in _tool_lists(data):
            parent[key] = [tools[index] for index in parent[key]]
    return Manifest.model_validate(data)


_MANIFEST_FORMAT = StoredFormat(
    parse=_parse_manifest,
    version=MANIFEST_VERSION,
    too_new="has format version {found}, newer than this whichtool reads. Upgrade whichtool.",
    damaged=lambda error, text, file: Problem(
        f"is damaged or was not written by whichtool ({error_detail(error)}). Restore it, or run "
        "again.",
        file,
    ),
)
