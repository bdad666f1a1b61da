"""Scoring replies that were recorded elsewhere into an ordinary run."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from whichtool.api.running import print_warnings
from whichtool.errors import InputError, Problem, did_you_mean
from whichtool.importers.replies import Recorded, read_replies
from whichtool.loading.experiments import load_experiment
from whichtool.loading.suites import load_suite
from whichtool.report.run.folder import publish
from whichtool.runner.trials.plan import new_manifest
from whichtool.runner.trials.results import score_run, with_answers
from whichtool.store.runs import new_folder, write_run
from whichtool.text import literal, plural
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.settings import Model, Options
from whichtool.types.suite import Suite
from whichtool.types.tool import Toolset
from whichtool.types.trial import Trial

MAX_PROBLEMS = 50
VARIANT = "original"


def score_replies(
    suite: str | Path | Suite,
    replies: str | Path,
    options: Options | None = None,
    *,
    model: str = "recorded",
) -> Run:
    """Score a JSON Lines file of replies against a suite, and write the run. No model is asked.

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
    lines = [replace(line, model=line.model or model) for line in lines]
    problems += _check(lines, _every_id(experiment.suites[0], suite, options), str(replies))
    if problems:
        problems.sort(key=lambda problem: problem.line or 0)
        more = plural(len(problems) - MAX_PROBLEMS, "more line")
        rest = [Problem(f"and {more}.", str(replies))] if len(problems) > MAX_PROBLEMS else []
        raise InputError(*problems[:MAX_PROBLEMS], *rest)

    labels = dict.fromkeys(line.model or model for line in lines)
    experiment = experiment.replace(models=[Model(model=label) for label in labels])
    trials = [with_answers(experiment, trial) for trial in _trials(experiment, lines)]
    repeats = max(Counter((trial.model, trial.case_id) for trial in trials).values())
    manifest = new_manifest(experiment.replace(repeats=repeats, repair=0), recorded=True)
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


def _trials(experiment: Experiment, lines: list[Recorded]) -> Iterator[Trial]:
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
                if line.reply is None:
                    yield Trial(*key, repeat, error=line.error)
                    continue
                # A log may hold a tool's name as written (`a.b`) or as providers take it (`a_b`).
                calls = (replace(c, name=shown.get(c.name or "", c.name)) for c in line.reply.calls)
                yield Trial(*key, repeat, (replace(line.reply, calls=tuple(calls)),))
