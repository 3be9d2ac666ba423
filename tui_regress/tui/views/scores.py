"""One score at a time: its change, overall and by class, its shift, and its largest falls."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content

from tui_regress.compare.score_result import ScoreFall, ScoreResult
from tui_regress.present import scores
from tui_regress.present.case import ShownCase
from tui_regress.present.case_name import case_name
from tui_regress.text.numbers import count
from tui_regress.tui import keymap, paint
from tui_regress.tui.screens.dialogs import Pick
from tui_regress.tui.screens.run_actions import RunActions
from tui_regress.tui.table import Cells, drawn
from tui_regress.tui.views import summary
from tui_regress.tui.views.base import PreviewView
from tui_regress.tui.widgets.lines import Panel
from tui_regress.tui.widgets.rows import RowList

FEWEST_LIST_LINES = 5
SHIFT_WIDTH = 66


class ScoresView(PreviewView):
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.FIX_PROMPT,
        keymap.key("s", "choose_score", "score", "Choose which score to show"),
        keymap.key("z", "by_class", "by class", "Switch between the score's shift and its classes"),
    ]
    title = "Scores"
    about = (
        "The change in a score's mean, over the cases that have it on both sides. The bars count "
        "each side's answers by their score. Under them are the cases that fell furthest."
    )
    terms = ("score", "sign-flip", "regression", "holds", "too few to tell")

    def __init__(self, results: RunActions):
        super().__init__(results, "64%")
        self._chosen = ""
        self._by_class = False
        self._rows: dict[ScoreFall, Cells] = {}
        self.figures = Panel(self._figure_lines)
        self.main = self.falls = RowList([], self._cells, self._open, empty="No case scores worse.")

    def compose(self) -> ComposeResult:
        yield self.figures
        yield Horizontal(self.falls, self.preview)

    @property
    def applies(self) -> bool:
        return bool(self.results.comparison.scores)

    @property
    def score(self) -> ScoreResult | None:
        found = self.results.comparison.scores
        return next(
            (score for score in found if score.name == self._chosen), found[0] if found else None
        )

    def fill(self) -> None:
        if score := self.score:
            table = scores.falls_table(score)
            self._rows = dict(zip(score.largest_falls, table.rows, strict=True))
            self.falls.columns = table.columns
        self.falls.show(score.largest_falls if score else [])
        self.figures.show()

    def _cells(self, fall: ScoreFall) -> Cells:
        name = case_name(self.review.run.case(fall.position))
        return [paint.line(name, limit=60), *self._rows[fall][1:]]

    def on_resize(self) -> None:
        self.figures.show()
        self.on_row_list_moved()
        self.refresh_bindings()

    def on_row_list_moved(self) -> None:
        if self.preview.display:
            fall, review = self.falls.current, self.review
            self.preview.show(ShownCase.of(review, fall.position) if fall else None)

    def _figure_lines(self, width: int) -> list[Content]:
        comparison, score = self.results.comparison, self.score
        if score is None:
            return []
        scale = f"The scale is {scores.scale_words(score)}, on {count(score.cases, 'case')}."
        basis = f"{scale} {scores.basis(comparison, score)}"
        lines = summary.score_lines(comparison, score, width, drawing=True)
        lines += paint.wrap(paint.line(basis, paint.MUTED), width)
        room = max(min(self.size.height - len(lines) - FEWEST_LIST_LINES - 1, 14), 2)
        shift = drawn(scores.shift_table(score), min(width, SHIFT_WIDTH)) if score.cases else []
        beside = width - SHIFT_WIDTH if self.results.wide else width
        classes = summary.score_class_lines(comparison, score, beside, room, "the reports")
        if self.results.wide:
            lines += [paint.BLANK, *paint.beside(shift, classes, SHIFT_WIDTH), paint.BLANK]
        else:
            lines += (self._by_class and classes) or shift
        listed = len(score.largest_falls)
        worse = paint.text(f"{count(score.worse, 'case scores', 'cases score')} worse", paint.BOLD)
        first = f"the first {listed:,} are listed" if listed < score.worse else ""
        better = paint.text(f"{score.better:,} better", paint.MUTED)
        return [*lines, paint.rule(paint.dotted(worse, first), better, width)]

    async def _open(self, _fall: ScoreFall) -> None:
        positions = [fall.position for fall in self._rows]
        await self.results.read_cases(positions, self.falls.cursor, self.falls.move_to)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "fix_prompt":
            return self.results.can_call_again and bool(self.score and self.score.worse)
        if action == "by_class":
            return not self.results.wide and bool(self.score and scores.worst_classes(self.score))
        return action != "choose_score" or len(self.results.comparison.scores) > 1

    async def action_fix_prompt(self) -> None:
        await self.results.fix_prompt(None if self.review.attempt() else self.score)

    def action_by_class(self) -> None:
        self._by_class = not self._by_class
        self.figures.show()

    async def action_choose_score(self) -> None:
        comparison = self.results.comparison
        options: list[tuple[str, Cells]] = [
            (s.name, [paint.line(s.name), scores.means(s, s), scores.result(comparison, s, s)])
            for s in comparison.scores
        ]

        def choose(name: str) -> None:
            self._chosen, self.falls.cursor = name, 0
            self.fill()

        await self.app.push_screen(
            Pick("Score", options, choose, self.score.name if self.score else None)
        )
