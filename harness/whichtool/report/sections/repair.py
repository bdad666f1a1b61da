"""How often a model recovers once it is shown its validation error, and what that costs."""

from dataclasses import dataclass

from whichtool.report.page_data import PageData, once_per_page
from whichtool.scoring.rates import Usage, by_case, by_cell, errors_in, rate, rate_of, usage
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result


@dataclass(frozen=True)
class Recovery:
    variant: str
    model: str
    recovered: Rate | None
    """How many of the trials that were sent an error then passed. None if none was sent one."""
    first: Rate | None
    """The pass rate at the first attempt."""
    finally_passed: Rate | None
    """The pass rate at the first attempt or a later one."""
    extra: Usage
    """The usage of the replies after the first attempt."""
    errors: int
    lost: int
    """The repair requests that ended in an error. With any, `finally_passed` is unknown."""


@once_per_page
def repair_section(page: PageData) -> list[Recovery]:
    return recoveries(page.run) if page.run else []


def recoveries(run: Run) -> list[Recovery]:
    """One for each variant and model, or none if no repair was tried anywhere."""
    if not any(r.repair_error or (r.score and r.score.repaired is not None) for r in run.results):
        return []
    return [_recovery(*key, results) for key, results in by_cell(run).items()]


def _recovery(variant: str, model: str, results: list[Result]) -> Recovery:
    repaired = by_case(results, "repaired")
    final_outcomes = {}
    for key, outcomes in by_case(results, "passed").items():
        passes = sum(outcomes) + sum(repaired.get(key, ()))
        final_outcomes[key] = [index < passes for index in range(len(outcomes))]
    extra_replies = [
        reply
        for result in results
        if result.score
        for reply in result.trial.replies[result.score.steps :]
    ]
    lost = sum(result.repair_error is not None for result in results)
    return Recovery(
        variant=variant,
        model=model,
        recovered=rate_of(repaired),
        first=rate(results),
        finally_passed=None if lost else rate_of(final_outcomes),
        extra=usage(extra_replies),
        errors=errors_in(results),
        lost=lost,
    )
