"""Reading the tools of the servers in an MCP host's configuration file, such as `.mcp.json`.

Such a file is full of secrets, so a message names the file and the server but quotes no value.
"""

import io
import json
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from whichtool.sources.formats import servers_in
from whichtool.types.settings import SourceOptions
from whichtool.types.tool import OWN_NAME_KEY, SERVER_KEY, ToolDraft, ToolListing
from whichtool.usercode.addresses import Address
from whichtool.usercode.checkout import Checkout
from whichtool.usercode.mcp import read_server
from whichtool.util.document import Document, read_document
from whichtool.util.errors import InputError, Problem, WhichtoolError, did_you_mean
from whichtool.util.files import read_text, resolve_from
from whichtool.util.text import literal
from whichtool.wire.untyped import as_dict, as_list

_HOST_VARIABLE = re.compile(
    r"\$\{(env:|input:)?([^}:]+)(?::-([^}]*))?\}|\$([A-Za-z_]\w*)", re.ASCII
)
_HOST_FOLDERS = (".vscode", ".cursor", ".gemini", ".roo")


class _ServerEntry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "streamable-http", "streamableHttp", "sse", None] = None
    command: str = ""
    args: list[str] = []
    env: dict[str, str | bool | None] = {}
    env_file: str = Field("", alias="envFile")
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices("httpUrl", "url", "serverUrl"))
    headers: dict[str, str] = {}
    only: list[str] | None = Field(None, alias="includeTools")
    exclude: list[str] = Field([], validation_alias=AliasChoices("excludeTools", "disabledTools"))


def _split_config_source(source: str, base: Path) -> tuple[Path, list[str]]:
    """Split `mcp-config:FILE#SERVER,SERVER` into the file and the names of the servers."""
    text = source.removeprefix("mcp-config:").strip()
    file, _, names = (
        (text, "", "") if os.path.isfile(resolve_from(base, text)) else text.partition("#")
    )
    if not file:
        raise InputError(
            Problem(
                "the configuration file is missing from this source. Write it as in "
                "mcp-config:.mcp.json.",
                source,
            )
        )
    return resolve_from(base, file), [name.strip() for name in names.split(",") if name.strip()]


def read_config(
    source: str, base: Path, options: SourceOptions, checkout: Checkout | None = None
) -> ToolListing:
    path, picked = _split_config_source(source, base)
    folder = path.absolute().parent
    project = folder.parent if folder.name in _HOST_FOLDERS else folder
    # If the commit lacks the file, as when git ignores it for its secrets, use today's.
    committed = checkout.locate(path) if checkout else path
    doc = replace(read_document(committed if committed.exists() else path), file=str(path))
    where, entries = _selected_entries(doc, picked)

    def read(name: str) -> ToolListing | Problem:
        address = Address(f"server {literal(name)}", cwd=project, in_file=True)
        try:
            listing = _read_entry(entries[name], address, options, checkout)
        except WhichtoolError as error:
            return doc.problem([*where, name], str(error))
        return _with_location(listing, doc.problem([*where, name], address.label))

    # In a checkout the servers run one at a time, so that a warning names the right one.
    with ThreadPoolExecutor(8) as pool:
        outcomes = map(read, entries) if checkout else pool.map(read, entries)
        results = dict(zip(entries, outcomes, strict=True))
    listings = {name: result for name, result in results.items() if isinstance(result, ToolListing)}
    if failed := [result for result in results.values() if isinstance(result, Problem)]:
        rest = f"{source.partition('#')[0]}#{','.join(listings)}"
        advice = [
            Problem(f"to continue with the other servers, use '{rest}'.", doc.file, failed[-1].line)
        ]
        raise InputError(*failed, *(advice if listings else ()))
    return _join_listings(listings)


def _selected_entries(doc: Document, picked: list[str]) -> tuple[tuple[str, ...], dict[str, Any]]:
    if doc.problems:
        raise InputError(*doc.problems)
    if not (where := servers_in(doc)):
        raise InputError(
            doc.problem(
                [],
                "has no `mcpServers` or `servers`. Pass an MCP client's configuration file, such "
                "as .mcp.json.",
            )
        )
    servers: dict[str, Any] = doc.part(where).data
    for name in picked:
        if name not in servers:
            message = f"no server {literal(name)}. {did_you_mean(name, servers)}"
            raise InputError(doc.problem(where, message))
    enabled = (name for name in servers if _is_enabled(servers[name]) and _is_allowed(name, doc))
    entries = {name: servers[name] for name in picked or enabled}
    if not entries:
        raise InputError(doc.problem(where, "no server is enabled. Enable or add one."))
    return where, entries


def _is_enabled(entry: Any) -> bool:
    return not isinstance(entry, dict) or (entry.get("enabled", True) and not entry.get("disabled"))


def _is_allowed(name: str, doc: Document) -> bool:
    """Apply Gemini CLI's `mcp.allowed` and `mcp.excluded`, which ignore the case of a name."""
    settings = as_dict(as_dict(doc.data).get("mcp"))
    allowed, excluded = (
        {str(item).strip().lower() for item in as_list(settings.get(key))}
        for key in ("allowed", "excluded")
    )
    key = str(name).strip().lower()
    return key not in excluded and (not allowed or key in allowed)


def _read_entry(
    entry: Any, address: Address, options: SourceOptions, checkout: Checkout | None
) -> ToolListing:
    try:
        server = _ServerEntry.model_validate(entry)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise address.refuse("must be a mapping with a `command` or a `url`.") from None
        raise address.refuse(f"`{first['loc'][0]}` is not valid. {first['msg']}.") from None
    _fill_address(address, server)
    listing = read_server(address, options, checkout)
    listing.drafts = [
        draft
        for draft in listing.drafts
        if draft.tool.name not in server.exclude
        if server.only is None or draft.tool.name in server.only
    ]
    return listing


def _expand_variables(text: str, address: Address, project: Path) -> str:
    """Expand variables as the hosts do. `address` learns which values may be secrets."""
    built_in = {
        "workspaceFolder": str(project),
        "CLAUDE_PROJECT_DIR": str(project),
        "userHome": str(Path.home()),
    }

    def value_of(match: re.Match[str]) -> str:
        kind, name, default, bare_name = match.groups()
        if name in built_in:
            return built_in[name]
        if bare_name and not os.environ.get(bare_name):
            return match[0]  # Most hosts leave `$NAME` alone, and it may be part of a password.
        if kind == "input:":  # The host would prompt for it, so we read it from the environment.
            name = re.sub(r"\W", "_", name).upper()
        if default is not None and not os.environ.get(name):
            return str(default)
        return address.variable(name or bare_name)

    return _HOST_VARIABLE.sub(value_of, text)


def _fill_address(address: Address, server: _ServerEntry) -> None:
    project = address.cwd
    expand = partial(_expand_variables, address=address, project=project)
    if server.url:
        address.sse = server.type == "sse" or (not server.type and server.url.endswith("/sse"))
        address.set_url(
            expand(server.url), {name: expand(text) for name, text in server.headers.items()}
        )
        return
    if not server.command:
        raise address.refuse("has neither a `command` nor a `url`. Add one.")
    env: dict[str, str | None] = {}
    if server.env_file:
        from dotenv import dotenv_values

        text = read_text(resolve_from(project, expand(server.env_file)))
        env |= dotenv_values(stream=io.StringIO(text))
    for name, given in server.env.items():
        env[name] = json.dumps(given) if isinstance(given, bool) else given and expand(given)
    address.cwd = resolve_from(project, expand(server.cwd))
    words = [os.path.expanduser(expand(word)) for word in (server.command, *server.args)]
    address.set_command(words, {name: value for name, value in env.items() if value is not None})


def _with_location(listing: ToolListing, entry: Problem) -> ToolListing:
    """Point a server's tools and warnings at the file and line of its entry."""
    file, line = str(entry.file), entry.line
    warnings = [Problem(str(warning), file, line) for warning in listing.warnings]
    if not listing.drafts:
        warnings.append(Problem(f"{entry.message} lists no tools.", file, line))
    return ToolListing(
        [replace(draft, file=file, line=line) for draft in listing.drafts],
        [replace(passage, file=file, line=line) for passage in listing.source_instructions],
        warnings,
    )


def _join_listings(listings: dict[str, ToolListing]) -> ToolListing:
    """Join the servers' tools. A name that two servers use becomes SERVER__TOOL in both."""
    uses: Counter[str] = Counter()
    for listing in listings.values():
        uses.update({draft.tool.name for draft in listing.drafts})
    joined = ToolListing()
    for server, listing in listings.items():
        name = re.sub(r"[^\w-]", "_", server, flags=re.ASCII)
        listing.drafts = [
            _tag_with_server(name, draft, uses[draft.tool.name] > 1) for draft in listing.drafts
        ]
        joined.add(listing)
    return joined


def _tag_with_server(server: str, draft: ToolDraft, collides: bool) -> ToolDraft:
    name, metadata = draft.tool.name, draft.tool.metadata | {SERVER_KEY: server}
    if collides:
        metadata[OWN_NAME_KEY], name = name, f"{server}__{name}"
    return replace(draft, tool=draft.tool.model_copy(update={"name": name, "metadata": metadata}))
