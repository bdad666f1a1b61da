"""The cases that a drafted suite should have, each decided before its question is written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from random import Random

from whichtool.features.authoring.types import CaseKind, GenerateOptions
from whichtool.features.authoring.words import overlap, tool_topics, topics
from whichtool.schemas.sampling import Sample, Value, sample
from whichtool.schemas.walk import MISSING, default_of, properties
from whichtool.types.tool import Tool
from whichtool.util.words import name_words

_SIMILAR = 0.2
_LOOKUPS = {"list", "search", "find", "lookup", "get"}


@dataclass(frozen=True)
class Brief:
    """What the writer model is asked to write one question for."""

    kind: CaseKind
    number: int
    """Counts the briefs of one tool and kind; for `no-call`, of the suite."""
    tool: Tool
    """For `no-call`, only the subject of the conversation."""
    sample: Sample = field(default_factory=Sample)
    rival: Tool | None = None
    """For `near-miss`, the similar tool that must not be called."""
    withheld: Value | None = None
    """For `missing-info`, the required value that the question leaves out."""
    lookups: tuple[str, ...] = ()
    """Tools that could find the withheld value, so that calling one is as right as asking."""

    @property
    def given(self) -> list[Value]:
        return [value for value in self.sample.values if value is not self.withheld]


def plan_briefs(
    tools: Sequence[Tool], covered: Sequence[Tool], options: GenerateOptions, seed: int
) -> tuple[list[Brief], list[str]]:
    """The briefs, and the tools for which no valid arguments were found.

    Every tool's first case comes first, so that a small budget goes to coverage.
    """

    def draw(tool: Tool, kind: str, number: int, optional: int) -> Sample | None:
        return sample(tool, Random(f"{seed}/{tool.name}/{kind}/{number}"), optional)

    briefs, usable = [], [tool for tool in covered if draw(tool, "direct", 0, 0)]
    for tool in usable:
        for number in range(options.per_tool):
            if drawn := draw(tool, "direct", number, min(number, 2 - number % 2)):
                briefs.append(Brief("direct", number, tool, drawn))
        for number, rival in enumerate(_rivals(tool, tools)[: options.near_misses]):
            if drawn := draw(tool, "near-miss", number, 0):
                briefs.append(Brief("near-miss", number, tool, drawn, rival))
        for number in range(options.missing):
            drawn = draw(tool, "missing-info", number, 0)
            if drawn and (needed := _withholdable(tool, drawn)[number:]):
                lookups = tuple(_lookups(tool, needed[0], drawn, tools))
                briefs.append(Brief("missing-info", number, tool, drawn, None, needed[0], lookups))
    usual = min(max(2, len(covered) // 2), 12)
    count = usual if options.no_call is None else options.no_call
    subjects = Random(seed).sample(list(covered), len(covered))
    briefs += [Brief("no-call", n, tool) for n, tool in enumerate(islice(cycle(subjects), count))]
    briefs.sort(key=lambda brief: (brief.number, brief.kind != "direct"))
    return briefs, [tool.name for tool in covered if tool not in usable]


def _rivals(tool: Tool, tools: Sequence[Tool]) -> list[Tool]:
    own, called = tool_topics(tool), topics(tool.name)
    scores = {
        other.name: (overlap(own, tool_topics(other)) + overlap(called, topics(other.name))) / 2
        for other in tools
        if other.name != tool.name
    }
    near = [other for other in tools if scores.get(other.name, 0) >= _SIMILAR]
    return sorted(near, key=lambda other: -scores[other.name])


def _withholdable(tool: Tool, drawn: Sample) -> list[Value]:
    """Required values that nobody could guess. A model may fairly compose prose by itself."""
    declared = properties(tool.parameters, tool.parameters)
    return [
        value
        for value in reversed(drawn.values)
        if len(value.path) == 1
        and value.kind not in ("prose", "choice", "flag")
        and value.name in tool.parameters.get("required", [])
        and default_of(declared.get(value.name), tool.parameters) is MISSING
    ]


def _lookups(tool: Tool, withheld: Value, drawn: Sample, tools: Sequence[Tool]) -> Iterator[str]:
    known = set(drawn.arguments) - {withheld.name}
    subject = (topics(tool.name) | topics(withheld.name)) - topics(" ".join(_LOOKUPS))
    for other in tools:
        looks_up = _LOOKUPS & set(name_words(other.name)) and subject & topics(other.name)
        if looks_up and set(other.parameters.get("required", [])) <= known:
            yield other.name
