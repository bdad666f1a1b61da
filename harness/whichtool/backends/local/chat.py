"""Answer one chat request: prompt, context check, generation and parsing."""

import json
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from threading import Event, Lock

from tokenizers import Tokenizer

from whichtool.backends.local.decoding import Decoder, Drafter, chooser
from whichtool.backends.local.network import Network
from whichtool.backends.local.parsing import parse_reply
from whichtool.backends.local.prompt import likely_replies, turns
from whichtool.backends.local.request import BadRequestError, ChatRequest
from whichtool.errors import SetupError
from whichtool.types.trial import Call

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
    def __init__(self, folder: Path, version: str, threads: int) -> None:
        self._version = version
        self._busy = Lock()
        self._last: tuple[str, Answer] | None = None
        try:
            config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._decoder = Decoder(Network(folder, threads))
        except Exception as error:  # neither library has a base class for its errors
            raise SetupError(
                f"Cannot load the local model: {error}\nIt needs about 4 GB of memory. If that "
                f"is free, delete {folder} and run the command again to convert it afresh."
            ) from error
        self._context: int = config["max_position_embeddings"]
        self._start, self._end = self._encode("<|im_start|><|im_end|>")
        # "<|im_end|>" in a question is then spelt out as text, and cannot end the turn.
        self._tokenizer.encode_special_tokens = True

    def answer(self, request: ChatRequest, stop: Event) -> Answer:
        """Blocks until done, or raises `CancelledError` within one step of `stop` being set."""
        # A greedy reply follows from the request alone, so a case's repeats need no more work.
        # It is compared as text, because the order of keys counts.
        with self._busy:
            if request.temperature or self._last is None or self._last[0] != repr(request):
                self._last = repr(request), self._generate(request, stop)
            return self._last[1]

    def _generate(self, request: ChatRequest, stop: Event) -> Answer:
        parts = self.prompt(request)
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
        outlines = [
            [*self._opening("assistant"), *self._encode(reply), self._end]
            for reply in likely_replies(request.tools)
        ]
        drafter = Drafter(list(chain(parts[0], *outlines, *parts[1:])))
        choose = chooser(request.temperature, request.seed)
        tokens = []
        for token in self._decoder.generate(parts, drafter, limit, choose, stop):
            tokens.append(token)
            if token == self._end:
                break
        finished = tokens[-1] == self._end
        reply = self._tokenizer.decode(
            tokens[:-1] if finished else tokens, skip_special_tokens=False
        )
        text, calls = parse_reply(reply) if request.tools else (reply, [])
        reason = "length" if not finished else "tool_calls" if calls else "stop"
        return Answer(text, calls, reason, size, len(tokens), self._version)

    def prompt(self, request: ChatRequest) -> list[list[int]]:
        """The tokens of the system turn, which cases share, and those of all that follows."""
        system, *conversation = (
            [self._start, *self._encode(f"{role}\n{text}"), self._end, *self._encode("\n")]
            for role, text in turns(request.messages, request.tools)
        )
        return [system, list(chain(*conversation, self._opening("assistant")))]

    def _opening(self, role: str) -> list[int]:
        return [self._start, *self._encode(f"{role}\n")]

    def _encode(self, text: str) -> list[int]:
        whole = text.encode(errors="replace").decode()  # the tokenizer rejects lone surrogates
        return list(self._tokenizer.encode(whole, add_special_tokens=False).ids)
