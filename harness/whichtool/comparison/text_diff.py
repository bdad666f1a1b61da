"""How prompts, tools and settings differ: word by word in prose, in phrases elsewhere."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any, Literal

from whichtool.comparison.types import Prompt, PromptChange, Span, TextChange, ToolChange
from whichtool.schemas.walk import BY_NAME, Path, children, path_text
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.types.view import View
from whichtool.util.text import literal, shorten

_CJK = "\u3040-\u30ff\u3400-\u9fff"
# Scripts without spaces are compared by character.
_WORD = re.compile(rf"[{_CJK}]|[^\W{_CJK}]+(?:['’][^\W{_CJK}]+)*|\s+|.", re.DOTALL)
_LONGEST = 3000
"""Tokens above which difflib, quadratic at worst, may skip the commonest ones."""
_PROSE = ("description", "title")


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


def prompt_of(view: View, case: Case) -> Prompt:
    return Prompt(system=view.prompt_for(case), instructions=view.instructions)


def prompt_changes(sent: Iterable[tuple[str, Prompt, Prompt]]) -> list[PromptChange]:
    """From each case's id and its prompts before and after. The most widely sent edit first."""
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
    for fact in new | old:
        path, key = fact
        if any(path.startswith((f"{gone}.", f"{gone}[")) for gone in one_sided):
            continue
        if path in one_sided:
            if not key:
                structure.append(f"{path} {'added' if fact in new else 'removed'}")
            continue
        was, now = old.get(fact, ""), new.get(fact, "")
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


def _facts(schema: Any, path: str, names: dict[str, str]) -> Iterator[tuple[tuple[str, str], str]]:
    """A schema as text by parameter path and keyword. The empty keyword says that a path exists."""
    yield (path, ""), ""
    if not isinstance(schema, dict):
        yield (path, "schema"), _json(schema)
        return
    inner: dict[Path, Any] = dict(children(schema))
    nested = {step[0] for step in inner}
    for key, value in schema.items():
        if key in BY_NAME and isinstance(value, dict):  # `children` skips true and false
            inner |= {(key, name): child for name, child in value.items()}
        elif key == "required" and isinstance(value, list):
            if value:
                yield (path, key), _json(sorted(names.get(str(n), str(n)) for n in value))
        elif key not in nested:
            yield (path, key), value if key in _PROSE and isinstance(value, str) else _json(value)
    for step, child in inner.items():
        shown = (names.get(part, part) if isinstance(part, str) else part for part in step[1:])
        head = () if step[0] == "properties" else step[:1]
        below = "[]" if step == ("items",) else "." + path_text((*head, *shown))
        yield from _facts(child, (path + below).removeprefix("."), names)


def _json(value: Any) -> str:
    return literal(value, sys.maxsize)
