"""The paired statistics, against brute force and a simulation with known truth."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest

from compare_simulation import WORLDS, Setting, simulate
from whichtool.comparison import statistics


def signed_sums(differences):
    return [sum(signed) for signed in itertools.product(*[(d, -d) for d in differences])]


def test_sign_flip_equals_brute_force():
    rng = random.Random(0)
    for _ in range(200):
        top = rng.choice([1, 3, 5, 40])
        differences = [rng.randint(-top, top) for _ in range(rng.randint(0, 9))]
        sums, observed = signed_sums(differences), sum(differences)
        assert statistics.sign_flip_test(differences) == pytest.approx(
            sum(abs(total) >= abs(observed) for total in sums) / len(sums)
        )
        assert statistics.sign_flip_test(differences, two_sided=False) == pytest.approx(
            sum(total <= observed for total in sums) / len(sums)
        )


def test_cases_with_different_repeats_are_tested_on_their_means():
    means = [Fraction(*f) for f in [(1, 1), (-1, 3), (2, 5), (1, 2), (3, 7), (-1, 5), (2, 3)]]
    sums = signed_sums(means)
    expected = sum(abs(total) >= sum(means) for total in sums) / len(sums)
    assert statistics.sign_flip_test(statistics.scale_to_integers(means)) == pytest.approx(expected)


def test_a_scale_too_fine_to_count_over_is_coarsened_without_moving_the_answer():
    rng = random.Random(1)
    means = [Fraction(rng.randint(-r, r), r) for r in [rng.randint(1, 40) for _ in range(400)]]
    deviate = abs(sum(means)) / math.sqrt(sum(mean * mean for mean in means))
    normal = math.erfc(deviate / math.sqrt(2))
    assert statistics.sign_flip_test(statistics.scale_to_integers(means)) == pytest.approx(
        normal, abs=0.01
    )


def test_sign_flip_is_exact_for_thousands_of_cases():
    exact = Fraction(2 * sum(math.comb(2001, k) for k in range(901)), 2**2001)
    assert statistics.sign_flip_test([1] * 1101 + [-1] * 900) == pytest.approx(
        float(exact), rel=1e-9
    )


def test_sign_flip_copes_with_a_hundred_thousand_trials():
    differences = [d for size in range(1, 6) for d in (size, -size)] * 2000 + [1] * 900
    normal = math.erfc(900 / math.sqrt(2 * sum(d * d for d in differences)))
    assert statistics.sign_flip_test(differences) == pytest.approx(normal, rel=0.02)
    assert 0 < statistics.sign_flip_test([1] * 100_000) < 1e-100


def test_holm_steps_down_and_keeps_the_order():
    assert statistics.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert statistics.holm([0.7, 0.8]) == [1.0, 1.0]


@pytest.mark.parametrize("family", [1, 2, 40])
def test_the_interval_has_width_holds_the_estimate_and_agrees_with_the_verdict(family):
    verdicts = set()
    for up, down, still, repeats in itertools.product(range(14), range(14), (0, 1, 60), (1, 5)):
        passes = [1] * up + [-1] * down + [0] * still or [0]
        means = [change / repeats for change in passes]
        mean, raw = math.fsum(means) / len(means), statistics.sign_flip_test(passes)
        adjusted = min(1.0, raw * family)
        low, high = statistics.adjusted_wald_interval(means, raw, adjusted)
        verdict = statistics.verdict(mean, adjusted)
        assert -1 <= low < high <= 1
        assert low <= mean <= high
        assert verdict == ("better" if low > 0 else "worse" if high < 0 else "unclear")
        verdicts.add(verdict)
    assert verdicts == {"better", "worse", "unclear"}


def test_five_cases_can_show_nothing_and_more_cases_show_less():
    assert statistics.minimum_detectable_effect([0] * 5) is None
    assert statistics.minimum_detectable_effect([0] * 300) < statistics.minimum_detectable_effect(
        [0] * 30
    )
    assert statistics.minimum_detectable_effect([0] * 30) < statistics.minimum_detectable_effect(
        [0] * 24 + [1, -1] * 3
    )


def test_the_cases_said_to_be_needed_give_about_the_promised_power():
    needed = statistics.cases_needed([1, -1] * 4 + [0] * 92, 0.1)
    outcome = simulate(Setting("flips", needed, 1, 0.8, 0.1), 1000, np.random.default_rng(0))
    assert 0.75 <= outcome.better <= 0.9


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(
    ("cases", "repeats", "rate"), [(20, 1, 0.95), (20, 5, 0.5), (100, 3, 0.8), (500, 1, 0.95)]
)
def test_false_verdicts_and_coverage_in_simulation(world, cases, repeats, rate):
    rng = np.random.default_rng(0)
    for difference, draws in ((0, 1500), (0.15, 600)):
        outcome = simulate(Setting(world, cases, repeats, rate, difference), draws, rng)
        assert outcome.false <= 0.05
        assert outcome.covered >= 0.92
        assert outcome.contradictions == 0
