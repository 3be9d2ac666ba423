"""One candidate against the baseline, as every report, the decision log and the app show it.

An unknown figure is None, never 0. Rates and differences are shares: −0.02 is a 2-point drop.
Names, ids and causes come from users and models, so they need sanitising before display.
"""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal, get_args

from tui_regress.compare.fixes import FixResult
from tui_regress.compare.judge_evidence import CorrectedDifference, JudgeEvidence, JudgeStanding
from tui_regress.compare.reasons import Basis, Reason
from tui_regress.compare.score_result import Change as Change
from tui_regress.compare.score_result import ScoreResult
from tui_regress.compare.trial import Standing
from tui_regress.records import Measure, Method, Outcome, Round, StopReason
from tui_regress.stats.proportions import Interval
from tui_regress.suite.differences import SideDifferences
from tui_regress.suite.grading_changes import BaseCommit
from tui_regress.suite.schema import Gate

Verdict = Literal["incomplete", "no-go", "inconclusive", "go-with-conditions", "go"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
"""Worst first."""
GOING_AHEAD = ("go", "go-with-conditions")

BudgetName = Literal["cost_per_case", "cost_per_success", "p95_latency"]
BUDGET_LABELS: dict[BudgetName, str] = {
    "cost_per_case": "cost per case",
    "cost_per_success": "cost per success",
    "p95_latency": "p95 latency",
}


@dataclass(frozen=True)
class Percentiles:
    p50: float
    p95: float


@dataclass(frozen=True, kw_only=True)
class Meter:
    """What one side passed and used, over the whole run or over one class or slice."""

    passed: int | None
    """Cases in which every sample passed. A trial does not learn this, nor what follows from it."""
    pass_rate: float | None
    """By the gate's measure: pass^k, or the same as `mean_pass_rate`."""
    pass_interval: Interval | None
    """Wilson, 95%."""
    mean_pass_rate: float | None
    """The mean over cases of the share of samples that passed."""
    cost_usd: float | None
    """None if any answer's cost is unknown."""
    cost_per_case: float | None
    cost_per_success: float | None
    input_tokens: int | None
    output_tokens: int | None
    thinking_tokens: int | None
    latency_ms: Percentiles | None
    """Errors and cached answers stay out of all three timings."""
    ttft_ms: Percentiles | None
    visible_ms: Percentiles | None


@dataclass(frozen=True)
class PriceChange:
    """An announced price, and what the same tokens would cost at it."""

    on: date
    cost_usd: float


@dataclass(frozen=True, kw_only=True)
class SideResult(Meter):
    name: str
    """As the user typed it."""
    model: str
    """The full `provider:model` ID."""
    samples: int
    """Graded samples: `samples_passed + samples_failed + errors + ungraded`."""
    samples_passed: int | None
    samples_failed: int | None
    errors: int
    limit_errors: int
    """The errors that are a rate limit or a spent quota, in imported results or an old run."""
    ungraded: int
    diverged: int
    """The ungraded answers that stopped at a tool call which nothing answers."""
    truncated: int
    flaky: int
    """Cases in which some samples passed and some failed."""
    known_cost_usd: float | None
    cost_partial: bool
    """Some calls have a cost and some have none, so `known_cost_usd` is a lower bound."""
    price_change: PriceChange | None
    fresh_timings: int
    cached: int
    retries: int
    rate_limits: int
    timeouts: int
    answered_by: dict[str, int]
    """The models that the replies say answered, with their counts."""
    withdrawn: int
    """Answers whose result the last match of `extract` would turn round."""


@dataclass(frozen=True, kw_only=True)
class Difference:
    """The paired change in pass rate over some cases."""

    cases: int
    baseline_passed: int | None
    candidate_passed: int | None
    """Cases in which every sample passed."""
    baseline_rate: float | None
    candidate_rate: float | None
    """By the gate's measure; 0 when there are no cases. In a trial, all four are None."""
    lost: int
    gained: int
    both_pass: int | None
    delta: float | None
    interval: Interval
    """At the comparison's `confidence`; (−1, 1) when there are no cases."""
    method: Method
    p: float
    """Exact two-sided McNemar; for shares of samples, the sign-flip test that extends it."""
    mid_p: float | None
    """None for shares of samples."""

    @property
    def both_fail(self) -> int | None:
        if self.both_pass is None:
            return None
        return self.cases - self.lost - self.gained - self.both_pass


@dataclass(frozen=True, kw_only=True)
class ClassTest(Difference):
    name: str
    result: Change
    drop_not_ruled_out: float
    holds: bool
    """A drop of the tolerance is ruled out. Without that, `no-change` means too few to tell."""
    tolerance: float | None
    """Its own, from `class_tolerance`."""
    sign_flip_p: float | None
    """Only with several samples a case."""
    samples_delta: int
    """The candidate's passing samples less the baseline's."""
    threshold: float | None
    below_threshold: bool
    baseline_below_threshold: bool

    @property
    def is_open(self) -> bool:
        """A drop of its own tolerance is not ruled out, or could not show."""
        if self.tolerance is None:
            return False
        blind = self.baseline_rate == self.candidate_rate == 0
        return blind or self.interval[0] <= -self.tolerance


@dataclass(frozen=True, kw_only=True)
class ClassResult(ClassTest):
    """A class, or one value of a slice."""

    baseline: Meter
    candidate: Meter


@dataclass(frozen=True, kw_only=True)
class Budget:
    """The candidate's cost or latency over the baseline's. There is one even without a limit."""

    name: BudgetName
    baseline: float | None
    candidate: float | None
    ratio: float | None
    interval: Interval | None
    allowed_increase: float | None
    status: Literal["no-limit", "within", "broken", "unmeasured"]

    @property
    def label(self) -> str:
        return BUDGET_LABELS[self.name]


@dataclass(frozen=True)
class Reading:
    """The tests again, on other outcomes than the ones shown."""

    overall: Difference
    classes: list[ClassTest]
    budgets: list[Budget]


@dataclass(frozen=True)
class PairwiseResult:
    """A pairwise judge's losses and wins, as lost and gained. `p` is then the sign test."""

    overall: Difference
    classes: list[ClassTest]
    ties: int
    ungraded: int
    lost: list[str]
    gained: list[str]


@dataclass(frozen=True)
class Bootstrap:
    percentile: Interval
    bca: Interval | None
    """None when no resample differs."""
    resamples: int


@dataclass(frozen=True)
class NoiseFloor:
    """The baseline against a second run of itself."""

    cases: int
    lost: int
    gained: int
    lost_anyway: int
    """How many of the candidate's lost cases the second baseline run lost too."""


@dataclass(frozen=True)
class TrafficWeighted:
    """Each class weighted by its `traffic_share`, not by its number of cases."""

    baseline_pass_rate: float
    candidate_pass_rate: float
    baseline_cost_per_case: float | None
    candidate_cost_per_case: float | None


@dataclass(frozen=True)
class Habits:
    """Means over one side's answers. `markdown`, `refusals` and `questions` are shares."""

    length: float | None
    thinking_tokens: float | None
    markdown: float | None
    refusals: float | None
    questions: float | None
    steps: float | None
    repeated_calls: float | None
    calls_per_tool: dict[str, float]


@dataclass(frozen=True)
class BehaviourRow:
    name: str | None
    """The class, or None for the first row, which covers the whole run."""
    baseline: Habits
    candidate: Habits


@dataclass(frozen=True)
class Group:
    """Lost cases that share a cause."""

    cause: str
    size: int
    check: str
    """The check that failed; empty for an error or a cut-off answer."""
    classes: dict[str, int]
    signs: dict[str, int]
    """What else changed, such as `much shorter`, and in how many of the cases."""
    explained: int = 0


@dataclass(frozen=True)
class Confusion:
    """In how many cases each side gave `got` where `expected` was right."""

    field: str
    expected: str
    got: str
    baseline: int
    candidate: int

    @property
    def change(self) -> int:
        return self.candidate - self.baseline


@dataclass(frozen=True)
class Reviewed:
    """How far people have got with the lost cases, a pairwise judge's losses included."""

    lost: int = 0
    read: int = 0
    explained: int = 0
    must_fix: int = 0


@dataclass(frozen=True)
class MoreCases:
    """How many more give each chance of a verdict. None where no likely number does."""

    even_chance: int | None
    four_in_five: int | None


@dataclass(frozen=True, kw_only=True)
class Figures:
    """All that follows from the answers and the gate. It covers the cases both sides finished."""

    baseline: SideResult
    candidate: SideResult
    overall: Difference
    classes: list[ClassResult]
    budgets: list[Budget]
    lost: list[str]
    gained: list[str]
    flaky: list[str]
    """Case ids, each list in suite order."""
    total_cases: int
    missing_calls: int
    samples: int
    """The most samples in a case: the k of pass^k."""
    alpha: float
    """Of the intervals: the gate's, divided among the candidates, and less after two routes."""
    class_alpha: float
    bootstrap: Bootstrap | None
    errors_set_aside: Reading | None
    """Without errored and ungraded samples and their partners; None when there are none."""
    pairwise: PairwiseResult | None
    noise: NoiseFloor | None
    weighted: TrafficWeighted | None
    behaviour: list[BehaviourRow]
    cases_name_a_judge: bool
    """A case's own check can call a judge even where the suite has none."""
    without_repeats: Difference | None
    """With each case that is repeated counted once; None when none is."""
    circular: bool
    """Every expected value is the baseline's own answer."""
    scores: list[ScoreResult] = field(default_factory=list)
    """Those that fell come first."""
    unguarded_cases: int = 0
    """Those that no check can fail, and no gated score or pairwise judge covers."""
    only_scores: bool = False
    """No check can fail an answer, so the pass rate is no evidence."""
    more_cases: MoreCases | None = None
    """Only for a whole run in which some drop is not ruled out."""
    trial: Standing | None = None
    by_reviews: Reading | None = None
    """For a trial or a shadow run. If the latter has checks, the other figures are theirs."""

    @property
    def passes_known(self) -> bool:
        return self.overall.baseline_passed is not None

    @property
    def confidence(self) -> float:
        return 1 - self.alpha

    @property
    def sides(self) -> dict[str, SideResult]:
        return {"baseline": self.baseline, "candidate": self.candidate}

    @property
    def readings(self) -> dict[Basis, Reading]:
        """Each set of outcomes to which the verdict table is applied."""
        found: dict[Basis, Reading] = {
            "checks": Reading(self.overall, list(self.classes), self.budgets)
        }
        if self.errors_set_aside:
            found["errors-set-aside"] = self.errors_set_aside
        if self.pairwise:
            found["pairwise"] = Reading(self.pairwise.overall, self.pairwise.classes, [])
        return found


@dataclass(frozen=True, kw_only=True)
class Circumstances:
    """What bears on the verdict beside the figures."""

    run: str = ""
    revision: int = 1
    suite: str = ""
    created_at: datetime | None = None
    gate: Gate
    imported: bool = False
    """The results were obtained elsewhere, so the run cannot be resumed."""
    running: bool = False
    stop_reason: StopReason | None = None
    stopped_early: bool = False
    pairs_pending: bool = False
    """The run ended, or is still going, before the pairwise judge saw every pair."""
    exploratory: str | None = None
    rounds: list[Round] = field(default_factory=list)
    """How the run went on after its first verdict."""
    edits: list[str] = field(default_factory=list)
    """What was changed in the gate, checks or expected values after the run."""
    gate_edited: bool = False
    replay: bool = False
    price_date: date | None = None
    judge_cost_usd: float | None = None
    run_notices: list[str] = field(default_factory=list)
    """What the run recorded for its reports to say."""
    outcomes: dict[Outcome, int] = field(default_factory=dict)
    """The cases by `outcome_of`, as every list shows them: the checks and any pairwise judge."""
    reviewed: Reviewed = Reviewed()
    groups: list[Group] = field(default_factory=list)
    """Largest first."""
    confusions: list[Confusion] = field(default_factory=list)
    judge: JudgeEvidence | None = None
    trusted_figures: Figures | None = None
    """The figures again, as if no untrusted judge had been asked; None when there is none."""
    fix: FixResult | None = None
    """For an attempt at a prompt, and for the run that confirms one."""
    differences: SideDifferences = field(default_factory=SideDifferences)
    base: BaseCommit | None = None
    verdict_under_base_gate: Verdict | None = None
    """Where the gate has changed since the baseline's commit."""
    identical_sides: bool = False
    """Both sides have the same model, prompt and parameters."""

    @property
    def untrusted_judges(self) -> list[JudgeStanding]:
        """Those that bear on passes or preferences."""
        judges = self.judge.judges if self.judge else []
        return [one for one in judges if one.untrusted(self.gate.min_kappa) and not one.only_scores]

    @property
    def untrusted_scores(self) -> set[str]:
        judges = self.judge.judges if self.judge else []
        return {judge.check for judge in judges if judge.untrusted(self.gate.min_kappa)}

    @property
    def corrections(self) -> dict[Basis, CorrectedDifference]:
        found: dict[Basis, CorrectedDifference] = {}
        if self.judge and self.judge.corrected:
            found["checks"] = self.judge.corrected
        if self.judge and self.judge.corrected_pairwise:
            found["pairwise"] = self.judge.corrected_pairwise
        return found


@dataclass(frozen=True, kw_only=True)
class Comparison(Figures, Circumstances):
    verdict: Verdict
    reasons: list[Reason]
    """Why this verdict, the most telling first. Never empty. `present.remarks` words them."""
    conditions: list[Reason]
    """What stands between this run and a plain `go`, other than the statistics."""
    drop_not_ruled_out: float
    """A positive share, or 0; the largest over every reading of the run."""
    linked: "Comparison | None" = None
    """By its own figures: the trial that settles this run, or the run that this trial settles."""

    @property
    def more_cases_range(self) -> MoreCases | None:
        """None unless more cases are what the verdict lacks."""
        return self.deciding.more_cases if Reason("cases-to-settle") in self.reasons else None

    @property
    def more_cases_needed(self) -> int | None:
        return self.more_cases_range.even_chance if self.more_cases_range else None

    @property
    def open_classes(self) -> dict[str, float]:
        """The drop that is not ruled out, in each class that keeps the verdict inconclusive."""
        found: dict[str, float] = {}
        for reason in self.reasons:
            if reason.linked and self.linked:
                found |= self.linked.open_classes
            elif reason.kind == "class-unmeasured":
                found[reason.subject] = 1.0
            elif reason.kind == "class-drop-open":
                classes = self.deciding.readings[reason.basis].classes
                found |= {c.name: -c.interval[0] for c in classes if c.name == reason.subject}
        return found

    @property
    def measure(self) -> Measure:
        return self.gate.measure

    @property
    def deciding(self) -> Figures:
        """The figures that the reasons refer to."""
        return self.trusted_figures or self
