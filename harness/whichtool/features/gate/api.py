"""Recording a baseline, and gating a later run against it. Neither uses the reply cache."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from whichtool.command.execution import estimate_experiment, plan_experiment, run_experiment
from whichtool.command.outputs import check_outputs, check_summaries, folder_of, inputs_of
from whichtool.comparison import gate_result as gates
from whichtool.comparison.gate_result import Gate
from whichtool.engine.engine import Engine, Estimate
from whichtool.engine.results import checked_again, score_trials
from whichtool.features.gate.baseline import baseline_of, comparable, upgraded, with_todays_ids
from whichtool.features.gate.baseline_file import (
    Baseline,
    check_replaceable,
    read_baseline,
    write_baseline,
)
from whichtool.features.gate.detectors import reask_plan, tries_needed
from whichtool.features.gate.junit import gate_junit
from whichtool.features.gate.markdown import gate_markdown
from whichtool.features.gate.verdict import judge_run
from whichtool.features.gate.wording import headline, worded
from whichtool.loading.experiments import Source, ids_matching, load_experiment
from whichtool.output.console import note, warn
from whichtool.report.folder import publish
from whichtool.report.terminal import resume_hint
from whichtool.scoring.rates import replayed
from whichtool.store import runs
from whichtool.types.experiment import Experiment
from whichtool.types.score import Result
from whichtool.types.settings import DEFAULT_OPTIONS, Options
from whichtool.types.trial import CaseKey, TrialKey
from whichtool.util.errors import IncompleteError, InputError, Problem
from whichtool.util.text import plural
from whichtool.util.writing import write_file

__all__ = ["baseline", "gate"]

BASELINE_REPEATS = 5
MANY_TRIES = 50


def baseline(source: Source, save: Path | str, options: Options = DEFAULT_OPTIONS) -> Baseline:
    """Run a suite or an eval file, 5 times unless `options.repeats` is set, and save the outcome.

    After a provider error it raises `IncompleteError` and leaves `save` as it was.
    """
    experiment, options = _plan_baseline(source, Path(save), options)
    with Engine(options) as engine:
        run = run_experiment(experiment, options, engine)
    publish(run)
    if run.errors:
        cause = next(result.trial.error for result in run.results if result.score is None)
        raise IncompleteError(
            f"{save} was not written, because {run.errors:,} of {len(run.results):,} trials got "
            f"no answer. The first: {cause}\nTo finish, repeat the command with --resume {run.path}"
        )
    recorded = baseline_of(run)
    write_baseline(Path(save), recorded)
    return recorded


def gate(
    source: Source,
    baseline: Path | str,
    options: Options = DEFAULT_OPTIONS,
    *,
    junit: Path | str | None = None,
    markdown: Path | str | None = None,
) -> Gate:
    """Run a suite or an eval file, once unless `options.repeats` is set, and judge it.

    Neither a regression nor an outage raises: see `Gate.verdict` and `Gate.exit_code`.
    """
    known, experiment, options = _plan_gate(source, Path(baseline), options, (junit, markdown))
    with Engine(options) as engine:
        run = run_experiment(experiment, options, engine)
        folder = run.path or Path()
        try:
            (folder / gates.FILE_NAME).unlink(missing_ok=True)  # a resumed night has an old one
            publish(run)
            with runs.lock_run(folder):
                ask = _reasker(engine, experiment, folder / gates.REASKS)
                found = worded(judge_run(known, run, ask, _is_filtered(options)))
        except KeyboardInterrupt:
            if options.progress:
                note(resume_hint(str(folder)))
            raise
        except OSError as error:
            raise IncompleteError(
                f"{folder} cannot be written: {error.strerror}. Make room, then --resume it."
            ) from error
    outputs = (
        (folder / gates.FILE_NAME, lambda verdict: verdict.model_dump_json(indent=1) + "\n"),
        (junit, gate_junit),
        (markdown, gate_markdown),
    )
    for path, render in outputs:
        try:
            if path is not None:
                write_file(path, render(found), overwrite=True)
        except (OSError, InputError) as error:
            raise IncompleteError(f"{headline(found)} {path} was not written: {error}") from error
    publish(run)  # again, to open with the verdict
    if options.progress and found.verdict == "incomplete":
        note(resume_hint(str(folder)))
    return found


def estimate_baseline(source: Source, save: Path, options: Options) -> Estimate:
    return _estimate(*_plan_baseline(source, save, options))


def estimate_gate(
    source: Source, baseline: Path, options: Options, outputs: Sequence[Path | None]
) -> Estimate:
    return _estimate(*_plan_gate(source, baseline, options, outputs)[1:])


def _estimate(experiment: Experiment, options: Options) -> Estimate:
    with Engine(options) as engine:
        return estimate_experiment(experiment, options, engine)


def _plan_baseline(source: Source, save: Path, options: Options) -> tuple[Experiment, Options]:
    options = _fresh(options, BASELINE_REPEATS)
    experiment = plan_experiment(source, options)
    check_replaceable(save)
    check_outputs([save], [], [folder_of(options)])
    _check_nothing_lost(save, source, experiment, options)
    cases = len(experiment.cases) * len(experiment.variants) * len(experiment.models)
    _warn_of_tries(tries_needed(cases, experiment.repeats), experiment.repeats, options)
    return experiment, options


def _check_nothing_lost(save: Path, source: Source, part: Experiment, options: Options) -> None:
    """A part in place of the whole would leave the gate blind to the rest."""
    if not save.is_file():
        return
    try:
        setup = read_baseline(save).setup
    except InputError:  # no gate can read it, so nothing in it is lost
        return
    cases = {(name, case) for name, suite in setup.suites.items() for case in suite.cases}
    held: dict[str, set[object]] = {
        "case": {*cases},
        "variant": {*setup.variants},
        "model": {*setup.models},
    }
    filters = {
        "case": options.tags or options.cases,
        "variant": options.variants,
        "model": options.models,
    }
    left_out = {noun: held[noun] - _axes(part)[noun] for noun in held if filters[noun]}
    if not any(left_out.values()):
        return
    unfiltered = dict.fromkeys(("tags", "cases", "variants", "models"), ())
    whole = _axes(load_experiment(source, options.model_copy(update=unfiltered)))
    lost = {noun: names & whole[noun] for noun, names in left_out.items()}
    if counts := [plural(len(names), noun) for noun, names in lost.items() if names]:
        message = (
            f"holds {' and '.join(counts)} that --tag, --case, -v or -m leaves out. Record "
            "without the filter, save to another path, or delete this file first."
        )
        raise InputError(Problem(message, str(save)))


def _axes(experiment: Experiment) -> dict[str, set[object]]:
    models = (model.label for model in experiment.models)
    return {"case": {*experiment.cases}, "variant": {*experiment.variants}, "model": {*models}}


def _plan_gate(
    source: Source, path: Path, options: Options, outputs: Sequence[Path | str | None]
) -> tuple[Baseline, Experiment, Options]:
    options = _fresh(options, 1)
    known = read_baseline(path)
    had = {name for suite in known.setup.suites.values() for name in suite.tools}
    experiment = plan_experiment(source, options, gone=had)
    check_summaries(outputs, [path, *inputs_of(source, experiment)], [folder_of(options)])
    known = with_todays_ids(upgraded(known, experiment, str(path)), experiment)
    left_out: set[CaseKey] = set()
    if options.cases:
        then = [CaseKey(name, c) for name, s in known.setup.suites.items() for c in s.cases]
        ids = dict.fromkeys(key.case_id for key in (*then, *experiment.cases))
        chosen = {each for pattern in options.cases for each in ids_matching(pattern, ids)}
        left_out = {key for key in then if key.case_id not in chosen}
    if options.tags:  # a baseline holds no tags, so only the file tells what was removed
        whole = options.model_copy(update={"tags": (), "variants": ("original",)})
        left_out.update(load_experiment(source, whole, had, scored=False).cases)
    left_out -= experiment.cases.keys()
    outcomes = comparable(known, experiment, left_out, options, str(path))
    passes = Counter(outcome.passed for outcome in outcomes)
    plan = reask_plan(passes, known.repeats, experiment.repeats)
    tries = plan[known.repeats]
    if options.progress:
        most = max(plan.get(passed, 0) for passed in passes)
        others = f", and one that mostly passed up to {most:,}" if most > tries else ""
        reasks = plural(tries, "re-ask")
        note(f"A case that always passed and now fails gets up to {reasks}{others}.")
    _warn_of_tries(tries, known.repeats, options)
    return known, experiment, options


def _is_filtered(options: Options) -> bool:
    return bool(options.tags or options.cases)


def _fresh(options: Options, repeats: int) -> Options:
    """The options for a whole run in which every reply is new."""
    repeats = options.repeats or repeats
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
        if replayed(runs.read_trials(folder).values()):
            message = "holds replies from the cache, which hide a changed model. Start a new run."
            raise InputError(Problem(message, str(folder)))
    return options.model_copy(update={"cache": False, "repeats": repeats})


def _warn_of_tries(tries: int, repeats: int, options: Options) -> None:
    if options.progress and tries > MANY_TRIES:
        warn(
            f"With {plural(repeats, 'repeat')} in the baseline, each broken case takes {tries:,} "
            "re-asks to tell from chance. Record the baseline with more --repeats."
        )


def _reasker(
    engine: Engine, experiment: Experiment, folder: Path
) -> Callable[[Sequence[TrialKey]], list[Result]]:
    """Answers already in `folder` stand, so a resumed gate reuses its earlier re-asks."""
    earlier = runs.read_trials(folder) if (folder / runs.TRIALS).exists() else {}
    trials = {trial.key: trial for trial in checked_again(experiment, earlier.values())}

    def ask(keys: Sequence[TrialKey]) -> list[Result]:
        if missing := [key for key in keys if key not in trials]:
            runs.write_trials(folder, trials.values())
            with runs.journal(folder) as append:
                answers = engine.trials(experiment, missing, done=append)
            trials.update((result.trial.key, result.trial) for result in answers)
        return list(score_trials(experiment, (trials[key] for key in keys)))

    return ask
