"""The steps that imitate MCP hosts, which prefix tool names and cut descriptions and schemas.

`hosts.yaml` lists the steps of each host.
"""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files

from pydantic import Field

from whichtool.schemas.walk import map_schema, subschemas
from whichtool.types.base import Frozen, Json
from whichtool.types.suite import Case
from whichtool.types.tool import OWN_NAME_KEY, SERVER_KEY, WHEN_TO_USE_KEY, Tool
from whichtool.types.view import View
from whichtool.util.document import parse_document
from whichtool.util.errors import InputError
from whichtool.util.text import literal
from whichtool.variants import edits
from whichtool.variants.draft import ViewDraft, parse_count
from whichtool.variants.skills import with_skill_catalogue


class Host(Frozen):
    """An entry of `hosts.yaml`."""

    title: str
    read: str
    """The month in which `source` was read."""
    source: str
    prefix: str
    hyphens: bool = True
    """False if the host replaces hyphens in names with underscores."""
    server_length: int | None = None
    """Set if the host writes a server's name in lower case, and cuts it to this length."""
    flags: dict[str, str] = Field(default_factory=dict)
    """The name and description of each boolean parameter that the host adds to every tool."""
    steps: str
    skill_length: int | None = None
    """Set if the host adds a skill's `when_to_use` to its description, and cuts them to this."""


@cache
def known_hosts() -> dict[str, Host]:
    text = files("whichtool.variants").joinpath("hosts.yaml").read_text("utf-8")
    return {name: Host(**entry) for name, entry in parse_document(text, "hosts").data.items()}


def server_of(tool: Tool) -> str:
    return str(tool.metadata.get(SERVER_KEY) or "server")


def apply_host_names(draft: ViewDraft, host: Host, server: str) -> None:
    """Name the tools as `host` does. If `server` is empty, each tool's own server is used."""
    _check_prefix(host.prefix.replace("SERVER", server))
    shown_servers = _shown_servers(
        [server or server_of(tool.written) for tool in draft.tools], host
    )
    written_names: dict[str, str] = {}
    for index, tool in enumerate(draft.tools):
        name, own_name = tool.shown.name, tool.written.metadata.get(OWN_NAME_KEY)
        if not server and name == f"{server_of(tool.written)}__{own_name}":
            name = str(own_name)
        text = host.prefix.replace("SERVER", shown_servers[server or server_of(tool.written)])
        if not host.hyphens:
            text, name = text.replace("-", "_"), name.replace("-", "_")
        if (other := written_names.setdefault(text + name, tool.written.name)) != tool.written.name:
            raise InputError(
                f"{other} and {tool.written.name} would both be named {literal(text + name)} in "
                f"{host.title}. Rename one, or leave it out with --exclude."
            )
        draft.tools[index] = replace(tool, prefix=text + tool.prefix).changed(name=text + name)


def _shown_servers(servers: list[str], host: Host) -> dict[str, str]:
    """Map each server to its name in prefixes. Servers that would share a name are numbered."""
    if host.server_length is None:
        return {server: server for server in servers}
    shown, uses = {}, Counter[str]()
    for server in dict.fromkeys(servers):
        name = re.sub(r"[^a-z0-9_.-]+", "_", server.lower())[: host.server_length]
        uses[name] += 1
        number = str(uses[name]) if uses[name] > 1 else ""
        shown[server] = name[: host.server_length - len(number)] + number
    return shown


def add_host_flags(draft: ViewDraft, host: Host) -> None:
    if not host.flags:
        return
    flags = {name: {"type": "boolean", "description": text} for name, text in host.flags.items()}
    for index, tool in enumerate(draft.tools):
        root = tool.shown.parameters
        members = root.get("properties", {}) | flags
        draft.tools[index] = tool.changed(parameters=root | {"properties": members})
    draft.fields["host_params"] = tuple(flags)


def apply_host_to_skills(draft: ViewDraft, host: Host) -> None:
    """`draft` holds only skills, which no host prefixes or hides."""
    if host.skill_length is None:
        return
    for index, skill in enumerate(draft.tools):
        if when_to_use := skill.shown.metadata.get(WHEN_TO_USE_KEY):
            draft.tools[index] = skill.changed(
                description=f"{skill.shown.description} {when_to_use}"
            )
    truncate(draft, str(host.skill_length))


def _check_prefix(text: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", text):
        raise InputError(
            f"the prefix {literal(text)} cannot start a tool's name. Use letters, digits, _ and -, "
            "as in prefix:mcp__shop__."
        )


def prefix(draft: ViewDraft, text: str) -> None:
    """Prefix every name. Like a host, this does not update descriptions that mention a tool."""
    _check_prefix(text)
    draft.tools = [
        replace(tool, prefix=text + tool.prefix).changed(name=text + tool.shown.name)
        for tool in draft.tools
    ]


def cut_names(draft: ViewDraft, argument: str) -> None:
    number, _, where = argument.partition(",")
    limit = parse_count(number if where in ("", "middle") else "", "cut-names", "64", least=8)
    end_length = (limit - 3) // 2
    written_names: dict[str, str] = {}
    for index, tool in enumerate(draft.tools):
        name = tool.shown.name
        if len(name) > limit:
            # Providers refuse the dots that a host would put in the middle.
            name = f"{name[:end_length]}___{name[-end_length:]}" if where else name[:limit]
            draft.record_cut(tool, "name", f"the name is cut to {limit} characters")
            draft.tools[index] = tool.changed(name=name)
        if (other := written_names.setdefault(name, tool.written.name)) != tool.written.name:
            raise InputError(
                f"{other} and {tool.written.name} would both be named {literal(name)} once names "
                f"are cut to {limit} characters. Shorten them, or leave one out with --exclude."
            )


def truncate(draft: ViewDraft, argument: str) -> None:
    limit = parse_count(argument, "truncate", "2048")
    for index, tool in enumerate(draft.tools):
        if (length := len(tool.shown.description)) > limit:
            message = f"the description is cut from {length:,} to {limit:,} characters"
            draft.record_cut(tool, "description", message)
            draft.tools[index] = tool.changed(description=tool.shown.description[:limit])
    for index, text in enumerate(draft.source_instructions):
        if len(text) > limit:
            message = f"the instructions are cut from {len(text):,} to {limit:,} characters"
            draft.record_cut(None, "instructions", message)
            draft.source_instructions[index] = text[:limit]


def drop(draft: ViewDraft, argument: str, at_root: bool = False) -> None:
    keywords = [word.strip() for word in argument.split(",")]
    if not all(keywords):
        raise InputError('"drop" needs schema keywords, as in drop:format,pattern.')
    _drop_keywords(draft, keywords, at_root)


def _drop_keywords(draft: ViewDraft, keywords: list[str], at_root: bool) -> None:
    change = edits.without(*keywords)
    for index, tool in enumerate(draft.tools):
        root = tool.shown.parameters
        schemas = [root] if at_root else [schema for _, schema in subschemas(root)]
        if lost := [word for word in keywords if any(word in schema for schema in schemas)]:
            draft.record_cut(tool, "schema", f"the schema loses {', '.join(lost)}")
            if at_root:
                parameters = edits.repair_references(change(root))
            else:
                parameters = edits.loosen(tool.shown, change).parameters
            draft.tools[index] = tool.changed(parameters=parameters)


def keep(draft: ViewDraft, argument: str) -> None:
    """Drop every other keyword, after rewriting a schema in the kept ones as far as possible."""
    kept = {word.strip() for word in argument.split(",")}
    if not all(kept):
        raise InputError('"keep" needs schema keywords, as in keep:type,properties,required.')

    def rewritten(schema: Json) -> Json:
        if "const" in schema and "const" not in kept:
            schema["enum"] = [schema.pop("const")]
        if schema.get("type") == "array" and "items" in kept:
            schema.setdefault("items", {"type": "string"})
        return schema

    draft.tools = [
        tool.changed(parameters=map_schema(tool.shown.parameters, rewritten))
        for tool in draft.tools
    ]
    used = {
        keyword
        for tool in draft.tools
        for _, schema in subschemas(tool.shown.parameters)
        for keyword in schema
    }
    _drop_keywords(draft, sorted(used - kept), at_root=False)


def schema_limit(draft: ViewDraft, argument: str) -> None:
    limit = parse_count(argument, "schema-limit", "5000")
    for index, tool in enumerate(draft.tools):
        text = json.dumps(tool.shown.parameters, separators=(",", ":"), ensure_ascii=False)
        undescribed = map_schema(tool.shown.parameters, edits.without("description"))
        if len(text.encode(errors="replace")) > limit and undescribed != tool.shown.parameters:
            message = f"the schema is over {limit:,} bytes, so it loses its descriptions"
            draft.record_cut(tool, "description", message)
            draft.tools[index] = tool.changed(parameters=undescribed)


def tool_limit(draft: ViewDraft, argument: str) -> None:
    limit = parse_count(argument, "tool-limit", "128")
    draft.tool_limit = min(limit, draft.tool_limit or limit)


def check_tool_limit(view: View, cases: Sequence[Case], limit: int) -> None:
    offers = {view.offer_for(case) for case in cases} or {None}
    views = (view if offer is None else view.narrowed(offer) for offer in offers)
    if (count := max(len(with_skill_catalogue(shown.tools)) for shown in views)) > limit:
        raise InputError(
            f"this variant allows at most {limit:,} tools, but {count:,} are offered. Select "
            "fewer with --only or --exclude."
        )
