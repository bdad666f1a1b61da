"""Every rule on tools, applied to the tools that are offered together."""

from collections.abc import Iterator, Sequence

from whichtool.lint.hosts import cut_flaws
from whichtool.lint.limits import MAX_TOOLS, limit_flaws
from whichtool.lint.lines import LineFinder
from whichtool.lint.parameters import parameter_flaws
from whichtool.lint.rules import Finding, Flaw
from whichtool.lint.similar import similar_pairs
from whichtool.lint.wording import wording_flaws
from whichtool.types.tool import Tool


def tool_findings(
    tools: Sequence[Tool], lines: LineFinder, partial: bool = False
) -> Iterator[Finding]:
    """`partial`: they were picked from more, so a tool that one points to may exist after all."""
    offered = None if partial else {tool.name for tool in tools}
    twins = {tool.name: earlier.name for tool, earlier in similar_pairs(tools)}
    if len(tools) > MAX_TOOLS:
        message = f"{len(tools):,} tools are offered; OpenAI has refused over {MAX_TOOLS}"
        yield Finding("too-many-tools", message, *lines.find(tools[MAX_TOOLS].name))
    for tool in tools:
        flaws = [*wording_flaws(tool, offered), *limit_flaws(tool), *parameter_flaws(tool)]
        flaws += cut_flaws(tool)
        if tool.name in twins:
            message = f'it reads like "{twins[tool.name]}", and neither says which to use when'
            flaws.append(Flaw("similar-tools", message))
        # Alternatives of one object may each declare the same parameter.
        for flaw in {(flaw.code, flaw.message): flaw for flaw in flaws}.values():
            file, line = lines.find(tool.name, flaw.path)
            yield Finding(flaw.code, flaw.message, file, line, tool.name, flaw.parameter)
