"""Applying all rules on tools to a set of tools that is offered together."""

from collections.abc import Iterable, Iterator, Sequence

from whichtool.features.lint.descriptions import description_flaws, similar_pairs, stale_names
from whichtool.features.lint.lines import LineFinder
from whichtool.features.lint.parameters import parameter_flaws
from whichtool.features.lint.portability import cut_flaws, cut_instructions, limit_flaws
from whichtool.features.lint.rules import Finding, Flaw
from whichtool.features.lint.skills import format_flaws, shared_phrases
from whichtool.types.tool import SourceInstructions, Tool
from whichtool.util.text import literal
from whichtool.variants.provider_rules import OPENAI_MAX_TOOLS
from whichtool.variants.skills import with_skill_catalogue


def tool_findings(
    tools: Sequence[Tool],
    lines: LineFinder,
    partial: bool = False,
    offers: Iterable[Sequence[Tool]] = (),
) -> Iterator[Finding]:
    """The findings in a set of tools.

    `partial` means that they were selected from a larger set, so a tool that a description refers
    to may exist even though it is not among them. `offers` has the tools of each request, if a
    request may have only some of them.
    """
    offered = None if partial else {tool.name for tool in tools}
    overlaps = {
        skill.name: f'it shares the phrase {literal(phrase)} with "{earlier.name}"'
        for skill, earlier, phrase in shared_phrases(tools)
    }
    overlaps |= {
        tool.name: f'its description is similar to that of "{other.name}"'
        for tool, other in similar_pairs(tools)
    }
    largest = max(map(with_skill_catalogue, list(offers) or [tools]), key=len)
    if len(largest) > OPENAI_MAX_TOOLS:
        message = (
            f"{len(largest):,} tools are offered; OpenAI has rejected requests with more than "
            f"{OPENAI_MAX_TOOLS}"
        )
        yield Finding("too-many-tools", message, *lines.find(largest[OPENAI_MAX_TOOLS].name))
    for tool in tools:
        flaws = list(description_flaws(tool, offered))
        if tool.is_skill:
            flaws += format_flaws(tool, lines.find(tool.name)[0])
        else:
            flaws += [*limit_flaws(tool), *parameter_flaws(tool)]
        if not any(flaw.code == "illegal-name" for flaw in flaws):  # it has to be renamed anyway
            flaws += cut_flaws(tool)
        if tool.name in overlaps:
            message = f"{overlaps[tool.name]}, and neither says which to use when"
            flaws.append(Flaw("similar-tools", message))
        # Alternatives of one object may each declare the same parameter.
        for flaw in {(flaw.code, flaw.message): flaw for flaw in flaws}.values():
            file, line = lines.find(tool.name, flaw.path)
            yield Finding(flaw.code, flaw.message, file, line, tool.name, flaw.parameter)


def instruction_findings(
    source_instructions: Sequence[SourceInstructions], tools: Sequence[Tool], partial: bool = False
) -> Iterator[Finding]:
    offered = [tool.name for tool in tools]
    schemas = literal([tool.parameters for tool in tools], 10**8) if source_instructions else ""
    for passage in source_instructions:
        for name in () if partial else stale_names(passage.text, offered, schemas):
            message = f'the instructions mention "{name}", which is not among the tools'
            yield Finding("stale-reference", message, passage.file, passage.line)
        # An agent's own prompt passes through no host.
        for message in cut_instructions(passage.text.strip()) if passage.from_server else ():
            yield Finding("cut-by-host", message, passage.file, passage.line)
