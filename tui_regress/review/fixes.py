"""Work out what one run of a fix loop shows, from its own file alone."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from tui_regress.compare.case_index import CaseIndex
from tui_regress.compare.fixes import Attempt, FixMark, FixResult, UnseenChange, fix_mark
from tui_regress.compare.result import Difference
from tui_regress.compare.trial import CaseResult, TrialCount, counted_cases
from tui_regress.records import Outcome
from tui_regress.store import grades
from tui_regress.store.plan import BASELINE, FixPlan
from tui_regress.store.runfile import RunFile
from tui_regress.suite.schema import Gate

if TYPE_CHECKING:
    from tui_regress.compare.samples import RunSamples
    from tui_regress.trial.record import TrialRecord


_TRIAL_OUTCOMES: dict[CaseResult, Outcome] = {
    "same": "both-pass",
    "both-right": "both-pass",
    "gained": "gained",
    "lost": "lost",
    "both-wrong": "both-fail",
}


def _left_to(judges: Collection[str], run: RunFile, side: int) -> set[int]:
    """The positions in which they graded the side's answers, and no other check failed one."""
    graded = {
        place.position
        for place, _, _, detail in grades.rulings(run)
        if place.side == side and detail.get("judge") in judges
    }
    return graded - {
        place.position
        for place, status in grades.statuses(run, ignoring=judges)
        if place.side == side and status == "fail"
    }


def attempt_result(
    run: RunFile,
    side: int,
    fix: FixPlan,
    index: CaseIndex,
    record: "TrialRecord | None",
    untrusted: Collection[str],
) -> FixResult:
    """An error says nothing about a prompt, so it neither fixes a case nor breaks one.

    Nor does the word of an `untrusted` judge.
    """
    assert fix.attempt is not None
    unsound = {
        place.position
        for place, status in grades.statuses(run)
        if status in ("error", "ungraded") and place.side in (BASELINE, side)
    }
    unsound |= _left_to(untrusted, run, side) if untrusted else set()
    targets = set(fix.targets)

    def mark(at: int, case_id: str) -> FixMark:
        if record is None:
            return fix_mark(case_id in targets, None if at in unsound else index.outcome(at))
        if (result := record.cases[at].result) == "waiting":
            return "to-review"
        return fix_mark(case_id in targets, _TRIAL_OUTCOMES.get(result))

    marks = {case_id: mark(at, case_id) for at, (case_id, _) in enumerate(run.case_names())}
    name = run.plan.sides[side].name
    attempt = Attempt.of(fix.attempt, run.id, name, len(targets & marks.keys()), marks)
    return FixResult(origin=fix.origin, attempt=attempt, cases=marks, earlier=fix.earlier)


def _change(part: Difference) -> UnseenChange:
    return UnseenChange(
        cases=part.cases,
        lost=part.lost,
        gained=part.gained,
        delta=part.delta,
        interval=part.interval,
    )


def confirming_result(fix: FixPlan, samples: "RunSamples", gate: Gate) -> FixResult:
    from tui_regress.compare.figures import measure_without

    seen = set(fix.seen)
    checks, pairwise = measure_without(
        samples, [at for at, case_id in enumerate(samples.ids) if case_id in seen], gate
    )
    return FixResult(
        origin=fix.origin,
        earlier=fix.earlier,
        unseen=_change(checks),
        unseen_pairwise=_change(pairwise) if pairwise else None,
    )


def confirming_trial_result(fix: FixPlan, record: "TrialRecord") -> FixResult:
    seen, counted = set(fix.seen), record.cases[: counted_cases(record.cases)]
    named = zip(record.run.case_names(), counted, strict=False)
    flips = TrialCount(case for (case_id, _), case in named if case_id not in seen).overall
    unseen = UnseenChange(
        cases=int(flips.cases),
        lost=int(flips.lost),
        gained=int(flips.gained),
        delta=(flips.gained - flips.lost) / flips.cases if flips.cases else None,
        interval=flips.interval(record.gate.alpha),
    )
    return FixResult(origin=fix.origin, earlier=fix.earlier, unseen=unseen)
