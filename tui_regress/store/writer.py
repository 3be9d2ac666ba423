"""Writes to a run file from a thread of its own, so that the disk never holds up a stream."""

import asyncio
import queue
import threading
import time
from collections.abc import Callable
from typing import Any, Self, TypeVar

from tui_regress.store.runfile import RunFile

T = TypeVar("T")
_Job = tuple[Callable[[RunFile], Any], "asyncio.Future[Any] | None"]

CHECKPOINT_SECONDS = 1.0
"""The main file of a killed run, copied without its journal, lacks at most twice this long."""
_LONGEST_LINGER_SECONDS = 0.015
_LINGER_SHARE = 0.06
_PAUSES_PER_LINGER = 12
_WOKEN_TOGETHER = 3


class Writer:
    """Whatever is waiting shares one transaction. After a failure, every later write fails too."""

    def __init__(self, run: RunFile):
        self.failure: Exception | None = None
        self._path = run.path
        self._linger = 0.001
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._thread = threading.Thread(target=self._work, args=[RunFile(self._path)], daemon=True)
        self._thread.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)

    def expect_writes_every(self, seconds: float) -> None:
        """A commit costs more than its rows, so a write waits a little for others to share it."""
        self._linger = min(_LONGEST_LINGER_SECONDS, seconds * _LINGER_SHARE)

    def post(self, write: Callable[[RunFile], object]) -> None:
        """Queue a write without waiting for it. Writes happen in the order they were queued."""
        self._jobs.put((write, None))

    async def write(self, write: Callable[[RunFile], T]) -> T:
        """Returns once the write is committed. Cancelling the wait does not cancel the write."""
        committed: asyncio.Future[T] = self._loop.create_future()
        self._jobs.put((write, committed))
        return await committed

    def _work(self, run: RunFile) -> None:
        folded_at = time.monotonic()
        with run:
            while True:
                if time.monotonic() - folded_at >= CHECKPOINT_SECONDS:
                    run.checkpoint()
                    folded_at = time.monotonic()
                try:
                    waiting = [self._jobs.get(timeout=CHECKPOINT_SECONDS)]
                except queue.Empty:
                    continue
                self._wait_for_a_lull()
                waiting += [self._jobs.get() for _ in range(self._jobs.qsize())]
                self._commit(run, [job for job in waiting if job])
                if None in waiting:
                    return

    def _wait_for_a_lull(self) -> None:
        """Answers come in bursts, and waiting on after one has ended would only slow the run."""
        for _ in range(_PAUSES_PER_LINGER):
            queued = self._jobs.qsize()
            time.sleep(self._linger / _PAUSES_PER_LINGER)
            if self._jobs.qsize() == queued:
                return

    def _commit(self, run: RunFile, jobs: list[_Job]) -> None:
        results: list[Any] = [None] * len(jobs)
        if self.failure is None:
            try:
                with run.writing():
                    results = [write(run) for write, _ in jobs]
            except Exception as error:
                self.failure = error
        awaited = [(done, result) for (_, done), result in zip(jobs, results, strict=True) if done]
        if awaited:
            self._loop.call_soon_threadsafe(_wake, awaited, self.failure)


def _wake(awaited: list[tuple["asyncio.Future[Any]", Any]], failure: Exception | None) -> None:
    """A few at a time: each goes on to send a call, and a burst would keep replies waiting."""
    if later := awaited[_WOKEN_TOGETHER:]:
        asyncio.get_running_loop().call_soon(_wake, later, failure)
    for done, result in awaited[:_WOKEN_TOGETHER]:
        if done.cancelled():
            continue
        if failure:
            done.set_exception(failure)
        else:
            done.set_result(result)
