"""Paths as a file or a message should give them."""

import os
from pathlib import Path


def relative(path: Path, start: Path = Path()) -> Path:
    """Return `path` relative to `start`, or as an absolute path if it is on another drive."""
    path, start = path.absolute(), start.absolute()
    return Path(os.path.relpath(path, start)) if path.drive == start.drive else path
