"""The cases of a run that a person should review, and the decisions that can be made on them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from whichtool.scoring.rates import group_results
from whichtool.scoring.steps import step_calls
from whichtool.types.run import Run
from whichtool.types.score import ParsedCall, Result, Score
from whichtool.types.suite import UNREVIEWED, Case
from whichtool.types.trial import Trial

Action = Literal["accept", "also-accept", "keep"]

_NO_ANSWER_CODES = ("truncated", "refused", "empty_reply", "max_steps", "malformed_call")


@dataclass(frozen=True)
class ModelAnswer:
    """One distinct answer to a case, with all the trials that gave it."""

    calls: tuple[ParsedCall, ...]
    """If a case with `steps` failed, these are the calls of the step that failed."""
    text: str
    passed: bool
    reason: str | None
    step: int | None
    obstacle: str | None
    """The reason why this answer cannot be accepted, if there is one."""
    models: tuple[str, ...]
    variants: tuple[str, ...]
    trials: tuple[Trial, ...] = field(repr=False)


@dataclass(frozen=True)
class ReviewItem:
    """A case that failed, or that nobody has reviewed."""

    id: str
    """The case's id, or `SUITE/ID` if another suite of the run has the same id."""
    suite: str
    case: Case = field(repr=False)
    """The case as it was when the run was made."""
    file: str | None
    line: int | None
    unreviewed: bool
    unanimous: bool
    """Whether every trial failed in the same way."""
    answers: tuple[ModelAnswer, ...]
    """Failing answers come before passing ones, and frequent answers before rare ones."""
    obstacle: str | None = None
    """The reason why the case cannot be changed, such as an edit since the run."""


@dataclass(frozen=True)
class Decision:
    item: ReviewItem
    action: Action
    answer: ModelAnswer | None = None


@dataclass(frozen=True)
class Review:
    cases: tuple[ReviewItem, ...]
    """The cases that are still undecided, with those most likely to be mislabelled first."""
    decided: tuple[Decision, ...] = ()


def review_items(run: Run) -> list[ReviewItem]:
    """Select and order the cases from the run alone, without reading today's suite files."""
    experiment = run.experiment
    paths = {suite.name: suite.path for suite in experiment.suites}
    id_counts = Counter(key.case_id for key in experiment.cases)
    items = []
    for key, results in group_results(run.results, lambda trial: trial.case).items():
        case = experiment.cases[key]
        scores = [result.score for result in results if result.score]
        if UNREVIEWED not in case.tags and all(score.passed for score in scores):
            continue
        reasons = {score.reason for score in scores}
        items.append(
            ReviewItem(
                id="/".join(key) if id_counts[key.case_id] > 1 else key.case_id,
                suite=key.suite,
                case=case,
                file=paths[key.suite],
                line=case.line,
                unreviewed=UNREVIEWED in case.tags,
                unanimous=len(reasons) == 1 and not scores[0].passed,
                answers=_distinct_answers(
                    case, {tool.name for tool in experiment.written_tools(*key)}, results
                ),
            )
        )
    return sorted(items, key=_priority)


def _priority(item: ReviewItem) -> tuple[bool, bool, float, int]:
    """Sort the cases that are most likely to be mislabelled first.

    An invalid call is no evidence against a label, so a case with only such calls comes later.
    """
    wrong = [answer for answer in item.answers if not answer.passed]
    failed = sum(len(answer.trials) for answer in wrong)
    total = sum(len(answer.trials) for answer in item.answers)
    none_acceptable = all(answer.obstacle for answer in wrong)
    return not item.unanimous, none_acceptable, -failed / max(total, 1), -failed


def _distinct_answers(
    case: Case, tools: set[str], results: Sequence[Result]
) -> tuple[ModelAnswer, ...]:
    groups: dict[object, list[tuple[Result, Score]]] = {}
    for result in results:
        if score := result.score:
            calls = [
                (call.name, json.dumps(call.arguments, sort_keys=True))
                for call in step_calls(case, score)
            ]
            key = tuple(calls if case.ordered else sorted(calls)), score.failure, score.failed_step
            groups.setdefault(key, []).append((result, score))
    answers = []
    for group in groups.values():
        trials, score = tuple(result.trial for result, _ in group), group[0][1]
        answers.append(
            ModelAnswer(
                calls=step_calls(case, score),
                text=trials[0].replies[score.steps - 1].text,
                passed=score.passed,
                reason=score.reason,
                step=score.failed_step,
                obstacle=_obstacle(score, tools),
                models=tuple(dict.fromkeys(trial.model for trial in trials)),
                variants=tuple(dict.fromkeys(trial.variant for trial in trials)),
                trials=trials,
            )
        )
    answers.sort(key=lambda answer: (answer.passed, bool(answer.obstacle), -len(answer.trials)))
    return tuple(answers)


def _obstacle(score: Score, tools: set[str]) -> str | None:
    codes = [fault.code for fault in score.faults]
    if code := next((code for code in codes if code in _NO_ANSWER_CODES), None):
        return f"the reply is not a valid answer ({code})"
    if score.valid is False:
        if "unknown_tool" in codes:
            return "the call is invalid, as no such tool was offered"
        return "the call is invalid, as it does not match the tool's schema"
    if "not_found" in codes:
        return "the model was not shown the expected tool"
    if "forbidden_call" in codes:
        return "the case forbids that tool"
    if unknown := next((call.name for call in score.calls if call.name not in tools), None):
        return f"{unknown} is not one of the suite's tools"
    return None
