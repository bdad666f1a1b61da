"""Scores of trials with several steps or hidden tools: combining them, and reading them back."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from whichtool.types.score import CallPair, Fault, ParsedCall, Score
from whichtool.types.suite import Case, Step
from whichtool.util.text import listed, literal
from whichtool.variants.visible_tools import SEARCH_TOOL, VisibleTools


def with_found(score: Score, visible: VisibleTools, steps: Sequence[Step], index: int) -> Score:
    """Set `found` for the step at `index`, in a view that hides tools.

    A tool that was never shown could not be chosen, so that is reported as the first fault, after
    any forbidden call or invalid search.
    """
    view = visible.view
    if not view.hides_tools:
        return score
    missing, missing_later = (
        visible.hidden_tools(steps[index]),
        any(map(visible.hidden_tools, steps[index + 1 :])),
    )
    # The model might yet have searched for a later step's tools.
    unknown = (missing_later and view.search and not missing) or not any(
        all(step.expect) for step in steps
    )
    score = replace(score, found=None if unknown else not (missing or missing_later))
    if score.passed or not missing:
        return score
    queries = [literal(search.query, 60) for search in visible.searches if search.by_model]
    cause = "it does not rank high enough for the question"
    search_faults = [
        fault for fault in score.faults if view.search and fault.tool == SEARCH_TOOL.name
    ]
    if search_faults:
        cause = "the search was invalid"
    elif view.search:
        cause = (
            f"searched for {listed(queries, 3)}" if queries else "the model did not search first"
        )
    not_found = [Fault("not_found", f"{tool} was never shown: {cause}", tool) for tool in missing]
    faults = [*dict.fromkeys((*search_faults, *not_found, *score.faults))]
    faults.sort(key=lambda fault: fault.code != "forbidden_call")
    return replace(score, faults=tuple(faults))


def combine_steps(steps: Sequence[Step], scores: Sequence[Score]) -> Score:
    """Combine the scores of the steps that were reached, in terms of the case's whole `expect`."""

    def all_steps(name: str) -> bool | None:
        values = [value for score in scores if (value := getattr(score, name)) is not None]
        return all(values) if values else None

    def shifted(index: int | None, offset: int) -> int | None:
        return None if index is None else index + offset

    pairs: list[CallPair] = []
    answer = expected = actual = 0
    for step, score in zip(steps, scores, strict=False):
        pairs += (
            CallPair(shifted(p.expected, expected), shifted(p.actual, actual), p.wrong)
            for p in score.pairs
        )
        answer = answer * len(step.expect) + score.answer
        expected, actual = expected + len(step.expect[score.answer]), actual + len(score.calls)
    last, number = scores[-1], len(scores)
    # As in a plain case, arguments that were never reached are not right.
    checks_args = any(c.args is not None for step in steps for calls in step.expect for c in calls)
    args_ok = number == len(steps) and last.name_ok and all_steps("args_ok") is not False
    return Score(
        name_ok=last.name_ok,
        args_ok=args_ok if checks_args else None,
        valid=all_steps("valid"),
        valid_as_shown=all_steps("valid_as_shown"),
        passed=last.passed,
        faults=tuple(replace(f, reason=f"step {number}: {f.reason}") for f in last.faults),
        calls=tuple(call for score in scores for call in score.calls),
        answer=answer * math.prod(len(step.expect) for step in steps[number:]),
        pairs=tuple(pairs),
        found=last.found,
        failed_step=None if last.passed else number,
    )


def closest_answers(case: Case, score: Score) -> tuple[int, ...]:
    """For each step, the index of the acceptable answer that the trial came closest to."""
    ways = product(*(range(len(step.expect)) for step in case.steps))
    return list(ways)[score.answer] if case.steps else (score.answer,)


def step_calls(case: Case, score: Score) -> tuple[ParsedCall, ...]:
    """The calls of the step that failed, or all calls if no step did."""
    passed = case.steps[: (score.failed_step or 1) - 1]
    chosen = zip(passed, closest_answers(case, score), strict=False)
    return score.calls[sum(len(step.expect[index]) for step, index in chosen) :]


def expected_at_failure(case: Case, score: Score) -> set[str]:
    """The tools that the failed step expects, or those of the whole case if no step failed."""
    if not (case.steps and score.failed_step):
        return case.expected_tools()
    return {call.tool for answer in case.steps[score.failed_step - 1].expect for call in answer}
