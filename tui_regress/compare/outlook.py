"""What an inconclusive run leaves open, and the chance that each way of going on closes it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tui_regress.compare.outcome import case_result
from tui_regress.compare.reasons import Basis
from tui_regress.compare.result import Figures, MoreCases, Reading
from tui_regress.compare.rounds import share_of_alpha
from tui_regress.compare.samples import Floats, Mask, Paired, RunSamples
from tui_regress.compare.significance import CaseResults
from tui_regress.records import Measure, Route
from tui_regress.stats import forecast
from tui_regress.stats.forecast import OpenQuestion
from tui_regress.stats.means import counted
from tui_regress.suite.schema import Gate

EVEN_CHANCE, FOUR_IN_FIVE = 0.5, 0.8
_DOUBT = 1.64
"""In standard errors, so that a range holds nine times in ten."""


class Guess(NamedTuple):
    low: float
    likeliest: float
    high: float


@dataclass(frozen=True)
class _Part:
    """Cases in which a drop must be ruled out: all of them, or one class."""

    results: CaseResults
    cases: Mask
    tolerance: float
    paired: Paired | None
    """None for a pairwise judge's preferences."""


class Outlook:
    def __init__(self, run: RunSamples, figures: Figures, gate: Gate):
        self._run, self._figures, self._gate = run, figures, gate

    def _hardest_class(self, reading: Reading) -> Iterator[tuple[Mask, float]]:
        guarded = [part for part in reading.classes if part.tolerance is not None and part.cases]
        if guarded:
            worst = max(guarded, key=lambda c: c.drop_not_ruled_out / (c.tolerance or 1e-9))
            classes = self._run.classes
            yield classes.of_case == classes.names.index(worst.name), worst.tolerance or 0.0

    def _parts(self, measure: Measure) -> Iterator[_Part]:
        """The first is the whole run, by the checks."""
        run = self._run
        paired = run.pair(run.candidate.samples, measure)
        found: dict[Basis, tuple[CaseResults, Paired | None]] = {}
        found["checks"] = CaseResults.by_checks(paired), paired
        if sound := paired.without_errors():
            found["errors-set-aside"] = CaseResults.by_checks(sound), sound
        if run.preferences:
            found["pairwise"] = CaseResults.by_preference(run.preferences, paired.counted), None
        for basis, (results, own) in found.items():
            if results.counted.any() and (reading := self._figures.readings.get(basis)):
                yield _Part(results, results.counted, self._gate.tolerance, own)
                for cases, tolerance in self._hardest_class(reading):
                    yield _Part(results, results.counted & cases, tolerance, own)

    @cached_property
    def _by_mean(self) -> list[_Part]:
        return list(self._parts("mean"))

    def _question(self, part: _Part, route: Route) -> OpenQuestion:
        gate, run = self._gate, self._run
        alpha = gate.alpha / run.candidates * share_of_alpha([*run.routes, route])
        differences = counted(part.results.changes(part.cases))
        if route == "trial":  # It draws one answer from each side.
            before, after = part.results.before[part.cases], part.results.after[part.cases]
            lost, gained = float((before * (1 - after)).sum()), float((after * (1 - before)).sum())
            differences = {-1.0: lost, 0.0: max(0.0, len(before) - lost - gained), 1.0: gained}
            # Several samples fix the mean as well as that many more cases of one sample would.
            worth = (lost + gained + 1) / (float(((after - before) ** 2).sum()) + 1)
            differences = {value: cases * worth for value, cases in differences.items()}
        share = float(part.cases.sum() / part.results.counted.sum())
        return OpenQuestion.about(differences, part.tolerance, gate.max_drop, alpha, share)

    # More cases

    @cached_property
    def _with_cases(self) -> Floats:
        parts = self._parts(self._gate.measure)
        return forecast.chances_with_cases([self._question(part, "cases") for part in parts])

    def chance_with_cases(self, cases: int) -> float:
        return forecast.chance_at(self._with_cases, cases)

    def cases_for(self, chance: float) -> int | None:
        return forecast.cases_for(self._with_cases, chance)

    def more_cases(self) -> MoreCases:
        return MoreCases(self.cases_for(EVEN_CHANCE), self.cases_for(FOUR_IN_FIVE))

    # A trial, if the log's requests change as the suite's cases do

    @cached_property
    def _with_requests(self) -> Floats:
        questions = [self._question(part, "trial") for part in self._by_mean]
        return forecast.chances_with_cases(questions, afresh=True)

    def requests_for(self, chance: float) -> int | None:
        return forecast.cases_for(self._with_requests, chance)

    # More samples

    def _noise_by_case(self, paired: Paired) -> Floats | None:
        """An unbiased estimate of the variance that each case's change has by chance alone."""
        if paired.most_samples > 1:
            noise = np.zeros(len(paired.counted))
            for side in (paired.baseline, paired.candidate):
                share = case_result(side.passes, side.taken, "mean")
                noise += share * (1 - share) / np.maximum(side.taken - 1, 1)
            return noise
        if self._run.noise is None:
            return None
        return self._run.pair(self._run.noise, "mean").change ** 2

    def _noise(self, part: _Part) -> tuple[Guess, float]:
        """How much of the changes' variance is noise within cases, and that variance."""
        changes = part.results.changes(part.cases)
        variance = float(changes.var())
        if part.paired is None:
            return Guess(0, 0, 0), variance
        if (by_case := self._noise_by_case(part.paired)) is None:
            return Guess(0, variance / 2, variance), variance
        noise = float(by_case[part.cases].mean())
        doubt = _DOUBT * float((changes**2 - by_case[part.cases]).std()) / math.sqrt(len(changes))
        bounded = np.clip([noise - doubt, noise, noise + doubt], 0, variance)
        return Guess(*bounded.tolist()), variance

    def noise_share(self) -> float | None:
        """Of the run's uncertainty, what more samples could remove. None if it cannot tell."""
        whole = self._by_mean[0]
        if whole.paired is None or self._noise_by_case(whole.paired) is None:
            return None
        noise, variance = self._noise(whole)
        return noise.likeliest / variance if variance else 0.0

    def with_samples(self, samples: int) -> Guess:
        """The chance of a verdict once every case has this many."""
        removed = 1 - self._figures.samples / samples
        by_part = []
        for part in self._by_mean:
            question = self._question(part, "samples")
            noise, _ = self._noise(part)
            by_part.append([forecast.chance_with_samples(question, n * removed) for n in noise])
        chances = np.min(by_part, axis=0).tolist()
        return Guess(min(chances), chances[1], max(chances))
