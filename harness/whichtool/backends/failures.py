"""Classifying a failed HTTP request: whose failure it is, and whether a retry can succeed."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from whichtool.backends.keys import Scrubber
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.util.text import printable, shorten
from whichtool.wire.errors import ErrorKind, ProviderError, error_fields, reply_in_error
from whichtool.wire.replies import is_response, read_reply
from whichtool.wire.untyped import as_dict, parse_json

_MAX_RETRY_AFTER = 120.0
"""A server that asks for a longer pause has a quota that will not reset during this run."""

_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_BAD_KEY = _any_of("API_KEY_INVALID", "(invalid|incorrect) (x-)?api.key", "api key (not valid|exp)")
# "exceeded your current quota" is not listed, because Gemini also says it of a per-minute limit.
_NO_CREDIT = _any_of(
    "insufficient_quota",
    "credit balance is too low",
    "billing_hard_limit",
    "budget_exceeded",
    "enforced_spend_limit",
    "(exceeded|reached) .{0,30}spend(ing)? (limit|cap)",
    "specified (workspace )?API usage limits",
    "credits are depleted",
    "insufficient (balance|credits)",
    r"quotaId\W+\w*PerDay",
    "free-models-per-day",
)
_NO_MODEL = _any_of(
    "model_not_found",
    "model_decommissioned",
    "(invalid|unknown|no such) model",
    "not a valid model",
    r"model\b.{0,100}(not found|does not exist)",
)
_NO_TOOLS = _any_of(
    "does not support tools", "enable-auto-tool-choice", "requires --jinja", "support tool use"
)
_BAD_PARAM = re.compile(
    r"(?:unsupported (?:parameter|value)|unknown parameter|unrecognized request argument"
    r"(?: supplied)?)\W+(\w+)(?![\w\[])|\b(temperature)\W+(?:is deprecated|is not supported)",
    re.IGNORECASE,
)
_NEEDS_RESPONSES = _any_of(
    r"(use|only supported in( the)?) /?v1/responses", "use the responses api"
)
PROMPT_TOO_LONG = _any_of(
    "context.(length|window|size|limit)", "prompt is too long", "max_model_len", "`inputs` tokens"
)
OVER_TOKEN_RATE = re.compile(r"too large.{0,300}?Limit:? (\d{1,9}), Requested:? (\d{1,9})", re.I)
"""One request, with its `max_tokens`, exceeds the account's limit of tokens per minute."""


class ErrorClassifier:
    """Turns one model's failures into `ProviderError`s that suggest a fix and hold no API key."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._scrubber = Scrubber(model)

    def quote(self, text: str) -> str:
        """Prepare a server's text for display.

        Keys are removed before the text is shortened, or the start of one could remain.
        """
        return shorten(printable(" ".join(self._scrubber.error(text)[:5000].split())), 400)

    def unreachable(self, detail: str) -> ProviderError:
        place = self._model.api_base or "the provider"
        fix = "that the server is running, and its URL" if self._model.api_base else "the network"
        message = f"cannot connect to {place}: {self.quote(detail)}. Check {fix}."
        return ProviderError(message, "unreachable")

    def dropped(self, detail: str) -> ProviderError:
        return ProviderError(f"the connection broke: {self.quote(detail)}", "transient")

    def unreadable(self, text: str) -> ProviderError:
        quoted = self.quote(text) or "(empty)"
        return ProviderError(f"the server's response is not a model reply: {quoted}", "transient")

    def read(self, status: int, text: str, headers: Mapping[str, str]) -> Reply:
        """Return the reply in a response. Raises `ProviderError` if there is none.

        An error that the model caused, such as a malformed call, counts as a reply.
        """
        body = parse_json(text)
        if status < 300 and not as_dict(body).get("error"):
            if not is_response(as_dict(body)):
                raise self.unreadable(text)
            return read_reply(body)
        error = error_fields(body)
        server_message = error["message"] or text
        if reply := reply_in_error(error | {"message": self._scrubber.error(server_message)}):
            return reply
        if status < 300:
            # Gateways report errors under HTTP 200, often with the true status as `code`.
            code = error.get("code")
            status = code if isinstance(code, int) and 400 <= code < 600 else 200
        wait = _retry_after(headers, text)
        kind, fix = self._classify(status, text[:20_000], wait)
        message = f"HTTP {status}: {self.quote(server_message) or '(no message)'}"
        message = f"{message.rstrip('.')}. {fix}" if fix else message
        rejection = server_message[:5000] if kind in ("request", "params") else ""
        raise ProviderError(message, kind, wait, rejection, status=status)

    def _classify(self, status: int, text: str, wait: float | None) -> tuple[ErrorKind, str]:
        """Return the kind of an error, and the fix to suggest, which may be empty."""
        return (
            self._classify_by_text(status, text)
            or _classify_retryable(status, text, wait)
            or self._classify_rejection(status, text)
        )

    def _classify_by_text(self, status: int, text: str) -> tuple[ErrorKind, str] | None:
        """Recognise the errors that no retry fixes, even if the status is 429 or 500."""
        if status == 402 or _NO_CREDIT.search(text):
            fix = (
                "The quota or credit is used up. Raise the quota or add credit, then continue "
                "with --resume."
            )
            return "model", fix
        if OVER_TOKEN_RATE.search(text):
            return "request", "Offer fewer tools, lower `max_tokens`, or raise the account's limit."
        if _NEEDS_RESPONSES.search(text):
            name = self._model.model.partition("/")[2] or self._model.model
            return "params", f"To use the Responses API, name the model openai/responses/{name}."
        if _NO_TOOLS.search(text):
            return "model", "Turn on tool calling in the server, or choose a model that has it."
        return None

    def _classify_rejection(self, status: int, text: str) -> tuple[ErrorKind, str]:
        if status == 403 and re.search("flagged|moderation", text):
            return "request", ""
        if status in (401, 403) or _BAD_KEY.search(text):
            return "model", self._key_fix()
        if status in (404, 405, 501) or status < 400 or _NO_MODEL.search(text):
            url = (
                ", and `api_base` (for most servers it ends in /v1)" if self._model.api_base else ""
            )
            return "model", f"Check the model's name{url}."
        if PROMPT_TOO_LONG.search(text):
            return "request", "Offer fewer tools, or lower `max_tokens` in the model's `params`."
        if match := _BAD_PARAM.search(text):
            name = match[1] or match[2]
            return "params", f"To leave it out, give the model `params: {{{name}: null}}`."
        return "request", ""

    def _key_fix(self) -> str:
        if self._model.api_key_env:
            return f"Check the key in {self._model.api_key_env}."
        if self._model.api_base:
            return (
                "No API key is sent to a custom endpoint by default. Pass --api-key-env with the "
                "name of the variable that holds the key."
            )
        return "Check the provider's API key in the environment or .env, and its access rights."


def _classify_retryable(status: int, text: str, wait: float | None) -> tuple[ErrorKind, str] | None:
    retryable = status in (200, 408, 409, 425, 429) or (status >= 500 and status != 501)
    if not retryable:
        return None
    if wait is not None and wait > _MAX_RETRY_AFTER:
        return "model", (
            f"The server asks for a pause of {wait:.0f} s. Wait that long, then continue with "
            "--resume."
        )
    if status == 429:
        return "throttled", "If this keeps happening, lower --concurrency or set --rpm."
    overloaded = status in (503, 529) or "overloaded" in text.lower()
    return "throttled" if overloaded else "transient", ""


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    """Return how many seconds the server asks us to wait.

    `headers` must be case-insensitive. Gemini, Groq and OpenAI also put the delay in the body.
    """
    if (millis := _parse_delay(headers.get("retry-after-ms"))) is not None:
        return millis / 1000
    if value := headers.get("retry-after"):
        if (seconds := _parse_delay(value)) is not None:
            return seconds
        try:
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
        except (ValueError, OverflowError):
            return None
    match = re.search(
        r'(?:"retryDelay":\s*"|try again in )((?:\d{1,9}(?:\.\d+)?(?:ms|[hms]))+)\b', text
    )
    parts = re.findall(r"([\d.]+)([a-z]+)", match[1]) if match else []
    return sum(float(count) * _SECONDS_PER_UNIT[unit] for count, unit in parts) if parts else None


def _parse_delay(text: str | None) -> float | None:
    try:
        value = float(text or "")
    except ValueError:
        return None
    return value if math.isfinite(value) and value >= 0 else None
