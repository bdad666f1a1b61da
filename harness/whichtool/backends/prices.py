"""What a request costs. Unknown is None, never 0."""

from collections.abc import Sequence

from whichtool.backends.base import Profile
from whichtool.backends.prompt_cache import Prefix
from whichtool.types.settings import Model
from whichtool.types.trial import Reply, Request
from whichtool.wire.tools import CHARACTERS_PER_TOKEN, Wire, compact

_TYPICAL_COMPLETION = 100


def prices_of(model: Model, profile: Profile | None) -> tuple[float, float] | None:
    """US dollars per prompt token and per completion token. The user's own come first."""
    if model.input_price is not None and model.output_price is not None:
        return model.input_price / 1e6, model.output_price / 1e6
    return profile.prices if profile else None


def cost_of(reply: Reply, model: Model, profile: Profile | None) -> float | None:
    """litellm's own figure knows of service tiers and long prompts, so it beats list prices."""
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


def estimate(
    request: Request,
    model: Model,
    profile: Profile,
    wire: Wire,
    read: Sequence[Prefix] = (),
    written: Sequence[Prefix] = (),
) -> float | None:
    """From the request's length, and the prefixes that it reads from or writes to the cache."""
    least = profile.prompt_cache.least if profile.prompt_cache else 0
    old, new = (
        max((prefix.tokens for prefix in some if prefix.tokens >= least), default=0)
        for some in (read, written)
    )
    size = len(compact(request.messages)) + len(wire.text(request.tools))
    guess = Reply(
        prompt_tokens=size // CHARACTERS_PER_TOKEN,
        completion_tokens=_TYPICAL_COMPLETION,
        cache_read_tokens=old,
        cache_write_tokens=max(new - old, 0),
    )
    return cost_of(guess, model, profile)
