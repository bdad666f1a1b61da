"""Listing a run's doubtful cases, and settling them in their suite."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from whichtool.engine.results import open_run
from whichtool.features.cases.review.session import ReviewSession
from whichtool.features.cases.review.types import Action, Answer, Decision, Review, ReviewItem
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
    """The run's failed and unreviewed cases, after the given ones are settled in their suite.

    `accept` puts the model's answer in place of the expectation, `also_accept` puts it beside it,
    and `keep` marks the expectation as reviewed. `ID#2` names a case's second answer. If any is
    refused, nothing is changed.
    """
    desk = ReviewSession(run if isinstance(run, Run) else open_run(run))
    doubts = {doubt.id: doubt for doubt in desk.doubts()}
    asked: dict[Action, Sequence[str]] = {
        "accept": accept,
        "also-accept": also_accept,
        "keep": keep,
    }
    decisions = [
        _decision(name, action, doubts, desk.run)
        for action, names in asked.items()
        for name in dict.fromkeys([names] if isinstance(names, str) else names)
    ]
    decided = Counter(decision.doubt.id for decision in decisions)
    if twice := [name for name, count in decided.items() if count > 1]:
        raise InputError(f"{twice[0]} is named twice. Decide it one way.")
    desk.apply(decisions)
    left = desk.doubts() if decisions else doubts.values()
    return Review(tuple(doubt for doubt in left if doubt.id not in decided), tuple(decisions))


def _decision(name: str, action: Action, doubts: dict[str, ReviewItem], run: Run) -> Decision:
    case_id, _, number = name.rpartition("#")
    if name in doubts or not (number.isdecimal() and case_id):
        case_id, number = name, ""
    if case_id not in doubts:
        sharing = [doubt.id for doubt in doubts.values() if doubt.case.id == case_id]
        if sharing:
            raise InputError(
                f"several suites have {literal(case_id)}. Name {' or '.join(sharing)}."
            )
        if any(key.case_id == case_id for key in run.experiment.cases):
            raise InputError(f"{case_id} neither failed nor is unreviewed, so it stays as it is.")
        raise InputError(f"the run has no case {literal(case_id)}. {did_you_mean(case_id, doubts)}")
    doubt = doubts[case_id]
    return Decision(doubt, action, None if action == "keep" else _answer(doubt, number))


def _answer(doubt: ReviewItem, number: str) -> Answer:
    answers = doubt.answers
    if not answers:
        raise InputError(f"{doubt.id} got no reply in this run, so there is no answer to accept.")
    if number:
        if not 1 <= int(number) <= len(answers):
            raise InputError(f"{doubt.id} has no answer {number}. `review --list` shows them.")
        return answers[int(number) - 1]
    wrong = [len(each.trials) for each in answers if not each.passed and not each.obstacle]
    if len(wrong) > 1 and wrong[0] == wrong[1] and not doubt.unanimous:
        raise InputError(
            f"{doubt.id} was answered in several ways, equally often. Name one as '{doubt.id}#1' "
            f"or '{doubt.id}#2'; `review --list` shows them."
        )
    return answers[0]
