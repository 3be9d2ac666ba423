"""Notice when the whole process stood still: a closed laptop, Ctrl-Z or a paused machine."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from tui_regress.periodic import every

BEAT_SECONDS = 0.25
SHORTEST_SLEEP_SECONDS = 1.5


def _clocks() -> tuple[float, float]:
    """The monotonic clock stops while a machine is suspended, and the other can be set back."""
    return time.monotonic(), time.time()


class SleepWatch:
    """It beats in a thread, so that an app which blocks the event loop is not taken for a sleep."""

    def __init__(self) -> None:
        self._sleeps = 0
        self._last_beat: tuple[float, float] | None = None
        self._lock = threading.Lock()

    @contextmanager
    def watching(self) -> Iterator[None]:
        self._last_beat = _clocks()
        try:
            with every(BEAT_SECONDS, self.sleeps):
                yield
        finally:
            self._last_beat = None

    def sleeps(self) -> int:
        """How many there have been, one that has only just ended included."""
        with self._lock:
            if before := self._last_beat:
                now = self._last_beat = _clocks()
                gap = max(now[0] - before[0], now[1] - before[1])
                self._sleeps += gap > SHORTEST_SLEEP_SECONDS
            return self._sleeps

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """A deadline that starts again after a sleep, as the reply may be waiting to be read."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def expire(sleeps_before: int) -> None:
            nonlocal timer
            if (sleeps := self.sleeps()) == sleeps_before:
                deadline.reschedule(loop.time())
            else:
                timer = loop.call_later(seconds, expire, sleeps)

        async with asyncio.timeout(None) as deadline:
            timer = loop.call_later(seconds, expire, self.sleeps())
            try:
                yield
            finally:
                timer.cancel()
