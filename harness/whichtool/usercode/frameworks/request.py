"""An agent's first request: what is given to get it, and what is kept of it."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NoReturn

from whichtool.sources.entries import read_entries
from whichtool.types.tool import Listing, Passage
from whichtool.usercode.tracebacks import first_cause, is_users, raised
from whichtool.util.document import Document
from whichtool.util.errors import InputError, Problem

QUESTION = "What can you do for me, agent?"
FORCED = "the agent forces a tool call. whichtool leaves that choice to the model."
_HOW = (
    'name a dict in place of the agent: `TESTED = {"agent": agent, "context": YOUR_CONTEXT}`, '
    "with a context or deps object such as a real run gets, which may be None."
)


class Stop(BaseException):
    """Ends a run. It is no `Exception`, so that no retry or fallback carries on."""


class NoContext:
    """Stands in for the context. `None` would get into a prompt as the word "None"."""

    def __init__(self) -> None:
        self._used = False

    def _use(self, *_: object) -> NoReturn:
        self._used = True
        raise Stop

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):  # frameworks probe for their own marks
            raise AttributeError(name)
        self._use()

    def __bool__(self) -> bool:
        # LangGraph passes it on as `context or default`.
        return str(sys._getframe(1).f_globals["__name__"]).startswith("langgraph.") or self._use()

    __str__ = __repr__ = __format__ = __getitem__ = __iter__ = __len__ = _use


@contextmanager
def watching(holder: type, name: str) -> Iterator[None]:
    """Count it as a use when the user's code reads a `NoContext` from this field of a framework.

    The stand-in itself cannot notice `is None`, nor tell the user's `isinstance` from a library's.
    """
    own = {key: value for key, value in vars(holder).items() if key == name}
    slot: Any = own.get(name) if hasattr(own.get(name), "__set__") else None

    def read(instance: object) -> object:
        value = slot.__get__(instance) if slot else vars(instance)[name]
        if isinstance(value, NoContext) and is_users(sys._getframe(1).f_code.co_filename):
            value._use()
        return value

    def write(instance: object, value: object) -> None:
        vars(instance)[name] = value

    setattr(holder, name, property(read, slot.__set__ if slot else write))
    try:
        yield
    finally:
        if own:
            setattr(holder, name, own[name])
        else:
            delattr(holder, name)


@dataclass(repr=False)
class Run:
    source: str
    agent: Any
    context: Any = field(default_factory=NoContext)
    state: Mapping[str, Any] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)
    listing: Listing | None = None
    notes: list[str] = field(default_factory=list)

    def refuse(self, message: str) -> InputError:
        return InputError(Problem(message, self.source))

    def take(self, tools: Iterable[Any], prompts: Iterable[str | None]) -> NoReturn:
        """Keep the request, whose tools are in any provider's format, and end the run."""
        if self.listing is None:
            prompt = "\n\n".join(filter(None, prompts))
            if QUESTION in prompt:
                self.notes.append(
                    f'the prompt holds the user\'s message, so every case is sent "{QUESTION}" too.'
                )
            entries = json.loads(json.dumps(list(tools), default=str))
            self.listing = Listing(
                read_entries(Document(self.source, None), [], entries),
                [Passage(prompt, self.source)] if prompt else [],
                [Problem(note, self.source) for note in self.notes],
            )
        raise Stop

    def finish(self, start: Callable[[], object], advice: str = "") -> Listing:
        """`start` runs the agent with a model that calls `take`."""
        failure = None
        try:
            start()
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # the user's code, or a `Stop` inside a group
            failure = first_cause(error)
        if isinstance(self.context, NoContext) and self.context._used:
            raise self.refuse(f"its prompt or tools need run-time context. To supply it, {_HOW}")
        if self.listing is not None:
            return self.listing
        if isinstance(failure, InputError):
            raise failure
        if failure is None:
            raise self.refuse("it ended without asking a model. Name its list of tools instead.")
        message = f"preparing its first request {raised(failure)}. If it needs run-time context, "
        raise self.refuse(f"{message}{_HOW} {advice}".strip())
