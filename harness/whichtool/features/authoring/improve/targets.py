"""Which descriptions may be to blame for failed trials, and reading and replacing them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from whichtool.scoring.steps import closest_answers, step_calls
from whichtool.types.base import Frozen
from whichtool.types.score import Result, Score
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.types.trial import Search

AttemptOutcome = Literal["kept", "fixed_nothing", "no_net_gain", "too_long", "incomplete"]


class Target(NamedTuple):
    """A tool's description, or that of one of its top-level parameters."""

    tool: str
    parameter: str | None = None

    def __str__(self) -> str:
        return self.tool if self.parameter is None else f"{self.tool}.{self.parameter}"


class RewriteAttempt(Frozen):
    """One rewrite that the search tried on the working cases."""

    tool: str
    parameter: str | None
    before: str
    after: str
    outcome: AttemptOutcome
    gain: float | None = None
    """Working cases fixed minus those broken. None unless all of them were asked."""


@dataclass(frozen=True)
class Failure:
    """A failed trial, as evidence against one description.

    If the case has steps, the properties describe the step that failed.
    """

    case: Case
    score: Score
    searches: tuple[Search, ...]
    reason: str = ""

    @property
    def not_found(self) -> bool:
        return any(fault.code == "not_found" for fault in self.score.faults)

    @property
    def expected(self) -> list[str]:
        index = (self.score.failed_step or 1) - 1
        answers = self.case.steps[index].expect if self.case.steps else self.case.expect
        return [call.tool for call in answers[closest_answers(self.case, self.score)[index]]]

    @property
    def called(self) -> list[str]:
        return [call.name for call in step_calls(self.case, self.score)]

    @property
    def earlier(self) -> list[str]:
        """The tools that were called in the steps before the failed one."""
        return [call.name for call in self.score.calls[: len(self.score.calls) - len(self.called)]]


def description_of(tool: Tool, target: Target) -> str:
    if target.parameter is None:
        return tool.description
    return str(tool.parameters["properties"][target.parameter].get("description", ""))


def with_description(tool: Tool, target: Target, text: str) -> Tool:
    if target.parameter is None:
        return tool.model_copy(update={"description": text})
    declared = tool.parameters["properties"]
    declared = declared | {target.parameter: declared[target.parameter] | {"description": text}}
    return tool.model_copy(update={"parameters": tool.parameters | {"properties": declared}})


def failures_by_target(
    results: Iterable[Result], cases: Mapping[str, Case], tools: Mapping[str, Tool]
) -> dict[Target, list[Failure]]:
    """For each description, the failures that it may have caused, with at most one per case."""
    found: dict[Target, dict[str, Failure]] = defaultdict(dict)
    for result in results:
        if result.score and not result.score.passed:
            failure = Failure(cases[result.trial.case_id], result.score, result.trial.searches)
            for target, reason in _suspects(failure, tools):
                found[target].setdefault(failure.case.id, replace(failure, reason=reason))
    return {target: list(by_case.values()) for target, by_case in found.items()}


def _suspects(failure: Failure, tools: Mapping[str, Tool]) -> Iterator[tuple[Target, str]]:
    score, expected, called = failure.score, failure.expected, failure.called
    if unseen := [fault for fault in score.faults if fault.code == "not_found"]:
        # The model never saw the right tool, so what it chose instead is not to blame. The right
        # tool's description is to blame only if a search missed it.
        for fault in unseen if failure.searches else ():
            if fault.tool and fault.tool in tools:
                yield Target(fault.tool), fault.reason
        return
    for name in dict.fromkeys([*expected, *called]):
        if name in tools and expected.count(name) != called.count(name):
            yield Target(name), score.reason or ""
    for fault in score.faults:
        if fault.tool and fault.tool in tools and fault.argument is not None:
            schema = tools[fault.tool].parameters.get("properties", {}).get(fault.argument)
            if isinstance(schema, dict):
                yield Target(fault.tool, fault.argument), fault.reason
