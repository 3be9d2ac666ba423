"""The transport under every HTTP client: aiohttp for its low cost, with a stopwatch on the wire.

The clock starts when the request is written to its socket and stops when the reply's last byte is
read from it, so building the request, a TLS handshake and parsing stay out of a model's latency.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import lru_cache
from typing import Any

import aiohttp
import httpx2
from yarl import URL

from tui_regress.providers.base import CONNECT_SECONDS
from tui_regress.providers.faults import cannot_connect, connection_lost, tunnel_refused
from tui_regress.providers.proxies import OutboundProxy, proxy_for
from tui_regress.providers.stopwatch import current_stopwatch

MAX_HEADER_BYTES = 2**17
"""aiohttp's own limit of 8 kB is less than some gateways send."""


class _TimedBody(aiohttp.BytesPayload):
    async def write_with_length(self, writer: Any, content_length: int | None) -> None:
        if stopwatch := current_stopwatch.get():
            stopwatch.restart()
        await super().write_with_length(writer, content_length)


@contextmanager
def _as_provider_errors(url: URL, proxy: OutboundProxy | None) -> Iterator[None]:
    try:
        yield
    except aiohttp.ClientHttpProxyError as error:
        raise tunnel_refused(str(url.origin()), error.status, proxy) from None
    except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
        reason = getattr(error, "os_error", None) or f"no answer in {CONNECT_SECONDS} s"
        if isinstance(reason, ConnectionRefusedError):
            reason = "connection refused"
        raise cannot_connect(str(url.origin()), reason, proxy) from None
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, ConnectionError) as error:
        raise connection_lost(error, proxy) from None


class Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, proxy: OutboundProxy | None):
        self._response, self._proxy = response, proxy
        self.is_encoded = "content-encoding" in response.headers

    async def __aiter__(self) -> AsyncIterator[bytes]:
        content = self._response.content
        with _as_provider_errors(self._response.url, self._proxy):
            while not content.at_eof():
                yield await content.readany()

    async def aclose(self) -> None:
        self._response.release()


class Connections:
    """A pool for one origin. It adds no header, follows no redirect and keeps no cookie."""

    def __init__(self, url: URL, *, decompress: bool = False):
        self.proxy = proxy_for(str(url))
        secure = url.scheme == "https" or (self.proxy and self.proxy.url.startswith("https"))
        self._tls = httpx2.create_ssl_context() if secure else None
        self._decompress = decompress
        self._session: aiohttp.ClientSession | None = None
        self._parsing = asyncio.Lock()

    def _open_session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=self._tls or True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            auto_decompress=self._decompress,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        )

    async def request(
        self, method: str, url: URL, headers: list[tuple[str, str]], content: bytes
    ) -> aiohttp.ClientResponse:
        self._session = self._session or self._open_session()
        response = await self._session.request(
            method,
            url,
            headers=headers,
            data=_TimedBody(content) if content else None,
            allow_redirects=False,
            proxy=self.proxy.url if self.proxy else None,
        )
        if stopwatch := current_stopwatch.get():
            response.content.on_eof(stopwatch.stop)
            if response.content.is_eof():
                # Replies come in bursts. Parsing one per pass of the event loop lets those that
                # arrive meanwhile stop their clocks.
                async with self._parsing:
                    await asyncio.sleep(0)
        return response

    async def exchange(
        self, method: str, url: str, headers: list[tuple[bytes, bytes]], content: bytes
    ) -> aiohttp.ClientResponse:
        """As `request`, for what an HTTP client has built, and failing with a `ProviderError`."""
        parsed = _parsed(url)
        decoded = [(name.decode(), value.decode()) for name, value in headers]
        with _as_provider_errors(parsed, self.proxy):
            return await self.request(method, parsed, decoded, content)

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()


class HttpClient(httpx2.AsyncClient):
    """For the SDKs. Failures are `ProviderError`s that say whether the model may have been reached.

    Redirects are not followed: one could carry a key in a custom header to another host.
    """

    def __init__(self, url: str):
        super().__init__(transport=httpx2.AsyncBaseTransport(), timeout=None, trust_env=False)
        self._connections = Connections(URL(url))
        self._built: dict[tuple[str, ...], httpx2.Request] = {}

    def build_request(self, method: str, url: Any, **options: Any) -> httpx2.Request:
        """From one call to the next only the body differs, so the rest is built once."""
        content = options.get("content")
        if not isinstance(content, bytes):
            return super().build_request(method, url, **options)
        headers = options["headers"]
        pairs = headers.raw if isinstance(headers, httpx2.Headers) else headers
        key = (method, str(url), str(options.get("params")), str(pairs))
        if (first := self._built.get(key)) is None:
            first = super().build_request(method, url, **options | {"content": None})
            first.headers.pop("content-length", None)
            self._built = {key: first}
        body = httpx2.ByteStream(content)
        return httpx2.Request(method, first.url, headers=first.headers, stream=body)

    async def send(
        self, request: httpx2.Request, *, stream: bool = False, **_: Any
    ) -> httpx2.Response:
        sent = await self._connections.exchange(
            request.method, str(request.url), request.headers.raw, await request.aread()
        )
        body = Body(sent, self._connections.proxy)
        response = httpx2.Response(
            sent.status, headers=sent.raw_headers, stream=body, request=request
        )
        if not stream:
            await response.aread()
        return response

    async def aclose(self) -> None:
        await self._connections.close()


@lru_cache(maxsize=64)
def _parsed(url: str) -> URL:
    return URL(url, encoded=True)


@asynccontextmanager
async def streamed(method: Any, **arguments: Any) -> AsyncIterator[AsyncIterator[bytes]]:
    """Call an SDK client's `get` or `post`, and give the body of its response as it arrives."""
    response: httpx2.Response = await method(cast_to=httpx2.Response, stream=True, **arguments)
    try:
        # Past httpx's layers of decoders and buffers, unless there is something to decode.
        if isinstance(response.stream, Body) and not response.stream.is_encoded:
            yield aiter(response.stream)
        else:
            yield response.aiter_bytes()
    finally:
        await response.aclose()
