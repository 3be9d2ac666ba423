"""A finished or stopped run, in numbered tabs, and all that can be done with it."""

from typing import TYPE_CHECKING, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from tui_regress.present.retiring import retirement_words
from tui_regress.review.review import Review
from tui_regress.store.plan import BASELINE
from tui_regress.tui import keymap, paint, routes
from tui_regress.tui.screens.run_actions import RunActions
from tui_regress.tui.views.base import View
from tui_regress.tui.views.behaviour import BehaviourView
from tui_regress.tui.views.causes import CausesView
from tui_regress.tui.views.checklist import ChecklistView
from tui_regress.tui.views.classes import ClassesView
from tui_regress.tui.views.details import DetailsView
from tui_regress.tui.views.models import ModelsView
from tui_regress.tui.views.scores import ScoresView
from tui_regress.tui.views.verdict import Filter, VerdictView
from tui_regress.tui.widgets.lines import Panel

if TYPE_CHECKING:
    from tui_regress.judge.calibration.labelling import LabelQueue

VIEWS: list[type[View]] = [
    VerdictView, CausesView, ClassesView, BehaviourView, ModelsView, DetailsView, ChecklistView,
    ScoresView,
]  # fmt: skip
TAB_KEYS = [
    keymap.key(str(number), f"tab({number - 1})", "", f"Show the {view.title} tab", footer=False)
    for number, view in enumerate(VIEWS, 1)
]


class ResultsScreen(RunActions):
    DEFAULT_CSS = "ResultsScreen #tabs { padding: 0; }"
    AUTO_FOCUS = "VerdictView RowList"
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.REVIEW, keymap.SAVE_SUITE,
        keymap.SETTLE,
        keymap.RESUME, keymap.CONFIRM, keymap.DECIDE,
        keymap.ATTEMPTS, keymap.APPLY_PROMPT, keymap.LABEL, keymap.CALIBRATE,
        keymap.CANDIDATE, keymap.EXPORT, keymap.quiet(keymap.LOG), keymap.quiet(keymap.HISTORY),
        keymap.REGRADE, keymap.COPY, *TAB_KEYS, keymap.quiet(keymap.NEXT), keymap.PREVIOUS,
    ]  # fmt: skip

    def __init__(self, reviews: list[Review], review: Review):
        super().__init__(reviews, review)
        self.views = [view(self) for view in VIEWS]
        self.tab = 0
        self.tabs = Panel(self._tab_lines, id="tabs")
        self._labelling = False
        for view in self.views[1:]:
            view.display = False

    @property
    def view(self) -> View:
        return self.views[self.tab]

    @property
    def verdict_view(self) -> VerdictView:
        assert isinstance(self.views[0], VerdictView)
        return self.views[0]

    def status(self) -> Content:
        plan = self.review.run.plan
        kinds = {"compare": "imported", "shadow": "shadow", "trial": "trial"}
        kind = paint.text(kinds.get(plan.kind, "replay" if plan.replay else ""), paint.MUTED)
        retiring = paint.line(retirement_words(plan.sides[BASELINE], briefly=True), paint.CAUTION)
        verdict = paint.text("attempt") if plan.is_attempt else paint.mark(self.comparison.verdict)
        return paint.dotted(retiring, kind, verdict if self.tab else "")

    def next_steps(self) -> list[Binding]:
        comparison = self.comparison
        judges = comparison.judge.judges if comparison.judge else []
        trusted = all(judge.trusted(comparison.gate.min_kappa) for judge in judges)
        label = [] if trusted else [keymap.LABEL]
        review = [keymap.REVIEW] if comparison.trial and comparison.trial.waiting else []
        if self.review.run.plan.is_attempt:
            steps = [*review, keymap.FIX_PROMPT, keymap.CONFIRM, keymap.ATTEMPTS]
        elif comparison.verdict in ("inconclusive", "incomplete"):
            steps = [keymap.REVIEW, keymap.RESUME, keymap.SETTLE, keymap.CONFIRM, *label]
            steps += [keymap.EXPLAIN, keymap.DECIDE, keymap.APPLY_PROMPT]
        elif comparison.verdict == "no-go":
            steps = [*label, keymap.FIX_PROMPT, keymap.EXPLAIN, keymap.DECIDE]
        else:
            steps = [keymap.CONFIRM, *label, keymap.EXPLAIN, keymap.DECIDE, keymap.APPLY_PROMPT]
        of_the_tab = [key for key in self.view.BINDINGS if self.tab and isinstance(key, Binding)]
        afterwards = [keymap.CANDIDATE, keymap.SAVE_SUITE, keymap.REVIEW, keymap.ATTEMPTS]
        return [*of_the_tab, *steps, *afterwards, keymap.EXPORT]

    def body(self) -> ComposeResult:
        yield self.tabs
        yield from self.views

    def on_mount(self) -> None:
        self._fill()

    def on_screen_resume(self) -> None:
        if self.app.screen is not self:
            return
        self.look_for_attempts()
        if self._labelling:
            self._labelling = False
            self.review.refresh()
        self.review_changed()

    def review_changed(self) -> None:
        before, self.comparison = self.comparison, self.review.comparison()
        if (before.revision, before.candidate) != (
            self.comparison.revision,
            self.comparison.candidate,
        ):
            for view in self.views:
                view.forget()
        self._fill()

    def _fill(self) -> None:
        self.about, self.terms = self.view.about, self.view.terms
        self.view.fill()
        self.title_bar.show()
        self.tabs.show()
        self.refresh_bindings()

    def _tab_labels(self, width: int) -> list[Content]:
        """While the names do not fit, the longest of another tab shrinks to its number."""
        named = [view for view in self.views if view.applies]
        spare = width - sum(len(view.title) + 4 for view in named)
        for view in sorted(named, key=lambda view: len(view.title), reverse=True):
            if spare < 0 and view is not self.view:
                named.remove(view)
                spare += len(view.title) + 1
        return [
            paint.text(f" {number + 1} {view.title} ", f"bold reverse {paint.ACCENT}")
            if number == self.tab
            else paint.joined(
                " ", paint.hint(str(number + 1), view.title if view in named else "").rstrip(), " "
            )
            for number, view in enumerate(self.views)
            if view.applies or number == self.tab
        ]

    def _tab_lines(self, width: int) -> list[Content]:
        return [paint.joined(*self._tab_labels(width))]

    def on_click(self, event: events.Click) -> None:
        if event.widget is self.tabs:
            end = 0
            for number, label in enumerate(self._tab_labels(self.tabs.size.width)):
                if event.screen_x < (end := end + label.cell_length):
                    self.action_tab(number)
                    return

    def action_tab(self, number: int) -> None:
        self.view.display, self.tab = False, number
        self.view.display = True
        self.set_focus(self.view.main)
        self._fill()

    def action_step(self, by: int) -> None:
        self.action_tab((self.tab + by) % sum(view.applies for view in self.views))

    async def action_back(self) -> None:
        if self.tab:
            self.action_tab(0)
        elif self.verdict_view.filter != Filter():
            self.verdict_view.narrow_to(Filter())
        else:
            self.leave()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "tab":
            return any(n == parameters[0] and view.applies for n, view in enumerate(self.views))
        plan, comparison = self.review.run.plan, self.comparison
        sides = (comparison.baseline, comparison.candidate)
        unfinished = comparison.missing_calls or comparison.pairs_pending
        resumable = bool(
            unfinished or any(side.errors or side.ungraded > side.diverged for side in sides)
        )
        settled = comparison.stopped_early and comparison.verdict == "no-go"
        goes_on = comparison.verdict in ("inconclusive", "incomplete") and not comparison.running
        possible = {
            "resume": {"run": resumable and not settled, "trial": goes_on}.get(plan.kind, False),
            "review": comparison.trial is not None,
            "save_suite": comparison.trial is not None,
            "settle": comparison.verdict == "inconclusive" and plan.kind == "run",
            "confirm": plan.is_attempt or (plan.kind == "run" and bool(plan.exploratory)),
            "attempts": self.has_attempts,
            "apply_prompt": plan.fix is not None,
            "label": comparison.judge is not None,
            "calibrate": comparison.judge is not None,
            "candidate": len(self.reviews) > 1,
            "history": plan.suite_path is not None,
            "regrade": plan.suite_path is not None,
        }
        return possible.get(action, True)

    async def action_settle(self) -> None:
        await routes.settle(self.app, self.review)

    async def action_decide(self) -> None:
        await routes.decision(self.app, self.review)

    async def action_label(self, queue: "LabelQueue | None" = None) -> None:
        self._labelling = True
        await routes.label(self.app, self.review, queue)

    async def action_calibrate(self) -> None:
        self._labelling = True
        await routes.calibration(self.app, self.review)

    async def action_log(self) -> None:
        await routes.decision_log(self.app)

    async def action_history(self) -> None:
        if path := self.review.run.plan.suite_path:
            await routes.history(self.app, path)
