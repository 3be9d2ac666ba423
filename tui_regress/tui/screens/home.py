"""Suites to run, and past and running runs. It imports nothing heavy, so it paints at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

from tui_regress import home
from tui_regress.present.table import Column
from tui_regress.review.listing import with_verdicts
from tui_regress.store.listing import SUFFIX, ListedRun, find_run, list_runs
from tui_regress.suite.discover import (
    FoundSuite,
    find_suite,
    is_packaged,
    packaged_suites,
    peek,
    suites_under,
)
from tui_regress.text.numbers import count
from tui_regress.tui import keymap, paint, routes, wording
from tui_regress.tui.paths import PathSuggester, short_path, typed_path
from tui_regress.tui.screens.base import Page
from tui_regress.tui.screens.dialogs import Ask, Notice, in_background
from tui_regress.tui.table import Cells
from tui_regress.tui.widgets.lines import Panel
from tui_regress.tui.widgets.rows import RowList

RUNS_IN_FIRST_PAINT = 12
POLL_SECONDS = 1
KINDS = {"trial": "trial ", "shadow": "shadow ", "compare": "imported "}

SUITE_COLUMNS = [
    Column("suite", shrinks_to=20),
    Column("where", shrinks_to=12),
    Column("about", shrinks_to=10, optional=1),
]
CHOICE_COLUMNS = [Column(""), Column("", shrinks_to=10)]
CHOICES = {
    keymap.TRIAL.action: (
        "I have a log",
        "of real requests; you review only where the models differ",
    ),
    keymap.INIT.action: ("I have test cases", "in a spreadsheet, in JSONL or in promptfoo"),
}
RUN_COLUMNS = [
    Column("started", optional=2),
    Column("suite", shrinks_to=18),
    Column("models", shrinks_to=14),
    Column("verdict"),
    Column("lost", right=True, optional=1),
    Column("gained", right=True, optional=1),
    Column("cases", right=True, optional=3),
    Column("run", optional=4),
]


@dataclass(frozen=True)
class SuiteRow:
    suite: FoundSuite
    where: str


def _suite_cells(row: SuiteRow) -> Cells:
    return [
        paint.line(row.suite.name),
        paint.line(row.where, paint.MUTED),
        paint.line(row.suite.description, paint.MUTED),
    ]


def _choice_cells(action: str) -> Cells:
    name, meaning = CHOICES[action]
    return [paint.text(name, paint.BOLD), paint.text(meaning, paint.MUTED)]


def _sample_lines(width: int) -> list[Content]:
    return [
        paint.text("To look around first, with no API key:", paint.MUTED),
        paint.text(" ")
        + paint.hint(keymap.SAMPLE_TRIAL.key, "starts a sample trial of about 20 reviews"),
        paint.text(" ") + paint.hint("↓", "leads on to the sample suites, such as support-intents"),
    ]


def _started(at: datetime) -> str:
    return f"{at:%H:%M}" if at.date() == date.today() else f"{at:%b %d}"


def _without_shared_provider(models: Sequence[str]) -> list[str]:
    """In a narrow column, the room goes to the part that differs."""
    if len({model.partition(":")[0] for model in models}) > 1:
        return list(models)
    return [model.split(":", 1)[-1] for model in models]


def _decisions(runs: list[ListedRun]) -> dict[str, str]:
    from tui_regress.decisions.log import standing_decisions  # It imports pydantic.

    return standing_decisions(run.suite_path for run in runs)


def _run_cells(run: ListedRun, decided: str | None) -> Cells:
    headline = run.headlines[0] if run.headlines and run.state == "finished" else {}
    verdict = paint.mark(headline.get("verdict", run.state))
    if headline and len(run.headlines) > 1:
        verdict = paint.joined(*(paint.mark(h["verdict"]) for h in run.headlines), separator=", ")
    if run.is_attempt and run.state == "finished":  # Its cases were chosen for having failed.
        verdict = paint.text("attempt", paint.MUTED)
    if decided:
        verdict = paint.joined(paint.text("decided ", paint.BOLD), paint.mark(decided))
    exploratory = run.exploratory and not run.is_attempt
    names = _without_shared_provider(run.models)
    models = f"{names[0]} → {', '.join(names[1:])}" if names else ""
    return [
        paint.line(_started(run.created_at.astimezone()), paint.MUTED),
        paint.joined(
            paint.text(KINDS.get(run.kind, "exploratory " * exploratory), paint.ACCENT),
            paint.line(run.suite or run.id),
        ),
        paint.line(models),
        verdict.truncate(32, ellipsis=True),
        *(f"{headline[name]:,}" if headline else "" for name in ("lost", "gained", "cases")),
        paint.line(run.id, paint.MUTED),
    ]


def find_suites(runs: list[ListedRun]) -> list[SuiteRow]:
    """Those under the working directory, then recent ones from elsewhere, then the samples."""
    found = {suite.path: suite for suite in suites_under(Path.cwd())}
    for path in dict.fromkeys(run.suite_path for run in runs):
        if path and path not in found and not is_packaged(path) and (suite := peek(path)):
            found[path] = suite
    own = [SuiteRow(suite, short_path(path)) for path, suite in found.items()]
    return own + [SuiteRow(suite, "sample, no key") for suite in packaged_suites()]


class HomeScreen(Page):
    DEFAULT_CSS = """
    HomeScreen .section { padding: 1 1 0 1; }
    HomeScreen.-short .section { padding: 0 1; }
    HomeScreen #choices { height: 2; }
    HomeScreen #suites { max-height: 30%; }
    HomeScreen #samples { display: none; margin-top: 1; }
    HomeScreen.-new #samples { display: block; }
    HomeScreen.-new .later { display: none; }
    """
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.TRIAL, keymap.SAMPLE_TRIAL,
        keymap.INIT, keymap.OPEN_PATH, keymap.LOG, keymap.HISTORY, keymap.SEARCH,
        keymap.shown(keymap.QUIT),
    ]  # fmt: skip
    about = (
        "tui-regress tells you whether your product can move from one model to another. "
        "A log leads to a trial, in which you say which answer is right where the two differ. "
        "Test cases lead to a suite, which is graded for you and can be run again and again. "
        "Your suites and runs are listed here once you have some, and Enter opens one. "
        "The samples replay recorded answers, so they need no key and cost nothing."
    )
    terms = ("trial", "lost", "gained")

    def __init__(self) -> None:
        super().__init__()
        self.choices = RowList(CHOICE_COLUMNS, _choice_cells, self.run_action, id="choices")
        self.suites = RowList(
            SUITE_COLUMNS, _suite_cells, self._open_suite, empty="No suite matches.", id="suites"
        )
        self.runs = RowList(RUN_COLUMNS, self._cells, self._open_run)
        self._decided: dict[str, str] = {}
        self._all_runs: list[ListedRun] = []
        self._all_suites: list[SuiteRow] = []
        self._search = ""
        self._seen_change: int | None = None

    def _cells(self, run: ListedRun) -> Cells:
        return _run_cells(run, self._decided.get(run.id))

    async def _mark_decided(self) -> None:
        decided = await in_background(lambda: _decisions(list(list_runs())))
        if decided != self._decided:
            self._decided = decided
            self.runs.show(self.runs.rows)

    def heading(self) -> Content:
        question = paint.line("can we move from this model to that one?", paint.MUTED)
        return paint.dotted(paint.line("tui-regress", paint.BOLD), question)

    def status(self) -> Content:
        matches = count(len(self.suites.rows) + len(self.runs.rows), "match", "matches")
        return paint.line(f"/{self._search}: {matches}" if self._search else "", paint.ACCENT)

    def body(self) -> ComposeResult:
        def section(title: str) -> Panel:
            return Panel(lambda width: [paint.heading(title)]).add_class("section")

        yield from (section("What do you have?"), self.choices, Panel(_sample_lines, id="samples"))
        for part in (section("Start a run"), self.suites, section("Open a run"), self.runs):
            yield part.add_class("later")

    def next_steps(self) -> list[Binding]:
        return [keymap.OPEN, keymap.QUIT] if self.has_class("-new") else []

    def _show_lists(self, shown: bool = True) -> None:
        """A newcomer sees the one choice alone, until there is something to list or they ask."""
        self.set_class(not shown, "-new")
        self.key_bar.only_next_steps = not shown
        self.key_bar.show()

    def on_mount(self) -> None:
        self._show_lists(False)
        self.choices.show(list(CHOICES))
        self.set_interval(POLL_SECONDS, self._poll)

    def on_screen_resume(self) -> None:
        if self.app.screen is self:
            self._seen_change = self._last_change()
            first = list(islice(list_runs(), max(RUNS_IN_FIRST_PAINT, self.runs.cursor + 1)))
            self._all_suites = find_suites(first)
            self._take_runs(first)
            if first:
                self.run_worker(self._mark_decided(), group="decided", exclusive=True)
            if self.focused is None:
                self.set_focus(self._first_list())
            if len(first) >= RUNS_IN_FIRST_PAINT or not all(run.headlines for run in first):
                self.run_worker(self._reload_runs(), exclusive=True)

    @property
    def _has_own_suite(self) -> bool:
        return any(not is_packaged(row.suite.path) for row in self._all_suites)

    def _first_list(self) -> RowList[Any]:
        """Whoever has used a suite before starts among the suites."""
        used = self._has_own_suite or any(run.kind != "trial" for run in self._all_runs)
        return self.suites if used else self.runs if self._all_runs else self.choices

    @staticmethod
    def _last_change() -> int:
        """Opening a run makes journal files come and go, so the folder's own time is no guide."""
        return hash(frozenset(home.runs_dir().glob(f"*{SUFFIX}")))

    async def _poll(self) -> None:
        if self.app.screen is self:
            change = self._last_change()
            if change != self._seen_change or any(r.state == "running" for r in self._all_runs):
                self._seen_change = change
                await self._reload_runs()

    async def _reload_runs(self) -> None:
        runs = await in_background(lambda: list(map(with_verdicts, list_runs())))
        if runs != self._all_runs:
            self._take_runs(runs)

    def _take_runs(self, runs: list[ListedRun]) -> None:
        self._all_runs = runs
        if runs or self._search or self._has_own_suite:
            self._show_lists()
        wanted = self._search.casefold()
        chosen = self.runs.current
        shown = [r for r in runs if wanted in " ".join([r.id, r.suite, *r.models]).casefold()]
        self.runs.empty = "No run matches." if runs else "No runs yet."
        place = next((n for n, run in enumerate(shown) if chosen and run.id == chosen.id), 0)
        self.runs.show(shown, place)
        suites = [s for s in self._all_suites if wanted in f"{s.suite.name} {s.where}".casefold()]
        self.suites.styles.height = len(suites) + 1
        self.suites.show(suites)
        self.title_bar.show()

    def on_row_list_overran(self, event: RowList.Overran) -> None:
        lists: list[RowList[Any]] = [self.choices, self.suites, self.runs]
        onward = lists[:: event.direction]
        beyond = onward[onward.index(event.control) + 1 :]
        if beyond:
            self._show_lists()
        self.set_focus(next((one for one in beyond if one.rows), event.control))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "back" or bool(self._search)

    def _chosen_suite(self) -> Path | None:
        if self.runs.has_focus:
            return self.runs.current.suite_path if self.runs.current else None
        return self.suites.current.suite.path if self.suites.current else None

    def _open_suite(self, row: SuiteRow) -> Any:
        return routes.new_run(self.app, row.suite.path)

    def _open_run(self, run: ListedRun) -> Any:
        if run.problem:
            return self.app.push_screen(
                Notice("This run cannot be opened", wording.in_the_app(run.problem))
            )
        return routes.open_run(self.app, run.path)

    def _filter(self, search: str) -> None:
        self._search = search
        self._take_runs(self._all_runs)
        self.set_focus(self.runs if self.runs.rows and not self.suites.rows else self.suites)
        self.refresh_bindings()

    async def action_back(self) -> None:
        self._filter("")

    async def action_search(self) -> None:
        prompt = "Part of a suite's name, a model or a run's id."
        await self.app.push_screen(Ask("Search", prompt, self._filter, self._search))

    async def action_open_path(self) -> None:
        def accept(text: str) -> Any:
            path = typed_path(text)
            if path.suffix == SUFFIX:
                run = find_run(path)
                return lambda: routes.open_run(self.app, run)
            suite = find_suite(path)
            return lambda: routes.new_run(self.app, suite)

        prompt = f"A suite's file or folder, or a run file ({SUFFIX}). → completes a name."
        await self.app.push_screen(Ask("Open", prompt, accept, suggester=PathSuggester()))

    async def action_trial(self) -> None:
        await routes.new_trial(self.app)

    async def action_sample_trial(self) -> None:
        await routes.sample_trial(self.app)

    async def action_init(self) -> None:
        await routes.init(self.app)

    async def action_log(self) -> None:
        await routes.decision_log(self.app)

    async def action_history(self) -> None:
        if suite := self._chosen_suite():
            await routes.history(self.app, suite)
        else:
            self.tell("Imported results have no suite, and so no history.")
