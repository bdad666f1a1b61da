"""A model under one set of parameters: its backend, its cache keys and what it is really sent.

What litellm's dry runs showed is cached too, so that a cached run need not import litellm.
"""

import hashlib
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from whichtool.backends.base import NoPreview, Outgoing, Profile, RefusedParams
from whichtool.backends.choice import backend_for
from whichtool.backends.fallbacks import RequestFallbacks
from whichtool.backends.preview import Preview, preview, views_digest
from whichtool.backends.prices import prices_of
from whichtool.backends.prompt_cache import Prefix, marked
from whichtool.store.cache import Cache
from whichtool.types.base import Frozen, Json
from whichtool.types.settings import Model
from whichtool.types.trial import Request
from whichtool.types.view import View
from whichtool.util.errors import InputError
from whichtool.util.text import digest
from whichtool.variants.strict import as_sent, strict_faults
from whichtool.wire.tools import Wire, compact, params_for

# Raise it whenever the same settings come to send another request. It empties every cache.
_REPLY_REVISION = 1
# Raise it when a profile or a preview would come out differently.
_PREVIEW_REVISION = "4"
_NO_PREVIEW = "what litellm sends could not be previewed. Check the provider's credentials."
PLAN = "plan"
"""The cause of a limit that was fitted to one prompt and a plan's tokens a minute."""

Kept = TypeVar("Kept", bound=Frozen)


class FallbackStore:
    """What a model has been conceded. It is cached beside the replies that were asked under it."""

    def __init__(self, cache: Cache, identity: str) -> None:
        self._cache, self._key = cache, hashlib.sha256(f"conceded\n{identity}".encode()).digest()
        self.granted = RequestFallbacks.model_construct()
        if stored := cache.get(self._key):
            with suppress(ValueError):
                self.granted = RequestFallbacks.model_validate_json(stored)
        self._inherited = dict(self.granted.causes)
        """The causes that an earlier run met with, and this one has not."""

    def grant(self, values: Json, since: float | None = None, cause: str | None = None) -> None:
        """`cause` is `PLAN`, or the identity of the target that was refused."""
        granted = self.granted.granting(values, round(time.time(), 3) if since is None else since)
        name = "max_tokens" if cause == PLAN else "temperature"
        if cause and name in values:
            granted = granted.model_copy(update={"causes": {name: cause} | granted.causes})
        self._inherited = {k: v for k, v in self._inherited.items() if k not in values}
        self._keep(granted)

    def withdraw(self, name: str, unless_for: Collection[str] = ()) -> bool:
        """Give up what only an earlier run was refused. If this one is too, it is granted anew."""
        if (cause := self._inherited.pop(name, None)) is None or cause in unless_for:
            return False
        latest = max(time.time(), *self.granted.since.values())
        self._keep(self.granted.without(name, round(latest + 0.001, 3)))
        return True

    def _keep(self, granted: RequestFallbacks) -> None:
        if granted is not self.granted:
            self.granted = granted
            self._cache.put(self._key, granted.model_dump_json())


class ConfiguredModel:
    """`profile` and `preview` may block for seconds."""

    def __init__(
        self,
        model: Model,
        cache: Cache,
        wire: Wire,
        needs_price: bool = False,
        ledger: FallbackStore | None = None,
    ) -> None:
        """`ledger` is that of the same model under other parameters."""
        self.model, self.wire, self._needs_price = model, wire, needs_price
        self.backend = backend_for(model)
        self.cache = cache if self.backend.cacheable else Cache(shared=False)
        settings = [model.model, model.api_base, model.api_key_env, sorted(model.params.items())]
        self.identity = digest([_REPLY_REVISION, *settings, *self.backend.identity()])
        self.ledger = ledger or FallbackStore(self.cache, self.identity)
        self.opened = False
        self.stopped: str | None = None
        """Why no more requests go out with these parameters."""

    def key(self, request: Request) -> bytes:
        """The cache key of a request."""
        head = compact([self.identity, request.repeat, request.messages])
        return hashlib.sha256(head.encode() + self.wire.digests(request.tools)).digest()

    @cached_property
    def profile(self) -> Profile:
        # A preview may have failed for want of credentials that the next run has.
        return self._kept(Profile, "profile", self.backend.profile, lambda made: made.previewed)

    @property
    def known_profile(self) -> Profile | None:
        """The profile, if it has been needed."""
        return vars(self).get("profile")

    @property
    def params(self) -> Json:
        """What is sent at present."""
        return self.ledger.granted.params(self.profile.params, self.model)

    def outgoing(
        self, request: Request, shared: list[Prefix], granted: RequestFallbacks
    ) -> Outgoing:
        params = params_for(request.tools, granted.params(self.profile.params, self.model))
        tools = self.wire.text(request.tools) if request.tools else ""
        outgoing = granted.reshaped(Outgoing(request.messages, tools, params))
        if (cache := self.profile.prompt_cache) and "no_cache_marks" not in granted.values:
            return marked(outgoing, [prefix.ends_with for prefix in shared], cache)
        return outgoing

    def check(self, offers_tools: bool, variant: str | None = None) -> None:
        """Raise `InputError` unless the model takes these parameters, which `variant` set."""
        label = self.model.label
        try:
            takes_tools = self.profile.takes_tools
        except RefusedParams as error:
            if variant is None:
                raise InputError(f"{label}: {error} Change the model's `params`.") from None
            fix = "Change its `param:` step, or run it without this model."
            raise InputError(f'{label}, variant "{variant}": {error} {fix}') from None
        if offers_tools and not takes_tools:
            raise InputError(
                f"{label}: litellm cannot send tools to this model. Choose another, "
                "or reach an OpenAI-compatible server with direct/NAME and --api-base."
            )
        if self._needs_price and prices_of(self.model, self.profile) is None:
            raise InputError(
                f"{label}: its price is unknown, so --max-cost cannot be kept to. Give it "
                "`input_price` and `output_price` in an eval file, or use --max-requests."
            )

    async def close(self) -> None:
        await self.backend.close()
        if not self.backend.cacheable:
            self.cache.close()

    def preview(self, views: Sequence[View]) -> Preview:
        """Of the views of one variant."""
        sent = [as_sent(view, self.model) for view in views]
        try:
            found = self._kept(
                Preview,
                views_digest(sent, self.wire),
                lambda: preview(self.backend, self.profile, sent, self.wire),
            )
        except NoPreview:
            return Preview(notes=[("no_preview", _NO_PREVIEW)])
        # Hidden tools are never all in one request, so only each one's own faults are certain.
        apart = (
            view.model_copy(update={"tools": tools})
            for view in views
            if view.strict
            for tools in (zip(view.tools) if view.hides_tools else [view.tools])
        )
        faults = [fault for view in apart for fault in strict_faults(view, self.model)]
        refusals = [("strict_refused", fault) for fault in list(dict.fromkeys(faults))[:5]]
        return found.model_copy(update={"notes": found.notes + refusals})

    def _kept(
        self,
        kind: type[Kept],
        name: str,
        make: Callable[[], Kept],
        lasts: Callable[[Kept], bool] = bool,
    ) -> Kept:
        if not self.backend.translates:
            return make()
        key = hashlib.sha256(f"{_PREVIEW_REVISION}\n{name}\n{self.identity}".encode()).digest()
        with suppress(ValueError):
            return kind.model_validate_json(self.cache.get(key) or "")
        if lasts(made := make()):
            self.cache.put(key, made.model_dump_json())
        return made
