"""What changed between two sides: case outcomes, calls, prompts and tool definitions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from whichtool.comparison.paired_cases import PairedCase, group_by_views
from whichtool.comparison.text_diff import prompt_changes, prompt_of, tool_changes
from whichtool.comparison.types import CaseChange, PromptChange, Shift, ToolChange
from whichtool.types.score import Score


def changed_cases(cases: Sequence[PairedCase]) -> list[CaseChange]:
    """The cases whose pass rate changed: broken ones first, then by the size of the change."""
    changed = [case for case in cases if case.direction]
    changed.sort(key=lambda case: (case.difference > 0, -abs(case.difference)))
    return list(map(_case_change, changed))


def _case_change(paired: PairedCase) -> CaseChange:
    before, after = paired.passes
    worse = paired.scores[paired.difference < 0]
    reasons = Counter(score.reason or "" for score in worse if not score.passed)
    called = {call.name for side in paired.scores for score in side for call in score.calls}
    return CaseChange(
        id=paired.id,
        suite=paired.keys[1].suite,
        case_id=paired.cases[1].id,
        question=paired.cases[1].question,
        before=before,
        after=after,
        repeats=paired.repeats,
        lost=(paired.repeats - len(paired.scores[0]), paired.repeats - len(paired.scores[1])),
        reason=reasons.most_common(1)[0][0],
        tools=tuple(sorted(paired.cases[1].expected_tools() | called)),
        stage=_stage(paired),
    )


def _stage(paired: PairedCase) -> Literal["finding", "choosing"] | None:
    """With hidden tools, whether the change came from finding the tool or from choosing it."""
    if not any(view.hides_tools for view in paired.views):
        return None
    before, after = (fmean(score.found is False for score in side) for side in paired.scores)
    return "finding" if (before - after) * paired.difference > 0 else "choosing"


def shifts(cases: Sequence[PairedCase]) -> list[Shift]:
    """The calls that moved from one tool to another, the most frequent move first.

    Moves are net counts within each case, because repeat N before is unrelated to repeat N after.
    """
    moves: dict[tuple[str | None, str | None], list[str]] = defaultdict(list)
    for paired in cases:
        answered = min(map(len, paired.scores))
        before, after = (_call_counts(side[:answered]) for side in paired.scores)
        surplus = before.total() - after.total()
        (after if surplus > 0 else before)[None] += abs(surplus)
        for move in zip((before - after).elements(), (after - before).elements(), strict=True):
            moves[move].append(paired.id)
    found = [
        Shift(source=source, target=target, calls=len(ids), cases=tuple(dict.fromkeys(ids)))
        for (source, target), ids in moves.items()
    ]
    return sorted(found, key=lambda shift: -shift.calls)


def _call_counts(scores: Sequence[Score]) -> Counter[str | None]:
    return Counter(call.name for score in scores for call in score.calls)


def changed_prompts(cases: Sequence[PairedCase]) -> list[PromptChange]:
    return prompt_changes(
        (c.id, prompt_of(c.views[0], c.cases[0]), prompt_of(c.views[1], c.cases[1])) for c in cases
    )


def changed_tools(cases: Sequence[PairedCase], moved: Sequence[CaseChange]) -> list[ToolChange]:
    """The tool changes, each with the fixed and broken cases that involve the tool.

    Suites and cases may define one name differently, so only equal changes are merged.
    """
    by_id = {change.id: change for change in moved}
    cases_by_change: dict[ToolChange, list[CaseChange]] = {}
    for before, after, shown in group_by_views(cases):
        changed = [by_id[paired.id] for paired in shown if paired.id in by_id]
        for change in tool_changes(before, after):
            cases_by_change.setdefault(change, []).extend(
                c for c in changed if change.tool in c.tools
            )
    return [
        change.model_copy(
            update={
                "fixed": tuple(case.id for case in involved if case.fixed),
                "broken": tuple(case.id for case in involved if not case.fixed),
            }
        )
        for change, involved in sorted(cases_by_change.items(), key=lambda item: -len(item[1]))
    ]
