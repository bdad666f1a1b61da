"""Validation of a model's settings that needs neither litellm nor a server."""

import json
import re
from collections.abc import Iterator
from difflib import get_close_matches
from urllib.parse import parse_qsl, urlsplit

from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.util.redaction import SECRET_NAME
from whichtool.util.text import literal


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


KNOWN_PARAMS = _names(
    """temperature top_p top_k top_a min_p typical_p seed stop max_tokens max_completion_tokens
    min_tokens presence_penalty frequency_penalty repetition_penalty repeat_penalty repeat_last_n
    length_penalty logit_bias logprobs top_logprobs prompt_logprobs user response_format
    tool_choice parallel_tool_calls reasoning reasoning_effort reasoning_format thinking think
    verbosity service_tier store metadata safety_identifier safety_settings prompt_cache_key
    prompt_cache_retention cache_prompt cache_control_injection_points output_config
    chat_template chat_template_kwargs enable_thinking stop_token_ids provider num_ctx num_predict
    num_thread num_gpu num_keep num_batch keep_alive mirostat mirostat_eta mirostat_tau
    prompt_cache_options cache_control prediction include_reasoning reasoning_budget
    thinking_budget thinking_config
    extra_body extra_headers api_version organization allowed_openai_params"""
)
_NUMERIC_PARAMS = _names(
    """temperature top_p top_k top_a min_p typical_p seed max_tokens max_completion_tokens
    min_tokens presence_penalty frequency_penalty repetition_penalty repeat_penalty num_ctx
    num_predict top_logprobs"""
)
# Each of these would replace what is being measured, or hide a change to it.
_RESERVED_PARAMS = _names(
    """model messages tools functions function_call stream stream_options n drop_params
    additional_drop_params fallbacks model_list mock_response mock_tool_calls caching
    custom_llm_provider logger_fn"""
)
_SET_ELSEWHERE = {
    **dict.fromkeys(("api_base", "base_url"), "the model's `api_base`"),
    **dict.fromkeys(("timeout", "request_timeout"), "--timeout"),
    **dict.fromkeys(("max_retries", "num_retries"), "--retries"),
}
_NOT_SECRET = ("prompt_cache_key", "bos_token", "eos_token")
_USE_ENV = "Put the key in an environment variable and set `api_key_env` to the variable's name."


def is_connection_param(name: str) -> bool:
    """Whether a parameter says where to send a request, and so is absent from its body."""
    names = ("extra_headers", "api_version", "organization", "allowed_openai_params")
    return name in names or name.startswith(("aws_", "vertex_", "azure_"))


def model_faults(model: Model) -> list[str]:
    """List every problem with a model's settings. No message quotes a value that may be a key."""
    faults = [*_endpoint_faults(model), *param_faults(model.params, "params.")]
    if model.model.startswith("ollama/"):
        faults.append(
            "litellm's ollama/ pastes the tools into the prompt instead of sending them as tools. "
            f"Use ollama_chat/{model.model.removeprefix('ollama/')}."
        )
    prefix, slash, name = model.model.partition("/")
    if slash and not name:
        faults.append(f"the model's name is missing. Write {prefix}/NAME.")
    if model.api_key_env is not None and not _is_variable_name(model.api_key_env):
        faults.append(f"`api_key_env` takes the name of a variable, not a key. {_USE_ENV}")
    if (model.input_price is None) != (model.output_price is None):
        faults.append("give both `input_price` and `output_price`, or neither.")
    return faults


def _is_variable_name(name: str) -> bool:
    # Some keys, such as Groq's, are legal names too, but long and of mixed case.
    looks_like_key = len(name) > 30 and name not in (name.upper(), name.lower())
    return re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) is not None and not looks_like_key


def _endpoint_faults(model: Model) -> Iterator[str]:
    if model.api_base is None:
        if model.model.startswith("direct/"):
            yield "direct/ needs the server's URL. Add --api-base http://localhost:8000/v1."
        return
    try:
        url = urlsplit(model.api_base)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or not model.api_base.isprintable() or " " in model.api_base:
        yield "`api_base` is not an HTTP URL. Write it like http://localhost:8000/v1."
    elif "@" in url.netloc or any(SECRET_NAME.search(name) for name, _ in parse_qsl(url.query)):
        yield f"`api_base` holds a credential, which would be stored with the run. {_USE_ENV}"


def unknown_params(params: Json) -> list[tuple[str, str]]:
    """Return the code and text of a notice for each parameter that we do not know."""
    return [
        (
            "unknown_param",
            f'"{name}" is not a parameter that whichtool knows. It is sent unchanged.',
        )
        for name in params
        if name not in KNOWN_PARAMS and not is_connection_param(name)
    ]


def param_faults(params: Json, prefix: str) -> Iterator[str]:
    """Yield every problem with request parameters.

    `prefix` is what precedes a parameter's name where the user wrote it, such as `params.`.
    """
    try:
        json.dumps(params, allow_nan=False)
    except (TypeError, ValueError) as error:
        yield f"parameters must be plain JSON: {error}."
        return
    for path in _credential_paths(params, prefix):
        yield f"`{path}` is a credential, which would be stored with the run. {_USE_ENV}"
    for name in ("extra_body", "extra_headers"):
        if not isinstance(params.get(name) or {}, dict):
            yield f"`{prefix}{name}` must be a mapping."
            return
    for name in params.get("extra_body") or {}:
        if name in ("model", "messages", "tools", "stream", "n"):
            yield f"`{prefix}extra_body.{name}` is set by whichtool. Remove it."
    for name, value in params.items():
        if fault := _param_fault(name, value, prefix):
            yield fault


def _param_fault(name: str, value: object, prefix: str) -> str | None:
    if name in _RESERVED_PARAMS:
        return f"`{prefix}{name}` is set by whichtool. Remove it."
    if name in _SET_ELSEWHERE:
        return f"`{prefix}{name}` is not a request parameter. Use {_SET_ELSEWHERE[name]}."
    if name in _NUMERIC_PARAMS and not _is_number(value):
        example = "0.7" if name.endswith(("ture", "_p", "_a", "penalty")) else "100"
        return f"`{prefix}{name}` takes a number, like {example}, not {literal(value, 40)}."
    if name == "tool_choice" and (intended := _intended_tool_choice(value)):
        return f'`{prefix}{name}` is {literal(value, 40)}. Did you mean "{intended}"?'
    if name not in KNOWN_PARAMS and (
        similar := get_close_matches(name.lower(), KNOWN_PARAMS, n=1, cutoff=0.8)
    ):
        return (
            f'no parameter "{name}". Did you mean "{similar[0]}"? '
            f"To send it as it is, put it under `{prefix}extra_body`."
        )
    return None


def _intended_tool_choice(value: object) -> str | None:
    """Correct a likely typo. Other unknown values pass, because providers add their own."""
    word = str(value).lower()
    close = get_close_matches(word, ("auto", "none", "required", "any"), n=1, cutoff=0.75)
    return close[0] if close and close[0] != word else None


def _is_number(value: object) -> bool:
    """Also accept null, which omits a parameter, and a quoted number, which many servers read."""
    return (
        value is None
        or re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", str(value)) is not None
    )


def _credential_paths(value: object, prefix: str) -> Iterator[str]:
    if not isinstance(value, dict):
        return
    for name, item in value.items():
        secret = SECRET_NAME.search(str(name)) and name not in _NOT_SECRET
        if isinstance(item, str) and (secret or item.startswith("Bearer ")):
            yield f"{prefix}{name}"
        yield from _credential_paths(item, f"{prefix}{name}.")
