"""Moving cases from one file to another as text, so that they stay as they were typed.

Every new text is read back and compared with the data that it should hold, before any is saved.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from whichtool.features.split.comments import comments_on, without_comments
from whichtool.types.base import Json
from whichtool.types.suite import Case
from whichtool.util.document import Document, parse_document, plain_scalar
from whichtool.util.editing import EditableFile, Editor, TextSpan
from whichtool.util.errors import InputError, Problem
from whichtool.util.yaml_writer import dump_yaml, one_line_yaml

_WARNING = """\
Held-out cases. If you edit the tools or prompts, do not read this file.
`whichtool compare --held-out` tests them without showing them."""


class MovedCase(NamedTuple):
    data: Json
    text: str
    """YAML that has no alias, and whose first line starts in column 0."""
    comments: tuple[str, ...] = ()
    """The lines to write above it."""


class _Alias(NamedTuple):
    start: int
    end: int
    anchor_start: int
    value: str


@dataclass(frozen=True)
class CaseFile:
    """A suite or a held-out file."""

    file: EditableFile
    text: str

    @classmethod
    def read(cls, path: Path) -> "CaseFile":
        file = EditableFile.read(path)
        return cls(file, file.text)

    @cached_property
    def doc(self) -> Document:
        return parse_document(self.text, str(self.file.path))

    def anchor_holders(self) -> set[int]:
        """The indexes of the cases that define an anchor which is used outside them."""
        items = self._editor()[1].items or []
        return {
            index
            for alias in self._aliases
            for index, item in enumerate(items)
            if _holds(item, alias.anchor_start) and not _holds(item, alias.start)
        }

    def cases(self, indexes: Mapping[int, Case]) -> list[MovedCase]:
        editor, sequence = self._editor()
        data = [self.doc.data["cases"][index] for index in indexes]
        if editor.is_json:
            return [MovedCase(case, one_line_yaml(case)) for case in data]
        moved, comments = [], comments_on(editor, indexes)
        for case, index in zip(data, indexes, strict=True):
            item = (sequence.items or [])[index]
            end = editor.end_of_line(item.end) if sequence.block else item.end
            text = self.text[item.start : end]
            for alias in reversed([alias for alias in self._aliases if _holds(item, alias.start)]):
                text = (
                    text[: alias.start - item.start] + alias.value + text[alias.end - item.start :]
                )
            text = re.sub(rf"(\r\n?|\n) {{0,{item.column}}}", "\n", text)
            lines = tuple(line for comment in comments.get(index, ()) for line in comment.lines)
            moved.append(MovedCase(case, text, lines))
        return moved

    def with_ids(self, ids: dict[int, str]) -> "CaseFile":
        editor, sequence = self._editor()
        for index, case_id in ids.items():
            editor.set((sequence.items or [])[index], "id", case_id)
        return CaseFile(self.file, editor.result())

    def text_without(self, indexes: Mapping[int, Case], held_out: str) -> str:
        """The suite's text without these cases and their comments, and naming their new file."""
        comments = comments_on(self._editor()[0], indexes).values()
        text = without_comments(self.text, [comment for found in comments for comment in found])
        editor, sequence = CaseFile(self.file, text)._editor()
        editor.set(editor.root, "held_out", held_out)
        editor.remove_items(sequence, indexes)
        kept = [case for i, case in enumerate(self.doc.data["cases"]) if i not in indexes]
        expected = self.doc.data | {"held_out": held_out, "cases": kept}
        return _checked(editor.result(), expected, self.file.path)

    def text_with(self, cases: Sequence[MovedCase]) -> str:
        editor, sequence = self._editor()
        for case in cases:
            if sequence.block:
                editor.append_text(sequence, case.text, case.comments)
            else:
                editor.append(sequence, case.data)
        joined = [*self.doc.data["cases"], *(case.data for case in cases)]
        return _checked(editor.result(), self.doc.data | {"cases": joined}, self.file.path)

    def _editor(self) -> tuple[Editor, TextSpan]:
        """A new editor of the text, and the span of its list of cases."""
        try:
            editor = Editor(self.text)
        except yaml.YAMLError:
            raise _cannot_move(self.file.path) from None
        _, sequence = (editor.root.members or {}).get("cases", (None, None))
        if sequence is None or not sequence.items:
            raise _cannot_move(self.file.path)
        return editor, sequence

    @cached_property
    def _aliases(self) -> list[_Alias]:
        return [] if self._editor()[0].is_json else _find_aliases(self.text)


def held_out_text(cases: Sequence[MovedCase], held_out_id: str, path: Path) -> str:
    header = {"version": 1, "held_out_id": held_out_id}
    data = header | {"cases": [case.data for case in cases]}
    if path.suffix.lower() == ".json":
        return json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    lines = ["cases:"]
    for case in cases:
        lines += [*case.comments, "- " + re.sub(r"\n(?=.)", "\n    ", case.text)]
    text = dump_yaml(header, _WARNING) + "\n  ".join(lines) + "\n"
    return _checked(text, data, path)


def _holds(span: TextSpan, position: int) -> bool:
    return span.start <= position < span.end


def _find_aliases(text: str) -> list[_Alias]:
    """Each alias, with its value on one line. A value such as `1.10` keeps its spelling."""
    events: Iterator[Any] = yaml.parse(text, Loader=yaml.CSafeLoader)
    anchors: dict[str, tuple[int, str]] = {}
    aliases = []

    def one_line(event: Any) -> str:
        start, end, anchor = event.start_mark.index, event.end_mark.index, event.anchor
        if isinstance(event, yaml.AliasEvent):
            aliases.append(_Alias(start, end, *anchors[anchor]))
            return aliases[-1].value
        if isinstance(event, yaml.ScalarEvent):
            is_text = plain_scalar(event.value) == event.value != "<<"
            quoted = is_text or event.style or event.tag
            value = json.dumps(event.value, ensure_ascii=False) if quoted else event.value or "null"
        else:
            parts = []
            while not isinstance(inner := next(events), yaml.CollectionEndEvent):
                parts.append(one_line(inner))
            if isinstance(event, yaml.SequenceStartEvent):
                value = f"[{', '.join(parts)}]"
            else:
                value = "{" + ", ".join(map("{}: {}".format, parts[::2], parts[1::2])) + "}"
        if anchor:
            anchors[anchor] = start, value
        return value

    one_line(next(event for event in events if isinstance(event, yaml.MappingStartEvent)))
    return aliases


def _checked(text: str, expected: Json, path: Path) -> str:
    try:
        doc = parse_document(text, str(path))
    except InputError:
        raise _cannot_move(path) from None
    if doc.problems or doc.data != expected:
        raise _cannot_move(path)
    return text


def _cannot_move(path: Path) -> InputError:
    message = (
        "the cases cannot be moved exactly as they are, so no file was changed. Write `cases:` as "
        "a plain YAML list, or as JSON without comments."
    )
    return InputError(Problem(message, str(path)))
