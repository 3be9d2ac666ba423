"""What `run` adds around model calls: two models, streamed, on a server that takes 200 ms.

CPU and peak memory cover the whole process, start-up and verdict included. The latencies are
those that the verdict reports for its slower side, beside a bare client's on the same server.
"""

import asyncio
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.support.fixed_delay import HOST, bare_latencies_ms

DELAY_MS = 200
BARE_CALLS = 640


class Workload(NamedTuple):
    cases: int
    concurrency: int
    answer_bytes: int = 0


WORKLOADS = [
    Workload(1_000, 16),
    Workload(1_000, 64),
    Workload(10_000, 64),
    Workload(10_000, 64, 50_000),
]


def _write_suite(folder: Path, workload: Workload) -> Path:
    padding = f"*{workload.answer_bytes}" if workload.answer_bytes else ""
    rows = [f"c{n},k{n:05}{padding},k{n:05}\n" for n in range(workload.cases)]
    (folder / "cases.csv").write_text("id,input,expected\n" + "".join(rows))
    (folder / "suite.toml").write_text('cases = "cases.csv"\n[[checks]]\ntype = "equals"\n')
    return folder


def measure(workload: Workload, port: int) -> list[str]:
    bare = statistics.quantiles(
        asyncio.run(bare_latencies_ms(port, BARE_CALLS, workload.concurrency)), n=100
    )
    with tempfile.TemporaryDirectory() as folder:
        env = {
            "TUI_REGRESS_HOME": folder,
            "OPENAI_API_KEY": "unused",
            "OPENAI_BASE_URL": f"http://{HOST}:{port}/v1",
        }
        command = [sys.executable, "-m", "tui_regress", "run", _write_suite(Path(folder), workload)]
        command += ["openai:a", "openai:b", "--concurrency", str(workload.concurrency), "--json"]
        started = time.perf_counter()
        with subprocess.Popen(
            command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as run:
            verdict = json.load(run.stdout)
            usage = os.wait4(run.pid, 0)[2]
        wall = time.perf_counter() - started
    sides = (verdict["baseline"], verdict["candidate"])
    if any(side["passed"] != workload.cases for side in sides):
        raise SystemExit(f"not every case passed: {verdict['reasons']}")
    p50, p95 = (max(side["latency_ms"][name] for side in sides) for name in ("p50", "p95"))
    return [
        f"2 × {workload.cases:,}"
        + (f", {workload.answer_bytes // 1000} kB each" if workload.answer_bytes else ""),
        str(workload.concurrency),
        f"{wall:.1f}",
        f"{usage.ru_utime + usage.ru_stime:.2f}",
        f"{usage.ru_maxrss / (2**20 if sys.platform == 'darwin' else 2**10):.0f}",
        f"{p50:.1f} / {bare[49]:.1f}",
        f"{p95:.1f} / {bare[94]:.1f}",
    ]


def main(workloads: list[Workload] = WORKLOADS) -> None:
    print("| Answers | In flight | Wall s | CPU s | Peak MiB | p50 ms / bare | p95 ms / bare |")
    print("| --- " * 7 + "|")
    command = [sys.executable, "-m", "benchmarks.support.fixed_delay", str(DELAY_MS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            port = int(server.stdout.readline())
            for workload in workloads:
                print(f"| {' | '.join(measure(workload, port))} |", flush=True)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
