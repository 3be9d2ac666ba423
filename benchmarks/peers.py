"""tui-regress beside promptfoo, Inspect and a bare client, on one job and one loopback server.

Each tool sends the same cases to two models that take 200 ms, and checks the answers. Time and
memory cover the whole process, after a warm-up on two cases. The latencies are the tool's own.

promptfoo posts an event to its maker even with telemetry off. Every tool therefore has the loopback
server as its proxy, which refuses such requests; the table counts them. A program is free to ignore
a proxy, so on Linux install first, and then measure where there is no network but loopback:

    python -m benchmarks.peers FOLDER --install-only
    unshare --map-root-user --net sh -c 'ip link set lo up && python -m benchmarks.peers FOLDER'
"""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.runner import DELAY_MS
from benchmarks.support.fixed_delay import Tally, serving, take_tally
from benchmarks.support.peer_install import (
    INSPECT,
    NODE,
    PROMPTFOO,
    install_inspect,
    install_promptfoo,
)
from benchmarks.support.peer_tools import (
    STDOUT,
    BareClient,
    Inspect,
    Job,
    Promptfoo,
    Reported,
    Tool,
    TuiRegress,
)
from benchmarks.support.usage import Used, used_by

WARM_UP_CASES = 2
SET_UP = {
    "bare": lambda _: BareClient(),
    "tui-regress": lambda _: TuiRegress([Path(sys.executable).with_name("tui-regress")]),
    "promptfoo": lambda folder: Promptfoo(install_promptfoo(folder)),
    "inspect": lambda folder: Inspect(install_inspect(folder)),
}


class Row(NamedTuple):
    used: Used
    reported: Reported
    seen: Tally


# Each figure is divided by the same figure of the tool that is its natural yardstick.
RATIOS = {
    "Wall / bare": ("bare", lambda row: row.used.seconds),
    "p50 / bare": ("bare", lambda row: row.reported.p50_ms),
    "p95 / bare": ("bare", lambda row: row.reported.p95_ms),
    "CPU / promptfoo": ("promptfoo", lambda row: row.used.cpu_seconds),
    "Peak / promptfoo": ("promptfoo", lambda row: row.used.peak_mib),
}


def _run(tool: Tool, job: Job) -> Row:
    job.folder.mkdir()
    command = tool.prepare(job)
    take_tally(job.port)
    with (job.folder / STDOUT).open("w") as out, (job.folder / "stderr").open("w") as errors:
        environment = job.environment | tool.environment
        try:
            used = used_by(command, cwd=job.folder, env=environment, stdout=out, stderr=errors)
        except SystemExit as failure:
            printed = [Path(file.name).read_text()[-2000:] for file in (out, errors)]
            raise SystemExit("\n".join([*printed, str(failure)])) from None
    seen = take_tally(job.port)
    reported, calls = tool.read(job), 2 * job.cases
    if reported.passed != calls or not calls <= seen.calls <= calls + tool.spare_calls:
        raise SystemExit(f"{tool} made {seen.calls} calls and passed {reported.passed} of {calls}")
    return Row(used, reported, seen)


def measure(tool: Tool, cases: int, in_flight: int, port: int) -> Row:
    """The warm-up leaves bytecode, and the database that a tool makes on its first use."""
    with tempfile.TemporaryDirectory() as home:
        _run(tool, Job(Path(home, "warm-up"), WARM_UP_CASES, in_flight, port))
        return _run(tool, Job(Path(home, "measured"), cases, in_flight, port))


def _print_cells(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _print_header(*columns: str) -> None:
    print()
    _print_cells("In flight", "Tool", *columns)
    _print_cells(*["---"] * (2 + len(columns)))


def compare(tools: dict[str, Tool], cases: int, concurrencies: list[int]) -> None:
    rows: dict[tuple[int, str], Row] = {}
    _print_header("Wall s", "CPU s", "Peak MiB", "p50 ms", "p95 ms", "Calls", "At once", "Refused")
    with serving(DELAY_MS) as port:
        for in_flight in concurrencies:
            for name, tool in tools.items():
                used, reported, seen = rows[in_flight, name] = measure(tool, cases, in_flight, port)
                _print_cells(
                    *(in_flight, name, f"{used.seconds:.2f}", f"{used.cpu_seconds:.2f}"),
                    *(f"{used.peak_mib:.0f}", f"{reported.p50_ms:.1f}", f"{reported.p95_ms:.1f}"),
                    *(seen.calls, seen.most_in_flight, seen.refused),
                )
    if ratios := {title: ratio for title, ratio in RATIOS.items() if ratio[0] in tools}:
        _print_header(*ratios)
        for (in_flight, name), row in rows.items():
            found = [of(row) / of(rows[in_flight, other]) for other, of in ratios.values()]
            _print_cells(in_flight, name, *(f"{ratio:.3f}" for ratio in found))


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.peers",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("folder", type=Path, help="where the peers are installed, outside the checkout")
    add("--install-only", action="store_true", help="install what is missing, and stop")
    add("--tools", nargs="+", choices=SET_UP, default=list(SET_UP), help="default: all")
    add("--also", nargs=2, action="append", default=[], metavar=("NAME", "EXECUTABLE"),
        help="another tui-regress, such as an earlier release; may be repeated")  # fmt: skip
    add("--in-flight", nargs="+", type=int, default=[64, 16], metavar="N", help="default: 64 16")
    add("--cases", type=int, default=1_000, help="default: 1000")
    given = parser.parse_args()
    if given.folder.resolve().is_relative_to(Path(__file__).resolve().parents[1]):
        parser.error("the folder must be outside the checkout")
    if given.cases < 1 or any(number < 2 or number % 2 for number in given.in_flight):
        parser.error("--cases must be positive, and --in-flight even: Inspect halves it per model")
    for name, executable in given.also:
        if name in SET_UP or not Path(executable).is_file():
            parser.error(f"--also {name} {executable} needs a new name and a file that exists")
    return given


def main() -> None:
    given = _arguments()
    tools = {name: SET_UP[name](given.folder.resolve()) for name in given.tools}
    tools |= {name: TuiRegress([Path(executable).absolute()]) for name, executable in given.also}
    if not given.install_only:
        print(
            f"2 × {given.cases:,} calls. Python {platform.python_version()}, {platform.system()}, "
            f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}. "
            f"promptfoo {PROMPTFOO} on Node.js {NODE}, Inspect {INSPECT}."
        )
        compare(tools, given.cases, given.in_flight)


if __name__ == "__main__":
    main()
