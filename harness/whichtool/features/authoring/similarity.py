"""Measuring what two texts have in common: topic words, and copied phrases."""

import math
import re
from collections.abc import Sequence

from whichtool.types.tool import Tool
from whichtool.util.words import STOP_WORDS, UNSPACED, name_terms, words


def topics(text: str) -> set[str]:
    return set(name_terms(text))


def tool_topics(tool: Tool) -> set[str]:
    return topics(f"{tool.name} {tool.description}")


def overlap(first: set[str], second: set[str]) -> float:
    """Cosine similarity, from 0 to 1."""
    return len(first & second) / math.sqrt(len(first) * len(second)) if first and second else 0.0


def contains_phrase(text: Sequence[str], phrase: Sequence[str]) -> bool:
    """Whether the words of `phrase` occur next to each other in `text`."""
    return f" {' '.join(phrase)} " in f" {' '.join(text)} "


def copied_phrase(
    text: str, sources: Sequence[str], known: str = "", min_weight: int = 11
) -> str | None:
    """Find a phrase that `text` shares with one of `sources`, and that `known` does not contain.

    The weights of its words must add up to `min_weight`. The default is four or five words.
    """
    text_words, known_words = words(text), words(known)
    for source in map(words, sources):
        for phrase in _phrases(source, min_weight):
            if contains_phrase(text_words, phrase) and not contains_phrase(known_words, phrase):
                return " ".join(phrase)
    return None


def _phrases(text: list[str], min_weight: int) -> list[list[str]]:
    """The shortest phrase of `min_weight` that starts at each word."""
    weights = [_weight(word) for word in text]
    found = []
    for start in range(len(text)):
        weight = 0
        for end in range(start, len(text)):
            weight += weights[end]
            if weight >= min_weight:
                found.append(text[start : end + 1])
                break
    return found


def _weight(word: str) -> int:
    if re.match(f"[{UNSPACED}]", word):
        return 1
    return 2 if word in STOP_WORDS else 3
