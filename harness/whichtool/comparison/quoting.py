"""Finding the cases whose question an edit copies into what the model reads.

Such a case shows only that the model can follow an example of that very case. Letter case and
punctuation are ignored. A text quotes a question if it has any of these:

- the question's words, with any other values in place of its own;
- nearly all of a long question's words, in order;
- a run of eight of its words.

Ordinary descriptions share short phrases with questions, so those need more. Under five words, what
replaces a value must look like a value. A question of under four words must stand by itself.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from whichtool.scoring.matchers import nested_values
from whichtool.types.suite import Case
from whichtool.types.view import View
from whichtool.util.words import STOP_WORDS, UNSPACED, words

_MIN_VERBATIM = 4
_MIN_WITH_ANY_VALUE = 5
_MIN_RUN = 8
_MAX_VALUE_WORDS = 4
_UNSPACED = re.compile(f"[{UNSPACED}]")
_VALUE_MARK = re.compile(r"""\d|\w[@/_]\w|^\W*["'“‘`<{\[]""")
_QUOTATION = re.compile(r"""["“”«»「」`]|(?<!\w)['‘]|['’](?!\w)|\n""")


class _Word(NamedTuple):
    text: str
    looks_like_value: bool


class _Value(NamedTuple):
    """The words of a value in a question, such as a name or a number."""

    words: tuple[str, ...]


def _split(text: str) -> list[_Word]:
    """A value has a digit, a quotation mark or bracket, or a capital letter within a sentence."""
    chunks, found, starts_sentence = text.split(), [], True
    capitals_tell = 2 * sum(chunk[0].isupper() for chunk in chunks[1:]) <= len(chunks)
    for chunk in chunks:
        is_name = capitals_tell and not starts_sentence and chunk[0].isupper()
        is_value = is_name or bool(_VALUE_MARK.search(chunk))
        for word in words(chunk):
            is_plain = word in STOP_WORDS or _UNSPACED.match(word)
            found.append(_Word(word, is_value and not is_plain))
        starts_sentence = chunk[-1] in ".!?"
    return found


class _Text:
    """Text that a model reads, indexed for finding questions in it."""

    def __init__(self, text: str) -> None:
        self.words = [word for line in text.splitlines() for word in _split(line)]
        self.plain = tuple(word.text for word in self.words)
        self.quotations = {tuple(words(part)) for part in _QUOTATION.split(text)}
        self.positions: dict[str, list[int]] = defaultdict(list)
        for position, word in enumerate(self.plain):
            self.positions[word].append(position)

    def places(self, word: str) -> Sequence[int]:
        return self.positions.get(word, ())

    def has_phrase(self, phrase: tuple[str, ...]) -> bool:
        offset = min(range(len(phrase)), key=lambda index: len(self.places(phrase[index])))
        starts = (position - offset for position in self.places(phrase[offset]))
        return any(self.plain[start : start + len(phrase)] == phrase for start in starts)


_indexed = lru_cache(maxsize=64)(_Text)


def quoted_cases(
    before: View, after: View, cases: Sequence[Case], old_cases: Sequence[Case] | None = None
) -> set[str]:
    """The ids of the cases that the view after quotes, and the view before did not.

    `old_cases` are the same cases in the run before, where their prompts may be others.
    """
    old_tools, new_tools = _tool_texts(before), _tool_texts(after)
    edited = [name for name, text in new_tools.items() if text != old_tools.get(name)]
    old_text, new_text = (
        "\n".join(tools.get(name, "") for name in edited) for tools in (old_tools, new_tools)
    )

    def is_quoted(old_case: Case, case: Case) -> bool:
        edits = (old_text, new_text), (before.system_for(old_case), after.system_for(case))
        return any(old != new and quotes(new, case) and not quotes(old, case) for old, new in edits)

    pairs = zip(old_cases or cases, cases, strict=True)
    return {case.id for old_case, case in pairs if is_quoted(old_case, case)}


def _tool_texts(view: View) -> dict[str, str]:
    """By tool, its description and every text in its schema, such as examples."""
    distractors = {tool.name for tool in view.distractors}
    return {
        name: "\n".join([tool.description, *_strings(tool.parameters)])
        for tool in view.tools
        if (name := view.written_name(tool.name)) not in distractors
    }


def _strings(data: object) -> Iterator[str]:
    return (value for value in nested_values(data) if isinstance(value, str))


def quotes(text: str, case: Case) -> bool:
    """Whether the text quotes the case's question, or the request that a short reply continues."""
    messages = [m.content for m in case.history if m.role == "user"] + [case.question]
    is_reply = len(words(case.question)) < _MIN_VERBATIM
    values = [
        words(str(value))
        for value in nested_values([call.args for answer in case.expect for call in answer])
        if isinstance(value, str | int | float)
    ]
    return any(_quotes(_indexed(text), asked, values) for asked in messages[-1 - is_reply :])


def _quotes(text: _Text, question: str, values: Sequence[list[str]]) -> bool:
    asked = _split(question)
    plain = tuple(word.text for word in asked)
    # In a script without spaces each character is counted, and a word has about two.
    scale = 2 if 2 * sum(bool(_UNSPACED.match(word)) for word in plain) > len(plain) else 1
    if len(plain) < 2:
        return False
    if plain in text.quotations:
        return True
    run = min(len(plain), _MIN_RUN * scale)
    if run >= _MIN_VERBATIM * scale and any(
        text.has_phrase(plain[start : start + run]) for start in range(len(plain) - run + 1)
    ):
        return True
    pattern = _with_values(asked, values)
    fixed = [part for part in pattern if isinstance(part, str)]
    size = len(fixed) // scale
    if size < 2 or (len(fixed) == len(pattern) and size < _MIN_VERBATIM):
        return False
    allowed_edits = (size - 2) // 4
    # With so few edits, one of these words must be in any match.
    anchors = sorted(fixed, key=lambda word: len(text.places(word)))[: allowed_edits + 1]
    reach = len(plain) + allowed_edits + _MAX_VALUE_WORDS * (len(pattern) - len(fixed))
    for position in {position for word in anchors for position in text.places(word)}:
        nearby = text.words[max(0, position - reach) : position + reach]
        present = {word.text for word in nearby}
        if sum(word not in present for word in fixed) <= allowed_edits and (
            _edit_distance(pattern, nearby, size >= _MIN_WITH_ANY_VALUE) <= allowed_edits
        ):
            return True
    return False


def _with_values(asked: Sequence[_Word], values: Sequence[list[str]]) -> list[str | _Value]:
    """The question's words, with each expected value, name or number as one part."""
    plain = [word.text for word in asked]
    in_value = {index for index, word in enumerate(asked) if word.looks_like_value}
    for value in values:
        for start in range(len(plain)):
            if plain[start : start + len(value)] == value:
                in_value.update(range(start, start + len(value)))
    pattern: list[str | _Value] = []
    for index, word in enumerate(plain):
        if index not in in_value:
            pattern.append(word)
        elif pattern and isinstance(pattern[-1], _Value):
            pattern[-1] = _Value((*pattern[-1].words, word))
        else:
            pattern.append(_Value((word,)))
    return pattern


def _edit_distance(pattern: Sequence[str | _Value], text: Sequence[_Word], any_value: bool) -> int:
    """The fewest edits of whole words by which the pattern occurs in the text (Sellers, 1980)."""

    def can_start(value: _Value, word: _Word) -> bool:
        is_any = (any_value or _UNSPACED.match(word.text)) and word.text not in STOP_WORDS
        return bool(is_any) or word.looks_like_value or word.text == value.words[0]

    previous = [0] * (len(text) + 1)
    for part in pattern:
        row = [previous[0] + 1]
        for end, word in enumerate(text, 1):
            costs = [previous[end] + 1, row[-1] + 1, previous[end - 1] + (part != word.text)]
            if isinstance(part, _Value):
                starts = range(max(0, end - len(part.words) - _MAX_VALUE_WORDS), end)
                costs += (previous[start] for start in starts if can_start(part, text[start]))
            row.append(min(costs))
        previous = row
    return min(previous)
