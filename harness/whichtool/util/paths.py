"""Paths as a file or a message should give them."""

import os
from pathlib import Path


def relative(path: Path, start: Path = Path()) -> Path:
    """`path` as seen from `start`. On another Windows drive it has no relative form."""
    path, start = path.absolute(), start.absolute()
    return Path(os.path.relpath(path, start)) if path.drive == start.drive else path
