"""Live sources of tools, which are run and not just read: `mcp:`, `mcp-config:` and `python:`."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from whichtool.types.settings import SourceOptions
from whichtool.types.tool import ToolListing
from whichtool.usercode.addresses import parse_address, split_folder
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.client import place_and_name
from whichtool.usercode.code_digest import module_file
from whichtool.util.files import relative_path


def is_live(source: str) -> bool:
    return source.startswith(("mcp:", "mcp-config:", "python:"))


def read_live(
    source: str, base: Path, options: SourceOptions, checkout: Checkout | None = None
) -> ToolListing:
    """Read a live source, at a commit if `checkout` is given. Relative paths start from `base`."""
    if source.startswith("python:"):
        from whichtool.usercode.python import read_python

        return read_python(source, base, options, checkout)
    from whichtool.usercode.mcp import quiet_sdk, read_server
    from whichtool.usercode.mcp_config import read_config

    with quiet_sdk():
        if source.startswith("mcp-config:"):
            return read_config(source, base, options, checkout)
        address = parse_address(source, options.headers, base)
        listing = read_server(address, options, checkout)
    if not listing.drafts:
        raise address.refuse("the server lists no tools. Check the server's configuration.")
    return listing


def code_folders(source: str, base: Path, options: SourceOptions) -> Iterator[Path]:
    """The folders that may hold a source's code, the likeliest first. A URL has none."""
    if source.startswith("mcp:"):
        address = parse_address(source, options.headers, base)
        if not address.url:
            paths = [address.cwd / word for word in address.command[1:]]
            yield from (path.parent for path in paths if os.path.isfile(path))
            yield from (address.cwd, *filter(os.path.isdir, paths))
        return
    if file := _file_of(source):
        yield (base / Path(file).expanduser()).resolve().parent
    if not file or source.startswith("mcp-config:"):
        yield from (base, Path())


def rebase_source(folder: Path, source: str) -> str:
    """Rewrite the paths of a source typed in the working directory to start from `folder`."""

    def rebase(path: str) -> str:
        is_absolute = os.path.isabs(os.path.expanduser(path))
        return (
            path
            if is_absolute
            else relative_path(Path(path).resolve(), folder.resolve()).as_posix()
        )

    if not source.startswith("mcp:"):
        source = _module_as_file(source)
        kind, _, rest = source.partition(":")
        file = _file_of(source)
        return f"{kind}:{rest.replace(file, rebase(file), 1)}" if file else source
    if parse_address(source, ()).url:
        return source
    typed_folder, command = split_folder(source)
    start = "".join(shlex.split(typed_folder)) or "."
    return f"mcp:cd {typed_folder if start[0] in '$~' else shlex.quote(rebase(start))} && {command}"


def _module_as_file(source: str) -> str:
    """Name a module of the working directory by its file, which can be found from anywhere."""
    module, name = place_and_name(source)
    file = None if _file_of(source) else module_file(module, [Path()])
    # Without `__init__.py`, the file would be imported outside its package.
    if file and all((folder / "__init__.py").is_file() for folder in file.parents[:-1]):
        return f"python:{file.as_posix()}:{name}"
    return source


def _file_of(source: str) -> str:
    """The file that a `python:` or `mcp-config:` source names, or "" if it names a module."""
    kind, _, rest = source.partition(":")
    if kind == "mcp-config":
        return rest.strip().partition("#")[0]
    place = rest.rpartition(":")[0]
    return place if place.endswith(".py") else ""
