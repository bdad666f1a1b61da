"""Which cases of a run to look at, and in which order."""

import json
from collections import Counter
from collections.abc import Sequence

from whichtool.features.cases.review.types import Answer, ReviewItem
from whichtool.scoring.rates import group_results
from whichtool.scoring.steps import step_calls
from whichtool.types.run import Run
from whichtool.types.score import Result, Score
from whichtool.types.suite import UNREVIEWED, Case

_NO_ANSWER = ("truncated", "refused", "empty_reply", "max_steps", "malformed_call")


def doubts_in(run: Run) -> list[ReviewItem]:
    """As the run alone has them, whatever became of its suites."""
    experiment = run.experiment
    paths = {suite.name: suite.path for suite in experiment.suites}
    uses = Counter(key.case_id for key in experiment.cases)
    found = []
    for key, results in group_results(run.results, lambda trial: trial.case).items():
        case = experiment.cases[key]
        scores = [result.score for result in results if result.score]
        if UNREVIEWED not in case.tags and all(score.passed for score in scores):
            continue
        ways = {score.reason for score in scores}
        found.append(
            ReviewItem(
                id="/".join(key) if uses[key.case_id] > 1 else key.case_id,
                suite=key.suite,
                case=case,
                file=paths[key.suite],
                line=case.line,
                unreviewed=UNREVIEWED in case.tags,
                unanimous=len(ways) == 1 and not scores[0].passed,
                answers=_answers(case, {tool.name for tool in experiment.written(*key)}, results),
            )
        )
    return sorted(found, key=_urgency)


def _urgency(doubt: ReviewItem) -> tuple[bool, bool, float, int]:
    """A model's invalid call says nothing against a label, so it comes after a valid one."""
    wrong = [answer for answer in doubt.answers if not answer.passed]
    failed, every = (sum(len(a.trials) for a in each) for each in (wrong, doubt.answers))
    says_nothing = all(answer.obstacle for answer in wrong)
    return not doubt.unanimous, says_nothing, -failed / max(every, 1), -failed


def _answers(case: Case, tools: set[str], results: Sequence[Result]) -> tuple[Answer, ...]:
    groups: dict[object, list[tuple[Result, Score]]] = {}
    for result in results:
        if score := result.score:
            made = [
                (c.name, json.dumps(c.arguments, sort_keys=True)) for c in step_calls(case, score)
            ]
            same = tuple(made if case.ordered else sorted(made)), score.failure, score.failed_step
            groups.setdefault(same, []).append((result, score))
    answers = []
    for group in groups.values():
        trials, score = tuple(result.trial for result, _ in group), group[0][1]
        answers.append(
            Answer(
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
    return tuple(sorted(answers, key=lambda a: (a.passed, bool(a.obstacle), -len(a.trials))))


def _obstacle(score: Score, tools: set[str]) -> str | None:
    codes = [fault.code for fault in score.faults]
    if code := next((code for code in codes if code in _NO_ANSWER), None):
        return f"the reply is not a valid answer ({code})"
    if score.valid is False:
        return (
            "the call is invalid by the tool's schema"
            if "unknown_tool" not in codes
            else ("the call is invalid, as no such tool was offered")
        )
    if "not_found" in codes:
        return "the model was not shown the expected tool"
    if "forbidden_call" in codes:
        return "the case forbids that tool"
    if stray := next((call.name for call in score.calls if call.name not in tools), None):
        return f"{stray} is not one of the suite's tools"
    return None
