"""Recording a baseline, and gating a later run against it.

Neither uses the reply cache, which would hide a change in the model.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from whichtool.command.outputs import check_outputs, check_summaries, input_paths, output_folder
from whichtool.command.plan import RunPlan, plan_run
from whichtool.comparison import gate_result
from whichtool.comparison.gate_result import GateResult
from whichtool.engine.engine import Engine, Estimate
from whichtool.engine.results import recheck_trials, score_trials
from whichtool.features.gate.baseline import (
    baseline_of,
    check_filter_drops_nothing,
    migrate_version_1,
    with_current_case_ids,
)
from whichtool.features.gate.baseline_file import (
    Baseline,
    Outcome,
    check_replaceable,
    read_baseline,
    write_baseline,
)
from whichtool.features.gate.coverage import cases_filtered_out, comparable_outcomes
from whichtool.features.gate.detectors import reask_plan, tries_needed
from whichtool.features.gate.junit import gate_junit
from whichtool.features.gate.summary import gate_markdown
from whichtool.features.gate.verdict import AskTrials, evaluate_run
from whichtool.features.gate.wording import headline
from whichtool.loading.experiments import Source
from whichtool.output.console import note, warn
from whichtool.report.folder import publish
from whichtool.report.terminal import resume_hint
from whichtool.scoring.rates import replayed_trials
from whichtool.store import runs
from whichtool.types.experiment import Experiment
from whichtool.types.score import Result
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.trial import TrialKey
from whichtool.util.errors import IncompleteError, InputError, Problem
from whichtool.util.files import write_file
from whichtool.util.text import plural

__all__ = ["baseline", "gate"]

_BASELINE_REPEATS = 5
_GATE_REPEATS = 1
_MANY_REASKS = 50
"""If a broken case would take more re-asks than this, we advise more repeats in the baseline."""


def baseline(source: Source, save: Path | str, options: Options = DEFAULT_OPTIONS) -> Baseline:
    """Run a suite or an eval file, 5 times unless `options.repeats` is set, and save the outcome.

    After a provider error it raises `IncompleteError` and leaves `save` as it was.
    """
    return plan_baseline(source, Path(save), options).run()


def gate(
    source: Source,
    baseline: Path | str,
    options: Options = DEFAULT_OPTIONS,
    *,
    junit: Path | str | None = None,
    markdown: Path | str | None = None,
) -> GateResult:
    """Run a suite or an eval file, once unless `options.repeats` is set, and look for regressions.

    Neither a regression nor an outage raises: see the result's `verdict` and `exit_code`.
    """
    return plan_gate(source, Path(baseline), options, junit, markdown).run()


@dataclass(frozen=True)
class BaselinePlan:
    """A baseline whose input has been checked. It can be recorded, or priced for --dry-run."""

    run_plan: RunPlan
    save: Path

    def estimate(self) -> Estimate:
        return self.run_plan.estimate()

    def run(self) -> Baseline:
        run = self.run_plan.run()
        publish(run)
        if run.errors:
            cause = next(result.trial.error for result in run.results if result.score is None)
            raise IncompleteError(
                f"{self.save} was not written, because {run.errors:,} of {len(run.results):,} "
                f"trials got no answer. The first: {cause}\n"
                f"To finish, repeat the command with --resume {run.path}"
            )
        recorded = baseline_of(run)
        write_baseline(self.save, recorded)
        return recorded


def plan_baseline(source: Source, save: Path, options: Options) -> BaselinePlan:
    """Load the experiment, and make every check that needs no request."""
    options = _uncached_options(options, _BASELINE_REPEATS)
    run_plan = plan_run(source, options)
    experiment = run_plan.experiment
    check_replaceable(save)
    check_outputs([save], [], [output_folder(options)])
    check_filter_drops_nothing(save, source, experiment, options)
    if options.progress:
        cases = len(experiment.cases) * len(experiment.variants) * len(experiment.models)
        _warn_of_many_reasks(tries_needed(cases, experiment.repeats), experiment.repeats)
    return BaselinePlan(run_plan, save)


@dataclass(frozen=True)
class GatePlan:
    """A gate whose input has been checked. It can be run, or priced for --dry-run."""

    run_plan: RunPlan
    baseline: Baseline
    junit: Path | str | None
    markdown: Path | str | None

    def estimate(self) -> Estimate:
        return self.run_plan.estimate()

    def run(self) -> GateResult:
        experiment, options = self.run_plan.experiment, self.run_plan.options
        is_filtered = bool(options.tags or options.cases)
        with Engine(options) as engine:
            run = self.run_plan.run(engine)
            folder = run.path or Path()
            try:
                # A resumed run may still hold the verdict of its earlier attempt.
                (folder / gate_result.GATE_FILE).unlink(missing_ok=True)
                publish(run)
                with runs.lock_run(folder):
                    reask = _make_reasker(engine, experiment, folder / gate_result.REASKS_FOLDER)
                    result = evaluate_run(self.baseline, run, reask, is_filtered)
            except KeyboardInterrupt:
                if options.progress:
                    note(resume_hint(str(folder)))
                raise
            except OSError as error:
                raise IncompleteError(
                    f"{folder} cannot be written: {error.strerror}. Make room, then --resume it."
                ) from error
        self._write_result(result, folder)
        publish(run)  # a second time, so that the report starts with the verdict
        if options.progress and result.verdict == "incomplete":
            note(resume_hint(str(folder)))
        return result

    def _write_result(self, result: GateResult, folder: Path) -> None:
        """gate.json comes last, because a run that has it is finished and cannot be resumed."""
        outputs = (
            (self.junit, gate_junit),
            (self.markdown, gate_markdown),
            (folder / gate_result.GATE_FILE, _gate_json),
        )
        for path, render in outputs:
            if path is None:
                continue
            try:
                write_file(path, render(result), overwrite=True)
            except (OSError, InputError) as error:
                message = f"{headline(result)} {path} was not written: {error}"
                raise IncompleteError(message) from error


def _gate_json(gate: GateResult) -> str:
    return gate.model_dump_json(indent=1) + "\n"


def plan_gate(
    source: Source,
    path: Path,
    options: Options,
    junit: Path | str | None,
    markdown: Path | str | None,
) -> GatePlan:
    """Load the baseline and the experiment, and make every check that needs no request."""
    options = _uncached_options(options, _GATE_REPEATS)
    recorded = read_baseline(path)
    if options.resume is not None:
        _check_awaits_verdict(runs.run_folder(options.resume), recorded)
    # A case may expect a tool that has been removed since. That is a regression, not bad input.
    recorded_tools = {name for suite in recorded.setup.suites.values() for name in suite.tools}
    run_plan = plan_run(source, options, recorded_tools)
    experiment = run_plan.experiment
    check_summaries(
        [junit, markdown], [path, *input_paths(source, experiment)], [output_folder(options)]
    )
    recorded = with_current_case_ids(migrate_version_1(recorded, experiment, str(path)), experiment)
    filtered_out = cases_filtered_out(recorded, source, experiment, options, recorded_tools)
    outcomes = comparable_outcomes(recorded, experiment, filtered_out, options, str(path))
    if options.progress:
        _announce_reasks(outcomes, recorded.repeats, experiment.repeats)
    return GatePlan(run_plan, recorded, junit, markdown)


def _uncached_options(options: Options, default_repeats: int) -> Options:
    """Return the options for a complete run, not a shard, in which no reply is from the cache."""
    repeats = options.repeats or default_repeats
    advice = (
        f"Make the parts with `whichtool run --no-cache --repeats {repeats} --shard I/N`, join "
        "them with `whichtool merge`, and pass that folder to --resume."
    )
    if options.shard is not None:
        raise InputError(f"--shard cannot be used here: the whole run is judged at once. {advice}")
    if options.resume is not None:
        folder = runs.run_folder(options.resume)
        if (shard := runs.read_manifest(folder).shard) and shard[1] > 1:
            raise InputError(Problem(f"is only one shard. {advice}", str(folder)))
        if replayed_trials(runs.read_trials(folder).values()):
            message = "holds replies from the cache, which hide a changed model. Start a new run."
            raise InputError(Problem(message, str(folder)))
    return options.model_copy(update={"cache": False, "repeats": repeats})


def _check_awaits_verdict(folder: Path, baseline: Baseline) -> None:
    """Refuse to resume a run whose verdict would look new although no request was sent for it."""
    advice = "Leave out --resume to ask the model again."
    earlier = gate_result.read_gate(folder)
    if earlier and not any(cell.errors for cell in earlier.cells):
        message = f"is a finished gate, which {earlier.verdict}. `whichtool report` shows it."
        raise InputError(Problem(f"{message} {advice}", str(folder)))
    if runs.read_manifest(folder).created <= baseline.created:
        message = "is not later than the baseline, so it cannot show a regression since then."
        raise InputError(Problem(f"{message} {advice}", str(folder)))


def _announce_reasks(outcomes: Sequence[Outcome], baseline_repeats: int, repeats: int) -> None:
    cases_by_passes = Counter(outcome.passed for outcome in outcomes)
    tries_by_passes = reask_plan(cases_by_passes, baseline_repeats, repeats)
    tries = tries_by_passes[baseline_repeats]
    max_tries = max(tries_by_passes.get(passed, 0) for passed in cases_by_passes)
    others = f", and one that mostly passed up to {max_tries:,}" if max_tries > tries else ""
    note(f"A case that always passed and now fails gets up to {plural(tries, 're-ask')}{others}.")
    _warn_of_many_reasks(tries, baseline_repeats)


def _warn_of_many_reasks(tries: int, baseline_repeats: int) -> None:
    if tries > _MANY_REASKS:
        warn(
            f"With {plural(baseline_repeats, 'repeat')} in the baseline, each broken case takes "
            f"{tries:,} re-asks to tell from chance. Record the baseline with more --repeats."
        )


def _make_reasker(engine: Engine, experiment: Experiment, folder: Path) -> AskTrials:
    """Return a function that runs re-asks and stores them in `folder`.

    It reuses the answers that are already there, so a resumed gate keeps its earlier re-asks.
    """
    stored = runs.read_trials(folder) if (folder / runs.TRIALS).exists() else {}
    trials = {trial.key: trial for trial in recheck_trials(experiment, stored.values())}

    def reask(keys: Sequence[TrialKey]) -> list[Result]:
        if missing := [key for key in keys if key not in trials]:
            runs.write_trials(folder, trials.values())
            with runs.journal(folder) as append:
                answers = engine.run_trials(experiment, missing, on_trial=append)
            trials.update((result.trial.key, result.trial) for result in answers)
        return list(score_trials(experiment, (trials[key] for key in keys)))

    return reask
