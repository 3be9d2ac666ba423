"""A trial's figures. The difference between the sides is known, and their pass rates are not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from tui_regress.compare import meters
from tui_regress.compare.budgets import measure_budgets
from tui_regress.compare.outcome import BASELINE
from tui_regress.compare.result import (
    Budget,
    Change,
    ClassResult,
    Difference,
    Figures,
    Meter,
    Reading,
    SideResult,
)
from tui_regress.compare.samples import (
    FAIL,
    PASS,
    Failure,
    Partition,
    RunSamples,
    SideSamples,
)
from tui_regress.compare.trial import (
    CaseResult,
    Flips,
    Standing,
    TrialCase,
    TrialCount,
    counted_cases,
)
from tui_regress.records import Cause
from tui_regress.stats.proportions import mcnemar, mcnemar_mid_p
from tui_regress.suite.schema import Gate

_STATUSES: dict[CaseResult, tuple[int, int]] = {
    "lost": (PASS, FAIL),
    "gained": (FAIL, PASS),
    "both-wrong": (FAIL, FAIL),
    "both-right": (PASS, PASS),
    "same": (PASS, PASS),
}
_NEITHER_LOST_NOR_GAINED: dict[CaseResult, tuple[int, int]] = {
    "skipped": (FAIL, FAIL),
    "failed": (FAIL, FAIL),
}

Metered = TypeVar("Metered", bound=Meter)


def as_reviewed(
    run: RunSamples, cases: Sequence[TrialCase], causes: Mapping[tuple[int, int], Cause]
) -> RunSamples:
    """For the lists of cases: each answer passes unless a check or a review found against it.

    A trial lists only the cases that count, which keeps the waiting ones blind. A shadow run
    lists every pair.
    """
    statuses = _STATUSES | ({} if run.open_ended else _NEITHER_LOST_NOR_GAINED)

    def reviewed(number: int, side: SideSamples, other: SideSamples) -> SideSamples:
        columns = zip(side.samples.case.tolist(), side.samples.status.tolist(), strict=True)
        status = [statuses.get(cases[at].result, (was, was))[number] for at, was in columns]
        failed = {at: one for at, one in other.failures.items() if cases[at].result == "failed"}
        found = {
            at: Failure(0, "fail", "review", c) for (n, at), c in causes.items() if n == number
        }
        samples = replace(side.samples, status=np.array(status, np.int64))
        return replace(side, samples=samples, failures=failed | side.failures | found)

    planned = run.planned_samples.copy()
    if not run.open_ended:
        planned[counted_cases(cases) :] += 1
    named = [case.class_name for case in cases]
    finished = [case.class_name for case in cases if case.result != "unfinished"]
    names = [
        finished[0] if finished and case.result == "unfinished" else name
        for case, name in zip(cases, named, strict=True)
    ]
    return replace(
        run,
        baseline=reviewed(BASELINE, run.baseline, run.candidate),
        candidate=reviewed(BASELINE + 1, run.candidate, run.baseline),
        classes=Partition.of(names),
        planned_samples=planned,
        preferences=None,
    )


def _difference(changes: Flips, alpha: float) -> Difference:
    cases, lost, gained = int(changes.cases), int(changes.lost), int(changes.gained)
    return Difference(
        cases=cases,
        baseline_passed=None,
        candidate_passed=None,
        baseline_rate=None,
        candidate_rate=None,
        lost=lost,
        gained=gained,
        both_pass=None,
        delta=(gained - lost) / cases if cases else None,
        interval=changes.interval(alpha),
        method="running",
        p=mcnemar(lost, gained),
        mid_p=mcnemar_mid_p(lost, gained),
    )


def _without_passes(meter: Metered) -> Metered:
    unknown = ["passed", "pass_rate", "pass_interval", "mean_pass_rate", "cost_per_success"]
    unknown += ["samples_passed", "samples_failed"] if isinstance(meter, SideResult) else []
    return replace(meter, **dict.fromkeys(unknown))


def _change(count: TrialCount, name: str, gate: Gate) -> Change:
    own, classes = count.classes[name], len(count.classes)
    if count.regressed(name, gate) if classes > 1 else own.shows(gate.max_drop, gate.alpha):
        return "regression"
    return "improvement" if own.one_sided(classes, gate.alpha, gains=True) else "no-change"


def _classes(run: RunSamples, parts: Partition, count: TrialCount, gate: Gate) -> list[ClassResult]:
    paired = run.pair(run.candidate.samples, gate.measure)
    sides = [meters.meters_by_part(s, paired, parts) for s in (paired.baseline, paired.candidate)]
    found = []
    for name, baseline, candidate in zip(parts.names, *sides, strict=True):
        if name in count.classes and count.classes[name].cases:
            part, own = _difference(count.classes[name], gate.alpha), gate.tolerance_for(name)
            drop = max(0.0, -part.interval[0])
            result = ClassResult(
                **vars(part),
                name=name,
                result=_change(count, name, gate),
                drop_not_ruled_out=drop,
                holds=drop < (gate.tolerance if own is None else own),
                tolerance=own,
                sign_flip_p=None,
                samples_delta=part.gained - part.lost,
                threshold=None,
                below_threshold=False,
                baseline_below_threshold=False,
                baseline=_without_passes(baseline),
                candidate=_without_passes(candidate),
            )
            found.append(result)
    return found


def by_reviews(run: RunSamples, cases: Sequence[TrialCase], gate: Gate) -> Reading:
    """Each class's costs and timings take in all of its answers, counted or not."""
    count = TrialCount(cases[: counted_cases(cases)])
    parts = Partition.of([case.class_name for case in cases])
    return Reading(_difference(count.overall, gate.alpha), [*_classes(run, parts, count, gate)], [])


def measure_trial_slices(
    run: RunSamples, cases: Sequence[TrialCase], slices: Partition, gate: Gate
) -> list[ClassResult]:
    names = (slices.names[number] for number in slices.of_case.tolist())
    sliced = [
        case._replace(class_name=name, other_class=None)
        for case, name in zip(cases, names, strict=True)
    ]
    count = TrialCount(sliced[: counted_cases(sliced)])
    return _classes(run, slices, count, gate.model_copy(update={"class_tolerance": {}}))


def _unknown_per_success(budget: Budget) -> Budget:
    if budget.name != "cost_per_success":
        return budget
    unknown = replace(budget, baseline=None, candidate=None, ratio=None, interval=None)
    return replace(unknown, status="no-limit" if budget.allowed_increase is None else "unmeasured")


def measure_trial(
    run: RunSamples, cases: Sequence[TrialCase], standing: Standing, gate: Gate
) -> Figures:
    paired, reading = run.pair(run.candidate.samples, gate.measure), by_reviews(run, cases, gate)
    classes = [part for part in reading.classes if isinstance(part, ClassResult)]
    counted = list(zip(run.ids[: counted_cases(cases)], cases, strict=False))
    sides = [] if run.open_ended else [run.baseline.samples, run.candidate.samples]
    return Figures(
        baseline=_without_passes(meters.side_result(run.baseline, paired.baseline, paired)),
        candidate=_without_passes(meters.side_result(run.candidate, paired.candidate, paired)),
        overall=reading.overall,
        classes=classes,
        budgets=[_unknown_per_success(one) for one in measure_budgets(paired, gate, gate.alpha)],
        lost=[case_id for case_id, case in counted if case.result == "lost"],
        gained=[case_id for case_id, case in counted if case.result == "gained"],
        flaky=[],
        total_cases=len(run.ids),
        missing_calls=sum(int(run.shortfall(side).sum()) for side in sides),
        samples=1,
        alpha=gate.alpha,
        class_alpha=gate.alpha / max(1, len(classes)),
        bootstrap=None,
        errors_set_aside=None,
        pairwise=None,
        noise=None,
        weighted=None,
        behaviour=meters.behaviour_table(run, paired, as_reviewed(run, cases, {}).classes),
        cases_name_a_judge=False,
        without_repeats=None,
        circular=False,
        trial=standing,
        by_reviews=reading,
    )
