"""Check all about a trial that can be known before a call, and create its run."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from tui_regress.calls.options import RunOptions
from tui_regress.compare.trial import FEWEST_CASES, UNNAMED_BASELINE
from tui_regress.errors import UserError
from tui_regress.files.decoding import named_encoding
from tui_regress.logs.resend import Resent
from tui_regress.logs.shuffled import indexed
from tui_regress.providers.translation.media import abridged
from tui_regress.providers.translation.requests import MESSAGES, RESPONSES
from tui_regress.run.estimate import Estimate, FirstRequest
from tui_regress.run.trial.drawing import FROM_THE_LOG, requests_for, trial_wiring
from tui_regress.run.trial.faithfulness import LogCheck, check_faithfulness
from tui_regress.run.trial.sample import located, sample_models
from tui_regress.run.trial.survey import Survey, survey_log
from tui_regress.run.wiring import Wiring
from tui_regress.scrub.scrubber import Scrubber
from tui_regress.store import charges, trial
from tui_regress.store.plan import BASELINE, Plan, now
from tui_regress.store.runfile import RunFile
from tui_regress.store.trial import DEFAULT_AHEAD, DrawState, TrialSetup
from tui_regress.suite.prompt_parts import differing_parts
from tui_regress.suite.schema import Model, Prompt, SuiteSpec
from tui_regress.suite.sides import Role, Side, resolve_side
from tui_regress.suite.suite import Suite, gate_hash
from tui_regress.suite.traffic import checks_that_need_more, for_traffic, rubric_is_all
from tui_regress.text.numbers import first_few
from tui_regress.trial.record import CANDIDATE

_TRIED = 30
WITHOUT_A_SUITE = "With no suite, save those lines as models.toml and add --suite models.toml."
_PROVIDER_OF = {MESSAGES: "anthropic", RESPONSES: "openai-responses"}


@dataclass(frozen=True)
class TrialOptions:
    mapping: dict[str, str] = field(default_factory=dict)
    fields: list[str] = field(default_factory=list)
    ahead: int = DEFAULT_AHEAD
    baseline: str | Side | None = None
    """A model to call, in place of the logged answers."""
    logged_model: str | Side | None = None
    """The one that wrote the log, where the log does not say, or not how to reach it."""
    scrub: bool = True
    patterns: list[str] = field(default_factory=list)
    regions: list[str] = field(default_factory=list)


def estimate_from(
    wiring: Wiring, requests: list[dict[int, Resent]], cases: int, notices: list[str]
) -> Estimate:
    """From a few of the requests, each by side."""
    callers = {side: wiring.callers[side] for side in requests[0]}
    worst = {
        caller: [caller.worst_case(one[side].request) for one in requests]
        for side, caller in callers.items()
    }
    unbounded = [caller.why_unbounded() for caller, costs in worst.items() if None in costs]
    per_case = sum(fmean(cost or 0.0 for cost in costs) for costs in worst.values())
    judged = sum(check.judged for check in wiring.checks)
    return Estimate(
        cases=cases,
        samples=1,
        calls=cases * len(callers),
        replayed=cases * sum(caller.provider.replay for caller in callers.values()),
        most_calls=cases * len(callers),
        judge_calls=2 * cases * judged,
        worst_case_usd=None if unbounded else per_case * cases,
        unbounded=unbounded,
        replay=wiring.replay,
        first_requests=[
            FirstRequest(
                *(caller.side.name, caller.side.role, caller.provider.endpoint),
                abridged(
                    caller.provider.body(requests[0][side].request), requests[0][side].request.case
                ),
                caller.pricer.source,
            )
            for side, caller in callers.items()
        ],
        notices=notices + ["The judge's calls are not in the cost."] * bool(judged),
    )


@dataclass
class PreparedTrial:
    plan: Plan
    survey: Survey
    setup: TrialSetup
    wiring: Wiring
    requests: list[dict[int, Resent]]
    """The first few, by side."""
    kept_notices: list[str]
    """What every report of the trial says."""
    faithfulness: LogCheck | None = None

    @property
    def recipients(self) -> list[tuple[str, str]]:
        """The name and endpoint of each side that gets the log's text, unscrubbed."""
        callers = self.wiring.callers.values()
        return [(c.side.name, c.provider.endpoint) for c in callers if not c.provider.replay]

    @property
    def can_check_log(self) -> bool:
        return (
            BASELINE not in self.wiring.callers and self.plan.sides[BASELINE].provider != "recorded"
        )

    @property
    def notices(self) -> list[str]:
        """What the user should know before it starts."""
        survey, stored = self.survey, "scrubbed" if self.setup.scrub else "not scrubbed either"
        found = [
            f"The requests go to {name} at {endpoint} as they were logged, unscrubbed. "
            f"What is stored is {stored}."
            for name, endpoint in self.recipients
        ]
        found += [
            f"The requests and answers also go to {grader.side.name} at "
            f"{grader.provider.endpoint}, which grades them as they are stored."
            for grader in self.wiring.dispatcher.callers
            if not (grader in self.wiring.callers.values() or grader.provider.replay)
        ]
        if self.setup.suggested_fields:
            options = " ".join(f"--field {path}" for path in self.setup.suggested_fields)
            found.append(
                f"The answers hold free text in {first_few(survey.free_text, 3)}, so nearly all "
                f"will differ. To compare only the rest, add {options}."
            )
        return [*found, *survey.notes(), *self.kept_notices]

    def estimate(self) -> Estimate:
        """For the whole log, which a trial seldom needs."""
        survey = self.survey
        stops = (
            "That is the whole log. A trial stops at its verdict, which a go reaches after "
            f"{FEWEST_CASES} cases at the soonest, and pauses when {self.setup.ahead} "
            "disagreements wait."
        )
        cases = round(survey.usable * survey.rows / survey.read)
        return estimate_from(self.wiring, self.requests, cases, [stops, *self.notices])

    def check_log(self) -> LogCheck:
        """It calls the logged model, within the trial's cap."""
        if BASELINE in self.wiring.callers:
            raise UserError(
                "with --baseline both sides get the same request, so no check is needed"
            )
        if not self.can_check_log:
            raise UserError(
                "the log does not say which model wrote it; name it with --logged-model"
            )
        side, wiring = self.plan.sides[BASELINE], self.wiring
        self.faithfulness = check_faithfulness(
            self.survey.sample, side, wiring.suite, self.setup.fields, wiring.options
        )
        return self.faithfulness

    def create(self, meta: Mapping[str, Any] | None = None) -> Path:
        """Store the run, ready for `execute` or `detach`."""
        self.wiring.load_user_code()
        survey, checked = self.survey, self.faithfulness
        if self.setup.scrub:
            _ = Scrubber().secret  # No answer is paid for that could not be scrubbed.
        log = indexed(survey.log, survey.mapping, by_request=survey.by_request)
        state = DrawState(
            log=survey.log,
            mapping=survey.mapping,
            encoding=named_encoding(),
            by_request=survey.by_request,
            stretches=[survey.rows],
            fingerprint=log.fingerprint(survey.rows),
            examined=survey.read,
            left_out=survey.left_out,
        )
        # Their bodies are not scrubbed, and so are not kept.
        firsts = [asdict(replace(first, body={})) for first in self.estimate().first_requests]
        setup = self.setup.model_copy(update={"faithful": checked and checked.faithful})

        def fill(run: RunFile) -> None:
            trial.keep_setup(run, setup)
            trial.keep_draw(run, state)
            for key, value in {"first_requests": firsts, **(meta or {})}.items():
                run.set(key, value)
            for notice in [*self.kept_notices, *([checked.sentence] if checked else [])]:
                run.add_notice(notice)
            if checked:
                charges.settle(run, 1, BASELINE, None, checked.cost_usd)

        plan = self.plan.model_copy(update={"created_at": now()})
        with RunFile.create(plan, self.wiring.suite.spec, [], fill) as run:
            return run.path


def _side(suite: Suite, given: str | Side, role: Role) -> Side:
    if isinstance(given, Side):
        return given.model_copy(update={"role": role})
    return resolve_side(suite.spec, given, role, suite.folder)


def logged_side(suite: Suite, survey: Survey) -> Side:
    """The suite's own entry for the logged model, if it has one, says where that is."""
    if not (model := survey.model):
        return Side(
            name=UNNAMED_BASELINE, role="baseline", settings=Model(id=f"recorded:{survey.log.name}")
        )
    for name, known in suite.spec.models.items():
        if model in (known.id, known.id.partition(":")[2]):
            return _side(suite, name, "baseline")
    sent = survey.example.sent
    provider = _PROVIDER_OF.get(sent.api if sent else "", "openai")
    provider = "anthropic" if model.startswith("claude-") else provider
    return _side(suite, f"{provider}:{model}", "baseline").model_copy(update={"name": model})


def trial_name(log: Path) -> str:
    return log.name.partition(".")[0] or "trial"


def _traffic_suite(given: Suite | None, survey: Survey) -> Suite:
    if given is None:
        return Suite(SuiteSpec(name=trial_name(survey.log), models=sample_models(survey.log)), [])
    suite = for_traffic(given)
    if survey.example.is_call:  # A logged call has its own parameters and tools.
        own: dict[str, Any] = {"params": {}, "tools": [], "response_schema": None}
        suite.spec = suite.spec.model_copy(update=own)
    return suite


def _for_logged_calls(suite: Suite, sides: list[Side], shared: Mapping[str, Any]) -> list[Side]:
    """Without the `shared` parameters, for which a logged call has its own.

    The suite's prompt is dropped too, unless a side replaces a part of it: the values of its
    variables are then read back from each call.
    """
    if not any(differing_parts(suite.spec.prompt, side.settings.prompt) for side in sides):
        suite.spec = suite.spec.model_copy(update={"prompt": Prompt()})
        sides = [side.with_settings(prompt=Prompt()) for side in sides]
    return [
        side.with_settings(
            params={n: v for n, v in side.settings.params.items() if shared.get(n) != v}
        )
        for side in sides
    ]


def _first_requests(survey: Survey, wiring: Wiring) -> list[dict[int, Resent]]:
    found, fault = [], ""
    for entry in survey.sample:
        try:
            found.append(requests_for(entry, wiring, survey.mapping))
        except UserError as error:
            fault = fault or error.cause
        if len(found) == _TRIED:
            break
    if not found:
        raise UserError(f"no request that was tried can be sent again: {fault}", survey.log)
    for requests in found:
        for side, (request, *_) in requests.items():
            try:
                wiring.callers[side].to_reserve(request)
            except UserError as error:
                if wiring.suite.path:
                    raise
                raise UserError(f"{error.cause}\n{WITHOUT_A_SUITE}") from None
    return found


def _notices(given: Suite | None, survey: Survey, wiring: Wiring) -> Iterator[str]:
    if given and (left_out := checks_that_need_more(given)):
        yield f"Left out, since a log has no expected values: {', '.join(left_out)}."
    if given and given.spec.gate.thresholds:
        yield "The gate's thresholds are left out, since a trial does not learn the pass rates."
    yield from survey.other_models() if BASELINE not in wiring.callers else []
    example, candidate = survey.example, wiring.callers[CANDIDATE]
    has_prompt = example.case.fields.get("system") or candidate.side.settings.prompt.system
    if not (example.is_call or has_prompt or candidate.provider.runs_own_tools):
        yield (
            "The log holds no system prompt, so none is sent. If your product has one, give it "
            "as `system` under [prompt] in a file that --suite names, or the candidate will lose "
            "for the lack of it."
        )
    if not example.sent and (lost := example.answer.get("not_kept")):
        yield f"The log's form does not let these be sent again: {', '.join(lost)}."
    for caller in wiring.callers.values():
        yield from caller.provider.notices()
    yield from wiring.judging.notices() if wiring.judging else []


def _replays(side: Side, log: Path) -> bool:
    return side.provider == "recorded" and side.recording.resolve() == log.resolve()


def prepare_trial(
    log: Path,
    candidate: str | Side,
    options: RunOptions,
    given: TrialOptions,
    suite: Suite | None = None,
) -> PreparedTrial:
    """Raises `UserError` for whatever would stop the trial and can be known without a call."""
    if given.ahead < 1:
        raise UserError("--ahead must be at least 1")
    if given.scrub:
        Scrubber(given.patterns, given.regions)
    elif given.patterns or given.regions:
        raise UserError("--pattern and --region add to the scrubbing, which --no-scrub turns off")
    needs_answer = given.baseline is None
    survey = survey_log(log, given.mapping, given.fields, options.seed, needs_answer=needs_answer)
    live = _traffic_suite(suite, survey)
    if survey.classes == "off" and set(live.spec.gate.class_tolerance) - {"*"}:
        cause = "the gate has a class_tolerance, but the log has no classes; add --map class=COLUMN"
        raise UserError(cause, survey.log)
    named = given.baseline or given.logged_model
    baseline = _side(live, named, "baseline") if named else logged_side(live, survey)
    sides = [located(side, survey.log) for side in (baseline, _side(live, candidate, "candidate"))]
    if suite and survey.example.is_call:
        shared = {}
        if isinstance(candidate, Side):  # As in settling, where the suite is the run's baseline.
            sides[BASELINE] = baseline.with_settings(prompt=live.spec.prompt)
            shared = suite.spec.params
        elif needs_answer:
            live.spec = live.spec.model_copy(update={"prompt": baseline.settings.prompt})
        sides = _for_logged_calls(live, sides, shared)
    options = options.model_copy(update={"baseline_from": FROM_THE_LOG if needs_answer else None})
    wiring = trial_wiring(live, sides, options)
    setup = TrialSetup(
        fields=list(dict.fromkeys(given.fields)),
        suggested_fields=[] if given.fields else survey.suggested_fields,
        classes=survey.classes,
        class_path=survey.class_path,
        rubric_reviews=suite is not None and rubric_is_all(suite),
        scrub=given.scrub,
        patterns=given.patterns,
        regions=given.regions,
        ahead=given.ahead,
    )
    plan = Plan(
        kind="trial",
        suite_name=live.spec.name,
        suite_path=live.path,
        gate_hash=gate_hash(live.spec.gate),
        sides=sides,
        replay=wiring.replay,
        options=options.model_dump(mode="json"),
    )
    notices = list(dict.fromkeys(_notices(suite, survey, wiring)))
    if needs_answer and _replays(sides[CANDIDATE], survey.log):
        notices.insert(0, "The candidate replays the log itself, so no answer can differ.")
    return PreparedTrial(plan, survey, setup, wiring, _first_requests(survey, wiring), notices)
