"""Whether tools were found, apart from whether they were then chosen."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice

from whichtool.scoring.rates import by_cell, rate, rate_of
from whichtool.types.experiment import Experiment
from whichtool.types.run import Run
from whichtool.types.score import Rate, Result, Score
from whichtool.types.trial import CaseKey, Trial
from whichtool.variants.visible_tools import SEARCH_TOOL, search_tool

_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True)
class MissedQuery:
    case: CaseKey
    query: str | None
    """None when the model made no search."""
    instead: tuple[str, ...]
    """The tools that it found, by their written names."""


@dataclass(frozen=True)
class ToolFinding:
    suite: str
    tool: str
    found: Rate
    """Over the trials that needed it."""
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
    tools: list[ToolFinding]
    """The least often found first."""
    tokens_whole: float
    tokens_shown: float
    """Of tool definitions in a trial, estimated from their length: with every tool in each
    request but the searches, and as they were sent, in every request."""


def findability(run: Run) -> list[Findability]:
    experiment, sizes = run.experiment, _Sizes()
    hiding = {view.variant for view in experiment.views if view.hides_tools}
    found = []
    for (variant, model), results in by_cell(run).items():
        if variant not in hiding or not (scored := [r for r in results if r.score]):
            continue
        tokens = [sizes.of(experiment, r.trial) for r in scored]
        whole, shown = (sum(side) / len(scored) for side in zip(*tokens, strict=True))
        chosen = rate(r for r in scored if r.score and r.score.found)
        tools = _by_tool(experiment, scored)
        found.append(
            Findability(variant, model, rate(scored, "found"), chosen, tools, whole, shown)
        )
    return found


def _needed(experiment: Experiment, trial: Trial, score: Score, shown: set[str]) -> set[str]:
    """The tools of the answer that came nearest to being shown, in the steps that count."""
    case = experiment.cases[trial.case]
    reached = score.failed_step if experiment.view_for(trial.key).search else None
    steps = [step.expect for step in case.steps[:reached]] or [case.expect]
    answers = ([{call.tool for call in answer} for answer in step] for step in steps if all(step))
    return {tool for each in answers for tool in min(each, key=lambda tools: len(tools - shown))}


def _by_tool(experiment: Experiment, results: list[Result]) -> list[ToolFinding]:
    outcomes: dict[tuple[str, str], dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    missed: dict[tuple[str, str], dict[MissedQuery, None]] = defaultdict(dict)
    for trial, score in ((r.trial, r.score) for r in results if r.score):
        view = experiment.view_for(trial.key)
        queries = [
            MissedQuery(trial.case, search.query, tuple(map(view.written_name, search.found)))
            for search in trial.searches
        ]
        shown = {name for query in queries for name in query.instead}
        shown.update(experiment.cases[trial.case].past_tools())
        for tool in _needed(experiment, trial, score, shown):
            outcomes[trial.suite, tool][trial.case_id].append(tool in shown)
            if tool not in shown:
                none = MissedQuery(trial.case, None, ())
                missed[trial.suite, tool] |= dict.fromkeys(queries or [none])
    tools = [
        ToolFinding(
            *key,
            found=found,
            missed=[*missed[key]],
            outranked_by=Counter(n for query in missed[key] for n in query.instead).most_common(),
        )
        for key, cases in outcomes.items()
        if (found := rate_of(cases.values()))
    ]
    return sorted(tools, key=lambda each: (each.found.value, -each.found.cases, each.tool))


class _Sizes:
    def __init__(self) -> None:
        self._known: dict[int, tuple[dict[str, int], int, int]] = {}

    def of(self, experiment: Experiment, trial: Trial) -> tuple[float, float]:
        view, case = experiment.view_for(trial.key), experiment.cases[trial.case]
        if id(view) not in self._known:
            *own, search = (
                len(json.dumps([tool.name, tool.description, tool.parameters], ensure_ascii=False))
                for tool in (*view.tools, search_tool(view))
            )
            by_name = dict(zip((tool.name for tool in view.tools), own, strict=True))
            self._known[id(view)] = by_name, sum(own), search if view.search else 0
        by_name, everything, search = self._known[id(view)]
        searches = iter(trial.searches)
        shown = set(next(searches).found if view.retrieve else ())
        shown |= by_name.keys() & map(view.shown_name, case.past_tools())
        whole = sent = 0
        for reply in trial.replies:
            sent += search + sum(by_name[name] for name in shown)
            made = sum(call.name == SEARCH_TOOL.name for call in reply.calls) if view.search else 0
            whole += everything if made < max(1, len(reply.calls)) else 0
            shown.update(name for each in islice(searches, made) for name in each.found)
        return max(whole, everything) / _CHARACTERS_PER_TOKEN, sent / _CHARACTERS_PER_TOKEN
