"""Pairing two lists at the lowest total cost."""

from collections.abc import Sequence


def assign(costs: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """Optimal (row, column) pairs, as many as the shorter side has."""
    if not costs or not costs[0]:
        return []
    if len(costs) > len(costs[0]):
        return sorted((row, column) for column, row in assign(list(zip(*costs, strict=True))))
    # If every row can have one of its own cheapest columns, nothing can do better. That is
    # nearly always so, and saves importing scipy.
    taken: dict[int, int] = {}
    for row, line in enumerate(costs):
        lowest = min(line)
        free = (c for c, cost in enumerate(line) if cost == lowest and c not in taken)
        if (column := next(free, None)) is None:
            from scipy.optimize import linear_sum_assignment

            rows, columns = linear_sum_assignment(costs)
            return list(zip(rows.tolist(), columns.tolist(), strict=True))
        taken[column] = row
    return [(row, column) for column, row in taken.items()]
