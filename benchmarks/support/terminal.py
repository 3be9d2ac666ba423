"""A program on a pseudo-terminal, with a stopwatch on what it prints."""

import os
import pty
import select
import subprocess
import sys
import termios
import time
from typing import Self

PATIENCE_SECONDS = 60


class Terminal:
    def __init__(self, command: list[str], env: dict[str, str], size=(80, 24), cwd=None):
        self._ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, size[::-1])
        env = env | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        env |= {"COLUMNS": str(size[0]), "LINES": str(size[1])}
        self._since = time.perf_counter()
        self._process = subprocess.Popen(
            command, stdin=theirs, stdout=theirs, stderr=theirs, env=env, cwd=cwd
        )
        os.close(theirs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_) -> None:
        self._process.kill()
        os.close(self._ours)
        self._process.wait()

    def _read(self, seconds: float) -> bytes:
        ready, _, _ = select.select([self._ours], [], [], max(seconds, 0))
        return os.read(self._ours, 1 << 16) if ready else b""

    def send(self, keys: str) -> None:
        self._since = time.perf_counter()
        os.write(self._ours, keys.encode())

    def until(self, text: str, quiet: float = 0) -> float:
        """Seconds from the start or the last key to `text`, or to the last byte before a pause."""
        printed = b""
        while text.encode() not in printed:
            if not (chunk := self._read(PATIENCE_SECONDS)):
                raise SystemExit(f"never saw {text!r} in {printed[-2000:]!r}")
            printed += chunk
        last = time.perf_counter()
        while quiet and self._read(quiet):
            last = time.perf_counter()
        return last - self._since

    def bytes_in(self, seconds: float) -> int:
        end, total = time.perf_counter() + seconds, 0
        while (left := end - time.perf_counter()) > 0:
            total += len(self._read(left))
        return total

    @property
    def peak_mib(self) -> float:
        """Only Linux tells a running process's peak. Elsewhere this is its present size."""
        if sys.platform != "linux":
            return int(subprocess.check_output(["ps", "-o", "rss=", str(self._process.pid)])) / 1024
        with open(f"/proc/{self._process.pid}/status") as status:  # noqa: PTH123
            return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024
