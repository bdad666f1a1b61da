"""Boiling a complete run down to a baseline, and finding what of a later run it covers."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from whichtool.analysis.gate.changes import setup_of
from whichtool.errors import InputError, Problem
from whichtool.text import listed, shorten, storable
from whichtool.types.base import Json
from whichtool.types.baseline import Baseline, Outcome
from whichtool.types.experiment import Experiment
from whichtool.types.gate import CaseStatus
from whichtool.types.run import Run
from whichtool.types.score import Result, Score
from whichtool.types.trial import Trial, TrialKey


class Place(NamedTuple):
    """A case in a cell: a trial's key without its repeat."""

    suite: str
    case_id: str
    variant: str
    model: str


def by_place(results: Iterable[Result]) -> dict[Place, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[Place(*result.trial.key[:4])].append(result)
    return dict(groups)


def replayed(trials: Collection[Trial]) -> set[TrialKey]:
    """The trials that hold a reply from an earlier run.

    `cached` alone does not tell: it is also set on a reply shared with an identical request.
    """
    own = {reply.created for trial in trials for reply in trial.replies if not reply.cached}
    return {t.key for t in trials if any(r.cached and r.created not in own for r in t.replies)}


def answer_text(score: Score) -> str:
    """Prose is left out and arguments are sorted, so that equal answers read the same."""
    if not score.calls:
        return "no call" if score.failure in (None, "no_call") else f"no call ({score.failure})"
    texts = (
        f"{call.name}({call.raw})"
        if call.arguments is None
        else call_text(call.name, call.arguments)
        for call in score.calls
    )
    return shorten(storable(", ".join(texts)), 300)


def call_text(tool: str, arguments: Json) -> str:
    values = (
        f"{name}={json.dumps(value, ensure_ascii=False, sort_keys=True)}"
        for name, value in sorted(arguments.items())
    )
    return f"{tool}({', '.join(values)})"


def typical(scores: Sequence[Score], passing: bool) -> Score:
    """A trial with the commonest answer among those that passed (or failed), else among all."""
    pool = [score for score in scores if score.passed == passing] or scores
    texts = [answer_text(score) for score in pool]
    counts = Counter(texts)
    return pool[texts.index(min(counts, key=lambda text: (-counts[text], text)))]


def baseline_of(run: Run) -> Baseline:
    """Sorted, so that moving cases about in a suite does not show in a diff."""
    results: dict[str, dict[str, dict[str, dict[str, Outcome]]]] = {}
    for (suite, case_id, variant, model), group in sorted(by_place(run.results).items()):
        if case_id in run.experiment.view(suite, case_id, variant).unfit:
            continue
        scores = [result.score for result in group if result.score]
        cases = results.setdefault(model, {}).setdefault(variant, {}).setdefault(suite, {})
        cases[case_id] = Outcome(
            passed=sum(score.passed for score in scores), did=answer_text(typical(scores, True))
        )
    return Baseline(
        name=run.experiment.name,
        created=run.manifest.created,
        git_commit=run.manifest.git_commit,
        repeats=run.experiment.repeats,
        setup=setup_of(run),
        results=results,
    )


def coverage(baseline: Baseline, experiment: Experiment) -> dict[Place, CaseStatus | None]:
    """Every place of the experiment, with why it cannot be compared; None if it can."""
    prints = {key: case.fingerprint() for key, case in experiment.cases.items()}

    def obstacle(place: Place) -> CaseStatus | None:
        suite, case_id, variant, _ = place
        if case_id in experiment.view(suite, case_id, variant).unfit:
            return "unfit"
        if baseline.outcome(*place) is None:
            return "new"
        is_same = baseline.setup.suites[suite].cases[case_id] == prints[suite, case_id]
        return None if is_same else "edited"

    places = dict.fromkeys(Place(*key[:4]) for key in experiment.trial_keys())
    return {place: obstacle(place) for place in places}


def count_comparable(baseline: Baseline, experiment: Experiment, file: str | None) -> int:
    """Refuses a baseline that covers nothing, against which every night would pass."""
    obstacles = list(coverage(baseline, experiment).values())
    if count := obstacles.count(None):
        return count
    setup = baseline.setup
    faults = [
        f"shares no {noun} with this run: it has {listed(then)}, and the run has {listed(now)}."
        for noun, then, now in (
            ("model", setup.models, [model.label for model in experiment.models]),
            ("variant", setup.variants, experiment.variants),
            ("suite", setup.suites, [suite.name for suite in experiment.suites]),
        )
        if not set(then) & set(now)
    ] or [
        "shares no unedited case with this run. An edit to a suite's `system`, `strings`, "
        "`extra_args`, `allow` or `forbid` is an edit to all its cases."
        if "edited" in obstacles
        else "shares no case with this run."
    ]
    advice = "Run what it recorded, or record a new one with `whichtool baseline`."
    raise InputError(*(Problem(f"the baseline {fault} {advice}", file) for fault in faults))
