"""How often a model recovers once it is shown its validation error, and what that costs."""

from dataclasses import dataclass

from whichtool.scoring.rates import Usage, by_case, by_cell, errors_in, rate, rate_of, usage
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result


@dataclass(frozen=True)
class Recovery:
    variant: str
    model: str
    recovered: Rate | None
    """Of the trials that got an error back. None if there were none."""
    first: Rate | None
    finally_passed: Rate | None
    """At the first attempt or a later one."""
    extra: Usage
    """Of the replies after the first attempt."""
    errors: int


def recoveries(run: Run) -> list[Recovery]:
    """One for each variant and model, or none if no repair was tried anywhere."""
    if not any(r.score and r.score.repaired is not None for r in run.results):
        return []
    return [_recovery(*key, results) for key, results in by_cell(run).items()]


def _recovery(variant: str, model: str, results: list[Result]) -> Recovery:
    repaired = by_case(results, "repaired")
    in_the_end = []
    for key, outcomes in by_case(results, "passed").items():
        passes = sum(outcomes) + sum(repaired.get(key, ()))
        in_the_end.append([index < passes for index in range(len(outcomes))])
    return Recovery(
        variant=variant,
        model=model,
        recovered=rate_of(repaired.values()),
        first=rate(results),
        finally_passed=rate_of(in_the_end),
        extra=usage(
            [reply for r in results if r.score for reply in r.trial.replies[r.score.steps :]]
        ),
        errors=errors_in(results),
    )
