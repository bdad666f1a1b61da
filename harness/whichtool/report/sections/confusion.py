"""Which tool was called when another was expected, and each tool's precision and recall.

Counts are of calls, as the scorer paired them. Precision and recall look at names only, and
like every rate they are means over cases.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from whichtool.scoring.rates import rate_of
from whichtool.types.score import Rate, Result, Score
from whichtool.types.suite import Case
from whichtool.types.trial import CaseKey

NO_CALL = "(no call)"
UNKNOWN = "(unknown tool)"
BROKEN = "(broken reply)"
NOT_TOOLS = (NO_CALL, UNKNOWN, BROKEN)

_BROKEN_CODES = {"malformed_call", "truncated", "refused", "empty_reply", "max_steps"}


@dataclass(frozen=True)
class ToolRates:
    tool: str
    precision: Rate | None
    """Of its calls, the share that was expected. None if it was never called."""
    recall: Rate | None
    """Of the calls expected of it, the share that was made. None if none was expected."""

    @property
    def weakest(self) -> float:
        return min(rate.value for rate in (self.precision, self.recall) if rate)


@dataclass(frozen=True)
class Mixup:
    """Two tools that were taken for each other, the likelier direction first."""

    suite: str
    expected: str
    called: str
    count: int
    reverse: int
    cases: int

    @property
    def total(self) -> int:
        return self.count + self.reverse


@dataclass(frozen=True)
class Confusion:
    suite: str
    counts: Counter[tuple[str, str]]
    """By expected and called tool."""
    tools: list[ToolRates]
    mixups: list[Mixup]
    """The most frequent first."""


def picks(case: Case, score: Score) -> list[tuple[str, str]]:
    """A trial's expected and called tools. A broken reply is never a silence."""
    nothing = BROKEN if any(fault.code in _BROKEN_CODES for fault in score.faults) else NO_CALL
    found = []
    for pair in score.pairs:
        expected = case.expect[score.answer][pair.expected] if pair.expected is not None else None
        called = nothing
        if pair.actual is not None:
            call = score.calls[pair.actual]
            called = call.name if call.offered else UNKNOWN if call.name else BROKEN
        found.append((expected.tool if expected else NO_CALL, called))
    return found or [(NO_CALL, nothing)]


def confusions(cases: Mapping[CaseKey, Case], results: Iterable[Result]) -> list[Confusion]:
    """One for each suite, because a name means something only within its suite."""
    suites: dict[str, list[tuple[str, str, str]]] = {key.suite: [] for key in cases}
    for result in results:
        if result.score:
            suite, case_id = key = result.trial.case
            suites[suite] += [(case_id, *p) for p in picks(cases[key], result.score)]
    return [_confusion(suite, found) for suite, found in suites.items() if found]


def _confusion(suite: str, found: list[tuple[str, str, str]]) -> Confusion:
    counts = Counter((expected, called) for _, expected, called in found)
    precision: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    recall: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    mixed: dict[frozenset[str], set[str]] = defaultdict(set)
    for case_id, expected, called in found:
        precision[called][case_id].append(expected == called)
        recall[expected][case_id].append(expected == called)
        if expected != called and expected != NO_CALL and called not in NOT_TOOLS:
            mixed[frozenset((expected, called))].add(case_id)

    mixups = []
    for tools, case_ids in mixed.items():
        one, other = sorted(tools)
        if counts[other, one] > counts[one, other]:
            one, other = other, one
        mixups.append(
            Mixup(suite, one, other, counts[one, other], counts[other, one], len(case_ids))
        )
    mixups.sort(key=lambda mixup: (-mixup.total, -mixup.cases, mixup.expected))
    rates = [
        ToolRates(tool, rate_of(precision[tool].values()), rate_of(recall[tool].values()))
        for tool in sorted({*precision, *recall} - set(NOT_TOOLS))
    ]
    return Confusion(suite, counts, rates, mixups)
