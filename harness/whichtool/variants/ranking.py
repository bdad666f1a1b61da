"""Ranking tools for a query with BM25, as the hosts that hide tools behind a search do.

A tool's text is its name, its description, and the names and descriptions of its arguments at
any depth. A tool that the query names comes first. Tools that tie come in the order of their
names, whatever their order in the list.

In a conversation, each earlier exchange counts half as much as the next, so that a message such as
"Yes." finds the tools for what it confirms.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from whichtool.schemas.walk import subschemas
from whichtool.types.suite import Case
from whichtool.types.tool import Tool
from whichtool.util.words import name_terms, terms

_CACHE_SIZE = 16
_MAX_EARLIER_MESSAGES = 20
_HAN = re.compile("[\u3400-\u9fff]")
_TURKISH_I = str.maketrans("\u0130\u0131", "Ii")
"""`casefold` does not pair the dotted and dotless i as Turkish does, so all become a plain i."""
T = TypeVar("T")


class Ranking:
    def __init__(self, tools: Sequence[Tool]) -> None:
        import bm25s

        tools = sorted(tools, key=lambda tool: tool.name)
        self._names = [tool.name for tool in tools]
        self._name_set = set(self._names)
        # The library cannot index a catalogue without a single word.
        texts = [_terms(_searchable_text(tool)) or ["\0"] for tool in tools]
        self._index = bm25s.BM25()
        if texts:
            self._index.index(texts, show_progress=False)

    def best(self, query: str, count: int, earlier: Sequence[str] = ()) -> tuple[str, ...]:
        """The names of the first `count` tools, which need not share a word with the query.

        `earlier` has the messages before the query, the latest first.
        """
        if not self._names:
            return ()
        scores = self._scores(_terms(query))
        # However much was said before, the query's own best match stays on top.
        top = [self._names[scores.argmax()]] if scores.any() else []
        for age, message in enumerate(earlier):
            scores += self._scores(list(dict.fromkeys(_terms(message)))) * 0.5 ** (age // 2 + 1)
        ranked = [self._names[index] for index in (-scores).argsort(kind="stable")[:count]]
        return tuple(dict.fromkeys([*self._named_in(query), *top, *ranked]))[:count]

    def best_for_case(self, case: Case, count: int) -> tuple[str, ...]:
        said = [turn.content for turn in case.history if turn.role != "tool" and turn.content]
        earlier = said[::-1][:_MAX_EARLIER_MESSAGES]
        if not case.question and case.last_user_message in earlier:
            earlier.remove(case.last_user_message)
        return self.best(case.last_user_message, count, earlier)

    def _scores(self, query_terms: list[str]) -> Any:
        """An array of each tool's score. The library cannot score a query without a word."""
        return self._index.get_scores(query_terms or ["\1"])

    def _named_in(self, query: str) -> list[str]:
        """A name that is also a plain word counts only when it is the whole query."""
        words = re.findall(r"[\w-]+", query)
        names = [word for word in words if word in self._name_set]
        if len(words) == 1:
            return names
        return [name for name in names if not (name.isalpha() and name[1:].islower())]


def cache_by_identity(
    compute: Callable[[tuple[Tool, ...]], T],
) -> Callable[[tuple[Tool, ...]], T]:
    """Cache a function of a view's tools, which are not hashable, by the `id` of their tuple.

    The cache keeps a reference to the tuple, so that its `id` cannot be reused.
    """
    cache: dict[int, tuple[tuple[Tool, ...], T]] = {}

    def cached(tools: tuple[Tool, ...]) -> T:
        if (entry := cache.get(id(tools))) is None:
            if len(cache) >= _CACHE_SIZE:
                cache.clear()
            entry = cache[id(tools)] = tools, compute(tools)
        return entry[1]

    return cached


ranking_of = cache_by_identity(Ranking)


def _searchable_text(tool: Tool) -> str:
    parts = [tool.name, tool.description]
    for _, schema in subschemas(tool.parameters):
        parts += [*schema.get("properties", ()), str(schema.get("description", ""))]
    return " ".join(parts)


def _terms(text: str) -> list[str]:
    return [term for word in text.split() for term in _word_terms(word)]


@lru_cache(maxsize=100_000)
def _word_terms(word: str) -> list[str]:
    """`GitHub` is found both by `github` and, like an identifier, by `hub`.

    A single Chinese character may be a word, so characters are terms as well as their pairs.
    """
    word = word.translate(_TURKISH_I)
    found = terms(word)
    if not word[1:].islower():
        found = list(dict.fromkeys([*name_terms(word), *found]))
    return found + [character for character in _HAN.findall(word) if character not in found]
