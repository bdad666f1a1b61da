"""The paired detector against its exact error rate, and a quick version of the simulation."""

import itertools

import numpy as np
import pytest

import gate_before_simulation as simulation
from whichtool.features.gate.detectors import CASE_BUDGET, FALSE_ALARMS, PassCounts
from whichtool.features.gate.paired_detector import detect_paired, pair_ratio

BROKEN = PassCounts(1, 1, 0, 1)
PAIRS = list(itertools.product((True, False), repeat=2))


def chance_of(pair, before, after):
    return (before if pair[0] else 1 - before) * (after if pair[1] else 1 - after)


def test_the_ratio_has_a_mean_of_at_most_one_for_a_case_that_is_no_worse():
    for before, after in itertools.combinations_with_replacement(np.linspace(0, 1, 41), 2):
        mean = sum(chance_of(pair, before, after) * pair_ratio(*pair) for pair in PAIRS)
        assert mean <= 1 + 1e-12


class UndecidedError(Exception):
    pass


def chance_of_confirming(rate):
    """Follow every sequence of pairs for one suspect. Those with the same counts are merged."""

    def outcome(sequence):
        def ask(confirmations):
            if confirmations[0].attempt == len(sequence):
                raise UndecidedError
            return [sequence[confirmations[0].attempt]]

        return detect_paired([[BROKEN]], ask).outcomes[0, 0]

    confirmed, open_sequences = 0, {(): ((), 1)}
    while open_sequences:
        longer = {}
        for (start, chance), pair in itertools.product(open_sequences.values(), PAIRS):
            sequence, weight = (*start, pair), chance * chance_of(pair, rate, rate)
            try:
                confirmed += weight * (outcome(sequence) == "regressed")
            except UndecidedError:
                counts = tuple(sorted(sequence))
                longer[counts] = sequence, weight + longer.get(counts, ((), 0))[1]
        open_sequences = longer
    return confirmed


@pytest.mark.parametrize("rate", [0.2, 0.5, 0.8])
def test_a_suspect_that_was_only_unlucky_is_seldom_confirmed(rate):
    assert 0 < chance_of_confirming(rate) <= CASE_BUDGET


@pytest.mark.parametrize(("suspects", "pairs"), [(1, 4), (2, 4), (10, 6), (100, 8)])
def test_more_suspects_need_more_pairs(suspects, pairs):
    rounds = []
    detection = detect_paired(
        [[BROKEN] * suspects],
        lambda confirmations: rounds.append(1) or [(True, False)] * len(confirmations),
    )
    assert (len(rounds), set(detection.outcomes.values())) == (pairs, {"regressed"})


def test_a_simulation_keeps_the_promise_and_catches_a_tool_with_two_cases():
    rng = np.random.default_rng(0)
    alarms, _ = simulation.false_alarms_and_cost(rng, simulation.Setting("coin flips", 30, 1), 600)
    assert alarms <= FALSE_ALARMS
    setting, how = simulation.Setting("mostly stable", 30, 1), simulation.BREAKS["Tool 90% to 0%"]
    assert simulation.share_caught(rng, setting, 300, *how) > 0.95
