"""Finds the imported cases that are turns of one logged conversation.

Two cases belong together if the log gives them one session or trace, or if one continues the
other's messages. A case that several others continue, such as a common greeting, opened several
conversations and does not join them.
"""

import json
from collections import defaultdict
from collections.abc import Hashable

from whichtool.features.cases.readers.base import Candidate
from whichtool.scoring.groups import linked_sets


class Conversations:
    """Call `add` for every case, and then `groups`. A case is known by its position in the log."""

    def __init__(self) -> None:
        self._session_ids: dict[int, str] = {}
        self._prefixes: dict[int, list[int]] = {}
        """For each case, a hash of its first message, of its first two messages, and so on."""

    def add(self, position: int, candidate: Candidate) -> None:
        self._session_ids[position] = candidate.group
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
        links: dict[int, list[Hashable]] = {
            case: [case, session or case] for case, session in self._session_ids.items()
        }
        for case, later in continuations.items():
            if len(later) == 1:
                links[later[0]].append(case)
        cases = sorted(links)
        linked = linked_sets([links[case] for case in cases])
        return {cases[i]: cases[indexes[0]] for indexes in linked if indexes[1:] for i in indexes}
