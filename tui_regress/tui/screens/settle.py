"""The ways to settle an inconclusive run, and the questions that lead to starting one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from textual.app import App, ComposeResult
from textual.content import Content

from tui_regress.errors import UserError
from tui_regress.files.cells import read_number
from tui_regress.logs.reader import locate_log
from tui_regress.present import settling
from tui_regress.review.review import Review
from tui_regress.run.control import options_of
from tui_regress.run.detaching import detach
from tui_regress.run.settle.more_answers import PreparedRound, prepare_cases, prepare_samples
from tui_regress.run.settle.new_cases import is_log
from tui_regress.run.settle.offers import Offer, Offers, offers_for
from tui_regress.run.settle.on_a_log import SettlingTrial, prepare_on_log, trial_under_way
from tui_regress.run.trial.prepare import TrialOptions
from tui_regress.store.charges import committed_usd
from tui_regress.text.numbers import dollars
from tui_regress.tui import paint, routes
from tui_regress.tui.paths import PathSuggester, typed_path
from tui_regress.tui.run_plan import size_and_cost
from tui_regress.tui.screens.dialogs import Ask, Busy, Confirm, Dialog
from tui_regress.tui.widgets.lines import Panel
from tui_regress.tui.widgets.rows import RowList

Prepare = Callable[[dict[str, Any]], PreparedRound | SettlingTrial]
"""It takes changes to the run's options."""


class SettleDialog(Dialog):
    DEFAULT_CSS = """
    SettleDialog > #box { width: 96; }
    SettleDialog RowList { height: 4; }
    SettleDialog #about { min-height: 9; }
    """

    def __init__(self, review: Review, offers: Offers):
        super().__init__("Settle this run")
        self._review, self._offers = review, offers
        self.routes: RowList[Offer] = RowList(settling.COLUMNS, settling.cells, self._take)
        self.routes.show(offers.routes, offers.routes.index(offers.selected or offers.routes[0]))
        self.about = Panel(self._about_lines, id="about")

    def body(self) -> ComposeResult:
        yield from (self.routes, self.about)

    def _about_lines(self, width: int) -> list[Content]:
        about = settling.about(self._offers.routes[self.routes.cursor], self._offers)
        legend = paint.text(settling.legend(self._offers), paint.MUTED)
        said = paint.wrap(paint.line(about, limit=2000), width)
        return [paint.BLANK, *said, paint.BLANK, *paint.wrap(legend, width)]

    def on_row_list_moved(self) -> None:
        self.about.show()

    async def _take(self, offer: Offer) -> None:
        if not offer.why_not:
            await self.finish(_Steps(self.app, self._review).take, offer)


class _Steps:
    def __init__(self, app: App[Any], review: Review):
        self._app, self._review = app, review

    async def take(self, offer: Offer) -> None:
        if offer.route == "samples" and offer.size:
            prompt = "How many samples each case will have in all. It cannot be raised again."
            await self._app.push_screen(Ask("Samples", prompt, self._samples, str(offer.size[0])))
        elif offer.ready:
            await self._check(lambda changes: prepare_cases(self._review, None, changes))
        else:
            title = "More cases"
            prompt = "A file of further cases, with the same columns as the suite's."
            if offer.route == "trial":
                title = "Trial on a log"
                prompt = (
                    "A log of real requests and the baseline's answers. It needs no right answers."
                )
            await self._app.push_screen(Ask(title, prompt, self._file, "", PathSuggester()))

    def _samples(self, text: str) -> Any:
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            raise UserError("type a whole number")
        return lambda: self._check(
            lambda changes: prepare_samples(self._review, int(text), changes)
        )

    def _file(self, text: str) -> Any:
        if not text or not (path := locate_log(typed_path(text))).is_file():
            raise UserError("type the name of a file that exists")

        def prepare(changes: dict[str, Any]) -> PreparedRound | SettlingTrial:
            if is_log(self._review.run, path):
                return prepare_on_log(self._review, path, changes, TrialOptions())
            return prepare_cases(self._review, path, changes)

        return lambda: self._check(prepare)

    def _consent(self, prepared: PreparedRound | SettlingTrial) -> tuple[Content, str]:
        """What it will cost, and the question about a cap, which is empty if none could hold."""
        run, estimate = self._review.run, prepared.estimate()
        uncapped = run.plan.model_copy(update={"options": {}})
        cost = paint.joined(*size_and_cost(uncapped, estimate), separator="\n\n")
        if estimate.worst_case_usd is None:
            return cost, ""
        if isinstance(prepared, SettlingTrial):
            return cost, "Type the trial's spend cap in dollars, or leave it empty for none."
        return cost, (
            f"The run has spent {dollars(committed_usd(run))} so far. Type a spend cap in dollars "
            "that includes this, or leave it empty for none."
        )

    async def _check(self, prepare: Prepare) -> None:
        def accept(text: str) -> Any:
            changes = {"max_spend": read_number(text.removeprefix("$"), "the cap")}
            busy = Busy("Starting", lambda: _start(prepare(changes)), self._watch)
            return lambda: self._app.push_screen(busy)

        async def ask(consent: tuple[Content, str]) -> None:
            cost, about_a_cap = consent
            cap = options_of(self._review.run).max_spend
            usual = "" if cap is None else f"{cap:g}"
            await self._app.push_screen(
                Ask("Start?", f"{cost.plain}\n\n{about_a_cap}", accept, usual)
                if about_a_cap
                else Confirm("Start?", cost, accept(usual))
            )

        await self._app.push_screen(Busy("Checking", lambda: self._consent(prepare({})), ask))

    async def _watch(self, path: Path) -> None:
        side = self._review.side if path == self._review.run.path else None
        await routes.open_run(self._app, path, side, instead=True)


def _start(prepared: PreparedRound | SettlingTrial) -> Path:
    if isinstance(prepared, PreparedRound):
        prepared.start(detached=True)
        return prepared.path
    return detach(prepared.create())


async def offer_routes(app: App[Any], review: Review) -> None:
    """Where a trial is settling the run already, that is the way on."""
    if trial := trial_under_way(review):
        await routes.open_run(app, trial)
        return
    await app.push_screen(
        Busy(
            "Working out the routes",
            lambda: offers_for(review),
            lambda offers: app.push_screen(SettleDialog(review, offers)),
        )
    )
