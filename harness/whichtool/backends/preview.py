"""Finding out, before any paid request, which tools a provider will refuse or see changed.

Each distinct tool is translated once, with many tools in one dry run, so the cost depends on the
number of distinct tools and not on the number of cases.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from urllib.parse import urlsplit

from pydantic import Field

from whichtool.backends.base import Backend, PreviewError, Profile
from whichtool.backends.schema_changes import (
    SchemaChange,
    as_ollama_shows,
    canonical_schema,
    diff_schemas,
    is_gemini,
)
from whichtool.types.base import Frozen, Json
from whichtool.types.settings import Model
from whichtool.types.tool import Tool, tools_digest
from whichtool.types.view import View
from whichtool.util.errors import InputError
from whichtool.util.text import digest, listed
from whichtool.variants.provider_rules import provider_of, refusals
from whichtool.wire.tools import (
    CHARACTERS_PER_TOKEN,
    PROBE_TOOL,
    ToolSerializer,
    compact_json,
    function_entry,
)
from whichtool.wire.untyped import as_dict, find

_BATCH_SIZE = 128
_MAX_FAILED_DRY_RUNS = 200
_OLLAMA_PORT = 11434
_OLLAMA_DEFAULT_CONTEXT = 4096
_SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")

# For Gemini, litellm drops every `const` and integer enum from a request whose enums take over
# 2,000 bytes. So a list of tools that has either is previewed whole, and shares a dry run with
# other lists only while their enums together stay well below that size.
_CONST_OR_INTEGER_ENUM = re.compile(r'"const":|"enum":\[-?\d')
_ENUMS = re.compile(r'"enum":\[.*?\](?=,"|})|"const":.*?(?=,"|})')
_SAFE_ENUM_BYTES = 1000

_ToolsByKey = dict[bytes, Tool]


class Preview(Frozen):
    """What happens to one variant's tools on their way to the model.

    It is cached as JSON. It names no model, so models that differ only in their label share it.
    """

    notes: list[tuple[str, str]]
    """The code and text of each notice."""
    digests: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """For each suite, a hash of the tools as the backend gets them, and as the model gets them."""


@dataclass(frozen=True)
class _TranslatedTool:
    name: str
    digest: str
    schema: Json
    changes: tuple[SchemaChange, ...] = ()
    failed: bool = False
    lost_strict: bool = False


def _view_settings(view: View) -> list[object]:
    return [view.case_id, view.shuffled, view.retrieve, view.search, view.lists_names]


def views_digest(views: Iterable[View], serializer: ToolSerializer) -> str:
    total = hashlib.sha256()
    for view in views:
        total.update(compact_json([view.suite, _view_settings(view)]).encode())
        total.update(serializer.digests(view.tools))
    return total.hexdigest()


def preview(
    backend: Backend, profile: Profile, views: Sequence[View], serializer: ToolSerializer
) -> Preview:
    """Preview the views of one variant.

    Raises `PreviewError` if no tool can be previewed, and `InputError` if the variant is strict and
    the model cannot be told so.
    """
    written = {
        suite: views_digest((view for view in views if view.suite == suite), serializer)
        for suite in dict.fromkeys(view.suite for view in views)
    }
    may_change = backend.translates or _is_ollama(profile) or any(view.strict for view in views)
    if not (may_change and profile.previewed and profile.takes_tools):
        schemas = ((tool.name, tool.parameters) for tool in _distinct_tools(views, serializer))
        notes = list(_refusal_notices(schemas, backend.model))
        return Preview(notes=notes, digests={suite: (written[suite],) * 2 for suite in written})
    # A cached profile may outlive the cloud credentials that litellm needs even for a dry run.
    backend.preview(profile, json.loads(compact_json([PROBE_TOOL])))

    keys_by_view: list[list[bytes]] = []
    groups: dict[bytes, _ToolsByKey] = defaultdict(dict)
    for view in views:
        group = _group_key(view, profile, serializer)
        keys = [group + serializer.tool(tool).digest for tool in view.tools]
        keys_by_view.append(keys)
        groups[group].update(zip(keys, view.tools, strict=True))
    translated = dict(_translate(backend, profile, _batches(groups, serializer)))

    sent: dict[str, list[object]] = defaultdict(list)
    for view, keys in zip(views, keys_by_view, strict=True):
        sent[view.suite].append((_view_settings(view), [translated[key].digest for key in keys]))
    tools = [translated[key] for key in dict.fromkeys(chain.from_iterable(keys_by_view))]
    if any(tool.lost_strict for tool in tools):
        raise InputError(
            f'{backend.model.label}, variant "{views[0].variant}": `strict: true` cannot be sent '
            "to this model, so the schemas would not be enforced. Remove the step `strict`, or "
            "run the variant without this model."
        )
    schemas = ((tool.name, tool.schema) for tool in tools)
    return Preview(
        notes=[
            *_refusal_notices(schemas, backend.model),
            *_alteration_notices(tools, profile),
            *_context_notices(views, profile, serializer),
        ],
        digests={suite: (written[suite], digest(sent[suite])) for suite in written},
    )


def _distinct_tools(views: Sequence[View], serializer: ToolSerializer) -> Iterator[Tool]:
    yield from {
        serializer.tool(tool).digest: tool for view in views for tool in view.tools
    }.values()


def _group_key(view: View, profile: Profile, serializer: ToolSerializer) -> bytes:
    """Identify a list of tools that must be previewed together.

    The key is empty if each tool is translated in the same way whatever is sent with it.
    """
    if is_gemini(profile.provider) and _CONST_OR_INTEGER_ENUM.search(serializer.text(view.tools)):
        return hashlib.sha256(serializer.digests(view.tools)).digest()
    return b""


def _batches(groups: dict[bytes, _ToolsByKey], serializer: ToolSerializer) -> Iterator[_ToolsByKey]:
    independent = list(groups.pop(b"", {}).items())
    for start in range(0, len(independent), _BATCH_SIZE):
        yield dict(independent[start : start + _BATCH_SIZE])
    batch: _ToolsByKey = {}
    enum_bytes = 0
    for group in groups.values():
        size = sum(map(len, _ENUMS.findall(serializer.text(group.values()))))
        if batch and enum_bytes + size > _SAFE_ENUM_BYTES:
            yield batch
            batch, enum_bytes = {}, 0
        batch |= group
        enum_bytes += size
    if batch:
        yield batch


def _is_ollama(profile: Profile) -> bool:
    netloc = urlsplit(profile.endpoint or "").netloc
    return profile.provider == "ollama_chat" or netloc.endswith(f":{_OLLAMA_PORT}")


def _translate(
    backend: Backend, profile: Profile, batches: Iterator[_ToolsByKey]
) -> Iterator[tuple[bytes, _TranslatedTool]]:
    """Preview each batch. A batch that fails is halved, to find the tools that cause it."""
    failed_runs = 0

    def preview_batch(batch: list[Tool]) -> list[Json | None]:
        nonlocal failed_runs
        # Numbered, because the tools of different cases may share a name.
        entries = [
            function_entry(f"t{n}", tool.description, tool.parameters, tool.strict)
            for n, tool in enumerate(batch)
        ]
        try:
            return [*backend.preview(profile, json.loads(compact_json(entries)))]
        except PreviewError:
            failed_runs += 1
        if len(batch) == 1 or failed_runs > _MAX_FAILED_DRY_RUNS:
            return [None] * len(batch)
        half = len(batch) // 2
        return preview_batch(batch[:half]) + preview_batch(batch[half:])

    ollama = _is_ollama(profile)
    for batch in batches:
        for (key, tool), sent in zip(
            batch.items(), preview_batch(list(batch.values())), strict=True
        ):
            yield key, _compare(tool, sent, ollama)


def _compare(tool: Tool, entry: Json | None, ollama: bool) -> _TranslatedTool:
    if entry is None:
        return _TranslatedTool(tool.name, tools_digest([tool]), {}, failed=True)
    sent = find([entry], dict, "function", "toolSpec") or entry
    schema = find([sent], dict, *_SCHEMA_KEYS) or as_dict(sent.get("inputSchema")).get("json") or {}
    schema = as_ollama_shows(schema) if ollama else schema
    description, strict = sent.get("description") or "", bool(sent.get("strict")) and not ollama
    changes: list[SchemaChange] = []
    if schema != tool.parameters:
        changes += diff_schemas(canonical_schema(tool.parameters), canonical_schema(schema))
    if description != tool.description:
        changes.append(SchemaChange("changes the description", ()))
    sent_digest = digest([tool.name, description, schema, strict])
    return _TranslatedTool(
        tool.name, sent_digest, schema, tuple(changes), lost_strict=tool.strict and not strict
    )


def _list_briefly(names: Sequence[str]) -> str:
    return listed(dict.fromkeys(names), 2)


def _refusal_notices(
    schemas: Iterable[tuple[str, Json]], model: Model
) -> Iterator[tuple[str, str]]:
    """`schemas` has the name of each tool, and its schema as the provider gets it."""
    if (provider := provider_of(model)) is None:
        return
    faults = [
        f"in {name}, {refusal._replace(providers=(provider,)).message}"
        for name, schema in schemas
        for refusal in refusals(schema)
        if provider in refusal.providers
    ]
    if faults := list(dict.fromkeys(faults)):
        more = f"; and {len(faults) - 5:,} more, which `lint` lists" if len(faults) > 5 else ""
        yield (
            "schema_refused",
            "the provider will probably reject requests that offer these tools: "
            f"{'; '.join(faults[:5])}{more}. Correct them, or leave them out with --exclude.",
        )


def _alteration_notices(
    tools: list[_TranslatedTool], profile: Profile
) -> Iterator[tuple[str, str]]:
    if failed := [tool.name for tool in tools if tool.failed]:
        yield (
            "schema_refused",
            f"litellm cannot translate {_list_briefly(failed)} for this provider, so expect errors "
            "for the trials that offer them. Simplify the schema.",
        )
    places: dict[str, list[str]] = defaultdict(list)
    for tool in tools:
        for change in tool.changes:
            places[change.what].append(".".join((tool.name, *change.path)))
    if places:
        ranked = sorted(places.items(), key=lambda item: -len(item[1]))
        kinds = "; ".join(f"{what} ({_list_briefly(where)})" for what, where in ranked[:8])
        more = f"; and {len(ranked) - 8} other kinds of change" if len(ranked) > 8 else ""
        culprit = "Ollama" if _is_ollama(profile) else "litellm"
        yield (
            "schema_altered",
            f"the model does not see the tools as written. {culprit} {kinds}{more}.",
        )


def _context_notices(
    views: Sequence[View], profile: Profile, serializer: ToolSerializer
) -> Iterator[tuple[str, str]]:
    if not _is_ollama(profile) or views[0].hides_tools:
        return
    context = profile.params.get("num_ctx", _OLLAMA_DEFAULT_CONTEXT)
    tokens = max(len(serializer.text(view.tools)) for view in views) // CHARACTERS_PER_TOKEN
    if isinstance(context, int) and tokens > 0.8 * context:
        setting = "`num_ctx` in `params`" if "num_ctx" in profile.params else "its context length"
        yield (
            "context",
            f"the tools take about {tokens:,} tokens, and Ollama silently truncates a prompt over "
            f"{context:,}. Raise {setting}.",
        )
