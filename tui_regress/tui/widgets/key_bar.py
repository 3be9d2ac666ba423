"""The footer: as many of this screen's keys as fit, and always the way to the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from textual.binding import ActiveBinding, Binding
from textual.content import Content
from textual.screen import Screen

from tui_regress.tui import keymap, paint
from tui_regress.tui.widgets.lines import Panel

_NAMES = {
    "question_mark": "?", "slash": "/", "colon": ":", "escape": "esc", "pagedown": "pgdn",
    "pageup": "pgup", "left": "←", "right": "→", "up": "↑", "down": "↓",
    "left_square_bracket": "[", "right_square_bracket": "]", "plus": "+",
}  # fmt: skip
_USUAL_STEPS = (
    keymap.NEXT, keymap.REVIEW, keymap.RESUME, keymap.LABEL, keymap.EXPLAIN, keymap.CANDIDATE,
    keymap.SAVE_SUITE, keymap.SEARCH,
)  # fmt: skip
_ALWAYS_SHOWN = (keymap.BACK.action, keymap.HELP.action)


def key_names(keys: str) -> list[str]:
    return [_NAMES.get(key, key) for key in keys.split(",")]


@dataclass
class Action:
    active: ActiveBinding
    keys: list[str]


def actions_of(screen: Screen[Any]) -> list[Action]:
    """What can be done on a screen now. Textual's own editing keys have no tooltip."""
    found: dict[str, Action] = {}
    for active in screen.active_bindings.values():
        binding = active.binding
        if active.enabled and binding.tooltip:
            found.setdefault(binding.action, Action(active, [])).keys += key_names(binding.key)
    return list(found.values())


def _urgency(binding: Binding, steps: list[str]) -> int:
    """A narrow footer keeps Enter and the keys that move the job on."""
    if binding.key == "enter":
        return -1
    return steps.index(binding.action) if binding.action in steps else len(steps)


class KeyBar(Panel):
    DEFAULT_CSS = "KeyBar { dock: bottom; background: $panel; }"

    def __init__(self, next_steps: Callable[[], Sequence[Binding]] = tuple):
        super().__init__(self._footer_lines)
        self._next_steps = next_steps
        self._remark = ""
        self.only_next_steps = False

    def remark(self, message: str) -> None:
        """Shown in place of the keys. It covers nothing, as a toast would on a small screen."""
        if message != self._remark:
            self._remark = message
            self.show()

    def _footer_lines(self, width: int) -> list[Content]:
        if self._remark:
            return paint.wrap(paint.line(self._remark, f"bold {paint.ACCENT}"), width)
        return self._hints(width)

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.show())

    def _hints(self, width: int) -> list[Content]:
        steps = [binding.action for binding in (*self._next_steps(), *_USUAL_STEPS)]
        actions = sorted(actions_of(self.screen), key=lambda a: _urgency(a.active.binding, steps))
        hints = {
            action.active.binding.action: paint.hint(
                action.keys[0], action.active.binding.description
            )
            for action in actions
            if action.active.binding.show
        }
        right = Content("  ").join(hints.pop(name) for name in _ALWAYS_SHOWN if name in hints)
        if self.only_next_steps:
            hints = {
                step.action: hints[step.action]
                for step in self._next_steps()
                if step.action in hints
            }
        left = paint.BLANK
        for hint in hints.values():
            if left.cell_length + hint.cell_length + 2 + right.cell_length > width:
                break
            left += hint + "  "
        return [paint.spread(left, right, width)]
