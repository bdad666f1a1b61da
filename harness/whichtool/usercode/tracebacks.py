"""Saying in one line how a user's code failed."""

import sysconfig
import traceback
from pathlib import Path

from whichtool.util.text import shorten, storable

_NOT_THEIRS = (sysconfig.get_path("stdlib"), str(Path(__file__).parent.parent), "<")


def is_users(file: str) -> bool:
    return not file.startswith(_NOT_THEIRS) and "-packages" not in file


def first_cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def raised(error: BaseException) -> str:
    """`raised KeyError at app.py:12: 'name'`, at the last line that is not a library's."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if is_users(each.filename)]
    at = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    said = shorten(storable(str(error)), 300).rstrip(".")
    return f"raised {type(error).__name__}{at}: {said}".removesuffix(": ")
