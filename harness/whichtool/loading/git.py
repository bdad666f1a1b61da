"""Files as they were at a commit."""

import os
import subprocess
from pathlib import Path

from whichtool.errors import InputError, SetupError
from whichtool.files.document import Document, parse_document
from whichtool.files.reading import decode
from whichtool.text import literal


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    except FileNotFoundError:
        raise SetupError("git is not installed, and a `git:REF` variant needs it.") from None
    return done.stdout if done.returncode == 0 else None


def commit_of(folder: Path, ref: str = "HEAD") -> str | None:
    found = _git(
        folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
    )
    return found.decode().strip() if found else None


def read_at(ref: str, path: Path) -> Document:
    path = path.resolve()
    folder = next(parent for parent in path.parents if parent.is_dir())
    if _git(folder, "rev-parse", "--git-dir") is None:
        raise InputError(f"git:{ref} needs {path.name} to be in a git repository. Commit it first.")
    commit = commit_of(folder, ref)
    if commit is None:
        raise InputError(
            f"git knows no commit {literal(ref)}. Check the name; in CI, fetch it first, "
            f"and try git:origin/{ref.removeprefix('origin/')}."
        )
    data = _git(folder, "cat-file", "blob", f"{commit}:./{path.relative_to(folder).as_posix()}")
    if data is None:
        raise InputError(f"{path.name} does not exist at {ref}. Name a commit that has it.")
    label = f"{os.path.relpath(path)}@{ref.replace('/', ':')}"
    return parse_document(decode(data, label), label)
