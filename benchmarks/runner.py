"""What `run` adds around model calls: two models, streamed, on a server that takes 200 ms.

CPU and peak memory cover the whole process, start-up and verdict included. The latencies are
those that the verdict reports for its slower side, beside a bare client's on the same server.
"""

import asyncio
import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

from benchmarks.support import echo_app
from benchmarks.support.fixed_delay import HOST, bare_latencies_ms, serving
from benchmarks.support.usage import used_by

DELAY_MS = 200
BARE_CALLS = 640


class Workload(NamedTuple):
    provider: str = "openai"
    cases: int = 1_000
    concurrency: int = 64
    answer_bytes: int = 0


# The other presets differ from `openai:` only in their address and key.
PROVIDERS = ["openai", "openai-responses", "anthropic", "bedrock", "vertex", "http", "python"]
WORKLOADS = {
    "providers": [Workload(provider) for provider in PROVIDERS],
    "sizes": [
        Workload(concurrency=16),
        Workload(cases=10_000),
        Workload(cases=10_000, answer_bytes=50_000),
    ],
}


def _write_suite(folder: Path, workload: Workload, url: str) -> None:
    padding = f"*{workload.answer_bytes}" if workload.answer_bytes else ""
    rows = [f"c{n},k{n:05}{padding},k{n:05}\n" for n in range(workload.cases)]
    (folder / "cases.csv").write_text("id,input,expected\n" + "".join(rows))
    shutil.copy(echo_app.__file__, folder)
    suite = 'cases = "cases.csv"\n[[checks]]\ntype = "equals"\n'
    for name in "ab":
        own = {"http": f'id = "{url}/app"', "python": 'id = "python:echo_app:answer"'}
        hosted = f'id = "{workload.provider}:{name}"\nbase_url = "{url}"\napi_key_env = "ECHO_KEY"'
        suite += f"[models.{name}]\n{own.get(workload.provider, hosted)}\n"
    (folder / "suite.toml").write_text(suite)


def measure(workload: Workload, port: int) -> list[str]:
    bare = statistics.quantiles(
        asyncio.run(bare_latencies_ms(port, BARE_CALLS, workload.concurrency)), n=100
    )
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as printed:
        _write_suite(Path(folder), workload, f"http://{HOST}:{port}")
        env = {
            "TUI_REGRESS_HOME": folder,
            "ECHO_KEY": "no-key-is-needed",
            "ECHO_SERVER": f"{HOST}:{port}",
            "AWS_REGION": "none",
            "AWS_EC2_METADATA_DISABLED": "true",
            "CLOUD_ML_REGION": "none",
            "ANTHROPIC_VERTEX_PROJECT_ID": "none",
        }
        other = os.environ.get("TUI_REGRESS_BIN")
        command = [*([other] if other else [sys.executable, "-m", "tui_regress"]), "run", folder]
        command += ["a", "b", "--concurrency", str(workload.concurrency), "--json"]
        used = used_by(command, env=env, stdout=printed, stderr=DEVNULL)
        printed.seek(0)
        verdict = json.load(printed)
    sides = (verdict["baseline"], verdict["candidate"])
    if any(side["passed"] != workload.cases for side in sides):
        raise SystemExit(f"not every case passed: {verdict['reasons']}")
    p50, p95 = (max(side["latency_ms"][name] for side in sides) for name in ("p50", "p95"))
    return [
        f"`{workload.provider}:`",
        f"2 × {workload.cases:,}"
        + (f", {workload.answer_bytes // 1000} kB each" if workload.answer_bytes else ""),
        str(workload.concurrency),
        f"{used.seconds:.1f}",
        f"{used.cpu_seconds:.2f}",
        f"{used.peak_mib:.0f}",
        f"{p50:.1f} ({p50 / bare[49] - 1:+.1%})",
        f"{p95:.1f} ({p95 / bare[94] - 1:+.1%})",
    ]


def main(groups: list[str]) -> None:
    print("| Provider | Answers | In flight | Wall s | CPU s | Peak MiB | p50 ms | p95 ms |")
    print("| --- " * 8 + "|")
    with serving(DELAY_MS) as port:
        for group in groups or WORKLOADS:
            for workload in WORKLOADS[group]:
                print(f"| {' | '.join(measure(workload, port))} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
