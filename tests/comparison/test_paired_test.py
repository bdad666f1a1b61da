"""The guards, the test for harm and the margin, against enumeration and a quick simulation."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binom, multinomial

import guards_simulation as simulation
from whichtool.comparison import statistics
from whichtool.comparison.evidence import TimeClusters
from whichtool.comparison.paired_test import CaseOutcome, PairedSample, significant_drops

PASS, FAIL = Fraction(1), Fraction(0)


def test_cases_are_one_if_they_share_a_request_on_any_side():
    requests = [("a", "x"), ("b", "y"), ("c", "z"), ("b", "x")]
    sample = PairedSample(
        [CaseOutcome(FAIL, Fraction(n > 0), keys) for n, keys in enumerate(requests)]
    )
    assert (sample.clusters, sample.differences) == ([[0, 1, 3], [2]], [Fraction(2, 3), 1])


def test_a_slow_run_is_one_time_cluster_and_a_pause_makes_two():
    spans = [(minute * 60, minute * 60 + 50) for minute in range(600)]
    clusters = TimeClusters([*spans, (50_000, 50_001)], 30)
    assert not clusters.far_apart(50, 35_990)
    assert clusters.far_apart(35_990, 50_001)


def test_quiet_tools_do_not_hide_one_that_broke():
    broken, noisy = (
        PairedSample([CaseOutcome(PASS, FAIL)] * 5),
        PairedSample([CaseOutcome(PASS, FAIL)] * 2),
    )
    assert significant_drops([*[noisy] * 100, broken]) == {100: 1 / 32}
    assert significant_drops([broken, broken]) == {}


@pytest.mark.parametrize("cases", [10, 20, 39, 58, 75])
def test_a_loss_that_equals_the_margin_is_ruled_out_at_most_5_percent_of_the_time(cases):
    tallies = [
        (up, down, cases - up - down) for up in range(cases + 1) for down in range(cases + 1 - up)
    ]
    for margin in (0.02, 0.05, 0.1, 0.3):
        claimed = [
            t
            for t in tallies
            if statistics.is_non_inferior(np.repeat([1, -1, 0], t).tolist(), margin)
        ]
        for churn in (0, 0.005, 0.02, 0.1, 0.3):
            chances = [churn, churn + margin, 1 - 2 * churn - margin]
            assert multinomial.pmf(claimed, cases, chances).sum() <= 0.05


def test_the_cases_said_to_be_needed_rule_out_the_margin_four_times_in_five():
    needed = statistics.cases_for_margin([1, -1] * 2 + [0] * 46, 0.1, may_be_equal=True)
    assert simulation.no_worse(np.random.default_rng(0), "flips", needed, 1, 0.1, 0, 60) >= 0.75


@pytest.mark.parametrize("condition", simulation.CONDITIONS)
def test_ordinary_use_makes_few_false_verdicts(condition):
    draw = simulation.CONDITIONS[condition]
    guarded, bare = simulation.false_verdicts(np.random.default_rng(0), draw, 50)
    # So few draws of a rate of 5% stay under this 99 times in 100.
    assert guarded <= binom.ppf(0.99, 50, 0.05) / 50
    assert guarded < bare


def test_a_tool_is_seldom_named_falsely_and_named_when_it_breaks():
    rng = np.random.default_rng(0)
    assert simulation.harm(rng, 5, 10, 1, 0.5, 200) <= 0.05
    assert simulation.harm(rng, 5, 10, 1, 0.9, 30, fallen=0) >= 0.9
