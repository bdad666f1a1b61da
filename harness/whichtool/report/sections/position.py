"""How the pick depends on a tool's place in a shuffled list.

Only wrong picks are evidence: a right one stands wherever the shuffle happened to put it. For a
model that ignores order, a wrong pick stands ahead of the expected tool as often as behind it, so
the paired test applies. Where no single tool is expected, the middle of the list takes its place.
The test sees a lean to one end; it is blind to a model that favours both ends alike.
"""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

from whichtool.comparison.family import Outcome, Sample, judge_family
from whichtool.scoring.rates import by_cell, errors_in, group_results, rate, rate_of
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result
from whichtool.types.trial import TrialKey

THIRDS = ("first", "middle", "last")
_LEANS: dict[str, Literal["early", "late"]] = {"better": "early", "worse": "late"}


class Orders:
    """The order of each trial's tools, drawn once however many variants and models share it."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._indexes: dict[int, tuple[int, dict[str, int]]] = {}
        self._lists: dict[tuple[str, ...], int] = {}
        self._drawn: dict[tuple[int, str, str, int], Sequence[int]] = {}

    def of(self, key: TrialKey) -> Sequence[int] | None:
        """Indexes into the view's tools, as sent. None when they were not shuffled."""
        view = self._experiment.view_for(key)
        if not view.shuffled or view.hides_tools:
            return None
        draw = self._index(key)[0], key.suite, key.case_id, key.repeat
        if draw not in self._drawn:
            index = {tool.name: number for number, tool in enumerate(view.tools)}
            self._drawn[draw] = array("I", (index[t.name] for t in self._experiment.shown(key)))
        return self._drawn[draw]

    def place(self, key: TrialKey, tool: str) -> float | None:
        """The middle of a tool's slot in a shuffled list, from 0 to 1, by its written name."""
        order, index = self.of(key), self._index(key)[1].get(tool)
        if order is None or index is None or len(order) < 2:
            return None
        return (order.index(index) + 0.5) / len(order)

    def third(self, key: TrialKey) -> str | None:
        """Where the expected tool stood, for a case whose every answer calls that tool alone."""
        case = self._experiment.cases[key.case]
        tools = case.expected_tools()
        if len(tools) != 1 or not all(case.expect):
            return None
        place = self.place(key, *tools)
        return None if place is None else THIRDS[int(place * 3)]

    def _index(self, key: TrialKey) -> tuple[int, dict[str, int]]:
        view = self._experiment.view_for(key)
        if id(view) not in self._indexes:
            names = tuple(view.written_name(tool.name) for tool in view.tools)
            number = self._lists.setdefault(names, len(self._lists))
            self._indexes[id(view)] = number, {name: index for index, name in enumerate(names)}
        return self._indexes[id(view)]


@dataclass(frozen=True)
class Position:
    variant: str
    model: str
    name_ok: dict[str, Rate | None]
    """By the third of the list in which the expected tool stood."""
    early: Rate | None
    """The share of wrong picks that stood ahead of the expected tool. None if there were none.

    Its interval leaves out one half exactly when there is a lean.
    """
    p_value: float
    """Holm-adjusted over the run's shuffled variants and models."""
    lean: Literal["early", "late"] | None
    errors: int


def positions(run: Run, orders: Orders) -> list[Position]:
    # Where tools are hidden, their ranking and not the shuffle decides the order.
    shuffled = {v.variant for v in run.experiment.views if v.shuffled and not v.hides_tools}
    cells = {
        cell: results
        for cell, results in by_cell(run).items()
        if cell.variant in shuffled and any(r.score and r.score.calls for r in results)
    }
    picks = [_wrong_picks(run.experiment, results, orders) for results in cells.values()]
    samples = [Sample([_ahead_less_behind(case) for case in own]) for own in picks]
    found = []
    for (cell, results), own, test in zip(cells.items(), picks, judge_family(samples), strict=True):
        thirds = group_results(results, lambda trial: orders.third(trial.key))
        early, p_value, lean = rate_of(own), 1.0, None
        if early and test:
            low, high = ((1 + end) / 2 for end in test.interval)
            early, p_value = replace(early, low=low, high=high), test.p_value or 1.0
            lean = _LEANS.get(test.verdict)
        name_ok = {third: rate(thirds.get(third, ()), "name_ok") for third in THIRDS}
        found.append(Position(*cell, name_ok, early, p_value, lean, errors_in(results)))
    return found


def _wrong_picks(experiment: Experiment, results: list[Result], orders: Orders) -> list[list[bool]]:
    """For each case that has any, whether each stood ahead. Copies are one case."""
    found: dict[str, list[bool]] = defaultdict(list)
    for result in results:
        key = result.trial.key
        expected = experiment.cases[key.case].expected_tools()
        calls = result.score.calls if result.score else ()
        if calls and calls[0].offered and calls[0].name not in expected:
            place = orders.place(key, calls[0].name)
            line = (orders.place(key, *expected) if len(expected) == 1 else None) or 0.5
            if place is not None and place != line:
                found[experiment.fingerprint(key.case, key.variant)].append(place < line)
    return list(found.values())


def _ahead_less_behind(picks: list[bool]) -> Outcome:
    ahead = Fraction(sum(picks), len(picks))
    return Outcome(1 - ahead, ahead)
