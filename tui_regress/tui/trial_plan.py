"""Start a trial from the app: the form's values, and what to tell the user first."""

from dataclasses import dataclass, field
from pathlib import Path

from textual.content import Content

from tui_regress.calls.options import checked_options
from tui_regress.compare.trial import FEWEST_CASES
from tui_regress.errors import UserError
from tui_regress.files.cells import read_number
from tui_regress.present.retiring import retirement_words
from tui_regress.providers.translation.readable import last_turn_text
from tui_regress.run.trial.prepare import PreparedTrial, TrialOptions, prepare_trial, trial_name
from tui_regress.run.trial.sample import sample_models
from tui_regress.run.trial.survey import Survey
from tui_regress.suite.schema import Gate, Model, Prompt, SuiteSpec
from tui_regress.suite.sides import resolve_side
from tui_regress.suite.suite import Suite
from tui_regress.text.numbers import count, dollars, first_few
from tui_regress.trial.agreement import compared_text
from tui_regress.tui import keymap, paint
from tui_regress.tui.case_text import labelled
from tui_regress.tui.run_plan import read_params, read_tolerance
from tui_regress.tui.wording import in_the_app


def typed_fields(text: str) -> list[str]:
    return [path.strip() for path in text.split(",") if path.strip()]


@dataclass(frozen=True)
class TrialForm:
    """Each value as it was typed."""

    log: Path
    candidate: str
    baseline: str = ""
    cap: str = ""
    tolerance: str = "2"
    fields: str = ""
    params: str = ""
    system: str = ""
    mapping: dict[str, str] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)
    """By ID, those that were given an address, a key variable or a price."""
    logged_model: str = ""

    def cap_usd(self) -> float | None:
        cap = read_number(self.cap.removeprefix("$"), "the spend cap")
        return checked_options({"max_spend": cap}).max_spend

    def _suite(self) -> Suite:
        spec = SuiteSpec(
            name=trial_name(self.log),
            prompt=Prompt(system=self.system or None),
            models=sample_models(self.log) | self.models,
            gate=Gate(tolerance=read_tolerance(self.tolerance)),
        )
        return Suite(spec, [])

    def prepare(self, *, capped: bool = True) -> PreparedTrial:
        if not self.candidate:
            raise UserError("type the candidate's model ID")
        suite, params = self._suite(), read_params(self.params, "candidate")
        given = TrialOptions(
            mapping=self.mapping,
            fields=typed_fields(self.fields),
            baseline=self.baseline or None,
            logged_model=self.logged_model or None,
        )
        candidate = resolve_side(suite.spec, self.candidate, "candidate", None, params=params)
        options = checked_options({"max_spend": self.cap_usd() if capped else None})
        return prepare_trial(self.log, candidate, options, given, suite)


def survey_lines(survey: Survey, width: int) -> list[Content]:
    """What was understood of the log, with one of its rows as proof."""
    exact = survey.read == survey.rows
    usable = round(survey.usable * survey.rows / survey.read)
    requests = ("" if exact or usable == survey.rows else "about ") + count(usable, "request")
    classes = {
        "answer": "each answer is a class, tested separately",
        "field": f"each {survey.mapping.get('class')} is a class, tested separately",
    }
    facts = paint.dotted(
        paint.text(requests, paint.BOLD),
        paint.line(f"answered by {survey.model}" if survey.model else ""),
        paint.line(classes.get(survey.classes, "")),
    )
    lines = paint.wrap(facts, width)
    lines += labelled("example", paint.line(last_turn_text(survey.example.case)), width, 1)
    if "output" in survey.example.answer:
        lines += labelled("answer", paint.line(compared_text(survey.answers()[0])), width, 1)
    notes = (paint.line(note, paint.CAUTION, 600) for note in survey.notes())
    return lines + paint.bullets(notes, width, paint.text("! ", paint.CAUTION))


def free_text_remark(survey: Survey, fields: list[str]) -> list[Content]:
    compared = [path for path in survey.free_text if path in fields or not fields]
    if compared:
        said = f"{first_few(compared, 3)} holds free text, so nearly all answers will differ."
        return [paint.line(said, paint.CAUTION)]
    if survey.free_text:
        said = f"{first_few(survey.free_text, 3)} holds free text, and is not compared."
        return [paint.line(said)]
    return []


def unbounded(prepared: PreparedTrial) -> str:
    """Why no cap could hold, and how to put that right on this form. Empty if one could."""
    for side, caller in prepared.wiring.callers.items():
        if any(caller.worst_case(one[side].request) is None for one in prepared.requests):
            name, key = caller.side.name, keymap.MODEL_SETTINGS.key
            if caller.provider.runs_own_tools:
                return f"the cost of a call to {name} is not known beforehand"
            if not caller.pricer.known:
                return f"{name} has no known price; {key} gives it one"
            return "the logged requests set no output limit; add max_tokens = 1024 to Parameters"
    return ""


def _cost(prepared: PreparedTrial, cap: float | None) -> Content:
    estimate = prepared.estimate()
    if estimate.replay:
        return paint.text("A replay of recorded answers: it needs no key and costs nothing.")
    fewest = count(min(FEWEST_CASES, estimate.cases), "request")
    stops = paint.text(f"It stops at its verdict, and a go takes at least {fewest}. ")
    if estimate.worst_case_usd is None:
        return stops + paint.text(f"The cost is unknown: {unbounded(prepared)}.", paint.CAUTION)
    worst = f"The whole log would cost at worst {dollars(estimate.worst_case_usd)}"
    if cap is None:
        return stops + paint.text(f"{worst}, and there is no cap.", paint.CAUTION)
    return stops + f"{worst}; the cap is {dollars(cap)}."


def outlook(prepared: PreparedTrial, cap: float | None) -> list[Content]:
    going = [
        paint.joined(
            "The log's text goes, unscrubbed, to ",
            paint.line(endpoint, f"bold {paint.CAUTION}"),
            ". What is stored here is scrubbed.",
        )
        for endpoint in dict.fromkeys(endpoint for _, endpoint in prepared.recipients)
    ]
    notices = [*prepared.kept_notices, *filter(None, map(retirement_words, prepared.plan.sides))]
    return [
        *going,
        _cost(prepared, cap),
        *(paint.text(in_the_app(n), paint.CAUTION) for n in notices),
    ]
