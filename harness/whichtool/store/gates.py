"""What a gate leaves in its run's folder: `gate.json`, and its re-asks."""

from pathlib import Path

from whichtool.store import runs
from whichtool.store.results import read_result
from whichtool.types.gate import Gate
from whichtool.types.trial import Trial

FILE_NAME = "gate.json"
REASKS = "reasks"


def read_gate(folder: Path) -> Gate | None:
    """None if the run was not a gate's."""
    return read_result(folder / FILE_NAME, Gate)


def read_reasks(folder: Path) -> list[Trial]:
    if not (folder / REASKS / runs.TRIALS).is_file():
        return []
    return list(runs.read_trials(folder / REASKS).values())
