"""Read a published checkpoint as the plain Llama that it amounts to.

Granite 4's dense models fuse two feed-forward matrices, and scale four values by constants, three
of which fold into the weights. SmolLM3 leaves out the rotation of positions in some layers.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that checkpoints are stored in)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Floats = NDArray[np.float32]


class Checkpoint:
    def __init__(self, folder: Path, files: Sequence[str]) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        self.head_size: int = self.config["hidden_size"] // self.config["num_attention_heads"]
        self.embedding_scale: float = self.config.get("embedding_multiplier", 1)
        self._files: dict[str, Path] = {}
        for file in files:
            with _open(folder / file) as opened:
                self._files |= dict.fromkeys(opened.keys(), folder / file)

    def rotates(self, layer: int) -> bool:
        # Despite the key's name, 1 marks a layer that does.
        return "no_rope_layers" not in self.config or bool(self.config["no_rope_layers"][layer])

    def embeddings(self, rows: slice) -> Floats:
        """Some rows of the table that both reads tokens and scores them. Whole, it is 1 GB."""
        return self._stored("embed_tokens", rows)

    def final_norm(self) -> Floats:
        return self._stored("norm") / np.float32(self.config.get("logits_scaling", 1))

    def weight(self, layer: int, part: str) -> Floats:
        """`part` is a Llama's name for it, such as `mlp.up_proj`."""
        stored, rows, factor = part, slice(None), 1.0
        if width := self.config.get("shared_intermediate_size"):
            stored, rows = {
                "mlp.gate_proj": ("shared_mlp.input_linear", slice(0, width)),
                "mlp.up_proj": ("shared_mlp.input_linear", slice(width, 2 * width)),
                "mlp.down_proj": ("shared_mlp.output_linear", rows),
            }.get(part, (part, rows))
        if part in ("self_attn.o_proj", "mlp.down_proj"):
            factor = self.config.get("residual_multiplier", 1)
        elif part == "self_attn.q_proj" and "attention_multiplier" in self.config:
            factor = self.config["attention_multiplier"] * self.head_size**0.5
        return self._stored(f"layers.{layer}.{stored}", rows) * np.float32(factor)

    def _stored(self, name: str, rows: slice = slice(None)) -> Floats:
        key = f"model.{name}.weight"
        # Opened for each tensor, because what is read of an open file stays in memory.
        with _open(self._files[key]) as opened:
            return np.asarray(opened.get_slice(key)[rows], dtype=np.float32)


def _open(path: Path) -> Any:
    return safe_open(path, framework="numpy")
