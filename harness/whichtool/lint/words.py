"""Names and descriptions as sets of words that can be compared.

English words are stemmed and common synonyms merged. Chinese, Japanese and Korean are cut into
overlapping pairs of characters, which needs no dictionary and survives attached particles.
"""

import re

from whichtool.text import name_in_words

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_CJK}]+)|[^\W_{_CJK}]+")
_GRAMMAR = re.compile(
    "an?|the|of|to|for|in|on|at|by|from|with|and|or|as|is|are|be|it|its|s|this|that|about|you|"
    "your|can|will|use[ds]?|useful|tools?|function|given|specific|specified|new"
)
_SYNONYMS = {
    word: group[0]
    for group in (
        ("get", "fetch", "retriev", "return", "show", "read", "obtain"),
        ("search", "find", "lookup", "look", "query"),
        ("creat", "add", "mak"),
        ("delet", "remov"),
        ("updat", "edit", "modify", "chang"),
        ("doc", "document", "documentation"),
        ("info", "information", "detail"),
    )
    for word in group
}


def split_name(name: str) -> list[str]:
    """`getUserID` and `get_user_id` alike."""
    return [found[0].casefold() for found in _WORD.finditer(name_in_words(name))]


def name_words(name: str) -> frozenset[str]:
    return words(" ".join(split_name(name)))


def words(text: str) -> frozenset[str]:
    found: set[str] = set()
    for match in _WORD.finditer(text.casefold()):
        if run := match[1]:
            found.update(run[at : at + 2] for at in range(max(len(run) - 1, 1)))
        elif not _GRAMMAR.fullmatch(match[0]):
            stem = _stem(match[0])
            found.add(_SYNONYMS.get(stem, stem))
    return frozenset(found)


def _stem(word: str) -> str:
    if len(word) <= 3:
        return word
    word = re.sub(r"ies$", "y", word)
    word = re.sub(r"(?<=\w{3})(ing|ed)$|(?<![su])s$", "", word)
    return word.removesuffix("e") if len(word) > 3 else word
