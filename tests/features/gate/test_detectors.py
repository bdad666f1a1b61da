"""The two detectors against brute force, and a quick version of the simulation."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
from scipy.stats import binom

import gate_simulation as simulation
from whichtool.features.gate.detectors import (
    PassCounts,
    confirmation_plan,
    detect,
    drop_p_value,
    tries_needed,
)


def brute_force(cases):
    choices = []
    for counts in cases:
        passes = counts.passed_then + counts.passed_now
        trials = [1] * passes + [0] * (counts.trials_then + counts.trials_now - passes)
        choices.append([sum(now) for now in itertools.combinations(trials, counts.trials_now)])
    totals = [sum(deal) for deal in itertools.product(*choices)]
    return sum(total <= sum(counts.passed_now for counts in cases) for total in totals) / len(
        totals
    )


def test_the_drop_test_equals_dealing_out_every_permutation():
    rng = random.Random(0)
    for _ in range(200):
        sizes = [(rng.randint(1, 4), rng.randint(0, 2)) for _ in range(rng.randint(0, 3))]
        cases = [PassCounts(rng.randint(0, r), r, rng.randint(0, g), g) for r, g in sizes]
        cases += cases[:1] * rng.randint(0, 2)
        assert drop_p_value(cases) == pytest.approx(brute_force(cases))


def test_a_tiny_p_value_keeps_its_precision():
    cases = [PassCounts(5, 5, 0, 1)] * 100 + [PassCounts(5, 5, 1, 1)] * 900
    assert drop_p_value(cases) == pytest.approx(6.0**-100, rel=1e-9, abs=0)


@pytest.mark.parametrize(("cases", "tries"), [(50, 6), (200, 8), (1000, 12)])
def test_tries_for_five_baseline_repeats(cases, tries):
    assert tries_needed(cases, 5) == tries


def test_tries_are_the_fewest_that_hold_the_budget_at_every_pass_rate():
    rates = np.linspace(0, 1, 2001) ** 4
    for cases, then, now in itertools.product((1, 50, 12000), (1, 2, 5, 20), (1, 3, 30)):
        tries = tries_needed(cases, then, now)
        risks = [cases * (rates**then * (1 - rates) ** (now + n)).max() for n in (tries, tries - 1)]
        assert risks[0] <= 0.025
        assert tries == 1 or risks[1] > 0.0249


def test_only_cases_that_mostly_passed_and_never_tonight_are_asked_until_their_first_pass():
    script = {0: [False] * 99, 1: [False, True], 2: [False, None], 3: [False] * 99}
    cases = [PassCounts(5, 5, 0, 2)] * 3 + [PassCounts(5, 5, 0, 1)]
    cases += [PassCounts(2, 5, 0, 2), PassCounts(5, 5, 1, 2), PassCounts(5, 5, 0, 0)] * 20
    asked = []

    def ask(confirmations):
        asked.extend(confirmation.case for confirmation in confirmations)
        return [script[confirmation.case][confirmation.attempt] for confirmation in confirmations]

    detection = detect([cases], 5, 2, ask)
    assert list(detection.outcomes.values()) == [
        "regressed",
        "recovered",
        "unanswered",
        "regressed",
    ]
    assert [asked.count(case) for case in range(4)] == [detection.tries, 2, 2, detection.tries + 1]
    assert set(asked) == set(script)


def test_more_cells_need_more_evidence_of_a_drop():
    dropped, steady = [PassCounts(2, 5, 0, 1)] * 10, [PassCounts(5, 5, 1, 1)] * 4
    assert detect([dropped], 5, 1, None).dropped == [True]
    assert not detect([dropped] + [steady] * 11, 5, 1, None).alarm


@pytest.mark.parametrize("rates", simulation.RATES)
@pytest.mark.parametrize(
    ("cases", "cells", "then", "now", "nights"),
    [(50, 1, 5, 1, 400), (50, 12, 5, 1, 100), (1000, 1, 5, 1, 100), (50, 1, 3, 2, 200)],
)
def test_simulated_nights_meet_the_targets(rates, cases, cells, then, now, nights):
    rng = np.random.default_rng(0)
    setting = simulation.Setting(rates, cases, cells, then, now)
    alarms, costs = simulation.false_alarms_and_costs(rng, setting, nights)
    assert alarms <= 0.05
    assert 1 < costs.mean() <= simulation.cost_target(rates)
    assert simulation.share_named(rng, setting, 20, 1.0) == 1


@pytest.mark.parametrize("rates", ["90-95%", "all 65%"])
@pytest.mark.parametrize(("repeats", "target"), [(5, 0.9), (10, 0.98), (20, 0.98)])
def test_a_case_that_passed_nine_times_in_ten_is_named(rates, repeats, target):
    setting = simulation.Setting(rates, 50, 1, repeats)
    assert simulation.share_named(np.random.default_rng(0), setting, 1500, 0.9) >= target


@pytest.mark.parametrize("then", range(2, 31))
def test_no_pass_rate_breaks_the_budget_or_makes_a_quiet_night_costly(then):
    rates = np.linspace(0.001, 0.999, 999)
    for cases, now in ((1, 1), (50, 1), (12000, 3)):
        plan = confirmation_plan(Counter({then: cases}), then, now)
        risk = sum(binom.pmf(k, then, rates) * (1 - rates) ** (now + n) for k, n in plan.items())
        assert cases * risk.max() <= 0.025 * 1.001
    for rate in rates[::20]:
        passes = Counter({k: round(1000 * binom.pmf(k, then, rate)) for k in range(then + 1)})
        asked = binom.pmf(list(confirmation_plan(passes, then)), then, rate).sum()
        assert asked * (1 - rate) / rate <= 0.3


def test_a_simulated_broad_drop_is_caught():
    setting = simulation.Setting("mostly stable", 200, 1)
    assert simulation.power(np.random.default_rng(0), setting, 50, 0.10) >= 0.9
