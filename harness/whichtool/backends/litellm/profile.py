"""Settling which parameters litellm sends a model, where, and at what price.

This takes dry runs, because litellm's tables of capabilities disagree with what it does. A default
that the model does not take is left out; a parameter of the user's never is, without a word.
"""

from typing import Any
from urllib.parse import urlsplit

from whichtool.backends.base import (
    MAX_TOKENS,
    Profile,
    PromptCache,
    RefusedParams,
    plugins,
    with_defaults,
)
from whichtool.backends.checks import is_connection_param, unknown_params
from whichtool.backends.failures import Failures
from whichtool.backends.fallbacks import NO_ZERO
from whichtool.backends.litellm.setup import DryRun, dry_run, load_litellm
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.util.errors import InputError, did_you_mean
from whichtool.variants.strict import is_claude
from whichtool.wire.tools import PROBE, params_for
from whichtool.wire.untyped import mapping

MAX_TOKENS_REASONING = 16_384
OLLAMA_CONTEXT = 8192

_CACHE_PARAMS = {"cache_control_injection_points", "cache_control", "prompt_cache_options"}
_SERVE_CLAUDE = ("anthropic", "bedrock", "vertex_ai", "azure_ai", "openrouter")


def profile_of(model: Model) -> Profile:
    litellm = load_litellm()
    name, provider = _provider(litellm, model)
    listed = litellm.model_cost
    row = mapping(listed.get(f"{provider}/{name}") or listed.get(name.removeprefix("responses/")))
    params = with_defaults(model, _room(model, row), **_provider_defaults(provider))
    quote = Failures(model).quote

    takes_tools = "['tools']" not in (dry_run(model, {}, [PROBE]).error or "")
    tools = [PROBE] if takes_tools else []
    params = params_for(tools, params)
    notes = []
    sent = dry_run(model, params, tools)
    if "temperature" not in model.params:
        rest = _without(params, "temperature")
        other = dry_run(model, rest, tools)
        if other.body is not None and (sent.error or sent == other or _thinks(other.body)):
            params, sent = rest, other
            notes.append(("temperature", NO_ZERO))
        elif other.error:
            sent = other
    if sent.error and ("UnsupportedParams" in sent.error or "BadRequest" in sent.error):
        raise RefusedParams(quote(sent.error.partition(" To drop")[0].removeprefix("litellm.")))
    if sent.error:
        why = quote(sent.error.partition("Traceback")[0])
        notes.append(("no_preview", f"what litellm sends could not be previewed: {why}"))
    else:
        _check_host(model, provider, sent)
        for dropped in _dropped(model, params, tools, sent):
            params = _without(params, dropped)
            notes.append(("dropped_param", f'litellm does not send "{dropped}" to this model.'))
    return Profile(
        provider=provider,
        params=params,
        endpoint=_endpoint(model, sent),
        prices=_prices(model, provider, row),
        prompt_cache=_prompt_cache(model, provider, row),
        retires=row.get("deprecation_date"),
        takes_tools=takes_tools,
        previewed=sent.error is None,
        notes=notes + unknown_params(params),
    )


def _provider(litellm: Any, model: Model) -> tuple[str, str]:
    try:
        name, provider, *_ = litellm.get_llm_provider(model.model, api_base=model.api_base)
    except litellm.BadRequestError:
        prefix, slash, _ = model.model.partition("/")
        known = [str(getattr(each, "value", each)) for each in litellm.provider_list]
        if slash:
            hint = did_you_mean(prefix, ["direct", *sorted(plugins().names), *known])
            fault = f'no provider "{prefix}". {hint}'
        else:
            fault = f"the provider is not known. Put it first, as in openai/{model.model}."
        if model.api_base:
            fault += f" For an OpenAI-compatible server, write direct/{model.model}."
        raise InputError(f"{model.label}: {fault}") from None
    return name, provider


def _room(model: Model, row: Json) -> int:
    """Reasoning counts against `max_tokens`, and a model that runs out makes no call."""
    asked = "reasoning_effort" in model.params or "thinking" in model.params
    room = MAX_TOKENS_REASONING if asked or row.get("supports_reasoning") else MAX_TOKENS
    budget = mapping(model.params.get("thinking")).get("budget_tokens")
    if isinstance(budget, int):
        room = max(room, budget + MAX_TOKENS)
    most = row.get("max_output_tokens")
    return min(room, most) if isinstance(most, int) and most > 0 else room


def _provider_defaults(provider: str) -> dict[str, int]:
    # Ollama cuts a prompt that outgrows its small default context, and does not say so.
    return {"num_ctx": OLLAMA_CONTEXT} if provider == "ollama_chat" else {}


def _thinks(body: Json) -> bool:
    """Claude refuses a temperature while it thinks, and litellm would send one."""
    fields = body | mapping(body.get("additionalModelRequestFields"))
    claude = "claude" in str(body.get("model", "claude"))
    return claude and mapping(fields.get("thinking")).get("type") in ("enabled", "adaptive")


def _without(params: Json, name: str) -> Json:
    return {key: value for key, value in params.items() if key != name}


def _dropped(model: Model, params: Json, tools: list[Json], sent: DryRun) -> list[str]:
    """The parameters that make no difference to the request."""
    return [
        name
        for name in params
        if name in model.params
        and not is_connection_param(name)
        and name != "cache_control_injection_points"  # it acts on messages that a probe lacks
        and dry_run(model, _without(params, name), tools) == sent
    ]


def _check_host(model: Model, provider: str, sent: DryRun) -> None:
    """Given no URL, litellm sends the requests for a self-hosted server to OpenAI."""
    strayed = urlsplit(sent.url).hostname == "api.openai.com" and "openai" not in provider
    if strayed and not model.api_base:
        raise InputError(f"{model.label}: {provider}/ needs the server's URL. Add --api-base.")


def _endpoint(model: Model, sent: DryRun) -> str | None:
    """Without what a URL from the environment may hold of credentials."""
    url = urlsplit(sent.url or model.api_base or "")
    path = url.path
    if path.endswith("/") and "messages" in (sent.body or {}):
        path += "chat/completions"
    return url._replace(netloc=url.netloc.rpartition("@")[2], path=path, query="").geturl() or None


def _prices(model: Model, provider: str, row: Json) -> tuple[float, float] | None:
    if provider == "ollama_chat":
        hosted = model.model.endswith("cloud") or "ollama.com" in (model.api_base or "")
        return None if hosted else (0, 0)
    prompt, completion = row.get("input_cost_per_token"), row.get("output_cost_per_token")
    return (prompt, completion) if prompt and completion is not None else None


def _prompt_cache(model: Model, provider: str, row: Json) -> PromptCache | None:
    price, read = row.get("input_cost_per_token"), row.get("cache_read_input_token_cost")
    rules = {"least": int(row.get("prompt_cache_min_tokens") or 1024), "read": 0.1, "write": 1.25}
    if price and read:
        write = row.get("cache_creation_input_token_cost") or price
        rules |= {"read": read / price, "write": write / price}
    marks = None
    if is_claude(model):
        # Claude caches only what is marked. A model that litellm does not list has the usual rules.
        if provider not in _SERVE_CLAUDE or (provider == "bedrock" and not read):
            return None
        marks = "cache_control"
    elif not (price and read):
        return None
    elif row.get("supports_prompt_cache_breakpoint"):
        marks = "prompt_cache_breakpoint"
    chosen = _CACHE_PARAMS & {*model.params, *(model.params.get("extra_body") or ())}
    return PromptCache.model_validate(rules | {"marks": None if chosen else marks})
