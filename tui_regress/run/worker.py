"""The detached process behind a run: `python -m tui_regress.run.worker RUN_FILE`."""

import os
import sys
import time
from pathlib import Path

from tui_regress.errors import UserError
from tui_regress.garbage import collect_rarely
from tui_regress.run.detaching import READY
from tui_regress.store.liveness import working_on


def main(path: Path) -> None:
    """Its one line of output, `READY` or a fault, comes before the slow imports."""
    started_at = time.time()
    collect_rarely()
    try:
        with working_on(path):
            print(READY, flush=True)
            # The starter stops reading here, and the user's own code may print.
            with Path(os.devnull).open("w") as nowhere:
                os.dup2(nowhere.fileno(), sys.stdout.fileno())
            from tui_regress.run.control import execute_locked

            execute_locked(path, started_at)
        from tui_regress.review.review import store_verdicts

        store_verdicts(path)
    except UserError as error:
        sys.stdout.buffer.write(error.cause.encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
