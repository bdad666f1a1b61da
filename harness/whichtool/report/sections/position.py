"""Position bias: how the model's pick depends on where a tool is in a shuffled list.

Only wrong picks are evidence, since a right one is wherever the shuffle happened to put it. If a
model ignores order, a wrong pick comes before the expected tool as often as after it, so the paired
test applies. Only a case that expects exactly one tool has such a position, so no other counts.
The test detects a bias towards one end. It cannot detect a model that favours both ends equally.
"""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal, NamedTuple

from whichtool.comparison.paired_test import CaseOutcome, PairedSample, paired_tests
from whichtool.report.page_data import PageData, once_per_page
from whichtool.scoring.rates import GroupedCase, by_cell, errors_in, group_results, rate, rate_of
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result
from whichtool.types.trial import TrialKey

THIRDS = ("first", "middle", "last")
_BIAS_BY_VERDICT: dict[str, Literal["early", "late"]] = {"better": "early", "worse": "late"}


class _ViewTools(NamedTuple):
    list_id: int
    """Views with the same tool names in the same order have the same id, and shuffle alike."""
    index_by_name: dict[str, int]


class ToolOrders:
    """The order of each trial's tools, computed once for all variants and models that share it."""

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._views: dict[int, _ViewTools] = {}
        self._list_ids: dict[tuple[str, ...], int] = {}
        self._orders: dict[tuple[int, str, str, int], Sequence[int]] = {}

    def order(self, key: TrialKey) -> Sequence[int] | None:
        """Indexes into the view's tools, in the order sent. None if they were not shuffled."""
        view = self._experiment.view_for(key)
        if not view.shuffled or view.hides_tools:
            return None
        shuffle = self._view_tools(key).list_id, key.suite, key.case_id, key.repeat
        if shuffle not in self._orders:
            indexes = {tool.name: index for index, tool in enumerate(view.tools)}
            shown = self._experiment.shown_tools(key)
            self._orders[shuffle] = array("I", (indexes[tool.name] for tool in shown))
        return self._orders[shuffle]

    def relative_position(self, key: TrialKey, written_name: str) -> float | None:
        """The middle of a tool's slot in the shuffled list, on a scale from 0 to 1."""
        order, index = self.order(key), self._view_tools(key).index_by_name.get(written_name)
        if order is None or index is None or len(order) < 2:
            return None
        return (order.index(index) + 0.5) / len(order)

    def expected_position(self, key: TrialKey) -> float | None:
        """The relative position of the expected tool, if every answer calls only that tool."""
        case = self._experiment.cases[key.case]
        tools = case.expected_tools()
        if len(tools) != 1 or not all(case.expect):
            return None
        return self.relative_position(key, *tools)

    def third(self, key: TrialKey) -> str | None:
        position = self.expected_position(key)
        return None if position is None else THIRDS[int(position * 3)]

    def _view_tools(self, key: TrialKey) -> _ViewTools:
        view = self._experiment.view_for(key)
        if id(view) not in self._views:
            names = tuple(view.written_name(tool.name) for tool in view.tools)
            self._views[id(view)] = _ViewTools(
                self._list_ids.setdefault(names, len(self._list_ids)),
                {name: index for index, name in enumerate(names)},
            )
        return self._views[id(view)]


@dataclass(frozen=True)
class PositionBias:
    variant: str
    model: str
    name_ok: dict[str, Rate | None]
    """How often the tool was right, by the third of the list that had the expected tool."""
    early: Rate | None
    """The share of wrong picks that came before the expected tool. None if there were none.

    Its interval excludes one half exactly when `bias` is set.
    """
    p_value: float
    """Holm-adjusted over the run's shuffled variants and models."""
    bias: Literal["early", "late"] | None
    errors: int


@once_per_page
def tool_orders(page: PageData) -> dict[int, ToolOrders]:
    """The orders of each of the page's runs, by the `id` of its experiment."""
    return {id(run.experiment): ToolOrders(run.experiment) for run in page.runs}


@once_per_page
def position_section(page: PageData) -> list[PositionBias]:
    return position_biases(run, tool_orders(page)[id(run.experiment)]) if (run := page.run) else []


def position_biases(run: Run, orders: ToolOrders) -> list[PositionBias]:
    # When tools are hidden, their ranking decides the order and the shuffle does not.
    views = run.experiment.views
    shuffled = {view.variant for view in views if view.shuffled and not view.hides_tools}
    cells = {
        cell: results
        for cell, results in by_cell(run).items()
        if cell.variant in shuffled and _has_calls(results)
    }
    picks = {cell: _wrong_picks(results, orders) for cell, results in cells.items()}
    samples = [
        PairedSample([_paired_outcome(*c) for c in cases.items()]) for cases in picks.values()
    ]
    rows = []
    for (cell, results), test in zip(cells.items(), paired_tests(samples), strict=True):
        early, p_value, bias = rate_of(picks[cell]), 1.0, None
        if early and test:
            low, high = ((1 + end) / 2 for end in test.interval)
            early = replace(early, value=(1 + test.difference) / 2, low=low, high=high)
            p_value = test.p_value or 1.0
            bias = _BIAS_BY_VERDICT.get(test.verdict)
        thirds = group_results(results, lambda trial: orders.third(trial.key))
        name_ok = {third: rate(thirds.get(third, ()), "name_ok") for third in THIRDS}
        rows.append(PositionBias(*cell, name_ok, early, p_value, bias, errors_in(results)))
    return rows


def _has_calls(results: list[Result]) -> bool:
    return any(result.score and result.score.calls for result in results)


def _wrong_picks(results: list[Result], orders: ToolOrders) -> dict[GroupedCase, list[bool]]:
    """For each case with wrong picks, whether each pick came early."""
    picks_by_case: dict[GroupedCase, list[bool]] = defaultdict(list)
    for result in results:
        key = result.trial.key
        expected = orders.expected_position(key)
        calls = result.score.calls if result.score else ()
        if expected is None or not calls or not calls[0].offered:
            continue
        picked = orders.relative_position(key, calls[0].name)
        if picked is not None and picked != expected:
            picks_by_case[GroupedCase.of(result)].append(picked < expected)
    return picks_by_case


def _paired_outcome(case: GroupedCase, came_early: list[bool]) -> CaseOutcome:
    """One case for the paired test: the share of its late picks against that of its early ones."""
    early = Fraction(sum(came_early), len(came_early))
    return CaseOutcome(1 - early, early, (case.group,))
