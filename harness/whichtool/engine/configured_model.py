"""A model under one set of parameters: its backend, its cache keys and what it is really sent.

The profile and the previews come from litellm's dry runs. They are cached beside the replies, so
that a fully cached run does not have to import litellm.
"""

import hashlib
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, TypeVar

from whichtool.backends.base import OutgoingRequest, PreviewError, Profile, UnsupportedParamsError
from whichtool.backends.fallbacks import RequestFallbacks
from whichtool.backends.preview import Preview, preview, views_digest
from whichtool.backends.prices import prices_of
from whichtool.backends.prompt_cache import Prefix, mark_for_caching
from whichtool.backends.registry import backend_for
from whichtool.engine.expiry import is_deterministic
from whichtool.store.cache import Cache
from whichtool.types.base import Frozen, Json
from whichtool.types.run import SentParams
from whichtool.types.settings import Model
from whichtool.types.trial import Request
from whichtool.types.view import View
from whichtool.util.errors import InputError
from whichtool.util.text import digest
from whichtool.variants.skills import view_with_skill_catalogue
from whichtool.variants.strict import as_sent, strict_faults
from whichtool.wire.errors import ProviderError
from whichtool.wire.tools import ToolSerializer, compact_json, params_for

# Increase this when the same settings start to send a different request. It empties every cache.
_REPLY_REVISION = 1
# Increase this when a profile or a preview would come out differently.
_PREVIEW_REVISION = "6"
_NO_PREVIEW = "what litellm sends could not be previewed. Check the provider's credentials."
_MAX_STRICT_NOTES = 5
_TICK = 0.001
"""The resolution of stored timestamps, in seconds."""

TOKENS_PER_MINUTE = "plan"
"""The stored cause of a `max_tokens` that was lowered to fit one prompt into the account's limit
of tokens per minute."""

Cacheable = TypeVar("Cacheable", bound=Frozen)


def timestamp() -> float:
    """The Unix time, at the resolution that replies and fallbacks are stored with."""
    return round(time.time(), 3)


class FallbackSnapshot(NamedTuple):
    """The fallbacks that one attempt was sent with."""

    fallbacks: RequestFallbacks
    taken_at: float


class FallbackStore:
    """The fallbacks in force for one model. They are cached beside its replies.

    A stored reply does not list the fallbacks that it was requested with. Each fallback has the
    time when it came into force, and applies to the replies whose `created` is not earlier.
    """

    def __init__(self, cache: Cache, identity: str) -> None:
        self._cache, self._key = cache, hashlib.sha256(f"conceded\n{identity}".encode()).digest()
        self.current = RequestFallbacks.model_construct()
        if stored := cache.get(self._key):
            with suppress(ValueError):
                self.current = RequestFallbacks.model_validate_json(stored)
        self._inherited_causes = dict(self.current.causes)
        """By fallback, the rejections that an earlier run saw and this one has not."""

    def add(self, values: Json, since: float | None = None, cause: str | None = None) -> None:
        """`cause` is `TOKENS_PER_MINUTE`, or the identity of the rejected `ConfiguredModel`."""
        if not values:
            return
        updated = self.current.with_values(values, timestamp() if since is None else since)
        name = "max_tokens" if cause == TOKENS_PER_MINUTE else "temperature"
        if cause and name in values:
            updated = updated.model_copy(update={"causes": {name: cause} | updated.causes})
        for confirmed in values:
            self._inherited_causes.pop(confirmed, None)
        self._save(updated)

    def drop_inherited(self, name: str, unless_caused_by: Collection[str] = ()) -> bool:
        """Drop a fallback that only an earlier run needed, and return whether there was one.

        If the server rejects this run's requests too, the fallback is added again.
        """
        cause = self._inherited_causes.pop(name, None)
        if cause is None or cause in unless_caused_by:
            return False
        self._drop(name)
        return True

    def expire(self, not_before: float) -> None:
        """Try our default parameters again if the server rejected them before this Unix time.

        The other fallbacks only change the format of a request, so they are kept.
        """
        for name in ("temperature", "max_tokens"):
            if name in self.current.values and self.current.since[name] < not_before:
                self._drop(name)

    def _drop(self, name: str) -> None:
        self._inherited_causes.pop(name, None)
        latest = max(time.time(), *self.current.since.values())
        self._save(self.current.without(name, round(latest + _TICK, 3)))

    def snapshot(self, unconfirmed: Json) -> FallbackSnapshot:
        """The fallbacks for an attempt that starts now: those in force, and those it tries out."""
        now = timestamp()
        return FallbackSnapshot(self.current.with_values(unconfirmed, now), now)

    def timestamp_for_reply(self, used: FallbackSnapshot) -> float:
        """The `created` of a reply that has just arrived.

        If the fallbacks changed while the request was in flight, the reply is dated before the
        request, and so before that change. Otherwise it is dated no earlier than any fallback, as
        the cache may come from a machine whose clock is ahead.
        """
        if self.current.values != used.fallbacks.values:
            return round(used.taken_at - _TICK, 3)
        return max([timestamp(), *self.current.since.values()])

    def _save(self, fallbacks: RequestFallbacks) -> None:
        if fallbacks is not self.current:
            self.current = fallbacks
            self._cache.put(self._key, fallbacks.model_dump_json())


class ConfiguredModel:
    """`profile`, `check` and `preview` may block for seconds, because they may import litellm."""

    def __init__(
        self,
        model: Model,
        cache: Cache,
        serializer: ToolSerializer,
        needs_price: bool = False,
        fallbacks: FallbackStore | None = None,
    ) -> None:
        """Pass `fallbacks` to share them with the same model under other parameters."""
        self.model, self.serializer, self._needs_price = model, serializer, needs_price
        self.backend = backend_for(model)
        self.cache = cache if self.backend.cacheable else Cache(shared=False)
        settings = [model.model, model.api_base, model.api_key_env, sorted(model.params.items())]
        self.identity = digest([_REPLY_REVISION, *settings, *self.backend.identity()])
        self.fallbacks = fallbacks or FallbackStore(self.cache, self.identity)
        self.opened = False
        self.stopped_by: ProviderError | None = None
        """The server's rejection of these parameters, after which no request is sent with them."""

    def cache_key(self, request: Request) -> bytes:
        head = compact_json([self.identity, request.repeat, request.messages])
        return hashlib.sha256(head.encode() + self.serializer.digests(request.tools)).digest()

    @cached_property
    def profile(self) -> Profile:
        # A profile whose preview failed is not cached: the next run may have the credentials.
        return self._cached(Profile, "profile", self.backend.profile, lambda made: made.previewed)

    @property
    def known_profile(self) -> Profile | None:
        """The profile if it is already loaded. This never blocks."""
        return vars(self).get("profile")

    @property
    def params(self) -> Json:
        """The request parameters that are sent under the current fallbacks."""
        return self.fallbacks.current.params(self.profile.params, self.model)

    @cached_property
    def may_drift(self) -> bool:
        """Whether its replies expire. This never blocks, as a plugin's profile needs no dry run."""
        return not self.backend.in_process or not is_deterministic(
            self.model, SentParams(params=self.params, in_process=True)
        )

    def outgoing(
        self, request: Request, shared_prefixes: list[Prefix], fallbacks: RequestFallbacks
    ) -> OutgoingRequest:
        """The request as the backend gets it, with its prefixes marked for the prompt cache."""
        params = params_for(request.tools, fallbacks.params(self.profile.params, self.model))
        tools = self.serializer.text(request.tools) if request.tools else ""
        outgoing = fallbacks.adapt_request(OutgoingRequest(request.messages, tools, params))
        if (rules := self.profile.prompt_cache) and "no_cache_marks" not in fallbacks.values:
            return mark_for_caching(
                outgoing, [prefix.ends_with for prefix in shared_prefixes], rules
            )
        return outgoing

    def check(self, offers_tools: bool, variant: str | None = None) -> None:
        """Raise `InputError` unless the model can be used. `variant` set its parameters, if any."""
        label = self.model.label
        try:
            takes_tools = self.profile.takes_tools
        except UnsupportedParamsError as error:
            if variant is None:
                raise InputError(f"{label}: {error} Change the model's `params`.") from None
            fix = "Change its `param:` step, or run the variant without this model."
            raise InputError(f'{label}, variant "{variant}": {error} {fix}') from None
        if offers_tools and not takes_tools:
            raise InputError(
                f"{label}: litellm cannot send tools to this model. Choose another model or, for "
                "an OpenAI-compatible server, use direct/NAME and --api-base."
            )
        if self._needs_price and prices_of(self.model, self.profile) is None:
            raise InputError(
                f"{label}: its price is unknown, so --max-cost cannot be enforced. Give it "
                "`input_price` and `output_price` in an eval file, or use --max-requests."
            )

    async def close(self) -> None:
        await self.backend.close()
        if not self.backend.cacheable:
            self.cache.close()

    def preview(self, views: Sequence[View]) -> Preview:
        """What happens to the tools in the views of one variant on their way to the provider."""
        views = list(map(view_with_skill_catalogue, views))
        sent = [as_sent(view, self.model) for view in views]
        try:
            previewed = self._cached(
                Preview,
                views_digest(sent, self.serializer),
                lambda: preview(self.backend, self.profile, sent, self.serializer),
            )
        except PreviewError:
            return Preview(notes=[("no_preview", _NO_PREVIEW)])
        faults = list(dict.fromkeys(self._strict_faults(views)))[:_MAX_STRICT_NOTES]
        notes = previewed.notes + [("strict_refused", fault) for fault in faults]
        return previewed.model_copy(update={"notes": notes})

    def _strict_faults(self, views: Sequence[View]) -> Iterator[str]:
        for view in views:
            if not view.strict:
                continue
            # Hidden tools are never all in one request, so each is checked on its own.
            groups = [(tool,) for tool in view.tools] if view.hides_tools else [view.tools]
            for tools in groups:
                yield from strict_faults(view.model_copy(update={"tools": tools}), self.model)

    def _cached(
        self,
        kind: type[Cacheable],
        name: str,
        compute: Callable[[], Cacheable],
        should_cache: Callable[[Cacheable], bool] = bool,
    ) -> Cacheable:
        if not self.backend.translates:
            return compute()
        key = hashlib.sha256(f"{_PREVIEW_REVISION}\n{name}\n{self.identity}".encode()).digest()
        with suppress(ValueError):
            return kind.model_validate_json(self.cache.get(key) or "")
        value = compute()
        if should_cache(value):
            self.cache.put(key, value.model_dump_json())
        return value
