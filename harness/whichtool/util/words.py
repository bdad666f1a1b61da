"""Splits text and identifiers into words, in any script.

Stemming and the stop words are English. Chinese, Japanese, Korean and Thai are compared by
overlapping pairs of characters, which needs no dictionary and tolerates attached particles.
"""

import unicodedata
from functools import lru_cache

import regex

from whichtool.util.text import name_in_words

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Scripts without spaces between words: Thai, Lao, Burmese, Khmer, Japanese and Chinese."""
HANGUL = "\uac00-\ud7af"
_STOP_WORDS = (
    "a about all an and any are as at be but by can could do does for from has have how i if in "
    "into is it its me my no not of on one or our please s so that the their them then there "
    "this to us use was we what when where which who will with would you your"
)
STOP_WORDS = frozenset(_STOP_WORDS.split())

_LETTER = r"[\p{L}\p{M}\p{N}]"
_WORD = regex.compile(rf"(?V1)[{_LETTER}&&[{UNSPACED}]]|[{_LETTER}--[{UNSPACED}]]+")
_RUN = regex.compile(
    rf"(?V1)([{_LETTER}&&[{UNSPACED}{HANGUL}]]+)|([{_LETTER}--[{UNSPACED}{HANGUL}]]+)"
)


def fold(text: str) -> str:
    """Remove differences of case, spacing and Unicode normal form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def words(text: str) -> list[str]:
    """Split text into words. In a script without spaces, each character counts as a word."""
    return _WORD.findall(fold(text))


def name_words(name: str) -> list[str]:
    """Split an identifier into words, the same for `getUserID` as for `get_user_id`."""
    return words(name_in_words(name))


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    import snowballstemmer  # type: ignore[import-untyped]

    # A stemmer keeps state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def terms(text: str, skip: frozenset[str] = STOP_WORDS) -> list[str]:
    """Return the terms by which texts are compared or ranked: stems, and pairs of characters."""
    found: list[str] = []
    for run, word in _RUN.findall(fold(text)):
        if run:
            found += (run[start : start + 2] for start in range(max(len(run) - 1, 1)))
        elif word not in skip:
            found.append(stem(word))
    return found


def name_terms(name: str, skip: frozenset[str] = STOP_WORDS) -> list[str]:
    return terms(name_in_words(name), skip)
