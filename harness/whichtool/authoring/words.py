"""Text as words, for judging what two texts share."""

import math
import re
import unicodedata
from collections.abc import Sequence

from whichtool.text import name_in_words
from whichtool.types.tool import Tool

# These scripts put no spaces between words, so each character counts as one.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{UNSPACED}]|[^\\W_{UNSPACED}]+")
_ENDING = re.compile(r"(?<=\w{3})(ies|ing|ed|es|(?<!s)s|e|y)$")
_COMMON = (
    "a about all an and any are as at be but by can could do does for from has have how i if in "
    "into is it its me my no not of on one or our please s so that the their them then there "
    "this to us use was we what when where which who will with would you your"
)
COMMON = frozenset(_COMMON.split())


def fold(text: str) -> str:
    """Without differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("’", "'").split())


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def name_words(name: str) -> list[str]:
    return words(name_in_words(name))


def stem(word: str) -> str:
    return _ENDING.sub("", word)


def topics(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    return {stem(word) for word in name_words(text) if word not in COMMON}


def tool_topics(tool: Tool) -> set[str]:
    return topics(f"{tool.name} {tool.description}")


def overlap(first: set[str], second: set[str]) -> float:
    """Cosine similarity, from 0 to 1."""
    return len(first & second) / math.sqrt(len(first) * len(second)) if first and second else 0.0


def has_run(text: Sequence[str], run: Sequence[str]) -> bool:
    """Whether the words of `run` stand together in `text`."""
    return f" {' '.join(run)} " in f" {' '.join(text)} "


def copied_run(text: str, sources: Sequence[str], known: str = "", least: int = 11) -> str | None:
    """A phrase that `text` took from one of `sources`, unless `known` already had it.

    A phrase weighs `least`, where a word that carries meaning is 3 and a common one 2: by
    default four or five words.
    """
    own, before = words(text), words(known)
    for source in map(words, sources):
        for run in _phrases(source, least):
            if has_run(own, run) and not has_run(before, run):
                return " ".join(run)
    return None


def _phrases(text: list[str], least: int) -> list[list[str]]:
    weights = [1 if re.match(f"[{UNSPACED}]", w) else 2 if w in COMMON else 3 for w in text]
    found = []
    for start in range(len(text)):
        weight = 0
        for end in range(start, len(text)):
            weight += weights[end]
            if weight >= least:
                found.append(text[start : end + 1])
                break
    return found
