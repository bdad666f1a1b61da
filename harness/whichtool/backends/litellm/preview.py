"""Finding out, before anything is spent, where a model will not see a variant as written.

Each distinct tool is translated once, hundreds to a dry run, so the cost follows the number of
distinct tools and not of cases.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from whichtool.backends.litellm.schema_changes import (
    Change,
    as_ollama_shows,
    canonical,
    changes,
    handed_over,
    is_gemini,
)
from whichtool.backends.litellm.setup import dry_run
from whichtool.backends.profile import PROBE, Profile
from whichtool.backends.route import Route
from whichtool.text import digest
from whichtool.types.base import Json
from whichtool.types.run import Notice
from whichtool.types.tool import Tool, View
from whichtool.wire.chat import mapping, sequence
from whichtool.wire.tools import Wire, compact, function

_BATCH = 128
_MOST_FAILED_RUNS = 200
_OLLAMA_PORT = 11434
_OLLAMA_DEFAULT_CONTEXT = 4096
_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")

# For Gemini, litellm drops every `const` and integer enum from a request whose enums take over
# 2,000 bytes. Such tools are previewed with the company that they really have, or too little.
_FRAGILE = re.compile(r'"const":|"enum":\[-?\d')
_ENUMS = re.compile(r'"enum":\[.*?\](?=,"|})|"const":.*?(?=,"|})')
_SAFE_ENUM_BYTES = 1000

_Keyed = dict[bytes, Tool]


@dataclass(frozen=True)
class _Translated:
    name: str
    digest: str
    changes: tuple[Change, ...] = ()
    failed: bool = False


def needs_preview(route: Route, profile: Profile) -> bool:
    return (route.transport == "litellm" and profile.previewed) or _is_ollama(profile)


def can_preview(route: Route, profile: Profile) -> bool:
    """A kept profile may outlive the cloud credentials that litellm needs even for a dry run."""
    dry = route.transport == "litellm" and profile.previewed and profile.takes_tools
    return not dry or dry_run(route.model, profile.params, [PROBE]).error is None


def views_digest(views: Sequence[View], wire: Wire) -> str:
    total = hashlib.sha256()
    for view in views:
        total.update(compact([view.suite, view.variant, view.case_id, view.shuffled]).encode())
        total.update(wire.digests(view.tools))
    return total.hexdigest()


def preview(route: Route, profile: Profile, views: Sequence[View], wire: Wire) -> list[Notice]:
    """Notices about variants. They name no model, so that any label can share them."""
    keys: list[list[bytes]] = []
    groups: dict[bytes, _Keyed] = defaultdict(dict)
    for view in views:
        company = _company(view, profile, wire)
        keys.append([company + wire.tool(tool).digest for tool in view.tools])
        groups[company].update(zip(keys[-1], view.tools, strict=True))
    translated = dict(_translate(route, profile, _batches(groups, wire)))
    shown = [[translated[key] for key in own] for own in keys]
    notices: list[Notice] = []
    for variant in dict.fromkeys(view.variant for view in views):
        own = [n for n, view in enumerate(views) if view.variant == variant]
        outcomes = list(dict.fromkeys(outcome for n in own for outcome in shown[n]))
        found = [*_altered(outcomes, profile), *_too_long([views[n] for n in own], profile, wire)]
        notices += (Notice(code=code, message=text, variant=variant) for code, text in found)
    return notices + list(_made_identical(views, shown, wire))


def _company(view: View, profile: Profile, wire: Wire) -> bytes:
    """Empty when each tool is translated the same whatever is sent beside it."""
    if is_gemini(profile.provider) and _FRAGILE.search(wire.text(view.tools)):
        return hashlib.sha256(wire.digests(view.tools)).digest()
    return b""


def _batches(groups: dict[bytes, _Keyed], wire: Wire) -> Iterator[_Keyed]:
    alone = list(groups.pop(b"", {}).items())
    for start in range(0, len(alone), _BATCH):
        yield dict(alone[start : start + _BATCH])
    batch: _Keyed = {}
    total = 0
    for group in groups.values():
        size = sum(map(len, _ENUMS.findall(wire.text(group.values()))))
        if batch and total + size > _SAFE_ENUM_BYTES:
            yield batch
            batch, total = {}, 0
        batch |= group
        total += size
    if batch:
        yield batch


def _is_ollama(profile: Profile) -> bool:
    netloc = urlsplit(profile.endpoint or "").netloc
    return profile.provider == "ollama_chat" or netloc.endswith(f":{_OLLAMA_PORT}")


def _translate(
    route: Route, profile: Profile, batches: Iterator[_Keyed]
) -> Iterator[tuple[bytes, _Translated]]:
    failed_runs = 0

    def sent_for(batch: list[Tool]) -> list[Json | None]:
        nonlocal failed_runs
        # Numbered, because the tools of different cases may share a name.
        given = [
            function(f"t{n}", tool.description, handed_over(tool.parameters, profile.provider))
            for n, tool in enumerate(batch)
        ]
        body: Json | None = {"tools": given}
        if route.transport == "litellm" and profile.previewed:
            body = dry_run(route.model, profile.params, json.loads(compact(given))).body
        if body is not None:
            found = dict(_declarations(body))
            return [found.get(f"t{n}") for n in range(len(batch))]
        failed_runs += 1
        if len(batch) == 1 or failed_runs > _MOST_FAILED_RUNS:
            return [None] * len(batch)
        half = len(batch) // 2
        return sent_for(batch[:half]) + sent_for(batch[half:])

    ollama = _is_ollama(profile)
    for batch in batches:
        for (key, tool), sent in zip(batch.items(), sent_for(list(batch.values())), strict=True):
            yield key, _compare(tool, sent, ollama)


def _declarations(body: Json) -> Iterator[tuple[str, Json]]:
    """The tools of a request in any provider's format, by name."""
    for entry in sequence(body.get("tools") or mapping(body.get("toolConfig")).get("tools")):
        group = entry.get("function_declarations") or entry.get("functionDeclarations")
        for tool in group or [entry.get("function") or entry.get("toolSpec") or entry]:
            schema = next((tool[key] for key in _SCHEMA_KEYS if key in tool), None)
            schema = schema or mapping(tool.get("inputSchema")).get("json") or {"type": "object"}
            yield tool.get("name"), {"description": tool.get("description") or "", "schema": schema}


def _compare(tool: Tool, sent: Json | None, ollama: bool) -> _Translated:
    if sent is None:
        return _Translated(
            tool.name, digest([tool.name, tool.description, tool.parameters]), failed=True
        )
    schema = as_ollama_shows(sent["schema"]) if ollama else sent["schema"]
    found: list[Change] = []
    if schema != tool.parameters:
        found += changes(_typed(tool.parameters), _typed(schema))
    if sent["description"] != tool.description:
        found.append(Change("changes the description", ()))
    return _Translated(tool.name, digest([tool.name, sent["description"], schema]), tuple(found))


def _typed(schema: Json) -> Json:
    return {"type": "object"} | canonical(schema)


def _some(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - 2:,} more" if len(distinct) > 2 else ""
    return ", ".join(distinct[:2]) + more


def _altered(outcomes: list[_Translated], profile: Profile) -> Iterator[tuple[str, str]]:
    if failed := [outcome.name for outcome in outcomes if outcome.failed]:
        yield (
            "schema_refused",
            f"litellm cannot translate {_some(failed)} for this provider, so expect errors for "
            "the trials that offer them. Simplify the schema.",
        )
    places: dict[str, list[str]] = defaultdict(list)
    for outcome in outcomes:
        for change in outcome.changes:
            places[change.what].append(".".join((outcome.name, *change.path)))
    if places:
        ranked = sorted(places.items(), key=lambda item: -len(item[1]))
        listed = "; ".join(f"{what} ({_some(where)})" for what, where in ranked[:8])
        more = f"; and {len(ranked) - 8} other kinds of change" if len(ranked) > 8 else ""
        who = "Ollama" if _is_ollama(profile) else "litellm"
        yield (
            "schema_altered",
            f"the model does not see the tools as written. {who} {listed}{more}.",
        )


def _too_long(views: list[View], profile: Profile, wire: Wire) -> Iterator[tuple[str, str]]:
    if not _is_ollama(profile):
        return
    context = profile.params.get("num_ctx", _OLLAMA_DEFAULT_CONTEXT)
    tokens = max(len(wire.text(view.tools)) for view in views) // 4
    if isinstance(context, int) and tokens > 0.8 * context:
        setting = "`num_ctx` in `params`" if "num_ctx" in profile.params else "its context length"
        yield (
            "context",
            f"the tools take about {tokens:,} tokens, and Ollama silently cuts a prompt over "
            f"{context:,}. Raise {setting}.",
        )


def _made_identical(
    views: Sequence[View], shown: list[list[_Translated]], wire: Wire
) -> Iterator[Notice]:
    """Variants that were identical as written are not the provider's doing."""
    written: dict[tuple[str, str], list[object]] = defaultdict(list)
    sent: dict[tuple[str, str], list[object]] = defaultdict(list)
    for view, outcomes in zip(views, shown, strict=True):
        cell = view.suite, view.variant
        written[cell].append((view.case_id, view.shuffled, wire.digests(view.tools)))
        sent[cell].append((view.case_id, view.shuffled, [each.digest for each in outcomes]))
    first: dict[tuple[str, str], str] = {}
    suites: dict[tuple[str, str], list[str]] = defaultdict(list)
    for (suite, variant), signature in sent.items():
        twin = first.setdefault((suite, digest(signature)), variant)
        if written[suite, twin] != written[suite, variant]:
            suites[variant, twin].append(suite)
    several = len({view.suite for view in views}) > 1
    for (variant, twin), names in suites.items():
        where = f" in {_some(names)}" if several else ""
        message = (
            f'the variants "{twin}" and "{variant}" reach this model as identical tools{where}, '
            "so any difference between them is noise."
        )
        yield Notice(code="identical_variants", message=message, variant=variant)
