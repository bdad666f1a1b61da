"""How often a hidden tool was found, counted separately from how often it was then chosen.

This applies to the variants that hide most tools behind a ranking or a search.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import NamedTuple

from whichtool.output.figures import percent
from whichtool.report.page_data import PageData, once_per_page
from whichtool.scoring.rates import GroupedCase, by_cell, rate, rate_of
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result, Score
from whichtool.types.tool import Tool
from whichtool.types.trial import CaseKey, Trial
from whichtool.types.view import View
from whichtool.variants.visible_tools import SEARCH_TOOL, listed_skills, search_tool

_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class MissedQuery:
    case: CaseKey
    query: str | None
    """None when the model made no search."""
    instead: tuple[str, ...]
    """The tools that the query found, by their written names."""


@dataclass(frozen=True)
class ToolFindability:
    suite: str
    tool: str
    found: Rate
    """How often the tool was shown, over the trials that needed it."""
    missed: list[MissedQuery]
    outranked_by: list[tuple[str, int]]
    """The tools that those queries found, with how often, the commonest first."""


@dataclass(frozen=True)
class Findability:
    """One variant with `retrieve` or `search`, on one model."""

    variant: str
    model: str
    found: Rate | None
    chosen: Rate | None
    """The pass rate of the trials in which every expected tool was shown."""
    tools: list[ToolFindability]
    """The tool that was found least often comes first."""
    tokens_whole: float
    """The tokens of tool definitions that a trial would take if no tool were hidden.

    That is every tool in every request, except the requests that only led to a search. Token
    counts here are means over the trials, estimated from the length of the definitions.
    """
    tokens_shown: float
    """The tokens of the tool definitions that were sent, over all of a trial's requests."""

    @property
    def tokens_saved(self) -> str:
        """The end of a sentence that compares `tokens_shown` with `tokens_whole`."""
        if not self.tokens_whole:
            return "as no case offers a tool"
        share = self.tokens_shown / self.tokens_whole
        if share == 1:
            return "the same as showing every tool"
        change = f"{percent(1 - share)} fewer" if share <= 1 else f"{share - 1:.0%} more"
        return f"{change} than the {self.tokens_whole:,.0f} that showing every tool would take"


@once_per_page
def finding_section(page: PageData) -> list[Findability]:
    return findability(page.run) if page.run else []


def findability(run: Run) -> list[Findability]:
    experiment = run.experiment
    estimator = _TokenEstimator(experiment)
    hiding = {view.variant for view in experiment.views if view.hides_tools}
    rows = []
    for (variant, model), results in by_cell(run).items():
        if variant not in hiding or not (scored := [result for result in results if result.score]):
            continue
        tokens = [estimator.whole_and_shown(result.trial) for result in scored]
        rows.append(
            Findability(
                variant,
                model,
                found=rate(scored, "found"),
                chosen=rate(result for result in scored if result.score and result.score.found),
                tools=_findability_by_tool(experiment, scored),
                tokens_whole=fmean(whole for whole, _ in tokens),
                tokens_shown=fmean(shown for _, shown in tokens),
            )
        )
    return rows


def _needed_tools(experiment: Experiment, trial: Trial, score: Score, shown: set[str]) -> set[str]:
    """For each step that counts, the tools of the accepted answer with the fewest tools unshown.

    When the model searches, the steps after the one that failed do not count.
    """
    case = experiment.cases[trial.case]
    reached = score.failed_step if experiment.view_for(trial.key).search else None
    needed: set[str] = set()
    for answers in [step.expect for step in case.steps[:reached]] or [case.expect]:
        if all(answers):  # a step that accepts making no call needs no tool
            choices = ({call.tool for call in answer} for answer in answers)
            needed |= min(choices, key=lambda tools: len(tools - shown))
    return needed


def _findability_by_tool(experiment: Experiment, results: list[Result]) -> list[ToolFindability]:
    outcomes: dict[tuple[str, str], dict[GroupedCase, list[bool]]] = defaultdict(dict)
    missed: dict[tuple[str, str], dict[MissedQuery, None]] = defaultdict(dict)
    for result, score in ((result, result.score) for result in results if result.score):
        trial, case = result.trial, GroupedCase.of(result)
        view = experiment.view_for(trial.key)
        queries = [
            MissedQuery(trial.case, search.query, tuple(map(view.written_name, search.found)))
            for search in trial.searches
        ]
        shown = {name for query in queries for name in query.instead}
        shown.update(experiment.cases[trial.case].history_tools())
        shown.update(view.written_name(skill.name) for skill in listed_skills(view))
        # A tool that only a repair's search returned was not there when the trial was scored.
        shown -= {fault.tool for fault in score.faults if fault.code == "not_found"}
        for tool in _needed_tools(experiment, trial, score, shown):
            outcomes[trial.suite, tool].setdefault(case, []).append(tool in shown)
            if tool not in shown:
                no_search = MissedQuery(trial.case, None, ())
                in_vain = [query for query in queries if tool not in query.instead]
                missed[trial.suite, tool] |= dict.fromkeys(in_vain or [no_search])
    tools = [
        ToolFindability(*key, found, list(missed[key]), _found_instead(missed[key]))
        for key, cases in outcomes.items()
        if (found := rate_of(cases))
    ]
    return sorted(tools, key=lambda row: (row.found.value, -row.found.cases, row.tool))


def _found_instead(queries: Iterable[MissedQuery]) -> list[tuple[str, int]]:
    return Counter(name for query in queries for name in query.instead).most_common()


class _DefinitionLengths(NamedTuple):
    """The lengths of a view's tool definitions, in characters."""

    by_tool: dict[str, int]
    all_tools: int
    search_tool: int


class _TokenEstimator:
    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._lengths_by_view: dict[int, _DefinitionLengths] = {}

    def whole_and_shown(self, trial: Trial) -> tuple[float, float]:
        """One trial's part in `Findability.tokens_whole` and `Findability.tokens_shown`."""
        view, case = self._experiment.view_for(trial.key), self._experiment.cases[trial.case]
        lengths = self._lengths(view)
        searches = iter(trial.searches)
        shown = set(next(searches).found if view.retrieve else ())
        shown |= lengths.by_tool.keys() & map(view.shown_name, case.history_tools())
        shown.update(skill.name for skill in listed_skills(view))
        whole = sent = 0
        for reply in trial.replies:
            sent += lengths.search_tool + sum(lengths.by_tool[name] for name in shown)
            names = [call.name for call in reply.calls]
            search_calls = names.count(SEARCH_TOOL.name) if view.search else 0
            if not names or search_calls < len(names):
                whole += lengths.all_tools
            shown.update(name for search in islice(searches, search_calls) for name in search.found)
        return max(whole, lengths.all_tools) / _CHARACTERS_PER_TOKEN, sent / _CHARACTERS_PER_TOKEN

    def _lengths(self, view: View) -> _DefinitionLengths:
        if id(view) not in self._lengths_by_view:
            by_tool = {tool.name: _definition_length(tool) for tool in view.tools}
            search = _definition_length(search_tool(view)) if view.search else 0
            lengths = _DefinitionLengths(by_tool, sum(by_tool.values()), search)
            self._lengths_by_view[id(view)] = lengths
        return self._lengths_by_view[id(view)]


def _definition_length(tool: Tool) -> int:
    return len(json.dumps([tool.name, tool.description, tool.parameters], ensure_ascii=False))
