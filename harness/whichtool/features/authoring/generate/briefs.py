"""Planning the cases of a drafted suite.

A brief fixes a case's kind, tool and arguments before the writer is asked for its question.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from random import Random
from typing import Literal

from whichtool.features.authoring.options import GenerateOptions
from whichtool.features.authoring.similarity import overlap, tool_topics, topics
from whichtool.schemas.sampling import ArgumentSample, SampledValue, sample_arguments
from whichtool.schemas.walk import MISSING, default_of, properties
from whichtool.types.tool import Tool
from whichtool.util.words import name_words

CaseKind = Literal["direct", "near-miss", "missing-info", "no-call"]

_MIN_SIMILARITY = 0.2
_LOOKUP_VERBS = {"list", "search", "find", "lookup", "get"}


@dataclass(frozen=True)
class Brief:
    """What the writer model is asked to write one question for."""

    kind: CaseKind
    number: int
    """Its index among the briefs of this tool and kind; for `no-call`, among all of that kind."""
    tool: Tool
    """The tool that the case is about. For `no-call`, it is only the topic of the message."""
    sample: ArgumentSample = field(default_factory=ArgumentSample)
    rival: Tool | None = None
    """For `near-miss`, the similar tool that must not be called."""
    withheld: SampledValue | None = None
    """For `missing-info`, the required value that the question leaves out."""
    lookups: tuple[str, ...] = ()
    """Tools that could find the withheld value, so that calling one is as right as asking."""

    @property
    def given(self) -> list[SampledValue]:
        """The values that the question must state."""
        return [value for value in self.sample.values if value is not self.withheld]


def plan_briefs(
    tools: Sequence[Tool], covered: Sequence[Tool], options: GenerateOptions, seed: int
) -> tuple[list[Brief], list[str]]:
    """Return the briefs for the `covered` tools, and the tools with no valid sample arguments.

    The first brief of every tool comes before any second, so that a small budget covers the most.
    """
    usable = [tool for tool in covered if _draw(tool, "direct", 0, seed)]
    briefs = [brief for tool in usable for brief in _tool_briefs(tool, tools, options, seed)]
    briefs += _no_call_briefs(covered, options.no_call, seed)
    briefs.sort(key=lambda brief: (brief.number, brief.kind != "direct"))
    return briefs, [tool.name for tool in covered if tool not in usable]


def _draw(
    tool: Tool, kind: CaseKind, number: int, seed: int, optional: int = 0
) -> ArgumentSample | None:
    return sample_arguments(tool, Random(f"{seed}/{tool.name}/{kind}/{number}"), optional)


def _tool_briefs(
    tool: Tool, tools: Sequence[Tool], options: GenerateOptions, seed: int
) -> Iterator[Brief]:
    for number in range(options.per_tool):
        # The first request has no optional argument. Later ones have one and two in turn.
        if drawn := _draw(tool, "direct", number, seed, optional=min(number, 2 - number % 2)):
            yield Brief("direct", number, tool, drawn)
    for number, rival in enumerate(_similar_tools(tool, tools)[: options.near_misses]):
        if drawn := _draw(tool, "near-miss", number, seed):
            yield Brief("near-miss", number, tool, drawn, rival)
    for number in range(options.missing):
        drawn = _draw(tool, "missing-info", number, seed)
        if drawn and (candidates := _withholdable(tool, drawn)[number:]):
            withheld = candidates[0]
            lookups = tuple(_lookup_tools(tool, withheld, drawn, tools))
            yield Brief("missing-info", number, tool, drawn, withheld=withheld, lookups=lookups)


def _no_call_briefs(covered: Sequence[Tool], count: int | None, seed: int) -> list[Brief]:
    if count is None:
        count = min(max(2, len(covered) // 2), 12)
    shuffled = Random(seed).sample(list(covered), len(covered))
    chosen = islice(cycle(shuffled), count)
    return [Brief("no-call", number, tool) for number, tool in enumerate(chosen)]


def _similar_tools(tool: Tool, tools: Sequence[Tool]) -> list[Tool]:
    """The tools that are similar to `tool`, most similar first."""
    all_topics, name_topics = tool_topics(tool), topics(tool.name)

    def similarity(other: Tool) -> float:
        by_name = overlap(name_topics, topics(other.name))
        return (overlap(all_topics, tool_topics(other)) + by_name) / 2

    scores = {other.name: similarity(other) for other in tools if other.name != tool.name}
    similar = [other for other in tools if scores.get(other.name, 0) >= _MIN_SIMILARITY]
    return sorted(similar, key=lambda other: -scores[other.name])


def _withholdable(tool: Tool, drawn: ArgumentSample) -> list[SampledValue]:
    """The required values that a model could not guess, nor reasonably compose as free text."""
    declared = properties(tool.parameters, tool.parameters)
    return [
        value
        for value in reversed(drawn.values)
        if len(value.path) == 1
        and value.kind not in ("prose", "choice", "flag")
        and value.name in tool.parameters.get("required", [])
        and default_of(declared.get(value.name), tool.parameters) is MISSING
    ]


def _lookup_tools(
    tool: Tool, withheld: SampledValue, drawn: ArgumentSample, tools: Sequence[Tool]
) -> Iterator[str]:
    """The tools that could look up the withheld value from what the question does state."""
    known = set(drawn.arguments) - {withheld.name}
    subject = (topics(tool.name) | topics(withheld.name)) - topics(" ".join(_LOOKUP_VERBS))
    for other in tools:
        looks_up = _LOOKUP_VERBS & set(name_words(other.name)) and subject & topics(other.name)
        if looks_up and set(other.parameters.get("required", [])) <= known:
            yield other.name
