"""Measures text against one screen, which is what a command's output should fit."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from math import ceil
from textwrap import wrap

SCREEN_LINES, SCREEN_COLUMNS = 24, 100


@lru_cache(maxsize=1024)
def line_height(text: str, indent: int = 0) -> int:
    """The number of screen lines that a text takes once it is wrapped."""
    from rich.cells import cell_len

    width = SCREEN_COLUMNS - indent
    return sum(
        max(1, len(wrap(line, width)), ceil(cell_len(line) / width)) for line in text.split("\n")
    )


def lines_left(texts: Iterable[str]) -> int:
    """The number of lines that remain on the screen after these texts."""
    return SCREEN_LINES - sum(map(line_height, texts))


def fitting(texts: Iterable[str], lines: int) -> list[str]:
    """Keep, in their order, each of the texts that still fits in this many lines."""
    kept = []
    for text in texts:
        if lines <= 0:
            break
        if line_height(text) <= lines:
            kept.append(text)
            lines -= line_height(text)
    return kept


def fitting_with_rest(texts: Sequence[str], lines: int, rest: Callable[[int], str]) -> list[str]:
    """All the texts if they fit, or else those that do and `rest(how many were left out)`."""
    if len(fitting(texts, lines)) == len(texts):
        return list(texts)
    kept = fitting(texts, lines - line_height(rest(len(texts))))
    return [*kept, rest(len(texts) - len(kept))]
