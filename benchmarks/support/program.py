"""The tui-regress that is measured: this one, or another install that TUI_REGRESS_BIN names."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.support.synthetic_run import Shape, write_results
from benchmarks.support.usage import Used, used_by

PROGRAM = os.environ.get("TUI_REGRESS_BIN") or str(Path(sys.executable).with_name("tui-regress"))
NO_GO = 1


def measure(home: Path, *arguments: object, exit_code: int = 0, env: dict | None = None) -> Used:
    return used_by(
        [PROGRAM, *map(str, arguments)],
        exit_code,
        env=os.environ | (env or {}) | {"TUI_REGRESS_HOME": str(home)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def finished_run(shape: Shape, home: Path) -> Path:
    """Stored by the program itself, since it may not read this version's format."""
    command = [PROGRAM, "compare", *write_results(shape, home, whole=True)]
    earlier = set(home.glob("runs/*.sqlite"))
    ended = subprocess.run(
        command, env=os.environ | {"TUI_REGRESS_HOME": str(home)}, capture_output=True, text=True
    )
    if ended.returncode > NO_GO:
        raise SystemExit(ended.stderr)
    [run] = set(home.glob("runs/*.sqlite")) - earlier
    return run
