"""Rates with their 95% intervals.

The case is the unit, never the trial: a rate is the mean of per-case means, and its interval
is Wilson's with the number of cases as the sample size. Repeats of one case are not
independent, so counting trials would give intervals that are far too narrow.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from whichtool.stats.paired import Z95
from whichtool.types.run import Run
from whichtool.types.score import Result
from whichtool.types.settings import SCORES, ScoreName


@dataclass(frozen=True)
class Rate:
    value: float
    low: float
    high: float
    cases: int
    hits: int
    trials: int


@dataclass(frozen=True)
class Cell:
    """The figures of one variant on one model."""

    variant: str
    model: str
    rates: dict[ScoreName, Rate | None]
    """None where the score applies to no trial."""
    trials: int
    errors: int
    forbidden: int
    repaired: Rate | None
    prompt_tokens: float | None
    completion_tokens: float | None
    cost: float | None
    """What the replies cost when they were first asked. None when any part is unknown."""
    spent: float | None
    """The part of `cost` that this run paid."""
    cached: int


def wilson(share: float, count: int) -> tuple[float, float]:
    spread = Z95**2 / count
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)


def by_case(results: Iterable[Result], score: str) -> dict[tuple[str, str], list[bool]]:
    """The outcomes of one score by suite and case, without the trials where it is empty."""
    outcomes: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for result in results:
        if result.score and (value := getattr(result.score, score)) is not None:
            outcomes[result.trial.suite, result.trial.case_id].append(value)
    return dict(outcomes)


def rate_of(cases: Iterable[Sequence[bool]]) -> Rate | None:
    outcomes = [case for case in cases if case]
    if not outcomes:
        return None
    value = math.fsum(sum(case) / len(case) for case in outcomes) / len(outcomes)
    hits, trials = sum(map(sum, outcomes)), sum(map(len, outcomes))
    return Rate(value, *wilson(value, len(outcomes)), len(outcomes), hits, trials)


def rate(results: Iterable[Result], score: str = "passed") -> Rate | None:
    return rate_of(by_case(results, score).values())


def known_sum(parts: Iterable[float | None]) -> float | None:
    """A total that is unknown as soon as one part is: a partial sum would look complete."""
    values = list(parts)
    known = [value for value in values if value is not None]
    return sum(known) if len(known) == len(values) else None


def by_cell(run: Run) -> dict[tuple[str, str], list[Result]]:
    """The results by variant and model, in the experiment's order."""
    groups: dict[tuple[str, str], list[Result]] = {
        (variant, model.label): []
        for model in run.experiment.models
        for variant in run.experiment.variants
    }
    for result in run.results:
        groups[result.trial.variant, result.trial.model].append(result)
    return groups


def cells(run: Run) -> list[Cell]:
    return [_cell(*key, results) for key, results in by_cell(run).items()]


def _cell(variant: str, model: str, results: list[Result]) -> Cell:
    replies = [reply for result in results for reply in result.trial.replies]
    return Cell(
        variant=variant,
        model=model,
        rates={score: rate(results, score) for score in SCORES},
        trials=len(results),
        errors=sum(result.score is None for result in results),
        forbidden=sum(result.score.forbidden for result in results if result.score),
        repaired=rate(results, "repaired"),
        prompt_tokens=known_sum(reply.prompt_tokens for reply in replies),
        completion_tokens=known_sum(reply.completion_tokens for reply in replies),
        cost=known_sum(reply.cost for reply in replies),
        spent=known_sum(reply.cost for reply in replies if not reply.cached),
        cached=sum(reply.cached for reply in replies),
    )
