"""Paths as people type and read them."""

import os
from pathlib import Path

from textual.suggester import Suggester

from tui_regress.text.safe import one_line


def short_path(path: Path) -> str:
    path = Path(os.path.normpath(path.absolute()))
    for base, prefix in ((Path.cwd(), ""), (Path.home(), "~/")):
        if path.is_relative_to(base):
            return prefix + str(path.relative_to(base))
    return str(path)


def typed_path(text: str) -> Path:
    return Path(os.path.expanduser(text.strip("'\"")))  # noqa: PTH111 (Path's raises on ~nobody)


class PathSuggester(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        folder, slash, start = value.rpartition("/")
        try:
            found = sorted(typed_path(folder + slash).iterdir())
        except (OSError, ValueError):
            return None
        for path in found:
            hidden = path.name.startswith(".") and not start
            if path.name.startswith(start) and not hidden and one_line(path.name) == path.name:
                return folder + slash + path.name + ("/" if path.is_dir() else "")
        return None
