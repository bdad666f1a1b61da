"""Planning, pricing and running an experiment: the steps that commands share."""

from collections.abc import Collection, Sequence
from pathlib import Path

from whichtool.engine.engine import Engine, Estimate
from whichtool.engine.plan import differences, function_digests, parse_shard, planned
from whichtool.engine.results import checked_again
from whichtool.loading.experiments import Source, load_experiment
from whichtool.output.console import note, warn
from whichtool.store.runs import (
    lock_run,
    new_folder,
    read_manifest,
    read_trials,
    run_folder,
)
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Notice, Run
from whichtool.types.settings import Options
from whichtool.types.suite import Suite
from whichtool.util.errors import IncompleteError, InputError, Problem
from whichtool.util.text import listed

_MAX_WARNINGS = 20


def plan_experiment(source: Source, options: Options, gone: Collection[str] = ()) -> Experiment:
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


def estimate_experiment(experiment: Experiment, options: Options, engine: Engine) -> Estimate:
    shard, answered = parse_shard(options.shard, experiment), set()
    if options.resume is not None:
        folder, manifest = _resumable(experiment, options)
        shard = manifest.shard
        answered = {trial.key for trial in checked_again(experiment, read_trials(folder).values())}
    return engine.estimate(experiment, (k for k in planned(experiment, shard) if k not in answered))


def run_experiment(experiment: Experiment, options: Options, engine: Engine) -> Run:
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
        with lock_run(folder):
            stored = checked_again(experiment, read_trials(folder).values()) if manifest else []
            earlier = (manifest, stored) if manifest else None
            done = engine.run(experiment, folder, shard=shard, earlier=earlier)
    except BaseException as error:
        if not any(folder.iterdir()):
            if options.out is None:
                folder.rmdir()
        elif options.progress and isinstance(error, KeyboardInterrupt | IncompleteError):
            from whichtool.report.terminal import resume_hint

            note(resume_hint(str(folder)))
        raise
    if options.progress:
        _print_notices([notice for notice in done.manifest.notices if notice not in early])
    return done


def _print_notices(notices: Sequence[Notice]) -> None:
    if notices:
        from whichtool.report.terminal import print_notices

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
