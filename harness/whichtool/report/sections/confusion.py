"""Which tool was called when another was expected, and each tool's precision and recall.

The matrix counts trials, so that a number agrees with the list that it links to. Precision and
recall count calls, look at names only, and like every rate are means over cases.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from whichtool.scoring.rates import GroupedCase, rate_of
from whichtool.types.score import ParsedCall, Rate, Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey

NO_CALL = "(no call)"
UNKNOWN = "(unknown tool)"
BROKEN = "(broken reply)"
NOT_FOUND = "(not found)"
NOT_TOOLS = (NO_CALL, UNKNOWN, BROKEN, NOT_FOUND)

_BROKEN_CODES = {"malformed_call", "truncated", "refused", "empty_reply", "max_steps"}


@dataclass(frozen=True)
class ToolRates:
    tool: str
    precision: Rate | None
    """The share of the tool's calls that were expected. None if it was never called."""
    recall: Rate | None
    """The share of its expected calls that were made. None if none was expected."""

    @property
    def weakest(self) -> float:
        return min(rate.value for rate in (self.precision, self.recall) if rate)


@dataclass(frozen=True)
class Mixup:
    """Two tools that the model confused. `expected` and `called` give the commoner direction."""

    suite: str
    expected: str
    called: str
    count: int
    reverse: int
    """In how many trials `expected` was called in place of `called`."""
    cases: int

    @property
    def total(self) -> int:
        return self.count + self.reverse


@dataclass(frozen=True)
class Confusion:
    suite: str
    trials: dict[tuple[str, str], set[int]]
    """By expected tool and called tool, the indexes of the trials in which that happened."""
    tools: list[ToolRates]
    mixups: list[Mixup]
    """The most frequent comes first."""

    @property
    def counts(self) -> Counter[tuple[str, str]]:
        return Counter({pair: len(trials) for pair, trials in self.trials.items()})


class _Pick(NamedTuple):
    trial: int
    case: GroupedCase
    expected: str
    called: str


def expected_and_called(case: Case, score: Score) -> list[tuple[str, str]]:
    """A trial's pairs of expected and called tool.

    A broken reply never counts as `NO_CALL`. A tool that the model was never shown counts as
    `NOT_FOUND` whatever was called instead, because the model had no chance to confuse the two.
    """
    hidden = {fault.tool for fault in score.faults if fault.code == "not_found"}
    missing = BROKEN if any(fault.code in _BROKEN_CODES for fault in score.faults) else NO_CALL
    pairs = [
        (
            NO_CALL if pair.expected is None else case.expect[score.answer][pair.expected].tool,
            missing if pair.actual is None else _called_tool(score.calls[pair.actual]),
        )
        for pair in score.pairs
    ]
    return [
        (expected, NOT_FOUND if expected in hidden and called != expected else called)
        for expected, called in pairs or [(NO_CALL, missing)]
    ]


def _called_tool(call: ParsedCall) -> str:
    if call.offered:
        return call.name
    return UNKNOWN if call.name else BROKEN


def confusions(cases: Mapping[CaseKey, Case], results: Iterable[Result]) -> list[Confusion]:
    """One for each suite, because two suites may use one name for different tools."""
    suites: dict[str, list[_Pick]] = {key.suite: [] for key in cases}
    for index, result in enumerate(results):
        if result.score:
            key = result.trial.case
            pairs = expected_and_called(cases[key], result.score)
            suites[key.suite] += [_Pick(index, GroupedCase.of(result), *pair) for pair in pairs]
    return [_suite_confusion(suite, picks) for suite, picks in suites.items() if picks]


def _suite_confusion(suite: str, picks: list[_Pick]) -> Confusion:
    trials: dict[tuple[str, str], set[int]] = {}
    for pick in picks:
        trials.setdefault((pick.expected, pick.called), set()).add(pick.trial)
    counts = Counter({pair: len(indexes) for pair, indexes in trials.items()})
    return Confusion(suite, trials, _tool_rates(picks), _mixups(suite, picks, counts))


def _tool_rates(picks: list[_Pick]) -> list[ToolRates]:
    precision: dict[str, dict[GroupedCase, list[bool]]] = defaultdict(lambda: defaultdict(list))
    recall: dict[str, dict[GroupedCase, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for _, case, expected, called in picks:
        precision[called][case].append(expected == called)
        recall[expected][case].append(expected == called)
    return [
        ToolRates(tool, rate_of(precision[tool]), rate_of(recall[tool]))
        for tool in sorted({*precision, *recall} - set(NOT_TOOLS))
    ]


def _mixups(suite: str, picks: list[_Pick], counts: Counter[tuple[str, str]]) -> list[Mixup]:
    cases_by_pair: dict[frozenset[str], set[GroupedCase]] = defaultdict(set)
    for _, case, expected, called in picks:
        if expected not in (called, NO_CALL) and called not in NOT_TOOLS:
            cases_by_pair[frozenset((expected, called))].add(case)
    mixups = []
    for tools, cases in cases_by_pair.items():
        expected, called = sorted(tools)
        if counts[called, expected] > counts[expected, called]:
            expected, called = called, expected
        count, reverse = counts[expected, called], counts[called, expected]
        mixups.append(Mixup(suite, expected, called, count, reverse, len(cases)))
    return sorted(mixups, key=lambda mixup: (-mixup.total, -mixup.cases, mixup.expected))
