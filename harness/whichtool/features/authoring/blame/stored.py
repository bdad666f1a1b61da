"""Writing and reading `blame.json`, which is in the folder of the trials that it is based on."""

from pathlib import Path

from whichtool.features.authoring.blame.types import Blame
from whichtool.store.versioned import read_result
from whichtool.util.files import write_file

BLAME_FILE = "blame.json"


def write_blame(folder: Path, blame: Blame) -> None:
    write_file(folder / BLAME_FILE, blame.model_dump_json(indent=2) + "\n")


def read_blame(folder: Path) -> Blame | None:
    """None if the folder is not one that `blame` wrote."""
    found = read_result(folder / BLAME_FILE, Blame)
    return found and found.model_copy(update={"path": folder})
