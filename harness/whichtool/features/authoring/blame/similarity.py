"""Measuring how many topic words two texts have in common."""

import math

from whichtool.types.tool import Tool
from whichtool.util.words import name_terms


def topics(text: str) -> set[str]:
    return set(name_terms(text))


def tool_topics(tool: Tool) -> set[str]:
    return topics(f"{tool.name} {tool.description}")


def overlap(first: set[str], second: set[str]) -> float:
    """Cosine similarity, from 0 to 1."""
    return len(first & second) / math.sqrt(len(first) * len(second)) if first and second else 0.0
