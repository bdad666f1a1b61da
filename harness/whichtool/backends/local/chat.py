"""Answer one chat request: prompt, context check, generation and parsing."""

import json
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from threading import Event

from whichtool.backends.local.decoding import Decoder, Drafter, chooser
from whichtool.backends.local.models import LocalModel
from whichtool.backends.local.network import Network
from whichtool.backends.local.parsing import parse_reply
from whichtool.backends.local.prompt import BLANK, Prompter
from whichtool.backends.local.request import BadRequestError, ChatRequest
from whichtool.types.trial import Call
from whichtool.util.errors import SetupError

# A small model can repeat one call until the context is full, which would take many minutes.
TOOL_REPLY_TOKENS = 320


@dataclass(frozen=True)
class Answer:
    text: str
    calls: list[Call]
    finish_reason: str
    prompt_tokens: int
    completion_tokens: int
    version: str


class ChatModel:
    """For one thread at a time."""

    def __init__(self, model: LocalModel, folder: Path, version: str, threads: int) -> None:
        self.model, self._version = model, version
        self._last: tuple[str, Answer] | None = None
        try:
            config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
            self._prompter = Prompter(model, folder)
            self._decoder = Decoder(Network(folder, threads))
        except Exception as error:  # these libraries have no base class for their errors
            raise SetupError(
                f"Cannot load the local model: {error}\nIt needs about {model.memory_gb} GB of "
                f"memory. If that is free, delete {folder} and run the command again to convert "
                "it afresh."
            ) from error
        self._context: int = config["max_position_embeddings"]
        self._end: int = config["eos_token_id"]

    def answer(self, request: ChatRequest, stop: Event) -> Answer:
        """Blocks until done, or raises `CancelledError` within one step of `stop` being set."""
        # A greedy reply follows from the request alone, so a case's repeats need no more work.
        # It is compared as text, because the order of keys counts.
        if request.temperature or self._last is None or self._last[0] != repr(request):
            self._last = repr(request), self._generate(request, stop)
        return self._last[1]

    def _generate(self, request: ChatRequest, stop: Event) -> Answer:
        parts = self._prompter.prompt(request.messages, request.tools)
        size = sum(map(len, parts))
        if size >= self._context:
            raise BadRequestError(
                f"The prompt has {size:,} tokens, and the local model's context holds "
                f"{self._context:,}, reply included. Offer fewer tools (--only, --exclude), "
                "shorten the conversation, or use a larger model."
            )
        limit = min(self._context - size, request.max_tokens or self._context)
        if request.tools:
            limit = min(limit, TOOL_REPLY_TOKENS)
        opening = _last_turn(parts[1])
        outlines = [
            [*opening, *reply, self._end] for reply in self._prompter.likely_replies(request.tools)
        ]
        stops = {self._end, *self._prompter.encode(BLANK)}
        drafter = Drafter(list(chain(parts[0], *outlines, *parts[1:])), stops)
        choose = chooser(request.temperature, request.seed)
        tokens = []
        for token in self._decoder.generate(parts, drafter, limit, choose, stop):
            tokens.append(token)
            if token == self._end:
                break
        finished = tokens[-1] == self._end
        reply = self._prompter.decode(tokens[:-1] if finished else tokens)
        quoted = self.model.quotes_arguments
        text, calls = parse_reply(reply, quoted) if request.tools else (reply, [])
        reason = "length" if not finished else "tool_calls" if calls else "stop"
        return Answer(text, calls, reason, size, len(tokens), self._version)


def _last_turn(conversation: list[int]) -> list[int]:
    """The tokens that open the reply. Every turn starts with the same one."""
    return conversation[-1 - conversation[::-1].index(conversation[0]) :]
