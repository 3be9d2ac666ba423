"""What the forms for a new run and a new trial share."""

from collections.abc import Iterable

from textual.content import Content
from textual.suggester import SuggestFromList

from tui_regress.providers.registry import PROVIDERS
from tui_regress.providers.retirement import known_model_ids
from tui_regress.tui import paint
from tui_regress.tui.screens.base import Page
from tui_regress.tui.widgets.lines import Panel

RUNS_REMEMBERED = 50


def model_suggester(first: Iterable[str]) -> SuggestFromList:
    known = [*first, *known_model_ids(), *(f"{provider}:" for provider in PROVIDERS)]
    return SuggestFromList(paint.line(name).plain for name in known)


class SetUpPage(Page):
    """A form that says, as it is filled in, what starting would do or why it cannot start."""

    def __init__(self) -> None:
        super().__init__()
        self.outlook = Panel(self._outlook_lines)
        self._outlook: list[Content] = []
        self._problem = ""

    async def _check(self) -> None:
        """Work out the outlook from the fields as they are now, and show it."""
        raise NotImplementedError

    def _check_soon(self) -> None:
        self.after_typing(lambda: self.run_worker(self._check(), exclusive=True))

    def _show_outlook(self, lines: list[Content], problem: str) -> None:
        self._outlook, self._problem = lines, problem
        self.outlook.show()
        self.refresh_bindings()

    def _outlook_lines(self, width: int) -> list[Content]:
        problem = paint.text(self._problem, paint.BAD)
        lines = paint.wrap(problem, width, paint.text("✗ ", paint.BAD)) if problem else []
        return lines + paint.bullets(self._outlook, width)
