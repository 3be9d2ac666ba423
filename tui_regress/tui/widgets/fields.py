"""One-line form fields."""

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message
from textual.suggester import Suggester
from textual.widget import Widget
from textual.widgets import Input, Static

from tui_regress.text.safe import sanitise
from tui_regress.tui import keymap, paint

FIELD_MOVES: list[BindingType] = [
    keymap.key("down", "app.focus_next", "next field", "Move to the next field", footer=False),
    keymap.key(
        "up", "app.focus_previous", "previous field", "Move to the previous field", footer=False
    ),
]


class Field(Input):
    """A blinking cursor would keep an idle SSH link busy."""

    DEFAULT_CSS = """
    Field.-textual-compact { width: 1fr; height: 1; padding: 0 1; background: $foreground 7%; }
    Field.-textual-compact:focus { background: $primary 25%; }
    """

    def __init__(
        self, value: str = "", placeholder: str = "", suggester: Suggester | None = None
    ) -> None:
        super().__init__(
            sanitise(value).replace("\n", " "), placeholder, suggester=suggester, compact=True
        )
        self.cursor_blink = False

    def replace(self, text: str, start: int, end: int) -> None:
        """Pasted text may hold escapes too."""
        super().replace(sanitise(text), start, end)


class Choice(Widget, can_focus=True):
    """One of a few words, side by side."""

    DEFAULT_CSS = """
    Choice { width: 1fr; height: auto; padding: 0 1; }
    Choice:focus { background: $primary 25%; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("right,space", "shift(1)", "choose", "Choose the next option"),
        Binding("left", "shift(-1)", show=False, priority=True),
    ]

    class Changed(Message):
        pass

    def __init__(self, options: Sequence[str], value: str | None = None):
        super().__init__()
        self.options = options
        self.value = value or options[0]

    def render(self) -> Content:
        return Content("  ").join(
            paint.text(f"●\N{NO-BREAK SPACE}{option}", f"bold {paint.ACCENT}")
            if option == self.value
            else paint.text(f"○\N{NO-BREAK SPACE}{option}", paint.MUTED)
            for option in self.options
        )

    def action_shift(self, by: int) -> None:
        self.value = self.options[(self.options.index(self.value) + by) % len(self.options)]
        self.refresh()
        self.post_message(self.Changed())


class Labelled(Horizontal):
    """The label is underlined while its field has the focus, for terminals without colour."""

    DEFAULT_CSS = """
    Labelled { height: auto; padding: 0 1; }
    Labelled > Static { width: 13; color: $text-muted; }
    Labelled:focus-within > Static { color: $text-primary; text-style: bold underline; }
    """

    def __init__(self, label: str, *fields: Widget):
        super().__init__(Static(paint.line(label)), *fields)
