"""Turn a Llama-style checkpoint with tied embeddings into an 8-bit ONNX graph.

onnxruntime-genai has a converter too, but it needs torch, which is six times our whole extra.

The graph reads `tokens`, which end at position `length`, and gives `logits` for those of them
that `wanted` indexes. Each `past.N` input is an attention cache that `present.N` extends in place.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from whichtool.backends.local.checkpoint import Checkpoint, Floats
from whichtool.backends.local.models import LocalModel

_PAGE = 4096  # aligned tensors can be mapped instead of copied
_ROWS = 8192  # of the embedding table, converted at a time
_DATA = "model.data"
_CONTRIB = "com.microsoft"


def convert(
    model: LocalModel, source: Path, target: Path, progress: Callable[[int, int], None]
) -> None:
    """Write `model.onnx` and its data into `target`, holding one matrix in memory at a time."""
    checkpoint = Checkpoint(source, model.weights)
    layers = checkpoint.config["num_hidden_layers"]
    with (target / _DATA).open("wb") as data:
        graph = _Llama(checkpoint, model.block, data)
        state = graph.embed()
        for layer in range(layers):
            state = graph.node("Add", state, graph.attention(state, layer))
            state = graph.node("Add", state, graph.feed_forward(state, layer))
            progress(layer + 1, layers)
        onnx.save(graph.finish(state), target / "model.onnx")


def quantise(matrix: Floats, block: int) -> tuple[NDArray[np.uint8], Floats]:
    """Codes and a scale for each block, such that a weight is about `(code - 128) * scale`."""
    blocks = matrix.reshape(len(matrix), -1, block)
    high, low = blocks.max(axis=-1), blocks.min(axis=-1)
    # The largest weight lands on -128, the one code that has no opposite.
    scales = np.where(high > -low, high, low) / np.float32(-128)
    scales[scales == 0] = 1
    codes = blocks / scales[..., None]
    codes += 128.5
    return np.minimum(codes, 255, out=codes).astype(np.uint8), scales


class _Llama:
    """The graph under construction. Methods take and return the names of tensors."""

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
        speeds = config["rope_theta"] ** -(np.arange(0, self._head_size, 2) / self._head_size)
        angles = np.outer(np.arange(config["max_position_embeddings"]), speeds)
        self._rotation = [self._constant(f(angles).astype(np.float32)) for f in (np.cos, np.sin)]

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
            *(projected, "", "", *past, "last", "length", *self._rotation),
            outputs=[f"attention.{layer}", *present],
            domain=_CONTRIB,
            num_heads=self._config["num_attention_heads"],
            kv_num_heads=self._config["num_key_value_heads"],
            do_rotary=int(self._checkpoint.rotates(layer)),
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
        logits = self._multiply(wanted, *map(np.concatenate, zip(*pieces, strict=True)))
        self.node("Identity", logits, outputs=["logits"])
        return helper.make_model(
            helper.make_graph(self._nodes, "llama", self._inputs, self._outputs, self._constants),
            ir_version=10,
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)],
        )

    def _embeddings(self) -> Iterator[Floats]:
        size = self._config["vocab_size"]
        for start in range(0, size, _ROWS):
            yield self._checkpoint.embeddings(slice(start, min(start + _ROWS, size)))

    def _norm(self, state: str, weight: Floats) -> str:
        gain, epsilon = self._constant(weight), self._config["rms_norm_eps"]
        return self.node("SimplifiedLayerNormalization", state, gain, epsilon=epsilon, axis=-1)

    def _linear(self, state: str, matrix: Floats) -> str:
        return self._multiply(state, *quantise(matrix, self._block))

    def _multiply(self, state: str, codes: NDArray[np.uint8], scales: Floats) -> str:
        return self.node(
            "MatMulNBits",
            state,
            self._constant(codes),
            self._constant(scales),
            domain=_CONTRIB,
            N=len(codes),
            K=codes[0].size,
            bits=8,
            block_size=self._block,
            accuracy_level=4,  # multiply in 8 bits too
        )

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"constant.{len(self._constants)}"
        if array.nbytes < _PAGE:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        self._data.write(bytes(-self._data.tell() % _PAGE))
        tensor = TensorProto(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=TensorProto.EXTERNAL,
        )
        place = {"location": _DATA, "offset": self._data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(np.ascontiguousarray(array).data)
        self._constants.append(tensor)
        return name
