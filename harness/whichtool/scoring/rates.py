"""Rates with their 95% confidence intervals, and totals of tokens, cost and latency.

A rate is the mean of the per-case means. Its interval is the Wilson score interval, in which the
unit of evidence is the group of related cases (see `groups`). Repeats of one case and cases of one
group are not independent, so counting them would give intervals that are far too narrow.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from whichtool.types.run import Run
from whichtool.types.score import SCORES, Rate, Result, ScoreName
from whichtool.types.trial import CaseInCell, CaseKey, CellKey, Reply, Trial, TrialKey

Key = TypeVar("Key")


@dataclass(frozen=True)
class Usage:
    """Totals over some replies. A total is None if any of its parts is unknown."""

    replies: int
    cached: int
    prompt_tokens: float | None
    completion_tokens: float | None
    cost: float | None
    """What the replies cost when they were first asked."""
    spent: float | None
    """The part of `cost` that this run paid."""
    median_latency: float | None
    slow_latency: float | None
    """The 95th percentile."""


@dataclass(frozen=True)
class CellSummary:
    """The figures of one variant on one model."""

    variant: str
    model: str
    rates: dict[ScoreName, Rate | None]
    """None where the score applies to no trial."""
    trials: int
    errors: int
    forbidden: int
    repaired: Rate | None
    usage: Usage


def group_results(
    results: Iterable[Result], key: Callable[[Trial], Key]
) -> dict[Key, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[key(result.trial)].append(result)
    return dict(groups)


class GroupedCase(NamedTuple):
    """A case's key with the name of its group."""

    case: CaseKey
    group: str

    @classmethod
    def of(cls, result: Result) -> "GroupedCase":
        return cls(result.trial.case, result.group)


def by_case(results: Iterable[Result], score: str) -> dict[GroupedCase, list[bool]]:
    """Each case's values of one score, without the trials to which the score does not apply."""
    outcomes = defaultdict(list)
    for result in results:
        if result.score and (value := getattr(result.score, score)) is not None:
            outcomes[GroupedCase.of(result)].append(value)
    return dict(outcomes)


def by_cell(run: Run) -> dict[CellKey, list[Result]]:
    """The results of each variant on each model, in the experiment's order."""
    models, variants = run.experiment.models, run.experiment.variants
    empty = {CellKey(name, model.label): list[Result]() for model in models for name in variants}
    return empty | group_results(run.results, lambda trial: trial.cell)


def rate_of(cases: Mapping[GroupedCase, Sequence[bool]]) -> Rate | None:
    """The rate of cases that are each given as a list of outcomes. None if there is no outcome.

    The interval takes each group for one draw, weighted by its number of cases. The sample size is
    then Kish's effective one, which is the number of groups if they are equally large.
    """
    outcomes = [case for case in cases.values() if case]
    if not outcomes:
        return None
    value = math.fsum(sum(case) / len(case) for case in outcomes) / len(outcomes)
    hits, trials = sum(map(sum, outcomes)), sum(map(len, outcomes))
    sizes = Counter(key.group for key, case in cases.items() if case).values()
    interval = wilson(value, effective_size(sizes))
    return Rate(value, *interval, len(outcomes), hits, trials, len(sizes))


def effective_size(sizes: Collection[int]) -> float:
    """Kish's effective sample size of groups that are weighted by their sizes."""
    return sum(sizes) ** 2 / sum(size * size for size in sizes)


def rate(results: Iterable[Result], score: str = "passed") -> Rate | None:
    return rate_of(by_case(results, score))


def known_sum(parts: Iterable[float | None]) -> float | None:
    """A total that is unknown as soon as one part is: a partial sum would look complete."""
    values = list(parts)
    return None if None in values else sum(value for value in values if value is not None)


def errors_in(results: Iterable[Result]) -> int:
    return sum(result.score is None for result in results)


def replies_in(results: Iterable[Result]) -> list[Reply]:
    return [reply for result in results for reply in result.trial.replies]


def model_versions(results: Iterable[Result]) -> tuple[str, ...]:
    """The names that the provider gave the model in its replies."""
    return tuple(sorted({r.model_version for r in replies_in(results) if r.model_version}))


def first_prompt_tokens(results: Iterable[Result]) -> float | None:
    """The mean size of a trial's first request."""
    tokens = [r.trial.replies[0].prompt_tokens for r in results if r.trial.replies]
    total = known_sum(tokens)
    return total / len(tokens) if tokens and total is not None else None


def usage(replies: Sequence[Reply]) -> Usage:
    import numpy as np

    latencies = [reply.latency for reply in replies if reply.latency is not None]
    median, slow = np.quantile(latencies, [0.5, 0.95]).tolist() if latencies else (None, None)
    return Usage(
        replies=len(replies),
        cached=sum(reply.cached for reply in replies),
        prompt_tokens=known_sum(reply.prompt_tokens for reply in replies),
        completion_tokens=known_sum(reply.completion_tokens for reply in replies),
        cost=known_sum(reply.cost for reply in replies),
        spent=known_sum(reply.cost for reply in replies if not reply.cached),
        median_latency=median,
        slow_latency=slow,
    )


def cells(groups: Mapping[CellKey, list[Result]]) -> list[CellSummary]:
    return [
        CellSummary(
            *key,
            rates={score: rate(results, score) for score in SCORES},
            trials=len(results),
            errors=errors_in(results),
            forbidden=sum(result.score.forbidden for result in results if result.score),
            repaired=rate(results, "repaired"),
            usage=usage(replies_in(results)),
        )
        for key, results in groups.items()
    ]


def by_case_in_cell(results: Iterable[Result]) -> dict[CaseInCell, list[Result]]:
    return group_results(results, lambda trial: trial.key.case_in_cell)


def replayed_trials(trials: Collection[Trial]) -> set[TrialKey]:
    """The trials that hold a reply from an earlier run.

    `cached` is not enough to tell, as it is also set on a reply that is shared with an identical
    request of the same run.
    """
    fresh_times = {reply.created for trial in trials for reply in trial.replies if not reply.cached}
    return {
        t.key for t in trials if any(r.cached and r.created not in fresh_times for r in t.replies)
    }


Z95 = 1.959963984540054


def wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% Wilson score interval for a proportion `share` of `count` independent units."""
    spread = Z95**2 / count
    centre = (share + spread / 2) / (1 + spread)
    half_width = math.sqrt(spread * share * (1 - share) + spread**2 / 4) / (1 + spread)
    return (0.0 if share == 0 else centre - half_width), (
        1.0 if share == 1 else centre + half_width
    )
