"""Reading the result that a command left in a run's folder."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from whichtool.store.versioned import MAX_RUN_FILE_BYTES, StoredFormat, error_detail
from whichtool.util.errors import Problem
from whichtool.util.reading import read_text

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
