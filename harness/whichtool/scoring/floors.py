"""Fixed thresholds on a run: a minimum rate (floor) for each score, and no forbidden calls."""

from whichtool.scoring.rates import GroupedCase, by_case, by_cell, rate, rate_of
from whichtool.types.run import Run
from whichtool.types.score import MissedThreshold


def missed_floors(run: Run) -> list[MissedThreshold]:
    """The thresholds that the run misses, for each variant and model.

    A floor counts as missed only if it would be missed even if every unanswered trial had passed,
    so an outage never looks like a regression. Floors do not apply to a shard, which is too small a
    sample.
    """
    floors = {} if run.manifest.shard else run.experiment.floors
    missed = []
    for cell, results in by_cell(run).items():
        for score, floor in floors.items():
            best_case = by_case(results, score)
            for result in results:
                if result.score is None:
                    best_case.setdefault(GroupedCase.of(result), []).append(True)
            best, observed = rate_of(best_case), rate(results, score)
            if best is None and floor > 0:
                missed.append(MissedThreshold(*cell, score, None, floor))
            elif best and observed and best.value < floor - 1e-12:
                missed.append(MissedThreshold(*cell, score, observed.value, floor))
        forbidden = sum(result.score.forbidden for result in results if result.score)
        if forbidden and run.experiment.fail_on_forbidden:
            missed.append(MissedThreshold(*cell, "forbidden", forbidden))
    return missed


def exit_code(run: Run) -> int:
    """1 if a threshold was missed, 3 if some trials ended in an error, and otherwise 0."""
    return 1 if missed_floors(run) else 0 if run.complete else 3
