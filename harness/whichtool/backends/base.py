"""The interface that every backend implements, and the types that it exchanges with the engine.

To add a backend, subclass `Backend` and list it in `registry.py`. A fully cached run only creates a
backend and asks for its identity, so a backend imports slow libraries where it uses them.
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
from whichtool.variants.provider_rules import is_gemini_3_or_later

CONNECT_TIMEOUT = 10.0
MAX_TOKENS = 4096


class PromptCacheRules(Frozen):
    """A provider's rules for caching the start of a prompt."""

    least: int
    """The length in tokens of the shortest prefix that the provider caches."""
    read: float
    write: float
    """What a token costs to read and to write, as a multiple of its usual price."""
    marks: Literal["cache_control", "prompt_cache_breakpoint"] | None = None
    """The request key that marks a prefix, or None if the provider or the user decides."""


class Profile(Frozen):
    """Which parameters a model is sent, at which endpoint, and at what price.

    Profiles are cached as JSON, so the names of all their fields are a stored format.
    """

    provider: str
    params: Json
    endpoint: str | None = None
    prices: tuple[float, float] | None = None
    """US dollars per prompt token and per completion token."""
    prompt_cache: PromptCacheRules | None = None
    retires: str | None = None
    """The ISO date from which the provider does not serve the model."""
    takes_tools: bool = True
    previewed: bool = True
    """False if the dry run that shows what is sent failed."""
    notes: list[tuple[str, str]] = Field(default_factory=list)
    """The code and text of each notice."""


class OutgoingRequest(NamedTuple):
    """A request as a backend gets it, in the form of OpenAI's chat API."""

    messages: Sequence[Json]
    tools: str
    """The list of tools as JSON text, or an empty string if there are none."""
    params: Json


class UnsupportedParamsError(WhichtoolError):
    """The model does not support its parameters. The caller adds where they were set."""


class PreviewError(WhichtoolError):
    """No request can be built from the given tools. The message says why."""


class Backend(Protocol):
    """Sends requests to one model with one set of parameters."""

    model: Model
    concurrency: int = 8
    timeout: float = 120.0
    """Seconds for one attempt. The user's settings override this and `concurrency`."""
    in_process: bool = False
    """The model runs in this process. It cannot change while its name stays the same, and requests
    beyond `concurrency` would only wait in a queue."""
    remote: bool = True
    """Whether a request that timed out is worth retrying."""
    host: str | None = None
    """Models with the same host run one after the other, as a host loads one model at a time."""
    cacheable: bool = True
    translates: bool = False
    """The backend rewrites requests, so `profile` and `preview` are slow, and are cached."""

    def identity(self) -> list[object]:
        """Return whatever can change a reply, besides the request and the model's settings."""
        return []

    def profile(self) -> Profile:
        """Work out what the model will be sent. This needs no API key.

        Raises `UnsupportedParamsError`, or `InputError` for other bad settings.
        """

    def preview(self, profile: Profile, tools: list[Json]) -> list[Json]:
        """Return tools in OpenAI's format as they would be sent. Raises `PreviewError`."""
        return tools

    def open(self, profile: Profile, timeout: float) -> None:
        """Do all slow setup, so that none of it counts as latency.

        The engine calls this in a thread. Raises `SetupError`.
        """

    async def before_attempt(self) -> None:
        """Do untimed work before an attempt, such as reloading a model that another replaced."""
        return

    async def send(self, outgoing: OutgoingRequest, profile: Profile) -> Reply:
        """Make one attempt. Raises `ProviderError`."""

    async def close(self) -> None:
        return


def with_defaults(model: Model, max_tokens: int, **other_defaults: int) -> Json:
    """Return the model's parameters over our defaults. A value of None removes a parameter."""
    defaults: Json = {"temperature": 0, "max_tokens": max_tokens, **other_defaults}
    if "max_completion_tokens" in model.params or "num_predict" in model.params:
        del defaults["max_tokens"]
    if is_gemini_3_or_later(model):
        del defaults["temperature"]
    return {name: value for name, value in (defaults | model.params).items() if value is not None}


def changed_defaults(model: Model) -> list[object]:
    """Return a part of the identity of a model that does not get the usual defaults."""
    return ["no default temperature"] if is_gemini_3_or_later(model) else []


def default_notices(model: Model) -> list[tuple[str, str]]:
    """Return the code and text of a notice for each usual default that the model does not get."""
    if "temperature" in model.params or not is_gemini_3_or_later(model):
        return []
    message = (
        "Google warns that this model can loop below its default temperature, so none is sent and "
        "its replies vary. Use --repeats to average over several replies."
    )
    return [("temperature", message)]


@cache
def plugins() -> metadata.EntryPoints:
    return metadata.entry_points(group="whichtool.providers")
