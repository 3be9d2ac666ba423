"""Label answers blind, one key each."""

from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container
from textual.content import Content

from tui_regress.errors import UserError
from tui_regress.files.git import current_user
from tui_regress.judge.calibration.labelling import LabelQueue
from tui_regress.judge.calibration.sharing import Share
from tui_regress.judge.items import Item
from tui_regress.judge.labels import SKIP, Label
from tui_regress.judge.marks import has_whole_marks
from tui_regress.present.prose import TwoAnswers
from tui_regress.review.review import Review, store_verdicts
from tui_regress.text.numbers import count, first_few
from tui_regress.text.safe import one_line
from tui_regress.tui import keymap, paint, routes
from tui_regress.tui.paths import short_path
from tui_regress.tui.prose_lines import blind_listed_lines
from tui_regress.tui.screens.attachments import offer_attachments
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.dialogs import Ask
from tui_regress.tui.screens.label_layout import answer_lines, context_lines, rendered_pair_lines
from tui_regress.tui.screens.type_to_pick import TypeToPick
from tui_regress.tui.widgets.lines import Pager, Panel

RUBRIC_LINES = 3
_SAID = {"a": "A is better", "b": "B is better", "tie": "a tie", SKIP: "skipped"}
_SCORE_KEYS = "0123456789x"
_SCORE = "On a scale, give the score that is shown beside this key"


def _marks_by_key(item: Item | None) -> dict[str, str]:
    """A whole mark is on its own digit, and 10 on x."""
    if item is None or item.scale is None:
        return {}
    first = int(item.scale.worst) if has_whole_marks(item.scale) else 1
    return dict(zip(_SCORE_KEYS[first:], item.choices, strict=False))


def _scale_line(item: Item) -> Content:
    marks = _marks_by_key(item).items()
    keys = [paint.hint(key, "" if key == mark else f"= {mark}") for key, mark in marks]
    low, high = (paint.text(words, paint.MUTED) for words in ("not at all", "fully"))
    return paint.joined(low, *keys, high, separator="  ")


def _name_of(label: Label) -> str:
    """The key tells apart two answers that start alike."""
    item = label.item
    return one_line(f"{item.case_id} · {item.check} · {item.answers[0]}", 52) + f" {item.key[:4]}"


class LabelScreen(Page):
    DEFAULT_CSS = """
    LabelScreen #panes { layout: horizontal; height: 1fr; margin-top: 1; }
    LabelScreen #context { width: 5fr; height: 100%; }
    LabelScreen.-wide #context { max-width: 72; }
    LabelScreen #answers { width: 4fr; height: 100%; border-left: solid $panel; }
    LabelScreen #answers:focus { border-left: solid $primary; }
    LabelScreen #panes.pair #context { width: 2fr; }
    LabelScreen.-narrow #panes.pair { layout: vertical; }
    LabelScreen.-narrow #panes.pair #context { width: 100%; height: 40%; }
    LabelScreen.-narrow #panes.pair #answers {
        width: 100%; height: 1fr; border-left: none; border-top: solid $panel;
    }
    LabelScreen.-narrow #panes.pair #answers:focus { border-top: solid $primary; }
    LabelScreen #panes.done #answers { display: none; }
    LabelScreen #rubric { background: $surface; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        *(keymap.key(key, f"score('{key}')", "score", _SCORE, footer=False) for key in _SCORE_KEYS),
        keymap.key("1", "give('pass')", "pass", "The answer meets the rubric"),
        keymap.key("2", "give('fail')", "fail", "The answer does not meet the rubric"),
        keymap.key("1", "give('a')", "A", "Answer A is better"),
        keymap.key("2", "give('b')", "B", "Answer B is better"),
        keymap.key("3", "give('tie')", "tie", "Neither answer is better"),
        keymap.key("right", "give('skip')", "skip", "Skip it; it comes back in a later sitting"),
        keymap.key("u,left", "undo", "undo", "Withdraw the last label and see its answer again"),
        keymap.CALIBRATE,
        keymap.key("slash", "find", "relabel", "Find an answer that you labelled, to change that"),
        keymap.key("e", "note", "note", "Write a note, to be saved with the next label"),
        keymap.ATTACHMENTS,
        keymap.key(
            "s", "share", "share", "Split the answers with people in other clones", footer=False
        ),
        keymap.WORD_DIFF,
        keymap.quiet(keymap.FOLD),
    ]
    AUTO_FOCUS = "#context"
    about = (
        "Say what you think of each answer, so that the judge can be measured against you. You see "
        "neither the model's name nor the judge's grade. Each label is on disk before the next "
        "answer appears, and you can stop at any time."
    )
    terms = ("kappa", "dev and test split", "corrected difference")

    def __init__(self, review: Review, queue: LabelQueue | None = None):
        super().__init__()
        self.review = review
        self.queue = queue or LabelQueue(review.run, review.side, current_user())
        self._progress = self.queue.progress()
        self._last = paint.BLANK
        self._unfolded = False
        self.progress_line = Panel(self._progress_lines)
        self.context = Pager(self._context_lines, id="context")
        self.answers = Pager(self._answer_lines, id="answers")
        self.panes = Container(self.context, self.answers, id="panes")
        self.rubric = Panel(self._rubric_lines, id="rubric")
        self._arrange()

    def on_unmount(self) -> None:
        if self.queue.has_given:
            store_verdicts(self.review.run.path)

    def heading(self) -> Content:
        item = self.queue.item
        about = [paint.line(item.check), paint.line(item.class_name, paint.MUTED)] if item else []
        return paint.dotted(paint.text("Label", paint.BOLD), *about)

    def status(self) -> Content:
        return self._last or paint.line(f"labelling as {self.queue.by}", paint.MUTED, 40)

    def body(self) -> ComposeResult:
        yield self.progress_line
        yield self.panes
        yield self.rubric

    def _progress_lines(self, width: int) -> list[Content]:
        progress = self._progress
        outlook = paint.text(progress.outlook, paint.MUTED)
        done, share = f"{progress.done:,} of {progress.total:,}", self.queue.share
        others = first_few(self.queue.colleagues, 2)
        split = f"share {share}" if share else others and f"split with {others}"
        words = paint.dotted(done, *([paint.line(split, limit=30)] if split else []), outlook)
        size = max(min(24 if width >= 120 else 10, width - words.cell_length - 1), 0)
        bar = paint.bar(progress.done / max(progress.goal, 1), size)
        return [paint.joined(bar, words, separator=" ")]

    def _rubric(self, width: int) -> list[Content]:
        item = self.queue.item
        if item is None:
            return []
        asks = (
            "Rubric: " if item.is_pair else "How well does it fit? " if item.scale else "Pass if: "
        )
        lead = paint.text(asks, f"bold {paint.ACCENT}")
        return paint.wrap(paint.line(item.rubric, limit=width * (RUBRIC_LINES + 1)), width, lead)

    def _rubric_lines(self, width: int) -> list[Content]:
        lines = self._rubric(width)
        if len(lines) > RUBRIC_LINES:
            rest = paint.text("… the whole rubric follows the input", paint.MUTED)
            lines = [*lines[: RUBRIC_LINES - 1], rest]
        if (item := self.queue.item) and item.scale:
            lines += paint.wrap(_scale_line(item), width)
        if self.queue.note:
            lines.append(paint.text("Note: ", paint.BOLD) + paint.line(self.queue.note))
        return lines

    def _context_lines(self, width: int) -> list[Content]:
        if item := self.queue.item:
            too_long = len(self._rubric(self.app.size.width - 2)) > RUBRIC_LINES
            return context_lines(item, width, rubric=too_long, instructions=self._unfolded)
        labels = count(self._progress.done, "label")
        whole = "your share" if self.queue.share else self.queue.check or "this run"
        return [
            paint.text(f"Nothing is left to label in {whole}.", paint.BOLD),
            paint.BLANK,
            paint.hint("C", "shows how the judge did, and where it disagrees with you."),
            paint.BLANK,
            *paint.wrap(
                paint.text(f"Your {labels}: {short_path(self.queue.path)}", paint.MUTED), width
            ),
        ]

    def _answer_lines(self, width: int) -> list[Content]:
        self.call_after_refresh(self._share_the_room)
        if self.queue.item is None:
            return []
        height = self.app.size.height
        listed = blind_listed_lines(self._pair, width, height, rendered=self._rendered)
        if self._rendered:
            return listed + rendered_pair_lines(self._pair.prose, width)
        return listed + answer_lines(self.queue.item, width)

    def _arrange(self) -> None:
        item = self.queue.item
        left, right = item.answers if item and item.is_pair else ("", "")
        self._pair = TwoAnswers(left, right, blind=True)
        self._rendered = self._pair.reworded
        self.panes.set_class(bool(item and item.is_pair), "pair")
        self.panes.set_class(item is None, "done")

    def _show(self) -> None:
        self._progress = self.queue.progress()
        self._arrange()
        for part in (self.title_bar, self.progress_line, self.rubric, self.context, self.answers):
            part.show()
        self.refresh_bindings()

    def on_resize(self) -> None:
        self.call_after_refresh(self._share_the_room)

    def _share_the_room(self) -> None:
        """Focus goes to a pane that overflows, so that `j` scrolls it without a Tab."""
        room, wanted = self.panes.size.height, len(self.answers.lines)
        if self.panes.has_class("pair") and not self.wide:
            height = min(max(room - wanted - 1, room * 2 // 5), len(self.context.lines))
            self.context.styles.height = height
            room -= height + 1
        else:
            self.context.styles.height = None
        self.set_focus(self.answers if wanted > room else self.context)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        item = self.queue.item
        if action == "give":
            return item is not None and parameters[0] in (*item.choices, SKIP)
        if action == "score":
            return parameters[0] in _marks_by_key(item)
        if action == "attachments":
            return bool(item and item.attachments)
        if action == "word_diff":
            return self._pair.can_render
        if action == "find":
            return self._progress.done > 0
        return action != "note" or item is not None

    def action_give(self, value: str) -> None:
        is_first = not self.queue.has_given
        self.queue.give(value)
        if is_first:
            self.tell(f"Your labels are saved in {short_path(self.queue.path)}")
        said = paint.text(_SAID[value], paint.BOLD) if value in _SAID else paint.mark(value)
        self._last = paint.text("saved: ", paint.MUTED) + said
        self._show()

    def action_score(self, key: str) -> None:
        self.action_give(_marks_by_key(self.queue.item)[key])

    async def action_attachments(self) -> None:
        if item := self.queue.item:
            await offer_attachments(self, item.attachments)

    def action_fold(self) -> None:
        self._unfolded = not self._unfolded
        self._show()

    def action_word_diff(self) -> None:
        self._rendered = not self._rendered
        self.answers.show()

    def action_undo(self) -> None:
        if label := self.queue.undo():
            self._last = paint.text(
                f"withdrawn: {_SAID.get(label.value, label.value)}", paint.MUTED
            )
            self._show()
        else:
            self.tell("Nothing to undo in this sitting; / finds an earlier label.")

    async def action_find(self) -> None:
        labels = {_name_of(label): label for label in self.queue.given_so_far()}

        def show(name: str) -> Callable[[], None]:
            if name not in labels:
                raise UserError("you have labelled no such answer in this run")
            self.queue.go_back_to(labels[name])
            return self._show

        said = {name: _SAID.get(label.value, label.value) for name, label in labels.items()}
        await self.app.push_screen(TypeToPick("Change a label", said, show, "no match"))

    async def action_note(self) -> None:
        def keep(note: str) -> Callable[[], None]:
            self.queue.note = note
            return self.rubric.show

        advice = "It is saved with your next label, and is the reason given in a few-shot example."
        await self.app.push_screen(Ask("Note", advice, keep, self.queue.note))

    async def action_share(self) -> None:
        def take(typed: str) -> Callable[[], None]:
            self.queue.take_share(Share.read(typed) if typed else None)
            return self._show

        advice = (
            "To label at the same time in separate clones, one of you types 1/2 and the other "
            "2/2. You get the same first answers, and then different ones. Leave it empty for all."
        )
        await self.app.push_screen(Ask("Your share", advice, take, str(self.queue.share or "")))

    async def action_calibrate(self) -> None:
        await routes.calibration(self.app, self.review, self.queue, instead=True)

    async def action_back(self) -> None:
        with suppress(UserError):  # A read-only folder must not trap anybody here.
            self.queue.finish()
        await super().action_back()
