"""What a request costs in US dollars. An unknown cost is None, never 0."""

from collections.abc import Sequence

from whichtool.backends.base import Profile
from whichtool.backends.prompt_cache import Prefix
from whichtool.types.settings import Model
from whichtool.types.trial import Reply, Request
from whichtool.wire.tools import CHARACTERS_PER_TOKEN, ToolSerializer, compact_json

_TYPICAL_COMPLETION_TOKENS = 100


def prices_of(model: Model, profile: Profile | None) -> tuple[float, float] | None:
    """Return the price per prompt token and per completion token. The user's prices come first."""
    if model.input_price is not None and model.output_price is not None:
        return model.input_price / 1e6, model.output_price / 1e6
    return profile.prices if profile else None


def cost_of(reply: Reply, model: Model, profile: Profile | None) -> float | None:
    """Return the cost of a reply.

    litellm's own figure takes account of service tiers and long prompts, so it is preferred to list
    prices, though not to the user's.
    """
    prices = prices_of(model, profile)
    if prices is None or (model.input_price is None and reply.cost is not None):
        return reply.cost
    if prices == (0, 0):
        return 0.0
    if reply.prompt_tokens is None or reply.completion_tokens is None:
        return reply.cost
    prompt: float = reply.prompt_tokens
    if cache := profile and profile.prompt_cache:
        prompt += (reply.cache_read_tokens or 0) * (cache.read - 1)
        prompt += (reply.cache_write_tokens or 0) * (cache.write - 1)
    return prompt * prices[0] + reply.completion_tokens * prices[1]


def estimate_cost(
    request: Request,
    model: Model,
    profile: Profile,
    serializer: ToolSerializer,
    read: Sequence[Prefix] = (),
    written: Sequence[Prefix] = (),
) -> float | None:
    """Estimate a request's cost from its length.

    `read` and `written` are the prefixes that it reads from and writes to the prompt cache.
    """
    minimum = profile.prompt_cache.least if profile.prompt_cache else 0

    def longest(prefixes: Sequence[Prefix]) -> int:
        return max((prefix.tokens for prefix in prefixes if prefix.tokens >= minimum), default=0)

    characters = len(compact_json(request.messages)) + len(serializer.text(request.tools))
    expected = Reply(
        prompt_tokens=characters // CHARACTERS_PER_TOKEN,
        completion_tokens=_TYPICAL_COMPLETION_TOKENS,
        cache_read_tokens=longest(read),
        cache_write_tokens=max(longest(written) - longest(read), 0),
    )
    return cost_of(expected, model, profile)
