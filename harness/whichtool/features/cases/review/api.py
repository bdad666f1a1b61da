"""`review`: lists a run's failed and unreviewed cases, and applies decisions to their suite."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from whichtool.engine.results import open_run
from whichtool.features.cases.review.items import Action, Decision, ModelAnswer, Review, ReviewItem
from whichtool.features.cases.review.session import ReviewSession
from whichtool.types.run import Run
from whichtool.util.errors import InputError, did_you_mean
from whichtool.util.text import literal


def review(
    run: Run | str | Path,
    *,
    accept: Sequence[str] = (),
    also_accept: Sequence[str] = (),
    keep: Sequence[str] = (),
) -> Review:
    """Apply the given decisions, and return the failed and unreviewed cases that remain.

    `accept` replaces a case's expectation with the model's answer, `also_accept` adds the answer as
    an alternative, and `keep` marks the expectation as reviewed. `ID#2` names a case's second
    answer. If any decision is refused, nothing is changed.
    """
    session = ReviewSession(run if isinstance(run, Run) else open_run(run))
    items = {item.id: item for item in session.items()}
    names_by_action: dict[Action, Sequence[str]] = {
        "accept": accept,
        "also-accept": also_accept,
        "keep": keep,
    }
    decisions = [
        _decision(name, action, items, session.run)
        for action, names in names_by_action.items()
        for name in dict.fromkeys([names] if isinstance(names, str) else names)
    ]
    decided = Counter(decision.item.id for decision in decisions)
    if twice := [name for name, count in decided.items() if count > 1]:
        raise InputError(f"{twice[0]} is named twice. Give one decision for each case.")
    session.apply(decisions)
    remaining = session.items() if decisions else items.values()
    return Review(tuple(item for item in remaining if item.id not in decided), tuple(decisions))


def _decision(name: str, action: Action, items: dict[str, ReviewItem], run: Run) -> Decision:
    case_id, _, number = name.rpartition("#")
    if name in items or not (number.isdecimal() and case_id):
        case_id, number = name, ""
    if case_id not in items:
        qualified_ids = [item.id for item in items.values() if item.case.id == case_id]
        if qualified_ids:
            raise InputError(
                f"several suites have a case {literal(case_id)}. Write "
                f"{' or '.join(qualified_ids)}."
            )
        if any(key.case_id == case_id for key in run.experiment.cases):
            raise InputError(
                f"{case_id} needs no review, because it did not fail and is not tagged "
                "`unreviewed`."
            )
        raise InputError(f"the run has no case {literal(case_id)}. {did_you_mean(case_id, items)}")
    item = items[case_id]
    return Decision(item, action, None if action == "keep" else _chosen_answer(item, number))


def _chosen_answer(item: ReviewItem, number: str) -> ModelAnswer:
    answers = item.answers
    if not answers:
        raise InputError(f"{item.id} got no reply in this run, so there is no answer to accept.")
    if number:
        if not 1 <= int(number) <= len(answers):
            raise InputError(f"{item.id} has no answer {number}. `review --list` shows them.")
        return answers[int(number) - 1]
    frequencies = [
        len(answer.trials) for answer in answers if not answer.passed and not answer.obstacle
    ]
    if len(frequencies) > 1 and frequencies[0] == frequencies[1] and not item.unanimous:
        raise InputError(
            f"{item.id} has several equally common answers. Choose one, as in '{item.id}#1' or "
            f"'{item.id}#2'; `review --list` shows them."
        )
    return answers[0]
