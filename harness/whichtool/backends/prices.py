"""What a request costs. Unknown is None, never 0."""

from whichtool.backends.base import Profile
from whichtool.types.settings import Model
from whichtool.types.trial import Reply, Request
from whichtool.wire.tools import Wire, compact

_CHARACTERS_PER_TOKEN = 4
_TYPICAL_COMPLETION = 100


def prices_of(model: Model, profile: Profile | None) -> tuple[float, float] | None:
    """US dollars per prompt token and per completion token. The user's own come first."""
    if model.input_price is not None and model.output_price is not None:
        return model.input_price / 1e6, model.output_price / 1e6
    return profile.prices if profile else None


def cost_of(reply: Reply, model: Model, profile: Profile | None) -> float | None:
    """litellm's own figure knows of discounts for cached tokens, so it beats list prices."""
    prices = prices_of(model, profile)
    if prices is None or (model.input_price is None and reply.cost is not None):
        return reply.cost
    if prices == (0, 0):
        return 0.0
    if reply.prompt_tokens is None or reply.completion_tokens is None:
        return reply.cost
    return reply.prompt_tokens * prices[0] + reply.completion_tokens * prices[1]


def estimate(request: Request, model: Model, profile: Profile, wire: Wire) -> float | None:
    if (prices := prices_of(model, profile)) is None:
        return None
    tools = sum(len(wire.tool(tool).text) for tool in request.tools)
    prompt = (len(compact(request.messages)) + tools) / _CHARACTERS_PER_TOKEN
    return prompt * prices[0] + _TYPICAL_COMPLETION * prices[1]
