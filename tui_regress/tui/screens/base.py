"""What every full screen has: a title line, a footer of keys, help, and room for slow work."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.messages import Prune
from textual.screen import Screen
from textual.timer import Timer

from tui_regress.tui import keymap, paint
from tui_regress.tui.screens.dialogs import Busy
from tui_regress.tui.widgets.key_bar import KeyBar
from tui_regress.tui.widgets.lines import Panel

Result = TypeVar("Result")
WIDE = 130
"""From this many columns, screens put panes side by side."""
SHORT = 20
"""Under this many rows, screens drop their secondary panels."""
TYPING_PAUSE_SECONDS = 0.2


class Page(Screen[None], inherit_bindings=False):
    """Build widgets in `__init__` and yield them from `body`, so that no key finds one missing."""

    DEFAULT_CSS = """
    Page { overflow: hidden; }
    Page > #title { dock: top; height: 1; background: $panel; }
    """
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (SHORT, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.BACK, keymap.HELP, keymap.PALETTE, keymap.QUIT, keymap.NEXT_PANE,
        ("shift+tab", "app.focus_previous"),
    ]  # fmt: skip

    about = ""
    """What the screen is for; the help opens with it."""
    terms: tuple[str, ...] = ()
    """The glossary entries that the help lists first."""

    def __init__(self) -> None:
        super().__init__()
        self.title_bar = Panel(self._title_line, id="title")
        self.key_bar = KeyBar(self.next_steps)
        self._pause: Timer | None = None

    @property
    def wide(self) -> bool:
        return self.app.size.width >= WIDE

    def heading(self) -> Content:
        raise NotImplementedError

    def status(self) -> Content:
        """The right end of the title line. Call `title_bar.show()` when either end changes."""
        return paint.BLANK

    def next_steps(self) -> list[Binding]:
        """The keys that matter most now, which a narrow footer offers first if they are enabled."""
        return []

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def _title_line(self, width: int) -> list[Content]:
        status = self.status()
        if status.cell_length > width * 0.6:
            status = paint.BLANK
        return [paint.fit(self.heading(), width - status.cell_length - 1) + " " + status]

    def compose(self) -> ComposeResult:
        # Textual sets these only after a first layout, and then styles and paints it all again.
        short = self.app.size.height < SHORT
        self.add_class("-wide" if self.wide else "-narrow", "-short" if short else "-tall")
        yield self.title_bar
        yield from self.body()
        yield self.key_bar

    async def on_prune(self, event: Prune) -> None:
        # Textual would stop them only once the widgets that they draw on are gone.
        self.workers.cancel_node(self)

    def leave(self) -> None:
        if self.app.screen is self:
            self.app.pop_screen()

    async def action_back(self) -> None:
        self.leave()

    def tell(self, message: str) -> None:
        """A remark in the footer, until the next key."""
        self.key_bar.remark(message)

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(text)
        self.tell("Sent to your terminal's clipboard, if it allows that.")

    def after_typing(self, then: Callable[[], Any]) -> None:
        """Call `then` once the keys pause, in place of any call that still waits."""
        if self._pause:
            self._pause.stop()
        self._pause = self.set_timer(TYPING_PAUSE_SECONDS, then)

    def slowly(self, doing: str, work: Callable[[], Result], then: Callable[[Result], Any]) -> None:
        """Run `work` on a thread behind a "doing…" box. A `UserError` is shown instead."""
        self.app.push_screen(Busy(doing, work, then))
