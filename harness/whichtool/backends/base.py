"""What every way of reaching a model offers. To add one, subclass `Backend` and list it in
`choice.py`.

A fully cached run makes a backend and asks for its identity and no more, so a backend imports
its libraries where it uses them.
"""

from collections.abc import Sequence
from functools import cache
from importlib import metadata
from typing import Literal, NamedTuple, Protocol

from pydantic import Field

from whichtool.types.base import Frozen, Json
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.util.errors import WhichtoolError

CONNECT_TIMEOUT = 10.0
MAX_TOKENS = 4096


class PromptCache(Frozen):
    """A provider's rules for caching the start of a prompt."""

    least: int
    """Tokens of the shortest prefix that it keeps."""
    read: float
    write: float
    """What a token costs to read and to write, as a multiple of its usual price."""
    marks: Literal["cache_control", "prompt_cache_breakpoint"] | None = None
    """The key by which we mark a prefix. None if the provider or the user decides."""


class Profile(Frozen):
    """Which parameters a model is sent, where, and at what price."""

    provider: str
    params: Json
    endpoint: str | None = None
    prices: tuple[float, float] | None = None
    """US dollars per prompt token and per completion token."""
    prompt_cache: PromptCache | None = None
    retires: str | None = None
    """The ISO date from which the provider does not serve the model."""
    takes_tools: bool = True
    previewed: bool = True
    notes: list[tuple[str, str]] = Field(default_factory=list)
    """The code and text of each notice."""


class Outgoing(NamedTuple):
    """A request as a backend gets it, in the form of OpenAI's chat API."""

    messages: Sequence[Json]
    tools: str
    """As JSON text, or empty."""
    params: Json


class RefusedParams(WhichtoolError):
    """The model does not take its parameters. The caller knows where they were set."""


class NoPreview(WhichtoolError):
    """Why no request can be built from some tools."""


class Backend(Protocol):
    """One model under one set of parameters."""

    model: Model
    concurrency: int = 8
    timeout: float = 120.0
    """Seconds for one attempt. The user's settings override this and `concurrency`."""
    in_process: bool = False
    """It cannot change behind its name, and requests beyond `concurrency` would only queue."""
    remote: bool = True
    """A request that timed out is worth another attempt."""
    host: str | None = None
    """Models that name the same one run one after the other, as it holds one at a time."""
    cacheable: bool = True
    translates: bool = False
    """It rewrites requests, so `profile` and `preview` are slow and their results are cached."""

    def identity(self) -> list[object]:
        """Whatever can change a reply besides the request and the model's settings."""
        return []

    def profile(self) -> Profile:
        """Raises `RefusedParams`, or `InputError` for other settings. It needs no key."""

    def preview(self, profile: Profile, tools: list[Json]) -> list[Json]:
        """The entries that tools in OpenAI's form get in a request. Raises `NoPreview`."""
        return tools

    def open(self, profile: Profile, timeout: float) -> None:
        """Do all slow work, in a thread, so that none counts as latency. Raises `SetupError`."""

    async def take_turn(self) -> None:
        """Do slow work that an attempt needs because another model was used. It is not timed."""
        return

    async def send(self, outgoing: Outgoing, profile: Profile) -> Reply:
        """Make one attempt. Raises `ProviderError`."""

    async def close(self) -> None:
        return


def with_defaults(model: Model, max_tokens: int, **more: int) -> Json:
    defaults: Json = {"temperature": 0, "max_tokens": max_tokens, **more}
    if "max_completion_tokens" in model.params or "num_predict" in model.params:
        del defaults["max_tokens"]
    return {name: value for name, value in (defaults | model.params).items() if value is not None}


@cache
def plugins() -> metadata.EntryPoints:
    return metadata.entry_points(group="whichtool.providers")
