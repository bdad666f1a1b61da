"""Scoring replies that were recorded elsewhere into an ordinary run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, count, product
from pathlib import Path

from whichtool.command.plan import print_warnings
from whichtool.engine.manifest import new_manifest
from whichtool.engine.results import score_run, scorer_for, visible_tools_for, with_check_answers
from whichtool.features.run.recorded_replies import (
    RecordedLine,
    Replies,
    has_unscored_calls,
    read_replies,
    replies_to,
    source_name,
)
from whichtool.features.run.result import RunResult
from whichtool.loading.experiments import load_experiment
from whichtool.loading.suites import load_suite
from whichtool.report.folder import publish
from whichtool.store.runs import new_folder, write_run
from whichtool.types.experiment import Experiment
from whichtool.types.run import EARLIER_CALLS, LATER_CALLS, Notice
from whichtool.types.settings import Model, Options
from whichtool.types.suite import Suite
from whichtool.types.tool import Toolset
from whichtool.types.trial import Reply, Trial, TrialKey
from whichtool.util.errors import CheckError, InputError, Problem, did_you_mean
from whichtool.util.redaction import find_placeholders
from whichtool.util.text import listed, literal, plural
from whichtool.wire.recorded import UnknownFormatError

MAX_PROBLEMS = 50
VARIANT = "original"


def score_replies(
    suite: str | Path | Suite,
    replies: Replies,
    options: Options | None = None,
    *,
    model: str = "recorded",
) -> RunResult:
    """Score replies or whole conversations against a suite, and write the run. No model is asked.

    `replies` is a file, or a list of what its lines would hold, where a library's own objects may
    stand for a response or for `messages`.
    `model` is the model of the lines that name none. A case without a reply is an error in the run.
    Of `options`, `out`, `tags`, `cases`, `min_pass` and those that choose tools apply.
    """
    options = (options or Options()).model_copy(update={"variants": [VARIANT], "models": []})
    if not model.strip():
        raise InputError("the model's name is empty. Give one, or leave it out.")
    experiment = load_experiment(suite, options)
    if len(experiment.suites) > 1:
        raise InputError(Problem("has several suites. Score one at a time.", str(suite)))
    if options.progress:
        print_warnings(experiment.suites)

    lines, problems = read_replies(replies, find_placeholders(experiment.model_dump_json()))
    file = source_name(replies)
    lines = [replace(line, model=line.model or model) for line in lines]
    problems += _check_ids(lines, _all_case_ids(experiment.suites[0], suite, options), file)
    labels = dict.fromkeys(line.model or model for line in lines)
    experiment = experiment.replace(models=[Model(model=label) for label in labels])
    whole_trials, conversation_problems = _build_trials(experiment, lines, file)
    _raise_if_any(problems + conversation_problems, file)

    trials = [
        with_check_answers(experiment, _scored_part(experiment, trial)) for trial in whole_trials
    ]
    repeats = max(Counter((trial.model, trial.case_id) for trial in trials).values())
    manifest = new_manifest(experiment.replace(repeats=repeats, repair=0), recorded=True)
    notices = (*manifest.notices, *_later_calls_notice(experiment, whole_trials, trials))
    notices += tuple(_earlier_calls_notice(experiment.suites[0], lines))
    manifest = manifest.model_copy(update={"notices": notices})
    folder = new_folder(options.out, experiment.name)
    write_run(folder, manifest, trials)
    run = score_run(manifest, trials, folder)
    publish(run)
    return RunResult.of(run)


def _raise_if_any(problems: list[Problem], file: str) -> None:
    if not problems:
        return
    shown = sorted(problems, key=lambda problem: problem.line or 0)[:MAX_PROBLEMS]
    if len(problems) > MAX_PROBLEMS:
        shown.append(Problem(f"and {plural(len(problems) - MAX_PROBLEMS, 'more line')}.", file))
    raise InputError(*shown)


def _all_case_ids(loaded: Suite, source: str | Path | Suite, options: Options) -> list[str]:
    """The ids of the whole suite. A line for a case that a filter left out is not a mistake."""
    if isinstance(source, Suite):
        return [case.id for case in source.cases]
    if options.tags or options.cases or Path(loaded.path or source) != Path(source):
        loaded = load_suite(loaded.path or source, Toolset(loaded.tools, {}, {}))
    return [case.id for case in loaded.cases]


def _check_ids(lines: list[RecordedLine], ids: list[str], file: str) -> Iterator[Problem]:
    """Find the lines that name an unknown case, or a repeat that another line already has."""
    known_ids, unknown_count = set(ids), count(1)
    first_lines: dict[tuple[str, str | None, int], int] = {}
    for line in lines:
        if line.case_id not in known_ids:
            # Searching thousands of ids is slow, and the later problems are only counted.
            near = did_you_mean(line.case_id, ids) if next(unknown_count) <= MAX_PROBLEMS else ""
            yield Problem(f"the suite has no case {literal(line.case_id)}. {near}", file, line.line)
        elif line.repeat is not None:
            earlier = first_lines.setdefault((line.case_id, line.model, line.repeat), line.line)
            if earlier != line.line:
                message = (
                    f"repeat {line.repeat} of {literal(line.case_id)} is already on line "
                    f"{earlier}. Number it anew, or leave `repeat` out."
                )
                yield Problem(message, file, line.line)


def _build_trials(
    experiment: Experiment, lines: list[RecordedLine], file: str
) -> tuple[list[Trial], list[Problem]]:
    """A trial for each line, and a trial with an error for each case that a model has none for."""
    grouped = defaultdict(list)
    for line in lines:
        grouped[line.model, line.case_id].append(line)
    trials, problems = [], []
    for model, case in product(experiment.models, experiment.cases):
        key = TrialKey(*case, VARIANT, model.label, 0)
        case_lines = grouped[model.label, case.case_id]
        if not case_lines:
            trials.append(Trial(*key, error="no reply was recorded for this case"))
        for repeat, line in _with_repeat_numbers(case_lines):
            try:
                trials.append(_trial_from(experiment, key._replace(repeat=repeat), line))
            except UnknownFormatError as error:
                problems.append(Problem(str(error), file, line.line))
    return trials, problems


def _with_repeat_numbers(lines: list[RecordedLine]) -> Iterator[tuple[int, RecordedLine]]:
    """A line without a `repeat` gets the lowest number that no other line of its case has."""
    taken = {line.repeat for line in lines}
    unused = (repeat for repeat in count() if repeat not in taken)
    for line in lines:
        yield next(unused) if line.repeat is None else line.repeat, line


def _trial_from(experiment: Experiment, key: TrialKey, line: RecordedLine) -> Trial:
    if line.error is not None:
        return Trial(*key, error=line.error)
    steps = replies_to(experiment.cases[key.case], line)
    shown_names = {written: shown for shown, written in experiment.view_for(key).names.items()}
    replies = tuple(_as_shown(reply, shown_names) for reply, _ in steps)
    return Trial(*key, replies, tuple(feedback for _, feedback in steps[:-1]))


def _as_shown(reply: Reply, shown_names: dict[str, str]) -> Reply:
    """A log may hold a tool's name as written (`a.b`) or as providers take it (`a_b`)."""
    calls = (
        replace(call, name=shown_names.get(call.name or "", call.name)) for call in reply.calls
    )
    return replace(reply, calls=tuple(calls))


def _scored_part(experiment: Experiment, trial: Trial) -> Trial:
    """The trial up to the reply at which `whichtool run` would have ended it."""
    if len(trial.replies) <= 1:
        return trial
    visible_tools = visible_tools_for(experiment, trial.key)
    scorer = scorer_for(experiment, trial.key, visible_tools, experiment.check)
    with suppress(CheckError):  # `with_check_answers` reports it.
        for last, reply in enumerate(trial.replies):
            if scorer.take(reply) is None:
                replies, feedback = trial.replies[: last + 1], trial.feedback[:last]
                return replace(trial, replies=replies, feedback=feedback)
    return trial


def _later_calls_notice(
    experiment: Experiment, whole_trials: list[Trial], scored_trials: list[Trial]
) -> list[Notice]:
    """Point out calls after the scored part: an agent may go on to do what nobody asked for."""
    keys_by_tool: dict[str, list[TrialKey]] = defaultdict(list)
    for whole, scored in zip(whole_trials, scored_trials, strict=True):
        for call in (
            call for reply in whole.replies[len(scored.replies) :] for call in reply.calls
        ):
            name = experiment.view_for(whole.key).written_name(call.name or "a nameless tool")
            is_forbidden = name in experiment.cases[whole.case].forbid
            keys_by_tool[f"the forbidden {name}" if is_forbidden else name].append(whole.key)
    if not keys_by_tool:
        return []
    keys = dict.fromkeys(chain.from_iterable(keys_by_tool.values()))
    case_ids = dict.fromkeys(key.case_id for key in keys)
    names = sorted(keys_by_tool, key=lambda name: not name.startswith("the forbidden "))
    message = (
        f"In {plural(len(keys), 'conversation')}, calls of {listed(names, 5)} come after the reply "
        f"that decides the case, and are not scored: {listed(case_ids, 5)}. "
        "To judge them, add steps to those cases."
    )
    return [Notice(code=LATER_CALLS, message=message)]


def _earlier_calls_notice(suite: Suite, lines: list[RecordedLine]) -> list[Notice]:
    """Point out unscored calls in a request. The model made them, or its program added them."""
    cases = {case.id: case for case in suite.cases}
    ids = [
        line.case_id
        for line in lines
        if line.case_id in cases and has_unscored_calls(cases[line.case_id], line)
    ]
    if not ids:
        return []
    message = (
        f"In {plural(len(ids), 'line')}, `messages` hold calls after the question, but only the "
        f"reply beside them is scored: {listed(dict.fromkeys(ids), 5)}. To judge those calls, "
        "make that reply the last of the `messages`."
    )
    return [Notice(code=EARLIER_CALLS, message=message)]
