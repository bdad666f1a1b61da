"""Tokens, cost and latency. A total with an unknown part is unknown."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from whichtool.analysis.run.rates import known_sum
from whichtool.types.trial import Reply


@dataclass(frozen=True)
class Usage:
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


def usage(replies: Iterable[Reply]) -> Usage:
    every = list(replies)
    latencies = sorted(reply.latency for reply in every if reply.latency is not None)
    return Usage(
        replies=len(every),
        cached=sum(reply.cached for reply in every),
        prompt_tokens=known_sum(reply.prompt_tokens for reply in every),
        completion_tokens=known_sum(reply.completion_tokens for reply in every),
        cost=known_sum(reply.cost for reply in every),
        spent=known_sum(reply.cost for reply in every if not reply.cached),
        median_latency=_quantile(latencies, 0.5),
        slow_latency=_quantile(latencies, 0.95),
    )


def _quantile(ordered: Sequence[float], share: float) -> float | None:
    if not ordered:
        return None
    rank = share * (len(ordered) - 1)
    low, high = ordered[math.floor(rank)], ordered[math.ceil(rank)]
    return low + (high - low) * (rank % 1)
