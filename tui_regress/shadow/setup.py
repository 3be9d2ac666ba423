"""Check all about a shadow run that can be known before any traffic, and create its file."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from tui_regress.calls.caller import Dispatcher
from tui_regress.decisions.approval import departure, recorded_prompt, standing_go
from tui_regress.errors import UserError
from tui_regress.judge.grading.judging import Judging
from tui_regress.keys import expand
from tui_regress.providers.endpoint import PLATFORMS, configured_url
from tui_regress.providers.registry import require_known_provider
from tui_regress.providers.sdk import SdkProvider
from tui_regress.records import DEFAULT_CLASS
from tui_regress.shadow.traffic import Traffic
from tui_regress.store.plan import Plan
from tui_regress.store.runfile import RunFile
from tui_regress.store.trial import TrialSetup, keep_setup
from tui_regress.suite.prompt_parts import differing_parts
from tui_regress.suite.schema import Prompt
from tui_regress.suite.sides import Side, resolve_side
from tui_regress.suite.suite import Suite, gate_hash
from tui_regress.suite.traffic import checks_that_need_more, for_traffic, probes, rubric_is_all
from tui_regress.trial.scrubbed import Keeper


@dataclass(frozen=True)
class ShadowOptions:
    share: float = 1.0
    queue: int = 256
    concurrency: int = 32
    timeout: float = 120
    max_spend: float | None = None
    cross_provider: bool = False
    match_model: bool = False
    scrub: bool = True
    patterns: list[str] = field(default_factory=list)
    regions: list[str] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)


def _recipient(side: Side) -> tuple[str, str | None]:
    """Who gets to read what is sent to this side."""
    if side.provider not in PLATFORMS:
        return side.settings.id, None
    host = urlsplit(expand(configured_url(side) or "")).hostname
    return side.provider.removesuffix("-responses"), "127.0.0.1" if host == "localhost" else host


def _live_suite(suite: Suite) -> Suite:
    live = for_traffic(suite)
    live.spec.prompt, live.cases = Prompt(), probes(live)
    return live


class Setup:
    def __init__(self, suite: Suite, baseline: str, candidate: str, options: ShadowOptions):
        self.arguments = (Suite(suite.spec, [], suite.path), baseline, candidate, options)
        """Enough for another process to make the same setup."""
        self.options = options
        self.baseline = resolve_side(suite.spec, baseline, "baseline", suite.folder)
        self.candidate = resolve_side(suite.spec, candidate, "candidate", suite.folder)
        require_known_provider(self.baseline)
        require_known_provider(self.candidate)
        if self.candidate.provider not in PLATFORMS:
            raise UserError(
                f"the candidate must be a model's API: {self.candidate.settings.id} either cannot"
                " answer a new request, or would execute the copy's tool calls"
            )
        self.left_out, self.suite = checks_that_need_more(suite), _live_suite(suite)
        # No retries, as the baseline gets none here: each side's error rate is a first attempt's.
        self.dispatcher = Dispatcher(
            concurrency=options.concurrency, retries=0, timeout=options.timeout
        )
        self.caller = self.dispatcher.caller(self.candidate, 1)
        self._warning = self._compare_with_approved(suite)
        self.traffic = Traffic(
            suite.spec, self.baseline.settings.prompt, self.candidate, self.caller.provider
        )
        self.judging = self._judging()
        for check in self.suite.checks:
            check.prepare(suite.folder)
        self._check_recipients()
        self.reviewing = TrialSetup(
            fields=options.fields,
            rubric_reviews=rubric_is_all(suite),
            scrub=options.scrub,
            patterns=options.patterns,
            regions=options.regions,
        )
        self.keeper = Keeper(self.suite, self.reviewing)

    def _compare_with_approved(self, suite: Suite) -> str | None:
        """Returns a warning. The baseline takes the prompt that the approved run gave it."""
        try:
            go = standing_go(suite, self.candidate)
        except UserError as fault:
            return f"the suite cannot be compared with what was approved: {fault}"
        if go is None:
            return None
        old = self.baseline.settings
        # An approved prompt that was written to the shared place has not reached the app yet.
        if go.baseline == old.id and old.prompt == self.candidate.settings.prompt:
            approved = recorded_prompt(go, "candidate")
            if not differing_parts(approved, old.prompt):
                self.baseline = self.baseline.with_settings(prompt=recorded_prompt(go, "baseline"))
        warning = departure(go, suite, self.candidate)
        return warning and f"the copies follow the suite, but {warning}"

    def _judging(self) -> Judging | None:
        if not any(check.judged for check in self.suite.checks):
            return None
        return Judging(self.suite, [self.baseline, self.candidate], self.dispatcher)

    def _check_recipients(self) -> None:
        for caller in self.dispatcher.callers:
            side = caller.side
            if not self.options.cross_provider and _recipient(side) != _recipient(self.baseline):
                raise UserError(
                    f"the {side.role}, {side.name}, is at another provider or host than the"
                    " baseline; to send your users' content there, add --allow-cross-provider"
                )
            bounded = caller.pricer.known or side.settings.max_cost_per_call is not None
            if self.options.max_spend is not None and not bounded:
                raise UserError(f"--max-spend cannot be held: {caller.why_unbounded()}")

    def endpoints(self) -> list[str]:
        providers = (caller.provider for caller in self.dispatcher.callers)
        return [one.target.url for one in providers if isinstance(one, SdkProvider)]

    def notices(self) -> list[str]:
        notices = self.judging.notices() if self.judging else []
        if self._warning:
            notices.insert(0, f"Warning: {self._warning}.")
        if parts := " and ".join(self.traffic.swap.new):
            notices.append(f"The copies carry the candidate's own {parts} prompt.")
        if self.left_out:
            names = ", ".join(self.left_out)
            notices.append(f"Left out, since live traffic has no expected values: {names}.")
        if not self.suite.checks:
            notices.append("No check applies, so the answers that differ need a review.")
        for check in self.suite.checks:
            if check.classes and DEFAULT_CLASS not in check.classes:
                classes = ", ".join(check.classes)
                notices.append(f"{check.label} applies only to requests in the class {classes}.")
        if self.options.share < 1:
            notices.append(f"A random {self.options.share * 100:g}% of requests are copied.")
        if not self.options.scrub:
            notices.append("The stored text is not scrubbed.")
        return notices

    def create(self) -> Path:
        if self.keeper.scrubber:
            _ = self.keeper.scrubber.secret  # No copy is paid for that could not be scrubbed.
        spec = self.suite.spec
        partial = self.left_out or not self.suite.checks
        plan = Plan(
            kind="shadow",
            suite_name=spec.name,
            suite_path=self.suite.path,
            gate_hash=gate_hash(spec.gate),
            sides=[self.baseline, self.candidate],
            exploratory="live traffic has no expected values to check" if partial else None,
        )

        def fill(run: RunFile) -> None:
            run.set("checks_left_out", self.left_out)
            keep_setup(run, self.reviewing)
            for notice in self.notices():
                run.add_notice(notice)

        with RunFile.create(plan, spec, [], fill) as run:
            return run.path
