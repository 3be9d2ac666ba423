"""Review, blind and with one key each, the requests on which two models disagree."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.content import Content

from tui_regress.compare.result import Comparison
from tui_regress.errors import FAULTS, UserError
from tui_regress.files.git import current_user
from tui_regress.present.blind_pair import BlindPair
from tui_regress.present.prose import TwoAnswers
from tui_regress.present.whereabouts import suite_remark
from tui_regress.providers.translation.media import inline_parts, media_of
from tui_regress.review.review import open_review
from tui_regress.run.detaching import detach
from tui_regress.run.trial.blind import BlindReview
from tui_regress.run.trial.desk import Disagreement, ReviewDesk
from tui_regress.text.diff import Diff
from tui_regress.trial.opinions import Right, journals_of
from tui_regress.tui import keymap, outside, paint, routes
from tui_regress.tui.paths import short_path
from tui_regress.tui.prose_lines import blind_listed_lines
from tui_regress.tui.screens import review_status
from tui_regress.tui.screens.attachments import offer_attachments
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.dialogs import Ask, Busy, Confirm, Notice, in_background
from tui_regress.tui.screens.review_layout import AnswerCards, card_tops, request_lines
from tui_regress.tui.screens.right_label import RightLabelDialog
from tui_regress.tui.screens.sources import SourcesDialog
from tui_regress.tui.widgets.lines import Pager, Panel
from tui_regress.tui.wording import problem

POLL_SECONDS = 0.5
WIDEST = 140
"""Longer lines are hard to read, and would put A and B far apart."""
LINES_ABOVE_A_CHANGE = 2
_FIXED_LINES = 9
"""The title, the footer, the interval, the cards' tops, and the gaps between them."""
_SAID = {"a": "A", "b": "B", "both": "both", "neither": "neither", "skip": "skipped"}


async def open_review_screen(
    app: App[Any], path: Path, by: str | None = None, *, instead: bool = False
) -> None:
    """`instead` closes the screen on top. Who reviews is asked only if nothing else tells."""

    async def show(desk: ReviewDesk) -> None:
        if instead and isinstance(app.screen, Page):
            app.screen.leave()
        await app.push_screen(screen := ReviewScreen(desk))
        screen.tell(suite_remark(desk.run.suite_place, short_path) or "")

    def accept(name: str) -> Any:
        if not name:
            raise UserError("type a name")
        return lambda: open_review_screen(app, path, name, instead=instead)

    if name := by or current_user():
        await app.push_screen(Busy("Reading the run", lambda: ReviewDesk(path, name), show))
    else:
        await app.push_screen(Ask("Who is reviewing?", "It is saved with each review.", accept))


class ReviewScreen(Page):
    DEFAULT_CSS = f"""
    ReviewScreen {{ align-horizontal: center; }}
    ReviewScreen > Pager, ReviewScreen > .part {{ max-width: {WIDEST}; }}
    ReviewScreen #request, ReviewScreen #tops, ReviewScreen #message {{ margin-top: 1; }}
    ReviewScreen.-short #request, ReviewScreen.-short #tops {{ margin-top: 0; }}
    ReviewScreen #tops {{ padding: 0 2 0 1; }}
    """
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("1,a", "give('a')", "A", "Answer A is right, and B is not"),
        keymap.key("2,b", "give('b')", "B", "Answer B is right, and A is not"),
        keymap.key("3", "give('both')", "both", "Both answers are right"),
        keymap.key("4", "give('neither')", "neither", "Neither is right; say what is"),
        keymap.key("right", "give('skip')", "skip", "Skip it; it can then decide nothing"),
        keymap.key("u,left", "undo", "undo", "Withdraw the last review and see its answers again"),
        keymap.key("e", "note", "note", "Write a note, to be saved with this review"),
        keymap.key("enter", "results", "results", "Open the results"),
        keymap.key("enter", "peek", "results", "See the results so far", footer=False),
        keymap.RESUME, keymap.DECIDE, keymap.SAVE_SUITE, keymap.REVIEW, keymap.FIELDS,
        keymap.quiet(keymap.FOLD), keymap.quiet(keymap.NEXT_MATCH), keymap.PREVIOUS_MATCH,
        keymap.WORD_DIFF, keymap.SOURCES,
        keymap.PAGER, keymap.quiet(keymap.STOP), keymap.ATTACHMENTS,
    ]  # fmt: skip
    about = (
        "The two models gave different answers to this request: say which is right. A and B are "
        "in random order, and each review is on disk before the next appears. The thick line is "
        "the running interval of the candidate's gain or loss. It is a go once all of it is to "
        "the right of the tolerance, and a no-go once all of it is to the left of zero or a class "
        "has broken. So that nothing tells you whose answer you picked, the line and the reviews "
        "to go take in several reviews at a time and never the last two, and the verdict is shown "
        "once it holds whichever way those two went."
    )
    terms = ("trial", "running interval", "tolerance", "pt", "lost", "gained", "go", "no-go")

    def __init__(self, desk: ReviewDesk):
        super().__init__()
        self.path = desk.run.path
        self.blind = BlindReview(desk, self._start_calls)
        self._reviewed_before = self.blind.reviewed
        self._item: Disagreement | None = None
        self._pair: BlindPair | None = None
        self._diff = Diff([])
        self._both, self._rendered = TwoAnswers("", ""), False
        self._comparison: Comparison | None = None
        self._stage = self._note = ""
        self._last = paint.BLANK
        self._unfolded = self._desk_closed = False
        self._request_starts = self._change = 0
        self._cards: AnswerCards | None = None
        self.request = Pager(self._request_lines, place=lambda _: self._request_top(), id="request")
        self.tops = Panel(self._top_lines, id="tops").add_class("part")
        self.answers = Pager(self._answer_lines, place=lambda _: self._answers_top())
        self.message = Pager(self._message_lines, id="message")
        self.progress = Panel(self._progress_lines).add_class("part")

    def heading(self) -> Content:
        name = self.blind.desk.run.plan.suite_name
        return paint.dotted(paint.text("Review", paint.BOLD), paint.line(name))

    def status(self) -> Content:
        who = paint.line(f"as {self.blind.desk.by}", paint.MUTED, 30)
        return paint.dotted(self._last or who, f"{self.blind.reviewed:,} reviewed")

    def body(self) -> ComposeResult:
        yield from (self.request, self.tops, self.answers, self.message, self.progress)

    def on_mount(self) -> None:
        self._poll()
        self.set_interval(POLL_SECONDS, self._poll)

    def on_unmount(self) -> None:
        self._close()

    def _close(self) -> None:
        if not self._desk_closed:
            self._desk_closed = True
            with suppress(UserError):  # The reviews are in their journal already.
                self.blind.desk.close()

    def leave(self) -> None:
        """The screen underneath must find the verdict stored."""
        self._close()
        super().leave()

    # Following the run

    def _start_calls(self, path: Path) -> None:
        async def start() -> None:
            try:
                await in_background(lambda: detach(path))
            except FAULTS as fault:
                await self.app.push_screen(Notice("No further calls were made", problem(fault)))
            finally:
                self.blind.started()

        self.run_worker(start())

    def _poll(self) -> None:
        if self.app.screen is self and not self._desk_closed:
            try:
                self.blind.refresh()
            except FAULTS as fault:
                self.tell(problem(fault))
            self._show()

    def _read_verdict(self) -> None:
        """The same as the results give, with the budgets and conditions."""

        def read() -> Comparison:
            with open_review(self.path) as review:
                return review.comparison()

        def show(comparison: Comparison) -> None:
            self._comparison = comparison
            self.message.show()
            self.refresh_bindings()

        self.slowly("Working out the verdict", read, show)

    # Drawing

    def _show(self) -> None:
        item, stage = self.blind.item, self.blind.stage
        if stage != self._stage:
            self._stage, self._comparison = stage, None
            for part in (self.request, self.tops, self.answers):
                part.display = item is not None
            self.message.display = item is None
            if self._has_ended:
                self._read_verdict()
            if item is None:
                self.set_focus(self.message)
            self.refresh_bindings()
        if item is not self._item:
            self._item = item
            self._pair = BlindPair.of(item.case, item.answers, item.whole) if item else None
            self._both = self._pair.two_answers() if self._pair else TwoAnswers("", "")
            self._rendered = self._both.reworded
            self._lay_out()
        if stage == "calling":
            self.message.show()
        self.title_bar.show()
        self.progress.show()

    def _lay_out(self) -> None:
        """The cards stay where they are from one short request to the next."""
        if self._pair is None:
            return
        self._diff = Diff([]) if self._rendered else self._pair.diff(whole=self._unfolded)
        self._change = 0
        width, height = min(self.app.size.width, WIDEST) - 3, self.app.size.height
        room = max(height - _FIXED_LINES - len(self._top_lines(width)) + 1, 2)
        asked, answered = len(self._request_lines(width)), len(self._answer_lines(width))
        usual = min(room * 2 // 5, 12) or 1
        if self._rendered:
            usual = min(usual, asked)
        lines = max(usual, min(asked, room - answered))
        self.request.styles.height = lines
        self.request.show()
        self.tops.show()
        self.answers.show()
        self.set_focus(self.answers if answered > room - lines else self.request)

    def on_resize(self) -> None:
        self._lay_out()

    def _request_lines(self, width: int) -> list[Content]:
        if self._pair is None:
            return []
        folded = min(self.app.size.height // 10, 5)
        lines, self._request_starts = request_lines(
            self._pair, width, None if self._unfolded else folded
        )
        return lines

    def _request_top(self) -> int:
        """What was asked last is in view, from its first line."""
        return 0 if self._unfolded else self._request_starts

    def _top_lines(self, width: int) -> list[Content]:
        height = self.app.size.height
        listed = blind_listed_lines(self._both, width, height, rendered=self._rendered)
        return [*listed, card_tops(width)]

    def _answer_lines(self, width: int) -> AnswerCards:
        answers = self._both.prose if self._rendered else self._diff
        self._cards = AnswerCards(answers, width, folded=not self._unfolded)
        return self._cards

    def _answers_top(self) -> int:
        if self._rendered:
            self._change = -1
            return 0  # A reviewer reads all of both, and the list above says what differs.
        first = self._cards.layout.opens_at if self._cards else 0
        return 0 if first < self.answers.size.height - 1 else first - LINES_ABOVE_A_CHANGE

    def _message_lines(self, width: int) -> list[Content]:
        if self._desk_closed or self.blind.stage == "reviewing":
            return []
        if self.blind.stage == "calling":
            return review_status.calling_lines(self.blind, width)
        comparison = self._comparison
        return review_status.ending_lines(self.blind, comparison, width) if comparison else []

    def _progress_lines(self, width: int) -> list[Content]:
        if self._desk_closed:
            return []
        remarks = list(self._diff.notes) if self._item else []
        if self._item and self._item.times > 1:
            remarks.append(f"This came up {self._item.times:,} times, and counts each time.")
        short = self.app.size.height < 16
        return review_status.progress_lines(self.blind, remarks, self._note, width, short=short)

    # Keys

    @property
    def _has_ended(self) -> bool:
        return self.blind.stage not in ("reviewing", "calling")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._desk_closed:
            return action == "back"
        blind, ended = self.blind, self._has_ended
        if action in ("give", "note", "fold", "match", "pager"):
            return blind.stage == "reviewing"
        possible: dict[str, Callable[[], object]] = {
            "attachments": lambda: (
                blind.stage == "reviewing" and self._item and inline_parts(self._item.case)
            ),
            "word_diff": lambda: self._both.can_render,
            "sources": lambda: self._pair and self._pair.sources,
            "undo": lambda: blind.can_undo or blind.stage == "reviewing",
            "results": lambda: ended,
            "peek": lambda: not ended,
            "decide": lambda: ended,
            "save_suite": lambda: ended,
            "review": lambda: ended and blind.can_go_on(),
            "resume": lambda: ended and review_status.can_resume(blind),
            "fields": lambda: blind.desk.record.draw,
            "stop": lambda: blind.desk.record.draw,
        }
        return bool(possible.get(action, lambda: True)())

    def _give(self, right: Right, label: str = "") -> None:
        self.blind.give(right, label, self._note)
        if self.blind.reviewed == self._reviewed_before + 1:
            self.tell(
                f"Your reviews are saved in {short_path(journals_of(self.blind.desk.run)[0])}"
            )
        said = paint.line(
            " ".join(filter(None, [_SAID[right], label and f"({label})"])), "bold", 24
        )
        self._last, self._note = paint.text("saved: ", paint.MUTED) + said, ""
        self._show()

    async def action_give(self, right: Right) -> None:
        desk, item = self.blind.desk, self._item
        assert item and self._pair
        if right == "neither" and desk.record.classed_by_answer:
            dialog = RightLabelDialog(
                self._pair.request, desk.labels(), item.labels, lambda it: self._give(right, it)
            )
            await self.app.push_screen(dialog)
        else:
            self._give(right)

    def action_undo(self) -> None:
        if given := self.blind.undo():
            self._last = paint.text(f"withdrawn: {_SAID[given.right]}", paint.MUTED)
            self._note = given.note
            self._show()
        else:
            self.tell("There is nothing to undo since you opened this screen.")

    async def action_note(self) -> None:
        def keep(note: str) -> Callable[[], None]:
            self._note = note
            return self.progress.show

        await self.app.push_screen(Ask("Note", "It is saved with this review.", keep, self._note))

    def action_fold(self) -> None:
        self._unfolded = not self._unfolded
        self._lay_out()

    def action_word_diff(self) -> None:
        self._rendered = not self._rendered
        self._lay_out()

    async def action_sources(self) -> None:
        if self._pair:
            await self.app.push_screen(SourcesDialog(self._pair.sources))

    def action_match(self, direction: int) -> None:
        if changes := self._cards.layout.changes if self._cards else []:
            self._change = (self._change + direction) % len(changes)
            self.answers.jump_to(changes[self._change] - LINES_ABOVE_A_CHANGE)

    async def action_attachments(self) -> None:
        if self._item:
            await offer_attachments(self, media_of(self._item.case))

    def action_pager(self) -> None:
        if self._pair:
            outside.page(self.app, self._pair.as_plain_text())

    def action_review(self) -> None:
        self.blind.go_on()
        self._show()

    async def action_results(self) -> None:
        await routes.results(self.app, self.path)

    async def action_decide(self) -> None:
        await routes.results(self.app, self.path, deciding=True)

    async def action_peek(self) -> None:
        question = (
            "They show which model gave each answer that you have reviewed, and you may then know "
            "a model by its style. Pressing t there brings you back."
        )
        await self.app.push_screen(
            Confirm("See the results so far?", question, self.action_results)
        )

    async def action_save_suite(self) -> None:
        await routes.save_suite(self, self.path)

    def _reopen(self) -> Any:
        return routes.review(self.app, self.path, self.blind.desk.by, instead=True)

    async def action_resume(self) -> None:
        desk = self.blind.desk
        await routes.resume_trial(self, desk.run, desk.standing().failed, self._reopen)

    async def action_fields(self) -> None:
        await routes.choose_fields(self, self.blind.desk.record, self._reopen)

    async def action_stop(self) -> None:
        await routes.stop_trial(self, self.blind.desk.run)
