"""Tiny models with random weights, in the forms in which the real ones are published."""

import json
from dataclasses import replace

import numpy as np
import pytest

from whichtool.backends.local import weights
from whichtool.backends.local.models import MODELS, LocalModel

CONFIG = {
    "eos_token_id": 257,
    "hidden_size": 64,
    "max_position_embeddings": 1024,
    "num_attention_heads": 4,
    "num_hidden_layers": 2,
    "num_key_value_heads": 4,
    "rms_norm_eps": 1e-5,
    "rope_theta": 130000,
    "vocab_size": 258,
}
GRANITE = {
    "attention_multiplier": 0.1,
    "embedding_multiplier": 3,
    "logits_scaling": 4,
    "residual_multiplier": 0.4,
    "shared_intermediate_size": 96,
}
# Like published templates, it shows a date, has `generation` tags, and ignores `tool_calls`.
TEMPLATE = """\
{{ "<|im_start|>Date: " ~ strftime_now("%d %B %Y") ~ (" Think." if enable_thinking else "") }}
{% for tool in tools %}{{ tool | tojson }}{% endfor %}<|im_end|>
{%- for message in messages %}
<|im_start|>{{ message.role }}: {% generation %}{{ message.content }}{% endgeneration %}<|im_end|>
{%- endfor %}
{% if add_generation_prompt %}<|im_start|>assistant: {% endif %}"""

TINY = LocalModel("tiny", "example/tiny", "0" * 40, "none", 0.001, 0.001, 0.1)
FAMILIES = {
    "llama": (replace(TINY, template="smollm2.jinja", lists_calls=True), {}),
    "granite": (replace(TINY, name="tiny-granite", quotes_arguments=True), GRANITE),
    "smollm3": (
        replace(TINY, name="tiny-smollm3", weights=("a.safetensors", "b.safetensors"), block=16),
        {"no_rope_layers": [0, 1]},
    ),
}


def publish(folder, model, config):
    from ml_dtypes import bfloat16
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({letter: i for i, letter in enumerate(letters)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    tokenizer.save(str(folder / "tokenizer.json"))

    feed_forward = {"mlp.gate_proj": (96, 64), "mlp.up_proj": (96, 64), "mlp.down_proj": (64, 96)}
    if "shared_intermediate_size" in config:
        feed_forward = {"shared_mlp.input_linear": (192, 64), "shared_mlp.output_linear": (64, 96)}
    shapes = {"embed_tokens": (258, 64), "norm": (64,)}
    for layer in ("layers.0", "layers.1"):
        shapes |= {f"{layer}.self_attn.{p}_proj": (64, 64) for p in "qkvo"}
        shapes |= {f"{layer}.{part}": shape for part, shape in feed_forward.items()}
        shapes |= {f"{layer}.{p}_layernorm": (64,) for p in ("input", "post_attention")}
    random = np.random.default_rng(0)
    tensors = [
        (f"model.{name}.weight", random.normal(len(shape) == 1, 0.15, shape).astype(bfloat16))
        for name, shape in shapes.items()
    ]
    for index, file in enumerate(model.weights):
        save_file(dict(tensors[index :: len(model.weights)]), folder / file)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """By family, a tiny model and the folder of its published files."""
    for module in ("huggingface_hub", "onnx", "onnxruntime"):
        pytest.importorskip(module, reason="needs the extra 'local'")
    return {
        family: (model, publish(tmp_path_factory.mktemp(family), model, CONFIG | config))
        for family, (model, config) in FAMILIES.items()
    }


@pytest.fixture(scope="session")
def published(hub):
    return hub["llama"][1]


@pytest.fixture(scope="session")
def converted(hub, tmp_path_factory):
    from whichtool.backends.local.convert import convert

    folder = tmp_path_factory.mktemp("converted")
    convert(*hub["llama"], folder, lambda done, total: None)
    return folder


@pytest.fixture
def tiny(hub, monkeypatch, tmp_path):
    """Makes `local/tiny`, `local/tiny-granite` and `local/tiny-smollm3`, not yet converted."""
    folders = {model.name: folder for model, folder in hub.values()}
    for model, _ in hub.values():
        monkeypatch.setitem(MODELS, model.name, model)
    monkeypatch.setattr(weights, "download", lambda model: folders[model.name])
    monkeypatch.setenv("WHICHTOOL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("WHICHTOOL_LOCAL_THREADS", "1")
    return hub["llama"][0]
