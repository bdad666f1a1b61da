"""Reading a stored JSON file that carries a format version, and saying why one cannot be read."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text

MAX_RUN_FILE_BYTES = 1_000_000_000

# What a parser raises on text that is not JSON, or on JSON of an unexpected shape.
_PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)

T = TypeVar("T")


@dataclass(frozen=True)
class StoredFormat(Generic[T]):
    """One kind of stored file: how to parse it, and the words for one that does not parse."""

    parse: Callable[[str], T]
    """Parses and migrates the text of every known version, and raises for any other."""
    version: int
    """The newest version that `parse` knows."""
    too_new: str
    """The message for a file of a later version. It may hold `{found}` and `{newest}`."""
    damaged: Callable[[Exception, str, str], Problem]
    """The problem with any other unreadable file, given the error, its text and its name."""

    def read(self, text: str, file: str) -> T:
        """Raises `InputError` if the text is damaged or from a newer whichtool."""
        try:
            return self.parse(text)
        except _PARSE_ERRORS as error:
            found = _version_in(text)
            if found is not None and found > self.version:
                message = self.too_new.format(found=found, newest=self.version)
                raise InputError(Problem(message, file)) from None
            raise InputError(self.damaged(error, text, file)) from None


def error_detail(error: Exception) -> str:
    """A parser's error in one line. For a validation error, that is its first fault."""
    return error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)


def _version_in(text: str) -> int | None:
    try:
        version = json.loads(text)["version"]
    except _PARSE_ERRORS:
        return None
    return version if isinstance(version, int) else None


StoredResult = TypeVar("StoredResult", bound=BaseModel)


def read_result(path: Path, kind: type[StoredResult]) -> StoredResult | None:
    """Read a command's result in a run's folder, such as `gate.json`. None if there is none.

    The default of the model's `version` field is the newest version that it reads.
    """
    if not path.is_file():
        return None
    message = "is damaged, or from a newer whichtool ({})."
    stored_format = StoredFormat(
        parse=kind.model_validate_json,
        version=kind.model_fields["version"].default,
        too_new=message.format("Input should be {newest}"),
        damaged=lambda error, text, file: Problem(message.format(error_detail(error)), file),
    )
    return stored_format.read(read_text(path, MAX_RUN_FILE_BYTES), str(path))
