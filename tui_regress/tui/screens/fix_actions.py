"""The fix loop on a run's results: edit the prompt, try it, confirm it, and write it back."""

from collections.abc import Callable
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.content import Content

from tui_regress.compare.score_result import ScoreResult
from tui_regress.decisions.approval import why_not_approved
from tui_regress.present import shipping
from tui_regress.present.phrases import sentence
from tui_regress.review.loop import began_a_loop
from tui_regress.review.review import Review
from tui_regress.review.shipping import (
    PromptStanding,
    apply_prompt,
    check_can_apply,
    prompt_standing,
)
from tui_regress.tui import paint, routes
from tui_regress.tui.paths import short_path
from tui_regress.tui.screens.attempts import open_attempts
from tui_regress.tui.screens.dialogs import Confirm, in_background
from tui_regress.tui.screens.run_page import RunPage
from tui_regress.tui.widgets.lines import Panel


class ApplyDialog(Confirm):
    """Where the prompt goes comes first, since a long diff has to be scrolled."""

    def __init__(self, standing: PromptStanding, doubt: str | None, then: Callable[[], Any]):
        where = paint.text(" ".join(shipping.destination_words(standing)))
        warning = paint.text(sentence(doubt) if doubt else "", paint.CAUTION)
        super().__init__("Write this prompt?", paint.joined(where, warning, separator="\n"), then)
        self._diff = shipping.to_read(standing.in_suite, standing.candidate.settings.prompt)

    def _diff_lines(self, width: int) -> list[Content]:
        return [paint.BLANK, *paint.diff_lines(self._diff, width)]

    def body(self) -> ComposeResult:
        yield from super().body()
        yield Panel(self._diff_lines)


class FixActions(RunPage):
    def __init__(self, reviews: list[Review], review: Review):
        super().__init__(reviews, review)
        self.has_attempts = review.run.plan.fix is not None
        self.worth_a_look = not self.has_attempts
        self.edited_prompt: str | None = None
        """The last edit, kept so that a typo or a change of mind loses nothing."""

    def look_for_attempts(self) -> None:
        """The run that a loop started from holds no word of it, so every later run is read."""

        async def look() -> None:
            self.has_attempts = await in_background(partial(began_a_loop, self.review.run.id))
            self.refresh_bindings()

        if self.worth_a_look and not self.has_attempts:
            self.worth_a_look = self.edited_prompt is not None
            self.run_worker(look())

    @property
    def can_call_again(self) -> bool:
        plan = self.review.run.plan
        return plan.kind in ("run", "trial") and not plan.replay

    async def fix_prompt(self, cause: str | ScoreResult | None = None) -> None:
        await routes.fix_prompt(self, cause)

    async def action_confirm(self) -> None:
        await routes.confirm_prompt(self)

    async def action_attempts(self) -> None:
        await open_attempts(self.app, self.review)

    async def action_apply_prompt(self) -> None:
        run, side = self.review.run, self.review.side
        standing = prompt_standing(run, side)
        check_can_apply(standing)

        def write() -> None:
            written = apply_prompt(run, side, standing)
            self.review_changed()
            self.tell(f"Wrote {' and '.join(map(short_path, written))}")

        if standing.places:
            await self.app.push_screen(ApplyDialog(standing, why_not_approved(run, side), write))
        else:
            self.tell(f"Nothing to write: {shipping.state_words(standing)}.")
