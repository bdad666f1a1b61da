"""Sources that are run, not read: `mcp:` and `python:`."""

from pathlib import Path

from whichtool.types.settings import Sources
from whichtool.types.tool import Draft


def is_live(source: str) -> bool:
    return source.startswith(("mcp:", "python:"))


def read_live(source: str, base: Path, options: Sources) -> list[Draft]:
    """The tools of a live source, whose relative paths start from `base`."""
    if source.startswith("mcp:"):
        from whichtool.importers.mcp import read_server

        return read_server(source, base, options)
    from whichtool.importers.python import read_python

    return read_python(source, base)
