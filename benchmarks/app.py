"""The app on a real pseudo-terminal: start-up, large runs, a huge answer, and SSH traffic.

Arguments choose among the `PARTS`. `--help` is compared with promptfoo's and Inspect's when they
are on the PATH.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import median

from benchmarks.support.program import PROGRAM, finished_run
from benchmarks.support.synthetic_run import Shape
from benchmarks.support.terminal import Terminal
from tui_regress.calls.options import RunOptions
from tui_regress.files.jsonl import json_line
from tui_regress.run.control import execute
from tui_regress.run.trial.prepare import TrialOptions, prepare_trial

REPEATS = 9
STEPS = 60
TRIAL_CASES = 3_000
IDLE_SECONDS = 4
LIVE_SECONDS = 5
SIZES = ((80, 24), (160, 48))
# The smallest is mostly lost, so that every step at either size is to a lost case.
RUNS = {100: Shape(100, lost=0.8), 1_000: Shape(1_000), 100_000: Shape(100_000)}
EMPTY_APP = """
from textual.app import App
from textual.widgets import Footer, Static
class Empty(App):
    def compose(self):
        yield Static("ready")
        yield Footer()
Empty().run()
"""
RIGHT, DOWN = "\x1b[C", "\x1b[B"


def row(work: str, figure: str, against: str = "") -> None:
    print(f"| {work} | {figure} | {against} |", flush=True)


def home() -> Path:
    return Path(os.environ["TUI_REGRESS_HOME"])


def on_terminal(*arguments: object, size=(80, 24)) -> Terminal:
    return Terminal([PROGRAM, *map(str, arguments)], dict(os.environ), size, home())


@cache
def stored(shape: Shape) -> Path:
    return finished_run(shape, home())


def first_paint() -> None:
    ours, empty = [], []
    for _ in range(REPEATS):
        with on_terminal() as terminal:
            ours.append(terminal.until("support-intents"))
        with Terminal([sys.executable, "-c", EMPTY_APP], dict(os.environ)) as terminal:
            empty.append(terminal.until("ready"))
    against = f"×{median(ours) / median(empty):.2f} an empty Textual app's {median(empty):.2f} s"
    row("First paint of the home screen", f"{median(ours):.2f} s", against)


def help_cpu(command: list[str]) -> float:
    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        quiet = {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}
        subprocess.run(
            [*command, "--help"], capture_output=True, check=True, env=os.environ | quiet
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return median(once() for _ in range(REPEATS))


def help_text() -> None:
    ours = help_cpu([PROGRAM])
    peers = {name: help_cpu([name]) for name in ("promptfoo", "inspect") if shutil.which(name)}
    against = ", ".join(
        f"1/{cpu / ours:.0f} of {name}'s {cpu:.2f} s" for name, cpu in peers.items()
    )
    row("`--help`, CPU", f"{ours:.3f} s", against or "no peer is on the PATH")


def opening() -> None:
    times: dict[int, list[float]] = {1_000: [], 100_000: []}
    for _ in range(REPEATS):
        for cases, found in times.items():
            with on_terminal("open", stored(RUNS[cases])) as terminal:
                found.append(terminal.until("− lost"))
                peak = terminal.peak_mib
    small, large = map(median, times.values())
    figure = f"{large:.2f} s, {peak:.0f} MiB"
    row("Open a run of 100,000 cases", figure, f"×{large / small:.2f} the {small:.2f} s of 1,000")


def step_time(run: Path, size: tuple[int, int]) -> float:
    with on_terminal("open", run, size=size) as terminal:
        terminal.until("− lost", quiet=0.3)
        terminal.send("\r")
        terminal.until("1 of ", quiet=0.3)
        times = []
        for number in range(2, STEPS + 2):
            terminal.send(RIGHT)
            times.append(terminal.until(f"{number} of ", quiet=0.1))
    return median(times) * 1000


def next_case() -> None:
    for size in SIZES:
        small, large = (step_time(stored(RUNS[cases]), size) for cases in (100, 100_000))
        against = f"×{large / small:.2f} the {small:.0f} ms at 100"
        row(f"Next case at 100,000, {size[0]}×{size[1]}", f"{large:.0f} ms", against)


def waiting_trial(folder: Path) -> Path:
    """A trial of `TRIAL_CASES` replayed cases, of which one in ten waits for review."""
    rows = [(n, f"label-{n % 77}", f"label-{(n + (n % 10 == 0)) % 77}") for n in range(TRIAL_CASES)]
    log, answers = folder / "log.jsonl", folder / "answers.jsonl"
    log.write_text(
        "".join(json_line({"id": n, "input": f"Request {n}", "output": old}) for n, old, _ in rows)
    )
    answers.write_text("".join(json_line({"id": n, "output": new}) for n, _, new in rows))
    given = TrialOptions(ahead=TRIAL_CASES)
    path = prepare_trial(log, f"recorded:{answers}", RunOptions(), given).create()
    execute(path)
    return path


def review_time(trial: Path, size: tuple[int, int]) -> float:
    """Each review is on disk before the next appears."""
    with on_terminal("review", trial, "--by", "benchmark", size=size) as terminal:
        terminal.until("if right", quiet=0.3)
        times = []
        for number in range(STEPS):
            terminal.send("12"[number % 2])
            times.append(terminal.until("Request", quiet=0.1))
    return median(times) * 1000


def next_review() -> None:
    trial = waiting_trial(home())
    for size in SIZES:
        review, case = review_time(trial, size), step_time(stored(RUNS[100]), size)
        against = f"×{review / case:.2f} the {case:.0f} ms of the next case"
        row(
            f"Next review of {TRIAL_CASES:,} cases, {size[0]}×{size[1]}",
            f"{review:.0f} ms",
            against,
        )


def huge_answer() -> None:
    run = stored(Shape(2, lost=1, gained=0, both_fail=0, words=1_100_000))
    with on_terminal("open", run) as terminal:
        terminal.until("− lost", quiet=0.3)
        terminal.send("\r")
        row("Open two 5 MB answers", f"{terminal.until('Clipped', quiet=0.3):.2f} s")


def traffic() -> None:
    for size in SIZES:
        idle = 0
        with on_terminal(size=size) as terminal:
            terminal.until("support-intents", quiet=1)
            idle += terminal.bytes_in(IDLE_SECONDS)
            terminal.send("\r")
            terminal.until("480 ", quiet=1)
            terminal.send(DOWN)
            terminal.bytes_in(1)
            idle += terminal.bytes_in(IDLE_SECONDS)
            terminal.send("\r")
            terminal.until("so far")
            terminal.bytes_in(1)
            live = terminal.bytes_in(LIVE_SECONDS) / LIVE_SECONDS
            terminal.until("NO-GO", quiet=1)
            idle += terminal.bytes_in(IDLE_SECONDS)
        figure = f"{idle} bytes idle, {live / 1000:.1f} kB/s live"
        row(f"Terminal traffic, {size[0]}×{size[1]}", figure)


PARTS = (first_paint, help_text, opening, next_case, next_review, huge_answer, traffic)


def main(wanted: list[str]) -> None:
    parts = {part.__name__: part for part in PARTS}
    if unknown := set(wanted) - set(parts):
        raise SystemExit(f"no part {', '.join(unknown)}; there are {', '.join(parts)}")
    print("| Work | Measured | Against |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TUI_REGRESS_HOME"] = folder
        sample = [PROGRAM, "run", "support-intents", "baseline", "candidate"]
        subprocess.run(sample, capture_output=True)
        for name in wanted or parts:
            parts[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
