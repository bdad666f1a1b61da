"""Generate tokens quickly, in a way that depends on the request alone.

Rounding differs with the way tokens are grouped into steps, and can tip a close choice. So the
grouping is a function of the request: the prompt is read in fixed chunks, only whole chunks are
reused from the request before, and drafts never come from earlier replies.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import takewhile
from threading import Event

import numpy as np
from numpy.typing import NDArray

from whichtool.backends.local.network import Network

Choose = Callable[[NDArray[np.float32]], int]

_CHUNK = 128
# Tokens matched, and tokens then drafted: a longer match is more likely to go on.
_DRAFTS = ((6, 11), (3, 11), (2, 3), (1, 3))


def chooser(temperature: float, seed: int | None) -> Choose:
    """Greedy at temperature 0; otherwise an exact sample, by the Gumbel-max trick."""
    if temperature == 0:
        return lambda logits: int(logits.argmax())
    random = np.random.default_rng(None if seed is None else seed % 2**64)
    return lambda logits: int((logits + temperature * random.gumbel(size=len(logits))).argmax())


class Drafter:
    """Guesses that the text goes on as it did the last time that it ended this way.

    A guess ends before any token in `stops`.
    """

    def __init__(self, tokens: Sequence[int], stops: Collection[int] = ()) -> None:
        self._stops = stops
        self._tokens: list[int] = []
        self._after: dict[tuple[int, ...], int] = {}
        for token in tokens:
            self.add(token)

    def add(self, token: int) -> None:
        for matched, _ in _DRAFTS:
            self._after[tuple(self._tokens[-matched:])] = len(self._tokens)
        self._tokens.append(token)

    def draft(self) -> list[int]:
        for matched, drafted in _DRAFTS:
            if start := self._after.get(tuple(self._tokens[-matched:])):
                guess = self._tokens[start : start + drafted]
                return list(takewhile(lambda token: token not in self._stops, guess))
        return []


class Decoder:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._read: list[Sequence[int]] = []

    def generate(
        self,
        parts: Sequence[Sequence[int]],
        drafter: Drafter,
        limit: int,
        choose: Choose,
        stop: Event,
    ) -> Iterator[int]:
        """Up to `limit` tokens after the prompt, whose `parts` each start a new chunk.

        Every token is the model's own choice. A draft only lets one step confirm several.
        """
        position = sum(map(len, parts))
        end = position + limit
        *chunks, unread = (
            part[at : at + _CHUNK] for part in parts for at in range(0, len(part), _CHUNK)
        )
        self._read_ahead(chunks, stop)
        while position < end:
            if stop.is_set():
                raise CancelledError
            draft = drafter.draft()[: end - position - 1]
            rows = self._network.step([*unread, *draft], position - len(unread), len(draft) + 1)
            for logits, guess in zip(rows, [*draft, None], strict=True):
                token = choose(logits)
                yield token
                drafter.add(token)
                position += 1
                if token != guess:
                    break
            unread = [token]

    def _read_ahead(self, chunks: Sequence[Sequence[int]], stop: Event) -> None:
        kept = 0
        while kept < min(len(self._read), len(chunks)) and self._read[kept] == chunks[kept]:
            kept += 1
        del self._read[kept:]
        for chunk in chunks[kept:]:
            if stop.is_set():
                raise CancelledError
            self._network.step(chunk, sum(map(len, self._read)))
            self._read.append(chunk)
