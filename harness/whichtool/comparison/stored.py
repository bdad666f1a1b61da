"""Writing and reading `comparison.json`."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from whichtool.comparison.types import Comparison
from whichtool.store.versioned import MAX_RUN_FILE_BYTES, error_detail
from whichtool.types.base import Json
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import read_text, write_file

COMPARISON_FILE = "comparison.json"


def comparisons_as_json(comparisons: Sequence[Comparison]) -> list[Json]:
    return [comparison.model_dump(mode="json") for comparison in comparisons]


def write_comparisons(folder: Path, comparisons: Sequence[Comparison]) -> Path:
    path = folder / COMPARISON_FILE
    write_file(path, json.dumps(comparisons_as_json(comparisons), indent=2) + "\n", overwrite=True)
    return path


def read_comparisons(folder: Path) -> list[Comparison]:
    """Raises `InputError` if the file is there but unreadable, as only it holds the margin."""
    path = folder / COMPARISON_FILE
    if not path.exists():
        return []
    try:
        return TypeAdapter(list[Comparison]).validate_json(read_text(path, MAX_RUN_FILE_BYTES))
    except ValidationError as error:
        message = (
            f"is damaged, or from a newer whichtool ({error_detail(error)}). Upgrade or restore "
            "it, or move it away to compare the variants without its sides and margin."
        )
        raise InputError(Problem(message, str(path))) from None
