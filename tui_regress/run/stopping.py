"""Ask a run to stop. The request goes through the run file, so no process id is needed."""

import time
from pathlib import Path

from tui_regress.store import liveness
from tui_regress.store.runfile import RunFile

STOP_KEY = "stop"
GRACE_SECONDS = 5
"""How long a stop waits for the calls in flight, by default."""


def request_stop(path: Path, grace: float = GRACE_SECONDS) -> bool:
    """Returns at once, with whether the run was going."""
    if not liveness.is_running(path):
        return False
    with RunFile(path) as run:
        run.set(STOP_KEY, {"at": time.time(), "grace": grace})
    return True


def wait_until_stopped(path: Path, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while liveness.is_running(path):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
