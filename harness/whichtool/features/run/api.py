"""The Python API for loading a suite, running it, merging shards and writing a report.

The report's modules are slow to import, so they are imported only once the requests are under way.
"""

from collections.abc import Sequence
from pathlib import Path

from whichtool.command.outputs import check_summaries
from whichtool.command.plan import plan_run
from whichtool.engine import results
from whichtool.features.run.result import RunResult
from whichtool.features.run.shards import join_shards
from whichtool.loading import suites
from whichtool.loading.experiments import Source
from whichtool.loading.tools import load_tools, tools_from_objects
from whichtool.store.runs import new_folder, write_run
from whichtool.types.base import Json
from whichtool.types.run import Run
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.suite import Suite
from whichtool.util.files import write_file

__all__ = ["load_suite", "merge", "open_run", "run", "write_report"]


def load_suite(path: Path | str | Json, tools: object = None) -> Suite:
    """Read and check a suite file, or a dict in that file's shape.

    `tools` replaces the suite's own: a source as for `--tools`, an agent, an MCP server object,
    or a list of functions, pydantic models, frameworks' tools or `Tool`s.
    """
    if isinstance(tools, str | Path):
        return suites.load_suite(path, load_tools([str(tools)]))
    return suites.load_suite(path, None if tools is None else tools_from_objects(tools))


def run(source: Source, options: Options = DEFAULT_OPTIONS) -> RunResult:
    """Run a suite or an eval file, or loaded suites, into a run folder with its report.

    Neither a missed floor nor a provider error raises: see the result's `exit_code` and `summary`.
    """
    return _published(plan_run(source, options).run())


def open_run(path: Path | str) -> RunResult:
    """Read a run folder and score its replies again."""
    return RunResult.of(results.open_run(path))


def write_report(run: Run, path: Path | str | None = None) -> Path:
    """Write the HTML report to `path`, or else renew the table and report in the run's folder."""
    from whichtool.report.folder import renew_report, report_page

    if path is None:
        return renew_report(run)
    check_summaries([path], [], [])
    write_file(path, report_page(run), overwrite=True)
    return Path(path)


def merge(
    shards: Sequence[Path | str], out: Path | str | None = None, *, max_age: float | None = None
) -> RunResult:
    """Join the folders of all the shards of a run into one ordinary run.

    `max_age` is as in `Options`, and counts back from the start of the last shard.
    """
    manifest, trials = join_shards(shards, max_age)
    folder = new_folder(out, manifest.experiment.name)
    write_run(folder, manifest, trials)
    return _published(results.score_run(manifest, trials, folder))


def _published(run: Run) -> RunResult:
    from whichtool.report.folder import publish

    publish(run)
    return RunResult.of(run)
