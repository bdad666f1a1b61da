"""Turn a Llama-style checkpoint with tied embeddings into an 8-bit ONNX graph.

onnxruntime-genai has a converter too, but it needs torch, which is six times the size of our whole
`local` extra.

The graph reads `tokens`, which end at position `length`, and gives `logits` for those of them
that `wanted` indexes. Each `past.N` input is a KV cache that `present.N` extends in place.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that checkpoints are stored in)
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from whichtool.backends.local.models import LocalModel

Floats = NDArray[np.float32]

_PAGE_BYTES = 4096  # aligned tensors can be mapped instead of copied
_EMBEDDING_ROWS = 8192  # how many rows of the embedding table are converted at a time
_DATA_FILE = "model.data"
_CONTRIB_DOMAIN = "com.microsoft"


class Checkpoint:
    """Presents a published checkpoint as the equivalent plain Llama.

    Granite 4's dense models fuse two feed-forward matrices, and scale four values by constants,
    three of which can be folded into the weights. SmolLM3 omits rotary position embeddings (RoPE)
    in some layers.
    """

    def __init__(self, folder: Path, files: Sequence[str]) -> None:
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        self.head_size: int = self.config["hidden_size"] // self.config["num_attention_heads"]
        self.embedding_scale: float = self.config.get("embedding_multiplier", 1)
        self._files: dict[str, Path] = {}
        for file in files:
            with _open_safetensors(folder / file) as opened:
                self._files |= dict.fromkeys(opened.keys(), folder / file)

    def uses_rope(self, layer: int) -> bool:
        # Despite the key's name, 1 marks a layer that uses RoPE.
        return "no_rope_layers" not in self.config or bool(self.config["no_rope_layers"][layer])

    def embeddings(self, rows: slice) -> Floats:
        """Return rows of the tied input and output embeddings. The whole table can take 1 GB."""
        return self._tensor("embed_tokens", rows)

    def final_norm(self) -> Floats:
        return self._tensor("norm") / np.float32(self.config.get("logits_scaling", 1))

    def weight(self, layer: int, part: str) -> Floats:
        """Return one of a layer's tensors. `part` is Llama's name for it, such as `mlp.up_proj`."""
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
        return self._tensor(f"layers.{layer}.{stored}", rows) * np.float32(factor)

    def _tensor(self, name: str, rows: slice = slice(None)) -> Floats:
        key = f"model.{name}.weight"
        # Reopen the file for each tensor, because what is read stays in memory until it closes.
        with _open_safetensors(self._files[key]) as opened:
            return np.asarray(opened.get_slice(key)[rows], dtype=np.float32)


def _open_safetensors(path: Path) -> Any:
    return safe_open(path, framework="numpy")


def convert(
    model: LocalModel, source: Path, target: Path, progress: Callable[[int, int], None]
) -> None:
    """Write `model.onnx` and its data into `target`, holding one matrix in memory at a time."""
    checkpoint = Checkpoint(source, model.weights)
    layers = checkpoint.config["num_hidden_layers"]
    with (target / _DATA_FILE).open("wb") as data:
        graph = _GraphBuilder(checkpoint, model.block, data)
        state = graph.embed()
        for layer in range(layers):
            state = graph.node("Add", state, graph.attention(state, layer))
            state = graph.node("Add", state, graph.feed_forward(state, layer))
            progress(layer + 1, layers)
        onnx.save(graph.finish(state), target / "model.onnx")


def quantise(matrix: Floats, block: int) -> tuple[NDArray[np.uint8], Floats]:
    """Return 8-bit codes, and a scale per block, such that a weight is about `(code - 128) *
    scale`.
    """
    blocks = matrix.reshape(len(matrix), -1, block)
    high, low = blocks.max(axis=-1), blocks.min(axis=-1)
    # The weight of largest magnitude maps to -128, the one value with no positive counterpart.
    scales = np.where(high > -low, high, low) / np.float32(-128)
    scales[scales == 0] = 1
    codes = blocks / scales[..., None]
    codes += 128.5
    return np.minimum(codes, 255, out=codes).astype(np.uint8), scales


class _GraphBuilder:
    """Builds the graph of a Llama. The methods take and return the names of tensors."""

    def __init__(self, checkpoint: Checkpoint, block: int, data: BinaryIO) -> None:
        self._checkpoint, self._block, self._data = checkpoint, block, data
        self._config = config = checkpoint.config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs = [
            helper.make_tensor_value_info("tokens", TensorProto.INT64, [1, "new"]),
            helper.make_tensor_value_info("wanted", TensorProto.INT64, ["wanted"]),
            helper.make_tensor_value_info("last", TensorProto.INT32, [1]),
            helper.make_tensor_value_info("length", TensorProto.INT32, []),
        ]
        self._outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)]
        self._head_size = checkpoint.head_size
        frequencies = config["rope_theta"] ** -(np.arange(0, self._head_size, 2) / self._head_size)
        angles = np.outer(np.arange(config["max_position_embeddings"]), frequencies)
        self._rope_tables = [self._constant(f(angles).astype(np.float32)) for f in (np.cos, np.sin)]

    def node(self, kind: str, *inputs: str, outputs: Sequence[str] = (), **attributes: Any) -> str:
        outputs = outputs or [f"{kind}.{len(self._nodes)}"]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs[0]

    def embed(self) -> str:
        table = np.concatenate([rows.astype(np.float16) for rows in self._embeddings()])
        found = self.node("Gather", self._constant(table), "tokens")
        state = self.node("Cast", found, to=TensorProto.FLOAT)
        scale = np.array(self._checkpoint.embedding_scale, np.float32)
        return state if scale == 1 else self.node("Mul", state, self._constant(scale))

    def attention(self, state: str, layer: int) -> str:
        weight = partial(self._checkpoint.weight, layer)
        packed = np.concatenate([weight(f"self_attn.{p}_proj") for p in "qkv"])
        projected = self._linear(self._norm(state, weight("input_layernorm")), packed)
        shape = [1, self._config["num_key_value_heads"], "capacity", self._head_size]
        past = [f"past.{2 * layer + part}" for part in (0, 1)]
        present = [f"present.{2 * layer + part}" for part in (0, 1)]
        self._inputs += [helper.make_tensor_value_info(n, TensorProto.FLOAT, shape) for n in past]
        self._outputs += [
            helper.make_tensor_value_info(n, TensorProto.FLOAT, shape) for n in present
        ]
        mixed = self.node(
            "GroupQueryAttention",
            *(projected, "", "", *past, "last", "length", *self._rope_tables),
            outputs=[f"attention.{layer}", *present],
            domain=_CONTRIB_DOMAIN,
            num_heads=self._config["num_attention_heads"],
            kv_num_heads=self._config["num_key_value_heads"],
            do_rotary=int(self._checkpoint.uses_rope(layer)),
        )
        return self._linear(mixed, weight("self_attn.o_proj"))

    def feed_forward(self, state: str, layer: int) -> str:
        weight = partial(self._checkpoint.weight, layer)
        normed = self._norm(state, weight("post_attention_layernorm"))
        gate = self._linear(normed, weight("mlp.gate_proj"))
        gate = self.node("Mul", gate, self.node("Sigmoid", gate))
        hidden = self.node("Mul", gate, self._linear(normed, weight("mlp.up_proj")))
        return self._linear(hidden, weight("mlp.down_proj"))

    def finish(self, state: str) -> onnx.ModelProto:
        wanted = self.node("Gather", state, "wanted", axis=1)
        wanted = self._norm(wanted, self._checkpoint.final_norm())
        pieces = [quantise(rows, self._block) for rows in self._embeddings()]
        logits = self._quantised_matmul(wanted, *map(np.concatenate, zip(*pieces, strict=True)))
        self.node("Identity", logits, outputs=["logits"])
        return helper.make_model(
            helper.make_graph(self._nodes, "llama", self._inputs, self._outputs, self._constants),
            ir_version=10,
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB_DOMAIN, 1)],
        )

    def _embeddings(self) -> Iterator[Floats]:
        size = self._config["vocab_size"]
        for start in range(0, size, _EMBEDDING_ROWS):
            yield self._checkpoint.embeddings(slice(start, min(start + _EMBEDDING_ROWS, size)))

    def _norm(self, state: str, weight: Floats) -> str:
        gain, epsilon = self._constant(weight), self._config["rms_norm_eps"]
        return self.node("SimplifiedLayerNormalization", state, gain, epsilon=epsilon, axis=-1)

    def _linear(self, state: str, matrix: Floats) -> str:
        return self._quantised_matmul(state, *quantise(matrix, self._block))

    def _quantised_matmul(self, state: str, codes: NDArray[np.uint8], scales: Floats) -> str:
        return self.node(
            "MatMulNBits",
            state,
            self._constant(codes),
            self._constant(scales),
            domain=_CONTRIB_DOMAIN,
            N=len(codes),
            K=codes[0].size,
            bits=8,
            block_size=self._block,
            accuracy_level=4,  # multiply in 8 bits too
        )

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant.{len(self._constants)}"
        if array.nbytes < _PAGE_BYTES:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        self._data.write(bytes(-self._data.tell() % _PAGE_BYTES))
        tensor = TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        external_data = {
            "location": _DATA_FILE,
            "offset": self._data.tell(),
            "length": array.nbytes,
        }
        for key, value in external_data.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(np.ascontiguousarray(array).data)
        self._constants.append(tensor)
        return name
