"""Build a suite from a spreadsheet or a log: pick the file, then say which column is which."""

from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content

from tui_regress.authoring import scaffold
from tui_regress.authoring.draft import USUAL_SIZE, WORTH_SAMPLING, Draft, Intake, draft_suite
from tui_regress.authoring.offers import OFFERS
from tui_regress.authoring.personal import PersonalData, personal_data_of
from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.files.cells import read_number
from tui_regress.files.rows import holds_more_rows_than
from tui_regress.interchange.whole_suite import is_whole_suite, write_whole_suite
from tui_regress.logs.mapping import (
    ASKED_FIELDS,
    Proposal,
    example_at,
    for_a_suite,
    propose_mapping,
)
from tui_regress.logs.reader import locate_log
from tui_regress.suite.load import load_suite
from tui_regress.text.numbers import count
from tui_regress.tui import keymap, paint, routes, wording
from tui_regress.tui.paths import PathSuggester, short_path, typed_path
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.dialogs import Ask, Confirm
from tui_regress.tui.screens.type_to_pick import TypeToPick
from tui_regress.tui.widgets.fields import (
    FIELD_MOVES,
    Carousel,
    ChoiceField,
    Field,
    Labelled,
    Submit,
)
from tui_regress.tui.widgets.lines import Panel

NO_COLUMN = "(none)"
LOGGED_ANSWER = "(the logged answer)"
SWITCH = ("on", "off")
TITLES = {"output": "Logged answer", "id": "ID"}


def _greeting(suite: Path, notes: list[str]) -> str:
    return "\n".join(
        [f"Wrote {short_path(suite)}", *(f"• {wording.in_the_app(note)}" for note in notes)]
    )


async def _written(app: App[Any], suite: Path, notes: list[str]) -> None:
    await routes.new_run(app, suite, greeting=_greeting(suite, notes))


def _copied(source: Path, folder: Path) -> tuple[Path, list[str]]:
    path, notes = write_whole_suite(source, folder)
    with suppress(UserError):  # The next screen lists the suite's faults.
        if found := personal_data_of(load_suite(path)):
            notes = [f"it holds {found.warning()}", *notes]
    return path, notes


async def ask_for_source(app: App[Any]) -> None:
    def accept(text: str) -> Any:
        source, folder = typed_path(text), Path(scaffold.free_folder())
        if not text:
            notes = scaffold.starter_draft().notes
            return lambda: _written(app, scaffold.write_starter(folder), notes)
        if is_whole_suite(source):
            whole = _copied(source, folder)
            return lambda: _written(app, *whole)
        source = locate_log(source)
        proposal = for_a_suite(propose_mapping(source))
        large = holds_more_rows_than(source, WORTH_SAMPLING)
        return lambda: app.push_screen(NewSuiteScreen(source, proposal, large))

    prompt = (
        "A spreadsheet or log (.csv, .tsv, .xlsx, .jsonl), a promptfoo config, or the name of "
        "a sample suite to copy. Leave it empty for a small starter suite. → completes a name."
    )
    await app.push_screen(Ask("New suite from", prompt, accept, suggester=PathSuggester()))


class NewSuiteScreen(Page):
    DEFAULT_CSS = "NewSuiteScreen VerticalScroll { max-width: 110; scrollbar-size-vertical: 1; }"
    AUTO_FOCUS = "Carousel"
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("enter", "write", "write suite", "Write the suite, and go on to its run"),
        keymap.key("slash", "find", "find a column", "Search the columns, or type a nested path"),
        *FIELD_MOVES,
    ]
    about = (
        "Say which column holds what. The arrows step through the file's columns, and / searches "
        "them or takes any path, such as request.messages[0].content. Only the input is needed. "
        "With a size, cases are drawn by class in proportion to traffic, and a repeated request is "
        "always taken once. Scrubbing replaces e-mail addresses, phone and card numbers, IBANs, IP "
        "addresses and keys, but cannot find names or street addresses. Your file is only read."
    )
    terms = ("case", "class")

    def __init__(self, source: Path, proposal: Proposal, is_large: bool = False):
        super().__init__()
        self.source, self.proposal = source, proposal
        in_the_call = ("input", "output") if proposal.holds_calls else ()
        self.columns = {
            field: Carousel(self._examples(field), proposal.mapping.get(field))
            for field in (*ASKED_FIELDS, "output")
            if field not in in_the_call or field in proposal.mapping
        }
        self.size_wanted = Field(str(USUAL_SIZE) if is_large else "", "all")
        self.distinct, self.scrubbed = ChoiceField(SWITCH), ChoiceField(SWITCH)
        self.bad_rows = ChoiceField(("stop", "skip"))
        self.system = Field(placeholder="your product's; leave it empty to keep the file's")
        offered = {kind: offer.asks for kind, offer in OFFERS.items()}
        self.also = Carousel({NO_COLUMN: "→ offers checks for free text and retrieval"} | offered)
        self.folder = Field(scaffold.free_folder())

    def _examples(self, field: str) -> dict[str, str]:
        """A nested value whose name fits is not taken, but it is the first to be offered."""
        columns, like = self.proposal.columns, self.proposal.suggestions.get(field)
        first = {NO_COLUMN: f"→ gives {like}" if like else ""} | ({like: ""} if like else {})
        last = {LOGGED_ANSWER: "to be reviewed next"} if field == "expected" else {}
        return first | columns | last

    def heading(self) -> Content:
        return paint.dotted(
            paint.line("New suite", paint.BOLD), paint.line(short_path(self.source))
        )

    def body(self) -> ComposeResult:
        found = f"{count(len(self.proposal.columns), 'column')}: {', '.join(self.proposal.columns)}"
        if self.proposal.holds_calls:
            found = f"The rows are API calls, whose messages are the input. {found}"
        with VerticalScroll(can_focus=False):
            yield Panel(
                lambda width: [*paint.wrap(paint.line(found, paint.MUTED), width), paint.BLANK]
            )
            for field, chooser in self.columns.items():
                yield Labelled(TITLES.get(field, field.capitalize()), chooser)
            yield Panel(lambda width: [paint.BLANK])
            yield Labelled("System prompt", self.system)
            yield Labelled("Cases", self.size_wanted)
            yield Labelled("No repeats", self.distinct)
            yield Labelled("Scrub", self.scrubbed)
            yield Labelled("Bad rows", self.bad_rows)
            yield Labelled("Also check", self.also)
            yield Labelled("Folder", self.folder)
            yield Submit("Write the suite")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "find" or self.focused in self.columns.values()

    async def action_find(self) -> None:
        field, chooser = next(pair for pair in self.columns.items() if pair[1] is self.focused)
        examples = self._examples(field)

        def take(path: str) -> None:
            known = path in examples
            chooser.choose(path, examples[path] if known else example_at(self.source, path))

        title = TITLES.get(field, field.capitalize())
        await self.app.push_screen(TypeToPick(title, examples, take, "as a path"))

    def _intake(self) -> Intake:
        typed = self.size_wanted.value.strip()
        size = None if typed.lower() == "all" else read_number(typed, "the number of cases")
        if size is not None and (size % 1 or not 1 <= size <= limits.MAX_CASES):
            raise UserError(f"the number of cases is a whole one, from 1 to {limits.MAX_CASES:,}")
        return Intake(
            size=None if size is None else int(size),
            distinct=self.distinct.value == "on",
            scrubbed=self.scrubbed.value == "on",
            expect_logged=self.columns["expected"].value == LOGGED_ANSWER,
        )

    def action_write(self) -> None:
        chosen = {
            field: "" if chooser.value in (NO_COLUMN, LOGGED_ANSWER) else chooser.value
            for field, chooser in self.columns.items()
            if field != "output" or chooser.value != NO_COLUMN or field in self.proposal.mapping
        }
        if chosen.get("input") == "" and "turns" not in self.proposal.mapping:
            raise UserError("choose the column that holds the input")
        folder, system = typed_path(self.folder.value.strip()), self.system.value.strip() or None
        intake, also = self._intake(), [] if self.also.value == NO_COLUMN else [self.also.value]

        skip_bad = self.bad_rows.value == "skip"

        def read() -> tuple[Draft, PersonalData | None]:
            scaffold.refuse_existing_suite(folder)
            mapping = for_a_suite(propose_mapping(self.source, chosen)).mapping
            draft = draft_suite(
                self.source,
                mapping,
                system=system,
                skip_bad=skip_bad,
                intake=intake,
                also_check=also,
            )
            return draft, None if intake.scrubbed else draft.personal_data()

        async def ask(found: tuple[Draft, PersonalData | None]) -> None:
            draft, personal = found
            if not personal:
                self._write(draft, folder)
                return
            question = f"Scrubbing is off, and there is {personal.warning()}."
            await self.app.push_screen(
                Confirm("Write personal data?", question, lambda: self._write(draft, folder))
            )

        self.slowly("Reading the file", read, ask)

    def _write(self, draft: Draft, folder: Path) -> None:
        async def done(suite: Path) -> None:
            app = self.app
            checks = [
                f"the check is {c.settings['type']}, because {c.reason}" for c in draft.checks
            ]
            greeting = _greeting(suite, [*checks, *draft.notes])
            self.leave()
            if self.columns["expected"].value == LOGGED_ANSWER:
                await routes.cases(app, suite, f"{greeting}\n\nReview the cases; F then goes on.")
            else:
                await routes.new_run(app, suite, greeting=greeting)

        self.slowly("Writing the suite", lambda: scaffold.write_suite(draft, folder), done)
