"""What MCP hosts do to tools: prefixed names, and cuts. `hosts.yaml` says which host does what."""

import json
import re
from dataclasses import replace
from functools import cache
from importlib.resources import files

from whichtool.schemas.walk import map_schema, subschemas
from whichtool.types.base import Frozen
from whichtool.types.tool import OWN_NAME_KEY, SERVER_KEY, Tool
from whichtool.util.document import parse_document
from whichtool.util.errors import InputError
from whichtool.util.text import literal
from whichtool.variants import edits
from whichtool.variants.draft import ViewDraft, count_in


class Host(Frozen):
    title: str
    read: str
    source: str
    prefix: str
    hyphens: bool = True
    steps: str


@cache
def hosts() -> dict[str, Host]:
    text = files("whichtool.variants").joinpath("hosts.yaml").read_text("utf-8")
    return {name: Host(**entry) for name, entry in parse_document(text, "hosts").data.items()}


def server_of(tool: Tool) -> str:
    return str(tool.metadata.get(SERVER_KEY) or "server")


def rename(draft: ViewDraft, host: Host, server: str) -> None:
    """Without a `server` for all of them, each tool is named for its own."""
    _check_prefix(host.prefix.replace("SERVER", server))
    shown: dict[str, str] = {}
    for index, each in enumerate(draft.tools):
        name, own = each.tool.name, each.written.metadata.get(OWN_NAME_KEY)
        if not server and name == f"{server_of(each.written)}__{own}":
            name = str(own)
        text = host.prefix.replace("SERVER", server or server_of(each.written))
        if not host.hyphens:
            text, name = text.replace("-", "_"), name.replace("-", "_")
        if (other := shown.setdefault(text + name, each.written.name)) != each.written.name:
            raise InputError(
                f"{other} and {each.written.name} are both {literal(text + name)} in {host.title}. "
                "Rename one, or leave it out with --exclude."
            )
        draft.tools[index] = replace(each, prefix=text + each.prefix).changed(name=text + name)


def _check_prefix(text: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", text):
        raise InputError(
            f"the prefix {literal(text)} cannot start a tool's name. Use letters, digits, _ and -, "
            "as in prefix:mcp__shop__."
        )


def prefix(draft: ViewDraft, text: str) -> None:
    """Descriptions that mention a tool are left as they are, as a host leaves them."""
    _check_prefix(text)
    draft.tools = [
        replace(each, prefix=text + each.prefix).changed(name=text + each.tool.name)
        for each in draft.tools
    ]


def cut_names(draft: ViewDraft, argument: str) -> None:
    number, _, where = argument.partition(",")
    most = count_in(number if where in ("", "middle") else "", "cut-names", "64", least=8)
    ends = (most - 3) // 2
    shown: dict[str, str] = {}
    for index, each in enumerate(draft.tools):
        name = each.tool.name
        if len(name) > most:
            # Providers refuse the dots that a host would put in the middle.
            name = f"{name[:ends]}___{name[-ends:]}" if where else name[:most]
            draft.note_cut(each, "name", f"the name is cut to {most} characters")
            draft.tools[index] = each.changed(name=name)
        if (other := shown.setdefault(name, each.written.name)) != each.written.name:
            raise InputError(
                f"{other} and {each.written.name} are both {literal(name)} once names are cut to "
                f"{most} characters. Shorten them, or leave one out with --exclude."
            )


def truncate(draft: ViewDraft, argument: str) -> None:
    most = count_in(argument, "truncate", "2048")
    for index, each in enumerate(draft.tools):
        if (length := len(each.tool.description)) > most:
            words = f"the description is cut from {length:,} to {most:,} characters"
            draft.note_cut(each, "description", words)
            draft.tools[index] = each.changed(description=each.tool.description[:most])
    for index, text in enumerate(draft.passages):
        if len(text) > most:
            words = f"the instructions are cut from {len(text):,} to {most:,} characters"
            draft.note_cut(None, "instructions", words)
            draft.passages[index] = text[:most]


def drop(draft: ViewDraft, argument: str, at_root: bool = False) -> None:
    keywords = [word.strip() for word in argument.split(",")]
    if not all(keywords):
        raise InputError('"drop" needs schema keywords, as in drop:format,pattern.')
    change = edits.without(*keywords)
    for index, each in enumerate(draft.tools):
        root = each.tool.parameters
        schemas = [root] if at_root else [schema for _, schema in subschemas(root)]
        if lost := [word for word in keywords if any(word in schema for schema in schemas)]:
            draft.note_cut(each, "schema", f"the schema loses {', '.join(lost)}")
            rest = (
                edits.mended(change(root))
                if at_root
                else edits.loosen(each.tool, change).parameters
            )
            draft.tools[index] = each.changed(parameters=rest)


def schema_limit(draft: ViewDraft, argument: str) -> None:
    most = count_in(argument, "schema-limit", "5000")
    for index, each in enumerate(draft.tools):
        text = json.dumps(each.tool.parameters, separators=(",", ":"), ensure_ascii=False)
        bare = map_schema(each.tool.parameters, edits.without("description"))
        if len(text.encode(errors="replace")) > most and bare != each.tool.parameters:
            words = f"the schema is over {most:,} bytes, so it loses its descriptions"
            draft.note_cut(each, "description", words)
            draft.tools[index] = each.changed(parameters=bare)


def tool_limit(draft: ViewDraft, argument: str) -> None:
    if len(draft.tools) > (most := count_in(argument, "tool-limit", "128")):
        raise InputError(
            f"this host takes at most {most:,} tools, and there are {len(draft.tools):,}. "
            "Choose some with --only or --exclude."
        )
