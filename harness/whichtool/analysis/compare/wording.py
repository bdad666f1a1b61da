"""How the tools of two views differ: word by word in descriptions, in phrases elsewhere."""

import re
import sys
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, Literal

from whichtool.text import literal, shorten
from whichtool.types.comparison import Span, TextChange, ToolChange
from whichtool.types.tool import Tool, View

_CJK = "\u3040-\u30ff\u3400-\u9fff"
# Scripts without spaces are compared by character.
_WORD = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+(?:['’][^\W{_CJK}]+)*|\s+|.", re.DOTALL)
_LONGEST = 3000
"""Tokens above which difflib, quadratic at worst, may skip the commonest ones."""
_PROSE = ("description", "title")
_NAMED = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_DATA = ("enum", "const", "default", "examples", "example", "required", "dependentRequired")

Place = tuple[str, str]
"""A parameter's path, and a keyword of its schema. The empty keyword marks that it exists."""


def word_diff(before: str, after: str) -> tuple[Span, ...]:
    old, new = _WORD.findall(before), _WORD.findall(after)
    matcher = SequenceMatcher(str.isspace, old, new, autojunk=len(new) > _LONGEST)
    steps = matcher.get_opcodes()
    spans: list[Span] = []
    removed = added = ""
    for index, (tag, i, j, k, m) in enumerate(steps):
        was, now = "".join(old[i:j]), "".join(new[k:m])
        # A space that two edits happen to share would cut one phrase into confetti.
        if tag != "equal" or (was.isspace() and 0 < index < len(steps) - 1):
            removed, added = removed + was, added + now
        else:
            spans += [*_span("removed", removed), *_span("added", added), *_span("same", was)]
            removed = added = ""
    return (*spans, *_span("removed", removed), *_span("added", added))


def _span(kind: Literal["same", "removed", "added"], text: str) -> list[Span]:
    return [Span(kind=kind, text=text)] if text else []


def tool_changes(before: View, after: View) -> list[ToolChange]:
    """Tools are matched by the names that the suite uses."""
    old, new = ({v.written_name(tool.name): tool for tool in v.tools} for v in (before, after))
    changes = []
    for name in new | old:
        if name in old and name in new:
            renames = before.params.get(name, {}), after.params.get(name, {})
            if change := _changed(name, old[name], new[name], renames):
                changes.append(change)
        else:
            was, now = (side[name].description if name in side else "" for side in (old, new))
            texts = (TextChange(spans=word_diff(was, now)),) if was or now else ()
            changes.append(
                ToolChange(tool=name, status="added" if name in new else "removed", texts=texts)
            )
    return changes


def _changed(
    name: str, before: Tool, after: Tool, renames: tuple[dict[str, str], dict[str, str]]
) -> ToolChange | None:
    texts, structure = [], []
    if before.description != after.description:
        texts.append(TextChange(spans=word_diff(before.description, after.description)))
    if before.name != after.name:
        structure.append(f"shown as {literal(after.name)}, was {literal(before.name)}")
    if renames[0] != renames[1]:
        structure.append("parameters are shown under other names")
    old = dict(_facts(before.parameters, "", renames[0]))
    new = dict(_facts(after.parameters, "", renames[1]))
    one_sided = [
        path for path, key in new | old if not key and ((path, "") in old) != ((path, "") in new)
    ]
    for place in new | old:
        path, key = place
        if any(path.startswith((f"{gone}.", f"{gone}[")) for gone in one_sided):
            continue
        if path in one_sided:
            if not key:
                structure.append(f"{path} {'added' if place in new else 'removed'}")
            continue
        was, now = old.get(place, ""), new.get(place, "")
        if was == now:
            continue
        if key in _PROSE:
            where = (path or "(parameters)") + (" (title)" if key == "title" else "")
            texts.append(TextChange(parameter=where, spans=word_diff(was, now)))
        else:
            structure.append(_phrase(f"{path}: {key}" if path else key, was, now))
    if not texts and not structure:
        return None
    return ToolChange(tool=name, texts=tuple(texts), structure=tuple(structure))


def _phrase(what: str, was: str, now: str) -> str:
    was, now = shorten(was, 120), shorten(now, 120)
    if was and now:
        return f"{what} is {now}, was {was}"
    return f"{what} {now} added" if now else f"{what} {was} removed"


def _facts(schema: Any, path: str, names: dict[str, str]) -> Iterator[tuple[Place, str]]:
    """A schema flattened to text, so that two can be compared place by place."""
    yield (path, ""), ""
    if not isinstance(schema, dict):
        yield (path, "schema"), _json(schema)
        return
    dot = f"{path}." if path else ""
    for key, value in schema.items():
        if key in _PROSE and isinstance(value, str):
            yield (path, key), value
        elif key in _NAMED and isinstance(value, dict):
            prefix = dot if key == "properties" else f"{dot}{key}."
            for name, inner in value.items():
                yield from _facts(inner, f"{prefix}{names.get(name, name)}", names)
        elif key == "required" and isinstance(value, list):
            if value:
                yield (path, key), _json(sorted(names.get(str(n), str(n)) for n in value))
        elif key not in _DATA and isinstance(value, dict):
            yield from _facts(value, f"{path}[]" if key == "items" else dot + key, names)
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems") and isinstance(value, list):
            for index, inner in enumerate(value):
                yield from _facts(inner, f"{dot}{key}[{index}]", names)
        else:
            yield (path, key), _json(value)


def _json(value: Any) -> str:
    return literal(value, sys.maxsize)
