"""Writing and reading `comparison.json`."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from whichtool.comparison.types import Comparison
from whichtool.types.base import Json
from whichtool.util.files import write_file

COMPARISON_FILE = "comparison.json"


def comparisons_as_json(comparisons: Sequence[Comparison]) -> list[Json]:
    return [comparison.model_dump(mode="json") for comparison in comparisons]


def write_comparisons(folder: Path, comparisons: Sequence[Comparison]) -> Path:
    path = folder / COMPARISON_FILE
    write_file(path, json.dumps(comparisons_as_json(comparisons), indent=2) + "\n", overwrite=True)
    return path


def read_comparisons(folder: Path) -> list[Comparison]:
    """Return no comparisons if the file is missing or damaged, as the trials can rebuild it."""
    try:
        text = (folder / COMPARISON_FILE).read_bytes()
        return TypeAdapter(list[Comparison]).validate_json(text)
    except (OSError, ValueError):
        return []
