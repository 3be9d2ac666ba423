"""Plan a rollout, move its flag forward or back, and meet its conditions. Each asks first."""

from collections.abc import Callable
from datetime import date
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from tui_regress.decisions.choice import read_stages
from tui_regress.decisions.log import log_path
from tui_regress.errors import UserError
from tui_regress.files.cells import read_date, read_number
from tui_regress.files.git import current_user
from tui_regress.rollout import stages
from tui_regress.rollout.checklist import migration_of
from tui_regress.rollout.finding import MigrationFinder
from tui_regress.rollout.migration import Migration
from tui_regress.tui import keymap, paint, wording
from tui_regress.tui.paths import PathSuggester, short_path, typed_path
from tui_regress.tui.screens.dialogs import Ask, FormDialog, Notice, Pick, paragraph
from tui_regress.tui.screens.run_page import RunPage
from tui_regress.tui.table import Cells
from tui_regress.tui.widgets.fields import FIELD_MOVES, Field, Labelled

USUAL_FLAG = "model-flag.json"
MOST_DAYS = 365


def _days(field: Field, name: str) -> int:
    days = read_number(field.value.strip(), name)
    if days is None or days % 1 or not 0 <= days <= MOST_DAYS:
        raise UserError(f"{name} are a whole number, from 0 to {MOST_DAYS}")
    return int(days)


class PlanDialog(FormDialog):
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("enter", "accept", "write the plan", "Write the flag, and log the plan"),
        *FIELD_MOVES,
    ]

    def __init__(self, migration: Migration, then: Callable[[stages.PlanOptions], Any]):
        super().__init__("Plan the rollout?")
        self._then = then
        self.flag = Field(USUAL_FLAG, suggester=PathSuggester())
        self.stage_list = Field(placeholder="as in the decision")
        self.stage_days = Field(str(stages.STAGE_DAYS))
        self.spare_days = Field(str(stages.ROLLBACK_DAYS))
        self.retires_on = Field(placeholder=str(stages.retirement(migration) or "not known"))
        self.command = Field(placeholder="a shell command, if your app needs one")
        self.names = [Field(placeholder="its model's") for _ in range(2)]

    def fields(self) -> ComposeResult:
        yield paragraph(
            "This writes the flag file that your app reads, with the candidate off, so no user is "
            "moved yet. The baseline must outlive the plan by the spare days.\n",
            paint.MUTED,
        )
        yield Labelled("Flag file", self.flag)
        yield Labelled("Stages", self.stage_list)
        yield Labelled.pair(("Stage days", self.stage_days), ("Spare days", self.spare_days))
        yield Labelled("Baseline ends", self.retires_on)
        yield Labelled("On rollback", self.command)
        yield Labelled.pair(("Old name", self.names[0]), ("New name", self.names[1]))

    def submit(self) -> Any:
        if not self.flag.value.strip():
            raise UserError("name the flag file")
        listed = self.stage_list.value.strip()
        return self._then(
            stages.PlanOptions(
                flag=typed_path(self.flag.value.strip()),
                start=date.today(),
                stages=read_stages(listed) if listed else None,
                stage_days=_days(self.stage_days, "the days per stage"),
                rollback_days=_days(self.spare_days, "the spare days"),
                retires_on=read_date(self.retires_on.value, "the day that the baseline ends"),
                baseline_name=self.names[0].value.strip() or None,
                candidate_name=self.names[1].value.strip() or None,
                on_rollback=self.command.value.strip() or None,
            )
        )


class RolloutSteps:
    """The log and the flag are read again after a question, since colleagues move them too."""

    def __init__(self, page: RunPage):
        self._page = page

    def _migration(self) -> Migration:
        if (migration := migration_of(self._page.review)) is None:
            raise UserError("a rollout needs a recorded go; d records one")
        return migration

    async def _ask_why(
        self, title: str, lines: list[str], then: Callable[[str], Any], why: str = ""
    ) -> None:
        question = "\n\n".join([*lines, "Your reason, for the log:"])
        await self._page.app.push_screen(Ask(title, question, then, why))

    def _done(self, words: str) -> Callable[[], None]:
        def show() -> None:
            self._page.review_changed()
            self._page.tell(words)

        return show

    async def plan(self) -> None:
        def write(layout: stages.PlanOptions) -> Any:
            stages.plan(self._migration(), layout, current_user(), "")
            return self._done(f"Planned. The flag is {short_path(layout.flag)}; a advances.")

        await self._page.app.push_screen(PlanDialog(self._migration(), write))

    async def advance(self) -> None:
        migration = self._migration()
        if migration.plan is None:
            await self.plan()
            return
        flag = stages.own_flag(migration)
        if (stage := stages.next_stage(migration.plan, flag)) is None:
            raise UserError("every user is on the candidate already")

        def move(why: str) -> Any:
            if stages.own_flag(now := self._migration()) != flag:
                raise UserError("someone has moved the flag meanwhile; press Esc and look again")
            after = stages.advance(now, current_user(), why, to=stage)
            return self._done(f"{after.candidate} now serves {after.audience}; u rolls back.")

        what = (
            f"{flag.candidate} serves {flag.audience} now. This moves "
            f"{short_path(migration.flag_path)} to the stage {stage}, at once."
        )
        cautions = [f"! {wording.in_the_app(c)}" for c in stages.cautions(migration, date.today())]
        await self._ask_why(f"Advance to {stage}?", [what, *cautions], move)

    async def roll_back(self, why: str = "") -> None:
        review = self._page.review
        if not (log := log_path(review.run)).exists():
            raise UserError("no rollout is planned, so there is nothing to roll back")
        candidate = review.run.plan.sides[review.side].name
        target = MigrationFinder(log, self._page.tell).to_roll_back(None, review.run.id, candidate)
        plan = target.migration.plan if target.migration else None
        lines = [f"This sends every user back to the baseline, in {short_path(target.flag_path)}."]
        if plan and plan.on_rollback:
            lines.append(f"Then it runs this command with your rights: {plan.on_rollback}")

        async def report(done: stages.Rollback) -> None:
            self._page.review_changed()
            said = [f"Every user is back on {done.flag.baseline}."] if done.flag else []
            said += [*(f"✗ {wording.in_the_app(p)}" for p in done.problems), done.command_output]
            title = "Rolled back" if done.took_effect else "The rollback did not fully work"
            await self._page.app.push_screen(Notice(title, "\n\n".join(filter(None, said))))

        def accept(reason: str) -> Any:
            # The target that was shown, so that no other command is run than the one agreed to.
            return lambda: self._page.slowly(
                "Rolling back", lambda: stages.roll_back(target, current_user(), reason), report
            )

        await self._ask_why("Roll back?", lines, accept, why)

    async def rehearse(self) -> None:
        """Whichever comes next: the plan, the first stage, or the way back from it."""
        migration = self._migration()
        if migration.plan is None or stages.own_flag(migration).is_off:
            await self.advance()
        else:
            await self.roll_back("rehearsal")

    async def resolve(self) -> None:
        conditions = self._migration().open_conditions

        async def ask(number: int) -> None:
            def record(why: str) -> Any:
                stages.resolve(self._migration(), number, current_user(), why)
                return self._done("The condition is recorded as met.")

            await self._ask_why("Is this condition met?", [str(conditions[number])], record)

        options: list[tuple[int, Cells]] = [
            (number, [paint.line(str(condition)), ""]) for number, condition in conditions.items()
        ]
        await self._page.app.push_screen(Pick("Open conditions", options, ask))
