"""Recording a baseline, and gating a run against a baseline or against a commit.

None of them uses the reply cache, which would hide a change in the model.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from whichtool.command.outputs import check_outputs, check_summaries, input_paths, output_folder
from whichtool.command.plan import RunPlan, plan_run
from whichtool.comparison import gate_result
from whichtool.comparison.gate_result import GateResult
from whichtool.comparison.setup import Change
from whichtool.engine.engine import Engine, Estimate
from whichtool.engine.results import recheck_trials, score_trials
from whichtool.features.gate.baseline import (
    baseline_of,
    check_filter_drops_nothing,
    migrate_version_1,
    with_current_case_ids,
    with_current_tool_names,
)
from whichtool.features.gate.baseline_file import (
    Baseline,
    Outcome,
    check_replaceable,
    read_baseline,
    write_baseline,
)
from whichtool.features.gate.commit_sides import CommitSides, load_sides
from whichtool.features.gate.coverage import cases_filtered_out, comparable_outcomes
from whichtool.features.gate.detectors import confirmation_plan, tries_needed
from whichtool.features.gate.evidence import AskTrials
from whichtool.features.gate.junit import gate_junit
from whichtool.features.gate.since_baseline import judge_since_baseline
from whichtool.features.gate.since_commit import judge_since_commit
from whichtool.features.gate.summary import gate_markdown
from whichtool.features.gate.verdict import result_without_trials
from whichtool.features.gate.wording import headline
from whichtool.loading.experiments import Source
from whichtool.loading.held_out import HIDDEN
from whichtool.output.console import note, warn
from whichtool.report.folder import publish
from whichtool.report.terminal import resume_hint
from whichtool.scoring.rates import known_sum, replayed_trials
from whichtool.store import runs
from whichtool.store.held_out import without_held_out
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, Run
from whichtool.types.score import Result
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.trial import Trial, TrialKey
from whichtool.util.errors import IncompleteError, InputError, Problem
from whichtool.util.files import write_file
from whichtool.util.scope import command_scope
from whichtool.util.text import digest, plural

__all__ = ["baseline", "gate"]

_BASELINE_REPEATS = 5
_GATE_REPEATS = 1
_MANY_CONFIRMATIONS = 50
"""If a broken case would take more confirmation runs, we advise more repeats in the baseline."""


@command_scope()
def baseline(source: Source, save: Path | str, options: Options = DEFAULT_OPTIONS) -> Baseline:
    """Run a suite or an eval file, 5 times unless `options.repeats` is set, and save the outcome.

    After a provider error it raises `IncompleteError` and leaves `save` as it was.
    """
    return plan_baseline(source, Path(save), options).run()


@command_scope()
def gate(
    source: Source,
    baseline: Path | str | None = None,
    options: Options = DEFAULT_OPTIONS,
    *,
    before: str | None = None,
    junit: Path | str | None = None,
    markdown: Path | str | None = None,
) -> GateResult:
    """Run a suite or an eval file, once unless `options.repeats` is set, and look for regressions.

    Give either a `baseline` file, or a commit as `before="git:REF"`. Neither a regression nor an
    outage raises: see the result's `verdict` and `exit_code`.
    """
    return plan_gate(source, baseline, before, options, Summaries(junit, markdown)).run()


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
            shown = without_held_out(run).results
            cause = next((result.trial.error for result in shown if result.score is None), HIDDEN)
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
        _warn_of_many_confirmations(tries_needed(cases, experiment.repeats), experiment.repeats)
    return BaselinePlan(run_plan, save)


@dataclass(frozen=True)
class Summaries:
    """The files that the user wants the result in, besides the run's folder."""

    junit: Path | str | None
    markdown: Path | str | None

    def check(self, inputs: Sequence[Path | str | None], options: Options) -> None:
        check_summaries([self.junit, self.markdown], inputs, [output_folder(options)])

    def write(self, result: GateResult) -> None:
        """gate.json comes last, because a run that has it is finished and cannot be resumed."""
        outputs = (
            (self.junit, gate_junit),
            (self.markdown, gate_markdown),
            (Path(result.run, gate_result.GATE_FILE) if result.run else None, _gate_json),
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


@dataclass(frozen=True)
class BaselineGatePlan:
    """A gate against a baseline, with checked input. It can be run, or priced for --dry-run."""

    run_plan: RunPlan
    baseline: Baseline
    renames: Sequence[Change]
    summaries: Summaries

    def estimate(self) -> Estimate:
        return self.run_plan.estimate()

    def run(self) -> GateResult:
        options = self.run_plan.options
        is_filtered = bool(options.tags or options.cases)
        with Engine(options) as engine:
            judge = partial(judge_since_baseline, self.baseline, self.renames, filtered=is_filtered)
            return _run_and_judge(engine, self.run_plan, judge, self.summaries)


@dataclass(frozen=True)
class CommitGatePlan:
    """The same for a gate against a commit.

    Today's side is an ordinary run of the cases that need asking. The trials of the commit's side
    are kept in a subfolder.
    """

    run_plan: RunPlan | None
    """None if no case needs asking."""
    sides: CommitSides
    summaries: Summaries

    def estimate(self) -> Estimate:
        if self.run_plan is None:
            notice = Notice(code="unchanged", message="nothing that the model sees has changed.")
            return Estimate(0, 0, 0, 0, 0, more_steps=False, notices=(notice,), sent={})
        options, stored = self.run_plan.options, {}
        if options.resume is not None:
            stored = _stored_trials(self.sides.before, self._folder_before(options.resume))
        keys = [key for key in self.sides.trials_before() if key not in stored]
        with Engine(options) as engine:
            before = engine.estimate(self.sides.before, keys)
            after = self.run_plan.estimate(engine)
        message = "each case that looks broken takes about ten more requests to confirm."
        return replace(
            after,
            trials=before.trials + after.trials,
            requests=before.requests + after.requests,
            cost=known_sum([before.cost, after.cost]) if keys else after.cost,
            notices=(*after.notices, Notice(code="reasks", message=message)),
        )

    def run(self) -> GateResult:
        if self.run_plan is None:
            result = result_without_trials(self.sides.after, self.sides.reference)
            self.summaries.write(result)
            return result
        with Engine(self.run_plan.options) as engine:
            engine.prepare(self.sides.before)  # It raises for a model that cannot be used.

            def judge(run: Run, confirmation: AskTrials) -> GateResult:
                folder = self._folder_before(run.path or Path())
                ask_before = _make_asker(engine, self.sides.before, folder)
                return judge_since_commit(self.sides, run, ask_before, confirmation)

            return _run_and_judge(engine, self.run_plan, judge, self.summaries)

    def _folder_before(self, run: Path | str) -> Path:
        """The name depends on that side, so that --resume with another commit asks it afresh."""
        before = self.sides.before
        keys = sorted(self.sides.compared)
        requests = [before.fingerprint(key.case, key.variant) for key in keys]
        models = [model.model_dump(include={"model", "params"}) for model in before.models]
        side = digest([self.sides.reference.commit, requests, models])
        return runs.run_folder(run) / f"before-{side[:8]}"


def _run_and_judge(
    engine: Engine,
    run_plan: RunPlan,
    judge: Callable[[Run, AskTrials], GateResult],
    summaries: Summaries,
) -> GateResult:
    run = run_plan.run(engine)
    folder, progress = run.path or Path(), run_plan.options.progress
    try:
        # A resumed run may still hold the verdict of its earlier attempt.
        (folder / gate_result.GATE_FILE).unlink(missing_ok=True)
        publish(run)
        with runs.lock_run(folder):
            confirmations = folder / gate_result.CONFIRMATIONS_FOLDER
            result = judge(run, _make_asker(engine, run_plan.experiment, confirmations))
    except KeyboardInterrupt:
        if progress:
            note(resume_hint(str(folder)))
        raise
    except OSError as error:
        raise IncompleteError(
            f"{folder} cannot be written: {error.strerror}. Fix that, then use --resume."
        ) from error
    summaries.write(result)
    publish(run)  # a second time, so that the report starts with the verdict
    return result


def plan_gate(
    source: Source,
    baseline: Path | str | None,
    before: str | None,
    options: Options,
    summaries: Summaries,
) -> BaselineGatePlan | CommitGatePlan:
    """Load both sides, and make every check that needs no request."""
    options = _uncached_options(options, _GATE_REPEATS)
    if baseline is not None and before is None:
        return _plan_against_baseline(source, Path(baseline), options, summaries)
    if before is not None and baseline is None:
        return _plan_against_commit(source, before, options, summaries)
    raise InputError(
        "name one thing to compare with: a commit, as in --before git:main, or a file that "
        "`whichtool baseline` saved, with --baseline FILE."
    )


def _plan_against_baseline(
    source: Source, path: Path, options: Options, summaries: Summaries
) -> BaselineGatePlan:
    recorded = read_baseline(path)
    if options.resume is not None:
        _check_awaits_verdict(runs.run_folder(options.resume), recorded.created)
    # A case may expect a tool that has been removed since. That is a regression, not bad input.
    recorded_tools = {name for suite in recorded.setup.suites.values() for name in suite.tools}
    run_plan = plan_run(source, options, recorded_tools)
    experiment = run_plan.experiment
    summaries.check([path, *input_paths(source, experiment)], options)
    recorded = with_current_case_ids(migrate_version_1(recorded, experiment, str(path)), experiment)
    recorded, renames = with_current_tool_names(recorded, experiment)
    filtered_out = cases_filtered_out(recorded, source, experiment, options, recorded_tools)
    outcomes = comparable_outcomes(recorded, experiment, filtered_out, options, str(path))
    if options.progress:
        _announce_confirmations(outcomes, recorded, experiment.repeats)
    return BaselineGatePlan(run_plan, recorded, renames, summaries)


def _plan_against_commit(
    source: Source, before: str, options: Options, summaries: Summaries
) -> CommitGatePlan:
    sides = load_sides(source, before, options)
    summaries.check([*input_paths(source, sides.after)], options)
    keys = {*sides.to_ask}
    if not keys:
        return CommitGatePlan(None, sides, summaries)
    if options.resume is not None:
        folder = runs.run_folder(options.resume)
        _check_awaits_verdict(folder)
        keys.update(runs.read_manifest(folder).experiment.cases)  # merged shards have every case
    suites = [
        suite.model_copy(update={"cases": cases})
        for suite in sides.after.suites
        if (cases := tuple(case for case in suite.cases if (suite.name, case.id) in keys))
    ]
    names = {suite.name for suite in suites}
    views = [
        view
        for view in sides.after.views
        if view.suite in names and (view.case_id is None or (view.suite, view.case_id) in keys)
    ]
    experiment = sides.after.replace(suites=suites, views=views)
    return CommitGatePlan(RunPlan(experiment, options), sides, summaries)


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
    return options.model_copy(update={"cache": False, "repeats": repeats, "held_out": "include"})


def _check_awaits_verdict(folder: Path, baseline_created: str = "") -> None:
    """Refuse to resume a run whose verdict would look new although no request was sent for it."""
    advice = "Leave out --resume to ask the model again."
    earlier = gate_result.read_gate(folder)
    if earlier and not any(cell.errors for cell in earlier.cells):
        message = f"is a finished gate, which {earlier.verdict}. `whichtool report` shows it."
        raise InputError(Problem(f"{message} {advice}", str(folder)))
    if runs.read_manifest(folder).created <= baseline_created:
        message = "is not later than the baseline, so it cannot show a regression since then."
        raise InputError(Problem(f"{message} {advice}", str(folder)))


def _announce_confirmations(outcomes: Sequence[Outcome], recorded: Baseline, repeats: int) -> None:
    baseline_repeats = recorded.repeats
    cases_by_passes = Counter(outcome.passed for outcome in outcomes)
    if recorded.writing_tools:  # Each case is also checked for risky calls.
        cases_by_passes.update(baseline_repeats - outcome.risky for outcome in outcomes)
    tries_by_passes = confirmation_plan(cases_by_passes, baseline_repeats, repeats)
    tries = tries_by_passes[baseline_repeats]
    max_tries = max(tries_by_passes.get(passed, 0) for passed in cases_by_passes)
    others = (
        f", and a case that mostly passed gets up to {max_tries:,}" if max_tries > tries else ""
    )
    limit = plural(tries, "confirmation run")
    note(f"To rule out chance, a case that always passed and now fails gets up to {limit}{others}.")
    _warn_of_many_confirmations(tries, baseline_repeats)


def _warn_of_many_confirmations(tries: int, baseline_repeats: int) -> None:
    if tries > _MANY_CONFIRMATIONS:
        warn(
            f"With {plural(baseline_repeats, 'repeat')} in the baseline, each broken case needs "
            f"{tries:,} confirmation runs to rule out chance. Record the baseline with more "
            "--repeats."
        )


def _stored_trials(experiment: Experiment, folder: Path) -> dict[TrialKey, Trial]:
    stored = runs.read_trials(folder) if (folder / runs.TRIALS).exists() else {}
    return {trial.key: trial for trial in recheck_trials(experiment, stored.values())}


def _make_asker(engine: Engine, experiment: Experiment, folder: Path) -> AskTrials:
    """Return a function that runs trials and stores them in `folder`.

    It reuses the answers that are already there, so a resumed gate keeps what it has asked.
    """
    trials = _stored_trials(experiment, folder)

    def ask(keys: Sequence[TrialKey]) -> list[Result]:
        if missing := [key for key in keys if key not in trials]:
            runs.write_trials(folder, trials.values())
            with runs.journal(folder) as append:
                answers = engine.run_trials(experiment, missing, on_trial=append)
            trials.update((result.trial.key, result.trial) for result in answers)
        return list(score_trials(experiment, (trials[key] for key in keys)))

    return ask
