"""The server between an app and its baseline. It passes bytes on, and only then offers a copy."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from urllib.parse import unquote, urlencode

import aiohttp
from aiohttp import web
from yarl import URL

from tui_regress.errors import UserError
from tui_regress.exposure import TOKEN_HEADER, Exposure
from tui_regress.files.limits import raise_open_file_limit
from tui_regress.providers.endpoint import PLATFORMS, api_url
from tui_regress.providers.stopwatch import Stopwatch
from tui_regress.providers.transport import MAX_HEADER_BYTES, Connections
from tui_regress.shadow.link import Observed, Outlet
from tui_regress.shadow.setup import Setup
from tui_regress.shadow.traffic import READERS

CLASS_HEADER = "x-tui-regress-class"
SHUTDOWN_SECONDS = 30

_HOP_BY_HOP = {
    "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection",
    "te", "trailer", "transfer-encoding", "upgrade",
}  # fmt: skip
# The server has decoded the body, and a reply that is not compressed can be read as it passes.
_NOT_FORWARDED = _HOP_BY_HOP | {
    "host", "content-length", "content-encoding", "accept-encoding", "expect", TOKEN_HEADER,
    CLASS_HEADER,
}  # fmt: skip
_CREDENTIAL_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_CONNECTION_FAULTS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)


def _error(status: int, message: str) -> web.Response:
    """In a shape that both SDKs read."""
    error = {"type": "proxy_error", "message": f"tui-regress shadow: {message}"}
    return web.json_response({"type": "error", "error": error}, status=status)


def _without(headers: Mapping[str, str], names: set[str]) -> list[tuple[str, str]]:
    named = names | {name.strip().lower() for name in headers.get("connection", "").split(",")}
    return [(name, value) for name, value in headers.items() if name.lower() not in named]


def _upstream(setup: Setup) -> URL:
    """The URL that stands for the proxy's `/v1`."""
    side = setup.baseline
    if side.provider not in PLATFORMS or side.provider in ("bedrock", "vertex"):
        raise UserError(f"the proxy cannot stand in front of {side.provider}:; use --from LOG")
    url = URL(api_url(side))
    return url.with_path(
        url.path.rstrip("/") + ("/v1" if side.provider == "anthropic" else ""), keep_query=True
    )


class Proxy:
    def __init__(self, setup: Setup, exposure: Exposure, port: int):
        """Binds the port, so that a busy one is found before a run is created."""
        raise_open_file_limit()
        self._exposure = exposure
        self._upstream = _upstream(setup)
        self._socket = exposure.listen(port, backlog=1024)
        port = self._socket.getsockname()[1]
        self.url = exposure.url(port)
        own_names = {"127.0.0.1", "::1", *exposure.names}
        for target in (self._upstream, *map(URL, setup.endpoints())):
            if target.port == port and target.host in own_names:
                self._socket.close()
                raise UserError(
                    f"{target.origin()} is this proxy; only your app should point at it"
                )

    @asynccontextmanager
    async def serving(self, outlet: Outlet) -> AsyncIterator[None]:
        """On leaving, callers in flight get time to finish."""
        self._outlet = outlet
        self._connections = Connections(self._upstream, decompress=True)
        app = web.Application(client_max_size=self._exposure.max_request_bytes)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(
            app,
            access_log=None,
            handler_cancellation=True,
            shutdown_timeout=SHUTDOWN_SECONDS,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )
        await runner.setup()
        async with AsyncExitStack() as exits:
            exits.push_async_callback(self._connections.close)
            exits.push_async_callback(runner.cleanup)
            await web.SockSite(runner, self._socket, backlog=1024).start()
            yield

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        if refusal := self._exposure.refusal(request.headers):
            return _error(*refusal)
        path = request.rel_url.raw_path
        path = path.removeprefix("/v1") if path.startswith("/v1/") else path
        if ".." in unquote(path).replace("\\", "/").split("/"):
            return _error(400, "a path may not hold `..`")
        try:
            content = await request.read()
        except web.HTTPRequestEntityTooLarge:
            return _error(413, f"the request is over {self._exposure.max_request_bytes:,} bytes")
        except web.RequestPayloadError:
            return _error(400, "the request's body cannot be decoded")
        if not (request.method == "POST" and path in READERS and self._outlet.wants_next()):
            return await self._forward(request, path, content, None)
        values = (request.headers.get(name, "").split() for name in _CREDENTIAL_HEADERS)
        credentials = [words[-1] for words in values if words and len(words[-1]) >= 8]
        observed = Observed(path, content, request.headers.get(CLASS_HEADER, ""), credentials)
        try:
            return await self._forward(request, path, content, observed)
        finally:
            self._outlet.offer(observed)

    async def _forward(
        self, request: web.Request, path: str, content: bytes, observed: Observed | None
    ) -> web.StreamResponse:
        base = self._upstream
        query = "&".join(filter(None, (urlencode(base.query), request.rel_url.raw_query_string)))
        url = URL(f"{base.origin()}{base.raw_path.rstrip('/')}{path}?{query}", encoded=True)
        headers = [*_without(request.headers, _NOT_FORWARDED), ("accept-encoding", "identity")]
        stopwatch = Stopwatch()
        try:
            upstream = await self._connections.request(request.method, url, headers, content)
        except _CONNECTION_FAULTS as error:
            if observed:
                observed.ended = True
            return _error(502, f"the baseline could not be reached ({type(error).__name__})")
        async with upstream:
            decoded = (
                {"content-encoding", "content-length"}
                if "content-encoding" in upstream.headers
                else set()
            )
            response = web.StreamResponse(
                status=upstream.status,
                reason=upstream.reason,
                headers=_without(upstream.headers, _HOP_BY_HOP | decoded),
            )
            await self._relay(request, upstream, response, observed, stopwatch)
        return response

    async def _relay(
        self,
        request: web.Request,
        upstream: aiohttp.ClientResponse,
        response: web.StreamResponse,
        observed: Observed | None,
        stopwatch: Stopwatch,
    ) -> None:
        if observed:
            observed.status = upstream.status
        with suppress(ConnectionError):  # The caller has left.
            await response.prepare(request)
            while True:
                try:
                    chunk = await upstream.content.readany()
                except _CONNECTION_FAULTS:
                    # The caller must see a broken reply too, and not one that ends cleanly.
                    if request.transport:
                        request.transport.close()
                    chunk = b""
                if observed:
                    observed.add(chunk, stopwatch.elapsed_ms())
                if not chunk:
                    break
                await response.write(chunk)
