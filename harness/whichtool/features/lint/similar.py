"""Tools whose descriptions are nearly the same, with nothing to tell them apart.

Two tools can be told apart when one mentions the other, when one undoes the other (star, unstar),
or when each description repeats a word of its own name that the other tool never uses (list_tags,
list_branches). If they require different arguments, one such word is enough.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whichtool.features.lint.meanings import meanings, name_meanings
from whichtool.types.tool import Tool

_ALIKE = 0.6
"""The share of their words that two descriptions have in common."""
_ALIKE_WITHOUT_NAMES = 0.8
"""The same, where the names cannot help because they are in another language than the text."""


class _Text(NamedTuple):
    tool: Tool
    name: frozenset[str]
    description: frozenset[str]


def similar_pairs(tools: Sequence[Tool]) -> Iterator[tuple[Tool, Tool]]:
    """Each tool at most once, with the first earlier tool that it can be taken for."""
    texts = [_Text(tool, name_meanings(tool.name), meanings(tool.description)) for tool in tools]
    counts = Counter(word for text in texts for word in text.description)
    by_word: dict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(texts):
        # Sets this alike must share one of their rarest words, so most pairs are never tried.
        by_rarity = sorted(text.description, key=lambda word: (counts[word], word))
        rarest = by_rarity[: len(by_rarity) - math.floor(_ALIKE * len(by_rarity)) + 1]
        for earlier in sorted({other for word in rarest for other in by_word[word]}):
            if _confusable(text, texts[earlier]):
                yield text.tool, texts[earlier].tool
                break
        for word in rarest:
            by_word[word].append(index)


def _confusable(a: _Text, b: _Text) -> bool:
    shared = len(a.description & b.description) / len(a.description | b.description)
    names_help = a.name & a.description or b.name & b.description
    if shared < (_ALIKE if names_help else _ALIKE_WITHOUT_NAMES) or a.tool.name == b.tool.name:
        return False
    apart = _sets_apart(a, b) + _sets_apart(b, a)
    other_inputs = a.tool.parameters.get("required") != b.tool.parameters.get("required")
    if apart + other_inputs > 1 or (shared < 1 and (_undoes(a, b) or _undoes(b, a))):
        return False
    return shared == 1 or not (_mentions(a.tool, b.tool) or _mentions(b.tool, a.tool))


def _sets_apart(text: _Text, other: _Text) -> bool:
    return bool((text.name & text.description) - other.name - other.description)


def _undoes(text: _Text, other: _Text) -> bool:
    return any(prefix + word in text.name for word in other.name for prefix in ("un", "de", "dis"))


def _mentions(tool: Tool, other: Tool) -> bool:
    # A name of one plain word, such as "search", turns up in prose without meaning the tool.
    edge = "[`'\"]" if other.name.isalpha() and other.name.islower() else ""
    name = rf"(?<![\w-]){edge}{re.escape(other.name)}{edge}(?![\w-])"
    return re.search(name, tool.description, re.ASCII) is not None
