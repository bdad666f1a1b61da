"""Working out which parameters litellm sends a model, at which endpoint, and at what price.

This takes dry runs, because litellm's tables of capabilities disagree with what it does. A default
of ours that the model does not support is left out. A parameter of the user's is never left out
without a notice.
"""

from typing import Any
from urllib.parse import urlsplit

from whichtool.backends.base import (
    MAX_TOKENS,
    Profile,
    PromptCacheRules,
    UnsupportedParamsError,
    default_notices,
    plugins,
    with_defaults,
)
from whichtool.backends.failures import ErrorClassifier
from whichtool.backends.fallbacks import NO_TEMPERATURE_NOTICE
from whichtool.backends.litellm.observe import DryRun, dry_run
from whichtool.backends.validation import is_connection_param, unknown_params
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.util.errors import InputError, did_you_mean
from whichtool.variants.provider_rules import is_claude
from whichtool.wire.tools import PROBE_TOOL, params_for
from whichtool.wire.untyped import as_dict

_MAX_TOKENS_REASONING = 16_384
_OLLAMA_CONTEXT = 8192

_CACHE_PARAMS = {"cache_control_injection_points", "cache_control", "prompt_cache_options"}
_CLAUDE_PROVIDERS = ("anthropic", "bedrock", "vertex_ai", "azure_ai", "openrouter")


def build_profile(litellm: Any, model: Model) -> Profile:
    name, provider = _resolve_provider(litellm, model)
    table = litellm.model_cost
    info = as_dict(table.get(f"{provider}/{name}") or table.get(name.removeprefix("responses/")))
    params = with_defaults(model, _default_max_tokens(model, info), **_provider_defaults(provider))
    quote = ErrorClassifier(model).quote

    takes_tools = "['tools']" not in (dry_run(model, {}, [PROBE_TOOL]).error or "")
    tools = [PROBE_TOOL] if takes_tools else []
    params, sent, notes = _try_default_temperature(model, params_for(tools, params), tools)
    if sent.error and ("UnsupportedParams" in sent.error or "BadRequest" in sent.error):
        raise UnsupportedParamsError(
            quote(sent.error.partition(" To drop")[0].removeprefix("litellm."))
        )
    if sent.error:
        why = quote(sent.error.partition("Traceback")[0])
        notes.append(("no_preview", f"what litellm sends could not be previewed: {why}"))
    else:
        _check_host(model, provider, sent)
        for dropped in _dropped_params(model, params, tools, sent):
            params = _without(params, dropped)
            notes.append(("dropped_param", f'litellm does not send "{dropped}" to this model.'))
    return Profile(
        provider=provider,
        params=params,
        endpoint=_endpoint(model, sent),
        prices=_list_prices(model, provider, info),
        prompt_cache=_prompt_cache_rules(model, provider, info),
        retires=info.get("deprecation_date"),
        takes_tools=takes_tools,
        previewed=sent.error is None,
        notes=notes + default_notices(model) + unknown_params(params),
    )


def _try_default_temperature(
    model: Model, params: Json, tools: list[Json]
) -> tuple[Json, DryRun, list[tuple[str, str]]]:
    """Drop our default temperature if litellm or the model would reject or ignore it.

    Returns the parameters to use, their dry run, and the notices for the user.
    """
    sent = dry_run(model, params, tools)
    if "temperature" in model.params or "temperature" not in params:
        return params, sent, []
    other_params = _without(params, "temperature")
    without = dry_run(model, other_params, tools)
    if without.body is None:
        return params, without, []  # its error cannot be about the temperature
    if sent.error or sent == without or _is_claude_thinking(without.body):
        return other_params, without, [("temperature", NO_TEMPERATURE_NOTICE)]
    return params, sent, []


def _resolve_provider(litellm: Any, model: Model) -> tuple[str, str]:
    """Return the model's name without its prefix, and litellm's name for its provider."""
    try:
        name, provider, *_ = litellm.get_llm_provider(model.model, api_base=model.api_base)
    except litellm.BadRequestError:
        prefix, slash, _ = model.model.partition("/")
        known = [
            str(getattr(provider_id, "value", provider_id)) for provider_id in litellm.provider_list
        ]
        if slash:
            hint = did_you_mean(prefix, ["direct", *sorted(plugins().names), *known])
            fault = f'no provider "{prefix}". {hint}'
        else:
            fault = (
                "the provider cannot be inferred from this name. Put it before the name, as in "
                f"openai/{model.model}."
            )
        if model.api_base:
            fault += f" For an OpenAI-compatible server, write direct/{model.model}."
        raise InputError(f"{model.label}: {fault}") from None
    return name, provider


def _default_max_tokens(model: Model, info: Json) -> int:
    """Allow more for reasoning, which counts against the limit: a model that runs out makes no
    call.

    `info` is the model's entry in litellm's table, which may be empty.
    """
    wants_reasoning = "reasoning_effort" in model.params or "thinking" in model.params
    limit = (
        _MAX_TOKENS_REASONING if wants_reasoning or info.get("supports_reasoning") else MAX_TOKENS
    )
    budget = as_dict(model.params.get("thinking")).get("budget_tokens")
    if isinstance(budget, int):
        limit = max(limit, budget + MAX_TOKENS)
    maximum = info.get("max_output_tokens")
    return min(limit, maximum) if isinstance(maximum, int) and maximum > 0 else limit


def _provider_defaults(provider: str) -> dict[str, int]:
    # Ollama cuts a prompt that outgrows its small default context, and does not say so.
    return {"num_ctx": _OLLAMA_CONTEXT} if provider == "ollama_chat" else {}


def _is_claude_thinking(body: Json) -> bool:
    """Claude rejects a temperature when thinking is on, and litellm would still send one."""
    fields = body | as_dict(body.get("additionalModelRequestFields"))
    claude = "claude" in str(body.get("model", "claude"))
    return claude and as_dict(fields.get("thinking")).get("type") in ("enabled", "adaptive")


def _without(params: Json, name: str) -> Json:
    return {key: value for key, value in params.items() if key != name}


def _dropped_params(model: Model, params: Json, tools: list[Json], sent: DryRun) -> list[str]:
    """Return the user's parameters that make no difference to the request."""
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
    goes_to_openai = urlsplit(sent.url).hostname == "api.openai.com" and "openai" not in provider
    if goes_to_openai and not model.api_base:
        raise InputError(f"{model.label}: {provider}/ needs the server's URL. Add --api-base.")


def _endpoint(model: Model, sent: DryRun) -> str | None:
    """Return the request's URL, without the credentials that one from the environment may hold."""
    url = urlsplit(sent.url or model.api_base or "")
    path = url.path
    if path.endswith("/") and "messages" in (sent.body or {}):
        path += "chat/completions"
    return url._replace(netloc=url.netloc.rpartition("@")[2], path=path, query="").geturl() or None


def _list_prices(model: Model, provider: str, info: Json) -> tuple[float, float] | None:
    if provider == "ollama_chat":
        hosted = model.model.endswith("cloud") or "ollama.com" in (model.api_base or "")
        return None if hosted else (0, 0)
    prompt, completion = info.get("input_cost_per_token"), info.get("output_cost_per_token")
    return (prompt, completion) if prompt and completion is not None else None


def _prompt_cache_rules(model: Model, provider: str, info: Json) -> PromptCacheRules | None:
    price, read = info.get("input_cost_per_token"), info.get("cache_read_input_token_cost")
    rules = {"least": int(info.get("prompt_cache_min_tokens") or 1024), "read": 0.1, "write": 1.25}
    if price and read:
        write = info.get("cache_creation_input_token_cost") or price
        rules |= {"read": read / price, "write": write / price}
    marks = None
    if is_claude(model):
        # Claude caches only what is marked. A model that litellm does not list has the usual rules.
        if provider not in _CLAUDE_PROVIDERS or (provider == "bedrock" and not read):
            return None
        marks = "cache_control"
    elif not (price and read):
        return None
    elif info.get("supports_prompt_cache_breakpoint"):
        marks = "prompt_cache_breakpoint"
    set_by_user = _CACHE_PARAMS & {*model.params, *(model.params.get("extra_body") or ())}
    return PromptCacheRules.model_validate(rules | {"marks": None if set_by_user else marks})
