"""The first tab: the verdict above, and the cases under it, lost first."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, get_args

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.content import Content

from tui_regress.compare.score_result import ScoreResult
from tui_regress.present.case import ShownCase, cause_of
from tui_regress.present.case_name import case_name, is_opaque
from tui_regress.present.marks import outcome_mark
from tui_regress.present.table import Column
from tui_regress.present.tables import worst_first
from tui_regress.providers.translation.readable import last_turn_text
from tui_regress.records import Outcome
from tui_regress.review.cases import CaseRow, CaseRows
from tui_regress.text.numbers import count
from tui_regress.tui import keymap, paint
from tui_regress.tui.screens.dialogs import Ask, Pick
from tui_regress.tui.screens.run_actions import RunActions
from tui_regress.tui.table import Cells
from tui_regress.tui.views import summary
from tui_regress.tui.views.base import PreviewView
from tui_regress.tui.widgets.lines import Panel
from tui_regress.tui.widgets.rows import RowList

FEWEST_LIST_LINES = 7
COLUMNS = [
    Column("", at_least=11, shrinks_to=11),
    Column("case", shrinks_to=24),
    Column("class", shrinks_to=8, optional=3),
    Column("passes", right=True, optional=4),
    Column("why", shrinks_to=28),
    Column("status", optional=2, at_least=8),
    Column("input", shrinks_to=40, optional=5),
]


@dataclass(frozen=True)
class Filter:
    outcome: str | None = None
    """An `Outcome`, `flaky` or `unexplained`."""
    class_name: str | None = None
    group: str | None = None
    search: str = ""

    def __str__(self) -> str:
        parts = [self.outcome, self.class_name, self.group, self.search and f"/{self.search}"]
        return " · ".join(filter(None, parts))


class VerdictView(PreviewView):
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.FIX_PROMPT,
        keymap.EXPLAIN, keymap.SEARCH, keymap.OUTCOME, keymap.CLASS, keymap.quiet(keymap.DEAL),
        keymap.quiet(keymap.NEXT_MATCH), keymap.PREVIOUS_MATCH,
    ]  # fmt: skip
    title = "Verdict"
    about = (
        "The verdict and its reasons. The thick line is the range of changes in pass rate that "
        "the data leave plausible: a go needs all of it to the right of the tolerance. "
        "Under it are the cases, lost first."
    )
    terms = (
        "lost", "gained", "interval", "tolerance", "pt", "p", "regression", "threshold", "go",
        "go-with-conditions", "inconclusive", "no-go", "incomplete", "flaky", "flips anyway",
        "holds", "too few to tell", "attempt", "guard", "as good",
    )  # fmt: skip

    def __init__(self, results: RunActions):
        super().__init__(results, "52%")
        self.filter = Filter()
        self.found: CaseRows | None = None
        self.summary = Panel(self._summary_lines)
        self.main = self.cases = RowList(
            COLUMNS, self._cells, self._open, empty="No case matches. Esc shows them all again."
        )
        self._previewed: int | None = None

    def compose(self) -> ComposeResult:
        yield self.summary
        yield Horizontal(self.cases, self.preview)

    def _find(self, wanted: Filter) -> CaseRows:
        outcome: Any = wanted.outcome if wanted.outcome in get_args(Outcome) else None
        return self.review.cases(
            outcome,
            class_name=wanted.class_name,
            group=wanted.group,
            search=wanted.search,
            flaky=wanted.outcome == "flaky",
            unexplained=wanted.outcome == "unexplained",
        )

    def fill(self) -> None:
        if self.found is None or self.filter.outcome == "unexplained":
            self.found = self._find(self.filter)
        if not str(self.filter):
            self.cases.empty = "No case is finished on both sides yet."
        self._previewed = None
        self.cases.show(self.found)
        self.summary.show()

    def forget(self) -> None:
        self.found = None

    def narrow_to(self, wanted: Filter) -> None:
        def show(found: CaseRows) -> None:
            self.filter, self.found, self.cases.cursor = wanted, found, 0
            self.cases.empty = "No case matches. Esc shows them all again."
            self.fill()

        self.results.slowly_if_large("Searching", lambda: self._find(wanted), show)

    def on_resize(self) -> None:
        self.summary.show()
        self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        row = self.cases.current
        self.refresh_bindings()
        if self.preview.display and (row is None or row.position != self._previewed):
            self._previewed = row.position if row else None
            review = self.review
            self.preview.show(ShownCase.of(review, row.position) if row else None)

    def _summary_lines(self, width: int) -> list[Content]:
        comparison, height = self.results.comparison, self.size.height
        room = min(height - FEWEST_LIST_LINES, max(height * 2 // 5, 14))
        if comparison.fix and comparison.fix.attempt:
            return [
                *summary.attempt_lines(comparison, comparison.fix, width, room),
                self._rule(width),
            ]
        wide = self.results.wide
        left = width * 11 // 20 - 4 if wide else width
        change = summary.change_lines(comparison, left) if room >= 6 else []
        most = room - len(change) - (0 if wide or room < 12 else 3)
        lines = summary.answer_lines(comparison, left, max(most, 2))
        gap = [paint.BLANK] if height > 30 else []
        classes_width = width - left - 4 if wide else width
        used = len(lines) + len(change)
        classes = summary.class_lines(comparison, classes_width, room - (1 if wide else used))
        spare = room - used - (0 if wide else len(classes))
        costs = summary.cost_lines(comparison, left) if spare > 1 else []
        findings = summary.finding_lines(comparison, left, spare - len(costs))
        lines = [*gap, *lines, *findings, *gap, *change, *costs]
        lines = paint.beside(lines, [*gap, *classes], left + 4) if wide else lines + classes
        return [*lines, *gap, self._rule(width)]

    def _rule(self, width: int) -> Content:
        shown = count(len(self.cases.rows), "case")
        narrowed = paint.line(str(self.filter), f"bold {paint.ACCENT}", width // 2)
        left = paint.dotted(paint.text(shown, paint.BOLD), narrowed)
        right = self.results.progress_words()
        if not right and any(score.worse for score in self.results.comparison.scores):
            right = paint.text("the Scores tab lists those that score worse", paint.MUTED)
        return paint.rule(left, right, width)

    def _mark(self, outcome: str) -> Content:
        return paint.cell(outcome_mark(outcome, self.results.comparison.passes_known))

    def _cells(self, row: CaseRow) -> Cells:
        signs = {"flips anyway": row.flips_anyway, "flaky": row.flaky}
        remarks = [word for word, applies in signs.items() if applies]
        fix = self.results.comparison.fix
        state = row.explanation or ("read" if row.read else "")
        remarks += ["carried"] if row.carried else []
        case = self.review.run.case(row.position)
        passes = f"{row.baseline_passes} → {row.candidate_passes} of {row.samples}"
        return [
            self._mark(fix.cases.get(row.id, row.outcome) if fix else row.outcome),
            paint.line(case_name(case), limit=60),
            paint.line(row.class_name, paint.MUTED) if len(self.review.class_names()) > 1 else "",
            passes if row.samples > 1 else "",
            paint.dotted(
                paint.text(", ".join(remarks), paint.CAUTION), cause_of(row.outcome, row.cause)
            ),
            paint.text(state, paint.ACCENT if row.explanation else paint.MUTED),
            "" if is_opaque(case.id) else paint.line(last_turn_text(case), paint.MUTED),
        ]

    async def _open(self, _row: CaseRow) -> None:
        if self.found is not None:
            await self.results.read_cases(
                self.found.positions, self.cases.cursor, self.cases.move_to
            )

    @property
    def _cause_to_fix(self) -> str | ScoreResult | None:
        """That of the lost case under the cursor, or else a score that regressed."""
        row, scores = self.cases.current, self.results.comparison.scores
        if not self.results.can_call_again:
            return None
        if row and row.outcome == "lost":
            return row.cause
        return next((score for score in scores if score.result == "regression"), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "fix_prompt":
            return self.review.attempt() is not None or self._cause_to_fix is not None
        if action == "explain":
            return self.results.comparison.reviewed.lost > 0
        if action == "filter_class":
            return len(self.review.class_names()) > 1
        return action != "match" or bool(self.filter.search)

    def action_match(self, direction: int) -> None:
        self.cases.move_to((self.cases.cursor + direction) % max(len(self.cases.rows), 1))

    async def action_explain(self) -> None:
        await self.results.explain_case(self.cases.current)

    async def action_fix_prompt(self) -> None:
        await self.results.fix_prompt(None if self.review.attempt() else self._cause_to_fix)

    async def action_deal(self) -> None:
        await self.results.deal()

    async def action_search(self) -> None:
        def accept(text: str) -> Any:
            return lambda: self.narrow_to(replace(self.filter, search=text))

        prompt = "Text in a case, in its cause or in either answer."
        await self.app.push_screen(Ask("Search", prompt, accept, self.filter.search))

    async def action_filter_outcome(self) -> None:
        comparison = self.results.comparison
        sizes: dict[str, int] = {str(name): n for name, n in self.review.counts().items()}
        options: list[tuple[str | None, Cells]] = [(None, ["all", f"{sum(sizes.values()):,}"])]
        sizes["unexplained"] = comparison.reviewed.lost - comparison.reviewed.explained
        if comparison.samples > 1:
            sizes["flaky"] = len(comparison.flaky)
        options += [(name, [self._mark(name), f"{size:,}"]) for name, size in sizes.items()]

        def choose(outcome: str | None) -> None:
            self.narrow_to(replace(self.filter, outcome=outcome, group=None))

        await self.app.push_screen(Pick("Show", options, choose, self.filter.outcome))

    async def action_filter_class(self) -> None:
        options: list[tuple[str | None, Cells]] = [(None, ["every class", ""])]
        options += [
            (part.name, [paint.line(part.name), f"{part.lost:,} lost, {part.gained:,} gained"])
            for part in worst_first(self.results.comparison.classes)
        ]

        def choose(name: str | None) -> None:
            self.narrow_to(replace(self.filter, class_name=name))

        await self.app.push_screen(Pick("Class", options, choose, self.filter.class_name))
