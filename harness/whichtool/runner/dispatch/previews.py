"""Keeping what litellm's dry runs showed, so that a cached run has it without importing litellm."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress

from whichtool.backends.litellm.preview import can_preview, needs_preview, preview, views_digest
from whichtool.backends.profile import Profile, profile_of
from whichtool.backends.route import Route
from whichtool.backends.transport import in_thread
from whichtool.store.cache import Cache
from whichtool.types.run import Notice
from whichtool.types.tool import View
from whichtool.wire.tools import Wire

# Raise it when a profile or a preview would come out differently.
_REVISION = "2"
_NO_PREVIEW = "what litellm sends could not be previewed. Check the provider's credentials."


def _key(*parts: str) -> bytes:
    return hashlib.sha256("\n".join((_REVISION, *parts)).encode()).digest()


def kept_profile(route: Route, cache: Cache) -> Profile | None:
    """The profile, if it can be had without litellm."""
    if route.transport != "litellm":
        return profile_of(route)
    with suppress(ValueError):
        return Profile.model_validate_json(cache.get(_key("profile", route.identity)) or "")
    return None


async def load_profile(route: Route, cache: Cache) -> Profile:
    if profile := kept_profile(route, cache):
        return profile
    profile = await in_thread(lambda: profile_of(route))
    # A preview may have failed for want of credentials that the next run has.
    if profile.previewed:
        cache.put(_key("profile", route.identity), profile.model_dump_json())
    return profile


async def load_notices(
    route: Route, profile: Profile, views: Sequence[View], cache: Cache, wire: Wire
) -> list[Notice]:
    notices = [Notice(code=code, message=text) for code, text in profile.notes]
    if needs_preview(route, profile):
        key = _key("preview", route.identity, views_digest(views, wire))
        try:
            found = [Notice.model_validate(each) for each in json.loads(cache.get(key) or "")]
        except (ValueError, TypeError):
            found = [Notice(code="no_preview", message=_NO_PREVIEW)]
            if await in_thread(lambda: can_preview(route, profile)):
                found = await in_thread(lambda: preview(route, profile, views, wire))
                cache.put(key, json.dumps([notice.model_dump() for notice in found]))
        notices += found
    return [notice.model_copy(update={"model": route.model.label}) for notice in notices]
