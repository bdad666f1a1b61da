from concurrent.futures import CancelledError
from threading import Event

import numpy as np
import pytest

pytest.importorskip("onnxruntime", reason="needs the extra 'local'")

from whichtool.backends.local.decoding import Decoder, Drafter, Network, make_sampler

GREEDY = make_sampler(0, None)
TOKENS = np.random.default_rng(1).integers(256, size=600).tolist()


class CountingNetwork(Network):
    def __init__(self, folder):
        super().__init__(folder, threads=1)
        self.steps = []

    def step(self, tokens, start, wanted=1):
        self.steps.append(len(tokens))
        return super().step(tokens, start, wanted)


def generate(decoder, parts, sample=GREEDY, drafts=(), stop=None):
    return list(decoder.generate(parts, Drafter(drafts), 40, sample, stop or Event()))


@pytest.mark.parametrize("temperature", [0, 1])
def test_drafts_save_steps_and_change_no_token(converted, temperature):
    network, sample = CountingNetwork(converted), make_sampler(temperature, 5)
    undrafted = [sample(network.step(TOKENS[:20], 0)[0])]
    while len(undrafted) < 40:
        undrafted.append(sample(network.step(undrafted[-1:], 19 + len(undrafted))[0]))
    partly_right = [*undrafted[:15], 0, *undrafted[16:], 0]
    network.steps.clear()
    assert (
        generate(Decoder(network), [TOKENS[:20]], make_sampler(temperature, 5), partly_right)
        == undrafted
    )
    assert len(network.steps) < 25


def test_a_shared_prefix_is_read_once_and_earlier_requests_leave_no_trace(converted):
    def logits(decoder):
        seen = []
        generate(decoder, [TOKENS[:300], TOKENS[300:320]], lambda r: seen.append(r) or GREEDY(r))
        return np.array(seen)

    fresh = logits(Decoder(CountingNetwork(converted)))
    network = CountingNetwork(converted)
    used = Decoder(network)
    generate(used, [TOKENS[:200] + TOKENS[:400], [1, 2]])
    assert np.array_equal(logits(used), fresh)
    network.steps.clear()
    assert np.array_equal(logits(used), fresh)
    assert network.steps[0] == 20


def test_a_stopped_request_ends_within_a_step_and_spoils_nothing(converted):
    stop = Event()

    class Interrupted(CountingNetwork):
        def step(self, *args):
            stop.set()
            return super().step(*args)

    network = Interrupted(converted)
    decoder = Decoder(network)
    for prompt in (TOKENS[:10], TOKENS):
        stop.clear()
        network.steps.clear()
        with pytest.raises(CancelledError):
            generate(decoder, [prompt], stop=stop)
        assert len(network.steps) == 1
    assert generate(decoder, [TOKENS]) == generate(Decoder(CountingNetwork(converted)), [TOKENS])


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_samples_follow_the_softmax(temperature):
    logits = np.array([0, 1, 2], np.float32)
    sample = make_sampler(temperature, -3)
    shares = np.bincount([sample(logits) for _ in range(5000)]) / 5000
    weights = np.exp(logits / temperature)
    assert shares == pytest.approx(weights / weights.sum(), abs=0.025)
