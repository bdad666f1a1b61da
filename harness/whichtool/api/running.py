"""Loading, running and reporting.

The report's modules are imported late, while a run waits for its replies.
"""

from collections.abc import Collection, Sequence
from pathlib import Path

from whichtool.errors import IncompleteError, InputError, Problem
from whichtool.files.writing import write_file
from whichtool.loading import suites
from whichtool.loading.experiments import Source, load_experiment
from whichtool.loading.tools import DEFAULTS, load_tools, tools_from_objects
from whichtool.report.shared.console import note, warn
from whichtool.runner.engine import Engine, Estimate
from whichtool.runner.trials.merge import join_shards
from whichtool.runner.trials.plan import differences, function_digests, parse_shard, planned
from whichtool.runner.trials.results import checked_again, open_run, score_run
from whichtool.store.runs import held, new_folder, read_manifest, read_trials, run_folder, write_run
from whichtool.text import listed
from whichtool.types.base import Json
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Notice, Run
from whichtool.types.settings import Options
from whichtool.types.suite import Suite

__all__ = ["load_suite", "merge", "open_run", "run", "write_report"]

_MAX_WARNINGS = 20


def load_suite(path: Path | str | Json, tools: object = None) -> Suite:
    """Read and check a suite file, or a dict in that file's shape.

    `tools` replaces the suite's own: a source as for `--tools`, an agent, an MCP server object,
    or a list of functions, pydantic models, frameworks' tools or `Tool`s.
    """
    if isinstance(tools, str | Path):
        return suites.load_suite(path, load_tools([str(tools)]))
    return suites.load_suite(path, None if tools is None else tools_from_objects(tools))


def run(source: Source, options: Options = DEFAULTS) -> Run:
    """Run a suite or an eval file, or loaded suites, into a run folder with its report.

    Provider errors do not raise: `Run.errors` counts the trials that they left unscored.
    """
    experiment = plan(source, options)
    with Engine(options) as engine:
        done = execute(experiment, options, engine)
    write_report(done)
    return done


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


def plan(source: Source, options: Options, gone: Collection[str] = ()) -> Experiment:
    experiment = load_experiment(source, options, gone)
    if options.progress:
        print_warnings(experiment.suites)
    if not experiment.models:
        raise InputError("no model is named. Add one, such as -m local/granite-350m.")
    if (options.api_base or options.api_key_env) and not options.models:
        raise InputError(
            "--api-base and --api-key-env apply to the models named with -m, and none is. "
            "Add -m, or set `api_base` on the model in the eval file."
        )
    return experiment


def print_warnings(loaded: Sequence[Suite]) -> None:
    warnings = list(dict.fromkeys(warning for suite in loaded for warning in suite.warnings))
    for warning in warnings[:_MAX_WARNINGS]:
        warn(str(warning))
    if len(warnings) > _MAX_WARNINGS:
        warn(f"and {len(warnings) - _MAX_WARNINGS:,} more, which `whichtool lint` lists.")


def dry_run(source: Source, options: Options) -> Estimate:
    experiment = plan(source, options)
    with Engine(options) as engine:
        return estimate(experiment, options, engine)


def estimate(experiment: Experiment, options: Options, engine: Engine) -> Estimate:
    shard, answered = parse_shard(options.shard, experiment), set()
    if options.resume is not None:
        folder, manifest = _resumable(experiment, options)
        shard = manifest.shard
        answered = {trial.key for trial in checked_again(experiment, read_trials(folder).values())}
    return engine.estimate(experiment, (k for k in planned(experiment, shard) if k not in answered))


def execute(experiment: Experiment, options: Options, engine: Engine) -> Run:
    """The trials, in a new folder or the one to resume. The report is not yet written."""
    shard, manifest = parse_shard(options.shard, experiment), None
    if options.resume is not None:
        folder, manifest = _resumable(experiment, options)
    else:
        folder = new_folder(options.out, experiment.name)
    try:
        engine.chores.append(_get_ready_to_publish)
        early = engine.prepare(experiment)[1]
        if options.progress:
            _print_notices(early)
        with held(folder):
            stored = checked_again(experiment, read_trials(folder).values()) if manifest else []
            earlier = (manifest, stored) if manifest else None
            done = engine.run(experiment, folder, shard=shard, earlier=earlier)
    except BaseException as error:
        if not any(folder.iterdir()):
            if options.out is None:
                folder.rmdir()
        elif options.progress and isinstance(error, KeyboardInterrupt | IncompleteError):
            from whichtool.report.run.terminal import resume_hint

            note(resume_hint(str(folder)))
        raise
    if options.progress:
        _print_notices([notice for notice in done.manifest.notices if notice not in early])
    return done


def _print_notices(notices: Sequence[Notice]) -> None:
    if notices:
        from whichtool.report.run.terminal import print_notices

        print_notices(notices)


def _get_ready_to_publish() -> None:
    from whichtool.report.folder import get_ready_to_publish

    get_ready_to_publish()


def _resumable(experiment: Experiment, options: Options) -> tuple[Path, Manifest]:
    folder = run_folder(options.resume or "")
    manifest = read_manifest(folder)
    if options.out is not None and Path(options.out).resolve() != folder.resolve():
        raise InputError("--resume finishes a run in its own folder. Leave out --out.")
    if manifest.recorded:
        raise InputError(Problem("holds recorded replies, so it cannot be resumed.", str(folder)))
    changed = differences(manifest.experiment, experiment)
    if options.shard and parse_shard(options.shard, experiment) != manifest.shard:
        changed.append("the shard")
    if changed:
        message = (
            f"cannot be resumed, because the inputs have changed: {', '.join(changed)}. Use the "
            "same files and options, or start a new run; the cache has the replies that still hold."
        )
        raise InputError(Problem(message, str(folder)))
    code = function_digests(experiment)
    edited = {label for label, then in manifest.function_digests.items() if code[label] != then}
    trials = read_trials(folder).values() if edited else ()
    if mixed := sorted(edited & {trial.model for trial in trials if trial.error is None}):
        message = (
            f"cannot be resumed, because the file of {listed(mixed)} has changed, and one rate "
            "would mix the replies of the old code and the new. Start a new run, or undo the edit."
        )
        raise InputError(Problem(message, str(folder)))
    return folder, manifest.model_copy(update={"function_digests": code})
