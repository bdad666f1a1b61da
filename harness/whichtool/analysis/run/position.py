"""How the pick depends on a tool's place in a shuffled list.

A model that ignores order picks a tool from the first half of a shuffled list as often as from
the second, however good or bad it is. So each case's early picks minus its late picks is as
likely to be positive as negative, and the sign-flip test applies. The test sees a lean to one
end; it is blind to a model that favours both ends alike.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from whichtool.analysis.run.rates import by_cell, errors_in, rate, rate_of
from whichtool.stats import paired
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result
from whichtool.types.trial import CaseKey, TrialKey

THIRDS = ("first", "middle", "last")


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
        if not view.shuffled:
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
    early: Rate
    """The share of first calls that went to the first half. The very middle is left out."""
    p_value: float
    """Holm-adjusted over the run's shuffled variants and models."""
    errors: int

    @property
    def lean(self) -> Literal["early", "late"] | None:
        if self.p_value >= paired.ALPHA:
            return None
        return "early" if 2 * self.early.hits > self.early.trials else "late"


def positions(run: Run, orders: Orders) -> list[Position]:
    shuffled = {view.variant for view in run.experiment.views if view.shuffled}
    found = [
        position
        for (variant, model), results in by_cell(run).items()
        if variant in shuffled and (position := _position(variant, model, results, orders))
    ]
    adjusted = paired.holm([position.p_value for position in found])
    return [replace(each, p_value=p) for each, p in zip(found, adjusted, strict=True)]


def _position(variant: str, model: str, results: list[Result], orders: Orders) -> Position | None:
    thirds: dict[str | None, list[Result]] = defaultdict(list)
    early: dict[CaseKey, list[bool]] = defaultdict(list)
    lead: Counter[CaseKey] = Counter()
    for result in results:
        key = result.trial.key
        thirds[orders.third(key)].append(result)
        if result.score and result.score.calls and result.score.calls[0].offered:
            place = orders.place(key, result.score.calls[0].name)
            if place is not None and place != 0.5:
                early[key.case].append(place < 0.5)
                lead[key.case] += 1 if place < 0.5 else -1
    if (share := rate_of(early.values())) is None:
        return None
    return Position(
        variant=variant,
        model=model,
        name_ok={third: rate(thirds[third], "name_ok") for third in THIRDS},
        early=share,
        p_value=paired.sign_flip(list(lead.values())),
        errors=errors_in(results),
    )
