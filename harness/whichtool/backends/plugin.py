"""A model inside this process, which a `whichtool.providers` entry point serves through litellm."""

from whichtool.backends.base import Profile, plugins, with_defaults
from whichtool.backends.litellm.backend import LitellmBackend, causes_of
from whichtool.backends.litellm.setup import Exchange, load_litellm
from whichtool.types.base import Json
from whichtool.types.plugin import ProviderPlugin
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.util.threads import in_thread
from whichtool.wire.errors import ProviderError

MAX_TOKENS = 1024

_last_prepared: dict[str, str] = {}
"""By plugin, the name of its model that is ready."""


class PluginBackend(LitellmBackend):
    in_process = True
    remote = False
    translates = False

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._prefix, _, self._name = model.model.partition("/")
        self._plugin: ProviderPlugin = plugins()[self._prefix].load()
        self.host = self._prefix
        self.concurrency, self.timeout = self._plugin.concurrency, self._plugin.timeout

    def identity(self) -> list[object]:
        return [self._plugin.fingerprint(self._name)]

    def profile(self) -> Profile:
        params = with_defaults(self.model, MAX_TOKENS)
        return Profile(provider="plugin", params=params, prices=(0, 0))

    def preview(self, profile: Profile, tools: list[Json]) -> list[Json]:
        return self._handed_over(profile, tools)

    def open(self, profile: Profile, timeout: float) -> None:
        self._prepare()
        self._litellm = load_litellm()
        entries = self._litellm.custom_provider_map
        entries[:] = [entry for entry in entries if entry["provider"] != self._prefix]
        entries.append({"provider": self._prefix, "custom_handler": self._plugin.handler()})
        self._litellm.utils.custom_llm_setup()
        self._connection = {"timeout": timeout}

    async def take_turn(self) -> None:
        if _last_prepared.get(self._prefix) != self._name:
            await in_thread(self._prepare)

    def _prepare(self) -> None:
        self._plugin.prepare(self._name)
        _last_prepared[self._prefix] = self._name

    def _handed_over(self, profile: Profile, tools: list[Json]) -> list[Json]:
        for tool in tools:
            del tool["function"]["strict"]
        return tools

    def _explain(self, error: BaseException, exchange: Exchange) -> Reply:
        chain = causes_of(error)
        own = (cause for cause in chain if type(cause).__name__ == "CustomLLMError")
        raise ProviderError(self._failures.quote(str(next(own, chain[-1]))))
