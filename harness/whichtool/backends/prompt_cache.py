"""Marking the start of a request for a provider's prompt cache. The text stays as it is.

A provider reads the tools first, then the system message. So a request has two prefixes that
others may share: the tools, and the tools with the system message.
"""

import hashlib
from collections.abc import Collection
from typing import Literal, NamedTuple

from whichtool.backends.base import OutgoingRequest, PromptCacheRules
from whichtool.types.trial import Request
from whichtool.wire.tools import CHARACTERS_PER_TOKEN, ToolSerializer, compact_json

Part = Literal["tools", "system"]

_EPHEMERAL = {"type": "ephemeral"}
_EXPLICIT = {"mode": "explicit"}


class Prefix(NamedTuple):
    ends_with: Part
    digest: bytes
    tokens: int
    """An estimate from the number of characters."""


def prefixes(request: Request, serializer: ToolSerializer) -> list[Prefix]:
    """Return the prefixes that other requests may share with this one, shortest first."""
    hasher, size = (
        hashlib.sha256(serializer.digests(request.tools)),
        len(serializer.text(request.tools)),
    )
    found = (
        [Prefix("tools", hasher.digest(), size // CHARACTERS_PER_TOKEN)] if request.tools else []
    )
    if request.messages and request.messages[0]["role"] == "system":
        hasher.update((text := compact_json(request.messages[0])).encode())
        found.append(Prefix("system", hasher.digest(), (size + len(text)) // CHARACTERS_PER_TOKEN))
    return found


def mark_for_caching(
    outgoing: OutgoingRequest, shared: Collection[Part], cache: PromptCacheRules
) -> OutgoingRequest:
    """Mark a request so that its shared prefixes, and nothing else, are written to the cache."""
    messages, tools, params = outgoing
    if cache.marks is None:
        return outgoing
    if "system" in shared:
        mark = _EPHEMERAL if cache.marks == "cache_control" else _EXPLICIT
        block = {"type": "text", "text": messages[0]["content"], cache.marks: mark}
        messages = [{"role": "system", "content": [block]}, *messages[1:]]
    if cache.marks == "cache_control":
        if "tools" in shared:
            tools = f'{tools.removesuffix("}]")},"cache_control":{compact_json(_EPHEMERAL)}}}]'
    else:
        # By default OpenAI caches each prompt whole, and no other question can reuse that entry.
        params = params | {"prompt_cache_options": _EXPLICIT}
    return OutgoingRequest(messages, tools, params)
