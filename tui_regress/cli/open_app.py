"""The commands that open the app."""

import gc
import sys
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

import typer

from tui_regress.cli.common import CandidateOption, RunArgument, SuiteArgument, tell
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
    for path in sorted(home.runs_dir().glob(f"*{SUFFIX}")):
        if is_running(path):
            tell(f"A run is still going. To watch it: tui-regress open {path.stem}")
    raise typer.Exit(app.return_code or 0)


def open_home() -> None:
    launch()


def new(
    suite: SuiteArgument,
    baseline: Annotated[
        str, typer.Argument(metavar="BASELINE", help="The model you run today.")
    ] = "",
    candidate: Annotated[
        str, typer.Argument(metavar="CANDIDATE", help="The model you want to move to.")
    ] = "",
) -> None:
    """Set up a run in the app, and see its size and cost before it starts.

    \b
    Example:
      tui-regress new support-intents
    """
    from tui_regress.suite.discover import find_suite
    from tui_regress.tui import routes

    path = find_suite(suite)
    launch(lambda app: routes.new_run(app, path, baseline, candidate))


def open_run(run: RunArgument = "latest", candidate: CandidateOption = None) -> None:
    """Open a run in the app: live if it is still going, else its results.

    \b
    Example:
      tui-regress open latest
    """
    from tui_regress.run.review import open_review
    from tui_regress.store.listing import find_run
    from tui_regress.tui import routes

    path, side = find_run(run), None
    if candidate is not None:
        with open_review(path, candidate) as review:
            side = review.side
    launch(lambda app: routes.open_run(app, path, side))
