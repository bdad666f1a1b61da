"""The descriptions that failed trials point at, and changing one of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from whichtool.scoring.steps import step_calls, taken_steps
from whichtool.types.score import Result, Score
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.types.trial import Search


class Target(NamedTuple):
    """A tool's description, or that of one of its top-level parameters."""

    tool: str
    parameter: str | None = None

    def __str__(self) -> str:
        return self.tool if self.parameter is None else f"{self.tool}.{self.parameter}"


@dataclass(frozen=True)
class Trouble:
    """A failed trial, as evidence against one description. With steps, the step that failed."""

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
        return [call.tool for call in answers[taken_steps(self.case, self.score)[index]]]

    @property
    def called(self) -> list[str]:
        return [call.name for call in step_calls(self.case, self.score)]

    @property
    def earlier(self) -> list[str]:
        """The tools that the steps before it called."""
        return [call.name for call in self.score.calls[: len(self.score.calls) - len(self.called)]]


def text_of(tool: Tool, target: Target) -> str:
    if target.parameter is None:
        return tool.description
    return str(tool.parameters["properties"][target.parameter].get("description", ""))


def reworded(tool: Tool, target: Target, text: str) -> Tool:
    if target.parameter is None:
        return tool.model_copy(update={"description": text})
    declared = tool.parameters["properties"]
    declared = declared | {target.parameter: declared[target.parameter] | {"description": text}}
    return tool.model_copy(update={"parameters": tool.parameters | {"properties": declared}})


def troubles(
    results: Iterable[Result], cases: Mapping[str, Case], tools: Mapping[str, Tool]
) -> dict[Target, list[Trouble]]:
    """By description, the failing cases that it may be to blame for, each once."""
    found: dict[Target, dict[str, Trouble]] = defaultdict(dict)
    for result in results:
        if result.score and not result.score.passed:
            trouble = Trouble(cases[result.trial.case_id], result.score, result.trial.searches)
            for target, reason in _suspects(trouble, tools):
                found[target].setdefault(trouble.case.id, replace(trouble, reason=reason))
    return {target: list(by_case.values()) for target, by_case in found.items()}


def _suspects(trouble: Trouble, tools: Mapping[str, Tool]) -> Iterator[tuple[Target, str]]:
    score, expected, made = trouble.score, trouble.expected, trouble.called
    if unseen := [fault for fault in score.faults if fault.code == "not_found"]:
        # What the model chose instead is not to blame: it never had the right tool.
        # Nor is a description, unless a search went past it.
        unseen = unseen if trouble.searches else []
        yield from ((Target(f.tool), f.reason) for f in unseen if f.tool and f.tool in tools)
        return
    for name in dict.fromkeys([*expected, *made]):
        if name in tools and expected.count(name) != made.count(name):
            yield Target(name), score.reason or ""
    for fault in score.faults:
        if fault.tool and fault.tool in tools and fault.argument is not None:
            schema = tools[fault.tool].parameters.get("properties", {}).get(fault.argument)
            if isinstance(schema, dict):
                yield Target(fault.tool, fault.argument), fault.reason
