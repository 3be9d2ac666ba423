"""Lost cases grouped by what went wrong, largest group first."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from tui_regress.compare.result import Confusion, Group
from tui_regress.present import confusion, tables
from tui_regress.present.case import ShownCase
from tui_regress.present.table import Column
from tui_regress.text.numbers import count
from tui_regress.tui import keymap, paint
from tui_regress.tui.case_text import labelled
from tui_regress.tui.screens.dialogs import Notice
from tui_regress.tui.screens.run_actions import RunActions
from tui_regress.tui.table import Cells, drawn
from tui_regress.tui.views.base import View
from tui_regress.tui.widgets.case_view import CasePane
from tui_regress.tui.widgets.lines import Panel
from tui_regress.tui.widgets.rows import RowList

COLUMNS = [tables.CAUSE_COLUMNS[0], Column("", optional=2), *tables.CAUSE_COLUMNS[1:]]
SHARE_BAR_WIDTH = 8


class WhatMoved(Notice):
    DEFAULT_CSS = "WhatMoved > #box { width: 110; }"

    def __init__(self, confusions: Sequence[Confusion]):
        super().__init__(confusion.TITLE, "")
        self._pairs, self._grid = confusion.pairs(confusions), confusion.grid(confusions)

    def _lines(self, width: int) -> list[Content]:
        lines = drawn(self._pairs, width)
        grid = drawn(self._grid, width) if self._grid.rows else []
        fits = grid and all(line.cell_length <= width for line in grid)
        return [*lines, paint.BLANK, *grid] if fits else lines

    def body(self) -> ComposeResult:
        yield Panel(self._lines)


def _tally(counts: dict[str, int]) -> Content:
    largest = sorted(counts.items(), key=lambda item: -item[1])[:20]
    return paint.line(", ".join(f"{name} ({number:,})" for name, number in largest))


class CausesView(View):
    SCOPED_CSS = False
    DEFAULT_CSS = """
    CausesView RowList { max-height: 35%; }
    .-short CausesView RowList { max-height: 100%; }
    .-short CausesView Panel, .-short CausesView CasePane { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [keymap.EXPLAIN, keymap.FIX_PROMPT, keymap.MOVED]
    title = "Causes"
    about = (
        "The lost cases, grouped by what went wrong; no model was asked. Open a group to read "
        "it, explain all of it at once, or edit the candidate's prompt and rerun just these cases."
    )
    terms = ("group", "explanation", "lost", "exploratory")

    def __init__(self, results: RunActions):
        super().__init__(results)
        self.main = self.groups = RowList(
            COLUMNS, self._cells, self._open, empty="No case was lost. Press 1 to read the others."
        )
        self.detail = Panel(self._detail_lines)
        self.example = CasePane()
        self.example.reader.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self.groups, self.detail, self.example)

    def fill(self) -> None:
        groups = self.results.comparison.groups
        self.groups.styles.height = len(groups) + 2
        self.groups.show(groups)

    def _cells(self, group: Group) -> Cells:
        share = group.size / self.results.comparison.reviewed.lost
        size, *others = tables.cause_cells(group)
        return [size, paint.bar(share, SHARE_BAR_WIDTH, paint.BAD), *others]

    def _detail_lines(self, width: int) -> list[Content]:
        group, shown = self.groups.current, self.example.shown
        if group is None or shown is None:
            return []
        title = paint.joined(
            paint.line(shown.case.id, paint.BOLD), f", the first of {count(group.size, 'case')}"
        )
        lines = labelled("classes", _tally(group.classes), width, 1)
        if group.signs:
            lines += labelled("also", _tally(group.signs), width, 2)
        return [*lines, paint.rule(title, self.results.progress_words(), width)]

    def on_row_list_moved(self) -> None:
        review, group = self.review, self.groups.current
        first = review.cases(group=group.cause).positions[:1] if group else []
        self.example.show(ShownCase.of(review, first[0]) if first else None)
        self.detail.show()

    async def _open(self, group: Group) -> None:
        await self.results.read_cases(self.review.cases(group=group.cause).positions)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "moved":
            return any(one.change for one in self.results.comparison.confusions)
        if action == "fix_prompt" and self.review.run.plan.kind not in ("run", "trial"):
            return False
        return self.groups.current is not None

    async def action_moved(self) -> None:
        await self.app.push_screen(WhatMoved(self.results.comparison.confusions))

    async def action_explain(self) -> None:
        if group := self.groups.current:
            await self.results.explain(group.cause)

    async def action_fix_prompt(self) -> None:
        if group := self.groups.current:
            await self.results.fix_prompt(group.cause)
