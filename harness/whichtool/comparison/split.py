"""Splitting cases into working cases, which an editor may read, and held-out cases."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from whichtool.types.suite import Case
from whichtool.util.text import digest


def split_cases(
    cases: Sequence[Case],
    group_of: Mapping[str, str],
    share: float,
    seed: int,
    staying: Collection[str] = (),
) -> tuple[list[Case], list[Case]]:
    """Return the working and the held-out cases, holding out about `share` of each tool's cases.

    `group_of` gives each case's group by its id, and a group stays on one side. So do the cases
    whose ids are in `staying`, on the working side. Neither side is empty, unless there is only one
    group or none can move.
    """
    members: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        members[group_of[case.id]].append(case)
    groups = sorted(members.values(), key=lambda group: digest([seed, group[0].id]))
    fixed = {group_of[case_id] for case_id in staying}
    movable = [group for group in groups if group_of[group[0].id] not in fixed]
    by_tools: dict[frozenset[str], list[list[Case]]] = defaultdict(list)
    for group in groups:
        by_tools[frozenset(group[0].expected_tools())].append(group)

    held: list[list[Case]] = []
    wanted = 0.0
    for tool_groups in by_tools.values():
        # Rounding carries over to the next tool, but the imbalance from a large group does not.
        wanted = max(-0.5, min(0.5, wanted)) + share * sum(map(len, tool_groups))
        for group in tool_groups:
            if len(group) / 2 < wanted and group_of[group[0].id] not in fixed:
                held.append(group)
                wanted -= len(group)
    held = (held or movable[:1])[: len(groups) - 1]
    held_ids = {case.id for group in held for case in group}
    working = [case for case in cases if case.id not in held_ids]
    return working, [case for case in cases if case.id in held_ids]
