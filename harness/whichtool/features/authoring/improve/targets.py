"""Which descriptions may be to blame for failed trials, and reading and replacing them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from whichtool.scoring.causes import (
    Cause,
    FailedTrial,
    doubtful_labels,
    failed_trials,
    group_by_cause,
)
from whichtool.types.base import Frozen
from whichtool.types.score import Result
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.types.trial import CaseKey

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


@dataclass
class Evidence:
    """The failures that one description may have caused."""

    causes: list[Cause] = field(default_factory=list)
    failures: dict[str, FailedTrial] = field(default_factory=dict)
    """One failed trial for each case, by the case's id."""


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


def evidence_by_target(
    results: Sequence[Result], cases: Mapping[CaseKey, Case], tools: Mapping[str, Tool]
) -> dict[Target, Evidence]:
    """Assign the causes of failure to descriptions, leaving out the cases with doubtful labels."""
    doubtful = doubtful_labels(cases, results)
    trusted = (result for result in results if result.trial.case not in doubtful)
    found: dict[Target, Evidence] = defaultdict(Evidence)
    for cause in group_by_cause(failed_trials(cases, trusted)):
        for name in (name for name in cause.tools if name in tools):
            if failures := [failure for failure in cause.failures if _blames(cause, failure, name)]:
                schema = tools[name].parameters.get("properties", {}).get(cause.argument)
                evidence = found[Target(name, cause.argument if isinstance(schema, dict) else None)]
                evidence.causes.append(cause)
                evidence.failures |= {failure.case.id: failure for failure in failures}
    return found


def _blames(cause: Cause, failure: FailedTrial, tool: str) -> bool:
    if cause.kind == "not_found" and not failure.trial.searches:
        return False  # no wording of a hidden tool helps a model that never searched
    return cause.kind == "argument" or tool in failure.tools
