"""`serve`: the runs, their reports and the decision log, for a team's browsers."""

from pathlib import Path
from typing import Annotated

import typer

from tui_regress import home
from tui_regress.cli.common import LogOption, tell
from tui_regress.errors import UserError
from tui_regress.exposure import LOOPBACK, TOKEN_VARIABLE, expose

HostOption = Annotated[
    str, typer.Option(metavar="ADDRESS", help=f"Beyond loopback, set {TOKEN_VARIABLE}.")
]


def serve(
    host: HostOption = LOOPBACK,
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="PORT", help="0 picks a free one.")
    ] = 8400,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that browsers reach it by.")
    ] = None,
    log: LogOption = None,
) -> None:
    """Serve the runs, their HTML reports and JSON, and the decision log. It changes nothing.

    \b
    Example:
      tui-regress serve --port 8400
    """
    try:
        import uvicorn

        from tui_regress.serve.app import MAX_REQUEST_BYTES, build_app
    except ModuleNotFoundError as missing:
        cause = f"serve needs {missing.name}, from the web extra: pip install 'tui-regress[web]'"
        raise UserError(cause) from None

    exposure = expose(
        host, allow_host or [], max_request_bytes=MAX_REQUEST_BYTES, reads_authorization=True
    )
    with exposure.listen(port) as listener:
        url = exposure.url(listener.getsockname()[1])
        tell(f"Serving {home.runs_dir()} at {url}")
        if exposure.token:
            tell(f"In a browser, sign in with any name and {TOKEN_VARIABLE} as the password.")
        app = build_app(exposure, Path.cwd(), log)
        config = uvicorn.Config(app, log_level="warning", server_header=False, ws="none")
        uvicorn.Server(config).run([listener])
