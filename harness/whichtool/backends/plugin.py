"""A model inside this process, which a `whichtool.providers` entry point serves through litellm."""

from whichtool.backends.base import Profile, plugins, with_defaults
from whichtool.backends.litellm.backend import LitellmBackend, exception_chain
from whichtool.backends.litellm.observe import ResponseCapture
from whichtool.backends.litellm.state import add_while_in_use, using_litellm
from whichtool.types.base import Json
from whichtool.types.plugin import ProviderPlugin
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.util.threads import in_thread
from whichtool.wire.errors import ProviderError

_MAX_TOKENS = 1024

_last_prepared: dict[str, str] = {}
"""For each plugin, the name of the model that it has loaded."""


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
        params = with_defaults(self.model, _MAX_TOKENS)
        return Profile(provider="plugin", params=params, prices=(0, 0))

    def preview(self, profile: Profile, tools: list[Json]) -> list[Json]:
        return self._prepare_tools(profile, tools)

    def open(self, profile: Profile, timeout: float) -> None:
        self._prepare()
        self._litellm = litellm = self._until_closed.enter_context(using_litellm())
        if not any(entry["provider"] == self._prefix for entry in litellm.custom_provider_map):
            entry = {"provider": self._prefix, "custom_handler": self._plugin.handler()}
            add_while_in_use(litellm.custom_provider_map, entry)
        # litellm would add the prefix to these itself, and never remove it.
        add_while_in_use(litellm.provider_list, self._prefix)
        add_while_in_use(litellm._custom_providers, self._prefix)
        self._connection = {"timeout": timeout}

    async def before_attempt(self) -> None:
        if _last_prepared.get(self._prefix) != self._name:
            await in_thread(self._prepare)

    def _prepare(self) -> None:
        self._plugin.prepare(self._name)
        _last_prepared[self._prefix] = self._name

    def _prepare_tools(self, profile: Profile, tools: list[Json]) -> list[Json]:
        for tool in tools:
            del tool["function"]["strict"]
        return tools

    def _recover_or_raise(self, error: BaseException, capture: ResponseCapture) -> Reply:
        chain = exception_chain(error)
        plugin_errors = (cause for cause in chain if type(cause).__name__ == "CustomLLMError")
        raise ProviderError(self._errors.quote(str(next(plugin_errors, chain[-1]))))
