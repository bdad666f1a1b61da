"""The Python API for loading a suite, running it, merging shards and writing a report.

The report's modules are slow to import, so they are imported only once the requests are under way.
"""

from collections.abc import Sequence
from pathlib import Path

from whichtool.command.plan import plan_run
from whichtool.engine.results import open_run, score_run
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


def run(source: Source, options: Options = DEFAULT_OPTIONS) -> Run:
    """Run a suite or an eval file, or loaded suites, into a run folder with its report.

    Provider errors do not raise: `Run.errors` counts the trials that they left unscored.
    """
    finished = plan_run(source, options).run()
    write_report(finished)
    return finished


def write_report(run: Run, path: Path | str | None = None) -> Path:
    """Write the HTML report to `path`, or else renew the table and report in the run's folder."""
    from whichtool.report.folder import publish, report_page

    if path is None:
        return publish(run)
    write_file(path, report_page(run), overwrite=True)
    return Path(path)


def merge(shards: Sequence[Path | str], out: Path | str | None = None) -> Run:
    """Join the folders of all the shards of a run into one ordinary run."""
    manifest, trials = join_shards(shards)
    folder = new_folder(out, manifest.experiment.name)
    write_run(folder, manifest, trials)
    merged = score_run(manifest, trials, folder)
    write_report(merged)
    return merged
