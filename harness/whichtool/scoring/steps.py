"""What the steps of a trial add to its score: its tools found, their sum, and the failed one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from whichtool.types.score import Fault, Pair, ReadCall, Score
from whichtool.types.suite import Case, Step
from whichtool.util.text import listed, literal
from whichtool.variants.visible_tools import SEARCH_TOOL, VisibleTools


def with_found(score: Score, shelf: VisibleTools, steps: Sequence[Step], index: int) -> Score:
    """A tool that was never shown could not be chosen, so that is the fault to report."""
    view = shelf.view
    if not view.hides_tools:
        return score
    missing, later = shelf.lacks(steps[index]), any(map(shelf.lacks, steps[index + 1 :]))
    # The model might yet have searched for a later step's tools.
    unknown = (later and view.search and not missing) or not any(all(s.expect) for s in steps)
    score = replace(score, found=None if unknown else not (missing or later))
    if score.passed or not missing:
        return score
    queries = [literal(search.query, 60) for search in shelf.searches if search.by_model]
    why = "it does not rank high enough for the question"
    botched = [each for each in score.faults if view.search and each.tool == SEARCH_TOOL.name]
    if botched:
        why = "the search was invalid"
    elif view.search:
        why = f"searched for {listed(queries, 3)}" if queries else "the model did not search first"
    fault = Fault("not_found", f"{missing[0]} was never shown: {why}", missing[0])
    faults = [*dict.fromkeys((*botched, fault, *score.faults))]
    faults.sort(key=lambda each: each.code != "forbidden_call")
    return replace(score, faults=tuple(faults))


def joined(steps: Sequence[Step], scores: Sequence[Score]) -> Score:
    """One score for the steps that were reached, in terms of the case's whole `expect`."""

    def every(name: str) -> bool | None:
        values = [value for score in scores if (value := getattr(score, name)) is not None]
        return all(values) if values else None

    def moved(index: int | None, offset: int) -> int | None:
        return None if index is None else index + offset

    pairs: list[Pair] = []
    answer = expected = made = 0
    for step, score in zip(steps, scores, strict=False):
        pairs += (
            Pair(moved(p.expected, expected), moved(p.actual, made), p.wrong) for p in score.pairs
        )
        answer = answer * len(step.expect) + score.answer
        expected, made = expected + len(step.expect[score.answer]), made + len(score.calls)
    last, number = scores[-1], len(scores)
    # As in a plain case, arguments that were never reached are not right.
    checks_args = any(c.args is not None for step in steps for each in step.expect for c in each)
    args_ok = number == len(steps) and last.name_ok and every("args_ok") is not False
    return Score(
        name_ok=last.name_ok,
        args_ok=args_ok if checks_args else None,
        valid=every("valid"),
        valid_as_shown=every("valid_as_shown"),
        passed=last.passed,
        faults=tuple(replace(f, reason=f"step {number}: {f.reason}") for f in last.faults),
        calls=tuple(call for score in scores for call in score.calls),
        answer=answer * math.prod(len(step.expect) for step in steps[number:]),
        pairs=tuple(pairs),
        found=last.found,
        failed_step=None if last.passed else number,
    )


def taken_steps(case: Case, score: Score) -> tuple[int, ...]:
    """For each step, which of its acceptable answers the trial came closest to."""
    ways = product(*(range(len(step.expect)) for step in case.steps))
    return list(ways)[score.answer] if case.steps else (score.answer,)


def step_calls(case: Case, score: Score) -> tuple[ReadCall, ...]:
    """Those of the step that failed, or else all."""
    passed = case.steps[: (score.failed_step or 1) - 1]
    chosen = zip(passed, taken_steps(case, score), strict=False)
    return score.calls[sum(len(step.expect[index]) for step, index in chosen) :]


def tools_due(case: Case, score: Score) -> set[str]:
    """Those that the step that failed expects, or else the whole case."""
    if not (case.steps and score.failed_step):
        return case.expected_tools()
    return {call.tool for answer in case.steps[score.failed_step - 1].expect for call in answer}
