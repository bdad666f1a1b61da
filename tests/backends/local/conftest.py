"""A tiny model with random weights, in the form in which the real one is published."""

import json

import numpy as np
import pytest

CONFIG = {
    "hidden_size": 64,
    "max_position_embeddings": 1024,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "num_key_value_heads": 4,
    "rms_norm_eps": 1e-5,
    "rope_theta": 130000,
}


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    for module in ("filelock", "huggingface_hub", "onnx", "onnxruntime"):
        pytest.importorskip(module, reason="needs the extra 'local'")
    from ml_dtypes import bfloat16
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    folder = tmp_path_factory.mktemp("published")
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer.save(str(folder / "tokenizer.json"))

    shapes = {"embed_tokens": (258, 64), "norm": (64,)}
    for layer in ("layers.0", "layers.1"):
        shapes |= {f"{layer}.self_attn.{p}_proj": (64, 64) for p in "qkvo"}
        shapes |= {f"{layer}.mlp.{p}_proj": (96, 64) for p in ("gate", "up")}
        shapes |= {f"{layer}.mlp.down_proj": (64, 96)}
        shapes |= {f"{layer}.{p}_layernorm": (64,) for p in ("input", "post_attention")}
    random = np.random.default_rng(0)
    tensors = {
        f"model.{name}.weight": random.normal(len(shape) == 1, 0.15, shape).astype(bfloat16)
        for name, shape in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG))
    return folder


@pytest.fixture(scope="session")
def converted(published, tmp_path_factory):
    from whichtool.backends.local.convert import convert

    folder = tmp_path_factory.mktemp("converted")
    convert(published, folder, lambda done, total: None)
    return folder


@pytest.fixture
def tiny(published, monkeypatch, tmp_path):
    """Makes the tiny model `local/tiny`, not yet converted."""
    from whichtool.backends.local import weights

    source = weights.Source("tiny", "example/tiny", "0" * 40, "none", 0.001, 0.001)
    monkeypatch.setitem(weights.SOURCES, "tiny", source)
    monkeypatch.setattr(weights, "download", lambda source: published)
    monkeypatch.setenv("WHICHTOOL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("WHICHTOOL_LOCAL_THREADS", "1")
    return source
