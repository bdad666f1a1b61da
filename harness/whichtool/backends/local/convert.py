"""Turn a Llama-style checkpoint with tied embeddings into an 8-bit ONNX graph.

onnxruntime-genai has a converter too, but it needs torch, which is six times our whole extra.

The graph reads `tokens`, which end at position `length`, and gives `logits` for those of them
that `wanted` indexes. Each `past.N` input is an attention cache that `present.N` extends in place.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that the checkpoint is stored in)
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_BLOCK = 32  # weights that share one scale
_PAGE = 4096  # aligned tensors can be mapped instead of copied
_DATA = "model.data"
_CONTRIB = "com.microsoft"

Floats = NDArray[np.float32]


def convert(source: Path, target: Path, progress: Callable[[int, int], None]) -> None:
    """Write `model.onnx` and its data into `target`, holding one matrix in memory at a time."""
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    checkpoint: Any = safe_open(source / "model.safetensors", framework="numpy")
    layers = config["num_hidden_layers"]

    def weight(name: str) -> Floats:
        return np.asarray(checkpoint.get_tensor(f"model.{name}.weight"), dtype=np.float32)

    with checkpoint, (target / _DATA).open("wb") as data:
        graph = _Llama(config, weight, data)
        state = graph.embed()
        for layer in range(layers):
            state = graph.node("Add", state, graph.attention(state, layer))
            state = graph.node("Add", state, graph.feed_forward(state, layer))
            progress(layer + 1, layers)
        onnx.save(graph.finish(state), target / "model.onnx")


def quantise(matrix: Floats) -> tuple[NDArray[np.uint8], Floats]:
    """Codes and a scale for each block, such that a weight is about `(code - 128) * scale`."""
    blocks = matrix.reshape(len(matrix), -1, _BLOCK)
    high, low = blocks.max(axis=-1), blocks.min(axis=-1)
    # The largest weight lands on -128, the one code that has no opposite.
    scales = np.where(high > -low, high, low) / np.float32(-128)
    scales[scales == 0] = 1
    codes = blocks / scales[..., None]
    codes += 128.5
    return np.minimum(codes, 255, out=codes).astype(np.uint8), scales


class _Llama:
    """The graph under construction. Methods take and return the names of tensors."""

    def __init__(
        self, config: dict[str, Any], weight: Callable[[str], Floats], data: BinaryIO
    ) -> None:
        self._config, self._weight, self._data = config, weight, data
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs = [
            helper.make_tensor_value_info("tokens", TensorProto.INT64, [1, "new"]),
            helper.make_tensor_value_info("wanted", TensorProto.INT64, ["wanted"]),
            helper.make_tensor_value_info("last", TensorProto.INT32, [1]),
            helper.make_tensor_value_info("length", TensorProto.INT32, []),
        ]
        self._outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)]
        self._head_size = config["hidden_size"] // config["num_attention_heads"]
        speeds = config["rope_theta"] ** -(np.arange(0, self._head_size, 2) / self._head_size)
        angles = np.outer(np.arange(config["max_position_embeddings"]), speeds)
        self._rotation = [self._constant(f(angles).astype(np.float32)) for f in (np.cos, np.sin)]

    def node(self, kind: str, *inputs: str, outputs: Sequence[str] = (), **attributes: Any) -> str:
        outputs = outputs or [f"{kind}.{len(self._nodes)}"]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs[0]

    def embed(self) -> str:
        table = self._constant(self._weight("embed_tokens").astype(np.float16))
        return self.node("Cast", self.node("Gather", table, "tokens"), to=TensorProto.FLOAT)

    def attention(self, state: str, layer: int) -> str:
        name = f"layers.{layer}"
        packed = np.concatenate([self._weight(f"{name}.self_attn.{p}_proj") for p in "qkv"])
        projected = self._linear(self._norm(state, f"{name}.input_layernorm"), packed)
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
            do_rotary=1,
        )
        return self._linear(mixed, self._weight(f"{name}.self_attn.o_proj"))

    def feed_forward(self, state: str, layer: int) -> str:
        name = f"layers.{layer}"
        normed = self._norm(state, f"{name}.post_attention_layernorm")
        gate = self._linear(normed, self._weight(f"{name}.mlp.gate_proj"))
        gate = self.node("Mul", gate, self.node("Sigmoid", gate))
        hidden = self.node("Mul", gate, self._linear(normed, self._weight(f"{name}.mlp.up_proj")))
        return self._linear(hidden, self._weight(f"{name}.mlp.down_proj"))

    def finish(self, state: str) -> onnx.ModelProto:
        wanted = self._norm(self.node("Gather", state, "wanted", axis=1), "norm")
        logits = self._linear(wanted, self._weight("embed_tokens"))
        self.node("Identity", logits, outputs=["logits"])
        return helper.make_model(
            helper.make_graph(self._nodes, "llama", self._inputs, self._outputs, self._constants),
            ir_version=10,
            opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)],
        )

    def _norm(self, state: str, name: str) -> str:
        gain = self._constant(self._weight(name))
        epsilon = self._config["rms_norm_eps"]
        return self.node("SimplifiedLayerNormalization", state, gain, epsilon=epsilon, axis=-1)

    def _linear(self, state: str, matrix: Floats) -> str:
        codes, scales = quantise(matrix)
        return self.node(
            "MatMulNBits",
            state,
            self._constant(codes),
            self._constant(scales),
            domain=_CONTRIB,
            N=matrix.shape[0],
            K=matrix.shape[1],
            bits=8,
            block_size=_BLOCK,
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
