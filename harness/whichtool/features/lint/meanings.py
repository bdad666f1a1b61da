"""What a name or a description says, as a set of stems in which common synonyms are merged."""

from functools import cache, lru_cache

from whichtool.util.text import name_in_words
from whichtool.util.words import stem, terms

# Fewer than the usual common words: "all", "my" or "not" may be all that sets two tools apart.
_FILLER = (
    "a an the of to for in on at by from with and or as is are be it its s this that about you "
    "your can will use used uses useful tool tools function given specific specified new"
)
_SKIPPED = frozenset(_FILLER.split())
_SYNONYMS = (
    "get fetch retrieve return show read obtain",
    "search find lookup look query",
    "create add make",
    "delete remove",
    "update edit modify change",
    "doc document",
    "info information detail",
)


@cache
def _first_synonym() -> dict[str, str]:
    return {stem(word): stem(group.split()[0]) for group in _SYNONYMS for word in group.split()}


@lru_cache
def meanings(text: str) -> frozenset[str]:
    return frozenset(_first_synonym().get(term, term) for term in terms(text, _SKIPPED))


def name_meanings(name: str) -> frozenset[str]:
    return meanings(name_in_words(name))
