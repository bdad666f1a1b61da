"""Describing in one line how a user's code failed."""

import sysconfig
import traceback
from dataclasses import dataclass, field
from pathlib import Path

_NOT_USER_CODE = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[2]), "<")


@dataclass(eq=False)
class UserCodeError(Exception):
    """A failure that the user must fix. The parent adds the name of the source or check."""

    message: str
    unknown_name: str | None = None
    """A name that was not found. The parent suggests the closest of `choices`."""
    choices: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return self.message


def is_user_file(file: str) -> bool:
    """Whether a file is outside the standard library, installed packages and whichtool."""
    return not file.startswith(_NOT_USER_CODE) and "-packages" not in file


def first_cause(error: BaseException) -> BaseException:
    """The first exception inside any nested exception groups."""
    # Python 3.10 has no such class, and libraries use a backport of the same name.
    while any(base.__name__ == "BaseExceptionGroup" for base in type(error).__mro__):
        error = error.exceptions[0]  # type: ignore[attr-defined]
    return error


def describe_exception(error: BaseException) -> str:
    """Such as `raised KeyError at app.py:12: 'name'`, at the innermost line of the user's code."""
    stack = traceback.extract_tb(error.__traceback__)
    frames = [frame for frame in stack if is_user_file(frame.filename)]
    location = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
    text = truncate(str(error), 300).rstrip(".")
    return f"raised {type(error).__name__}{location}: {text}".removesuffix(": ")


def truncate(text: str, limit: int) -> str:
    """The same as `util.text.shorten`, which the worker cannot import."""
    return text if len(text) <= limit else text[: limit - 1] + "…"
