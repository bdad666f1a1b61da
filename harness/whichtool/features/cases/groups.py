"""Finds the imported cases that are turns of one logged conversation.

Two cases belong together if the log gives them one session or trace, or if one continues the
other's messages. A case that several others continue, such as a common greeting, opened several
conversations and does not join them.
"""

import json
from collections import Counter, defaultdict

from whichtool.features.cases.readers.base import Candidate


class Conversations:
    """Call `add` for every case, and then `groups`. A case is known by its position in the log."""

    def __init__(self) -> None:
        self._first_with_id: dict[str, int] = {}
        self._parents: dict[int, int] = {}
        self._prefixes: dict[int, list[int]] = {}
        """For each case, a hash of its first message, of its first two messages, and so on."""

    def add(self, position: int, candidate: Candidate) -> None:
        self._parents[position] = position
        if candidate.group:
            self._join(position, self._first_with_id.setdefault(candidate.group, position))
        question = candidate.inputs.get("question")
        prefixes = [0]
        for entry in [*candidate.inputs.get("history", ()), *[{"user": question}] * bool(question)]:
            prefixes.append(hash((prefixes[-1], json.dumps(entry, sort_keys=True))))
        self._prefixes[position] = prefixes[1:]

    def groups(self) -> dict[int, int]:
        """Map each case that shares its conversation with another to the first case in it."""
        by_messages = {prefixes[-1]: case for case, prefixes in self._prefixes.items()}
        continuations = defaultdict(list)
        for case, prefixes in self._prefixes.items():
            earlier = [by_messages[prefix] for prefix in prefixes[:-1] if prefix in by_messages]
            if earlier:
                continuations[earlier[-1]].append(case)
        for case, later in continuations.items():
            if len(later) == 1:
                self._join(case, later[0])
        firsts = {case: self._first(case) for case in self._parents}
        sizes = Counter(firsts.values())
        return {case: first for case, first in firsts.items() if sizes[first] > 1}

    def _first(self, case: int) -> int:
        while (parent := self._parents[case]) != case:
            self._parents[case], case = self._parents[parent], parent
        return case

    def _join(self, one: int, other: int) -> None:
        first, later = sorted((self._first(one), self._first(other)))
        self._parents[later] = first
