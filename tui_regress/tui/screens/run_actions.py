"""What can be done to a run that has ended: export, resume and regrade.

The tabs of the results screen reach their run through this class.
"""

from pathlib import Path
from typing import Any

from tui_regress.errors import UserError
from tui_regress.report.registry import FORMATS, write_report
from tui_regress.report.text import render_text
from tui_regress.review.review import Review
from tui_regress.text.numbers import count
from tui_regress.tui import paint, routes
from tui_regress.tui.paths import PathSuggester, short_path, typed_path
from tui_regress.tui.screens.dialogs import Ask, Confirm, Pick
from tui_regress.tui.screens.fix_actions import FixActions
from tui_regress.tui.table import Cells


class RunActions(FixActions):
    def __init__(self, reviews: list[Review], review: Review):
        super().__init__(reviews, review)
        self.comparison = review.comparison()

    async def deal(self) -> None:
        if positions := self.review.deal_both_pass().positions:
            await self.read_cases(positions)
        else:
            self.tell("No case passes on both sides.")

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(render_text([self.review.comparison()]))
        self.tell(
            "The verdict went to your terminal's clipboard, if it allows that; x writes a file."
        )

    async def action_export(self) -> None:
        options: list[tuple[str, Cells]] = [
            (name, [name, paint.line(found.purpose, paint.MUTED)])
            for name, found in FORMATS.items()
        ]
        await self.app.push_screen(Pick("Write a report as", options, self._ask_where))

    async def _ask_where(self, name: str) -> None:
        def write(path: Path) -> None:
            self.slowly(
                "Writing the report",
                lambda: write_report(self.reviews, path, name),
                lambda _: self.tell(f"Wrote {short_path(path)}"),
            )

        def accept(text: str) -> Any:
            path = typed_path(text)
            if not text or path.is_dir():
                raise UserError("type the name of a file")
            if not path.exists():
                return lambda: write(path)
            question = Confirm("Replace it?", f"{text} exists already.", lambda: write(path))
            return lambda: self.app.push_screen(question)

        usual = self.review.run.id + FORMATS[name].suffix
        await self.app.push_screen(
            Ask("Report", "The file to write.", accept, usual, PathSuggester())
        )

    async def action_regrade(self) -> None:
        await self.offer_regrade("Use this after you have edited the suite or its cases.")

    async def action_save_suite(self) -> None:
        await routes.save_suite(self, self.review.run.path)

    async def action_resume(self) -> None:
        run, comparison = self.review.run, self.review.comparison()
        if comparison.trial:
            await routes.resume_trial(self, run, comparison.trial.failed, self.reopen)
            return
        errors = run.state == "finished" and not comparison.missing_calls
        if errors:
            faulty = sum(s.errors + s.ungraded - s.diverged for s in comparison.sides.values())
            title = "Retry the errors?"
            question = f"This tries {count(faulty, 'errored or ungraded sample')} again."
        else:
            title = "Resume this run?"
            question = f"This makes the {count(comparison.missing_calls, 'missing call')}."
        await routes.resume(self, run, title, question, errors=errors, then=self.reopen)
