"""A suite's cases before any run: read them, confirm or correct them, and freeze the suite."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.content import Content

from tui_regress.authoring.personal import PersonalData, personal_data_of
from tui_regress.authoring.reviewing import CaseReview, is_reviewed
from tui_regress.errors import FAULTS
from tui_regress.present.table import Column
from tui_regress.providers.translation.readable import last_turn_text, question_text
from tui_regress.suite import lock
from tui_regress.suite.discover import is_packaged
from tui_regress.suite.load import load_suite
from tui_regress.suite.suite import Suite
from tui_regress.text.numbers import count
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text
from tui_regress.tui import keymap, outside, paint, routes, wording
from tui_regress.tui.case_text import labelled
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.dialogs import Ask, Busy, Confirm, Notice, in_background
from tui_regress.tui.screens.type_to_pick import TypeToPick
from tui_regress.tui.table import Cells
from tui_regress.tui.widgets.lines import Panel
from tui_regress.tui.widgets.rows import RowList

COLUMNS = [
    Column(""),
    Column("request", shrinks_to=24),
    Column("expected", shrinks_to=16),
    Column("class", shrinks_to=10, optional=1),
    Column("id", shrinks_to=10, optional=2),
]
MOST_SHOWN = 4000
EDITS = ("confirm", "fix_expected", "fix_class", "take_logged", "hard", "undo", "freeze")


async def open_cases(
    app: App[Any], path: Path, greeting: str = "", on_leaving: Callable[[], None] | None = None
) -> None:
    """Freezing leads on to the form for a new run. That form itself gives `on_leaving`."""

    def read() -> tuple[CaseReview, lock.Changes | None]:
        suite = load_suite(path)
        return CaseReview(suite), lock.changes_since_freeze(suite)

    async def show(found: tuple[CaseReview, lock.Changes | None]) -> None:
        await app.push_screen(SuiteCasesScreen(*found, on_leaving))
        if greeting:
            await app.push_screen(Notice("Your suite", greeting))

    await app.push_screen(Busy("Reading the suite", read, show))


class SuiteCasesScreen(Page):
    DEFAULT_CSS = """
    SuiteCasesScreen #detail { height: 40%; }
    SuiteCasesScreen.-short #detail { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("enter", "confirm", "right", "Mark the case as right, and go to the next"),
        keymap.shown(keymap.FIX_EXPECTED, "expected"),
        keymap.key("c", "fix_class", "class", "Move the case to another class"),
        keymap.key("F", "freeze", "freeze", "Freeze the suite, and go on to its run"),
        keymap.key("u", "undo", "undo", "Take back the last edit"),
        keymap.key("a", "take_logged", "as logged", "Expect the answer that was logged"),
        keymap.key("n", "unreviewed", "unreviewed", "Go to the next case that is not reviewed"),
        keymap.SEARCH, keymap.HARD, keymap.PAGER,
    ]  # fmt: skip
    about = (
        "Review each case's expected value and class before you pay for a run. Edits are saved to "
        "the case file as you go, and a case that you confirm or correct gets the field "
        "`reviewed`. Freezing records the suite as it is, so that a run can say what changed since."
    )
    terms = ("case", "class")

    def __init__(
        self,
        review: CaseReview,
        changes: lock.Changes | None,
        on_leaving: Callable[[], None] | None,
    ):
        super().__init__()
        self.review, self._on_leaving = review, on_leaving
        self._frozen = changes is not None and not changes
        self._search = ""
        self._is_saving = False
        self.list: RowList[int] = RowList(COLUMNS, self._cells, empty="No case matches.")
        self.detail = Panel(self._detail_lines, id="detail")

    def heading(self) -> Content:
        name, search = self.review.suite.spec.name, self._search and f"/{self._search}"
        found = paint.line(search and f"{search}: {len(self.list.rows):,}", paint.ACCENT)
        return paint.dotted(paint.line("Cases", paint.BOLD), paint.line(name), found)

    def status(self) -> Content:
        review = self.review
        done = paint.text(f"{review.reviewed:,} of {len(review.cases):,} reviewed", paint.MUTED)
        if is_packaged(review.path):
            return paint.text(f"sample · {count(len(review.cases), 'case')}", paint.MUTED)
        state = "saving" if review.unsaved else "frozen" if self._frozen else "not frozen"
        return paint.dotted(done, paint.text(state, paint.GOOD if self._frozen else paint.MUTED))

    def body(self) -> ComposeResult:
        yield from (self.list, self.detail)

    def on_mount(self) -> None:
        self.list.show(range(len(self.review.cases)))

    def leave(self) -> None:
        if self._on_leaving:
            self._on_leaving()
        super().leave()

    def on_unmount(self) -> None:
        """Quitting does not wait for threads, so what they have not written is written here."""
        try:
            self.review.save()
        except FAULTS as fault:
            self.app.exit(
                return_code=2, message=f"Your last edits were lost: {wording.problem(fault)}"
            )

    def _cells(self, position: int) -> Cells:
        case = self.review.cases[position]
        return [
            paint.text("✓", paint.GOOD) if is_reviewed(case) else paint.text("·", paint.MUTED),
            paint.line(last_turn_text(case), limit=100),
            paint.line(as_text(case.expected), limit=40),
            paint.line(case.class_name, paint.MUTED, 30),
            paint.line(case.id, paint.MUTED, 30),
        ]

    def _parts(self, position: int) -> dict[str, str]:
        case = self.review.cases[position]
        parts = {"request": question_text(case), "expected": as_text(case.expected) or "(none)"}
        return parts | ({"logged": said} if (said := self.review.logged_answer(position)) else {})

    def _detail_lines(self, width: int) -> list[Content]:
        if (position := self.list.current) is None:
            return []
        case, parts = self.review.cases[position], self._parts(position)
        about = paint.dotted(paint.line(case.class_name), "hard" if case.fields.get("hard") else "")
        room, lines = max(self.app.size.height * 2 // 5 - 2, len(parts)), list[Content]()
        for name, text in reversed(parts.items()):  # The request takes the room that is left.
            most = room - len(lines) if name == "request" else max(room // 3, 1)
            if name == "request":
                text = last_turn_text(case)
            style = paint.BOLD if name == "expected" else ""
            lines[:0] = labelled(name, paint.text(text[:MOST_SHOWN], style), width, most)
        return [paint.rule(paint.line(case.id, paint.BOLD), about, width), *lines]

    def on_row_list_moved(self) -> None:
        self.detail.show()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in EDITS and is_packaged(self.review.path):
            return False
        if action in EDITS[:5] or action == "pager":
            return bool(self.list.rows) and (action != "take_logged" or bool(self.review.logged))
        return True

    @property
    def position(self) -> int:
        return self.list.rows[self.list.cursor]

    def _edited(self, step: int = 1) -> None:
        self._frozen = self._frozen and not self.review.unsaved
        self.list.show(self.list.rows, self.list.cursor + step)
        self.title_bar.show()
        if not self._is_saving:
            self._is_saving = True
            self.run_worker(self._save())

    async def _save(self) -> None:
        """A large file takes seconds to write, and the keys do not wait for that."""
        try:
            while self.review.unsaved:
                await in_background(self.review.save)
        except FAULTS as fault:
            advice = "Your edits are kept, and the next one tries again."
            await self.app.push_screen(Notice("Not saved", f"{wording.problem(fault)}\n\n{advice}"))
        self._is_saving = False
        self.title_bar.show()

    def _correct(self, name: str, value: str) -> None:
        self.review.correct(self.position, name, value)
        self._edited()

    def action_confirm(self) -> None:
        self.review.confirm(self.position)
        self._edited()

    def action_take_logged(self) -> None:
        if answer := self.review.logged_answer(self.position):
            self._correct("expected", answer.strip())
        else:
            self.tell("No answer was logged for this case.")

    def action_hard(self) -> None:
        hard = self.review.cases[self.position].fields.get("hard")
        self.review.change(self.position, {"hard": not hard})
        self._edited(0)

    def action_undo(self) -> None:
        if (position := self.review.undo()) is None:
            self.tell("There is nothing to undo.")
        else:
            rows = self.list.rows
            self._edited(rows.index(position) - self.list.cursor if position in rows else 0)

    async def action_fix_class(self) -> None:
        options = {name: count(n, "case") for name, n in self.review.classes.most_common()}
        await self.app.push_screen(
            TypeToPick("Its class", options, lambda name: self._correct("class", name), "new class")
        )

    async def action_fix_expected(self) -> None:
        def correct(value: str) -> None:
            self._correct("expected", value)

        before = as_text(self.review.cases[self.position].expected)
        if labels := self.review.labels:
            logged = (self.review.logged_answer(self.position) or "").strip()
            options = {logged: "logged"} if logged in labels else {}
            options |= {label: "" for label in labels if label != logged}
            await self.app.push_screen(
                TypeToPick("The right answer", options, correct, "new answer")
            )
        elif paint.line(before, limit=500).plain == before:
            asked = one_line(last_turn_text(self.review.cases[self.position]), 200)
            await self.app.push_screen(Ask("The right answer", asked, correct, before))
        elif (edited := outside.edit_text(self.app, before, "expected.txt")) not in (None, before):
            correct(str(edited).strip())

    def action_unreviewed(self) -> None:
        rows, start = self.list.rows, self.list.cursor + 1
        order = (n % len(rows) for n in range(start, start + len(rows)))
        found = next((n for n in order if not is_reviewed(self.review.cases[rows[n]])), None)
        if found is None:
            self.tell("Every case here is reviewed.")
        else:
            self.list.move_to(found)

    def action_pager(self) -> None:
        parts = (f"{name}:\n{text}" for name, text in self._parts(self.position).items())
        outside.page(self.app, paint.text("\n\n".join(parts)).plain)

    def _narrow(self, search: str, positions: Sequence[int]) -> None:
        self._search = search
        self.list.show(positions, 0)
        self.title_bar.show()
        self.refresh_bindings()

    async def action_search(self) -> None:
        def accept(text: str) -> Any:
            return lambda: self.slowly(
                "Searching", lambda: self.review.search(text), lambda at: self._narrow(text, at)
            )

        prompt = "Part of a request, an expected value, a class or an id."
        await self.app.push_screen(Ask("Search", prompt, accept, self._search))

    async def action_back(self) -> None:
        if self._search:
            position = self.list.current or 0
            self._narrow("", range(len(self.review.cases)))
            self.list.move_to(position)
        else:
            self.slowly("Saving", self.review.save, lambda _: self.leave())

    def action_freeze(self) -> None:
        def read() -> tuple[Suite, lock.Changes | None, PersonalData]:
            self.review.save()
            suite = load_suite(self.review.path)
            return suite, lock.changes_since_freeze(suite), personal_data_of(suite)

        async def ask(found: tuple[Suite, lock.Changes | None, PersonalData]) -> None:
            suite, changes, personal = found
            question = paint.joined(
                f"This records {count(len(suite.cases), 'case')}, {self.review.reviewed:,} of them "
                f"reviewed, in {lock.lock_path(self.review.path).name}. Commit it with the suite.",
                f"Since the last freeze: {changes.listing()}." if changes else "",
                paint.text(f"There is {personal.warning()}.", paint.CAUTION) if personal else "",
                separator="\n\n",
            )
            await self.app.push_screen(
                Confirm("Freeze the suite?", question, lambda: freeze(suite))
            )

        def freeze(suite: Suite) -> None:
            self.slowly("Freezing", lambda: lock.freeze(suite), go_on)

        async def go_on(_: object) -> None:
            app = self.app
            self.leave()
            if self._on_leaving is None:
                await routes.new_run(app, self.review.path)

        self.slowly("Checking the suite", read, ask)
