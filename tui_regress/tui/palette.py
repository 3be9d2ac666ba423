"""The command palette: every key of the current screen by name, and the themes."""

from functools import partial
from typing import Any

from textual.command import CommandPalette, SimpleCommand, SimpleProvider
from textual.screen import Screen

from tui_regress.tui import keymap
from tui_regress.tui.widgets.key_bar import Action, actions_of

_LEFT_OUT = {binding.action for binding in (*keymap.MOVES, keymap.PALETTE)}
_GENERAL = {key.action for key in (keymap.BACK, keymap.HELP, keymap.QUIT, keymap.NEXT_PANE)}


def _general_last(action: Action) -> tuple[bool, bool]:
    binding = action.active.binding
    return binding.action in _GENERAL, not binding.show


class Palette(CommandPalette):
    DEFAULT_CSS = """
    Palette > Vertical { margin-top: 1; }
    Palette SearchIcon, Palette LoadingIndicator { display: none !important; }
    """

    def on_descendant_focus(self) -> None:
        for field in self.query("Input"):
            field.cursor_blink = False  # type: ignore[attr-defined]


def palette_for(screen: Screen[Any]) -> CommandPalette:
    app = screen.app
    commands = [
        SimpleCommand(
            f"{action.active.binding.tooltip} ({action.keys[0]})",
            partial(app.run_action, action.active.binding.action, action.active.node),
        )
        for action in sorted(actions_of(screen), key=_general_last)
        if action.active.binding.action not in _LEFT_OUT
    ]
    for name, theme in app.available_themes.items():
        shade = "dark" if theme.dark else "light"
        choose = partial(setattr, app, "theme", name)
        commands.append(SimpleCommand(f"Theme: {name} ({shade})", choose))
    provider: Any = SimpleProvider(screen, list(commands))
    return Palette([provider], placeholder="Search every action…")
