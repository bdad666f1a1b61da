"""Diffs of prompts, tools and settings: word by word for prose, and short phrases for schemas."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any, Literal

from whichtool.comparison.types import Prompt, PromptChange, Span, TextChange, ToolChange
from whichtool.loading.held_out import HIDDEN
from whichtool.schemas.walk import NAMED_SUBSCHEMAS, SchemaPath, children, path_text
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.types.view import View
from whichtool.util.text import digest, literal, shorten

_CJK = "\u3040-\u30ff\u3400-\u9fff"
# Scripts without spaces are compared by character.
_WORD = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+(?:['’][^\W{_CJK}]+)*|\s+|.", re.DOTALL)
_MAX_EXACT_TOKENS = 3000
"""Above this many tokens, difflib may skip the most common ones, to avoid quadratic time."""
_PROSE_KEYWORDS = ("description", "title")


def word_diff(before: str, after: str) -> tuple[Span, ...]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=len(new) > _MAX_EXACT_TOKENS)
    steps = matcher.get_opcodes()
    spans: list[Span] = []
    removed = added = ""
    for index, (tag, i, j, k, m) in enumerate(steps):
        was, now = "".join(old[i:j]), "".join(new[k:m])
        # An unchanged space between two edits joins them, so that a phrase stays in one piece.
        if tag != "equal" or (was.isspace() and 0 < index < len(steps) - 1):
            removed, added = removed + was, added + now
        else:
            spans += [*_span("removed", removed), *_span("added", added), *_span("same", was)]
            removed = added = ""
    return (*spans, *_span("removed", removed), *_span("added", added))


def _span(kind: Literal["same", "removed", "added"], text: str) -> list[Span]:
    return [Span(kind=kind, text=text)] if text else []


def prompt_of(view: View, case: Case) -> Prompt:
    """A held-out case's own system prompt is replaced by a hash, which shows only if it changed."""
    system = view.prompt_for(case)
    if case.held_out and (case.own_system or case.id in view.case_systems):
        system = f"{HIDDEN} {digest(system)[:8]}"
    return Prompt(system=system, instructions=view.instructions)


def prompt_changes(sent: Iterable[tuple[str, Prompt, Prompt]]) -> list[PromptChange]:
    """The distinct edits in (case id, prompt before, prompt after), the most frequent first."""
    edits: dict[tuple[Literal["system", "instructions"], str, str], list[str]] = {}
    for case_id, old, new in sent:
        edits.setdefault(("system", old.system, new.system), []).append(case_id)
        edits.setdefault(("instructions", old.instructions, new.instructions), []).append(case_id)
    return [
        PromptChange(part=part, spans=word_diff(was, now), cases=tuple(ids))
        for (part, was, now), ids in sorted(edits.items(), key=lambda edit: -len(edit[1]))
        if was != now
    ]


def setting_changes(
    old: Mapping[str, object], new: Mapping[str, object]
) -> Iterator[tuple[str, str, str]]:
    """Each key whose value differs, with both values as text."""
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            was, now = ("unset" if s.get(key) is None else literal(s[key]) for s in (old, new))
            yield key, was, now


def tool_changes(before: View, after: View) -> list[ToolChange]:
    """How the tools of two views differ. Tools are matched by the names that the suite uses."""
    old, new = ({v.written_name(tool.name): tool for tool in v.tools} for v in (before, after))
    changes = []
    for name in new | old:
        if name in old and name in new:
            renames = before.params.get(name, {}), after.params.get(name, {})
            if change := _tool_change(name, old[name], new[name], renames):
                changes.append(change)
        else:
            was, now = (side[name].description if name in side else "" for side in (old, new))
            texts = (TextChange(spans=word_diff(was, now)),) if was or now else ()
            changes.append(
                ToolChange(tool=name, status="added" if name in new else "removed", texts=texts)
            )
    return changes


def _tool_change(
    name: str, before: Tool, after: Tool, renames: tuple[dict[str, str], dict[str, str]]
) -> ToolChange | None:
    texts, structure = [], []
    if before.description != after.description:
        texts.append(TextChange(spans=word_diff(before.description, after.description)))
    if before.name != after.name:
        structure.append(f"shown as {literal(after.name)}, was {literal(before.name)}")
    if renames[0] != renames[1]:
        structure.append("parameters are shown under other names")
    old = dict(_flatten_schema(before.parameters, "", renames[0]))
    new = dict(_flatten_schema(after.parameters, "", renames[1]))
    for change in _schema_changes(old, new):
        if isinstance(change, TextChange):
            texts.append(change)
        else:
            structure.append(change)
    if not texts and not structure:
        return None
    return ToolChange(tool=name, texts=tuple(texts), structure=tuple(structure))


def _schema_changes(
    old: dict[tuple[str, str], str], new: dict[tuple[str, str], str]
) -> Iterator[TextChange | str]:
    """The changes between two flattened schemas: a diff for prose, and a phrase for the rest."""
    added_or_removed = {path for path, keyword in old.keys() ^ new.keys() if not keyword}
    # Such a parameter is reported once, without its keywords and members.
    member_prefixes = tuple(path + mark for path in added_or_removed for mark in ".[")
    for entry in new | old:
        path, keyword = entry
        was, now = old.get(entry, ""), new.get(entry, "")
        if path.startswith(member_prefixes):
            continue
        if path in added_or_removed:
            if not keyword:
                yield f"{path} {'added' if entry in new else 'removed'}"
        elif was != now and keyword in _PROSE_KEYWORDS:
            where = (path or "(parameters)") + (" (title)" if keyword == "title" else "")
            yield TextChange(parameter=where, spans=word_diff(was, now))
        elif was != now:
            yield _phrase(f"{path}: {keyword}" if path else keyword, was, now)


def _phrase(what: str, was: str, now: str) -> str:
    was, now = shorten(was, 120), shorten(now, 120)
    if was and now:
        return f"{what} is {now}, was {was}"
    return f"{what} {now} added" if now else f"{what} {was} removed"


def _flatten_schema(
    schema: Any, path: str, names: dict[str, str]
) -> Iterator[tuple[tuple[str, str], str]]:
    """A schema as ((parameter path, keyword), text) entries. An empty keyword marks the path."""
    yield (path, ""), ""
    if not isinstance(schema, dict):
        yield (path, "schema"), _json_text(schema)
        return
    inner: dict[SchemaPath, Any] = dict(children(schema))
    nested = {step[0] for step in inner}
    for key, value in schema.items():
        if key in NAMED_SUBSCHEMAS and isinstance(value, dict):  # `children` skips true and false
            inner |= {(key, name): child for name, child in value.items()}
        elif key == "required" and isinstance(value, list):
            if value:
                yield (path, key), _json_text(sorted(names.get(str(n), str(n)) for n in value))
        elif key not in nested:
            yield (
                (path, key),
                value if key in _PROSE_KEYWORDS and isinstance(value, str) else _json_text(value),
            )
    for step, child in inner.items():
        shown = (names.get(part, part) if isinstance(part, str) else part for part in step[1:])
        head = () if step[0] == "properties" else step[:1]
        below = "[]" if step == ("items",) else "." + path_text((*head, *shown))
        yield from _flatten_schema(child, (path + below).removeprefix("."), names)


def _json_text(value: Any) -> str:
    return literal(value, sys.maxsize)
