"""Finding the comments between a file's cases that could give a held-out case away."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from whichtool.comparison.quoting import quotes
from whichtool.types.suite import Case
from whichtool.util.editing import Editor, TextSpan
from whichtool.util.words import words

_MAX_HEADING_WORDS = 3
# Comment lines of equal indentation that follow each other, or one comment at the end of a line.
_COMMENT = re.compile(
    r"(?<![^\r\n])( *)#[^\r\n]*(?:(?:\r\n?|\n)\1#[^\r\n]*)*(?:\r\n?|\n)?|[ \t]+#[^\r\n]*"
)


class Comment(NamedTuple):
    start: int
    end: int
    lines: tuple[str, ...]
    case: int | None
    """The index of the case that it is written above, beside or inside."""


def comments_on(editor: Editor, held: Mapping[int, Case]) -> dict[int, list[Comment]]:
    """By a held-out case's index, the comments that are written at that case or that quote it."""
    found, others = defaultdict(list), []
    for comment in _comments_between_cases(editor):
        if comment.case is not None and comment.case in held:
            found[comment.case].append(comment)
        else:
            others.append(comment)
    all_text = "\n".join(map(_text, others))
    quoted = [index for index, case in held.items() if quotes(all_text, case)]
    for comment in others:
        if indexes := [index for index in quoted if quotes(_text(comment), held[index])]:
            found[indexes[0]].append(comment)
    return found


def without_comments(text: str, comments: list[Comment]) -> str:
    for comment in sorted(comments, key=lambda comment: -comment.start):
        text = text[: comment.start] + text[comment.end :]
    return text


def _text(comment: Comment) -> str:
    return " ".join(line.lstrip("# ") for line in comment.lines)


def _comments_between_cases(editor: Editor) -> Iterator[Comment]:
    text, members = editor.text, editor.root.members or {}
    key, sequence = members["cases"]
    items = sequence.items or []
    # In a block list, the rest of a case's last line already moves with the case.
    ends = [editor.end_of_line(item.end) if sequence.block else item.end for item in items]
    later_keys = [name.start for name, _ in members.values() if name.start > key.start]
    starts = [*(item.start for item in items), min(later_keys, default=len(text))]
    for index, (start, end) in enumerate(zip([key.end, *ends], starts, strict=True)):
        for match in _COMMENT.finditer(text, start, end):
            lines = tuple(line.strip() for line in match[0].splitlines())
            yield Comment(*match.span(), lines, _case_of(match, sequence, index))


def _case_of(comment: re.Match[str], sequence: TextSpan, following: int) -> int | None:
    """`following` is the index of the case after the comment."""
    items, indent = sequence.items or [], comment[1]
    previous = following - 1 if following else None
    after_dash = "-" in re.sub("#.*", "", comment.string[comment.pos : comment.start()])
    if sequence.block and after_dash:
        return following
    if indent is None:
        return previous
    if sequence.block and previous is not None and len(indent) >= items[previous].column:
        return previous
    rest = comment.string[comment.end() : comment.endpos]
    is_directly_above = following < len(items) and not re.match(r" *[\r\n]", rest)
    return following if is_directly_above and not _is_heading(comment[0]) else None


def _is_heading(text: str) -> bool:
    """A heading is for several cases. `log.jsonl:12`, which `import` writes, is for one."""
    return len(words(text)) <= _MAX_HEADING_WORDS and not re.search(r"\d", text)
