"""Answering one chat request: building the prompt, generating tokens and parsing the reply."""

import json
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from threading import Event

from whichtool.backends.local.decoding import Decoder, Drafter, Network, make_sampler
from whichtool.backends.local.models import LocalModel
from whichtool.backends.local.parsing import parse_reply
from whichtool.backends.local.prompt import BLANK, Prompter
from whichtool.backends.local.request import BadRequestError, ChatRequest
from whichtool.types.trial import Call
from whichtool.util.errors import SetupError

# A small model can repeat one call until the context is full, which would take many minutes.
_MAX_TOOL_REPLY_TOKENS = 320


@dataclass(frozen=True)
class Answer:
    text: str
    calls: list[Call]
    finish_reason: str
    prompt_tokens: int
    completion_tokens: int
    version: str


class ChatModel:
    """A loaded model. Only one thread may use it at a time."""

    def __init__(self, model: LocalModel, folder: Path, version: str, threads: int) -> None:
        self.model, self._version = model, version
        self._previous: tuple[str, Answer] | None = None
        try:
            config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
            self._prompter = Prompter(model, folder)
            self._decoder = Decoder(Network(folder, threads))
        except Exception as error:  # these libraries have no base class for their errors
            raise SetupError(
                f"Cannot load the local model: {error}\nIt needs about {model.memory_gb} GB of "
                f"memory. If that much memory is free, delete {folder} and run the command again "
                "to convert the model again."
            ) from error
        self._context_size: int = config["max_position_embeddings"]
        self._end_token: int = config["eos_token_id"]

    def answer(self, request: ChatRequest, stop: Event) -> Answer:
        """Block until the reply is done. Raises `CancelledError` within one step of `stop` being
        set.
        """
        # A greedy reply depends on the request alone, so a case's repeats can reuse it.
        # Requests are compared as text, because the order of keys changes the prompt.
        if request.temperature or self._previous is None or self._previous[0] != repr(request):
            self._previous = repr(request), self._generate(request, stop)
        return self._previous[1]

    def _generate(self, request: ChatRequest, stop: Event) -> Answer:
        parts = self._prompter.prompt(request.messages, request.tools)
        prompt_tokens = sum(map(len, parts))
        if prompt_tokens >= self._context_size:
            raise BadRequestError(
                f"The prompt has {prompt_tokens:,} tokens, but the local model's context window "
                f"is {self._context_size:,} tokens, including the reply. Offer fewer tools "
                "(--only, --exclude), shorten the conversation, or use a larger model."
            )
        limit = min(self._context_size - prompt_tokens, request.max_tokens or self._context_size)
        if request.tools:
            limit = min(limit, _MAX_TOOL_REPLY_TOKENS)
        opening = _reply_opening(parts[1])
        outlines = [
            [*opening, *reply, self._end_token]
            for reply in self._prompter.likely_replies(request.tools)
        ]
        stops = {self._end_token, *self._prompter.encode(BLANK)}
        drafter = Drafter(list(chain(parts[0], *outlines, *parts[1:])), stops)
        sample = make_sampler(request.temperature, request.seed)
        tokens = []
        for token in self._decoder.generate(parts, drafter, limit, sample, stop):
            tokens.append(token)
            if token == self._end_token:
                break
        finished = tokens[-1] == self._end_token
        reply = self._prompter.decode(tokens[:-1] if finished else tokens)
        quoted = self.model.quotes_arguments
        text, calls = parse_reply(reply, quoted) if request.tools else (reply, [])
        reason = "length" if not finished else "tool_calls" if calls else "stop"
        return Answer(text, calls, reason, prompt_tokens, len(tokens), self._version)


def _reply_opening(conversation: list[int]) -> list[int]:
    """Return the tokens from the start of the last turn. Every turn starts with the same token."""
    return conversation[-1 - conversation[::-1].index(conversation[0]) :]
