"""The HTTP transport under every provider: aiohttp for its low cost, with a stopwatch on the wire.

The clock starts when the request is written to its socket, so building the request, waiting for
the event loop and a TLS handshake all stay out of a model's latency.
"""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx2
from yarl import URL

from tui_regress.providers.base import ProviderError

CONNECT_SECONDS = 20


class Stopwatch:
    def __init__(self) -> None:
        self.started = perf_counter()
        _stopwatch.set(self)

    def elapsed_ms(self) -> float:
        return (perf_counter() - self.started) * 1000


_stopwatch: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


class _TimedBody(aiohttp.BytesPayload):
    async def write_with_length(self, writer: Any, content_length: int | None) -> None:
        if stopwatch := _stopwatch.get():
            stopwatch.started = perf_counter()
        await super().write_with_length(writer, content_length)


@contextmanager
def _as_provider_errors(url: URL) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        reason = getattr(error, "os_error", None) or f"no answer in {CONNECT_SECONDS} s"
        if isinstance(reason, ConnectionRefusedError):
            reason = "connection refused"
        raise ProviderError("transient", f"cannot connect to {url.origin()}: {reason}") from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, ConnectionError) as error:
        # Not `str(error)`: some of these quote the URL, and with it any key in its query.
        cause = f"the connection was lost before the reply was complete ({type(error).__name__})"
        raise ProviderError("transient", cause, billed=True) from None


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse):
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        content = self._response.content
        with _as_provider_errors(self._response.url):
            while not content.at_eof():
                yield await content.readany()

    async def aclose(self) -> None:
        self._response.release()


def _proxy_for(origin: URL, proxy: str | None) -> str | None:
    if proxy is None or proxy_bypass(origin.host_port_subcomponent or ""):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


class Connections:
    """A pool for one origin. It adds no header, follows no redirect and keeps no cookie."""

    def __init__(self, url: URL, *, decompress: bool = False):
        origin, proxies = url.origin(), getproxies()
        self._proxy = _proxy_for(origin, proxies.get(origin.scheme) or proxies.get("all"))
        self._tls = httpx2.create_ssl_context() if origin.scheme == "https" else None
        self._decompress = decompress
        self._session: aiohttp.ClientSession | None = None

    def _open_session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls or True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            auto_decompress=self._decompress,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        )

    async def request(
        self, method: str, url: URL, headers: list[tuple[str, str]], content: bytes
    ) -> aiohttp.ClientResponse:
        self._session = self._session or self._open_session()
        return await self._session.request(
            method,
            url,
            headers=headers,
            data=_TimedBody(content) if content else None,
            allow_redirects=False,
            proxy=self._proxy,
        )

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()


class Transport(httpx2.AsyncBaseTransport):
    """Failures are `ProviderError`s that say whether the request may have reached the model."""

    def __init__(self, url: str):
        self._connections = Connections(URL(url))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url, content = URL(str(request.url), encoded=True), await request.aread()
        headers = request.headers.multi_items()
        with _as_provider_errors(url):
            response = await self._connections.request(request.method, url, headers, content)
        return httpx2.Response(
            response.status, headers=response.raw_headers, stream=_Body(response)
        )

    async def aclose(self) -> None:
        await self._connections.close()


def http_client(url: str) -> httpx2.AsyncClient:
    """Redirects are not followed: one could carry a key in a custom header to another host."""
    return httpx2.AsyncClient(transport=Transport(url), timeout=None, trust_env=False)
