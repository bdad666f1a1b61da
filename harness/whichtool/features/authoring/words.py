"""What two texts share: topics, and copied phrases."""

import math
import re
from collections.abc import Sequence

from whichtool.types.tool import Tool
from whichtool.util.words import COMMON, UNSPACED, name_terms, words


def topics(text: str) -> set[str]:
    return set(name_terms(text))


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
