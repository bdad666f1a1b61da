"""Dividing a suite into cases that the search may use and cases that judge its result."""

from collections import defaultdict
from collections.abc import Sequence

from whichtool.types.suite import Case
from whichtool.util.text import digest
from whichtool.util.words import words


def asked(case: Case) -> str:
    """The user's last words: all that a writer is shown of a case."""
    return case.last_words


def split(cases: Sequence[Case], share: float, seed: int) -> tuple[list[Case], list[Case]]:
    """The working and the held-out cases, with about `share` of each tool's cases held out.

    Cases that ask in the same words stay together, whatever their case and punctuation.
    """
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        groups[" ".join(words(asked(case)))].append(case)

    def place(question: str) -> tuple[list[str], str]:
        return sorted(groups[question][0].expected_tools()), digest([seed, question])

    order = sorted(groups, key=place)
    held: set[str] = set()
    seen = 0
    for question in order:
        size = len(groups[question])
        seen += size
        if len(held) + size / 2 <= share * seen - 0.25:
            held.update(case.id for case in groups[question])
    if len(order) > 1 and not held:
        held.update(case.id for case in groups[order[-1]])
    if len(held) == len(cases):
        held.difference_update(case.id for case in groups[order[0]])
    return [c for c in cases if c.id not in held], [c for c in cases if c.id in held]
