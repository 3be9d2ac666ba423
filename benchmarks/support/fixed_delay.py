"""A loopback Chat Completions server that echoes after a fixed delay, and a bare client for it.

`python -m benchmarks.support.fixed_delay DELAY_MS` serves, and prints its port first.
"""

import asyncio
import json
import sys
import time

HOST = "127.0.0.1"


def _stream(request: dict) -> bytes:
    """A prompt that ends in `*N` is answered with N more spaces."""
    text, _, padding = request["messages"][-1]["content"].partition("*")
    chunks = [
        {"choices": [{"index": 0, "delta": {"content": text + " " * int(padding or 0)}}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 2}},
    ]
    events = [json.dumps(chunk | {"model": request["model"]}) for chunk in chunks]
    return "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode()


def _message(first_line: bytes, content_type: bytes, body: bytes) -> bytes:
    head = b"%s\r\ncontent-type: %s\r\ncontent-length: %d\r\n\r\n"
    return head % (first_line, content_type, len(body)) + body


async def _read_body(reader: asyncio.StreamReader) -> bytes:
    head = (await reader.readuntil(b"\r\n\r\n")).lower()
    return await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))


async def serve(delay: float) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while True:
                request = json.loads(await _read_body(reader))
                reply = _message(b"HTTP/1.1 200 OK", b"text/event-stream", _stream(request))
                await asyncio.sleep(delay)
                writer.write(reply)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(answer, HOST, 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


async def bare_latencies_ms(port: int, calls: int, concurrency: int) -> list[float]:
    """What a client that does nothing else measures."""
    body = json.dumps({"model": "bare", "messages": [{"role": "user", "content": "k"}]}).encode()
    request = _message(b"POST /v1/chat/completions HTTP/1.1", b"application/json", body)
    remaining, latencies = iter(range(calls)), []

    async def call_in_turn() -> None:
        reader, writer = await asyncio.open_connection(HOST, port)
        for _ in remaining:
            started = time.perf_counter()
            writer.write(request)
            await _read_body(reader)
            latencies.append((time.perf_counter() - started) * 1000)
        writer.close()

    await asyncio.gather(*(call_in_turn() for _ in range(concurrency)))
    return latencies


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1]) / 1000))
