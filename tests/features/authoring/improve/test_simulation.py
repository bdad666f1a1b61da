from improve_simulation import (
    KEY,
    needs_key_sentence,
    noise,
    one_tool_needs_key_sentence,
    simulate_blame,
    simulate_improve,
)


def test_improve_rarely_claims_a_win_over_noise():
    found = [simulate_improve(seed, 40, noise(0.5), rounds=6) for seed in range(60)]
    # The search is fooled nearly every time. Only the held-out test keeps that from being a win.
    assert sum(result.working_passed[1] > result.working_passed[0] for result in found) > 40
    assert sum(result.recommended for result in found) <= 3


def test_improve_usually_proves_a_real_fix_despite_noise():
    assert sum(simulate_improve(seed, 80, needs_key_sentence).recommended for seed in range(5)) >= 4


def test_blame_rarely_presents_noise_as_a_finding():
    assert sum(bool(simulate_blame(seed, 32, noise(0.5))) for seed in range(40)) <= 2


def test_blame_usually_finds_a_planted_sentence_despite_noise():
    assert (
        sum(simulate_blame(seed, 48, one_tool_needs_key_sentence) == [KEY] for seed in range(5))
        >= 4
    )
