"""Limiting what the search spends, so that enough of the budget is left for the final test."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from whichtool.engine.engine import Engine
from whichtool.features.authoring.starting_point import StartingPoint
from whichtool.features.authoring.writer import Writer
from whichtool.types.score import Result
from whichtool.types.suite import Case

_COST_MARGIN = 1.25
"""A safety factor on costs: rewrites are longer, and a reply's cost is known only afterwards."""


@dataclass
class SearchBudget:
    start: StartingPoint
    engine: Engine
    writer: Writer
    reserved: int
    """The number of requests that are set aside for the final test."""
    request_cost: float
    """The cost of one request to the model under test. It is an estimate until replies arrive."""
    answer_cost: float
    """The estimated cost of one answer from the writer."""

    def needs(self, cases: Sequence[Case], answers: int) -> tuple[int, float]:
        """The requests and dollars for asking `cases` and the writer, and then the final test."""
        requests = self.start.max_requests(cases) + self.reserved
        writing = answers * (self.writer.highest_cost or self.answer_cost)
        return requests + answers, _COST_MARGIN * (requests * self.request_cost + writing)

    def covers(self, cases: Sequence[Case], answers: int) -> bool:
        requests, cost = self.needs(cases, answers)
        limits = self.engine.options
        total_requests = self.engine.requests + requests
        if limits.max_requests is not None and total_requests > limits.max_requests:
            return False
        return limits.max_cost is None or self.engine.spent + cost <= limits.max_cost

    def observe(self, results: Iterable[Result], first: bool) -> None:
        """The first results replace the estimated cost of a request. Later ones only raise it."""
        replies = [reply for result in results for reply in result.trial.replies]
        if costs := [reply.cost for reply in replies if reply.cost is not None]:
            self.request_cost = max(sum(costs) / len(costs), 0 if first else self.request_cost)
