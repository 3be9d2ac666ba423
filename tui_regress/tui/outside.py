"""Hand the terminal to the user's editor or pager."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App

from tui_regress.errors import UserError


def _run(app: App[Any], variables: tuple[str, ...], default: str, path: Path) -> int:
    setting = next((os.environ[name] for name in variables if os.environ.get(name)), default)

    def attempt() -> int | Exception:
        # An exception inside `suspend` would leave the app without its terminal.
        try:
            return subprocess.call([*shlex.split(setting), str(path)])
        except (OSError, ValueError) as error:
            return error

    if app.is_headless:
        outcome = attempt()
    else:
        with app.suspend():
            outcome = attempt()
    if isinstance(outcome, Exception):
        raise UserError(f"cannot start {setting!r} ({outcome}); set ${variables[-1]}")
    return outcome


def edit_file(app: App[Any], path: Path) -> bool:
    """False when the editor ended in failure, as `:cq` does."""
    return _run(app, ("VISUAL", "EDITOR"), "vi", path) == 0


def edit_text(app: App[Any], text: str, name: str) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        path.write_text(text, encoding="utf-8")
        return (
            path.read_text(encoding="utf-8-sig", errors="replace") if edit_file(app, path) else None
        )


def page(app: App[Any], text: str) -> None:
    """`text` must be sanitised already: a pager may pass escapes through."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.txt")
        path.write_text(text, encoding="utf-8")
        _run(app, ("PAGER",), "less", path)
