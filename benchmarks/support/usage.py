"""The time and memory that a command uses.

On Linux a process's peak memory starts at its parent's. So the command is started by this file,
running as a program of its own, and what the benchmark holds in memory does not count against it.
"""

import json
import os
import subprocess
import sys
import time
from typing import NamedTuple


class Used(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float


def used_by(command: list, exit_code: int = 0, **popen_options) -> Used:
    """Stops the benchmark if the command ends with another exit code."""
    ours, theirs = os.pipe()
    with os.fdopen(ours) as report, os.fdopen(theirs, "w") as their_end:
        parent = [sys.executable, "-I", "-S", __file__, str(theirs)]
        ended = subprocess.run([*parent, *command], pass_fds=[theirs], **popen_options)
        if ended.returncode != exit_code:
            raise SystemExit(f"{' '.join(map(str, command))} exited with {ended.returncode}")
        their_end.close()
        return Used(*json.load(report))


def _run_and_report(descriptor: str, *command: str) -> int:
    started = time.perf_counter()
    child = subprocess.Popen(command)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    os.write(int(descriptor), json.dumps([seconds, usage.ru_utime + usage.ru_stime, mib]).encode())
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_run_and_report(*sys.argv[1:]))
