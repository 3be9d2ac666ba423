"""Time and peak memory of `cases sample` on large logs. Arguments: the numbers of lines."""

import sys
import tempfile
from pathlib import Path

from benchmarks.support.logs import api_calls, plain_rows, write_log
from benchmarks.support.program import measure

SIZES = (100_000, 1_000_000)
LOGS = {"Plain rows": plain_rows, "API calls": api_calls}


def main(sizes: list[int]) -> None:
    print("| Log | Lines | MiB | Seconds | CPU seconds | Peak memory, MiB |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, rows in LOGS.items():
        for lines in sizes:
            with tempfile.TemporaryDirectory() as folder:
                log, cases = write_log(Path(folder, "log.jsonl"), rows(lines)), f"{folder}/c.jsonl"
                used = measure(log.parent, "cases", "sample", log, "--size", 300, "-o", cases)
                print(
                    f"| {name} | {lines:,} | {log.stat().st_size / 2**20:.0f} | {used.seconds:.1f} "
                    f"| {used.cpu_seconds:.1f} | {used.peak_mib:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main([*map(int, sys.argv[1:] or SIZES)])
