"""Start the process that works a run once its starter has gone."""

import subprocess
import sys
import threading
from pathlib import Path

from tui_regress.errors import UserError

READY = "ready"
"""What the worker prints once it holds the run."""


def start_apart(
    module: str, *arguments: str, stdin: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """Run a module of ours in a session of its own, so that it outlives this terminal."""
    process = subprocess.Popen(
        # -P keeps the user's working directory from shadowing the modules that we import.
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def detach(path: Path) -> Path:
    """Start a worker. Returns `path` once the run reads as running."""
    process = start_apart("tui_regress.run.worker", str(path.absolute()))
    assert process.stdout is not None
    with process.stdout:
        said = process.stdout.readline().decode(errors="replace").strip()
    if said != READY:
        raise UserError(said or "the worker process did not start", path)
    return path
