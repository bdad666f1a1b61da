"""Judging tonight's run against a baseline.

A provider error is evidence of nothing. It makes the night incomplete, unless the answered
trials alone confirm a failure.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal

from whichtool.analysis.gate.baseline import Place, answer_text, by_place, coverage, typical
from whichtool.analysis.gate.changes import changes, setup_of
from whichtool.analysis.gate.detectors import DROP_BUDGET, Fate, Reask, Tally, detect
from whichtool.analysis.run.floors import missed_floors
from whichtool.analysis.run.rates import known_sum, rate
from whichtool.types.baseline import Baseline
from whichtool.types.experiment import Experiment
from whichtool.types.gate import CaseStatus, Gate, GateCase, GateCell
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.tool import tools_digest
from whichtool.types.trial import TrialKey

AskTrials = Callable[[Sequence[TrialKey]], Sequence[Result]]


def judge(baseline: Baseline, run: Run, ask: AskTrials, filtered: bool = False) -> Gate:
    """`ask` runs re-asks, whose repeat numbers go on from where the run's end."""
    experiment = run.experiment
    obstacles, tonight = coverage(baseline, experiment), by_place(run.results)
    cells: dict[tuple[str, str], list[Place]] = defaultdict(list)
    compared: dict[tuple[str, str], list[Place]] = defaultdict(list)
    tallies: dict[Place, Tally] = {}
    for place, obstacle in obstacles.items():
        cells[place.variant, place.model].append(place)
        if obstacle is None and (then := baseline.outcome(*place)):
            compared[place.variant, place.model].append(place)
            passes = [result.score.passed for result in tonight[place] if result.score]
            tallies[place] = Tally(then.passed, baseline.repeats, sum(passes), len(passes))
    grid = list(compared.values())
    extra: dict[Place, list[Result]] = defaultdict(list)

    def ask_again(reasks: Sequence[Reask]) -> list[bool | None]:
        keys = [TrialKey(*grid[r.cell][r.case], experiment.repeats + r.attempt) for r in reasks]
        answers = {result.trial.key: result for result in ask(keys)}
        for key in keys:
            extra[Place(*key[:4])].append(answers[key])
        return [score.passed if (score := answers[key].score) else None for key in keys]

    counts = [[tallies[place] for place in places] for places in grid]
    copies = _copies(experiment, grid)
    findings = detect(counts, baseline.repeats, experiment.repeats, ask_again, copies)
    fates = {grid[cell][case]: fate for (cell, case), fate in findings.fates.items()}
    p_values = dict(zip(compared, findings.p_values, strict=True))

    def case_at(place: Place) -> GateCase:
        status = obstacles[place] or _status(tallies[place], fates.get(place))
        then = None if obstacles[place] else baseline.outcome(*place)
        scores = [result.score for result in tonight[place] if result.score]
        now = typical(scores, passing=False) if scores else None
        errors = (r.trial.error for r in (*tonight[place], *extra[place]) if r.score is None)
        return GateCase(
            suite=place.suite,
            case_id=place.case_id,
            question=experiment.cases[place.suite, place.case_id].question,
            status=status,
            passed_then=then.passed if then else None,
            passed_now=sum(score.passed for score in scores),
            trials_now=len(scores),
            reasks=len(extra[place]),
            then=then.did if then else None,
            now=answer_text(now) if now else None,
            reason=now.reason if now else None,
            error=next((error or "no answer" for error in errors), None),
        )

    def cell_at(variant: str, model: str) -> GateCell:
        places = cells[variant, model]
        answered = [place for place in places if place in tallies and tallies[place].trials_now]
        now = rate(result for place in answered for result in tonight[place])
        passed_then = sum(tallies[place].passed_then for place in answered)
        return GateCell(
            variant=variant,
            model=model,
            compared=len(answered),
            then=passed_then / (baseline.repeats * len(answered)) if now else None,
            now=now.value if now else None,
            interval=(now.low, now.high) if now else None,
            p_value=p_values[variant, model] if now else None,
            dropped=p_values.get((variant, model), 1.0) <= DROP_BUDGET,
            errors=sum(r.score is None for p in places for r in (*tonight[p], *extra[p])),
            cases=tuple(map(case_at, places)),
        )

    judged = tuple(cell_at(*cell) for cell in cells)
    missed = missed_floors(run)
    verdict: Literal["passed", "failed", "incomplete"] = "passed"
    if findings.alarm or missed:
        verdict = "failed"
    elif any(cell.errors for cell in judged):
        verdict = "incomplete"
    reasked = [result for results in extra.values() for result in results]
    replies = (reply for result in (*run.results, *reasked) for reply in result.trial.replies)
    return Gate(
        name=experiment.name,
        verdict=verdict,
        created=run.manifest.created,
        baseline_created=baseline.created,
        baseline_commit=baseline.git_commit,
        baseline_repeats=baseline.repeats,
        tries=findings.tries,
        missed=tuple(missed),
        changes=tuple(changes(baseline.setup, setup_of(run), filtered)),
        notices=tuple(map(str, run.manifest.notices)),
        trials=len(run.results),
        reasks=len(reasked),
        cost=known_sum(reply.cost for reply in replies if not reply.cached),
        run=str(run.path) if run.path else None,
        cells=judged,
    )


def _status(tally: Tally, fate: Fate | None) -> CaseStatus:
    if fate == "unsettled" or not tally.trials_now:
        return "error"
    if fate:
        return fate
    if not tally.passed_then and tally.passed_now == tally.trials_now:
        return "improved"
    fell = tally.passed_now * tally.trials_then < tally.passed_then * tally.trials_now
    return "lower" if fell else "steady"


def _copies(experiment: Experiment, grid: list[list[Place]]) -> set[tuple[int, int]]:
    """The cases that ask just what an earlier one in their cell does, and so share its replies."""
    tools = {id(view): tools_digest(view.tools) for view in experiment.views}
    copies = set()
    for cell, places in enumerate(grid):
        first: dict[object, int] = {}
        for index, place in enumerate(places):
            case, view = experiment.cases[place[:2]], experiment.view(*place[:3])
            request = (tools[id(view)], case.system, repr(case.history), case.question)
            if first.setdefault(request, index) != index:
                copies.add((cell, index))
    return copies
