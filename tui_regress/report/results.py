"""The run as a results file that `compare` reads back: a line for each case and side."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from tui_regress.interchange.results_file import RESULTS_SCHEMA
from tui_regress.interchange.samples import sample_row
from tui_regress.present.remarks import words
from tui_regress.records import Cause, Grade
from tui_regress.report.answers import answered_cases
from tui_regress.review.review import Review
from tui_regress.review.trial import answer_standing
from tui_regress.store import pending
from tui_regress.store.codec import Sample
from tui_regress.store.plan import BASELINE

if TYPE_CHECKING:
    from tui_regress.trial.record import TrialRecord


def _sample_row(sample: Sample, record: "TrialRecord | None") -> dict[str, Any]:
    """A trial's answer that nobody has looked at is neither a pass nor a fail."""
    if record is None or sample.grade is None:
        return sample_row(sample.answer, sample.grade)
    status, reason = answer_standing(record, sample.side, sample)
    if status == sample.grade.status:
        return sample_row(sample.answer, sample.grade)
    if status in ("pass", "fail"):
        return sample_row(sample.answer, Grade("pass" if status == "pass" else "fail", reason))
    unknown = Grade("ungraded", "a trial does not learn whether it is right", Cause("not-graded"))
    return sample_row(sample.answer, unknown) | {"passed": None}


def render(reviews: Sequence[Review]) -> Iterator[str]:
    run, plan = reviews[0].run, reviews[0].run.plan
    sides = [BASELINE, *(review.side for review in reviews)]
    explanations = {review.side: review.explanations.standing for review in reviews}
    record = None if reviews[0].comparison().passes_known else reviews[0].record
    wanted = run.samples_wanted()
    paired = {place.position for place, _ in pending.judged_pairs(run)}
    notices = [*run.notices, *(f"Edited after the original run: {edit}." for edit in run.edits())]
    if standings := words(reviews[0].comparison()).judges:
        notices.append(
            "A judge graded these answers; its measurement stayed with the original run. "
            + " ".join(standings)
        )
    gate = reviews[0].comparison().gate.model_dump(mode="json")
    first_row_only = {"notices": notices, "run_gate": gate}
    for position, case, by_side in answered_cases(run):
        details = {k: v for k, v in case.as_row().items() if k not in ("id", "class")}
        for side in sides:
            samples = by_side[side]
            graded = sum(sample.grade is not None for sample in samples)
            explanation = explanations.get(side, {}).get(position)
            pairs = run.pair_grades(side, position) if position in paired else []
            row: dict[str, Any] = {
                "schema": RESULTS_SCHEMA,
                "id": case.id,
                "failure_class": case.class_name,
                "side": plan.sides[side].role,
                "side_name": plan.sides[side].name,
                "model": plan.sides[side].settings.id,
                "samples": [_sample_row(sample, record) for sample in samples],
            }
            optional = {
                "missing": plan.kind != "compare" and max(wanted[position] - graded, 0),
                "case": details,
                "pairwise": [{"sample": number} | asdict(grade) for number, grade in pairs],
                "explanation": explanation and asdict(explanation),
                "exploratory": plan.exploratory,
                **first_row_only,
            }
            # ASCII only, so that no control or bidirectional character reaches a terminal.
            yield json.dumps(row | {k: v for k, v in optional.items() if v}, default=str) + "\n"
            first_row_only = {}
