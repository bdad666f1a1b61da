"""How much of the budget the search may use, so that the final test is always paid for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from whichtool.engine.engine import Engine
from whichtool.features.authoring.subject import Subject
from whichtool.features.authoring.writer import Writer
from whichtool.types.score import Result
from whichtool.types.suite import Case

_MARGIN = 1.25
"""Rewritten descriptions are longer, and a reply's cost is known only afterwards."""


@dataclass
class Allowance:
    subject: Subject
    engine: Engine
    writer: Writer
    reserved: int
    """Requests for the final test."""
    request_cost: float
    """Of one request to the model under test: an estimate until replies have been seen."""
    answer_cost: float
    """The same for the writer."""

    def needs(self, cases: Sequence[Case], answers: int) -> tuple[int, float]:
        """The requests and dollars for asking `cases` and the writer, and then the final test."""
        requests = self.subject.most_requests(cases) + self.reserved
        writing = answers * (self.writer.dearest or self.answer_cost)
        return requests + answers, _MARGIN * (requests * self.request_cost + writing)

    def covers(self, cases: Sequence[Case], answers: int) -> bool:
        requests, cost = self.needs(cases, answers)
        limits = self.engine.options
        if (
            limits.max_requests is not None
            and self.engine.requests + requests > limits.max_requests
        ):
            return False
        return limits.max_cost is None or self.engine.spent + cost <= limits.max_cost

    def observe(self, results: Iterable[Result], first: bool) -> None:
        costs = [r.cost for result in results for r in result.trial.replies if r.cost is not None]
        if costs:
            self.request_cost = max(sum(costs) / len(costs), 0 if first else self.request_cost)
