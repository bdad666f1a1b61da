"""The plan of a run: an experiment that is loaded and checked, and then either run or priced.

A command builds its plan once, with every check that needs no request. With `--dry-run` it calls
`estimate()`, and otherwise `run()`, so a dry run rejects exactly what a real run would. A feature
that does more than one run wraps a `RunPlan` in a class of its own with the same two methods.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from whichtool.comparison.stored import read_comparisons
from whichtool.engine.engine import Engine, Estimate
from whichtool.engine.expiry import check_age, has_thresholds, oldest_reply_time
from whichtool.engine.manifest import changed_inputs, function_digests, parse_shard, planned_trials
from whichtool.engine.results import recheck_trials
from whichtool.loading.checks import check_names
from whichtool.loading.experiments import Source, load_experiment
from whichtool.output.console import note, print_json, warn
from whichtool.store.runs import lock_run, new_folder, read_manifest, read_trials, run_folder
from whichtool.types.experiment import Experiment
from whichtool.types.run import Manifest, Notice, Run
from whichtool.types.settings import Options
from whichtool.types.suite import Suite
from whichtool.types.trial import Trial
from whichtool.util.errors import IncompleteError, InputError, Problem
from whichtool.util.text import listed, plural

_MAX_WARNINGS = 20


@dataclass(frozen=True)
class RunPlan:
    """An experiment and the options to run it with. Nothing has been sent or written yet.

    Both methods open an engine of their own, unless the caller passes one because it has more to
    ask under the same cache and budget. Such a caller is taken to decide its exit code from the
    replies, so they expire sooner. A plain run decides it from them only if it has thresholds.
    """

    experiment: Experiment
    options: Options

    def estimate(self, engine: Engine | None = None) -> Estimate:
        """Count and price the requests that `run` would send."""
        shard = parse_shard(self.options.shard, self.experiment)
        stored = []
        if self.options.resume is not None:
            folder, manifest = self._run_to_resume(engine)
            shard, stored = manifest.shard, self._reusable_trials(folder)
        started = {trial.key for trial in stored}
        keys = [key for key in planned_trials(self.experiment, shard) if key not in started]
        with self._open(engine) as engine:
            estimate = engine.estimate(self.experiment, keys)
        if unfinished := sum(trial.error is not None for trial in stored):
            message = f"{plural(unfinished, 'unfinished trial')} will take further requests."
            notices = (*estimate.notices, Notice(code="unfinished", message=message))
            return replace(estimate, notices=notices)
        return estimate

    def run(self, engine: Engine | None = None) -> Run:
        """Run the trials into a new folder, or the one to resume. The caller writes the report."""
        shard = parse_shard(self.options.shard, self.experiment)
        if self.options.resume is not None:
            folder, manifest = self._run_to_resume(engine)
        else:
            folder, manifest = new_folder(self.options.out, self.experiment.name), None
        try:
            with self._open(engine) as engine:
                _, early_notices = engine.prepare(self.experiment)
                self._print_notices(early_notices)
                with lock_run(folder):
                    earlier = (manifest, self._reusable_trials(folder)) if manifest else None
                    run = engine.run(
                        self.experiment,
                        folder,
                        shard=shard,
                        earlier=earlier,
                        while_waiting=_preload_report,
                    )
        except BaseException as error:
            self._clean_up_after(error, folder)
            raise
        self._print_notices([new for new in run.manifest.notices if new not in early_notices])
        return run

    def _open(self, engine: Engine | None) -> AbstractContextManager[Engine]:
        return self._own_engine() if engine is None else nullcontext(engine)

    def _own_engine(self) -> Engine:
        return Engine(self.options, decides_exit_code=has_thresholds(self.experiment))

    def _reusable_trials(self, folder: Path) -> list[Trial]:
        """The trials with a score, and those that an error interrupted between two steps.

        The user's checks may have changed, so an interrupted trial that uses one starts over.
        """
        stored = read_trials(folder)
        interrupted = {
            key: trial
            for key, trial in stored.items()
            if trial.error and trial.replies and not check_names(self.experiment.cases[key.case])
        }
        scored = {trial.key: trial for trial in recheck_trials(self.experiment, stored.values())}
        return list((interrupted | scored).values())

    def _print_notices(self, notices: Sequence[Notice]) -> None:
        if notices and self.options.progress:
            from whichtool.report.terminal import print_notices

            print_notices(notices)

    def _clean_up_after(self, error: BaseException, folder: Path) -> None:
        """Remove an empty folder that we named ourselves, or say how to resume a partial run."""
        if not any(folder.iterdir()):
            if self.options.out is None:
                folder.rmdir()
        elif self.options.progress and isinstance(error, KeyboardInterrupt | IncompleteError):
            from whichtool.report.terminal import resume_hint

            note(resume_hint(str(folder)))

    def _run_to_resume(self, engine: Engine | None) -> tuple[Path, Manifest]:
        """Open the run that `--resume` names, and check that it has the same inputs as the plan."""
        experiment, options = self.experiment, self.options
        folder = run_folder(options.resume or "")
        manifest = read_manifest(folder)
        if options.out is not None and Path(options.out).resolve() != folder.resolve():
            raise InputError("--resume finishes a run in its own folder. Leave out --out.")
        if manifest.recorded:
            message = "holds recorded replies, so it cannot be resumed."
            raise InputError(Problem(message, str(folder)))
        changed = changed_inputs(manifest.experiment, experiment)
        if options.shard and parse_shard(options.shard, experiment) != manifest.shard:
            changed.append("the shard")
        if changed:
            message = (
                f"cannot be resumed, because the inputs have changed: {', '.join(changed)}. Use "
                "the same files and options, or start a new run; the cache has the replies that "
                "still hold."
            )
            raise InputError(Problem(message, str(folder)))
        read_comparisons(folder)  # It raises if it cannot be read, as the run would replace it.
        trials = read_trials(folder).values()
        if oldest := oldest_reply_time(manifest, trials):
            max_age = (engine or self._own_engine()).max_age
            problem = "cannot be resumed, because it holds replies that are {age} old"
            check_age(time.time() - oldest, max_age, folder, problem)
        digests = function_digests(experiment)
        _check_functions_unchanged(folder, manifest, trials, digests)
        return folder, manifest.model_copy(update={"function_digests": digests})


def plan_run(
    source: Source,
    options: Options,
    gone: Collection[str] = (),
    named_variants: Mapping[str, str] | None = None,
) -> RunPlan:
    """Load and check a suite or an eval file.

    `gone` names tools that the cases may still expect, although they are no longer offered.
    """
    experiment = load_experiment(source, options, gone, named_variants=named_variants)
    if options.progress:
        print_warnings(experiment.suites)
    if not experiment.models:
        raise InputError("no model is named. Add one, such as -m local/granite-350m.")
    if (options.api_base or options.api_key_env) and not options.models:
        raise InputError(
            "--api-base and --api-key-env apply to the models named with -m, and none is. "
            "Add -m, or set `api_base` on the model in the eval file."
        )
    return RunPlan(experiment, options)


def print_warnings(suites: Sequence[Suite]) -> None:
    warnings = list(dict.fromkeys(warning for suite in suites for warning in suite.warnings))
    for warning in warnings[:_MAX_WARNINGS]:
        warn(str(warning))
    if len(warnings) > _MAX_WARNINGS:
        warn(f"and {len(warnings) - _MAX_WARNINGS:,} more, which `whichtool lint` lists.")


def show_estimate(estimate: Estimate, as_json: bool) -> int:
    """Print the result of `--dry-run`, and return the command's exit code."""
    if as_json:
        notices = [notice.model_dump() for notice in estimate.notices]
        sent = {label: settings.model_dump() for label, settings in estimate.sent.items()}
        print_json({"version": 1} | asdict(estimate) | {"notices": notices, "sent": sent})
    else:
        from whichtool.report.terminal import print_estimate

        print_estimate(estimate)
    return 0


def _check_functions_unchanged(
    folder: Path, manifest: Manifest, trials: Collection[Trial], digests: dict[str, str]
) -> None:
    """A `python:` model may be edited between two parts of a run only if it has not answered."""
    edited = {label for label, old in manifest.function_digests.items() if digests[label] != old}
    answered = {trial.model for trial in trials if trial.replies}
    if mixed := sorted(edited & answered):
        message = (
            f"cannot be resumed, because the code of {listed(mixed)} has changed, and one rate "
            "would mix the replies of the old code and the new. Start a new run, or undo the edit."
        )
        raise InputError(Problem(message, str(folder)))


def _preload_report() -> None:
    """Load the report's slow libraries and templates while the run waits for replies."""
    from whichtool.report.folder import get_ready_to_publish

    get_ready_to_publish()
