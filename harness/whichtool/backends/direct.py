"""`direct/NAME`: one POST to an OpenAI-compatible server, with the tools as they are."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from whichtool.backends.failures import Failures
from whichtool.backends.keys import named_key
from whichtool.backends.profile import Profile
from whichtool.backends.route import Route
from whichtool.backends.transport import CONNECT_TIMEOUT
from whichtool.types.trial import Reply, Request
from whichtool.wire.chat import mapping, parse_json, read_chat
from whichtool.wire.errors import ProviderError
from whichtool.wire.tools import Wire, compact, without_tool_params

_LARGEST_RESPONSE = 32 * 2**20


class DirectTransport:
    def __init__(self, route: Route, profile: Profile, wire: Wire) -> None:
        assert profile.endpoint is not None
        self._url = profile.endpoint
        self._wire = wire
        self._failures = Failures(route.model)
        params = dict(profile.params)
        headers = {name: str(value) for name, value in params.pop("extra_headers", {}).items()}
        if key := named_key(route.model):
            headers["Authorization"] = f"Bearer {key}"
        self._headers = headers | {"Content-Type": "application/json"}
        extra = params.pop("extra_body", {})
        fields = {"model": route.name, **params, **extra}
        self._with_tools = compact(fields)[:-1]
        self._without_tools = compact(without_tool_params(fields))[:-1]
        self._proxy = _proxy_for(self._url)
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def send(self, request: Request) -> Reply:
        head = self._without_tools
        if request.tools:
            head = f'{self._with_tools},"tools":{self._wire.text(request.tools)}'
        try:
            # A redirect could take the key to a host that the user never named.
            async with self._client.post(
                self._url,
                data=f'{head},"messages":{compact(request.messages)}}}'.encode(),
                headers=self._headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                text = await _read(response)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise self._failures.unreachable(str(error)) from None
        except (aiohttp.ClientError, OSError) as error:
            raise self._failures.dropped(str(error) or type(error).__name__) from None
        except ValueError as error:
            detail = self._failures.quote(str(error))
            raise ProviderError(f"{detail}. Check `api_base` and the headers.", "model") from None
        if response.status >= 300:
            return self._failures.http(response.status, text, response.headers)
        body = mapping(parse_json(text))
        if body.get("error"):
            return self._failures.in_body(body, text)
        if not body.get("choices"):
            raise self._failures.unreadable(text)
        return read_chat(body)

    async def close(self) -> None:
        await self._client.close()


async def _read(response: aiohttp.ClientResponse) -> str:
    data = bytearray()
    while chunk := await response.content.readany():
        data += chunk
        if len(data) > _LARGEST_RESPONSE:
            raise ProviderError(f"the response is over {_LARGEST_RESPONSE // 2**20} MB")
    return data.decode("utf-8-sig", "replace")


def _proxy_for(url: str) -> str | None:
    """aiohttp's own `trust_env` would also send passwords from .netrc, and costs a thread hop."""
    parts = urlsplit(url)
    if parts.hostname in ("localhost", "127.0.0.1", "::1") or proxy_bypass(parts.netloc):
        return None
    return getproxies().get(parts.scheme)
