"""Rules on what MCP hosts do to tools: what they cut, and what their search would not find."""

from collections import defaultdict
from collections.abc import Iterator

from whichtool.features.lint.rules import Finding, Flaw
from whichtool.types.suite import Case, Suite
from whichtool.types.tool import Tool
from whichtool.types.view import Cut
from whichtool.util.text import listed, literal, plural
from whichtool.variants.apply import view_of
from whichtool.variants.hosts import hosts, server_of
from whichtool.variants.parse import parse_variant
from whichtool.variants.ranking import ranking_of

TOP = 5
FEWEST_TOOLS = 20
"""With fewer, showing every tool is cheap, and five of them are much of the catalogue."""


def cut_flaws(tool: Tool) -> Iterator[Flaw]:
    found: dict[tuple[Cut, str], list[str]] = defaultdict(list)
    for name, host in hosts().items():
        view = view_of([tool], steps=parse_variant(f"host:{name}").steps, suite="", variant=name)
        for what, words in view.cuts.get(tool.name, {}).items():
            found[what, words].append(host.title)
    for (what, words), titles in found.items():
        if what != "schema":  # nearly every schema loses some keyword
            given = f", with a server called {literal(server_of(tool))}" if what == "name" else ""
            yield Flaw("cut-by-host", f"in our approximation of {listed(titles)}{given}, {words}")


def cut_instructions(text: str) -> Iterator[str]:
    for name, host in hosts().items():
        steps = parse_variant(f"host:{name}").steps
        view = view_of([], steps=steps, suite="", variant=name, instructions=text)
        for words in view.cuts.get("", {}).values():
            yield f"in our approximation of {host.title}, {words}"


def unfindable(suite: Suite) -> Iterator[Finding]:
    missed: dict[str, list[tuple[Case, tuple[str, ...]]]] = defaultdict(list)
    for case in suite.cases:
        tools = suite.tools_for(case)
        # Later steps are searched for in other words than the question's.
        answers = case.steps[0].expect if case.steps else case.expect
        if len(tools) >= FEWEST_TOOLS:
            best = ranking_of(tools).best(case.last_words, TOP)
            lacking = (
                {call.tool for call in answer}.difference(best, case.past_tools())
                for answer in answers
            )
            nearest: set[str] = min(lacking, key=len)
            for name in sorted(nearest):
                missed[name].append((case, best))
    for name, misses in missed.items():
        (case, best), total = misses[0], sum(name in c.expected_tools() for c in suite.cases)
        message = (
            f"is not among the top {TOP} of a search for {len(misses):,} of its "
            f"{plural(total, 'question')}: {literal(case.last_words, 80)} "
            f"ranks {listed(best, 3)} first"
        )
        file, line = suite.places.get(name, (suite.path, case.line))
        yield Finding("hard-to-find", message, file, line, name, case_id=case.id)
