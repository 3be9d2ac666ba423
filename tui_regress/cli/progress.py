"""A run's progress on stderr: a bar on a terminal, and a line now and then in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.live import Live

from tui_regress import keys
from tui_regress.cli.common import console, tell
from tui_regress.periodic import every
from tui_regress.store.progress import Progress, RunFollower
from tui_regress.store.runfile import RunFile
from tui_regress.text.numbers import count, dollars, duration
from tui_regress.text.safe import one_line, sanitise

_BAR_SECONDS = 0.25
_LOOK_SECONDS = 1
_LOOKS_A_LINE = 15
_BAR_WIDTH = 20


def summary(progress: Progress) -> str:
    parts = [f"{progress.done:,}/{progress.total:,} answers"]
    tallies = [p.overall for n, p in progress.pairings.items() if progress.sides[n].role != "noise"]
    lost = "/".join(f"{tally.lost:,}" for tally in tallies)
    gained = "/".join(f"{tally.gained:,}" for tally in tallies)
    parts.append(f"{lost} lost, {gained} gained")
    parts += [dollars(progress.spent_usd)] if progress.spent_usd else []
    if progress.done == progress.total > progress.graded:
        parts.append(f"{progress.total - progress.graded:,} to grade")
    elif progress.seconds_left:
        parts.append(f"{duration(progress.seconds_left)} left")
    return " · ".join(parts)


def troubles(progress: Progress) -> list[str]:
    """A line for each side that has had any, and one for what the run is waiting for."""
    lines = []
    for side in progress.sides:
        counts = [
            (side.errors, "error", None),
            (side.rate_limits, "× 429", "× 429"),
            (side.timeouts, "timeout", None),
            (side.retries, "retry", "retries"),
        ]
        if had := [count(*entry) for entry in counts if entry[0]]:
            lines.append(f"{side.name}: {', '.join(had)}")
    return [one_line(line, 300) for line in [*lines, progress.activity] if line]


def _bar(progress: Progress) -> str:
    filled = _BAR_WIDTH * progress.done // max(progress.total, 1)
    return "\n".join(
        ["█" * filled + "░" * (_BAR_WIDTH - filled) + " " + summary(progress), *troubles(progress)]
    )


@contextmanager
def _following(path: Path, seconds: float, show: Callable[[Progress], None]) -> Iterator[None]:
    with RunFile(path) as run:
        follower = RunFollower(run)
        with every(seconds, lambda: show(follower.poll())):
            yield


@contextmanager
def showing_progress(path: Path) -> Iterator[Callable[[str], None]]:
    """Yields a function for messages, which keeps them clear of the bar."""
    if not sys.stderr.isatty():
        looks, was_waiting = 0, False

        def log(progress: Progress) -> None:
            nonlocal looks, was_waiting
            looks, waiting = looks + 1, progress.activity.startswith("waiting")
            if looks % _LOOKS_A_LINE == 0 or (waiting and not was_waiting):
                tell(" · ".join([summary(progress), *troubles(progress)]))
            was_waiting = waiting

        with _following(path, _LOOK_SECONDS, log):
            yield tell
        return
    screen = console(stderr=True)
    with (
        Live("", console=screen, auto_refresh=False, transient=True, redirect_stdout=False) as live,
        _following(path, _BAR_SECONDS, lambda progress: live.update(_bar(progress), refresh=True)),
    ):
        yield lambda text: screen.print(sanitise(keys.redact(text)), soft_wrap=True)
