"""When neither answer is right: pick the right label from those seen, or type it."""

from collections.abc import Callable, Sequence
from typing import Any

from textual.app import ComposeResult

from tui_regress.errors import UserError
from tui_regress.tui import paint
from tui_regress.tui.screens.type_to_pick import TypeToPick
from tui_regress.tui.widgets.lines import Panel

UNSAID = "(leave it unsaid)"


class RightLabelDialog(TypeToPick):
    """`given` are the labels of A and B. `then` gets an empty label if none is chosen."""

    def __init__(
        self, request: str, labels: Sequence[str], given: Sequence[str], then: Callable[[str], Any]
    ):
        # Where the answers differ in another field, the label that they share may be right.
        wrong = dict(zip(given, "AB", strict=True)) if given[0] != given[1] else {}

        def accept(label: str) -> Any:
            if label in wrong:
                raise UserError(
                    f"that is answer {wrong[label]}; if it is right, go back and pick it"
                )
            return lambda: then("" if label == UNSAID else label)

        options = {UNSAID: ""} | {
            label: f"answer {wrong[label]}" if label in wrong else ""
            for label in sorted(labels, key=str.casefold)
        }
        super().__init__("Neither is right. Which answer is?", options, accept, "a new answer")
        self._request = paint.line(request, paint.BOLD, 200)

    def fields(self) -> ComposeResult:
        yield Panel(lambda width: [*paint.wrap(self._request, width), paint.BLANK])
        yield from super().fields()
