"""The terminal app: its theme, the palette, and how it ends."""

import traceback
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, ClassVar

from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import BindingType
from textual.screen import Screen

from tui_regress import __version__, home, keys
from tui_regress.errors import FAULTS
from tui_regress.files.atomic import write_atomic
from tui_regress.files.decoding import announcing
from tui_regress.text.safe import sanitise
from tui_regress.tui import wording
from tui_regress.tui.palette import palette_for
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.dialogs import Notice, explaining_errors
from tui_regress.tui.screens.help import HelpScreen
from tui_regress.tui.screens.home import HomeScreen
from tui_regress.tui.widgets.fields import Field

EXIT_CRASH = 2


class CrashReport(RuntimeError):
    """Textual prints an error that can render itself, in place of its own report."""

    def __rich__(self) -> Text:
        return Text(str(self))


class RegressApp(App[None], inherit_bindings=False):
    """The home screen is always at the bottom. `opening` may put another on top of it."""

    TITLE = "tui-regress"
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = []

    def __init__(self, opening: Callable[[App[None]], Any] | None = None):
        super().__init__()
        self.animation_level = "none"
        self._opening = opening
        self._while_open = ExitStack()
        self._theme_file = home.settings_dir() / "theme"
        saved = self._theme_file.read_text().strip() if self._theme_file.is_file() else ""
        if saved in self.available_themes:
            self.theme = saved

    def get_default_screen(self) -> Screen[None]:
        return HomeScreen()

    async def on_mount(self) -> None:
        self._while_open.enter_context(announcing(self._announce))
        self.theme_changed_signal.subscribe(self, explaining_errors(self, self._save_theme))
        if self._opening:
            await explaining_errors(self, self._opening)(self)

    def on_unmount(self) -> None:
        self._while_open.close()

    def _announce(self, notice: str) -> None:
        """A toast, since the screen that read the file may be gone by now."""
        self.notify(
            sanitise(wording.in_the_app(notice)), severity="warning", timeout=15, markup=False
        )

    def _save_theme(self, _theme: object) -> None:
        if self._theme_file.is_file() or self.theme != "textual-dark":
            self._theme_file.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(self._theme_file, self.theme)

    async def on_event(self, event: events.Event) -> None:
        """Over SSH, keys arrive in bursts. Each must find the work of those before it done."""
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            if isinstance(self.screen, Page):
                self.screen.tell("")
            if self.focused is None:
                self.screen.focus_next()
            if isinstance(self.focused, Field):
                await self.focused.caught_up()
        await super().on_event(event)

    async def run_action(self, *arguments: Any, **named: Any) -> bool:
        """A fault that the user can put right is shown, and the app goes on."""
        try:
            return await super().run_action(*arguments, **named)
        except FAULTS as fault:
            await self.push_screen(Notice("That did not work", wording.problem(fault)))
            return True

    async def action_help(self) -> None:
        await self.push_screen(HelpScreen(self.screen))

    def action_command_palette(self) -> None:
        self.push_screen(palette_for(self.screen))

    def _handle_exception(self, error: Exception) -> None:
        """Textual's own crash report prints local variables, and a key may be one of them.

        This method is private, but Textual has no public hook for an unhandled error.
        """
        report = "".join(traceback.format_exception(getattr(error, "error", error)))
        report += f"\nThis is a bug in tui-regress {__version__}. Your work is saved."
        super()._handle_exception(CrashReport(sanitise(keys.redact(report))))
        self.exit(return_code=EXIT_CRASH)
