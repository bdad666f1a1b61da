"""The linear assignment problem: pairing rows with columns at the lowest total cost.

This is the Hungarian method in its shortest augmenting path form, which takes cubic time at worst.
Ties go to the first free column, so equally good calls are paired in the order they were made.
"""

from collections.abc import Sequence


def assign(costs: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
    """Optimal (row, column) pairs in the order of rows, as many as the shorter side has."""
    if not costs or not costs[0]:
        return []
    if len(costs) > len(costs[0]):
        return sorted((row, column) for column, row in assign(list(zip(*costs, strict=True))))
    row_of: dict[int, int] = {}
    potentials = [0] * len(costs[0])
    for row in range(len(costs)):
        _add_row(costs, row, row_of, potentials)
    return sorted((row, column) for column, row in row_of.items())


def _add_row(
    costs: Sequence[Sequence[int]], row: int, row_of: dict[int, int], potentials: list[int]
) -> None:
    """Add `row` to the assignment `row_of`, moving other rows along the cheapest path if needed.

    Dijkstra's algorithm finds that path. The columns' potentials keep its edges non-negative.
    """
    distances = {column: cost - potentials[column] for column, cost in enumerate(costs[row])}
    visited: dict[int, int] = {}
    previous: dict[int, int] = {}
    while True:
        column = min(distances, key=lambda index: (distances[index], index in row_of))
        distance = visited[column] = distances.pop(column)
        if column not in row_of:
            break
        # The column is taken, so consider moving its row to each of the other columns.
        row_costs = costs[row_of[column]]
        offset = distance - (row_costs[column] - potentials[column])
        for other, shortest in distances.items():
            if (detour := offset + row_costs[other] - potentials[other]) < shortest:
                distances[other], previous[other] = detour, column
    for other, shortest in visited.items():
        potentials[other] -= distance - shortest
    while column in previous:
        row_of[column] = row_of[previous[column]]
        column = previous[column]
    row_of[column] = row
