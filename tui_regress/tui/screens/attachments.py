"""Open or save a case's images and files, which a terminal cannot show."""

import os
import sys
import webbrowser
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tui_regress import home
from tui_regress.errors import UserError
from tui_regress.files.media import kind_of, save_copy
from tui_regress.providers.translation.media import content_of, described
from tui_regress.records import Attachment
from tui_regress.text.numbers import count
from tui_regress.text.safe import one_line
from tui_regress.tui import paint
from tui_regress.tui.paths import PathSuggester, short_path, typed_path
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.dialogs import Ask, Pick
from tui_regress.tui.table import Cells


def _has_desktop() -> bool:
    if sys.platform == "linux":
        return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return "SSH_CONNECTION" not in os.environ


def _open(page: Page, attachment: Attachment) -> None:
    if kind_of(content := content_of(attachment)) is None:
        raise UserError("only images and PDFs are opened; save this file instead")
    path = save_copy(home.cache_dir() / "opened" / attachment.sha256[:12], attachment.name, content)
    if not webbrowser.open(path.as_uri()):
        raise UserError("no viewer could be started; the file is here", path)
    page.tell(f"Opened {path.name}")


def _save_dialog(page: Page, attachments: Sequence[Attachment]) -> Ask:
    def save(folder: str) -> Callable[[], None]:
        paths = [save_copy(typed_path(folder), one.name, content_of(one)) for one in attachments]
        more = f" and {count(len(paths) - 1, 'more file')}" if paths[1:] else ""
        return partial(page.tell, f"Saved {short_path(paths[0])}{more}")

    listed = "\n".join(map(described, attachments))
    return Ask(
        "Save attachments", f"{listed}\n\nThe folder to save in:", save, ".", PathSuggester()
    )


async def offer_attachments(page: Page, attachments: Sequence[Attachment]) -> None:
    """A link is only ever copied: following it would tell its host that the case was read."""
    stored = [one for one in attachments if one.link is None]
    save = partial(page.app.push_screen, _save_dialog(page, stored))
    options: list[tuple[Callable[[], Any], Cells]] = []
    for one in attachments:
        about = paint.line(described(one), paint.MUTED)
        if one.link:
            address = one_line(one.link.url or one.link.file_id, 2000)
            options.append((partial(page.copy, address), ["Copy the address", about]))
        elif _has_desktop():
            options.append((partial(_open, page, one), ["Open", about]))
    if not options:
        await save()
        return
    options += [(save, ["Save", count(len(stored), "file")])] if stored else []
    await page.app.push_screen(Pick("Attachments", options, lambda act: act()))
