"""How a model is reached, and everything about that which can change a reply.

Nothing here imports litellm, because a cached run needs only this.
"""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Literal

from whichtool.backends.checks import model_faults
from whichtool.errors import InputError
from whichtool.text import digest
from whichtool.types.plugin import ProviderPlugin
from whichtool.types.settings import Model
from whichtool.types.trial import Request
from whichtool.wire.tools import Wire, compact

# Raise it whenever the same settings come to send another request or read a reply differently.
_REVISION = 1

_ENDPOINT_VARIABLE = re.compile(
    r"_(API_BASE|BASE_URL|URL|ENDPOINT|HOST|API_VERSION|REGION|REGION_NAME|LOCATION|PROJECT"
    r"|PROJECT_ID|ACCOUNT_ID)$"
)
_OTHER_PREFIXES = {
    "bedrock": ("AWS",),
    "sagemaker": ("AWS",),
    "hosted": ("HOSTED_VLLM",),
    "huggingface": ("HF",),
    "watsonx": ("WX", "WML"),
}
_BARE_NAME_PREFIXES = ("OPENAI", "ANTHROPIC", "GEMINI", "VERTEX", "AWS_BEDROCK", "COHERE")


@dataclass(frozen=True)
class Route:
    model: Model
    transport: Literal["direct", "litellm", "plugin"]
    identity: str
    plugin: ProviderPlugin | None = None

    @property
    def name(self) -> str:
        """The model's name without its prefix."""
        return self.model.model.partition("/")[2]

    def key(self, request: Request, wire: Wire) -> bytes:
        """The cache key of a request."""
        head = compact([self.identity, request.repeat, request.messages])
        return hashlib.sha256(head.encode() + wire.digests(request.tools)).digest()


def route_to(model: Model) -> Route:
    """Raises `InputError` for bad settings, and `SetupError` for a name a plugin lacks."""
    if faults := model_faults(model):
        raise InputError(*(f"{model.label}: {fault}" for fault in faults))
    prefix, slash, name = model.model.partition("/")
    facts = [_REVISION, model.model, model.api_base, model.api_key_env]
    settings = [*facts, sorted(model.params.items())]
    if slash and prefix == "direct":
        return Route(model, "direct", digest(settings))
    if slash and prefix in _plugins().names:
        plugin: ProviderPlugin = _plugins()[prefix].load()
        return Route(model, "plugin", digest([*settings, plugin.fingerprint(name)]), plugin)
    surroundings = [_litellm_version(), endpoint_variables(model)]
    return Route(model, "litellm", digest([*settings, *surroundings]))


def endpoint_variables(model: Model) -> dict[str, str]:
    """The environment variables by which litellm may send this model's requests elsewhere."""
    prefix, slash, _ = model.model.partition("/")
    stem = re.split("[_-]", prefix)[0]
    starts = (stem.upper(), *_OTHER_PREFIXES.get(stem, ())) if slash else _BARE_NAME_PREFIXES
    if prefix in ("custom_openai", "text-completion-openai", "aiohttp_openai"):
        starts = ("OPENAI",)
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if value and name.startswith(starts) and _ENDPOINT_VARIABLE.search(name)
    }


def plugin_prefixes() -> list[str]:
    return sorted(_plugins().names)


@cache
def _plugins() -> metadata.EntryPoints:
    return metadata.entry_points(group="whichtool.providers")


@cache
def _litellm_version() -> str:
    return metadata.version("litellm")
