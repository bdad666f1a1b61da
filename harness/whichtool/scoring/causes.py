"""Failed trials, grouped by cause. A report's headline, `explain` and `improve` all use this.

Each failed trial belongs to exactly one cause, so the counts add up. A trial may fit several: a
call of B in place of A may mean that the two are confused, that B takes calls from many tools, or
that A loses calls to many. The cause that covers the most trials takes them first.
"""

import heapq
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from whichtool.scoring.steps import closest_answers, step_calls
from whichtool.types.score import Failure, Fault, ParsedCall, Result, Score
from whichtool.types.suite import UNREVIEWED, Case, ExpectedCall
from whichtool.types.trial import CaseKey, Trial

CauseKind = Literal["confused", "overused", "missed", "argument"] | Failure
"""`confused`: two tools are taken for each other. `overused`: one tool is called in place of
several. `missed`: several are called in place of one. `argument`: one argument of one tool is
wrong. Any other kind is the failure code that the trials share, whichever tools it concerns."""

_BROKEN_REPLIES = ("malformed_call", "truncated", "refused", "empty_reply", "max_steps")


@dataclass(frozen=True)
class FailedTrial:
    """If the case has steps, `expected` and `called` are those of the step that failed."""

    case: Case
    trial: Trial
    score: Score

    @property
    def expected(self) -> tuple[ExpectedCall, ...]:
        index = (self.score.failed_step or 1) - 1
        answers = self.case.steps[index].expect if self.case.steps else self.case.expect
        return answers[closest_answers(self.case, self.score)[index]]

    @property
    def called(self) -> tuple[ParsedCall, ...]:
        return step_calls(self.case, self.score)

    @property
    def main_fault(self) -> Fault:
        """The first fault, unless the expected tool was never shown, which explains the rest."""
        first = self.score.faults[0]
        if first.code == "forbidden_call":
            return first
        return next((fault for fault in self.score.faults if fault.code == "not_found"), first)

    @cached_property
    def substitutions(self) -> list[tuple[str, str]]:
        """Each expected tool for which another was called, with that other tool."""
        answer, calls = self.case.expect[self.score.answer], self.score.calls
        pairs = [
            (answer[pair.expected].tool, calls[pair.actual].name)
            for pair in self.score.pairs
            if pair.expected is not None and pair.actual is not None
        ]
        return [(expected, called) for expected, called in pairs if expected != called]

    @property
    def tools(self) -> list[str]:
        """The tools whose wording may be at fault. A broken reply is no tool's fault."""
        fault = self.main_fault
        if fault.code in _BROKEN_REPLIES:
            return []
        if fault.code == "wrong_tool" and self.substitutions:
            return list(dict.fromkeys(tool for pair in self.substitutions for tool in pair))
        if fault.code in ("wrong_tool", "unknown_tool"):
            return list(dict.fromkeys(call.tool for call in self.expected))
        if fault.code in ("unwanted_call", "extra_call"):
            paired = {pair.actual for pair in self.score.pairs if pair.expected is not None}
            extra = (call.name for i, call in enumerate(self.score.calls) if i not in paired)
            return sorted(dict.fromkeys(extra), key=lambda name: name not in self.score.risky_tools)
        return [fault.tool] if fault.tool else []


@dataclass(frozen=True)
class Cause:
    suite: str
    kind: CauseKind
    subject: tuple[str, ...]
    """The two tools that are `confused`, or the one tool that is `overused` or `missed`, or whose
    `argument` is wrong. Empty for the other kinds."""
    argument: str | None
    failures: tuple[FailedTrial, ...]

    @property
    def cases(self) -> int:
        return len({failure.trial.case for failure in self.failures})

    @cached_property
    def substitutions(self) -> Counter[tuple[str, str]]:
        """In how many trials a tool was called in place of another, by expected and called tool."""
        return Counter(
            pair
            for failure in self.failures
            for pair in dict.fromkeys(failure.substitutions)
            if _substitution_keys(self.suite, *pair).count(self._key)
        )

    @cached_property
    def tools(self) -> Counter[str]:
        """The tools involved, with their numbers of trials. The subject comes first."""
        if self.kind == "argument":
            return Counter({self.subject[0]: len(self.failures)})
        counts: Counter[str] = Counter()
        for pair, count in self.substitutions.items():
            counts.update(dict.fromkeys(pair, count))
        counts = counts or Counter(tool for failure in self.failures for tool in failure.tools)
        names = sorted(counts, key=lambda tool: (tool not in self.subject, -counts[tool]))
        return Counter({tool: counts[tool] for tool in names})

    def fault_in(self, failure: FailedTrial) -> Fault:
        """The fault for which one of the failures belongs to this cause."""
        if self.kind != "argument":
            return failure.main_fault
        place = self.subject[0], self.argument
        return next(f for f in failure.score.faults if (f.tool, f.argument) == place)

    @property
    def code(self) -> Failure:
        """The most frequent failure code."""
        return Counter(self.fault_in(failure).code for failure in self.failures).most_common()[0][0]

    @property
    def _key(self) -> "_Key":
        return _Key(self.suite, self.kind, self.subject, self.argument)


class _Key(NamedTuple):
    suite: str
    kind: CauseKind
    subject: tuple[str, ...] = ()
    argument: str | None = None


def failed_trials(cases: Mapping[CaseKey, Case], results: Iterable[Result]) -> list[FailedTrial]:
    """A provider error is no failure."""
    return [
        FailedTrial(cases[result.trial.case], result.trial, result.score)
        for result in results
        if result.score and not result.score.passed
    ]


def group_by_cause(failures: Sequence[FailedTrial]) -> list[Cause]:
    """The cause with the most trials comes first. Of equal ones, the narrower is chosen."""
    members: dict[_Key, list[int]] = defaultdict(list)
    for index, failure in enumerate(failures):
        for key in dict.fromkeys(_possible_causes(failure)):
            members[key].append(index)
    queue = [
        (-len(indexes), key.kind in ("overused", "missed"), order, key)
        for order, (key, indexes) in enumerate(members.items())
    ]
    heapq.heapify(queue)
    taken: set[int] = set()
    causes = []
    while queue:
        size, is_broad, order, key = heapq.heappop(queue)
        left = [index for index in members[key] if index not in taken]
        if len(left) == -size:
            taken.update(left)
            causes.append(Cause(*key, tuple(failures[index] for index in left)))
        elif left:
            heapq.heappush(queue, (-len(left), is_broad, order, key))
    return sorted(causes, key=lambda cause: (-len(cause.failures), -cause.cases))


def _possible_causes(failure: FailedTrial) -> Iterator[_Key]:
    suite, main = failure.trial.suite, failure.main_fault
    if main.code == "wrong_tool" and failure.substitutions:
        for expected, called in failure.substitutions:
            yield from _substitution_keys(suite, expected, called)
    elif main.argument is not None and main.code not in _BROKEN_REPLIES:
        for fault in failure.score.faults:
            if fault.tool and fault.argument is not None:
                yield _Key(suite, "argument", (fault.tool,), fault.argument)
    else:
        yield _Key(suite, main.code)


def _substitution_keys(suite: str, expected: str, called: str) -> list[_Key]:
    return [
        _Key(suite, "confused", tuple(sorted((expected, called)))),
        _Key(suite, "overused", (called,)),
        _Key(suite, "missed", (expected,)),
    ]


def doubtful_labels(cases: Mapping[CaseKey, Case], results: Iterable[Result]) -> dict[CaseKey, str]:
    """The cases whose expectation is more likely wrong than the tools are, each with the reason.

    Every trial of such a case gave the same valid answer. That alone proves nothing, because a
    misleading description has the same effect, so there must be further evidence.
    """
    by_case: dict[CaseKey, list[Result]] = defaultdict(list)
    for result in results:
        if result.score:
            by_case[result.trial.case].append(result)
    passing = [key for key, own in by_case.items() if not failed_trials(cases, own)]
    passing_by_request = {(key.suite, _request(cases[key])): key for key in passing}
    asked, passed = (
        Counter((key.suite, tool) for key in keys for tool in cases[key].expected_tools() or [""])
        for keys in (by_case, passing)
    )
    # In a suite imported from logs every case is unreviewed, so the tag singles out none.
    few_unreviewed = 2 * sum(UNREVIEWED in cases[key].tags for key in by_case) <= len(by_case)

    doubts = {}
    for key, own in by_case.items():
        case, failures = cases[key], failed_trials(cases, own)
        if len(failures) < len(own) or not _is_one_valid_answer(failures):
            continue
        models = len({failure.trial.model for failure in failures})
        tools = [(key.suite, tool) for tool in case.expected_tools() or [""]]
        others_pass = all(passed[tool] == asked[tool] - 1 >= 2 for tool in tools)
        if twin := passing_by_request.get((key.suite, _request(case))):
            doubts[key] = f"the case {twin.case_id} has the same question and expects this answer"
        elif UNREVIEWED in case.tags and few_unreviewed:
            doubts[key] = "it is unreviewed, and the model's answer is valid"
        elif models > 1 and others_pass:
            doubts[key] = "every model gives this answer, and passes the similar cases"
    return doubts


def _request(case: Case) -> str:
    return case.model_dump_json(include={"question", "history", "system", "offer", "tools"})


def _is_one_valid_answer(failures: Sequence[FailedTrial]) -> bool:
    unusable = (*_BROKEN_REPLIES, "not_found", "forbidden_call")
    if any(f.score.valid is False or f.main_fault.code in unusable for f in failures):
        return False
    answers = {
        json.dumps([(call.name, call.arguments) for call in failure.called], sort_keys=True)
        for failure in failures
    }
    return len(answers) == 1
