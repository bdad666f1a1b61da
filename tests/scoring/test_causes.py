"""Failures by cause, and doubtful labels."""

import pytest

from whichtool.scoring.causes import doubtful_labels, failed_trials, group_by_cause


def causes_of(make, *pairs):
    """Each pair is a case's expected calls and the calls that were made."""
    cases = [make.case(str(n), *expected) for n, (expected, _) in enumerate(pairs)]
    experiment = make.experiment(cases, tools=make.tools(*"abcdef"))
    run = make.run(experiment, lambda key: make.reply(*pairs[int(key.case_id)][1]))
    causes = group_by_cause(failed_trials(experiment.cases, run.results))
    return [(cause.kind, "".join(cause.subject), len(cause.failures)) for cause in causes]


@pytest.mark.parametrize(
    ("pairs", "causes"),
    [
        (["ab", "ab", "ba", "aa"], [("confused", "ab", 3)]),
        (["af", "bf", "cf", "de"], [("overused", "f", 3), ("confused", "de", 1)]),
        (["ab", "ac", "ad", "eb"], [("missed", "a", 3), ("confused", "be", 1)]),
        ([("a", ""), ("b", ""), ("", "a")], [("no_call", "", 2), ("unwanted_call", "", 1)]),
    ],
)
def test_each_failure_counts_once_for_the_cause_that_covers_most(make, pairs, causes):
    assert causes_of(make, *pairs) == causes


def test_a_call_with_two_wrong_arguments_counts_for_the_one_that_is_wrong_more_often(make):
    right = [("a", {"n": 1, "note": "x"})]
    both, one = [("a", {"n": 2, "note": "y"})], [("a", {"n": 1, "note": "y"})]
    assert causes_of(make, (right, both), (right, one)) == [("argument", "a", 2)]


def doubts(make, cases, answer=lambda key: "book" if key.case_id == "odd" else "find", **more):
    experiment = make.experiment(cases, **more)
    run = make.run(experiment, lambda key: make.reply(answer(key)))
    return {key.case_id for key in doubtful_labels(experiment.cases, run.results)}


def test_a_label_is_doubted_only_on_evidence_besides_the_failure(make):
    usual = [make.case(name, "find") for name in "abc"]
    odd = make.case("odd", "find")
    assert doubts(make, [*usual, odd], repeats=5) == set()
    assert doubts(make, [*usual, odd], models=["m", "n"]) == {"odd"}
    assert doubts(make, [*usual, make.case("odd", "find", tags=("unreviewed",))]) == {"odd"}
    twin = make.case("twin", "cancel", question="Question a?")
    assert doubts(make, [*usual, twin]) == {"twin"}


def test_a_description_that_misleads_every_model_is_no_wrong_label(make):
    cases = [make.case(name, "find", tags=("unreviewed",)) for name in "abcd"]
    assert doubts(make, cases, lambda key: "book", models=["m", "n"]) == set()
