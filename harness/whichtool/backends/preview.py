"""Finding out, before anything is spent, where a model will not see a variant as written.

Each distinct tool is translated once, hundreds to a dry run, so the cost follows the number of
distinct tools and not of cases.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import Field

from whichtool.backends.base import Backend, NoPreview, Profile
from whichtool.backends.schema_changes import Change, as_ollama_shows, canonical, changes, is_gemini
from whichtool.types.base import Frozen, Json
from whichtool.types.tool import Tool, tools_digest
from whichtool.types.view import View
from whichtool.util.text import digest, listed
from whichtool.wire.tools import CHARACTERS_PER_TOKEN, PROBE, Wire, compact, function
from whichtool.wire.untyped import find, mapping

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


class Preview(Frozen):
    """What becomes of one variant's tools. It names no model, so any label can share it."""

    notes: list[tuple[str, str]]
    """The code and text of each notice."""
    digests: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """By suite, a hash of the tools as they are handed over, and as they arrive."""


@dataclass(frozen=True)
class _Translated:
    name: str
    digest: str
    changes: tuple[Change, ...] = ()
    failed: bool = False
    lost_strict: bool = False


def _arrangement(view: View) -> list[object]:
    return [view.case_id, view.shuffled, view.retrieve, view.search, view.lists_names]


def views_digest(views: Iterable[View], wire: Wire) -> str:
    total = hashlib.sha256()
    for view in views:
        total.update(compact([view.suite, _arrangement(view)]).encode())
        total.update(wire.digests(view.tools))
    return total.hexdigest()


def preview(backend: Backend, profile: Profile, views: Sequence[View], wire: Wire) -> Preview:
    """Raises `NoPreview` if no tool at all can be previewed."""
    written = {
        suite: views_digest((view for view in views if view.suite == suite), wire)
        for suite in dict.fromkeys(view.suite for view in views)
    }
    may_change = backend.translates or _is_ollama(profile) or any(view.strict for view in views)
    if not (may_change and profile.previewed and profile.takes_tools):
        return Preview(notes=[], digests={suite: (each, each) for suite, each in written.items()})
    # A cached profile may outlive the cloud credentials that litellm needs even for a dry run.
    backend.preview(profile, json.loads(compact([PROBE])))
    keys: list[list[bytes]] = []
    groups: dict[bytes, _Keyed] = defaultdict(dict)
    for view in views:
        company = _company(view, profile, wire)
        keys.append([company + wire.tool(tool).digest for tool in view.tools])
        groups[company].update(zip(keys[-1], view.tools, strict=True))
    translated = dict(_translate(backend, profile, _batches(groups, wire)))
    sent: dict[str, list[object]] = defaultdict(list)
    for view, own in zip(views, keys, strict=True):
        sent[view.suite].append((_arrangement(view), [translated[k].digest for k in own]))
    outcomes = [translated[key] for key in dict.fromkeys(key for own in keys for key in own)]
    return Preview(
        notes=[*_altered(outcomes, profile), *_too_long(views, profile, wire)],
        digests={suite: (each, digest(sent[suite])) for suite, each in written.items()},
    )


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
    backend: Backend, profile: Profile, batches: Iterator[_Keyed]
) -> Iterator[tuple[bytes, _Translated]]:
    failed_runs = 0

    def sent_for(batch: list[Tool]) -> list[Json | None]:
        nonlocal failed_runs
        # Numbered, because the tools of different cases may share a name.
        given = [
            function(f"t{n}", tool.description, tool.parameters, tool.strict)
            for n, tool in enumerate(batch)
        ]
        try:
            return [*backend.preview(profile, json.loads(compact(given)))]
        except NoPreview:
            failed_runs += 1
        if len(batch) == 1 or failed_runs > _MOST_FAILED_RUNS:
            return [None] * len(batch)
        half = len(batch) // 2
        return sent_for(batch[:half]) + sent_for(batch[half:])

    ollama = _is_ollama(profile)
    for batch in batches:
        for (key, tool), sent in zip(batch.items(), sent_for(list(batch.values())), strict=True):
            yield key, _compare(tool, sent, ollama)


def _compare(tool: Tool, entry: Json | None, ollama: bool) -> _Translated:
    if entry is None:
        return _Translated(tool.name, tools_digest([tool]), failed=True)
    sent = find([entry], dict, "function", "toolSpec") or entry
    schema = find([sent], dict, *_SCHEMA_KEYS) or mapping(sent.get("inputSchema")).get("json") or {}
    schema = as_ollama_shows(schema) if ollama else schema
    description, strict = sent.get("description") or "", bool(sent.get("strict")) and not ollama
    found: list[Change] = []
    if schema != tool.parameters:
        found += changes(canonical(tool.parameters), canonical(schema))
    if description != tool.description:
        found.append(Change("changes the description", ()))
    arrived = digest([tool.name, description, schema, strict])
    return _Translated(tool.name, arrived, tuple(found), lost_strict=tool.strict and not strict)


def _some(names: Sequence[str]) -> str:
    return listed(dict.fromkeys(names), 2)


def _altered(outcomes: list[_Translated], profile: Profile) -> Iterator[tuple[str, str]]:
    if failed := [outcome.name for outcome in outcomes if outcome.failed]:
        yield (
            "schema_refused",
            f"litellm cannot translate {_some(failed)} for this provider, so expect errors for "
            "the trials that offer them. Simplify the schema.",
        )
    if any(outcome.lost_strict for outcome in outcomes):
        yield (
            "strict_dropped",
            "`strict: true` never reaches this model, so nothing holds its calls to the schemas. "
            "The variant measures only the strict form of the schemas.",
        )
    places: dict[str, list[str]] = defaultdict(list)
    for outcome in outcomes:
        for change in outcome.changes:
            places[change.what].append(".".join((outcome.name, *change.path)))
    if places:
        ranked = sorted(places.items(), key=lambda item: -len(item[1]))
        kinds = "; ".join(f"{what} ({_some(where)})" for what, where in ranked[:8])
        more = f"; and {len(ranked) - 8} other kinds of change" if len(ranked) > 8 else ""
        who = "Ollama" if _is_ollama(profile) else "litellm"
        yield (
            "schema_altered",
            f"the model does not see the tools as written. {who} {kinds}{more}.",
        )


def _too_long(views: Sequence[View], profile: Profile, wire: Wire) -> Iterator[tuple[str, str]]:
    if not _is_ollama(profile) or views[0].hides_tools:
        return
    context = profile.params.get("num_ctx", _OLLAMA_DEFAULT_CONTEXT)
    tokens = max(len(wire.text(view.tools)) for view in views) // CHARACTERS_PER_TOKEN
    if isinstance(context, int) and tokens > 0.8 * context:
        setting = "`num_ctx` in `params`" if "num_ctx" in profile.params else "its context length"
        yield (
            "context",
            f"the tools take about {tokens:,} tokens, and Ollama silently cuts a prompt over "
            f"{context:,}. Raise {setting}.",
        )
