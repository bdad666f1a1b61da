"""The geometry of the report's charts. The templates draw them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rich.cells import cell_len

from whichtool.report.sections.confusion import NO_CALL, NOT_TOOLS, Confusion

MAX_MATRIX_TOOLS = 18
"""The most tools on a side of a confusion matrix."""
OTHERS = "(other tools)"


@dataclass(frozen=True)
class Square:
    row: int
    column: int
    count: int
    share: float
    """The square's share of the trials in its row."""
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
    """Every pair of expected and called tool in which the two differ."""

    def tools_of(self, square: Square) -> dict[str, list[str]]:
        """The expected and called tools that a square stands for."""
        row, column = self.rows[square.row], self.columns[square.column]
        if OTHERS not in (row, column):
            return {"expected": [row], "called": [column]}
        rows, columns = ({*self.folded} if name == OTHERS else {name} for name in (row, column))
        pairs = [pair for pair in self.mistakes if pair[0] in rows and pair[1] in columns]
        return {
            "expected": sorted({expected for expected, _ in pairs}),
            "called": sorted({called for _, called in pairs}),
        }


def confusion_matrix(confusion: Confusion) -> Matrix:
    """Lay out a confusion matrix. Of many tools, only those confused most get their own row.

    The rest share the row and column `OTHERS`. The square where those two meet counts only
    mistakes, and is not drawn as a correct square of the diagonal.
    """
    tools = [rates.tool for rates in confusion.tools]
    kept = tools if len(tools) <= MAX_MATRIX_TOOLS else _most_confused(confusion)
    named = {*kept, *NOT_TOOLS}
    counts, row_totals = _folded_counts(confusion, named)
    used = {name for pair in counts for name in pair}
    rows = [name for name in (*kept, OTHERS) if name in row_totals and name in used] + [NO_CALL]
    columns = rows + [name for name in (*kept, OTHERS, *NOT_TOOLS) if name in used - {*rows}]
    squares = [
        Square(
            row=rows.index(row),
            column=columns.index(column),
            count=count,
            share=count / row_totals[row],
            right=row == column != OTHERS,
        )
        for (row, column), count in counts.items()
    ]
    squares.sort(key=lambda square: (square.row, square.column))
    folded = [tool for tool in tools if tool not in named]
    mistakes = [pair for pair in confusion.counts if pair[0] != pair[1]]
    return Matrix(rows, columns, squares, len(tools), folded, mistakes)


def _folded_counts(
    confusion: Confusion, named: set[str]
) -> tuple[Counter[tuple[str, str]], Counter[str]]:
    """The count of each square and of each row, with all tools but `named` under `OTHERS`."""
    squares: dict[tuple[str, str], set[int]] = defaultdict(set)
    row_totals: Counter[str] = Counter()
    for (expected, called), trials in confusion.trials.items():
        row, column = (name if name in named else OTHERS for name in (expected, called))
        row_totals[row] += len(trials)
        if row != OTHERS or expected != called:
            squares[row, column] |= trials
    return Counter({square: len(trials) for square, trials in squares.items()}), row_totals


def _most_confused(confusion: Confusion) -> list[str]:
    """Both tools of each frequent mix-up, next to each other, then others by their mistakes."""
    kept: dict[str, None] = {}
    for mixup in confusion.mixups:
        pair = dict.fromkeys((mixup.expected, mixup.called))
        if len(kept | pair) <= MAX_MATRIX_TOOLS:
            kept |= pair
    mistakes: Counter[str] = Counter()
    for (expected, called), count in confusion.counts.items():
        if expected != called:
            mistakes.update({name: count for name in (expected, called) if name not in NOT_TOOLS})
    kept |= dict.fromkeys(name for name, _ in mistakes.most_common())
    kept |= dict.fromkeys(rates.tool for rates in confusion.tools)
    return list(kept)[:MAX_MATRIX_TOOLS]


def other_mistakes(confusion: Confusion) -> list[tuple[tuple[str, str], int]]:
    """The mistakes that are not a mix-up of two tools, the commonest first."""
    pairs = confusion.counts.most_common()
    return [(pair, count) for pair, count in pairs if pair[0] != pair[1] and {*pair} & {*NOT_TOOLS}]


def short_label(name: str) -> str:
    return name if len(name) <= 30 else f"{name[:14]}…{name[-15:]}"


def label_width(names: Iterable[str]) -> int:
    """The width of the widest label in Latin letters. A CJK character is as wide as two."""
    return max(cell_len(short_label(name)) for name in names)


def ticks(values: Iterable[float | None]) -> list[float]:
    """Round numbers from zero to just past the largest value."""
    top = max((value for value in values if value), default=1) / 5
    unit = 10 ** math.floor(math.log10(max(top, 1)))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= top)
    return [step * index for index in range(math.ceil(top * 5 / step) + 1)]


def axis_limit(intervals: Iterable[tuple[float, float] | None]) -> float:
    """The end of an axis centred on zero that holds every interval, in steps of ten points."""
    ends = [abs(end) for interval in intervals if interval for end in interval]
    return max(1, math.ceil(max(ends, default=0) * 10)) / 10
