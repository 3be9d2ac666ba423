"""Small boxes over a screen: a message, a question, a choice, a wait."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.suggester import Suggester

from tui_regress.checks.threads import on_own_thread
from tui_regress.errors import FAULTS
from tui_regress.present.table import Column
from tui_regress.tui import keymap, paint, wording
from tui_regress.tui.table import Cells
from tui_regress.tui.widgets.fields import Field
from tui_regress.tui.widgets.key_bar import KeyBar
from tui_regress.tui.widgets.lines import Panel
from tui_regress.tui.widgets.rows import RowList

Value = TypeVar("Value")


def explaining_errors(
    app: App[Any], function: Callable[..., Any]
) -> Callable[..., Awaitable[None]]:
    """`function`, sync or async, with any fault that the user can put right shown in a box."""

    async def call(*arguments: Any) -> None:
        try:
            if inspect.isawaitable(result := function(*arguments)):
                await result
        except FAULTS as fault:
            await app.push_screen(Notice("That did not work", wording.problem(fault)))

    return call


def paragraph(message: paint.Part, style: str = "") -> Panel:
    content = paint.text(message, style) if isinstance(message, str) else message
    return Panel(lambda width: paint.wrap(content, width) if content else [])


class Dialog(ModalScreen[None], inherit_bindings=False):
    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 60%; }
    Dialog > #box {
        width: 76; max-width: 100%; height: auto; max-height: 100%;
        border: round $primary; border-title-style: bold; background: $surface;
    }
    Dialog KeyBar { background: $surface; }
    Dialog .body { height: auto; max-height: 100%; padding-bottom: 1; scrollbar-size-vertical: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.BACK, keymap.quiet(keymap.QUIT), keymap.NEXT_PANE,
        ("shift+tab", "app.focus_previous"),
    ]  # fmt: skip

    def __init__(self, title: str):
        super().__init__()
        self._title = title

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = paint.line(self._title)
            with VerticalScroll(classes="body", can_focus=False):
                yield from self.body()
            yield KeyBar()

    async def action_back(self) -> None:
        await self.finish()

    async def finish(self, then: Callable[..., Any] | None = None, *arguments: Any) -> None:
        """Close, and go on with `then`. A second key that was already on its way does nothing."""
        app = self.app
        if app.screen is self:
            app.pop_screen()
            if then is not None:
                await explaining_errors(app, then)(*arguments)


class Notice(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("enter", "accept", "ok", "Close this message"),
        *keymap.MOVES[:2],
    ]

    def __init__(self, title: str, message: paint.Part, then: Callable[[], Any] | None = None):
        super().__init__(title)
        self._message = message
        self._then = then

    def body(self) -> ComposeResult:
        yield paragraph(self._message)

    def action_move(self, by: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=by, animate=False)

    async def action_accept(self) -> None:
        await self.finish(self._then)


class Confirm(Notice):
    """Asks before money is spent, a run is stopped or a record is made."""

    BINDINGS: ClassVar[list[BindingType]] = [keymap.key("enter", "accept", "yes", "Go ahead")]


class FormDialog(Dialog):
    """If `submit` raises a `UserError`, the box stays, and so does what was typed."""

    AUTO_FOCUS = "Field, ChoiceField"
    BINDINGS: ClassVar[list[BindingType]] = [keymap.key("enter", "accept", "ok", "Accept")]

    def __init__(self, title: str):
        super().__init__(title)
        self.problem = Panel()

    def fields(self) -> ComposeResult:
        raise NotImplementedError

    def submit(self) -> Any:
        """It may return a function, which is called once the box has closed."""
        raise NotImplementedError

    def body(self) -> ComposeResult:
        yield from self.fields()
        yield self.problem

    async def action_accept(self) -> None:
        try:
            follow_up = self.submit()
        except FAULTS as fault:
            message = paint.text(wording.problem(fault), paint.BAD)
            self.problem.show(lambda width: paint.wrap(message, width, "✗ "))
        else:
            await self.finish(follow_up)


class Ask(FormDialog):
    """One line of text. `then` gets it, and acts as `submit` does."""

    def __init__(
        self,
        title: str,
        message: str,
        then: Callable[[str], Any],
        value: str = "",
        suggester: Suggester | None = None,
    ):
        super().__init__(title)
        self._message = message
        self._then = then
        self.field = Field(value, suggester=suggester)
        self.field.styles.margin = (0, 1)

    def fields(self) -> ComposeResult:
        yield paragraph(self._message, paint.MUTED)
        yield self.field

    def submit(self) -> Any:
        return self._then(self.field.value.strip())


class Pick(Dialog, Generic[Value]):
    """One of a list: each option is its value and two cells, a name and a detail."""

    def __init__(
        self,
        title: str,
        options: Sequence[tuple[Value, Cells]],
        then: Callable[[Value], Any],
        current: Value | None = None,
    ):
        super().__init__(title)
        self.options: RowList[tuple[Value, Cells]] = RowList(
            [Column("", shrinks_to=20), Column("", shrinks_to=10)],
            lambda option: option[1],
            lambda option: self.finish(then, option[0]),
        )
        values = [value for value, _ in options]
        self.options.show(options, values.index(current) if current in values else 0)
        self.options.styles.height = max(len(options), 1)

    def body(self) -> ComposeResult:
        yield self.options

    def on_resize(self) -> None:
        self.options.styles.max_height = max(self.size.height - 4, 1)


class Busy(ModalScreen[None], Generic[Value], inherit_bindings=False):
    """Holds the keyboard while a thread works. It is static: a spinner would flood SSH."""

    DEFAULT_CSS = """
    Busy { align: center middle; background: transparent; }
    Busy > Panel { width: 44; max-width: 100%; border: round $primary; background: $surface; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [keymap.QUIT]

    def __init__(self, doing: str, work: Callable[[], Value], then: Callable[[Value], Any]):
        super().__init__()
        self._label: Content = paint.line(f"{doing}…")
        self._work = work
        self._then = then

    def compose(self) -> ComposeResult:
        yield paragraph(self._label)

    def on_mount(self) -> None:
        self.app.run_worker(self._wait(self.app))

    async def _wait(self, app: App[Any]) -> None:
        outcome = in_background(self._work)
        await asyncio.wait([outcome])
        while app.screen is not self:  # Other work has put a message on top.
            await asyncio.sleep(0.1)
        app.pop_screen()
        await explaining_errors(app, lambda: self._then(outcome.result()))()


def in_background(work: Callable[[], Value]) -> "asyncio.Future[Value]":
    """On a daemon thread, so that quitting never waits for it."""
    return asyncio.wrap_future(on_own_thread(work))
