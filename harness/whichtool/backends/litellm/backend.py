"""Hosted providers, through litellm.

litellm's replies lose detail, and its exception classes are guesses from the text of an error. So
what is read is the HTTP response or the socket error that lies behind them, wherever it is known.
"""

import asyncio
import json
import math
import os
import re
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from typing import Any

from whichtool.backends.base import CONNECT_TIMEOUT, Backend, NoPreview, Outgoing, Profile
from whichtool.backends.failures import Failures
from whichtool.backends.keys import missing_key, named_key
from whichtool.backends.litellm import setup
from whichtool.backends.litellm.profile import profile_of
from whichtool.backends.litellm.setup import Exchange, dry_run, load_litellm
from whichtool.backends.schema_changes import inlined, is_gemini
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.util.errors import SetupError
from whichtool.util.text import shorten
from whichtool.wire.errors import ProviderError
from whichtool.wire.replies import is_response, read_reply
from whichtool.wire.tools import PROBE, compact
from whichtool.wire.untyped import find, mapping, parse_json, sequence

# Given no key, litellm sends the provider's own from the environment to any `api_base`.
_NO_KEY = "no-key"
# These also sign in by profiles, roles and tokens, which litellm's check knows nothing of.
_AMBIENT_SIGN_IN = ("azure", "bedrock", "sagemaker", "vertex", "watsonx", "databricks", "ollama")
_SECOND_NAMES = {"gemini": "GOOGLE_API_KEY", "anthropic": "ANTHROPIC_AUTH_TOKEN"}
_ENDPOINT_VARIABLE = re.compile(
    r"_(API_BASE|BASE_URL|URL|ENDPOINT|HOST|API_VERSION|REGION|REGION_NAME|LOCATION|PROJECT"
    r"|PROJECT_ID|ACCOUNT_ID)$"
)
_OTHER_PREFIXES = {
    "bedrock": ("AWS",),
    "sagemaker": ("AWS",),
    "hosted": ("HOSTED_VLLM",),
    "huggingface": ("HF",),
    "watsonx": ("WX", "WML"),
}
_BARE_NAME_PREFIXES = ("OPENAI", "ANTHROPIC", "GEMINI", "VERTEX", "AWS_BEDROCK", "COHERE")
# litellm's stand-in for `response_format`, whose arguments it turns back into text.
_FORMAT_TOOL = "json_tool_call"


class LitellmBackend(Backend):
    translates = True

    def __init__(self, model: Model) -> None:
        self.model = model
        self._failures = Failures(model)
        self._litellm: Any = None

    def identity(self) -> list[object]:
        return [metadata.version("litellm"), _endpoint_variables(self.model)]

    def profile(self) -> Profile:
        return profile_of(self.model)

    def preview(self, profile: Profile, tools: list[Json]) -> list[Json]:
        request = dry_run(self.model, profile.params, self._handed_over(profile, tools))
        body = request.body or {}
        entries = [
            tool
            for entry in sequence(body.get("tools") or mapping(body.get("toolConfig")).get("tools"))
            for tool in find([entry], list, "function_declarations", "functionDeclarations")
            or [entry]
        ]
        if len(entries) != len(tools):
            why = (request.error or "they are not in its request").partition("Traceback")[0]
            raise NoPreview(f"litellm cannot preview these tools: {shorten(why).strip()}")
        return entries

    def open(self, profile: Profile, timeout: float) -> None:
        import httpx

        self._connection: Json = {
            "api_base": self.model.api_base,
            "api_key": key_for(self.model, profile.provider),
            "timeout": httpx.Timeout(timeout + 1, connect=CONNECT_TIMEOUT),
        }
        self._litellm = load_litellm()
        if (profile.endpoint or "").endswith("/responses"):
            setup.overhear_responses_api()
        # The first call imports the provider's code, which would count as latency.
        dry_run(self.model, profile.params, [PROBE])

    def _handed_over(self, profile: Profile, tools: list[Json]) -> list[Json]:
        """Inlining for Gemini, litellm would lose a description beside a `$ref`."""
        for tool in tools if is_gemini(profile.provider) else ():
            tool["function"]["parameters"] = inlined(tool["function"]["parameters"])
        return tools

    async def send(self, outgoing: Outgoing, profile: Profile) -> Reply:
        # Fresh copies, so that nothing litellm does to them reaches a stored trial.
        arguments = json.loads(compact(outgoing.params | {"messages": outgoing.messages}))
        if outgoing.tools:
            arguments["tools"] = self._handed_over(profile, json.loads(outgoing.tools))
        arguments |= self._connection
        exchange = Exchange()
        token = setup.CURRENT.set(exchange)
        try:
            response = await self._litellm.acompletion(
                self.model.model, **arguments, max_retries=0, num_retries=0, logger_fn=exchange
            )
        except Exception as error:
            failure = error
        else:
            return self._read(response, exchange)
        finally:
            setup.CURRENT.reset(token)
        # Outside the handler, so that litellm's error, which may quote a key, is not chained.
        return self._explain(failure, exchange)

    def _read(self, response: Any, exchange: Exchange) -> Reply:
        def litellms() -> Reply:
            fields = {"choices", "usage", "model"}
            return read_reply(response.model_dump(include=fields, warnings=False))

        if _is_readable(exchange.text) and _FORMAT_TOOL not in exchange.text:
            reply = self._failures.read(200, exchange.text, {})
            if reply.calls:
                # The next step goes through litellm too, so it takes litellm's form of this one.
                with suppress(ProviderError):
                    if len((own := litellms()).calls) == len(reply.calls):
                        reply = replace(reply, message=own.message)
        else:
            reply = litellms()
            # On some routes litellm makes an empty reply out of any JSON at all.
            blank = not (reply.text or reply.calls or reply.prompt_tokens)
            if blank and reply.ending == "done" and exchange.text:
                raise self._failures.unreadable(exchange.text)
        cost = response._hidden_params.get("response_cost")
        # litellm gives 0.0 for some models that it has no price for, and when usage is missing.
        known = isinstance(cost, float) and math.isfinite(cost) and cost > 0
        return replace(reply, cost=cost) if known and reply.prompt_tokens else reply

    def _explain(self, error: BaseException, exchange: Exchange) -> Reply:
        import aiohttp
        import httpx

        failures, chain = self._failures, causes_of(error)
        for cause in chain:
            if isinstance(cause, httpx.HTTPStatusError):
                response, text = cause.response, str(cause)
                with suppress(httpx.ResponseNotRead):
                    text = response.text
                return failures.read(response.status_code, text, response.headers)
        unheard = httpx.ConnectTimeout | ConnectionRefusedError
        for cause in chain:
            if isinstance(
                cause, unheard | aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError
            ):
                raise failures.unreachable(str(cause) or "timed out")
        for cause in chain:
            if isinstance(cause, httpx.TransportError | aiohttp.ClientError | TimeoutError):
                raise failures.dropped(str(cause) or type(cause).__name__)
        said = str(error).partition("Traceback (most recent")[0]
        if exchange.sent:
            return failures.read(200, exchange.text or said, {})
        signing_in = isinstance(error, self._litellm.AuthenticationError) or "credentials" in said
        message = f"litellm could not make the request: {failures.quote(said)}"
        raise ProviderError(message, "model" if signing_in else "request")

    async def close(self) -> None:
        if self._litellm is None:
            return
        from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

        # The worker is global: its queue may belong to a loop that another thread runs.
        with suppress(TimeoutError, RuntimeError, ValueError):
            async with asyncio.timeout(5):
                await asyncio.sleep(0)
                await GLOBAL_LOGGING_WORKER.flush()
                await GLOBAL_LOGGING_WORKER.stop()
        await self._litellm.close_litellm_async_clients()
        self._litellm.in_memory_llm_clients_cache.flush_cache()


def _is_readable(text: str) -> bool:
    raw = mapping(parse_json(text))
    return is_response(raw) or bool(raw.get("error"))


def _endpoint_variables(model: Model) -> dict[str, str]:
    """The environment variables by which litellm may send this model's requests elsewhere."""
    prefix, slash, _ = model.model.partition("/")
    stem = re.split("[_-]", prefix)[0]
    starts = (stem.upper(), *_OTHER_PREFIXES.get(stem, ())) if slash else _BARE_NAME_PREFIXES
    if prefix in ("custom_openai", "text-completion-openai", "aiohttp_openai"):
        starts = ("OPENAI",)
    return {
        name: value
        for name, value in sorted(os.environ.items())
        if value and name.startswith(starts) and _ENDPOINT_VARIABLE.search(name)
    }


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
    if any(name.endswith(("_API_BASE", "_BASE_URL")) for name in _endpoint_variables(model)):
        return _NO_KEY
    raise SetupError(missing_key(missing or [usual]))


def causes_of(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return chain
