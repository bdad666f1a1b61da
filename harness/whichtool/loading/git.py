"""Reading files as they were at a git commit."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from whichtool.types.setup import SetupCommand
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.setup import run_setup_at_commit
from whichtool.util.document import Document, parse_document
from whichtool.util.errors import InputError, SetupError
from whichtool.util.files import decode_text, relative_path
from whichtool.util.text import literal

# The user's git settings must not narrow the copy, write to the repository or run a program.
_NEUTRAL_CONFIG = (
    *("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false"),
    *("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}"),
)


def _git(folder: Path, *arguments: str, **env: str) -> bytes | None:
    """The output of a git command, or None if it fails."""
    command = ["git", "-C", str(folder), *arguments]
    try:
        process = subprocess.run(command, capture_output=True, check=False, env=os.environ | env)
    except FileNotFoundError:
        raise SetupError(
            "git is not installed, or is not on the PATH. Install it, and try again."
        ) from None
    return process.stdout if process.returncode == 0 else None


def resolve_commit(folder: Path, ref: str = "HEAD") -> str | None:
    output = _git(
        folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
    )
    return output.decode().strip() if output else None


def _require_commit(folder: Path, ref: str) -> str:
    if (commit := resolve_commit(folder, ref)) is None:
        if ref == "HEAD":
            raise InputError(
                "this repository has no commits yet. Commit your tools as they were before the "
                "edit, then edit them and try again."
            )
        raise InputError(
            f"git cannot find the commit or branch {literal(ref)}. Check the name. In CI, fetch "
            f"it first, and try git:origin/{ref.removeprefix('origin/')}."
        )
    return commit


def working_tree_root(folders: Iterable[Path]) -> Path | None:
    """The top of the working tree that holds the first of these folders to be in one."""
    tops = (_git(folder, "rev-parse", "--show-toplevel") for folder in folders)
    return next((Path(os.fsdecode(top.rstrip(b"\r\n"))).resolve() for top in tops if top), None)


@contextmanager
def checked_out(tree: Path, ref: str, setup: SetupCommand | None = None) -> Iterator[Checkout]:
    """Copy a commit's files, using a separate index so that the repository is only read."""
    commit = _require_commit(tree, ref)
    with tempfile.TemporaryDirectory(prefix="whichtool-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        # The copy keeps the folder's name, because a project's top folder may be its package.
        checkout = Checkout(ref, tree, folder / "commit" / tree.name, folder / "hook")
        checkout.copy.mkdir(parents=True)
        env = {"GIT_INDEX_FILE": str(folder / "index"), "GIT_LFS_SKIP_SMUDGE": "1"}
        for step in (("read-tree", commit), ("checkout-index", "-a", f"--prefix={checkout.copy}/")):
            if _git(tree, *_NEUTRAL_CONFIG, *step, **env) is None:
                raise SetupError(
                    f"git could not copy the files of {ref} to {folder}. Check the free disk "
                    "space there."
                )
        ignored = _git(tree, "ls-files", "-z", "-oi", "--exclude-standard", "--directory") or b""
        checkout.prepare([os.fsdecode(path) for path in ignored.split(b"\0") if path])
        if setup:
            run_setup_at_commit(setup, checkout)
        checkout.link_ignored()
        yield checkout


def is_ignored(path: Path, folder: Path) -> bool:
    return _git(folder, "check-ignore", "--quiet", "--no-index", str(path)) is not None


def has_tracked_files(path: Path, folder: Path) -> bool:
    return bool(_git(folder, "ls-files", "--", str(path)))


def text_at_commit(ref: str, path: Path) -> str | None:
    """A file's text at a commit, or None if the commit lacks the file."""
    path = path.resolve()
    folder = next(parent for parent in path.parents if parent.is_dir())
    if _git(folder, "rev-parse", "--git-dir") is None:
        raise InputError(
            f"git:{ref} needs {path.name} to be in a git repository, and {folder} is not in one. "
            "Move the file into your repository, or run `git init`. Then commit the file."
        )
    commit = _require_commit(folder, ref)
    data = _git(folder, "cat-file", "blob", f"{commit}:./{path.relative_to(folder).as_posix()}")
    return None if data is None else decode_text(data, _label(ref, path))


def read_at_commit(ref: str, path: Path) -> Document:
    """Read a YAML or JSON file as it was at a commit."""
    return parse_at_commit(ref, path, text_at_commit(ref, path))


def parse_at_commit(ref: str, path: Path, text: str | None) -> Document:
    """Parse the text that a YAML or JSON file had at a commit, where None means no such file."""
    path = path.resolve()
    if text is None:
        raise InputError(f"{path.name} does not exist at {ref}. Name a commit that has it.")
    return parse_document(text, _label(ref, path))


def _label(ref: str, path: Path) -> str:
    return f"{relative_path(path)}@{ref.replace('/', ':')}"
