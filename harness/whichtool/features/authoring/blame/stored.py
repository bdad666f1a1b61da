"""`blame.json`, which stands beside the trials that it was drawn from."""

from pathlib import Path

from whichtool.features.authoring.types import Blame
from whichtool.store.results import read_result
from whichtool.util.writing import write_file

FILE_NAME = "blame.json"


def write_blame(folder: Path, blame: Blame) -> None:
    write_file(folder / FILE_NAME, blame.model_dump_json(indent=2) + "\n")


def read_blame(folder: Path) -> Blame | None:
    """None if the folder is not one that `blame` wrote."""
    found = read_result(folder / FILE_NAME, Blame)
    return found and found.model_copy(update={"path": folder})
