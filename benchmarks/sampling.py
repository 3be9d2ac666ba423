"""Time and peak memory of `cases sample` on logs of 100,000 and 1,000,000 lines."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (100_000, 1_000_000)
CLASSES = 77
MAX_MIB = 300
MAX_RATIO = 11

_WORDS = ("card", "payment", "my", "was", "not", "transfer", "why", "refund", "today", "account")


def write_log(path: Path, lines: int) -> None:
    """Classes follow Zipf's law, and a fifth of the lines repeat a common request."""
    rng = random.Random(0)
    weights = [1 / (rank + 1) for rank in range(CLASSES)]
    with path.open("w", encoding="utf-8") as log:
        for number, intent in enumerate(rng.choices(range(CLASSES), weights, k=lines)):
            text = f"{' '.join(rng.choices(_WORDS, k=30))} ({number})"
            row = {
                "time": 1_790_000_000 + number,
                "intent": f"intent-{intent}",
                "user_message": text if rng.random() > 0.2 else f"help {intent} {number % 20}",
                "response": " ".join(rng.choices(_WORDS, k=40)),
                "latency_ms": rng.randint(200, 3000),
            }
            log.write(json.dumps(row) + "\n")


def measure(log: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak MiB of the command, in a process of its own."""
    command = [sys.executable, "-m", "tui_regress", "cases", "sample", log, "--size", "300"]
    started = time.perf_counter()
    child = subprocess.Popen(
        [*command, "-o", log.with_suffix(".cases.jsonl")],
        env=os.environ | {"TUI_REGRESS_HOME": str(log.parent)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise SystemExit(f"cases sample exited with {child.returncode}")
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, mib


def main() -> None:
    print("| Lines | Log, MiB | Seconds | CPU seconds | Peak memory, MiB |")
    print("| ---: | ---: | ---: | ---: | ---: |")
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for lines in SIZES:
            log = Path(folder, f"{lines}.jsonl")
            write_log(log, lines)
            seconds, cpu, peak = measure(log)
            results.append((seconds, cpu, peak))
            size = log.stat().st_size / 2**20
            print(
                f"| {lines:,} | {size:.0f} | {seconds:.1f} | {cpu:.1f} | {peak:.0f} |", flush=True
            )
    small, large = results
    print(
        f"\nTen times the lines took {large[0] / small[0]:.1f} times as long "
        f"({large[1] / small[1]:.1f} times the CPU; target at most {MAX_RATIO}), "
        f"in {large[2]:.0f} MiB (target under {MAX_MIB})."
    )


if __name__ == "__main__":
    main()
