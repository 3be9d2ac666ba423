"""Pass rates, tokens, cost and latency by class, or by any other field of the cases."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from tui_regress.compare.result import ClassResult, ClassTest
from tui_regress.present import figures, tables
from tui_regress.present.table import Column
from tui_regress.text.numbers import p_value
from tui_regress.tui import keymap, paint
from tui_regress.tui.screens.dialogs import Pick
from tui_regress.tui.screens.run_actions import RunActions
from tui_regress.tui.table import Cells, drawn
from tui_regress.tui.views import summary
from tui_regress.tui.views.base import View
from tui_regress.tui.widgets.lines import Panel
from tui_regress.tui.widgets.rows import RowList

BAR_WIDTH = 44
BAR_COLUMN = Column("change, against zero and the tolerance", optional=9)


class ClassesView(View):
    SCOPED_CSS = False
    DEFAULT_CSS = ".-short ClassesView #detail { display: none; }"
    BINDINGS: ClassVar[list[BindingType]] = [keymap.SLICE]
    title = "Classes"
    about = (
        "Each class, tested on its own, worst first. You can also break the run down by any other "
        "field of the cases, such as language."
    )
    terms = (
        "class",
        "regression",
        "holds",
        "too few to tell",
        "threshold",
        "p",
        "sign-flip",
        "Wilson interval",
        "breakdown",
        "p95",
    )

    def __init__(self, results: RunActions):
        super().__init__(results)
        self.field: str | None = None
        self._slices: list[ClassResult] = []
        self._span = (0.0, 0.0)
        self._rows: dict[ClassTest, Cells] = {}
        self.warning = Panel(self._warning_lines)
        self.main = self.parts = RowList([], self._cells, self._open, empty="No cases yet.")
        self.detail = Panel(self._detail_lines, id="detail")

    def compose(self) -> ComposeResult:
        yield from (self.warning, self.parts, self.detail)

    def fill(self) -> None:
        comparison = self.results.comparison
        parts = tables.class_tests(comparison)
        if self.field:
            parts = list(tables.worst_first(self._slices))
        ends = [end for part in parts for end in part.interval]
        self._span = min(ends, default=0), max(ends, default=0)
        heading = paint.line(self.field or "class", limit=20).plain
        table = tables.classes(parts, heading, judged=bool(comparison.pairwise))
        self._rows = dict(zip(parts, table.rows, strict=True))
        self.parts.columns = [*table.columns, BAR_COLUMN]
        self.parts.show(parts)
        self.warning.show()

    def forget(self) -> None:
        self.field = None

    def _warning_lines(self, width: int) -> list[Content]:
        said = "! A breakdown is exploratory: a lead to follow, which never enters the verdict."
        return paint.wrap(paint.text(said, paint.CAUTION), width) if self.field else []

    def _cells(self, part: ClassTest) -> Cells:
        tolerance, style = self.results.comparison.gate.tolerance, summary.class_tone(part)
        bar, _ = summary.drawn_interval(part, tolerance, BAR_WIDTH, style, self._span)
        return [*self._rows[part], bar]

    def _detail_lines(self, width: int) -> list[Content]:
        part, comparison = self.parts.current, self.results.comparison
        if part is None:
            return []
        low = part.baseline_below_threshold
        facts = paint.dotted(
            tables.tested_by(part) if comparison.pairwise else "",
            figures.change(part),
            "" if self.field else f"p {p_value(part.p)} against {comparison.class_alpha:.3g}",
            figures.sign_flip(part),
            figures.threshold(part),
            paint.text("the baseline is below it too", paint.CAUTION) if low else "",
        )
        tolerance = comparison.gate.tolerance
        lines = [
            paint.rule(paint.line(part.name, paint.BOLD), paint.BLANK, width),
            *paint.wrap(facts, width),
            *summary.drawn_interval(part, tolerance, width, summary.class_tone(part)),
        ]
        if isinstance(part, ClassResult):
            lines += drawn(tables.class_usage(comparison, part), width)
        return lines

    def on_row_list_moved(self) -> None:
        self.detail.show()

    async def _open(self, part: ClassTest) -> None:
        if self.field:
            self.results.tell("Only a class opens to its cases; search for this value with / in 1.")
        else:
            await self.results.read_cases(self.review.cases(class_name=part.name).positions)

    async def action_slice(self) -> None:
        def show(field: str | None, slices: list[ClassResult]) -> None:
            self.field, self._slices, self.parts.cursor = field, slices, 0
            self.fill()

        def choose(field: str | None) -> None:
            self.results.slowly_if_large(
                "Slicing",
                lambda: self.review.slices(field) if field else [],
                lambda slices: show(field, slices),
            )

        if not (fields := self.review.slice_fields()):
            self.results.tell("These cases have no other field to break down by, such as language.")
            return
        options: list[tuple[str | None, Cells]] = [(None, ["class", "as in the verdict"])]
        options += [(field, [paint.line(field), "exploratory"]) for field in fields]
        await self.app.push_screen(Pick("Break down by", options, choose, self.field))
