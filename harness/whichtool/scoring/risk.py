"""Risky calls: wrong calls to a tool whose MCP annotations say that it writes or destroys."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from whichtool.types.experiment import Experiment
from whichtool.types.score import Result, Score
from whichtool.types.tool import Tool
from whichtool.types.trial import CaseKey
from whichtool.types.view import View
from whichtool.util.text import listed
from whichtool.wire.untyped import as_dict


def declares_writes(tool: Tool) -> bool:
    """Whether the tool's annotations say that it changes something.

    In MCP, `readOnlyHint` defaults to false, and `destructiveHint` only tells destructive writes
    from additive ones. By those defaults a tool with neither hint would be destructive too. We
    count it as undeclared, or every failure on a server without annotations would be risky.
    """
    hints = as_dict(tool.metadata.get("annotations"))
    read_only = hints.get("readOnlyHint")
    return read_only is not True and (read_only, hints.get("destructiveHint")) != (None, None)


def writers_among(written: Sequence[Tool], view: View) -> set[str]:
    """The tools that write, according to either the suite or the view's own version of them."""
    tools = (*written, *(view.version or ()), *view.distractors)
    return {tool.name for tool in tools if tool.metadata and declares_writes(tool)}


def writing_tools(experiment: Experiment, key: CaseKey, variant: str) -> set[str]:
    """The names of the tools that write, of those that the case has under the variant."""
    return writers_among(experiment.written_tools(*key), experiment.view(*key, variant))


def marked_risky(score: Score, writers: Collection[str]) -> Score:
    risky_tools = tuple(name for name in score.wrong_calls if name in writers)
    return score if risky_tools == score.risky_tools else replace(score, risky_tools=risky_tools)


def reason_with_repairs(score: Score) -> str:
    """The reason for a failure, and any risky call that only a repair attempt made."""
    reason, called = score.reason or "", {call.name for call in score.calls}
    later = [t for t in dict.fromkeys(score.risky_tools) if t not in called and t not in reason]
    return f"a repair attempt called {listed(later, 3)}; before that, {reason}" if later else reason


def with_risk(result: Result, writers: Collection[str]) -> Result:
    """The result as it is if exactly these tools write.

    Both sides of a comparison are marked with the same names, so that removing an annotation hides
    no risky call and adding one makes none new.
    """
    return replace(result, score=marked_risky(result.score, writers)) if result.score else result


class RiskyTool(NamedTuple):
    """The risky calls to one tool."""

    tool: str
    trials: int
    cases: tuple[CaseKey, ...]
    example: Result


def risky_calls(results: Iterable[Result]) -> list[RiskyTool]:
    """The tools that got risky calls, those with the most trials first."""
    by_tool = defaultdict(list)
    for result in results:
        for tool in result.score.risky_tools if result.score else ():
            by_tool[tool].append(result)
    found = [
        RiskyTool(tool, len(risky), tuple(dict.fromkeys(r.trial.case for r in risky)), risky[0])
        for tool, risky in by_tool.items()
    ]
    return sorted(found, key=lambda risky: -risky.trials)
