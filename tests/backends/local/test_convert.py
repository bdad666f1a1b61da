import json

import numpy as np
import pytest

TOKENS = np.random.default_rng(1).integers(256, size=600).tolist()


def reference(folder, tokens):
    """The logits after every token, in floating point, with each factor where it is published."""
    from safetensors.numpy import load_file

    config = json.loads((folder / "config.json").read_text())
    w = {
        name[6:-7]: tensor.astype(np.float32)
        for path in folder.glob("*.safetensors")
        for name, tensor in load_file(path).items()
    }
    count, residual = len(tokens), config.get("residual_multiplier", 1)
    turn = np.exp(1j * np.outer(range(count), config["rope_theta"] ** -(np.arange(8) / 8)))

    def norm(x, name):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-5) * w[name]

    x = w["embed_tokens"][tokens] * config.get("embedding_multiplier", 1)
    for number, rotates in enumerate(config.get("no_rope_layers", [1, 1])):
        layer = f"layers.{number}"
        y = norm(x, f"{layer}.input_layernorm")
        q, k, v = (
            (y @ w[f"{layer}.self_attn.{p}_proj"].T).reshape(count, 4, 16).swapaxes(0, 1)
            for p in "qkv"
        )
        q, k = ((z[..., :8] + 1j * z[..., 8:]) * turn**rotates for z in (q, k))
        scores = (q @ k.conj().swapaxes(1, 2)).real * config.get("attention_multiplier", 1 / 4)
        share = np.tril(np.exp(scores))
        mixed = (share / share.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(count, 64)
        x = x + residual * mixed @ w[f"{layer}.self_attn.o_proj"].T
        y = norm(x, f"{layer}.post_attention_layernorm")
        if "shared_intermediate_size" in config:
            gate, up = np.split(y @ w[f"{layer}.shared_mlp.input_linear"].T, 2, axis=-1)
            down = w[f"{layer}.shared_mlp.output_linear"]
        else:
            gate, up = (y @ w[f"{layer}.mlp.{p}_proj"].T for p in ("gate", "up"))
            down = w[f"{layer}.mlp.down_proj"]
        x = x + residual * (gate / (1 + np.exp(-gate)) * up) @ down.T
    return norm(x, "norm") @ w["embed_tokens"].T / config.get("logits_scaling", 1)


@pytest.mark.parametrize("family", ["llama", "granite", "smollm3"])
def test_it_agrees_with_plain_numpy_as_its_cache_grows(hub, family, tmp_path, monkeypatch):
    from whichtool.backends.local import convert
    from whichtool.backends.local.decoding import Network

    monkeypatch.setattr(convert, "_EMBEDDING_ROWS", 100)
    model, published = hub[family]
    convert.convert(model, published, tmp_path, lambda done, total: None)
    network = Network(tmp_path, threads=1)
    first = network.step(TOKENS[:500], 0, wanted=500)
    network.step([7, 7, 7], 500)
    rest = network.step(TOKENS[500:], 500, wanted=100)
    expected = reference(published, TOKENS)
    for got, want in ((first, expected[:500]), (rest, expected[500:])):
        assert np.linalg.norm(got - want) / np.linalg.norm(want) < 0.08
