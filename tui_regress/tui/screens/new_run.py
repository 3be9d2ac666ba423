"""Choose the two models, and see what the run can show and cost before anything is spent."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Input

from tui_regress.calls.options import DEFAULT_CONCURRENCY
from tui_regress.errors import FAULTS, UserError
from tui_regress.run.prepare import Prepared
from tui_regress.store.listing import ListedRun, list_runs
from tui_regress.suite.discover import default_name, is_packaged
from tui_regress.suite.load import load_suite
from tui_regress.suite.settings_edit import set_tolerance
from tui_regress.suite.sides import resolve_side
from tui_regress.suite.suite import Suite
from tui_regress.suite.typed_model import name_for
from tui_regress.text.numbers import count
from tui_regress.tui import keymap, outside, paint, routes, run_plan, wording
from tui_regress.tui.paths import short_path
from tui_regress.tui.screens.dialogs import Notice, Pick, in_background
from tui_regress.tui.screens.judge_dialog import JudgeDialog
from tui_regress.tui.screens.model_dialog import model_in_suite
from tui_regress.tui.screens.set_up import RUNS_REMEMBERED, SetUpPage, model_suggester
from tui_regress.tui.table import Cells
from tui_regress.tui.widgets.fields import FIELD_MOVES, ChoiceField, Field, Labelled, Submit
from tui_regress.tui.widgets.lines import Panel

SWITCH = ("off", "on")
CASES = keymap.key(
    "ctrl+o", "cases", "cases", "Read, review and freeze the suite's cases", footer=False
)
TO_BOUND_THE_COST = "ctrl+n sets a price, and max_tokens in the parameters limits the output."
STORED = keymap.key(
    "ctrl+r", "stored", "stored baseline", "Take the baseline from a stored run", footer=False
)
JUDGE = keymap.key("ctrl+g", "judge", "judge", "Choose the judge and its rubric", footer=False)
NEXT = "Ctrl+G adds a judge, Ctrl+O shows the cases, and Ctrl+E edits the suite."
SET_UP = (keymap.quiet(keymap.shown(keymap.MODEL_SETTINGS, "model")), STORED, JUDGE, CASES)


class NewRunScreen(SetUpPage):
    DEFAULT_CSS = """
    NewRunScreen VerticalScroll { scrollbar-size-vertical: 1; }
    NewRunScreen #form { max-width: 110; }
    NewRunScreen #about { margin-bottom: 1; }
    """
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        keymap.key("enter", "start", "start", "Start the run; it asks before it can spend"),
        *FIELD_MOVES, keymap.SET_TOLERANCE, keymap.EDIT_SUITE, *SET_UP,
    ]  # fmt: skip
    about = (
        "The baseline is the model you use now. A model is a name from the suite's [models], or "
        "an ID such as openai:gpt-5.6 or anthropic:claude-sonnet-5-5; → accepts a completion. "
        "An ID that has an entry in [models] uses it. Put commas between several candidates. "
        "Parameters are sent exactly as written: delete one to leave it out on that side. "
        "Fewer cases than the suite has make the run exploratory."
    )
    terms = ("baseline", "candidate", "sample", "tolerance", "pt", "noise floor", "stop early")

    def __init__(
        self,
        path: Path,
        baseline: str = "",
        candidate: str = "",
        greeting: str = "",
        *,
        noise_floor: bool = False,
    ):
        super().__init__()
        self._greeting = greeting
        self.path = path.absolute()
        self.suite: Suite | None = None
        self.models = [Field(name, "provider:model") for name in (baseline, candidate)]
        self.params = [Field(placeholder="none") for _ in self.models]
        self.samples, self.limit = Field(), Field(placeholder="all")
        self.cap, self.concurrency = Field(placeholder="none"), Field(str(DEFAULT_CONCURRENCY))
        self.tolerance = Field()
        self.noise_floor = ChoiceField(SWITCH, SWITCH[noise_floor])
        self.stop_early = ChoiceField(SWITCH)
        self.start = Submit("Start the run")
        self.introduction = Panel(self._introduction_lines, id="about")
        self.form = VerticalScroll(id="form", can_focus=False)
        self._suite_params = ["", ""]
        self._offered: float | None = None
        self._may_have_changed = False
        self._earlier: list[ListedRun] = []
        self._usual_values: dict[Field, str] = {}

    def heading(self) -> Content:
        name = self.suite.spec.name if self.suite else default_name(self.path)
        return paint.dotted(paint.line("New run", paint.BOLD), paint.line(name))

    def status(self) -> Content:
        return paint.line(
            "sample" if is_packaged(self.path) else short_path(self.path), paint.MUTED
        )

    def body(self) -> ComposeResult:
        with self.form:
            yield self.introduction
            for role, model, params in zip(
                ("Baseline", "Candidate"), self.models, self.params, strict=True
            ):
                yield Labelled(role, model)
                yield Labelled("  parameters", params)
            yield Labelled.pair(("Samples", self.samples), ("Cases", self.limit))
            yield Labelled.pair(("Spend cap, $", self.cap), ("Calls at once", self.concurrency))
            yield Labelled.pair(("Noise floor", self.noise_floor), ("Stop early", self.stop_early))
            yield Labelled("Tolerance, pt", self.tolerance)
            yield self.start
            yield self.outlook

    def on_mount(self) -> None:
        self._load()

    def on_screen_resume(self) -> None:
        if self._may_have_changed and self.app.screen is self:
            self._may_have_changed = False
            self._load()

    def _load(self) -> None:
        def read() -> Suite | str:
            try:
                return load_suite(self.path)
            except FAULTS as fault:
                return wording.problem(fault)

        self.slowly("Reading the suite", read, self._take_suite)

    def _take_suite(self, suite: Suite | str) -> None:
        self.suite = None if isinstance(suite, str) else suite
        for part in self.form.children[1:-1]:
            part.display = self.suite is not None
        if isinstance(suite, str):
            self._show_outlook([], suite)
            self.set_focus(None)
        else:
            self._prefill(suite)
            self.set_focus(next((field for field in self.models if not field.value), self.start))
            self._check_soon()
        self.introduction.show()
        self.title_bar.show()
        if self._greeting:
            self.app.push_screen(
                Notice("Your suite", f"{self._greeting}\n\nNext, name the two models. {NEXT}")
            )
            self._greeting = ""

    def _prefill(self, suite: Suite) -> None:
        runs = [run for run in islice(list_runs(), RUNS_REMEMBERED) if run.kind == "run"]
        named = list(suite.spec.models)
        usual = sorted(named, key=lambda name: {"baseline": 0, "candidate": 1}.get(name, 2))
        self._earlier = [run for run in runs if run.suite_path == self.path]
        last = self._earlier[0] if self._earlier else None
        judge = (suite.spec.judge or {}).get("model")
        usual = [name for name in usual if name != judge]
        defaults = [last.models[0], ", ".join(last.models[1:])] if last else [*usual, "", ""]
        used = [name for run in runs for name in run.models if ":" in name or "-" in name]
        for field, default in zip(self.models, defaults, strict=False):
            field.suggester = model_suggester([*named, *used])
            field.value = field.value or paint.line(default).plain
        cap = last.max_spend if last else None
        usual_values = {
            self.samples: str(suite.spec.samples),
            self.tolerance: f"{suite.spec.gate.tolerance * 100:.6g}",
            self.cap: "" if cap is None else f"{cap:.10g}",
        }
        for field, value in usual_values.items():  # What the user has typed stays.
            if field.value == self._usual_values.get(field, ""):
                field.value = value
        self._usual_values = usual_values
        self._follow_models()

    def _follow_models(self) -> None:
        """Parameters follow the model's name, until the user has edited them."""
        assert self.suite is not None
        spec = self.suite.spec
        for number, (model, field) in enumerate(zip(self.models, self.params, strict=True)):
            params = spec.params
            with suppress(UserError):
                name = name_for(spec, model.value.strip(), [m.value.strip() for m in self.models])
                params = resolve_side(spec, name, "candidate", None).settings.params
            stored = number == 0 and run_plan.STORED_BASELINE.fullmatch(model.value.strip())
            field.disabled = bool(stored) or (number > 0 and "," in model.value)
            fixed = "as in that run" if stored else "as in the suite"
            text = fixed if field.disabled else run_plan.params_text(params)
            if field.value == self._suite_params[number] or field.disabled:
                field.value = self._suite_params[number] = paint.text(text).plain

    def _values(self) -> run_plan.RunForm:
        return run_plan.RunForm(
            baseline=self.models[0].value.strip(),
            baseline_params=self.params[0].value.strip(),
            candidate=self.models[1].value.strip(),
            candidate_params=self.params[1].value.strip(),
            samples=self.samples.value.strip(),
            limit=self.limit.value.strip(),
            cap=self.cap.value.strip(),
            concurrency=self.concurrency.value.strip(),
            tolerance=self.tolerance.value.strip(),
            noise_floor=self.noise_floor.value == "on",
            stop_early=self.stop_early.value == "on",
        )

    def on_input_changed(self, event: Input.Changed) -> None:
        if self.suite and event.input in self.models:
            self._follow_models()
        self._check_soon()

    def on_choice_field_changed(self) -> None:
        self._check_soon()

    async def _check(self) -> None:
        suite, form = self.suite, self._values()
        if suite is None:
            return

        def size_up() -> tuple[int, list[Content]]:
            prepared = form.prepare(suite)
            estimate = prepared.estimate()
            typed = zip([form.baseline, *form.candidates], form.names(suite), strict=True)
            entries = [
                f"{given} uses the suite's {name}." for given, name in typed if given != name
            ]
            cost = run_plan.size_and_cost(prepared.plan, estimate, TO_BOUND_THE_COST)
            said = [*cost, *map(paint.line, entries)]
            return estimate.cases, said

        cases, lines, problem = len(suite.cases), list[Content](), ""
        try:
            cases, lines = await in_background(size_up)
        except FAULTS as fault:
            problem = wording.problem(fault)
        self._offered = None
        with suppress(UserError):
            alpha = suite.spec.gate.alpha / max(len(form.candidates), 1)
            said, self._offered = run_plan.reach(cases, form.tolerance_share(), alpha)
            lines.insert(1, said)
        self._show_outlook(lines, problem)

    def _introduction_lines(self, width: int) -> list[Content]:
        if self.suite is None:
            return paint.wrap("This suite cannot run as it is:", width) if self._problem else []
        spec, classes = self.suite.spec, len({case.class_name for case in self.suite.cases})
        facts = f"{count(len(self.suite.cases), 'case')} in {count(classes, 'class', 'classes')}"
        named = f"models: {', '.join(spec.models)}" if spec.models else ""
        judge = f"judge: {model}" if (model := (spec.judge or {}).get("model")) else ""
        lines = paint.wrap(paint.line(spec.description), width)[:2] if spec.description else []
        summary = paint.line(" · ".join(filter(None, [facts, named, judge])), paint.MUTED)
        keys = [paint.hint(b.key, b.description) for b in SET_UP if self.check_action(b.action, ())]
        return lines + paint.wrap(summary, width)[:2] + paint.wrap(Content("  ").join(keys), width)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        editable = self.suite is not None and not is_packaged(self.path)
        possible = {
            "start": self.suite is not None,
            "cases": self.suite is not None,
            "stored": self.suite is not None and bool(self._earlier),
            "model_settings": editable,
            "judge": editable,
            "set_tolerance": self._offered is not None,
            "edit_suite": not is_packaged(self.path),
        }
        return possible.get(action, True)

    def action_set_tolerance(self) -> None:
        self.tolerance.value = f"{(self._offered or 0) * 100:.6g}"

    async def action_model_settings(self) -> None:
        """For the side that has the focus, or else the candidate. After a comma it adds one."""
        assert self.suite is not None
        number = 0 if self.focused in (self.models[0], self.params[0]) else 1
        field = self.models[number]
        others, comma, typed = field.value.rpartition(",") if number else ("", "", field.value)

        def use(name: str) -> None:
            field.value = f"{others}, {name}" if comma else name
            self._load()

        role = ("baseline", "candidate")[number]
        await self.app.push_screen(model_in_suite(self.suite, typed, role, use))

    async def action_judge(self) -> None:
        assert self.suite is not None
        await self.app.push_screen(JudgeDialog(self.suite, self._load))

    async def action_stored(self) -> None:
        def use(side: str) -> None:
            self.models[0].value = side

        options: list[tuple[str, Cells]] = [
            (f"{name} @ {run.id}", [paint.line(name), paint.line(run.id, paint.MUTED)])
            for run in self._earlier
            if run.state != "running"
            for name in dict.fromkeys(run.models)
        ]
        await self.app.push_screen(Pick("The baseline's stored answers", options, use))

    async def action_cases(self) -> None:
        await routes.cases(self.app, self.path, on_leaving=self._expect_changes)

    def _expect_changes(self) -> None:
        self._may_have_changed = True

    def action_edit_suite(self) -> None:
        outside.edit_file(self.app, self.path)
        self._load()

    async def action_start(self) -> None:
        suite, form = self.suite, self._values()
        assert suite is not None
        if blank := next((field for field in self.models if not field.value.strip()), None):
            self.set_focus(blank)
            return
        tolerance = form.tolerance_share()

        def prepare() -> Prepared:
            now = load_suite(self.path)
            if now.spec != suite.spec or now.cases != suite.cases:
                self._may_have_changed = True
                raise UserError("the suite was edited meanwhile; look it over, and start again")
            return form.prepare(suite)

        # The gate belongs in the file: a regrade or a confirming run would read the old one back.
        saves = tolerance != suite.spec.gate.tolerance and not is_packaged(self.path)
        await run_plan.start_run(
            self.app,
            prepare,
            instead=True,
            first=(lambda: set_tolerance(self.path, tolerance)) if saves else None,
            remark=f"The new tolerance is saved in {short_path(self.path)}." if saves else "",
        )
