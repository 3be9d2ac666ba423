"""The HTTP client for a user's own app, on the transport whose clock runs on the wire."""

from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx
from yarl import URL

from tui_regress.providers.endpoint import Endpoint
from tui_regress.providers.transport import Body, Connections


class _AppBody(Body, httpx.AsyncByteStream):
    """httpx takes only streams of its own type."""


class _AppTransport(httpx.AsyncBaseTransport):
    def __init__(self, url: str):
        self._connections = Connections(URL(url))

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        sent = await self._connections.exchange(
            request.method, str(request.url), request.headers.raw, request.content
        )
        body = _AppBody(sent, self._connections.proxy)
        return httpx.Response(sent.status, headers=sent.raw_headers, stream=body)

    async def aclose(self) -> None:
        await self._connections.close()


def app_client(target: Endpoint) -> httpx.AsyncClient:
    """It keeps no cookie, since a session would carry one case's history into the next."""
    headers = httpx.Headers({"content-type": "application/json"})
    if target.key:
        headers["authorization"] = f"Bearer {target.key}"
    headers.update(target.headers)
    return httpx.AsyncClient(
        headers=headers,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
        transport=_AppTransport(target.url),
        trust_env=False,
    )
