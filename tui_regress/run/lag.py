"""Keep this process's own delays out of the timings, and say so when that failed."""

import gc
import sys
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from tui_regress.garbage import collect_rarely
from tui_regress.text.numbers import milliseconds, percent

_NOTICEABLE_MS = 10
_SHARE_OF_A_CALL = 0.1
_SHARE_OF_THE_RUN = 0.05
_SWITCH_SECONDS = 0.0005


@contextmanager
def responsive() -> Iterator[None]:
    """By default a grading thread holds a stream up for 5 ms at a time, and the garbage
    collector often walks every class of the SDKs, which takes far longer."""
    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(_SWITCH_SECONDS)
    collect_rarely()
    try:
        yield
    finally:
        gc.unfreeze()
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval)


class LagMeter:
    """A timer that fires late shows how late a reply that arrived then would have been read."""

    def __init__(self) -> None:
        self._watched_ms = 0.0
        self._stalls_ms = array("f")
        self._latencies_ms = array("f")

    def tick(self, wanted_seconds: float, took_seconds: float) -> None:
        self._watched_ms += took_seconds * 1000
        if (late_ms := (took_seconds - wanted_seconds) * 1000) >= _NOTICEABLE_MS:
            self._stalls_ms.append(late_ms)

    def timed(self, latency_ms: float) -> None:
        self._latencies_ms.append(latency_ms)

    def notice(self) -> str | None:
        if not self._latencies_ms or self._watched_ms < 1000:
            return None
        harmless = median(self._latencies_ms) * _SHARE_OF_A_CALL
        stalls = [stall for stall in self._stalls_ms if stall > harmless]
        share = sum(stalls) / self._watched_ms
        if share < _SHARE_OF_THE_RUN:
            return None
        return (
            f"This machine lagged for {percent(share)} of the run, by up to "
            f"{milliseconds(max(stalls))}, so latencies read too high. "
            "Lower --concurrency or use a quieter machine."
        )
