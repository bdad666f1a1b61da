"""Ranking tools for a query with BM25, as the hosts that hide tools behind a search do.

A tool's text is its name, its description, and the names and descriptions of its arguments at
any depth. A tool that the query names comes first. Tools that tie come in the order of their
names, whatever their order in the list.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from whichtool.schemas.walk import subschemas
from whichtool.types.tool import Tool
from whichtool.util.words import name_terms, terms

_MOST_KEPT = 16
_HAN = re.compile("[\u3400-\u9fff]")
_TURKISH_I = str.maketrans("\u0130\u0131", "Ii")
"""Turkish pairs a dotted and a dotless i otherwise than `casefold` does."""
T = TypeVar("T")


class Ranking:
    def __init__(self, tools: Sequence[Tool]) -> None:
        import bm25s

        tools = sorted(tools, key=lambda tool: tool.name)
        self._names = [tool.name for tool in tools]
        self._known = set(self._names)
        # The library cannot index a catalogue without a single word.
        texts = [_terms(_text(tool)) or ["\0"] for tool in tools]
        self._index = bm25s.BM25()
        if texts:
            self._index.index(texts, show_progress=False)

    def best(self, query: str, count: int) -> tuple[str, ...]:
        """The names of the first `count` tools, which need not share a word with the query."""
        ranked = self._names[:count]
        if self._names and (wanted := _terms(query)):
            order = (-self._index.get_scores(wanted)).argsort(kind="stable")
            ranked = [self._names[index] for index in order[:count]]
        # A name that is also a plain word counts only when it is the whole query.
        words = re.findall(r"[\w-]+", query)
        named = (
            w
            for w in words
            if w in self._known and (len(words) == 1 or not w.isalpha() or not w[1:].islower())
        )
        return tuple(dict.fromkeys([*named, *ranked]))[:count]


def per_list(make: Callable[[tuple[Tool, ...]], T]) -> Callable[[tuple[Tool, ...]], T]:
    """Make a thing once for a view's tools. They are held, so that their `id` stays theirs."""
    kept: dict[int, tuple[tuple[Tool, ...], T]] = {}

    def made(tools: tuple[Tool, ...]) -> T:
        if (known := kept.get(id(tools))) is None:
            if len(kept) >= _MOST_KEPT:
                kept.clear()
            known = kept[id(tools)] = tools, make(tools)
        return known[1]

    return made


ranking_of = per_list(Ranking)


def _text(tool: Tool) -> str:
    parts = [tool.name, tool.description]
    for _, schema in subschemas(tool.parameters):
        parts += [*schema.get("properties", ()), str(schema.get("description", ""))]
    return " ".join(parts)


def _terms(text: str) -> list[str]:
    return [term for word in text.split() for term in _word_terms(word)]


@lru_cache(maxsize=100_000)
def _word_terms(word: str) -> list[str]:
    """`GitHub` is found both by `github` and, like an identifier, by `hub`.

    One Chinese character may be a word, so each is a term beside its pairs.
    """
    word = word.translate(_TURKISH_I)
    found = terms(word)
    if not word[1:].islower():
        found = list(dict.fromkeys([*name_terms(word), *found]))
    return found + [each for each in _HAN.findall(word) if each not in found]
