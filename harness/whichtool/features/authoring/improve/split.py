"""Splitting a suite into working cases for the search, and held-out cases for the final test."""

from collections import defaultdict
from collections.abc import Sequence

from whichtool.types.suite import Case
from whichtool.util.text import digest
from whichtool.util.words import words


def split_cases(cases: Sequence[Case], share: float, seed: int) -> tuple[list[Case], list[Case]]:
    """Return the working and the held-out cases, holding out about `share` of each tool's cases.

    Cases that ask in the same words, ignoring capitals and punctuation, stay on one side. Neither
    side is empty, unless all cases ask the same question.
    """
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        groups[" ".join(words(case.last_user_message))].append(case)

    def sort_key(question: str) -> tuple[list[str], str]:
        return sorted(groups[question][0].expected_tools()), digest([seed, question])

    order = sorted(groups, key=sort_key)
    held_ids: set[str] = set()
    seen = 0
    for question in order:
        size = len(groups[question])
        seen += size
        if len(held_ids) + size / 2 <= share * seen - 0.25:
            held_ids.update(case.id for case in groups[question])
    if len(order) > 1 and not held_ids:
        held_ids.update(case.id for case in groups[order[-1]])
    if len(held_ids) == len(cases):
        held_ids.difference_update(case.id for case in groups[order[0]])
    working = [case for case in cases if case.id not in held_ids]
    return working, [case for case in cases if case.id in held_ids]
