"""How far the judge agrees with people, and where it does not."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content

from tui_regress.calls.ledger import RunStopped
from tui_regress.calls.options import RunOptions
from tui_regress.compare.judge_evidence import CorrectedDifference
from tui_regress.errors import UserError
from tui_regress.files.cells import read_number
from tui_regress.judge.calibration import summary
from tui_regress.judge.calibration.agreement import Observation
from tui_regress.judge.calibration.calibrating import Calibrator, calibrators_for, cost_words
from tui_regress.judge.calibration.correction import FEWEST_CASES
from tui_regress.judge.calibration.drawn import corrected_for
from tui_regress.judge.calibration.judged_run import JudgedRun
from tui_regress.judge.calibration.labelled_judge import (
    LabelledJudge,
    judges_of_run,
    judges_of_suite,
    make_callable,
)
from tui_regress.judge.calibration.labelling import LabelQueue
from tui_regress.judge.calibration.measure import Calibration, calibrate
from tui_regress.judge.labels import read_labels
from tui_regress.present.table import Column
from tui_regress.records import StopReason
from tui_regress.review.review import Review
from tui_regress.suite.discover import refuse_packaged
from tui_regress.suite.load import load_suite
from tui_regress.suite.suite import Suite
from tui_regress.text.numbers import count, point_range, points
from tui_regress.tui import keymap, paint, routes
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.calibration_layout import calibration_lines
from tui_regress.tui.screens.dialogs import Ask, explaining_errors, in_background
from tui_regress.tui.screens.judge_dialog import JudgeDialog
from tui_regress.tui.screens.label_layout import answer_lines, context_lines, section
from tui_regress.tui.table import Cells
from tui_regress.tui.widgets.lines import Pager, Panel
from tui_regress.tui.widgets.rows import RowList

NOT_YET_IN_THE_RUN = "The run keeps the old judge's grades until R on its results regrades it."
_COLUMNS = [
    Column("Case", shrinks_to=12),
    Column("Split"),
    Column("People"),
    Column("Judge"),
    Column("Input", shrinks_to=10),
]


def _choice(value: str) -> Content:
    return paint.text(value.upper()) if value in ("a", "b") else paint.mark(value)


def _cells(one: Observation) -> Cells:
    item = one.item
    said = (_choice(one.label), _choice(one.ruling.verdict))
    return [paint.line(item.case_id), item.split, *said, paint.line(item.input, paint.MUTED)]


class CalibrationScreen(Page):
    DEFAULT_CSS = """
    CalibrationScreen #tabs { margin-bottom: 1; }
    CalibrationScreen #disagreements { height: 1fr; display: none; }
    CalibrationScreen #disagreements RowList { height: 30%; }
    CalibrationScreen #detail { border-top: solid $panel; }
    CalibrationScreen #detail:focus { border-top: solid $primary; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.shown(keymap.NEXT, "other tab"),
        keymap.PREVIOUS,
        keymap.LABEL,
        keymap.key("e", "edit", "edit judge", "Change its model or rubric, and measure it again"),
        keymap.key("w", "fill", "judge the rest", "Put the labels it has not seen to the judge"),
        keymap.key("t", "ladder", "ladder", "Test which ways of judging help", footer=False),
        keymap.key("plus", "rival", "other judge", "Try another judge model on the same labels"),
    ]
    AUTO_FOCUS = "#figures"
    about = (
        "The judge's grades against people's labels. A verdict that rests on a judge which is "
        "unmeasured, stale or under the bar is at best go with conditions. Tune the judge on the "
        "dev split's disagreements; the test split's figures are the ones that count. If a "
        "label was a slip, press l and then / to change it. Do not change one just to match the "
        "judge, which would then look better than it is."
    )
    terms = ("kappa", "false pass", "dev and test split", "ladder", "corrected difference")

    def __init__(self, review: Review, queue: LabelQueue | None = None):
        """`queue` is the labelling to go back to."""
        super().__init__()
        self.review, self._queue = review, queue
        judged = JudgedRun(review.run)
        judged.require_verdicts()
        labels = read_labels(judged.path_of("labels"))
        self._judges = judges_of_run(judged, labels)
        for labelled in self._judges:
            with suppress(UserError):  # The figures are worth showing from a read-only folder too.
                labelled.remember()
        self._corrected: CorrectedDifference | None = corrected_for(judged, review.side, labels)
        self._calibrations = [calibrate(one, judged.spec.gate.min_kappa) for one in self._judges]
        self._edited: Suite | None = None
        """The suite, once its judge is no longer the one that graded the run."""
        self._working = ""
        self._left = False
        self.tabs = Panel(self._tab_line, id="tabs")
        self.figures = Pager(self._figure_lines, id="figures")
        empty = "The judge agrees with every label." if labels else "No labels yet: press l."
        self.rows: RowList[Observation] = RowList(_COLUMNS, _cells, empty=empty)
        self.detail = Pager(self._detail_lines, id="detail")
        self.disagreements = Vertical(self.rows, self.detail, id="disagreements")
        self.rows.show(self._disagreements())

    def heading(self) -> Content:
        return paint.dotted(paint.text("Judge", paint.BOLD), paint.line(self.review.run.id))

    def status(self) -> Content:
        return paint.text(self._working, paint.CAUTION)

    def body(self) -> ComposeResult:
        yield self.tabs
        yield self.figures
        yield self.disagreements

    def on_mount(self) -> None:
        self.set_interval(0.5, self.title_bar.show)

    def on_unmount(self) -> None:
        self._left = True

    def _disagreements(self) -> list[Observation]:
        return [one for own in self._calibrations for one in own.disagreements]

    def _tab_line(self, width: int) -> list[Content]:
        names = ["Figures", f"Disagreements {len(self.rows.rows):,}"]
        shown = 0 if self.figures.display else 1
        tabs = [
            paint.text(f"[{name}]", f"bold {paint.ACCENT}")
            if number == shown
            else paint.text(f" {name} ", paint.MUTED)
            for number, name in enumerate(names)
        ]
        return [paint.joined(*tabs, separator=" ")]

    def _figure_lines(self, width: int) -> list[Content]:
        rows = [summary.as_json(one, disagreements=False) for one in self._calibrations]
        lines = calibration_lines(rows, width)
        if self._edited:
            return section("The suite's judge, as it is now", NOT_YET_IN_THE_RUN, width) + lines
        if all(one.pairwise or one.standing.only_scores for one in self._calibrations):
            return lines
        title = "Change in pass rate, corrected for the judge's errors"
        if found := self._corrected:
            words = (
                f"{points(found.estimate)} ({point_range(*found.interval)}), from "
                f"{count(found.labelled, 'labelled case')}."
            )
            return section(title, words, width) + lines
        words = f"It needs both sides of {FEWEST_CASES} cases, labelled in the order drawn."
        return lines + section(title, words, width)

    def _detail_lines(self, width: int) -> list[Content]:
        if (one := self.rows.current) is None:
            return []
        lines = section("The judge's reasoning", one.ruling.reason or "(none given)", width)
        agreed = (labelled.agreed.get(one.item.key) for labelled in self._judges)
        label = next(filter(None, agreed))
        if label.note:
            lines += section(f"Note by {label.by}", label.note, width)
        answers = [*answer_lines(one.item, width), paint.BLANK]
        return [*lines, *answers, *context_lines(one.item, width, rubric=True)]

    def on_row_list_moved(self) -> None:
        self.detail.show()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "edit":
            return not self._working and self.review.run.plan.suite_path is not None
        if action == "fill":
            return not self._working and any(labelled.unjudged() for labelled in self._judges)
        if action in ("ladder", "rival"):
            return not self._working and any(labelled.items("test") for labelled in self._judges)
        return True

    def action_step(self, direction: int) -> None:
        self.disagreements.display = self.figures.display
        self.figures.display = not self.figures.display
        self.set_focus(self.figures if self.figures.display else self.rows)
        self.tabs.show()

    async def action_label(self) -> None:
        await routes.label(self.app, self.review, self._queue, instead=True)

    def action_edit(self) -> None:
        path = self.review.run.plan.suite_path
        assert path is not None
        refuse_packaged(path)

        def read_again() -> tuple[Suite, list[LabelledJudge]]:
            suite = load_suite(path)
            judges = judges_of_suite(suite)
            make_callable(judges, suite)
            return suite, judges

        async def measure(found: tuple[Suite, list[LabelledJudge]]) -> None:
            self._edited, self._judges = found
            self._show([calibrate(one, found[0].spec.gate.min_kappa) for one in self._judges])
            self.refresh_bindings()
            if any(labelled.unjudged() for labelled in self._judges):
                await self._offer("Measure it again")

        def ask(suite: Suite) -> None:
            dialog = JudgeDialog(
                suite, lambda: self.slowly("Reading the suite", read_again, measure)
            )
            self.app.push_screen(dialog)

        self.slowly("Reading the suite", lambda: load_suite(path), ask)

    async def action_fill(self) -> None:
        await self._offer("Judge the rest")

    async def action_ladder(self) -> None:
        await self._offer("Climb the ladder", ladder=True)

    async def action_rival(self) -> None:
        def named(model: str) -> Callable[[], Any]:
            self._calibrators(None, models=[model])
            return lambda: self._offer(f"Try {model}", models=[model])

        advice = "A model ID, or a name from the suite's [models]."
        await self.app.push_screen(Ask("Try another judge", advice, named))

    def _calibrators(
        self, cap: float | None, *, ladder: bool = False, models: Sequence[str] = ()
    ) -> list[Calibrator]:
        suite, options = self._edited or self.review.run.suite(), RunOptions(max_spend=cap)
        make_callable(self._judges, suite)
        return calibrators_for(self._judges, suite, options, ladder=ladder, models=models)

    async def _offer(self, title: str, *, ladder: bool = False, models: Sequence[str] = ()) -> None:
        cost = cost_words(self._calibrators(None, ladder=ladder, models=models))

        def start(typed: str) -> Callable[[], None]:
            cap = read_number(typed, "the cap")
            if cap is not None and cap < 0:
                raise UserError("the cap cannot be below 0")
            calibrators = self._calibrators(cap, ladder=ladder, models=models)
            return lambda: self._start(calibrators)

        advice = f"This makes {cost}. Type the most to spend in USD, or nothing for no cap."
        await self.app.push_screen(Ask(title, advice, start))

    def _start(self, calibrators: list[Calibrator]) -> None:
        def progress(done: int, total: int) -> None:
            if self._left:
                raise RunStopped(StopReason("interrupted", "the screen was closed"))
            self._working = f"judged {done:,} of {total:,}"

        async def work() -> None:
            try:
                found = await in_background(lambda: [one.run(progress) for one in calibrators])
            finally:
                self._working = ""
                self.refresh_bindings()
            self._show(found)

        self._working = "judging…"
        self.refresh_bindings()
        self.run_worker(explaining_errors(self.app, work)())

    def _show(self, calibrations: list[Calibration]) -> None:
        self._calibrations = calibrations
        self.rows.show(self._disagreements())
        for part in (self.title_bar, self.tabs, self.figures):
            part.show()
