"""Changing values in a YAML or JSON file, and no other character.

Libraries that write a whole document again also respell what they were not asked to touch. So
the parser only says where each value lies, and the text is cut there.
"""

import codecs
import json
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from whichtool.util.errors import InputError, Problem
from whichtool.util.reading import decode, read_bytes
from whichtool.util.writing import check_writable, one_line_yaml, replacing

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# What JSON allows and YAML does not: tabs, raw controls and escaped surrogate pairs.
_NOT_YAML = re.compile(r"[\t\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?<=\\u)[dD]")
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


@dataclass
class Span:
    """Where a value lies in the text. An alias has no items or members."""

    start: int
    end: int
    column: int
    anchor: str | None = None
    block: bool = False
    """Laid out by indentation, as a block mapping or list or a `|` text is."""
    items: list["Span"] | None = None
    members: dict[str, tuple["Span", "Span"]] | None = None
    """By name, the key and the value."""

    def leaves(self) -> Iterator["Span"]:
        inner = self.items or [span for pair in (self.members or {}).values() for span in pair]
        yield from (leaf for span in inner for leaf in span.leaves()) if inner else [self]


@dataclass
class Editor:
    """Collects changes to a text. They must not overlap."""

    text: str
    root: Span = field(init=False)
    _cuts: list[tuple[int, int, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._is_json = self.text.lstrip().startswith("{") and _is_json(self.text)
        self._newline = found[0] if (found := re.search(r"\r\n?|\n", self.text)) else "\n"
        text = self.text
        if self._is_json:
            text = _NOT_YAML.sub(lambda odd: " " if odd[0] == "\t" else "0", text)
        events = yaml.parse(text, Loader=yaml.CSafeLoader)
        starts = (event for event in events if isinstance(event, yaml.MappingStartEvent))
        self.root = self._span(next(starts), events)

    def _span(self, event: Any, events: Iterator[Any]) -> Span:
        start, anchor = event.start_mark, event.anchor
        span = Span(start.index, event.end_mark.index, start.column)
        if isinstance(event, yaml.AliasEvent):
            return span
        span.anchor = anchor
        if isinstance(event, yaml.ScalarEvent):
            span.block = event.style in ("|", ">")
            span.end = span.start + len(self.text[span.start : span.end].rstrip(" \t\r\n"))
            return span
        inner, names = [], []
        while not isinstance(each := next(events), yaml.CollectionEndEvent):
            names.append(getattr(each, "value", ""))
            inner.append(self._span(each, events))
        span.block = not event.flow_style
        closing: Any = each.end_mark
        span.end = inner[-1].end if span.block else closing.index
        if isinstance(event, yaml.SequenceStartEvent):
            span.items = inner
        else:
            pairs = zip(inner[::2], inner[1::2], strict=True)
            span.members = dict(zip(names[::2], pairs, strict=True))
        return span

    def result(self) -> str:
        parts, at = [], 0
        for start, end, text in sorted(self._cuts, key=lambda cut: cut[:2]):
            parts += [self.text[at:start], text]
            at = end
        return "".join(parts) + self.text[at:]

    def _written(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=False) if self._is_json else one_line_yaml(value)

    def _line(self, column: int) -> str:
        return self._newline + " " * column

    def _end_of_line(self, at: int) -> int:
        found = _REST_OF_LINE.match(self.text, at)
        return found.end() if found else at

    def _comments(self, start: int, value: Span) -> list[str]:
        leaves = list(value.leaves())
        starts, ends = (
            (start, *(leaf.end for leaf in leaves)),
            (*(x.start for x in leaves), value.end),
        )
        gaps = (self.text[a:b] for a, b in zip(starts, ends, strict=True))
        return [comment for gap in gaps for comment in _COMMENT.findall(gap)]

    def set(self, holder: Span, key: str, value: Any, replaces: str | None = None) -> None:
        """Give a mapping this key, in place of `replaces`. Comments in the old value stay."""
        members = holder.members or {}
        text = self._written(value)
        if (old := members.get(replaces or key)) is None:
            self._insert(holder, f"{self._written(key)}: {text}")
            return
        name, span = old
        text = f"&{span.anchor} {text}" if span.anchor else text
        comments = self._comments(name.end, span)
        # In a flow mapping too, a comment may stand on a line of its own before a key.
        kept = "".join(comment + self._line(name.column) for comment in comments)
        label = self._written(key) if replaces else self.text[name.start : name.end]
        self._cuts.append((name.start, span.end, f"{kept}{label}: {text}"))

    def _insert(self, holder: Span, pair: str) -> None:
        """Before the last key, where no comment or text of several lines is in the way."""
        if not holder.members:
            self._cuts.append((holder.end - 1, holder.end - 1, pair))
            return
        name = list(holder.members.values())[-1][0]
        after = self._line(name.column) if holder.block else ", "
        self._cuts.append((name.start, name.start, pair + after))

    def remove(self, holder: Span, key: str) -> None:
        """From a mapping that has other keys too."""
        pairs = list((holder.members or {}).values())
        index = list(holder.members or {}).index(key)
        name, value = pairs[index]
        if index + 1 < len(pairs):
            end = pairs[index + 1][0].start
            comments = self._comments(name.end, value) + _COMMENT.findall(
                self.text[value.end : end]
            )
            kept = "".join(comment + self._line(name.column) for comment in comments)
            self._cuts.append((name.start, end, kept))
        else:
            start = pairs[index - 1][1].end
            comments = _COMMENT.findall(self.text[start : name.start])
            comments += self._comments(name.end, value)
            kept = "".join(self._line(name.column) + comment for comment in comments)
            # A bracket or a comment may follow on the old value's line.
            follows = self.text[value.end : self._end_of_line(value.end)].strip()
            ending = (
                self._line(name.column) if follows and (kept or pairs[index - 1][1].block) else ""
            )
            self._cuts.append((start, value.end, kept + ending))

    def append(self, sequence: Span, value: Any) -> None:
        """To a list that has items."""
        items = sequence.items or []
        if not sequence.block:
            self._cuts.append((items[-1].end, items[-1].end, f", {self._written(value)}"))
            return
        lead = _COMMENT.sub(lambda c: " " * len(c[0]), self.text[sequence.start : items[0].start])
        dash = sequence.start + lead.rindex("-")
        column = dash - max(self.text.rfind("\n", 0, dash), self.text.rfind("\r", 0, dash)) - 1
        end = self._end_of_line(sequence.end)
        self._cuts.append((end, end, f"{self._line(column)}- {self._written(value)}"))

    def pair_with(self, holder: Span, key: str, new_key: str, value: Any) -> None:
        """`key: OLD` becomes `new_key: [OLD, value]`, with OLD as it is written."""
        name, old = (holder.members or {})[key]
        self._cuts.append((name.start, name.end, self._written(new_key)))
        if not old.block:
            self._cuts.append((old.start, old.start, "["))
            self._cuts.append((old.end, old.end, f", {self._written(value)}]"))
            return
        colon, end = self.text.index(":", name.end) + 1, self._end_of_line(old.end)
        gap = self.text[colon : old.start]
        if old.anchor or not gap.strip(" "):  # the value starts on the key's line
            dash, shift, gap = name.column + 2, 4, gap.rstrip(" ")
        else:
            dash = max(old.column, name.column + 2)
            shift, gap = dash + 2 - old.column, gap.rstrip()
        body = re.sub(r"(\r\n?|\n)(?=[^\r\n])", rf"\1{' ' * shift}", self.text[old.start : end])
        item = f"{self._line(dash)}- "
        self._cuts.append((colon, end, f"{gap.rstrip()}{item}{body}{item}{self._written(value)}"))


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


@dataclass(frozen=True)
class Opened:
    """A file, to be written back in the encoding that it has."""

    path: Path
    data: bytes

    @classmethod
    def at(cls, path: Path) -> "Opened":
        return cls(path, read_bytes(path))

    @property
    def text(self) -> str:
        return decode(self.data, str(self.path))

    def save(self, text: str) -> "Opened":
        mark = next((mark for mark in _MARKS if self.data.startswith(mark)), b"")
        data = mark + text.encode(_MARKS.get(mark) or json.detect_encoding(self.data))
        check_writable(self.path)
        with replacing(self.path) as draft:
            draft.write_bytes(data)
            shutil.copymode(self.path, draft)
            if read_bytes(self.path) != self.data:
                message = "was saved by another program just now, and is left as it is. Try again."
                raise InputError(Problem(message, str(self.path)))
        return Opened(self.path, data)
