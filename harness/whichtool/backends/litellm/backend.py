"""The backend for hosted providers, which sends requests through litellm.

litellm's replies lose detail, and it guesses its exception classes from the text of an error. So
wherever we can get at the underlying HTTP response or socket error, we read that instead.
"""

import asyncio
import json
import math
import os
import re
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import metadata
from typing import Any

from whichtool.backends.base import (
    CONNECT_TIMEOUT,
    Backend,
    OutgoingRequest,
    PreviewError,
    Profile,
    changed_defaults,
)
from whichtool.backends.failures import ErrorClassifier
from whichtool.backends.keys import configured_key, missing_key_message
from whichtool.backends.litellm.observe import (
    CALL_OPTIONS,
    CURRENT_CAPTURE,
    ResponseCapture,
    capturing_callback,
    dry_run,
)
from whichtool.backends.litellm.profile import build_profile
from whichtool.backends.litellm.state import add_while_in_use, using_litellm
from whichtool.backends.schema_changes import inline_refs, is_gemini
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.util.errors import SetupError
from whichtool.util.text import shorten
from whichtool.variants.provider_rules import is_claude
from whichtool.wire.errors import ProviderError
from whichtool.wire.replies import is_response, read_reply
from whichtool.wire.tools import PROBE_TOOL, compact_json
from whichtool.wire.untyped import as_dict, as_list, find, parse_json

# Given no key, litellm sends the provider's own from the environment to any `api_base`.
_NO_KEY = "no-key"
# These can also authenticate by profiles, roles and tokens, which litellm's key check ignores.
_KEYLESS_PROVIDERS = ("azure", "bedrock", "sagemaker", "vertex", "watsonx", "databricks", "ollama")
_OTHER_KEY_VARIABLES = {"gemini": "GOOGLE_API_KEY", "anthropic": "ANTHROPIC_AUTH_TOKEN"}
_ENDPOINT_VARIABLE = re.compile(
    r"_(API_BASE|BASE_URL|URL|ENDPOINT|HOST|API_VERSION|REGION|REGION_NAME|LOCATION|PROJECT"
    r"|PROJECT_ID|ACCOUNT_ID)$"
)
_OTHER_VARIABLE_PREFIXES = {
    "bedrock": ("AWS",),
    "sagemaker": ("AWS",),
    "hosted": ("HOSTED_VLLM",),
    "huggingface": ("HF",),
    "watsonx": ("WX", "WML"),
}
_BARE_NAME_VARIABLE_PREFIXES = ("OPENAI", "ANTHROPIC", "GEMINI", "VERTEX", "AWS_BEDROCK", "COHERE")
# litellm emulates `response_format` with this tool, and turns its arguments back into text.
_FORMAT_TOOL = "json_tool_call"
_MESSAGES_API_PROVIDERS = ("anthropic", "azure_ai", "vertex_ai")


class LitellmBackend(Backend):
    translates = True

    def __init__(self, model: Model) -> None:
        self.model = model
        self._errors = ErrorClassifier(model)
        self._litellm: Any = None
        self._until_closed = ExitStack()

    def identity(self) -> list[object]:
        # The same request gets another reply if `strict` is lost on the way.
        strict = ["strict arrives"] if is_claude(self.model) else []
        version, endpoint = metadata.version("litellm"), _endpoint_variables(self.model)
        return [version, endpoint, *strict, *changed_defaults(self.model)]

    def profile(self) -> Profile:
        with using_litellm() as litellm:
            return build_profile(litellm, self.model)

    def preview(self, profile: Profile, tools: list[Json]) -> list[Json]:
        request = dry_run(self.model, profile.params, self._prepare_tools(profile, tools))
        entries = _tool_entries(request.body or {})
        if len(entries) != len(tools):
            why = (request.error or "they are not in its request").partition("Traceback")[0]
            raise PreviewError(f"litellm cannot preview these tools: {shorten(why).strip()}")
        return entries

    def open(self, profile: Profile, timeout: float) -> None:
        import httpx

        self._litellm = self._until_closed.enter_context(using_litellm())
        self._connection: Json = {
            "api_base": self.model.api_base,
            "api_key": key_for(self.model, profile.provider),
            "timeout": httpx.Timeout(timeout + 1, connect=CONNECT_TIMEOUT),
        }
        if (profile.endpoint or "").endswith("/responses"):
            add_while_in_use(self._litellm.input_callback, capturing_callback())
        # The first call imports the provider's code, which would count as latency.
        dry_run(self.model, profile.params, [PROBE_TOOL])

    def _prepare_tools(self, profile: Profile, tools: list[Json]) -> list[Json]:
        """Adjust the tools, in place, before litellm gets them."""
        if profile.provider in _MESSAGES_API_PROVIDERS and is_claude(self.model):
            return [
                _for_anthropic(tool) if tool["function"].get("strict") else tool for tool in tools
            ]
        if is_gemini(profile.provider):
            # litellm would inline references itself, but lose a description next to a `$ref`.
            for tool in tools:
                tool["function"]["parameters"] = inline_refs(tool["function"]["parameters"])
        return tools

    async def send(self, outgoing: OutgoingRequest, profile: Profile) -> Reply:
        # Fresh copies, so that nothing litellm does to them reaches a stored trial.
        arguments = json.loads(compact_json(outgoing.params | {"messages": outgoing.messages}))
        if outgoing.tools:
            arguments["tools"] = self._prepare_tools(profile, json.loads(outgoing.tools))
        arguments |= self._connection
        capture = ResponseCapture()
        token = CURRENT_CAPTURE.set(capture)
        try:
            response = await self._litellm.acompletion(
                self.model.model, **arguments, **CALL_OPTIONS, logger_fn=capture
            )
        except Exception as error:
            failure = error
        else:
            return self._read_response(response, capture)
        finally:
            CURRENT_CAPTURE.reset(token)
        # This is outside the `except` so that litellm's error, which may quote a key, is not
        # chained to ours.
        return self._recover_or_raise(failure, capture)

    def _read_response(self, response: Any, capture: ResponseCapture) -> Reply:
        if _is_readable(capture.text) and _FORMAT_TOOL not in capture.text:
            reply = _with_litellm_message(self._errors.read(200, capture.text, {}), response)
        else:
            reply = _litellm_reply(response)
            # For some providers litellm makes an empty reply out of any JSON at all.
            blank = not (reply.text or reply.calls or reply.prompt_tokens)
            if blank and reply.ending == "done" and capture.text:
                raise self._errors.unreadable(capture.text)
        cost = response._hidden_params.get("response_cost")
        # litellm gives 0.0 for some models that it has no price for, and when usage is missing.
        known = isinstance(cost, float) and math.isfinite(cost) and cost > 0
        return replace(reply, cost=cost) if known and reply.prompt_tokens else reply

    def _recover_or_raise(self, error: BaseException, capture: ResponseCapture) -> Reply:
        """Return the reply in a response that litellm failed on, or raise `ProviderError`."""
        import aiohttp
        import httpx

        errors, chain = self._errors, exception_chain(error)
        for cause in chain:
            if isinstance(cause, httpx.HTTPStatusError):
                response, text = cause.response, str(cause)
                with suppress(httpx.ResponseNotRead):
                    text = response.text
                return errors.read(response.status_code, text, response.headers)
        connect_failed = httpx.ConnectTimeout | ConnectionRefusedError
        for cause in chain:
            if isinstance(
                cause,
                connect_failed | aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError,
            ):
                raise errors.unreachable(str(cause) or "timed out")
        for cause in chain:
            if isinstance(cause, httpx.TransportError | aiohttp.ClientError | TimeoutError):
                raise errors.dropped(str(cause) or type(cause).__name__)
        detail = str(error).partition("Traceback (most recent")[0]
        if capture.sent:
            return errors.read(200, capture.text or detail, {})
        is_auth_error = (
            isinstance(error, self._litellm.AuthenticationError) or "credentials" in detail
        )
        message = f"litellm could not make the request: {errors.quote(detail)}"
        raise ProviderError(message, "model" if is_auth_error else "request")

    async def close(self) -> None:
        with self._until_closed:
            if self._litellm is not None:
                await self._close_clients()

    async def _close_clients(self) -> None:
        from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

        # The worker is global: its queue may belong to a loop that another thread runs.
        with suppress(TimeoutError, RuntimeError, ValueError):
            async with asyncio.timeout(5):
                await asyncio.sleep(0)
                await GLOBAL_LOGGING_WORKER.flush()
                await GLOBAL_LOGGING_WORKER.stop()
        await self._litellm.close_litellm_async_clients()
        self._litellm.in_memory_llm_clients_cache.flush_cache()


def _for_anthropic(tool: Json) -> Json:
    """litellm drops `strict` when it translates a tool, but passes on one in Anthropic's form."""
    function = tool.pop("function")
    return tool | {"type": "custom", "input_schema": function.pop("parameters"), **function}


def _tool_entries(body: Json) -> list[Json]:
    """List the tools in a request body. Bedrock nests them, and Gemini groups them."""
    entries: list[Json] = []
    for entry in as_list(body.get("tools") or as_dict(body.get("toolConfig")).get("tools")):
        entries += find([entry], list, "function_declarations", "functionDeclarations") or [entry]
    return entries


def _litellm_reply(response: Any) -> Reply:
    return read_reply(response.model_dump(include={"choices", "usage", "model"}, warnings=False))


def _with_litellm_message(reply: Reply, response: Any) -> Reply:
    """Use litellm's form of the message to pass back, as the next step goes through litellm."""
    if reply.calls:
        with suppress(ProviderError):
            converted = _litellm_reply(response)
            if len(converted.calls) == len(reply.calls):
                return replace(reply, message=converted.message)
    return reply


def _is_readable(text: str) -> bool:
    raw = as_dict(parse_json(text))
    return is_response(raw) or bool(raw.get("error"))


def _endpoint_variables(model: Model) -> dict[str, str]:
    """Return the environment variables that can make litellm use another endpoint for a model."""
    prefix, slash, _ = model.model.partition("/")
    stem = re.split("[_-]", prefix)[0]
    starts = (
        (stem.upper(), *_OTHER_VARIABLE_PREFIXES.get(stem, ()))
        if slash
        else _BARE_NAME_VARIABLE_PREFIXES
    )
    if prefix in ("custom_openai", "text-completion-openai", "aiohttp_openai"):
        starts = ("OPENAI",)
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if value and name.startswith(starts) and _ENDPOINT_VARIABLE.search(name)
    }


def key_for(model: Model, provider: str) -> str | None:
    """Return the key to send, or None to let litellm find it.

    A missing key is a `SetupError`.
    """
    if model.api_base or model.api_key_env:
        return configured_key(model) or _NO_KEY
    if provider.startswith(_KEYLESS_PROVIDERS):
        return None
    usual_variable = f"{provider.upper()}_API_KEY"
    with using_litellm() as litellm:
        key = os.environ.get(usual_variable, "").strip() or litellm.get_llm_provider(model.model)[2]
        if key:
            return str(key).strip()
        check = litellm.validate_environment(model.model)
    missing = [name for name in check["missing_keys"] if name.endswith(("_KEY", "_TOKEN"))]
    # CI systems set a secret that they lack to the empty string, which litellm counts as a key.
    blank = usual_variable in os.environ and not os.environ.get(
        _OTHER_KEY_VARIABLES.get(provider, "")
    )
    if not missing and not blank:
        return None
    if any(name.endswith(("_API_BASE", "_BASE_URL")) for name in _endpoint_variables(model)):
        return _NO_KEY
    raise SetupError(missing_key_message(missing or [usual_variable]))


def exception_chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain
