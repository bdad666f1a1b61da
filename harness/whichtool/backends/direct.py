"""`direct/NAME`: one POST to an OpenAI-compatible server, with the tools as they are."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from whichtool.backends.base import (
    CONNECT_TIMEOUT,
    MAX_TOKENS,
    Backend,
    OutgoingRequest,
    Profile,
    changed_defaults,
    default_notices,
    with_defaults,
)
from whichtool.backends.failures import ErrorClassifier
from whichtool.backends.keys import configured_key
from whichtool.backends.validation import unknown_params
from whichtool.types.base import Json
from whichtool.types.settings import Model
from whichtool.types.trial import Reply
from whichtool.variants.provider_rules import is_gemini_3_or_later
from whichtool.wire.errors import ProviderError
from whichtool.wire.tools import compact_json

if TYPE_CHECKING:
    import aiohttp

_MAX_RESPONSE_BYTES = 32 * 2**20
# Google's documented placeholder for a call that Gemini did not make itself.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class DirectBackend(Backend):
    def __init__(self, model: Model) -> None:
        self.model = model
        url = urlsplit(model.api_base or "")
        path = url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = url._replace(path=path).geturl()
        self._errors = ErrorClassifier(model)
        self._client: aiohttp.ClientSession | None = None

    def identity(self) -> list[object]:
        return changed_defaults(self.model)

    def profile(self) -> Profile:
        params = with_defaults(self.model, MAX_TOKENS)
        notes = default_notices(self.model) + unknown_params(params)
        return Profile(provider="direct", params=params, endpoint=self._url, notes=notes)

    def open(self, profile: Profile, timeout: float) -> None:
        headers = profile.params.get("extra_headers", {})
        self._headers = {name: str(value) for name, value in headers.items()}
        if key := configured_key(self.model):
            self._headers["Authorization"] = f"Bearer {key}"
        self._headers["Content-Type"] = "application/json"
        self._proxy = _proxy_for(self._url)
        import aiohttp  # noqa: F401  (imported now so that it does not count as latency)

    async def send(self, outgoing: OutgoingRequest, profile: Profile) -> Reply:
        import aiohttp

        self._client = self._client or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        fields = {"model": self.model.model.partition("/")[2], **outgoing.params}
        fields.pop("extra_headers", None)
        fields |= fields.pop("extra_body", {})
        messages = outgoing.messages
        if is_gemini_3_or_later(self.model):
            messages = [_with_thought_signature(message) for message in messages]
        # The tools are already JSON text, so the body is joined as text.
        head = compact_json(fields)[:-1]
        tools = f',"tools":{outgoing.tools}' if outgoing.tools else ""
        try:
            # A redirect could take the key to a host that the user never named.
            async with self._client.post(
                self._url,
                data=f'{head}{tools},"messages":{compact_json(messages)}}}'.encode(),
                headers=self._headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                text = await _read_body(response)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise self._errors.unreachable(str(error)) from None
        except (aiohttp.ClientError, OSError) as error:
            raise self._errors.dropped(str(error) or type(error).__name__) from None
        except ValueError as error:
            detail = self._errors.quote(str(error))
            raise ProviderError(f"{detail}. Check `api_base` and the headers.", "model") from None
        return self._errors.read(response.status, text, response.headers)

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()


def _with_thought_signature(message: Json) -> Json:
    """Gemini 3 rejects an earlier turn whose first call has no signature."""
    if not message.get("tool_calls"):
        return message
    first, *rest = message["tool_calls"]
    # A gateway returns the real signature under a key of its own.
    if "provider_specific_fields" in first or "reasoning_details" in message:
        return message
    return message | {"tool_calls": [{"extra_content": _NO_SIGNATURE} | first, *rest]}


async def _read_body(response: "aiohttp.ClientResponse") -> str:
    data = bytearray()
    while chunk := await response.content.readany():
        data += chunk
        if len(data) > _MAX_RESPONSE_BYTES:
            raise ProviderError(f"the response is over {_MAX_RESPONSE_BYTES // 2**20} MB")
    return data.decode("utf-8-sig", "replace")


def _proxy_for(url: str) -> str | None:
    """Return the proxy that the environment sets for a URL.

    aiohttp's `trust_env` would do this, but it also sends passwords from .netrc, and it switches
    threads for each request.
    """
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    if parts.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(parts.netloc):
        return None
    return getproxies().get(parts.scheme)
