from improve_simulation import KEY, findings, improved, needs_one_sentence, noise, reads


def test_improve_rarely_claims_a_win_over_noise():
    found = [improved(seed, 40, noise(0.5), rounds=6) for seed in range(60)]
    # The search is fooled nearly every time. Only the held-out test keeps that from being a win.
    assert sum(each.working_passed[1] > each.working_passed[0] for each in found) > 40
    assert sum(each.recommended for each in found) <= 3


def test_improve_usually_proves_a_real_fix_despite_noise():
    assert sum(improved(seed, 80, reads).recommended for seed in range(5)) >= 4


def test_blame_rarely_presents_noise_as_a_finding():
    assert sum(bool(findings(seed, 32, noise(0.5))) for seed in range(40)) <= 2


def test_blame_usually_finds_a_planted_sentence_despite_noise():
    assert sum(findings(seed, 48, needs_one_sentence) == [KEY] for seed in range(5)) >= 4
