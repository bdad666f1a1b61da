"""Running the converted model to generate tokens, with a result that depends on the request alone.

Rounding depends on how tokens are grouped into steps, and can change a close choice. So the
grouping is a function of the request: the prompt is processed in fixed chunks, only whole chunks
are reused from the previous request, and drafts never come from earlier replies.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import takewhile
from pathlib import Path
from threading import Event

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Sampler = Callable[[NDArray[np.float32]], int]

_CHUNK_TOKENS = 128
# Pairs of how many tokens match and how many are then drafted. A longer match is a safer guess.
_DRAFT_LENGTHS = ((6, 11), (3, 11), (2, 3), (1, 3))
# The KV cache takes up to 0.4 MB per token, so it grows on demand, by this many tokens at a time.
_CACHE_GROWTH = 512


class Network:
    """Runs the converted graph, and keeps its KV cache between steps."""

    def __init__(self, folder: Path, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # failures are raised as well as logged
        # Threads that spin while they wait make it far slower when the cores are shared.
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
        """Process `tokens` at position `start`, discarding what the cache held from there on.

        Returns a row of next-token logits for each of the last `wanted` tokens.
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
                new = np.zeros((1, heads, length + -length % _CACHE_GROWTH, size), np.float32)
                new[:, :, :capacity] = old
                shared = onnxruntime.OrtValue.ortvalue_from_numpy(new)
                self._binding.bind_ortvalue_input(f"past.{index}", shared)
                self._binding.bind_ortvalue_output(f"present.{index}", shared)
                self._caches[index] = new


def make_sampler(temperature: float, seed: int | None) -> Sampler:
    """Return a greedy sampler at temperature 0, and else an exact one (the Gumbel-max trick)."""
    if temperature == 0:
        return lambda logits: int(logits.argmax())
    random = np.random.default_rng(None if seed is None else seed % 2**64)
    return lambda logits: int((logits + temperature * random.gumbel(size=len(logits))).argmax())


class Drafter:
    """Drafts tokens for speculative decoding, by prompt lookup.

    It guesses that the text continues as it did after the last occurrence of its final tokens. A
    draft ends before any token in `stops`.
    """

    def __init__(self, tokens: Sequence[int], stops: Collection[int] = ()) -> None:
        self._stops = stops
        self._tokens: list[int] = []
        self._position_after: dict[tuple[int, ...], int] = {}
        for token in tokens:
            self.add(token)

    def add(self, token: int) -> None:
        for matched, _ in _DRAFT_LENGTHS:
            self._position_after[tuple(self._tokens[-matched:])] = len(self._tokens)
        self._tokens.append(token)

    def draft(self) -> list[int]:
        for matched, drafted in _DRAFT_LENGTHS:
            if start := self._position_after.get(tuple(self._tokens[-matched:])):
                guess = self._tokens[start : start + drafted]
                return list(takewhile(lambda token: token not in self._stops, guess))
        return []


class Decoder:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._cached_chunks: list[Sequence[int]] = []

    def generate(
        self,
        parts: Sequence[Sequence[int]],
        drafter: Drafter,
        limit: int,
        sample: Sampler,
        stop: Event,
    ) -> Iterator[int]:
        """Yield up to `limit` tokens after the prompt, whose `parts` each start a new chunk.

        Every token is the model's own choice. A draft only lets one step confirm several tokens.
        """
        position = sum(map(len, parts))
        end = position + limit
        *chunks, pending = (
            part[at : at + _CHUNK_TOKENS]
            for part in parts
            for at in range(0, len(part), _CHUNK_TOKENS)
        )
        self._prefill(chunks, stop)
        while position < end:
            if stop.is_set():
                raise CancelledError
            draft = drafter.draft()[: end - position - 1]
            rows = self._network.step([*pending, *draft], position - len(pending), len(draft) + 1)
            for logits, guess in zip(rows, [*draft, None], strict=True):
                token = sample(logits)
                yield token
                drafter.add(token)
                position += 1
                if token != guess:
                    break
            pending = [token]

    def _prefill(self, chunks: Sequence[Sequence[int]], stop: Event) -> None:
        """Fill the KV cache with these chunks, keeping those that the previous request shared."""
        kept = 0
        while (
            kept < min(len(self._cached_chunks), len(chunks))
            and self._cached_chunks[kept] == chunks[kept]
        ):
            kept += 1
        del self._cached_chunks[kept:]
        for chunk in chunks[kept:]:
            if stop.is_set():
                raise CancelledError
            self._network.step(chunk, sum(map(len, self._cached_chunks)))
            self._cached_chunks.append(chunk)
