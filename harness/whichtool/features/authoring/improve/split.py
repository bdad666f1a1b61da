"""Splitting a suite into working cases for the search, and held-out cases for the final test."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from whichtool.types.suite import Case
from whichtool.util.text import digest


def split_cases(
    cases: Sequence[Case], group_of: Mapping[str, str], share: float, seed: int
) -> tuple[list[Case], list[Case]]:
    """Return the working and the held-out cases, holding out about `share` of each tool's cases.

    `group_of` gives each case's group by its id, and a group stays on one side. Neither side is
    empty, unless there is only one group.
    """
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        groups[group_of[case.id]].append(case)

    def sort_key(group: str) -> tuple[list[str], str]:
        return sorted(groups[group][0].expected_tools()), digest([seed, group])

    order = sorted(groups, key=sort_key)
    held_ids: set[str] = set()
    seen = 0
    for group in order:
        size = len(groups[group])
        seen += size
        if len(held_ids) + size / 2 <= share * seen - 0.25:
            held_ids.update(case.id for case in groups[group])
    if len(order) > 1 and not held_ids:
        held_ids.update(case.id for case in groups[order[-1]])
    if len(held_ids) == len(cases):
        held_ids.difference_update(case.id for case in groups[order[0]])
    working = [case for case in cases if case.id not in held_ids]
    return working, [case for case in cases if case.id in held_ids]
