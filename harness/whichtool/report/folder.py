"""The files of a run folder that are derived from its trials."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from whichtool.comparison.arm import Grid
from whichtool.comparison.stored import COMPARISON_FILE, write_comparisons
from whichtool.comparison.types import Comparison
from whichtool.comparison.verdicts import comparisons_of
from whichtool.comparison.wording import with_warnings
from whichtool.report.extensions import custom_report_for
from whichtool.report.html import render_report
from whichtool.report.summary import run_summary
from whichtool.report.templating import compile_templates
from whichtool.store.held_out import without_held_out
from whichtool.store.runs import write_manifest
from whichtool.store.table import preload_pyarrow, write_table
from whichtool.types.run import Run
from whichtool.util.errors import IncompleteError
from whichtool.util.files import write_file

REPORT = "report.html"


def comparisons_in(run: Run) -> list[Comparison]:
    """The comparisons among the run's variants. A run with a custom report has none."""
    if custom_report_for(run.path):
        return []
    return with_warnings(comparisons_of(without_held_out(run)))


def report_page(run: Run, comparisons: Sequence[Comparison] | None = None) -> str:
    run = without_held_out(run)
    if custom := custom_report_for(run.path):
        return custom.render_page(run)
    return render_report(Grid.of(run), comparisons_in(run) if comparisons is None else comparisons)


def get_ready_to_publish() -> None:
    """Do the part of `publish` that needs no results, which is most of it for a short run."""
    for library in ("numpy.ma", "rich.console"):
        import_module(library)
    preload_pyarrow()
    compile_templates()


def publish(run: Run, comparisons: Sequence[Comparison] | None = None) -> Path:
    """For the command that made the run: write its summary, table and report.

    Returns the report's path.
    """
    comparisons = comparisons_in(run) if comparisons is None else comparisons
    with _writing_into(run) as folder:
        if comparisons and (folder / COMPARISON_FILE).exists():  # resuming may change a verdict
            write_comparisons(folder, comparisons)
        write_manifest(folder, run.manifest.model_copy(update={"summary": run_summary(run)}))
    return renew_report(run, comparisons)


def renew_report(run: Run, comparisons: Sequence[Comparison] | None = None) -> Path:
    """Write the table and the report, and no stored record. Returns the report's path."""
    page = report_page(run, comparisons)
    with _writing_into(run) as folder:
        write_table(folder, without_held_out(run))
        write_file(folder / REPORT, page, overwrite=True)
    return folder / REPORT


@contextmanager
def _writing_into(run: Run) -> Iterator[Path]:
    if run.path is None:
        raise ValueError("this run has no folder")
    try:
        yield run.path
    except OSError as error:
        raise IncompleteError(
            f"{run.path} cannot be written: {error.strerror or error}. Its replies are saved. "
            "Fix that, and then run `whichtool report` on the folder."
        ) from error
