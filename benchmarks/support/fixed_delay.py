"""A loopback server that echoes in every provider's API after a fixed delay, and a bare client.

`python -m benchmarks.support.fixed_delay DELAY_MS` serves, and prints its port first. It forwards
nothing: a request for any other path or host is refused and counted, so it can pose as a proxy.
"""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from tests.support import model_wire

HOST = "127.0.0.1"
_CALL = b"POST /v1/chat/completions HTTP/1.1"
_TALLY = b"GET /tally HTTP/1.1"
_OK = b"HTTP/1.1 200 OK"
_JSON = b"application/json"
_EVENTS = b"text/event-stream"


@dataclass
class Tally:
    calls: int = 0
    most_in_flight: int = 0
    refused: int = 0


def _chat(request: dict) -> bytes:
    """A prompt that ends in `*N` is answered with N more spaces."""
    text, _, padding = request["messages"][-1]["content"].partition("*")
    said = {"role": "assistant", "content": text + " " * int(padding or 0)}
    about = {"id": "echo", "created": 0, "model": request["model"]}
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12}
    if not request.get("stream"):
        choices = [{"index": 0, "message": said, "finish_reason": "stop"}]
        whole = about | {"object": "chat.completion", "choices": choices, "usage": usage}
        return _message(_OK, _JSON, json.dumps(whole).encode())
    chunks = [
        {"choices": [{"index": 0, "delta": said}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": usage},
    ]
    events = [*(json.dumps(chunk | about) for chunk in chunks), "[DONE]"]
    return _message(_OK, _EVENTS, "".join(f"data: {e}\n\n" for e in events).encode())


def _streamed(events_for, frame=model_wire.frame, content_type=_EVENTS):
    def reply(request: dict) -> bytes:
        asked = (request.get("messages") or request["input"])[-1]["content"]
        _, events = events_for(model_wire.Say(asked), "echo", request)
        return _message(_OK, content_type, b"".join(map(frame, events)))

    return reply


def _app(request: dict) -> bytes:
    return _message(_OK, _JSON, json.dumps({"output": request["input"]}).encode())


_REPLIES = {
    b"/chat/completions": _chat,
    b"/responses": _streamed(model_wire.responses),
    b"/messages": _streamed(model_wire.messages),
    b":streamRawPredict": _streamed(model_wire.messages),
    b"/invoke-with-response-stream": _streamed(
        model_wire.messages, model_wire.aws_frame, b"application/vnd.amazon.eventstream"
    ),
    b"/app": _app,
}
"""By the end of the path."""


def _replier(first_line: bytes):
    path = first_line.split()[1] if first_line.startswith(b"POST /") else b""
    return next((reply for end, reply in _REPLIES.items() if path.endswith(end)), None)


def _message(first_line: bytes, content_type: bytes, body: bytes) -> bytes:
    head = b"%s\r\ncontent-type: %s\r\ncontent-length: %d\r\n\r\n"
    return head % (first_line, content_type, len(body)) + body


async def _read_message(reader: asyncio.StreamReader) -> tuple[bytes, bytes]:
    """The first line and the body."""
    head = await reader.readuntil(b"\r\n\r\n")
    length = re.search(rb"(?im)^content-length: *(\d+)", head)
    return head.partition(b"\r\n")[0], await reader.readexactly(int(length[1]) if length else 0)


async def serve(delay: float) -> None:
    tally, in_flight = Tally(), 0

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal tally, in_flight
        try:
            first_line, body = await _read_message(reader)
            while reply_to := _replier(first_line):
                reply = reply_to(json.loads(body))
                in_flight += 1
                tally.calls += 1
                tally.most_in_flight = max(tally.most_in_flight, in_flight)
                await asyncio.sleep(delay)
                in_flight -= 1
                writer.write(reply)
                first_line, body = await _read_message(reader)
            if first_line == _TALLY:
                writer.write(json.dumps(asdict(tally)).encode())
                tally = Tally()
            else:
                tally.refused += 1
                writer.write(_message(b"HTTP/1.1 403 Forbidden", _JSON, b"{}"))
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        finally:
            writer.close()

    server = await asyncio.start_server(answer, HOST, 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


@contextmanager
def serving(delay_ms: float) -> Iterator[int]:
    """The port of a server in a process of its own."""
    command = [sys.executable, "-m", "benchmarks.support.fixed_delay", str(delay_ms)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield int(server.stdout.readline())
        finally:
            server.kill()


def take_tally(port: int) -> Tally:
    """What the server has seen since the last tally was taken."""
    with socket.create_connection((HOST, port)) as connection:
        connection.sendall(_message(_TALLY, _JSON, b""))
        return Tally(**json.load(connection.makefile()))


async def bare_latencies_ms(port: int, calls: int, concurrency: int) -> list[float]:
    """What a client that does nothing else measures."""
    body = json.dumps({"model": "bare", "messages": [{"role": "user", "content": "k"}]}).encode()
    request = _message(_CALL, _JSON, body)
    remaining, latencies = iter(range(calls)), []

    async def call_in_turn() -> None:
        reader, writer = await asyncio.open_connection(HOST, port)
        for _ in remaining:
            started = time.perf_counter()
            writer.write(request)
            await _read_message(reader)
            latencies.append((time.perf_counter() - started) * 1000)
        writer.close()

    await asyncio.gather(*(call_in_turn() for _ in range(concurrency)))
    return latencies


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1]) / 1000))
