"""One attempt through litellm, for hosted providers and for models inside this process.

litellm's exception classes and statuses are guesses from the text of an error, so failures are
judged by the HTTP response or the socket error that lies behind them.
"""

import asyncio
import json
import math
import os
from contextlib import suppress
from dataclasses import replace
from typing import Any

import aiohttp
import httpx

from whichtool.backends.failures import Failures
from whichtool.backends.keys import missing_key, named_key
from whichtool.backends.litellm.exchange import CURRENT, Exchange, overhear_responses_api
from whichtool.backends.litellm.schema_changes import handed_over
from whichtool.backends.litellm.setup import dry_run, load_litellm
from whichtool.backends.profile import PROBE, Profile
from whichtool.backends.route import Route, endpoint_variables
from whichtool.backends.transport import CONNECT_TIMEOUT
from whichtool.errors import SetupError
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.types.trial import Reply, Request
from whichtool.wire.chat import first, gave_up, mapping, parse_json, read_chat
from whichtool.wire.errors import ProviderError
from whichtool.wire.native import native_reason, recover, restore
from whichtool.wire.tools import Wire, compact, without_tool_params

# Given no key, litellm sends the provider's own from the environment to any `api_base`.
_NO_KEY = "no-key"
# These also sign in by profiles, roles and tokens, which litellm's check knows nothing of.
_AMBIENT_SIGN_IN = ("azure", "bedrock", "sagemaker", "vertex", "watsonx", "databricks", "ollama")
_SECOND_NAMES = {"gemini": "GOOGLE_API_KEY", "anthropic": "ANTHROPIC_AUTH_TOKEN"}
_NOTHING_LISTENS = (
    httpx.ConnectTimeout,
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    ConnectionRefusedError,
)


class LitellmTransport:
    """Making one blocks for seconds."""

    def __init__(self, route: Route, profile: Profile, wire: Wire, timeout: float) -> None:
        self._litellm = load_litellm()
        self._route, self._profile, self._wire = route, profile, wire
        self._failures = Failures(route.model)
        self._fixed: Json = {"model": route.model.model, "max_retries": 0, "num_retries": 0}
        if route.plugin is not None:
            self._register(route.model.model.partition("/")[0], route.plugin.handler())
            self._fixed["timeout"] = timeout
            return
        self._fixed |= {
            "api_base": route.model.api_base,
            "api_key": key_for(route.model, profile.provider),
            "timeout": httpx.Timeout(timeout + 1, connect=CONNECT_TIMEOUT),
        }
        if (profile.endpoint or "").endswith("/responses"):
            overhear_responses_api()
        # The first call imports the provider's code, which would count as latency.
        dry_run(route.model, profile.params, [PROBE])

    def _register(self, prefix: str, handler: object) -> None:
        entries = self._litellm.custom_provider_map
        entries[:] = [entry for entry in entries if entry["provider"] != prefix]
        entries.append({"provider": prefix, "custom_handler": handler})
        self._litellm.utils.custom_llm_setup()

    def _arguments(self, request: Request) -> Json:
        """Fresh copies, so that nothing litellm does to them reaches a stored trial."""
        params = self._profile.params
        if request.tools:
            tools = json.loads(self._wire.text(request.tools))
            params = params | {"tools": [self._adapted(tool) for tool in tools]}
        else:
            params = without_tool_params(params)
        return {**params, **self._fixed, "messages": json.loads(compact(request.messages))}

    def _adapted(self, tool: Json) -> Json:
        function = tool["function"]
        function["parameters"] = handed_over(function["parameters"], self._profile.provider)
        if self._route.plugin is not None:
            del function["strict"]
        return tool

    async def send(self, request: Request) -> Reply:
        exchange = Exchange()
        arguments = self._arguments(request)
        token = CURRENT.set(exchange)
        try:
            response = await self._litellm.acompletion(**arguments, logger_fn=exchange)
        except Exception as error:
            failure = error
        else:
            return self._read(response, exchange)
        finally:
            CURRENT.reset(token)
        # Outside the handler, so that litellm's error, which may quote a key, is not chained.
        return self._explain(failure, exchange)

    def _read(self, response: Any, exchange: Exchange) -> Reply:
        raw = mapping(parse_json(exchange.text))
        if raw.get("error"):
            return self._failures.in_body(raw, exchange.text)
        if gave_up(first(raw.get("choices"))):
            return read_chat(raw)
        body = response.model_dump(include={"choices", "usage", "model"}, warnings=False)
        if self._route.plugin is None:
            restore(body, raw)
        reply = read_chat(body, native_reason(raw))
        # On some routes litellm makes an empty reply out of any JSON at all.
        blank = not (reply.text or reply.calls or reply.prompt_tokens) and reply.ending == "done"
        if blank and exchange.text and not (raw.get("choices") or native_reason(raw)):
            raise self._failures.unreadable(exchange.text)
        cost = response._hidden_params.get("response_cost")
        # litellm gives 0.0 for some models that it has no price for, and when usage is missing.
        known = isinstance(cost, float) and math.isfinite(cost) and cost > 0
        return replace(reply, cost=cost) if known and reply.prompt_tokens else reply

    def _explain(self, error: BaseException, exchange: Exchange) -> Reply:
        failures, chain = self._failures, _causes(error)
        if self._route.plugin is not None:
            own = (e for e in chain if type(e).__name__ == "CustomLLMError")
            raise ProviderError(failures.quote(str(next(own, chain[-1]))))
        for cause in chain:
            if isinstance(cause, httpx.HTTPStatusError):
                response = cause.response
                return failures.http(response.status_code, _body(cause), response.headers)
        for cause in chain:
            if isinstance(cause, _NOTHING_LISTENS):
                raise failures.unreachable(str(cause) or "timed out")
        for cause in chain:
            if isinstance(cause, httpx.TransportError | aiohttp.ClientError | TimeoutError):
                raise failures.dropped(str(cause) or type(cause).__name__)
        raw = mapping(parse_json(exchange.text))
        if raw.get("error"):
            return failures.in_body(raw, exchange.text)
        if reply := recover(raw):
            return reply
        said = str(error).partition("Traceback (most recent")[0]
        if exchange.sent:
            raise failures.unreadable(exchange.text or said)
        signing_in = isinstance(error, self._litellm.AuthenticationError) or "credentials" in said
        message = f"litellm could not make the request: {failures.quote(said)}"
        raise ProviderError(message, "model" if signing_in else "request")

    async def close(self) -> None:
        from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

        # The worker is global: its queue may belong to a loop that another thread runs.
        with suppress(TimeoutError, RuntimeError, ValueError):
            async with asyncio.timeout(5):
                await asyncio.sleep(0)
                await GLOBAL_LOGGING_WORKER.flush()
                await GLOBAL_LOGGING_WORKER.stop()
        await self._litellm.close_litellm_async_clients()
        self._litellm.in_memory_llm_clients_cache.flush_cache()


def key_for(model: Model, provider: str) -> str | None:
    """The key to send, or None to leave it to litellm. `SetupError` if it is missing."""
    if model.api_base or model.api_key_env:
        return named_key(model) or _NO_KEY
    if provider.startswith(_AMBIENT_SIGN_IN):
        return None
    litellm, usual = load_litellm(), f"{provider.upper()}_API_KEY"
    if key := os.environ.get(usual, "").strip() or litellm.get_llm_provider(model.model)[2]:
        return str(key).strip()
    check = litellm.validate_environment(model.model)
    missing = [name for name in check["missing_keys"] if name.endswith(("_KEY", "_TOKEN"))]
    # CI systems set a secret that they lack to the empty string, which litellm counts as a key.
    blank = usual in os.environ and not os.environ.get(_SECOND_NAMES.get(provider, ""))
    if not missing and not blank:
        return None
    if any(name.endswith(("_API_BASE", "_BASE_URL")) for name in endpoint_variables(model)):
        return _NO_KEY
    raise SetupError(missing_key(missing or [usual]))


def _causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain


def _body(error: httpx.HTTPStatusError) -> str:
    try:
        return error.response.text
    except httpx.ResponseNotRead:
        return str(error)
