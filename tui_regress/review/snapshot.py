"""A run's figures at one moment, read from the run file if they are stored there.

numpy is imported only to work them out.
"""

from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from tui_regress.compare.case_index import CaseIndex
from tui_regress.compare.fixes import FixResult
from tui_regress.compare.result import (
    Figures,
)
from tui_regress.review.fixes import attempt_result, confirming_result, confirming_trial_result
from tui_regress.review.trial import record_of_run, trial_stamp
from tui_regress.store import charges, outcomes_cache, trial
from tui_regress.store.plan import FixPlan
from tui_regress.store.runfile import RunFile

if TYPE_CHECKING:
    from tui_regress.compare.samples import RunSamples


def stamp_of(run: RunFile) -> str:
    return outcomes_cache.stamp(run) + (trial_stamp(run) if trial.setup_of(run) else "")


class Snapshot:
    """The run as it was at one moment. Each part is worked out when it is first needed."""

    def __init__(self, run: RunFile, side: int, price_date: date | None):
        self._run, self._side, self._price_date = run, side, price_date
        self._without: dict[frozenset[str], Figures] = {}
        self._fix: dict[frozenset[str], FixResult] = {}
        with run.reading():
            self.stamp = stamp_of(run)
            self.record = record_of_run(run) if trial.setup_of(run) else None
            self.revision = run.revision
            self.spec = run.spec()
            # A trial's figures follow from its reviews too, so they are never stored in the run.
            afresh = price_date or self.record
            stored = None if afresh else outcomes_cache.load(run, side, self.stamp)
            self.is_stored = stored is not None
            self._worth_caching = not (stored or price_date or run.state == "running")
            if self._worth_caching:
                stored = outcomes_cache.load_from_home(run, side, self.stamp)
                self._worth_caching = stored is None
            if stored:
                self.figures, self.index = stored
            else:
                self.samples = self._read_samples()

    def store(self) -> None:
        outcomes_cache.save(self._run, self._side, self.stamp, self.figures, self.index)
        self.is_stored, self._worth_caching = True, False

    def cache(self) -> None:
        """Spare the next reader the work, where the run itself does not."""
        if self._worth_caching:
            self._worth_caching = False
            outcomes_cache.save_to_home(self._run, self._side, self.stamp, self.figures, self.index)

    def _read_samples(self) -> "RunSamples":
        from tui_regress.review.prices import with_prices
        from tui_regress.store.outcomes import read_run_samples

        with self._run.reading():
            samples = read_run_samples(self._run, self._side)
            return with_prices(self._run, self._side, samples, self._price_date)

    @cached_property
    def samples(self) -> "RunSamples":
        return self._read_samples()

    @cached_property
    def index(self) -> CaseIndex:
        from tui_regress.compare.triage import index_cases, lost_to_a_judge
        from tui_regress.compare.trial_figures import as_reviewed
        from tui_regress.review.judged_losses import judged_losses

        samples = self.samples
        if self.record:
            from tui_regress.review.trial_findings import causes_by_review

            samples = as_reviewed(samples, self.record.cases, causes_by_review(self.record))
        measure = self.spec.gate.measure
        with self._run.reading():
            judged = judged_losses(self._run, self._side, lost_to_a_judge(samples, measure))
        return index_cases(samples, measure, judged)

    @cached_property
    def figures(self) -> Figures:
        from tui_regress.compare.figures import measure
        from tui_regress.compare.trial_figures import by_reviews, measure_trial

        record, samples, gate = self.record, self.samples, self.spec.gate
        if record is None:
            return measure(samples, gate)
        if not (samples.open_ended and self.spec.checks):
            return measure_trial(samples, record.cases, record.standing(), gate)
        reading = by_reviews(samples, record.cases, gate)
        return replace(measure(samples, gate), trial=record.standing(), by_reviews=reading)

    @cached_property
    def figures_under_base_gate(self) -> Figures:
        from tui_regress.compare.figures import measure

        base = self._run.plan.base
        return measure(self.samples, (base and base.gate) or self.spec.gate)

    @cached_property
    def judge_cost_usd(self) -> float | None:
        return charges.judge_cost_usd(self._run) if self.judged else None

    def figures_without(self, judges: frozenset[str]) -> Figures:
        """They follow from the labels too, so they are never stored in the run."""
        from tui_regress.compare.figures import measure

        if not self.figures.passes_known:
            return self.figures  # A trial's record has left such judges out.
        if judges not in self._without:
            found = measure(self._samples_without(judges), self.spec.gate)
            reviews = {"trial": self.figures.trial, "by_reviews": self.figures.by_reviews}
            self._without[judges] = replace(found, **reviews)  # type: ignore[arg-type]
        return self._without[judges]

    def _samples_without(self, judges: frozenset[str]) -> "RunSamples":
        from tui_regress.store.outcomes import without_judges

        with self._run.reading():
            return without_judges(self._run, self._side, self._read_samples(), judges)

    def fix_result(self, fix: FixPlan, untrusted: frozenset[str]) -> FixResult:
        if untrusted not in self._fix:
            if fix.attempt:
                found = attempt_result(
                    self._run, self._side, fix, self.index, self.record, untrusted
                )
            elif self.record:
                found = confirming_trial_result(fix, self.record)
            else:
                samples = self._samples_without(untrusted) if untrusted else self.samples
                found = confirming_result(fix, samples, self.spec.gate)
            self._fix[untrusted] = found
        return self._fix[untrusted]

    @cached_property
    def judged(self) -> bool:
        own_model = any("judge" in check or "model" in check for check in self.spec.checks)
        named = self.spec.judge is not None or own_model
        return named or self.figures.cases_name_a_judge
