"""Where this migration stands, from pinning the models to the last stage."""

from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from tui_regress.present.table import Column
from tui_regress.store.listing import find_run
from tui_regress.store.plan import BASELINE
from tui_regress.tui import keymap, paint, routes, wording
from tui_regress.tui.case_text import labelled
from tui_regress.tui.screens.run_actions import RunActions
from tui_regress.tui.table import Cells
from tui_regress.tui.views.base import View
from tui_regress.tui.widgets.lines import Panel
from tui_regress.tui.widgets.rows import RowList

if TYPE_CHECKING:
    from tui_regress.rollout.checklist import ChecklistRow, NextStep
    from tui_regress.tui.screens.rollout_steps import RolloutSteps

COLUMNS = [Column(""), Column(""), Column("", shrinks_to=10, optional=1)]
_STATES = {
    "done": ("✓ done", paint.GOOD),
    "todo": ("· to do", ""),
    "warning": ("! look", paint.CAUTION),
    "failed": ("✗ failed", paint.BAD),
    "not-needed": ("– no need", paint.MUTED),
}
_STEPS: dict["NextStep", str] = {
    "resume": "finishes the run",
    "full-run": "runs the whole suite",
    "noise-floor": "sets up a run with the noise floor on",
    "label": "labels answers, to measure the judge",
    "calibrate": "opens the judge's figures, where e changes its rubric or model",
    "explain": "shows the lost cases, to read and explain",
    "review": "shows the disagreements that wait for you",
    "decide": "records a decision",
    "apply-prompt": "writes the tested prompt to the suite",
    "shadow": "starts shadow traffic",
    "open-shadow": "opens the shadow run, and s starts another or ends a proxy",
    "plan": "plans the stages",
    "advance": "advances to the next stage, and u rolls back",
    "rehearse": "plans, then enters the first stage, then rolls back",
    "resolve": "records that a condition is met",
}
_ON_THE_RESULTS: dict["NextStep", str] = {
    "resume": keymap.RESUME.action,
    "full-run": keymap.CONFIRM.action,
    "label": keymap.LABEL.action,
    "calibrate": keymap.CALIBRATE.action,
    "review": keymap.REVIEW.action,
    "decide": keymap.DECIDE.action,
    "apply-prompt": "apply_prompt",
    "explain": "tab(0)",
}


def _cells(item: "ChecklistRow") -> Cells:
    return [
        paint.text(*_STATES[item.status]),
        item.title,
        paint.line(wording.in_the_app(item.detail), paint.MUTED),
    ]


class ChecklistView(View):
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("a", "advance", "advance", "Plan the rollout, or move it to its next stage"),
        keymap.key("u", "roll_back", "roll back", "Send every user back to the baseline"),
        keymap.key("s", "shadow", "shadow", "Start shadow traffic, or end its proxy"),
    ]
    title = "Checklist"
    about = (
        "The whole migration, filled in from this run, the decision log and the rollout's flag. "
        "Nothing is ticked by hand. Enter takes an item's next step, and asks before it acts."
    )
    terms = ("gate", "noise floor", "kappa", "budget", "explanation")

    def __init__(self, results: RunActions):
        super().__init__(results)
        self.main = self.items = RowList(COLUMNS, _cells, self._take_step)
        self.detail = Panel(self._detail_lines)

    def compose(self) -> ComposeResult:
        yield from (self.items, self.detail)

    @cached_property
    def rollout(self) -> "RolloutSteps":
        from tui_regress.tui.screens.rollout_steps import RolloutSteps

        return RolloutSteps(self.results)

    def fill(self) -> None:
        from tui_regress.rollout.checklist import checklist_for  # Not before the tab is opened.

        self.items.show(checklist_for(self.review))

    def _detail_lines(self, width: int) -> list[Content]:
        if (item := self.items.current) is None:
            return []
        most = max(self.size.height // 6, 1)
        lines = [paint.rule(paint.line(item.title, paint.BOLD), paint.BLANK, width)]
        lines += labelled(
            "now", paint.line(wording.in_the_app(item.detail), limit=2000), width, most
        )
        if step := f"Enter {_STEPS[item.action]}." if item.action else item.next_step:
            lines += labelled("next", paint.line(step, paint.ACCENT), width, most)
        return lines

    def on_row_list_moved(self) -> None:
        self.detail.show()

    async def _take_step(self, item: "ChecklistRow") -> None:
        plan, rollout = self.review.run.plan, self.rollout
        steps = {
            "shadow": self.action_shadow,
            "plan": rollout.plan,
            "advance": rollout.advance,
            "rehearse": rollout.rehearse,
            "resolve": rollout.resolve,
        }
        if item.action in steps:
            await steps[item.action]()
        elif item.shadow_run:
            await routes.open_run(self.app, find_run(item.shadow_run))
        elif item.action == "noise-floor" and plan.suite_path:
            names = plan.sides[BASELINE].name, plan.sides[self.review.side].name
            await routes.new_run(self.app, plan.suite_path, *names, noise_floor=True)
        elif (action := item.action and _ON_THE_RESULTS.get(item.action)) and (
            self.results.check_action(action, ())
        ):
            await self.app.run_action(action, self.results)
        else:
            self.results.tell("No key takes this step.")

    async def action_advance(self) -> None:
        await self.rollout.advance()

    async def action_roll_back(self) -> None:
        await self.rollout.roll_back()

    async def action_shadow(self) -> None:
        await routes.shadow(self.app, self.review)
