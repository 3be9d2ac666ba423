"""How comparing and reporting grow with a run. Arguments: the numbers of cases."""

import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.support.program import NO_GO, finished_run, measure
from benchmarks.support.synthetic_run import Shape, write_results
from benchmarks.support.usage import Used

SIZES = (10_000, 100_000)


def row(work: str, cases: int, used: Used) -> None:
    figures = f"{used.seconds:.2f} | {used.cpu_seconds:.2f} | {used.peak_mib:.0f}"
    print(f"| {work} | {cases:,} | {figures} |", flush=True)


def forget_figures(run: Path) -> None:
    with closing(sqlite3.connect(run, isolation_level=None)) as db:
        db.execute("DELETE FROM review_cache")


def main(sizes: list[int]) -> None:
    print("| Work | Cases | Seconds | CPU seconds | Peak MiB |\n| --- | --- | --- | --- | --- |")
    for cases in sizes:
        with tempfile.TemporaryDirectory() as folder:
            home = Path(folder)
            files = write_results(Shape(cases), home)
            row("`compare`", cases, measure(home, "compare", *files, "--json", exit_code=NO_GO))
            run = finished_run(Shape(cases), home)
            row("`report`, from stored figures", cases, measure(home, "report", run))
            forget_figures(run)
            row("`report`, working them out", cases, measure(home, "report", run))


if __name__ == "__main__":
    main([*map(int, sys.argv[1:] or SIZES)])
