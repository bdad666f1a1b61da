"""Run folders: `run.json`, and the journal `trials.jsonl`.

A trial is appended as one line the moment it ends, so a killed run loses only what was in
flight. A line that cannot be read counts as a trial that was never asked.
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

from whichtool.store import manifests
from whichtool.types.run import Manifest
from whichtool.types.trial import Trial, TrialKey
from whichtool.util.errors import InputError, Problem
from whichtool.util.reading import read_text
from whichtool.util.writing import check_writable, replacing, write_file

MANIFEST = "run.json"
TRIALS = "trials.jsonl"
MAX_MANIFEST_BYTES = 1_000_000_000


@cache
def _codec() -> TypeAdapter[Trial]:
    return TypeAdapter(Trial)


def _line(trial: Trial) -> bytes:
    return _codec().dump_json(trial, exclude_defaults=True) + b"\n"


def new_folder(out: Path | str | None, name: str) -> Path:
    """An empty folder: `out`, or else a new one under `reports/`."""
    if out is not None:
        folder = Path(out)
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            advice = " `run --resume` finishes a run." if (folder / TRIALS).exists() else ""
            raise InputError(Problem(f"is not an empty folder. Name another.{advice}", str(folder)))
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


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_file(folder / MANIFEST, manifests.encode(manifest), overwrite=True)


def run_folder(path: Path | str) -> Path:
    """The folder of a run, given it or a file in it."""
    path = Path(path)
    folder = path.parent if path.is_file() else path
    if not (folder / MANIFEST).is_file():
        inside = sorted(each.parent for each in path.glob(f"*/{MANIFEST}"))
        advice = f"Did you mean {inside[-1]}?" if inside else "Name a folder that `run` wrote."
        raise InputError(Problem(f"is not a run: it has no {MANIFEST}. {advice}", str(path)))
    return folder


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        data = json.loads(read_text(path, MAX_MANIFEST_BYTES))
        version = data.get("version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > manifests.VERSION:
            message = f"has format version {version}, newer than this whichtool reads. Upgrade."
            raise InputError(Problem(message, str(path)))
        return manifests.decode(data)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        detail = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        message = f"is damaged or not whichtool's ({detail}). Restore it, or run again."
        raise InputError(Problem(message, str(path))) from None


def read_trials(folder: Path) -> dict[TrialKey, Trial]:
    trials: dict[TrialKey, Trial] = {}
    if not (folder / TRIALS).exists():
        # Reading it as a run with no replies would replace the run's table and report.
        message = "is missing, and it holds the run's replies. Restore it, or run again."
        raise InputError(Problem(message, str(folder / TRIALS)))
    with (folder / TRIALS).open("rb") as lines:
        for line in lines:
            try:
                trial = _codec().validate_json(line.removeprefix(b"\xef\xbb\xbf"))
            except ValidationError:
                continue
            if trial.error is not None:
                trials.setdefault(trial.key, trial)
            elif trial.replies:
                trials[trial.key] = trial
    return trials


def write_trials(folder: Path, trials: Iterable[Trial], name: str = TRIALS) -> None:
    with replacing(folder / name) as draft, draft.open("wb") as file:
        file.writelines(map(_line, trials))
        file.flush()
        os.fsync(file.fileno())


def write_run(folder: Path, manifest: Manifest, trials: Iterable[Trial]) -> None:
    write_trials(folder, trials)
    write_manifest(folder, manifest)


@contextmanager
def journal(folder: Path) -> Iterator[Callable[[Trial], None]]:
    """A function that appends a trial, and raises OSError if it cannot."""
    with (folder / TRIALS).open("ab") as file:

        def append(trial: Trial) -> None:
            file.write(_line(trial))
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
        message = "is being written by another whichtool. Wait for it, or stop it."
        raise InputError(Problem(message, str(folder))) from None
    try:
        yield
    finally:
        lock.release()
        (folder / ".lock").unlink(missing_ok=True)
