"""Run the converted graph over tokens, keeping its attention cache between steps."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

# The cache takes up to 0.4 MB a token, so it grows with need and starts below the full context.
_GROWTH = 512


class Network:
    def __init__(self, folder: Path, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # failures are raised as well as logged
        # Threads that spin while they wait collapse the speed when the cores are shared.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(
            str(folder / "model.onnx"), options, providers=["CPUExecutionProvider"]
        )
        self._binding = self._session.io_binding()
        self._binding.bind_output("logits")
        self._caches = [
            np.zeros((1, past.shape[1], 0, past.shape[3]), np.float32)
            for past in self._session.get_inputs()
            if past.name.startswith("past.")
        ]

    def step(self, tokens: Sequence[int], start: int, wanted: int = 1) -> NDArray[np.float32]:
        """Read `tokens` from position `start`, forgetting whatever was read from there on.

        Returns a row of logits for what follows each of the last `wanted` tokens.
        """
        length = start + len(tokens)
        self._reserve(length)
        inputs = {
            "tokens": np.array([tokens], np.int64),
            "wanted": np.arange(-wanted, 0, dtype=np.int64),
            "last": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        self._binding.bind_output("logits")  # again, because its shape changes
        self._session.run_with_iobinding(self._binding)
        return np.array(self._binding.get_outputs()[0].numpy()[0], np.float32)

    def _reserve(self, length: int) -> None:
        for index, old in enumerate(self._caches):
            _, heads, capacity, size = old.shape
            if capacity < length:
                new = np.zeros((1, heads, length + -length % _GROWTH, size), np.float32)
                new[:, :, :capacity] = old
                shared = onnxruntime.OrtValue.ortvalue_from_numpy(new)
                self._binding.bind_ortvalue_input(f"past.{index}", shared)
                self._binding.bind_ortvalue_output(f"present.{index}", shared)
                self._caches[index] = new
