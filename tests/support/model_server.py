"""A real loopback server that speaks Chat Completions, Responses and Messages, and can misbehave.

    model_server.respond = lambda call: "yes" if call.model == "old" else Fail(500)
    model_server.script(Fail(429, headers={"retry-after": "2"}), Say("ok", fault="drop"))

Scripted replies are used first, in order; then `respond`, which by default echoes the prompt.
Either may give text, a `Say`, a `Fail` or a `Raw`. `respond` runs in the request's own thread,
so it may block on an event to hold a call in flight.
"""

import json
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qs, urlsplit

from tests.support.model_wire import SPELLINGS, Fail, Raw, Say, error_body, error_event, frame

__all__ = ["KEY", "Call", "Fail", "ModelServer", "Raw", "Say"]

KEY = "fake-key-7Q2X"
_APIS = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/messages": "messages",
    ":streamRawPredict": "messages",
}


@dataclass
class Call:
    api: str | None
    """`chat`, `responses` or `messages`; None for any other path."""
    path: str
    query: dict
    headers: dict
    """Names are in lower case."""
    body: dict
    at: float
    """`time.monotonic()` on arrival."""
    batch: bool = False

    @property
    def model(self):
        return self.body.get("model")

    @property
    def prompt(self):
        """The text of the last user message."""
        turns = self.body.get("messages") or self.body.get("input") or ""
        if not isinstance(turns, list):
            return turns
        content = next((t["content"] for t in reversed(turns) if t.get("role") == "user"), "")
        return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.owner.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        owner, url = self.server.owner, urlsplit(self.path)
        length = int(self.headers.get("content-length", 0))
        if len(content := self.rfile.read(length)) < length:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        api = next((api for end, api in _APIS.items() if url.path.endswith(end)), None)
        call = Call(api, url.path, parse_qs(url.query), headers, {}, time.monotonic())
        with suppress(ValueError):
            call.body = json.loads(content)
        for service in owner.services:
            if (reply := service(self.command, call, content)) is not None:
                return self._send(call, reply)
        with owner.lock:
            owner.in_flight += 1
            owner.peak_in_flight = max(owner.peak_in_flight, owner.in_flight)
        try:
            reply = owner.reply_to(call)
            owner.stopped.wait(reply.delay)
        finally:
            with owner.lock:
                owner.in_flight -= 1
        self._send(call, reply)

    do_GET = do_DELETE = do_POST

    def _send(self, call, reply):
        if isinstance(reply, Fail):
            reply = Raw(error_body(call.api, reply), reply.status, headers=reply.headers)
        elif isinstance(reply, Say):
            if reply.fault == "hang_up":
                return self._hang_up()
            if reply.fault == "html":
                reply = Raw(b"<html>\n<h1>Sign in</h1>\n</html>", content_type="text/html")
            elif call.api is None:
                reply = Raw({"output": reply.text})
            else:
                whole, events = SPELLINGS[call.api](reply, reply.model or call.model, call.body)
                if call.body.get("stream"):
                    return self._stream(call.api, reply, events)
                reply = Raw(whole)
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self._head(reply.status, reply.content_type, {"content-length": len(body)} | reply.headers)
        self.wfile.write(body)

    def _head(self, status, content_type, headers):
        self.send_response(status)
        for name, value in {"content-type": content_type, **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _hang_up(self):
        self.close_connection = True
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def _stream(self, api, say, events):
        stopped = self.server.owner.stopped
        frames = [frame(event) for event in events]
        if say.fault and not say.late:
            frames = frames[: max(1, (len(frames) - 2) // 2)]
        if say.fault == "error":
            frames.append(frame(error_event(api)))
        if say.fault == "garbage":
            frames.append(b'data: {"choices": [{"del\n\n')
        self._head(200, "text/event-stream", {"transfer-encoding": "chunked"})
        for data in frames if say.gap else [b"".join(frames)]:
            self._chunk(data)
            stopped.wait(say.gap)
        while say.fault == "trickle" and not stopped.wait(0.2):
            self._chunk(b":")
        if say.fault == "stall":
            stopped.wait()
        if say.fault in ("drop", "stall", "trickle"):
            return self._hang_up()
        self._chunk(b"")


class LoopbackServer(ThreadingTCPServer):
    """`HTTPServer` looks up its own name, which takes half a minute on GitHub's macOS runners."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"


class ModelServer:
    def __init__(self, respond=None):
        self.respond = respond or (lambda call: call.prompt)
        self.calls = []
        self.connections = self.in_flight = self.peak_in_flight = 0
        self.lock = threading.Lock()
        self.stopped = threading.Event()
        self.services = []
        self._scripted = deque()
        self._server = LoopbackServer(_Handler)
        self._server.owner = self
        self.url = self._server.url
        self.openai_url = f"{self.url}/v1"

    @property
    def env(self):
        """The variables that point both SDKs here."""
        return {
            "OPENAI_BASE_URL": self.openai_url,
            "OPENAI_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": KEY,
        }

    def script(self, *replies):
        self._scripted.extend(replies)

    def reply_to(self, call):
        with self.lock:
            self.calls.append(call)
            reply = self._scripted.popleft() if self._scripted else None
        reply = self.respond(call) if reply is None else reply
        return Say(reply) if isinstance(reply, str) else reply

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()
