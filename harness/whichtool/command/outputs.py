"""Checking the files that a command is told to write, before it sends or writes anything."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from whichtool.comparison import gate_result as gates
from whichtool.comparison import stored as comparisons
from whichtool.loading.experiments import Source
from whichtool.report.folder import REPORT
from whichtool.store import runs
from whichtool.types.experiment import Experiment
from whichtool.types.settings import Options
from whichtool.util.errors import InputError, Problem
from whichtool.util.files import check_writable

_RUN_FILES = (
    *(runs.MANIFEST, runs.TRIALS, REPORT, "results.parquet"),
    *(comparisons.COMPARISON_FILE, gates.GATE_FILE, gates.CONFIRMATIONS_FOLDER),
)
_SOURCE_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", ".py")

OptionalPath = Path | str | None


def input_paths(source: Source, experiment: Experiment) -> Iterator[OptionalPath]:
    """The files that an experiment was loaded from."""
    if isinstance(source, str | Path):
        yield source
    for suite in experiment.suites:
        yield from (suite.path, *suite.tool_sources)
    yield from (view.system_file for view in experiment.views)


def output_folder(options: Options) -> OptionalPath:
    """The folder that a run will be written to, if the options name one."""
    return runs.run_folder(options.resume) if options.resume else options.out


def check_outputs(
    outputs: Iterable[OptionalPath], inputs: Iterable[OptionalPath], folders: Iterable[OptionalPath]
) -> None:
    """Raise `InputError` if an output cannot be written, or would replace a file that is in use.

    `folders` are the run folders that the command reads or writes.
    """
    in_use = {Path(path).resolve() for path in inputs if path}
    for folder in (Path(name).resolve() for name in folders if name):
        in_use |= {folder, *folder.parents, *(folder / name for name in _RUN_FILES)}
    for path in (Path(output) for output in outputs if output is not None):
        check_writable(path)
        if path.resolve() in in_use:
            message = "has another use in this command, and would be overwritten. Name another."
            raise InputError(Problem(message, str(path)))
        in_use.add(path.resolve())


def check_summaries(
    outputs: Iterable[OptionalPath], inputs: Iterable[OptionalPath], folders: Iterable[OptionalPath]
) -> None:
    """Like `check_outputs`, for summaries and reports.

    These never replace a data or code file either, as a variant or an eval file may refer to it.
    """
    paths = [Path(output) for output in outputs if output is not None]
    check_outputs(paths, inputs, folders)
    for path in paths:
        if path.suffix.lower() in _SOURCE_SUFFIXES and path.is_file():
            message = "exists and is not a summary, so it is left alone. Name another file."
            raise InputError(Problem(message, str(path)))
