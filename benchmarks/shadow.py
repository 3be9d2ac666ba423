"""What the shadow proxy adds to a caller's latency, and whether its memory grows.

Requests arrive at a steady rate, whatever the replies do, and alternate between the proxy and the
same upstream called directly, so that both see the same moments of the machine.
"""

import asyncio
import json
import os
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiohttp

from benchmarks.support.fixed_delay import HOST, serving

DELAY_MS = 200
RATE = 50
SECONDS = 20
MEMORY_REQUESTS = 50_000
MEMORY_CALLERS = 8

SUITE = """
[models.old]
id = "openai:old"
base_url = "http://{host}:{old}/v1"
[models.new]
id = "openai:new"
base_url = "http://{host}:{new}/v1"
[[checks]]
type = "not-contains"
value = "sorry"
"""


def refusing_port() -> int:
    """It is closed again, since macOS ignores calls to a bound port where Linux refuses them."""
    with socket.socket() as free:
        free.bind((HOST, 0))
        return free.getsockname()[1]


class ProxyProcess:
    def __init__(self, folder: str, old: int, new: int):
        Path(folder, "suite.toml").write_text(SUITE.format(host=HOST, old=old, new=new))
        command = [sys.executable, "-m", "tui_regress", "shadow", folder, "old", "new"]
        self._process = subprocess.Popen(
            [*command, "--port", "0", "--json"],
            env={"TUI_REGRESS_HOME": folder},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        line = next(line for line in self._process.stderr if line.startswith("Listening"))
        self.url = next(word for word in line.split() if word.endswith("/v1"))

    def resident_mib(self) -> float:
        """The proxy and its copying process together."""
        rows = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
        cells = (list(map(int, row.split())) for row in rows.splitlines())
        return sum(kib for *family, kib in cells if self._process.pid in family) / 1024

    def stop(self) -> dict:
        self._process.send_signal(signal.SIGTERM)
        return json.loads(self._process.communicate()[0])

    def kill(self) -> None:
        self._process.kill()


@contextmanager
def proxy_between(old: int, new: int) -> Iterator[ProxyProcess]:
    with tempfile.TemporaryDirectory() as folder:
        proxy = ProxyProcess(folder, old, new)
        try:
            yield proxy
        finally:
            proxy.kill()


async def call_ms(client: aiohttp.ClientSession, url: str, number: int) -> float:
    text = f"Order {number} has not come. Write to customer{number}@shop.test about a refund."
    body = {"model": "old", "stream": True, "messages": [{"role": "user", "content": text}]}
    started = time.perf_counter()
    async with client.post(f"{url}/chat/completions", json=body) as response:
        if text.encode() not in await response.read():
            raise SystemExit(f"a caller got HTTP {response.status} without its answer")
    return (time.perf_counter() - started) * 1000


async def steady_latencies(urls: list[str]) -> list[list[float]]:
    async with aiohttp.ClientSession() as client:
        calls, started = [], time.perf_counter()
        for number in range(RATE * SECONDS * len(urls)):
            await asyncio.sleep(started + number / RATE / len(urls) - time.perf_counter())
            calls.append(asyncio.create_task(call_ms(client, urls[number % len(urls)], number)))
        latencies = await asyncio.gather(*calls)
    return [latencies[index :: len(urls)] for index in range(len(urls))]


def latency_row(state: str, old: int, new: int) -> str:
    with proxy_between(old, new) as proxy:
        measured = asyncio.run(steady_latencies([f"http://{HOST}:{old}/v1", proxy.url]))
        counts = proxy.stop()
    direct, proxied = (statistics.quantiles(latencies, n=100) for latencies in measured)
    return (
        f"| {state} | {direct[49]:.1f} | {proxied[49]:.1f} | {proxied[49] / direct[49] - 1:+.1%} "
        f"| {direct[94]:.1f} | {proxied[94]:.1f} | {counts['paired']:,} | {counts['dropped']:,} |"
    )


async def flood(url: str, requests: int) -> None:
    remaining = iter(range(requests))
    async with aiohttp.ClientSession() as client:

        async def call_in_turn() -> None:
            for number in remaining:
                await call_ms(client, url, number)

        await asyncio.gather(*(call_in_turn() for _ in range(MEMORY_CALLERS)))


def memory_row(state: str, old: int, new: int) -> str:
    sizes = []
    with proxy_between(old, new) as proxy:
        for _ in range(5):
            asyncio.run(flood(proxy.url, MEMORY_REQUESTS // 5))
            sizes.append(f"{proxy.resident_mib():.0f}")
        counts = proxy.stop()
    return f"| {state} | {' | '.join(sizes)} | {counts['paired']:,} | {counts['dropped']:,} |"


def main() -> None:
    with ExitStack() as stack:
        slow, quick, hanging = (stack.enter_context(serving(ms)) for ms in (DELAY_MS, 10, 1e9))
        down = refusing_port()
        print(f"{RATE} requests a second for {SECONDS} s, load {os.getloadavg()[0]:.1f}; in ms\n")
        print("| Candidate | Direct p50 | Proxy p50 | Added ", end="")
        print("| Direct p95 | Proxy p95 | Paired | Dropped |")
        print("| --- " * 8 + "|")
        for state, port in (("healthy", slow), ("hanging", hanging), ("down", down)):
            print(latency_row(state, slow, port), flush=True)
        print(f"\nResident MiB after each fifth of {MEMORY_REQUESTS:,} requests, sent flat out\n")
        print("| Candidate | 1/5 | 2/5 | 3/5 | 4/5 | All | Paired | Dropped |")
        print("| --- " * 8 + "|")
        for state, port in (("healthy", quick), ("hanging", hanging)):
            print(memory_row(state, quick, port), flush=True)


if __name__ == "__main__":
    main()
