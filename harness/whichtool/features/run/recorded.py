"""Scoring replies that were recorded elsewhere into an ordinary run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from whichtool.command.plan import print_warnings
from whichtool.engine.plan import new_manifest
from whichtool.engine.results import score_run, scorer_for, visible_tools_for, with_answers
from whichtool.features.run.recorded_replies import (
    Recorded,
    Replies,
    hides_calls,
    name_of,
    read_replies,
    replies_to,
)
from whichtool.loading.experiments import load_experiment
from whichtool.loading.suites import load_suite
from whichtool.report.folder import publish
from whichtool.store.runs import new_folder, write_run
from whichtool.types.experiment import Experiment
from whichtool.types.run import Notice, Run
from whichtool.types.settings import Model, Options
from whichtool.types.suite import Suite
from whichtool.types.tool import Toolset
from whichtool.types.trial import CaseKey, Reply, Trial, TrialKey
from whichtool.util.errors import CheckError, InputError, Problem, did_you_mean
from whichtool.util.text import listed, literal, plural
from whichtool.wire.recorded import UnknownForm

MAX_PROBLEMS = 50
VARIANT = "original"


def score_replies(
    suite: str | Path | Suite,
    replies: Replies,
    options: Options | None = None,
    *,
    model: str = "recorded",
) -> Run:
    """Score replies or whole conversations against a suite, and write the run. No model is asked.

    `replies` is a file, or a list of what its lines would hold, where a library's own objects may
    stand for a response or for `messages`.
    `model` names the lines that name none. A case without a reply is an error in the run. Of
    `options`, `out`, `tags`, `cases`, `min_pass` and those that choose tools apply.
    """
    options = (options or Options()).model_copy(update={"variants": [VARIANT], "models": []})
    if not model.strip():
        raise InputError("the model's name is empty. Give one, or leave it out.")
    experiment = load_experiment(suite, options)
    if len(experiment.suites) > 1:
        raise InputError(Problem("has several suites. Score one at a time.", str(suite)))
    if options.progress:
        print_warnings(experiment.suites)

    lines, problems = read_replies(replies)
    file = name_of(replies)
    lines = [replace(line, model=line.model or model) for line in lines]
    problems += _check(lines, _every_id(experiment.suites[0], suite, options), file)
    labels = dict.fromkeys(line.model or model for line in lines)
    experiment = experiment.replace(models=[Model(model=label) for label in labels])
    whole = list(_trials(experiment, lines, file, problems))
    if problems:
        problems.sort(key=lambda problem: problem.line or 0)
        more = plural(len(problems) - MAX_PROBLEMS, "more line")
        rest = [Problem(f"and {more}.", file)] if len(problems) > MAX_PROBLEMS else []
        raise InputError(*problems[:MAX_PROBLEMS], *rest)

    trials = [with_answers(experiment, _judged_part(experiment, trial)) for trial in whole]
    repeats = max(Counter((trial.model, trial.case_id) for trial in trials).values())
    manifest = new_manifest(experiment.replace(repeats=repeats, repair=0), recorded=True)
    notices = (*manifest.notices, *_later_calls(experiment, whole, trials))
    notices += tuple(_earlier_calls(experiment.suites[0], lines))
    manifest = manifest.model_copy(update={"notices": notices})
    folder = new_folder(options.out, experiment.name)
    write_run(folder, manifest, trials)
    run = score_run(manifest, trials, folder)
    publish(run)
    return run


def _every_id(kept: Suite, source: str | Path | Suite, options: Options) -> list[str]:
    """Also of the cases that a filter left out, whose lines are no typos."""
    if isinstance(source, Suite):
        return [case.id for case in source.cases]
    if options.tags or options.cases or Path(kept.path or source) != Path(source):
        kept = load_suite(kept.path or source, Toolset(kept.tools, {}, {}))
    return [case.id for case in kept.cases]


def _check(lines: list[Recorded], ids: list[str], file: str) -> Iterator[Problem]:
    known, unknown = set(ids), count(1)
    first: dict[tuple[str, str | None, int], int] = {}
    for line in lines:
        if line.case_id not in known:
            # Searching thousands of ids is slow, and the later problems are only counted.
            near = did_you_mean(line.case_id, ids) if next(unknown) <= MAX_PROBLEMS else ""
            yield Problem(f"the suite has no case {literal(line.case_id)}. {near}", file, line.line)
        elif line.repeat is not None:
            earlier = first.setdefault((line.case_id, line.model, line.repeat), line.line)
            if earlier != line.line:
                message = (
                    f"repeat {line.repeat} of {literal(line.case_id)} is already on line "
                    f"{earlier}. Number it anew, or leave `repeat` out."
                )
                yield Problem(message, file, line.line)


def _trials(
    experiment: Experiment, lines: list[Recorded], file: str, problems: list[Problem]
) -> Iterator[Trial]:
    grouped = defaultdict(list)
    for line in lines:
        grouped[line.model, line.case_id].append(line)
    for model in experiment.models:
        for suite, case_id in experiment.cases:
            key = (suite, case_id, VARIANT, model.label)
            answers = grouped[model.label, case_id]
            if not answers:
                yield Trial(*key, 0, error="no reply was recorded for this case")
            taken = {line.repeat for line in answers}
            free = (repeat for repeat in count() if repeat not in taken)
            shown = {v: k for k, v in experiment.view(suite, case_id, VARIANT).names.items()}
            for line in answers:
                repeat = next(free) if line.repeat is None else line.repeat
                if line.error is not None:
                    yield Trial(*key, repeat, error=line.error)
                    continue
                try:
                    said = replies_to(experiment.cases[CaseKey(suite, case_id)], line)
                except UnknownForm as error:
                    problems.append(Problem(str(error), file, line.line))
                    continue
                replies = tuple(_as_shown(reply, shown) for reply, _ in said)
                yield Trial(*key, repeat, replies, tuple(told for _, told in said[:-1]))


def _as_shown(reply: Reply, shown: dict[str, str]) -> Reply:
    """A log may hold a tool's name as written (`a.b`) or as providers take it (`a_b`)."""
    calls = (replace(call, name=shown.get(call.name or "", call.name)) for call in reply.calls)
    return replace(reply, calls=tuple(calls))


def _judged_part(experiment: Experiment, trial: Trial) -> Trial:
    """Up to the reply at which `run` would have ended the trial."""
    if len(trial.replies) > 1:
        shelf = visible_tools_for(experiment, trial.key)
        referee = scorer_for(experiment, trial.key, shelf, experiment.check)
        with suppress(CheckError):  # `with_answers` reports it
            for n, reply in enumerate(trial.replies):
                if referee.take(reply) is None:
                    return replace(
                        trial, replies=trial.replies[: n + 1], feedback=trial.feedback[:n]
                    )
    return trial


def _later_calls(experiment: Experiment, whole: list[Trial], cut: list[Trial]) -> list[Notice]:
    """An agent may do what its case expects, and then something that nobody asked for."""
    later: dict[str, dict[TrialKey, None]] = defaultdict(dict)
    for trial, judged in zip(whole, cut, strict=True):
        for call in (c for reply in trial.replies[len(judged.replies) :] for c in reply.calls):
            name = experiment.view_for(trial.key).written_name(call.name or "a nameless tool")
            is_forbidden = name in experiment.cases[trial.case].forbid
            later[f"the forbidden {name}" if is_forbidden else name][trial.key] = None
    if not later:
        return []
    keys = dict.fromkeys(key for each in later.values() for key in each)
    names = sorted(later, key=lambda name: not name.startswith("the forbidden "))
    message = (
        f"in {plural(len(keys), 'conversation')}, calls of {listed(names, 5)} come after the reply "
        f"that decides the case, and are not scored: {listed({k.case_id: 0 for k in keys}, 5)}. "
        "To judge them, give those cases `steps`."
    )
    return [Notice(code="later-calls", message=message)]


def _earlier_calls(suite: Suite, lines: list[Recorded]) -> list[Notice]:
    """They may be the model's own, or put there by the program that asked it."""
    cases = {case.id: case for case in suite.cases}
    ids = [x.case_id for x in lines if x.case_id in cases and hides_calls(cases[x.case_id], x)]
    if not ids:
        return []
    message = (
        f"in {plural(len(ids), 'line')}, `messages` hold calls after the question, but only the "
        f"reply beside them is scored: {listed(dict.fromkeys(ids), 5)}. To judge those calls, "
        "make that reply the last of the `messages`."
    )
    return [Notice(code="earlier-calls", message=message)]
