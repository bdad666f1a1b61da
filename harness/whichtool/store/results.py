"""Reading the result that a command left in a run's folder."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from whichtool.store.runs import MAX_MANIFEST_BYTES
from whichtool.util.errors import InputError, Problem
from whichtool.util.reading import read_text

Stored = TypeVar("Stored", bound=BaseModel)


def read_result(path: Path, kind: type[Stored]) -> Stored | None:
    """None if there is no such file."""
    if not path.is_file():
        return None
    try:
        return kind.model_validate_json(read_text(path, MAX_MANIFEST_BYTES))
    except ValidationError as error:
        message = f"is damaged, or from a newer whichtool ({error.errors()[0]['msg']})."
        raise InputError(Problem(message, str(path))) from None
