"""Set up a trial: see what was understood of a log, and name the candidate and a cap."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from textual.app import App, ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content

from tui_regress.errors import FAULTS, UserError
from tui_regress.logs.mapping import Proposal, propose_mapping
from tui_regress.logs.reader import locate_log
from tui_regress.run.detaching import detach
from tui_regress.run.trial.faithfulness import REQUESTS, LogCheck
from tui_regress.run.trial.prepare import PreparedTrial, logged_side
from tui_regress.run.trial.sample import SAMPLE_CANDIDATE, SAMPLE_LOG, sample_models
from tui_regress.run.trial.survey import Survey, survey_log
from tui_regress.store.listing import list_runs
from tui_regress.suite.schema import Gate, Model, SuiteSpec
from tui_regress.suite.suite import Suite
from tui_regress.text.numbers import first_few
from tui_regress.tui import keymap, paint, routes, trial_plan, wording
from tui_regress.tui.paths import PathSuggester, short_path, typed_path
from tui_regress.tui.screens.dialogs import Ask, Busy, Confirm, in_background
from tui_regress.tui.screens.model_dialog import ModelDialog
from tui_regress.tui.screens.set_up import RUNS_REMEMBERED, SetUpPage, model_suggester
from tui_regress.tui.trial_plan import TrialForm
from tui_regress.tui.widgets.fields import FIELD_MOVES, Carousel, Field, Labelled, Submit
from tui_regress.tui.widgets.lines import Panel

NO_COLUMN = "(none)"
COLUMN_TITLES = {"input": "Request", "output": "Logged answer", "class": "Class"}
_LOG_SUFFIXES = (".jsonl", ".ndjson", ".log")
_NAME_IT = (
    "Name the candidate: the model to try, such as openai:gpt-5.6. For a server of your own, "
    "press {key}. The rest can stay as it is."
)
_ABOUT_TOLERANCE = "The tolerance is the drop in right answers, in points, that a go must rule out."


def _likely_log() -> str:
    """The newest in the working directory."""
    with suppress(OSError, ValueError):
        logs = (path for path in Path().iterdir() if path.suffix in _LOG_SUFFIXES)
        return str(max(logs, key=lambda path: path.stat().st_mtime))
    return ""


async def ask_for_log(app: App[Any]) -> None:
    def accept(text: str) -> Any:
        log = locate_log(typed_path(text) if text else SAMPLE_LOG)
        proposal = propose_mapping(log)
        return lambda: app.push_screen(NewTrialScreen(log, proposal))

    prompt = (
        "A file of real requests and your model's answers: API calls, traces or a spreadsheet. It "
        "needs no right answers. Leave it empty for a sample. → completes a name."
    )
    await app.push_screen(Ask("Your log", prompt, accept, _likely_log(), PathSuggester()))


async def try_sample(app: App[Any]) -> None:
    form = TrialForm(locate_log(SAMPLE_LOG), SAMPLE_CANDIDATE)
    await app.push_screen(
        Busy(
            "Starting",
            lambda: detach(form.prepare().create()),
            lambda path: routes.review(app, path),
        )
    )


class NewTrialScreen(SetUpPage):
    DEFAULT_CSS = """
    NewTrialScreen VerticalScroll { max-width: 110; scrollbar-size-vertical: 1; }
    NewTrialScreen #understood { margin-bottom: 1; }
    """
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("enter", "start", "start", "Start the trial; it asks before it can spend"),
        keymap.MODEL_SETTINGS,
        keymap.key("ctrl+l", "check_log", "check log", "Test that the log holds whole requests"),
        *FIELD_MOVES,
    ]
    about = (
        "A trial sends the log's requests to the candidate as they were, in random order, and asks "
        "you only about the answers that differ from the logged ones. The candidate is an ID such "
        "as openai:gpt-5.6; → accepts a completion. Parameters are laid over the logged ones. "
        "A log that lacks a part of each request, such as its passages, makes any candidate lose: "
        "checking the log finds that out, and naming a baseline to call gets round it."
    )
    terms = ("trial", "baseline", "candidate", "tolerance", "pt")

    def __init__(self, log: Path, proposal: Proposal):
        super().__init__()
        self.log_file, self.proposal = log, proposal
        self.survey: Survey | None = None
        self.candidate = Field(next(iter(sample_models(log)), ""), "provider:model")
        self.cap = Field(placeholder="none")
        self.tolerance = Field(f"{Gate().tolerance * 100:g}")
        self.params = Field(placeholder="as logged")
        self.baseline = Field(placeholder="the logged answers")
        self.system = Field(placeholder="your product's; the log has none")
        self.compared = Field(placeholder="the whole answer")
        self.columns = {
            name: Carousel({NO_COLUMN: "", **proposal.columns}, proposal.mapping.get(name))
            for name in (() if proposal.holds_calls else COLUMN_TITLES)
        }
        self.rows = {
            self.system: Labelled("System prompt", self.system),
            self.compared: Labelled("Compare only", self.compared),
        }
        self.start = Submit("Start the trial")
        self.understood = Panel(self._understood_lines, id="understood")
        self._models: dict[str, Model] = {}
        self._logged_model = ""
        self._checked: tuple[TrialForm, LogCheck] | None = None

    def heading(self) -> Content:
        name = self.log_file.name if sample_models(self.log_file) else short_path(self.log_file)
        return paint.dotted(paint.line("New trial", paint.BOLD), paint.line(name))

    def body(self) -> ComposeResult:
        with VerticalScroll(can_focus=False):
            yield self.understood
            for name, chooser in self.columns.items():
                yield Labelled(COLUMN_TITLES[name], chooser)
            yield Labelled("Candidate", self.candidate)
            yield Labelled.pair(("Spend cap, $", self.cap), ("Tolerance, pt", self.tolerance))
            yield Labelled.pair(("Parameters", self.params), ("Baseline", self.baseline))
            yield from self.rows.values()
            yield self.start
            yield self.outlook

    def on_mount(self) -> None:
        runs = islice(list_runs(), RUNS_REMEMBERED)
        used = [name for run in runs for name in run.models if ":" in name]
        for field in (self.candidate, self.baseline):
            field.suggester = model_suggester(used)
        mapping = self._mapping()
        self.slowly("Reading the log", lambda: self._read(mapping), self._take_first_survey)

    # What was understood

    def _mapping(self) -> dict[str, str]:
        """Only what the user changed, since a class that is named as empty turns classes off."""
        chosen = {n: "" if c.value == NO_COLUMN else c.value for n, c in self.columns.items()}
        return {n: path for n, path in chosen.items() if path != self.proposal.mapping.get(n, "")}

    def _read(self, mapping: dict[str, str]) -> Survey | str:
        found = self.proposal.mapping | mapping
        if not (self.proposal.holds_calls or found.get("input") or found.get("messages")):
            return "choose the column that holds the request"
        try:
            with suppress(UserError):
                return survey_log(self.log_file, mapping)
            return survey_log(self.log_file, mapping, needs_answer=False)
        except FAULTS as fault:
            return wording.problem(fault)

    def _take_survey(self, survey: Survey | str) -> None:
        self.survey = None if isinstance(survey, str) else survey
        found = self.survey
        self.rows[self.compared].display = bool(found and len(found.parts) > 1)
        self.rows[self.system].display = bool(
            found and not (found.example.is_call or found.example.case.fields.get("system"))
        )
        self.compared.value = ", ".join(found.suggested_fields) if found else ""
        if found:
            self.compared.placeholder = paint.line(
                f"all of {first_few(list(found.parts), 6)}"
            ).plain
        self._show_outlook([], survey if isinstance(survey, str) else "")
        self.understood.show()
        self._check_soon()

    def _take_first_survey(self, survey: Survey | str) -> None:
        self._take_survey(survey)
        wanted = self.start if self.candidate.value else self.candidate
        lacking = self.columns.get("input" if self.survey is None else "output")
        self.set_focus(lacking if lacking and not self._has_answers else wanted)

    @property
    def _has_answers(self) -> bool:
        return bool(self.survey and "output" in self.survey.example.answer)

    def on_choice_field_changed(self) -> None:
        async def read_again() -> None:
            mapping = self._mapping()
            self._take_survey(await in_background(lambda: self._read(mapping)))

        self.run_worker(read_again(), group="survey", exclusive=True)

    def _understood_lines(self, width: int) -> list[Content]:
        return trial_plan.survey_lines(self.survey, width) if self.survey else []

    # What would happen

    def _values(self) -> TrialForm:
        return TrialForm(
            log=self.log_file,
            candidate=self.candidate.value.strip(),
            baseline=self.baseline.value.strip(),
            cap=self.cap.value.strip(),
            tolerance=self.tolerance.value.strip(),
            fields=self.compared.value.strip(),
            params=self.params.value.strip(),
            system=self.system.value.strip() if self.rows[self.system].display else "",
            mapping=self._mapping(),
            models=dict(self._models),
            logged_model=self._logged_model,
        )

    def on_input_changed(self) -> None:
        self._check_soon()

    def _lacks_answers(self, form: TrialForm) -> str:
        if self._has_answers or form.baseline:
            return ""
        choose = "choose their column, or " if self.columns else ""
        return f"no logged answers were found: {choose}name a baseline to call"

    async def _check(self) -> None:
        survey, form = self.survey, self._values()
        if survey is None:
            return
        lines = trial_plan.free_text_remark(survey, trial_plan.typed_fields(form.fields))
        problem = self._lacks_answers(form)
        if not form.candidate:
            key = keymap.MODEL_SETTINGS.key
            lines += map(paint.text, [_NAME_IT.format(key=key), _ABOUT_TOLERANCE])
        elif not problem:
            try:
                lines += await in_background(
                    lambda: trial_plan.outlook(form.prepare(capped=False), form.cap_usd())
                )
            except FAULTS as fault:
                problem = wording.problem(fault)
        self._show_outlook([*lines, *self._log_remark(form)], problem)

    # Whether the log is faithful

    def _faithfulness(self, form: TrialForm) -> LogCheck | None:
        """It holds while the same requests are sent and the same parts compared."""
        if self._checked is None or form.baseline:
            return None
        then, found = self._checked
        alike = (then.mapping, then.system, then.fields) == (form.mapping, form.system, form.fields)
        return found if alike else None

    def _log_remark(self, form: TrialForm) -> list[Content]:
        if found := self._faithfulness(form):
            return [paint.text(found.sentence, paint.GOOD if found.faithful else paint.CAUTION)]
        if not self.check_action("check_log", ()):
            return []
        offer = f"ctrl+l tests whether the log lacks part of each request ({2 * REQUESTS} calls)."
        return [paint.text(offer, paint.MUTED)]

    async def action_check_log(self) -> None:
        assert self.survey
        side = logged_side(Suite(SuiteSpec(), []), self.survey)
        known = Model(id="" if side.provider == "recorded" else side.settings.id)

        def accept(name: str, model: Model) -> Any:
            models = self._models | {name: model}
            form = replace(self._values(), candidate=name, params="", models=models)
            form = replace(form, logged_model=name)
            if form.cap_usd() is not None and (
                why := trial_plan.unbounded(form.prepare(capped=False))
            ):
                raise UserError(f"the cap cannot hold: {why}")

            def done(found: LogCheck) -> Any:
                self._models, self._logged_model, self._checked = models, name, (form, found)
                self._check_soon()
                return self._offer_baseline(found, name) if found.faithful is False else None

            return lambda: self.slowly("Checking the log", lambda: form.prepare().check_log(), done)

        remark = (
            f"This is the model that wrote the log. Enter sends it {REQUESTS} of the logged "
            "requests, unscrubbed and twice each."
        )
        model = self._models.get(self._logged_model, known)
        await self.app.push_screen(ModelDialog(accept, model, remark=remark))

    async def _offer_baseline(self, found: LogCheck, name: str) -> None:
        def call_both() -> None:
            self.baseline.value = name

        question = f"{found.sentence}\n\nIf {name} is called too, both get the same request."
        await self.app.push_screen(Confirm("Call both models?", question, call_both))

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "check_log":
            is_sample = bool(sample_models(self.log_file))
            return self._has_answers and not (is_sample or self.baseline.value.strip())
        return action != "start" or self.survey is not None

    async def action_model_settings(self) -> None:
        field = self.baseline if self.baseline.has_focus else self.candidate
        typed = field.value.strip()

        def accept(name: str, model: Model) -> None:
            self._models[name], field.value = model, name
            self._check_soon()
            self.set_focus(self.cap)

        await self.app.push_screen(ModelDialog(accept, self._models.get(typed, Model(id=typed))))

    async def action_start(self) -> None:
        form = self._values()
        if not form.candidate:
            self.set_focus(self.candidate)
            return
        if lacking := self._lacks_answers(form):
            raise UserError(lacking)
        checked = self._faithfulness(form)

        def check() -> tuple[PreparedTrial, list[Content]]:
            cap = form.cap_usd()
            if cap is not None and (why := trial_plan.unbounded(form.prepare(capped=False))):
                raise UserError(f"the cap cannot hold, since {why}")
            prepared = form.prepare()
            prepared.faithfulness = checked
            return prepared, trial_plan.outlook(prepared, cap)

        async def ask(found: tuple[PreparedTrial, list[Content]]) -> None:
            prepared, lines = found

            def start() -> None:
                self.slowly(
                    "Starting",
                    lambda: detach(prepared.create()),
                    lambda path: routes.review(self.app, path, instead=True),
                )

            if checked and checked.faithful is False:
                lines.append(paint.text(checked.sentence, paint.CAUTION))
            if prepared.wiring.replay and not prepared.wiring.user_functions:
                start()
            else:
                question = paint.joined(*lines, separator="\n\n")
                await self.app.push_screen(Confirm("Start this trial?", question, start))

        self.slowly("Checking the trial", check, ask)
