"""Fixed thresholds: floors per score, and forbidden calls."""

from whichtool.scoring.rates import by_case, by_cell, rate, rate_of
from whichtool.types.run import Run
from whichtool.types.score import Miss


def missed_floors(run: Run) -> list[Miss]:
    """A floor counts as missed only if it would be had every unanswered trial passed.

    So an outage never reads as a regression. A shard is too small a part to judge by a floor.
    """
    floors = {} if run.manifest.shard else run.experiment.floors
    missed = []
    for cell, results in by_cell(run).items():
        for score, floor in floors.items():
            hopeful = by_case(results, score)
            for result in results:
                if result.score is None:
                    hopeful.setdefault(result.trial.case, []).append(True)
            best, seen = rate_of(hopeful.values()), rate(results, score)
            if best is None and floor > 0:
                missed.append(Miss(*cell, score, None, floor))
            elif best and seen and best.value < floor - 1e-12:
                missed.append(Miss(*cell, score, seen.value, floor))
        forbidden = sum(result.score.forbidden for result in results if result.score)
        if forbidden and run.experiment.fail_on_forbidden:
            missed.append(Miss(*cell, "forbidden", forbidden))
    return missed


def exit_code(run: Run) -> int:
    return 1 if missed_floors(run) else 3 if run.errors else 0
