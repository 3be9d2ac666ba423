"""What the screen underneath is for, its keys, and a line on every statistic."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content
from textual.screen import Screen

from tui_regress.present.glossary import GLOSSARY
from tui_regress.tui import keymap, paint
from tui_regress.tui.screens.base import Page
from tui_regress.tui.widgets.key_bar import actions_of
from tui_regress.tui.widgets.lines import Pager

TWO_COLUMNS_FROM = 130
_MOVES = {binding.action for binding in keymap.MOVES}


def _definitions(entries: list[tuple[str, str]], width: int, style: str) -> list[Content]:
    margin = min(max((len(name) for name, _ in entries), default=0) + 2, width // 3)
    lines = []
    for name, meaning in entries:
        lead = paint.text(name, style)
        if len(name) >= margin:
            lines.append(lead)
            lead = paint.BLANK
        lines += paint.wrap(meaning, width, paint.fit(lead, margin))
    return lines


class HelpScreen(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key(keymap.HELP.key, "close", "close help", "Close the help", footer=False)
    ]

    def __init__(self, subject: Screen[Any]):
        super().__init__()
        self._about: str = getattr(subject, "about", "")
        self._terms: tuple[str, ...] = getattr(subject, "terms", ())
        actions = sorted(actions_of(subject), key=lambda a: a.active.binding.action in _MOVES)
        by_meaning: dict[str, list[str]] = {}
        for action in actions:
            by_meaning.setdefault(action.active.binding.tooltip, []).extend(action.keys)
        self._keys = [(" ".join(keys), meaning) for meaning, keys in by_meaning.items()]
        self.reader = Pager(self._lines)

    def heading(self) -> Content:
        return paint.line("Help", paint.BOLD)

    def status(self) -> Content:
        return paint.hint("space", "pages on to what each term means")

    def body(self) -> ComposeResult:
        yield self.reader

    def _key_lines(self, width: int) -> list[Content]:
        return [paint.heading("Keys"), *_definitions(self._keys, width, f"bold {paint.ACCENT}")]

    def _term_lines(self, title: str, terms: list[str], width: int) -> list[Content]:
        entries = [(term, GLOSSARY[term]) for term in terms]
        body = _definitions(entries, width, paint.BOLD)
        return [paint.heading(title), *body, paint.BLANK] if terms else []

    def _lines(self, width: int) -> list[Content]:
        about = [*paint.wrap(self._about, width), paint.BLANK]
        side_by_side = width >= TWO_COLUMNS_FROM
        room = width // 2 - 1 if side_by_side else width
        keys = [*self._key_lines(room), paint.BLANK]
        terms = self._term_lines("Terms on this screen", list(self._terms), room)
        terms += self._term_lines(
            "Other terms", [t for t in GLOSSARY if t not in self._terms], room
        )
        return about + (paint.beside(keys, terms, room + 2) if side_by_side else keys + terms)

    async def action_close(self) -> None:
        await self.action_back()
