"""Fixed thresholds: floors per score, and forbidden calls."""

from whichtool.analysis.run.rates import by_case, by_cell, rate, rate_of
from whichtool.text import plural
from whichtool.types.run import Run


def missed_floors(run: Run) -> list[str]:
    """A sentence for each threshold missed.

    A floor counts as missed only if it would be had every unanswered trial passed, so an outage
    never reads as a regression. A shard is too small a part to judge by a floor.
    """
    floors = {} if run.manifest.shard else run.experiment.floors
    missed = []
    for (variant, model), results in by_cell(run).items():
        for score, floor in floors.items():
            hopeful = by_case(results, score)
            for result in results:
                if result.score is None:
                    hopeful.setdefault(result.trial.key[:2], []).append(True)
            best, seen = rate_of(hopeful.values()), rate(results, score)
            if best is None and floor > 0:
                missed.append(
                    f"{variant} on {model}: {score} has a floor, but applies to no trial."
                )
            elif best and seen and best.value < floor - 1e-12:
                shares = f"{seen.value:.2%}, below the floor of {floor:.2%}"
                missed.append(f"{variant} on {model}: {score} is {shares}.")
        forbidden = sum(result.score.forbidden for result in results if result.score)
        if forbidden and run.experiment.fail_on_forbidden:
            missed.append(f"{variant} on {model}: {plural(forbidden, 'forbidden call')}.")
    return missed


def exit_code(run: Run) -> int:
    return 1 if missed_floors(run) else 3 if run.errors else 0
