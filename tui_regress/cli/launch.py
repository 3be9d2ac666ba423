"""Start the app in this terminal."""

import gc
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from tui_regress.errors import UserError


def launch(opening: Callable[[Any], Any] | None = None) -> NoReturn:
    """Run the app. `opening` gets it once it is up, and may put a screen over the home screen."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError(
            "the app needs a terminal (over SSH, use `ssh -t`); "
            "`tui-regress --help` lists the commands that work without one"
        )
    # Imports make next to no garbage, so collecting during them only delays the first paint.
    gc.disable()
    from tui_regress import home
    from tui_regress.store.listing import SUFFIX
    from tui_regress.store.liveness import is_running
    from tui_regress.tui.app import RegressApp

    gc.freeze()
    gc.enable()
    app = RegressApp(opening)
    app.run()
    from tui_regress.cli.common import tell

    for path in sorted(home.runs_dir().glob(f"*{SUFFIX}")):
        if is_running(path):
            tell(f"A run is still going. To watch it: tui-regress open {path.stem}")
    sys.exit(app.return_code or 0)
