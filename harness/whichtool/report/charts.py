"""The geometry of the report's charts. The templates draw them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from rich.cells import cell_len

from whichtool.report.sections.confusion import NO_CALL, NOT_TOOLS, Confusion

MOST_TOOLS = 18
"""The most tools on a side of a confusion matrix."""
OTHERS = "(other tools)"


@dataclass(frozen=True)
class Square:
    row: int
    column: int
    count: int
    share: float
    """Of its row."""
    right: bool


@dataclass(frozen=True)
class Matrix:
    rows: list[str]
    columns: list[str]
    squares: list[Square]
    tools: int
    folded: list[str]
    """The tools that share the row and column `OTHERS`."""
    mistakes: list[tuple[str, str]]
    """The expected and called tools of every kind of mistake."""

    def tools_of(self, square: Square) -> dict[str, list[str]]:
        """The expected and called tools that a square stands for."""
        row, column = self.rows[square.row], self.columns[square.column]
        if OTHERS not in (row, column):
            return {"expected": [row], "called": [column]}
        rows, columns = ({*self.folded} if name == OTHERS else {name} for name in (row, column))
        pairs = [(one, other) for one, other in self.mistakes if one in rows and other in columns]
        return {
            "expected": sorted({one for one, _ in pairs}),
            "called": sorted({other for _, other in pairs}),
        }


def matrix(confusion: Confusion) -> Matrix:
    """A large catalogue keeps the tools that are confused most, and folds the rest into one.

    The fold's own square holds only its mistakes, so that it never passes for a diagonal.
    """
    tools = [each.tool for each in confusion.tools]
    kept = tools if len(tools) <= MOST_TOOLS else _most_confused(confusion)
    named = {*kept, *NOT_TOOLS}
    counts: Counter[tuple[str, str]] = Counter()
    totals: Counter[str] = Counter()
    for (expected, called), count in confusion.counts.items():
        row, column = (name if name in named else OTHERS for name in (expected, called))
        totals[row] += count
        if row != OTHERS or expected != called:
            counts[row, column] += count
    used = {name for pair in counts for name in pair}
    rows = [name for name in (*kept, OTHERS) if name in totals and name in used] + [NO_CALL]
    columns = rows + [name for name in (*kept, OTHERS, *NOT_TOOLS) if name in used - {*rows}]
    squares = [
        Square(rows.index(row), columns.index(column), n, n / totals[row], row == column != OTHERS)
        for (row, column), n in counts.items()
    ]
    squares.sort(key=lambda square: (square.row, square.column))
    folded = [tool for tool in tools if tool not in named]
    mistakes = [pair for pair in confusion.counts if pair[0] != pair[1]]
    return Matrix(rows, columns, squares, len(tools), folded, mistakes)


def _most_confused(confusion: Confusion) -> list[str]:
    """Both tools of each frequent mix-up, side by side, then others by their mistakes."""
    kept: dict[str, None] = {}
    for mixup in confusion.mixups:
        pair = dict.fromkeys((mixup.expected, mixup.called))
        if len(kept | pair) <= MOST_TOOLS:
            kept |= pair
    mistakes: Counter[str] = Counter()
    for (expected, called), count in confusion.counts.items():
        if expected != called:
            mistakes.update({name: count for name in (expected, called) if name not in NOT_TOOLS})
    kept |= dict.fromkeys(name for name, _ in mistakes.most_common())
    kept |= dict.fromkeys(each.tool for each in confusion.tools)
    return list(kept)[:MOST_TOOLS]


def no_tool(confusion: Confusion) -> list[tuple[tuple[str, str], int]]:
    """The mistakes that are no mix-up of two tools, the commonest first."""
    pairs = confusion.counts.most_common()
    return [(pair, n) for pair, n in pairs if pair[0] != pair[1] and {*pair} & {*NOT_TOOLS}]


def clipped(name: str) -> str:
    return name if len(name) <= 30 else f"{name[:14]}…{name[-15:]}"


def widest(names: Iterable[str]) -> int:
    """In Latin letters. Chinese, Japanese and Korean ones take the room of two."""
    return max(cell_len(clipped(name)) for name in names)


def ticks(values: Iterable[float | None]) -> list[float]:
    """Round numbers from zero to just past the largest value."""
    top = max((value for value in values if value), default=1) / 5
    unit = 10 ** math.floor(math.log10(max(top, 1)))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= top)
    return [step * index for index in range(math.ceil(top * 5 / step) + 1)]


def reach(intervals: Iterable[tuple[float, float] | None]) -> float:
    """Half the width of an axis around zero that holds every interval, in steps of ten points."""
    ends = [abs(end) for interval in intervals if interval for end in interval]
    return max(1, math.ceil(max(ends, default=0) * 10)) / 10
