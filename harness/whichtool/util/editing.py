"""Changes values in a YAML or JSON file, and leaves every other character as it is.

Libraries that rewrite a whole document also reformat parts that they were not asked to change. So
the parser is used only to find where each value is, and the text is edited at those positions.
"""

import codecs
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from whichtool.util.errors import InputError, Problem
from whichtool.util.files import atomic_replace, check_writable, decode_text, read_bytes
from whichtool.util.yaml_writer import one_line_yaml

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
# JSON allows these and YAML does not: tabs, raw control characters and escaped surrogate pairs.
_NOT_YAML = re.compile(r"[\t\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|(?<=\\u)[dD]")
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_LINE_BREAKS = re.compile(r"[\r\n]+")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


@dataclass
class TextSpan:
    """The position of a value in the text. An alias has neither items nor members."""

    start: int
    end: int
    column: int
    anchor: str | None = None
    block: bool = False
    """Whether the value is laid out by indentation: a block mapping, a block list or `|` text."""
    items: list["TextSpan"] | None = None
    members: dict[str, tuple["TextSpan", "TextSpan"]] | None = None
    """For a mapping, the spans of each key and its value, under the key's name."""

    def leaves(self) -> Iterator["TextSpan"]:
        inner = self.items or [span for pair in (self.members or {}).values() for span in pair]
        yield from (leaf for span in inner for leaf in span.leaves()) if inner else [self]


@dataclass
class Editor:
    """Collects edits to a text, which must not overlap. `result` applies them."""

    text: str
    root: TextSpan = field(init=False)
    _edits: list[tuple[int, int, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.is_json = self.text.lstrip().startswith("{") and _is_json(self.text)
        self._newline = found[0] if (found := _LINE_BREAK.search(self.text)) else "\n"
        text = self.text
        if self.is_json:
            text = _NOT_YAML.sub(lambda match: " " if match[0] == "\t" else "0", text)
        events = yaml.parse(text, Loader=yaml.CSafeLoader)
        starts = (event for event in events if isinstance(event, yaml.MappingStartEvent))
        self.root = self._span(next(starts), events)

    def _span(self, event: Any, events: Iterator[Any]) -> TextSpan:
        start, anchor = event.start_mark, event.anchor
        span = TextSpan(start.index, event.end_mark.index, start.column)
        if isinstance(event, yaml.AliasEvent):
            return span
        span.anchor = anchor
        if isinstance(event, yaml.ScalarEvent):
            span.block = event.style in ("|", ">")
            span.end = span.start + len(self.text[span.start : span.end].rstrip(" \t\r\n"))
            return span
        inner, names = [], []
        while not isinstance(inner_event := next(events), yaml.CollectionEndEvent):
            names.append(getattr(inner_event, "value", ""))
            inner.append(self._span(inner_event, events))
        span.block = not event.flow_style
        closing: Any = inner_event.end_mark
        span.end = inner[-1].end if span.block else closing.index
        if isinstance(event, yaml.SequenceStartEvent):
            span.items = inner
        else:
            pairs = zip(inner[::2], inner[1::2], strict=True)
            span.members = dict(zip(names[::2], pairs, strict=True))
        return span

    def result(self) -> str:
        parts, position = [], 0
        for start, end, text in sorted(self._edits, key=lambda edit: edit[:2]):
            parts += [self.text[position:start], text]
            position = end
        return "".join(parts) + self.text[position:]

    def _serialize(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=False) if self.is_json else one_line_yaml(value)

    def _new_line(self, column: int) -> str:
        return self._newline + " " * column

    def end_of_line(self, position: int) -> int:
        found = _REST_OF_LINE.match(self.text, position)
        return found.end() if found else position

    def _comments(self, start: int, value: TextSpan) -> list[str]:
        """Return the comments between `start` and the end of the value."""
        leaves = list(value.leaves())
        gap_starts = (start, *(leaf.end for leaf in leaves))
        gap_ends = (*(leaf.start for leaf in leaves), value.end)
        gaps = (self.text[begin:end] for begin, end in zip(gap_starts, gap_ends, strict=True))
        return [comment for gap in gaps for comment in _COMMENT.findall(gap)]

    def set(self, parent: TextSpan, key: str, value: Any, replaces: str | None = None) -> None:
        """Set a key of a mapping, in place of the key `replaces` if that is given.

        Comments inside the old value are kept.
        """
        members = parent.members or {}
        text = self._serialize(value)
        if (old := members.get(replaces or key)) is None:
            self._insert(parent, f"{self._serialize(key)}: {text}")
            return
        name, span = old
        text = f"&{span.anchor} {text}" if span.anchor else text
        comments = self._comments(name.end, span)
        # In a flow mapping too, a comment may stand on a line of its own before a key.
        kept = "".join(comment + self._new_line(name.column) for comment in comments)
        label = self._serialize(key) if replaces else self.text[name.start : name.end]
        self._edits.append((name.start, span.end, f"{kept}{label}: {text}"))

    def _insert(self, parent: TextSpan, pair: str) -> None:
        """Insert a pair before the last key, where no comment or multi-line text is in the way."""
        if not parent.members:
            self._edits.append((parent.end - 1, parent.end - 1, pair))
            return
        name = list(parent.members.values())[-1][0]
        after = self._new_line(name.column) if parent.block else ", "
        self._edits.append((name.start, name.start, pair + after))

    def remove(self, parent: TextSpan, key: str) -> None:
        """Remove a key from a mapping that also has other keys."""
        pairs = list((parent.members or {}).values())
        index = list(parent.members or {}).index(key)
        name, value = pairs[index]
        if index + 1 < len(pairs):
            end = pairs[index + 1][0].start
            comments = self._comments(name.end, value) + _COMMENT.findall(
                self.text[value.end : end]
            )
            kept = "".join(comment + self._new_line(name.column) for comment in comments)
            self._edits.append((name.start, end, kept))
        else:
            start = pairs[index - 1][1].end
            comments = _COMMENT.findall(self.text[start : name.start])
            comments += self._comments(name.end, value)
            kept = "".join(self._new_line(name.column) + comment for comment in comments)
            # A bracket or a comment may follow on the old value's line.
            follows = self.text[value.end : self.end_of_line(value.end)].strip()
            ending = (
                self._new_line(name.column)
                if follows and (kept or pairs[index - 1][1].block)
                else ""
            )
            self._edits.append((start, value.end, kept + ending))

    def append(self, sequence: TextSpan, value: Any) -> None:
        """Append a value to a list that is not empty."""
        items = sequence.items or []
        if not sequence.block:
            self._edits.append((items[-1].end, items[-1].end, f", {self._serialize(value)}"))
            return
        self.append_text(sequence, self._serialize(value))

    def append_text(self, sequence: TextSpan, text: str, comments: Collection[str] = ()) -> None:
        """Append YAML text, whose first line starts in column 0, to a block list."""
        dash = self._dash(sequence, 0)
        column, end = dash - self._start_of_line(dash), self.end_of_line(sequence.end)
        indented = re.sub(r"\n(?=.)", "\n" + " " * (column + 2), text).replace("\n", self._newline)
        lines = (self._new_line(column) + line for line in (*comments, f"- {indented}"))
        self._edits.append((end, end, "".join(lines)))

    def remove_items(self, sequence: TextSpan, indexes: Collection[int]) -> None:
        """Remove some, but not all, of a list's items. The comments between items are kept."""
        items = sequence.items or []
        last_kept = max(index for index in range(len(items)) if index not in indexes)
        for index in indexes:
            item = items[index]
            if sequence.block:
                start = self._start_of_line(self._dash(sequence, index))
                gap, end = self.text[start : item.start], self.end_of_line(item.end)
                # Blank lines between items are removed on one side, so that they do not pile up.
                is_spaced = self.text.endswith(self._newline * 2, 0, start)
                breaks = (_LINE_BREAKS if is_spaced else _LINE_BREAK).match(self.text, end)
                end, column = breaks.end() if breaks else end, 0
            elif index < last_kept:
                start, end, column = item.start, items[index + 1].start, item.column
                gap = self.text[item.end : end]
            else:
                start, end, column = items[index - 1].end, item.end, item.column
                gap = self.text[start : item.start]
            kept = (f" {comment}{self._new_line(column)}" for comment in _COMMENT.findall(gap))
            self._edits.append((start, end, "".join(kept)))

    def _dash(self, sequence: TextSpan, index: int) -> int:
        """The position of the dash before an item of a block list."""
        items = sequence.items or []
        start = items[index - 1].end if index else sequence.start
        lead = self.text[start : items[index].start]
        return start + _COMMENT.sub(lambda comment: " " * len(comment[0]), lead).rindex("-")

    def _start_of_line(self, position: int) -> int:
        return (
            max(self.text.rfind("\n", 0, position), self.text.rfind(self._newline[-1], 0, position))
            + 1
        )

    def wrap_in_list(self, parent: TextSpan, key: str, new_key: str, value: Any) -> None:
        """Turn `key: OLD` into `new_key: [OLD, value]`, keeping OLD as it is written."""
        name, old = (parent.members or {})[key]
        self._edits.append((name.start, name.end, self._serialize(new_key)))
        if not old.block:
            self._edits.append((old.start, old.start, "["))
            self._edits.append((old.end, old.end, f", {self._serialize(value)}]"))
            return
        colon, end = self.text.index(":", name.end) + 1, self.end_of_line(old.end)
        gap = self.text[colon : old.start]
        if old.anchor or not gap.strip(" "):  # The value starts on the key's line.
            dash, shift, gap = name.column + 2, 4, gap.rstrip(" ")
        else:
            dash = max(old.column, name.column + 2)
            shift, gap = dash + 2 - old.column, gap.rstrip()
        body = re.sub(r"(\r\n?|\n)(?=[^\r\n])", rf"\1{' ' * shift}", self.text[old.start : end])
        item = f"{self._new_line(dash)}- "
        self._edits.append(
            (colon, end, f"{gap.rstrip()}{item}{body}{item}{self._serialize(value)}")
        )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


@dataclass(frozen=True)
class EditableFile:
    """A file's contents, which can be saved again in the file's original encoding."""

    path: Path
    data: bytes

    @classmethod
    def read(cls, path: Path) -> "EditableFile":
        return cls(path, read_bytes(path))

    @property
    def text(self) -> str:
        return decode_text(self.data, str(self.path))

    def save(self, text: str) -> "EditableFile":
        mark = next((mark for mark in _BYTE_ORDER_MARKS if self.data.startswith(mark)), b"")
        data = mark + text.encode(_BYTE_ORDER_MARKS.get(mark) or json.detect_encoding(self.data))
        check_writable(self.path)
        with atomic_replace(self.path) as draft:
            draft.write_bytes(data)
            if read_bytes(self.path) != self.data:
                message = (
                    "was just changed by another program, so it was not overwritten. Try again."
                )
                raise InputError(Problem(message, str(self.path)))
        return EditableFile(self.path, data)
