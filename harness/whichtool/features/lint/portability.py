"""Rules on what providers reject, what litellm drops, and what MCP hosts truncate."""

import re
from collections import defaultdict
from collections.abc import Iterator

from whichtool.features.lint.rules import Flaw
from whichtool.schemas.walk import nodes
from whichtool.types.base import Json
from whichtool.types.tool import Tool
from whichtool.types.view import Cut
from whichtool.util.text import listed, literal
from whichtool.variants.apply import build_view
from whichtool.variants.hosts import known_hosts, server_of
from whichtool.variants.provider_rules import refusals
from whichtool.variants.steps import parse_variant

MAX_DESCRIPTION = 1024

_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_DELETED_FOR = {
    "strict": "Gemini, xAI and vLLM",
    "cache_control": "Groq, Mistral, DeepSeek, OpenRouter and others",
    "$id": "Mistral",
}


def limit_flaws(tool: Tool) -> Iterator[Flaw]:
    if not _TOOL_NAME.fullmatch(tool.name):
        yield Flaw("illegal-name", "OpenAI rejects this name")
    elif not re.match("[A-Za-z_]", tool.name):
        yield Flaw(
            "unportable-name", "Gemini on Vertex requires a name to start with a letter or _"
        )
    if (length := len(tool.description)) > MAX_DESCRIPTION:
        message = (
            f"the description has {length:,} characters; OpenAI has rejected descriptions longer "
            "than 1,024"
        )
        yield Flaw("long-description", message)
    refused = list(refusals(tool.parameters))
    for refusal in refused:
        yield Flaw(
            f"unportable-{refusal.part}", refusal.message, refusal.path, refusal.label or None
        )
    reported = {(refusal.part, refusal.path) for refusal in refused}
    for path, label, schema, _ in nodes(tool.parameters):
        deleted_for = _DELETED_FOR.get(str(path[-1])) if path[-2:-1] == ("properties",) else None
        if deleted_for and ("name", path) not in reported:
            message = (
                f'litellm deletes a parameter named "{path[-1]}" from schemas for {deleted_for}'
            )
            yield Flaw("unportable-name", message, path, label)
        if ("schema", path) not in reported and (loss := _loss_for_gemini(schema)):
            yield Flaw("unportable-schema", f"{label or 'the schema'} {loss}", path, label or None)


def _loss_for_gemini(schema: Json) -> str | None:
    if found := [keyword for keyword in ("oneOf", "allOf") if keyword in schema]:
        return f"uses {found[0]}, which litellm does not pass on to Gemini. Use anyOf"
    if "" in schema.get("enum", ()):
        return 'has "" in its enum, which litellm turns into null for Gemini'
    return None


def cut_flaws(tool: Tool) -> Iterator[Flaw]:
    """The parts of a tool's name and description that MCP hosts truncate or change."""
    hosts_by_cut: dict[tuple[Cut, str], list[str]] = defaultdict(list)
    for name, host in known_hosts().items():
        view = build_view([tool], steps=parse_variant(f"host:{name}"), suite="", variant=name)
        for part, effect in view.cuts.get(tool.name, {}).items():
            hosts_by_cut[part, effect].append(host.title)
    for (part, effect), titles in hosts_by_cut.items():
        if part != "schema":  # nearly every schema loses some keyword
            given = f", with a server called {literal(server_of(tool))}" if part == "name" else ""
            yield Flaw("cut-by-host", f"in our approximation of {listed(titles)}{given}, {effect}")


def cut_instructions(text: str) -> Iterator[str]:
    for name, host in known_hosts().items():
        steps = parse_variant(f"host:{name}")
        view = build_view([], steps=steps, suite="", variant=name, instructions=text)
        for effect in view.cuts.get("", {}).values():
            yield f"in our approximation of {host.title}, {effect}"
