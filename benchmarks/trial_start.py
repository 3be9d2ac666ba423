"""How soon a trial on a log of a million lines sends its first call, and in how much memory."""

import json
import tempfile
import time
from pathlib import Path

from benchmarks.support.logs import api_calls, write_log
from benchmarks.support.program import measure
from tests.support.model_server import ModelServer

LINES = 1_000_000
TRIES = 3
MAX_SHARE = 1 / 3
MAX_MIB = 200


def parsing_seconds(log: Path) -> float:
    started = time.perf_counter()
    with log.open("rb") as lines:
        for line in lines:
            json.loads(line)
    return time.perf_counter() - started


def first_call(log: Path) -> tuple[float, float]:
    """Seconds from starting the command, and the peak MiB of the whole of it."""
    with ModelServer() as server:
        started = time.monotonic()
        used = measure(log.parent, "trial", log, "openai:new", "--ahead", 20, env=server.env)
        return server.calls[0].at - started, used.peak_mib


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        log = write_log(Path(folder, "log.jsonl"), api_calls(LINES))
        # In turn, so that both see the same load.
        tries = [(parsing_seconds(log), *first_call(log)) for _ in range(TRIES)]
        parsing, first, mib = (min(column) for column in zip(*tries, strict=True))
        print(
            f"The log has {LINES:,} lines, {log.stat().st_size / 2**20:.0f} MiB. Best of {TRIES}:"
        )
    print(f"- json.loads on every line: {parsing:.2f} s")
    print(
        f"- the first call: {first:.2f} s, or {first / parsing:.2f} of that "
        f"(target under {MAX_SHARE:.2f})"
    )
    print(f"- peak memory: {mib:.0f} MiB (target under {MAX_MIB})")


if __name__ == "__main__":
    main()
