"""Read cases one after another, each as a diff of the two sides' answers."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.content import Content

from tui_regress.authoring.weaknesses import unknown_label
from tui_regress.errors import UserError
from tui_regress.present.case import ShownCase
from tui_regress.present.marks import outcome_mark
from tui_regress.present.sources import sources_of
from tui_regress.review.cases import CaseRow
from tui_regress.review.review import Review
from tui_regress.shadow.golden import add_golden_case
from tui_regress.suite.edit import update_case
from tui_regress.text.template import as_text
from tui_regress.tui import keymap, outside, paint, routes
from tui_regress.tui.paths import short_path
from tui_regress.tui.screens.attachments import offer_attachments
from tui_regress.tui.screens.dialogs import Ask
from tui_regress.tui.screens.run_page import RunPage
from tui_regress.tui.screens.sources import SourcesDialog
from tui_regress.tui.widgets.case_view import CasePane

MAX_COPIED_CHARACTERS = 70_000
"""Terminals drop a longer clipboard sequence."""


class CaseScreen(RunPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("j,down", "move(1)", "down", "Scroll down, then to the next case", footer=False),
        keymap.key("k,up", "move(-1)", "up", "Scroll up, then back to the last case", footer=False),
        keymap.NEXT, keymap.PREVIOUS, keymap.ATTACHMENTS,
        keymap.EXPLAIN, keymap.SAMPLE, keymap.NEXT_MATCH,
        keymap.PREVIOUS_MATCH, keymap.ADD_CASE, keymap.FIX_EXPECTED, keymap.HARD, keymap.FOLD,
        keymap.VIEW, keymap.PAGER, keymap.COPY, keymap.REVIEW, keymap.WORD_DIFF,
        keymap.SOURCES,
        keymap.key("t", "turn(1)", "turn", "Go to the next turn of a conversation"),
        keymap.key("T", "turn(-1)", "previous turn", "Go to the previous turn", footer=False),
    ]  # fmt: skip
    about = (
        "One case: the baseline's answer on the left, marked -, and the candidate's on the right, "
        "marked +, with the words that differ highlighted. It opens on a failing sample and at "
        "the first change, or the first turn that went wrong. Answers in quite different words "
        "are rendered instead, under a list of the numbers, dates, links and citations that "
        "differ, and ! marks a sentence that the judge's reason points at. Passages, checks and "
        "other fields follow the answers."
    )
    terms = ("lost", "gained", "sample", "explanation", "error", "ungraded", "flips anyway")

    def __init__(
        self,
        reviews: list[Review],
        review: Review,
        positions: Sequence[int],
        start: int,
        left_at: Callable[[int], Any] | None,
    ):
        super().__init__(reviews, review)
        self.positions, self.index, self._left_at = positions, start, left_at
        self.view = CasePane(names_keys=True)
        self._passes_known = review.record is None or review.comparison().passes_known
        self._hard: dict[str, bool] = {}
        self._read()

    @property
    def position(self) -> int:
        return self.positions[self.index]

    @property
    def row(self) -> CaseRow | None:
        return self.review.case(self.position)

    def _read(self) -> None:
        self.shown = ShownCase.of(self.review, self.position)
        self.review.mark_read(self.position)

    def heading(self) -> Content:
        row, case = self.row, self.shown.case
        outcome = outcome_mark(row.outcome, self._passes_known) if row else ""
        marks = ["flips anyway"] if row and row.flips_anyway else []
        if self._is_hard:
            marks.append("hard")
        return paint.dotted(
            paint.joined(outcome, " ", paint.line(case.id, "bold")),
            f"{self.index + 1:,} of {len(self.positions):,}",
            paint.line(row.class_name if row else case.class_name, paint.MUTED),
            paint.text(", ".join(marks), paint.CAUTION),
        )

    def status(self) -> Content:
        return self.progress_words()

    def body(self) -> ComposeResult:
        yield self.view

    def on_mount(self) -> None:
        self.view.show(self.shown)
        self.refresh_bindings()

    def review_changed(self) -> None:
        self._read()
        self.view.show(self.shown)
        self.title_bar.show()
        self.refresh_bindings()

    @property
    def _is_hard(self) -> bool:
        case = self.shown.case
        return self._hard.get(case.id, bool(case.fields.get("hard")))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        kind = self.review.run.plan.kind
        possible = {
            "explain": bool(self.row and self.row.outcome == "lost"),
            "sample": self.shown.sample_count > 1,
            "attachments": bool(self.shown.attachments),
            "turn": self.shown.is_conversation and not self.view.rendered,
            "fold": not self.view.rendered,
            "word_diff": self.view.answers.can_render,
            "sources": self.shown.has_sources,
            "review": self.review.record is not None,
            "add_case": kind == "shadow",
            "fix_expected": kind == "run" and self.shown.case.expected is not None,
            "hard": kind == "run",
        }
        return possible.get(action, True)

    def action_step(self, by: int) -> None:
        if not 0 <= self.index + by < len(self.positions):
            self.tell(f"That was the {'last' if by > 0 else 'first'} case. Esc goes back.")
            return
        self.index += by
        self.review_changed()

    def leave(self) -> None:
        if self._left_at:
            self._left_at(self.index)
        super().leave()

    def action_move(self, by: int) -> None:
        if self.view.reader.can_scroll(by):
            self.view.reader.action_move(by)
        else:
            self.action_step(by)

    async def action_review(self) -> None:
        """In place of this screen and the run's own under it, whose figures would go stale."""
        app = self.app
        self.leave()
        await routes.review(app, self.review.run.path, instead=True)

    def action_sample(self) -> None:
        self.shown.number = (self.shown.number + 1) % self.shown.sample_count
        self.view.show(self.shown)
        self.refresh_bindings()

    def action_match(self, direction: int) -> None:
        number, total = self.view.go_to_change(direction)
        nothing = "Nothing is marked." if self.view.rendered else "The answers do not differ."
        self.tell(f"Change {number:,} of {total:,}" if total else nothing)

    def action_word_diff(self) -> None:
        self.view.toggle_rendered()
        self.refresh_bindings()

    async def action_sources(self) -> None:
        await self.app.push_screen(SourcesDialog(sources_of(self.shown)))

    def action_view(self) -> None:
        self.view.split = not self.view.is_split(self.view.reader.room)
        self.view.redraw()

    def action_fold(self) -> None:
        self.view.toggle_fold()

    def action_turn(self, direction: int) -> None:
        self.view.go_to_turn(direction)

    async def action_attachments(self) -> None:
        await offer_attachments(self, self.shown.attachments)

    def action_pager(self) -> None:
        outside.page(self.app, self.shown.as_plain_text())

    def action_copy(self) -> None:
        text = self.shown.as_plain_text()
        if len(text) > MAX_COPIED_CHARACTERS:
            self.tell("This case is too long for a terminal's clipboard; V opens it in your pager.")
            return
        self.copy(text)

    async def action_explain(self) -> None:
        await self.explain_case(self.row)

    def _suite_path(self) -> Path:
        path = self.review.run.plan.suite_path
        if path is None or not path.exists():
            raise UserError("this run's suite is not on this machine, so it cannot be edited", path)
        return path

    async def action_add_case(self) -> None:
        def save(expected: str) -> None:
            path = add_golden_case(self.review.run, self.position, expected or None)
            self.tell(f"Added to {short_path(path)}")

        prompt = "Its expected value. Leave this empty to expect the baseline's answer."
        await self.app.push_screen(Ask("Add to the suite", prompt, save))

    def action_hard(self) -> None:
        path, case_id, hard = self._suite_path(), self.shown.case.id, not self._is_hard

        def done(saved: Any) -> None:
            self._hard[case_id] = hard
            self.title_bar.show()
            said = f"{'Marked' if hard else 'No longer marked'} as hard in {short_path(saved.path)}"
            self.tell(f"{said}. R on the results regrades this run with it.")

        self.slowly("Saving", lambda: update_case(path, case_id, {"hard": hard}), done)

    async def action_fix_expected(self) -> None:
        path, case = self._suite_path(), self.shown.case
        before = as_text(case.expected)

        warned: set[str] = set()

        def ask_first(expected: str) -> Any:
            if expected and expected not in warned and (doubt := unknown_label(path, expected)):
                warned.add(expected)
                raise UserError(f"{doubt} Press Enter again to save it all the same.")
            return save(expected)

        def save(expected: str) -> Any:
            if expected == before.strip():
                return None
            saved = update_case(path, case.id, {"expected": expected})
            return lambda: self.offer_regrade(f"Saved in {short_path(saved.path)}.")

        if paint.line(before, limit=500).plain == before:
            prompt = f"The right answer to {case.id}. It is written to the case file."
            await self.app.push_screen(Ask("Fix the expected value", prompt, ask_first, before))
            return
        edited = outside.edit_text(self.app, before, "expected.txt")
        if edited and (follow_up := save(edited.strip())):
            await follow_up()
