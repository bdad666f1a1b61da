"""Sources that are run, not read: `mcp:`, `mcp-config:` and `python:`."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from whichtool.types.settings import Sources
from whichtool.types.tool import Listing
from whichtool.usercode.addresses import address_of, split_folder
from whichtool.usercode.checkout import Checkout
from whichtool.util.paths import relative
from whichtool.util.reading import resolve_from
from whichtool.util.text import digest


def is_live(source: str) -> bool:
    return source.startswith(("mcp:", "mcp-config:", "python:"))


def place_and_name(source: str) -> tuple[str, str]:
    """Of `python:FILE.py:NAME` or `python:MODULE:NAME`. Either may be empty."""
    place, _, name = source.removeprefix("python:").rpartition(":")
    return place, name


def read_live(
    source: str, base: Path, options: Sources, checkout: Checkout | None = None
) -> Listing:
    """A live source, whose relative paths start from `base`: today's, or that of a checkout."""
    if source.startswith("python:"):
        from whichtool.usercode.python_process import read_python

        return read_python(source, base, options.timeout, checkout)
    from whichtool.usercode.mcp import quiet_sdk, read_server
    from whichtool.usercode.mcp_config import read_config

    with quiet_sdk():
        if source.startswith("mcp-config:"):
            return read_config(source, base, options.timeout, checkout)
        address = address_of(source, options.headers, base)
        listing = read_server(address, options.timeout, checkout)
    if not listing.drafts:
        raise address.refuse("the server lists no tools. Check its own settings.")
    return listing


def homes(source: str, base: Path, options: Sources) -> Iterator[Path]:
    """The folders that may hold a source's code, the likeliest first. A URL has none."""
    if source.startswith("mcp:"):
        address = address_of(source, options.headers, base)
        if not address.url:
            paths = [address.cwd / word for word in address.command[1:]]
            yield from (path.parent for path in paths if os.path.isfile(path))
            yield from (address.cwd, *filter(os.path.isdir, paths))
        return
    if file := _file_of(source):
        yield (base / Path(file).expanduser()).resolve().parent
    if not file or source.startswith("mcp-config:"):
        yield from (base, Path())


def seen_from(folder: Path, source: str) -> str:
    """A source that was typed in the working directory, for a file in `folder`."""

    def moved(path: str) -> str:
        stays = os.path.isabs(os.path.expanduser(path))
        return path if stays else relative(Path(path).resolve(), folder.resolve()).as_posix()

    if not source.startswith("mcp:"):
        source = _by_file(source)
        kind, _, rest = source.partition(":")
        file = _file_of(source)
        return f"{kind}:{rest.replace(file, moved(file), 1)}" if file else source
    if address_of(source, ()).url:
        return source
    typed, command = split_folder(source)
    start = "".join(shlex.split(typed)) or "."
    return f"mcp:cd {typed if start[0] in '$~' else shlex.quote(moved(start))} && {command}"


def code_digest(source: str, base: Path) -> str:
    """Of a `python:` function's file. Line ends do not count, as they differ between checkouts."""
    place, function = place_and_name(source)
    folders = [base, Path(), *map(Path, sys.path)]
    path = resolve_from(base, place) if place.endswith(".py") else _module_file(place, folders)
    lines = path.read_bytes().splitlines() if path and os.path.isfile(path) else []
    return digest([function, [line.hex() for line in lines]])[:16]


def _by_file(source: str) -> str:
    """A module of the working directory is found only from there, and its file from anywhere."""
    module, name = place_and_name(source)
    file = None if _file_of(source) else _module_file(module, [Path()])
    # Without `__init__.py`, the file would be imported outside its package.
    if file and all((folder / "__init__.py").is_file() for folder in file.parents[:-1]):
        return f"python:{file.as_posix()}:{name}"
    return source


def _module_file(module: str, folders: Iterable[Path]) -> Path | None:
    """Found without importing anything."""
    stem = module.replace(".", "/")
    files = (folder / name for folder in folders for name in (f"{stem}/__init__.py", f"{stem}.py"))
    return next(filter(os.path.isfile, files), None)


def _file_of(source: str) -> str:
    kind, _, rest = source.partition(":")
    if kind == "mcp-config":
        return rest.strip().partition("#")[0]
    place = rest.rpartition(":")[0]
    return place if place.endswith(".py") else ""
