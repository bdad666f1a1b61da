"""Judging tonight's run against a baseline.

A provider error is evidence of nothing. It makes the night incomplete, unless the answered
trials alone confirm a failure.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Literal

from whichtool.comparison.case_identity import opening
from whichtool.comparison.gate_result import CaseStatus, Gate, GateCase, GateCell
from whichtool.comparison.setup import changes, setup_of
from whichtool.features.gate.baseline import coverage
from whichtool.features.gate.baseline_file import Baseline
from whichtool.features.gate.detectors import DROP_BUDGET, Fate, Reask, Tally, detect
from whichtool.features.gate.suspects import gone_from_variants, gone_tools, suspects
from whichtool.scoring.answer_text import answer_text, typical
from whichtool.scoring.floors import missed_floors
from whichtool.scoring.rates import by_case_in_cell, errors_in, rate, replies_in, usage
from whichtool.scoring.steps import step_calls, tools_due
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.trial import CaseInCell, CellKey, TrialKey

AskTrials = Callable[[Sequence[TrialKey]], Sequence[Result]]


def judge_run(baseline: Baseline, run: Run, ask: AskTrials, filtered: bool = False) -> Gate:
    """`ask` runs re-asks, whose repeat numbers go on from where the run's end."""
    experiment = run.experiment
    obstacles, tonight = coverage(baseline, experiment), by_case_in_cell(run.results)
    cells: dict[CellKey, list[CaseInCell]] = defaultdict(list)
    compared: dict[CellKey, list[CaseInCell]] = defaultdict(list)
    tallies: dict[CaseInCell, Tally] = {}
    for key, obstacle in obstacles.items():
        cells[key.cell].append(key)
        if obstacle is None and (then := baseline.outcome(*key)):
            compared[key.cell].append(key)
            passes = [result.score.passed for result in tonight[key] if result.score]
            tallies[key] = Tally(then.passed, baseline.repeats, sum(passes), len(passes))
    grid, gone = list(compared.values()), gone_tools(experiment)
    extra: dict[CaseInCell, list[Result]] = defaultdict(list)

    def ask_again(reasks: Sequence[Reask]) -> list[bool | None]:
        keys = [TrialKey(*grid[r.cell][r.case], experiment.repeats + r.attempt) for r in reasks]
        passed: dict[TrialKey, bool | None] = dict.fromkeys(keys, False)
        for result in ask([key for key in keys if key.case not in gone]):
            extra[result.trial.key.case_in_cell].append(result)
            passed[result.trial.key] = result.score.passed if result.score else None
        return [passed[key] for key in keys]

    counts = [[tallies[key] for key in keys] for keys in grid]
    copies = _copies(experiment, grid)
    findings = detect(counts, baseline.repeats, experiment.repeats, ask_again, copies)
    fates = {grid[cell][case]: fate for (cell, case), fate in findings.fates.items()}
    merged = {grid[cell][case] for cell, case in copies}
    p_values = dict(zip(compared, findings.p_values, strict=True))

    def case_at(key: CaseInCell) -> GateCase:
        status = obstacles[key] or _status(tallies[key], fates.get(key))
        then = None if obstacles[key] else baseline.outcome(*key)
        scores = [result.score for result in tonight[key] if result.score]
        now = typical(scores, passing=False) if scores else None
        case = experiment.cases[key.case]
        errors = (r.trial.error for r in (*tonight[key], *extra[key]) if r.score is None)
        return GateCase(
            suite=key.suite,
            case_id=key.case_id,
            question=case.question,
            status=status,
            passed_then=then.passed if then else None,
            passed_now=sum(score.passed for score in scores),
            trials_now=len(scores),
            reasks=len(extra[key]),
            then=then.did if then else None,
            now=answer_text(now) if now else None,
            reason=now.reason if now else None,
            error=next((error or "no answer" for error in errors), None),
            expected=tuple(sorted(tools_due(case, now) if now else case.expected_tools())),
            called=tuple(c.name for c in step_calls(case, now) if c.offered) if now else (),
        )

    def cell_at(cell: CellKey) -> GateCell:
        keys = cells[cell]
        answered = [key for key in keys if key in tallies and tallies[key].trials_now]
        now = rate(result for key in answered for result in tonight[key])
        passed_then = sum(tallies[key].passed_then for key in answered)
        return GateCell(
            variant=cell.variant,
            model=cell.model,
            compared=len(answered),
            merged=len(merged.intersection(answered)),
            then=passed_then / (baseline.repeats * len(answered)) if now else None,
            now=now.value if now else None,
            interval=(now.low, now.high) if now else None,
            p_value=p_values[cell] if now else None,
            dropped=p_values.get(cell, 1.0) <= DROP_BUDGET,
            errors=sum(errors_in([*tonight[key], *extra[key]]) for key in keys),
            cases=tuple(map(case_at, keys)),
        )

    judged = tuple(map(cell_at, cells))
    misses = missed_floors(run)
    lost = gone_from_variants(baseline, experiment) | gone
    verdict: Literal["passed", "failed", "incomplete"] = "passed"
    if findings.alarm or misses or lost:
        verdict = "failed"
    elif any(cell.errors for cell in judged):
        verdict = "incomplete"
    reasked = [result for results in extra.values() for result in results]
    return Gate(
        name=experiment.name,
        verdict=verdict,
        created=run.manifest.created,
        baseline_created=baseline.created,
        baseline_commit=baseline.git_commit,
        baseline_repeats=baseline.repeats,
        tries=findings.tries,
        misses=tuple(misses),
        suspects=tuple(suspects((case for cell in judged for case in cell.cases), lost)),
        changes=tuple(changes(baseline.setup, setup_of(run), filtered)),
        notices=tuple(map(str, run.manifest.notices)),
        trials=len(run.results),
        reasks=len(reasked),
        cost=usage(replies_in([*run.results, *reasked])).spent,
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


def _copies(experiment: Experiment, grid: list[list[CaseInCell]]) -> set[tuple[int, int]]:
    """The cases that ask just what an earlier one in their cell does, and so share its replies."""
    copies = set()
    for cell, keys in enumerate(grid):
        first: dict[object, int] = {}
        for index, key in enumerate(keys):
            request = opening(experiment, key.case, key.variant)
            if first.setdefault(request, index) != index:
                copies.add((cell, index))
    return copies
