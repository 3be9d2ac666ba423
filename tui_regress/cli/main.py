"""Where the command starts, and how errors leave it."""

import atexit
import gc
import io
import os
import sys
import traceback

from tui_regress import __version__, keys
from tui_regress.errors import FAULTS, describe
from tui_regress.files.decoding import announcing
from tui_regress.garbage import collect_rarely


def _dispatch(args: list[str]) -> None:
    if args or "_TUI_REGRESS_COMPLETE" in os.environ:
        from tui_regress.cli.app import app
        from tui_regress.cli.common import tell

        with announcing(lambda notice: tell(f"warning: {notice}")):
            app(args, prog_name="tui-regress")
    else:
        # With nothing to parse, the home screen need not wait for the parser's import.
        from tui_regress.cli.launch import launch

        launch()


def _explain(error: Exception) -> str:
    if isinstance(error, FAULTS):
        return f"error: {describe(error)}"
    report = "".join(traceback.format_exception(error))
    return f"{report}\nThis is a bug in tui-regress {__version__}."


def main(args: list[str] | None = None) -> None:
    """Always ends in SystemExit. A crash is exit 2 too: 1 would read as a verdict."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    collect_rarely()
    atexit.register(gc.freeze)  # Nothing needs collecting on the way out.
    keys.remember_environment()
    try:
        _dispatch(sys.argv[1:] if args is None else args)
    except (KeyboardInterrupt, Exception) as error:
        from tui_regress.cli.common import EXIT_BAD_INPUT, EXIT_INTERRUPTED, tell

        if isinstance(error, KeyboardInterrupt):
            sys.exit(EXIT_INTERRUPTED)
        tell(_explain(error))
        sys.exit(EXIT_BAD_INPUT)
