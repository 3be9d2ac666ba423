"""CSV: a row for each case and sample, with the two sides next to each other."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from tui_regress.files.writing import cell_text, sheet_line
from tui_regress.present import scores
from tui_regress.present.remarks import words
from tui_regress.present.turns import whole_text
from tui_regress.providers.translation.readable import question_text
from tui_regress.report.answers import answered_cases
from tui_regress.review.review import Review
from tui_regress.review.trial import answer_standing
from tui_regress.store.codec import Sample
from tui_regress.store.plan import BASELINE

if TYPE_CHECKING:
    from tui_regress.trial.record import TrialRecord

_FIGURES = ("latency_ms", "cost_usd", "input_tokens", "output_tokens")
_FOR_EACH_SIDE = ("model", "status", "output", "reason", *_FIGURES)
_LISTED = ("lost", "gained", "both-wrong")
"""A trial's results that mean what a run's outcomes do."""
COLUMNS = (
    "run", "id", "class", "outcome", "cause", "explanation", "note", "sample", "input", "expected",
    *(f"{side}_{name}" for side in ("baseline", "candidate") for name in _FOR_EACH_SIDE),
    "verdict", "notices",
)  # fmt: skip


def _side(model: str, sample: Sample | None, record: "TrialRecord | None") -> list[Any]:
    if sample is None:
        return [model, "no answer", *[None] * (len(_FOR_EACH_SIDE) - 2)]
    status: str
    status, reason = (
        (sample.grade.status, sample.grade.reason) if sample.grade else ("ungraded", None)
    )
    if record:
        status, reason = answer_standing(record, sample.side, sample)
    figures = [getattr(sample.answer, name) for name in _FIGURES]
    return [model, status, whole_text(sample.answer), reason, *figures]


def _rows(review: Review, score_names: Sequence[str]) -> Iterator[list[Any]]:
    run, comparison = review.run, review.comparison()
    outcomes = {row.position: (str(row.outcome), row.cause) for row in review.cases()}
    record = None if comparison.passes_known else review.record
    for position, (result, *_) in enumerate(record.cases if record else ()):
        if result not in _LISTED or position not in outcomes:
            outcomes[position] = ("not counted yet" if result in _LISTED else result, "")
    explanations = review.explanations.standing
    said = words(comparison)
    ending = [comparison.verdict, " ".join(dict.fromkeys([*said.judges, *said.notices]))]
    for position, case, by_side in answered_cases(run):
        explanation = explanations.get(position)
        class_name = record.cases[position].class_name if record else case.class_name
        opening = [run.id, case.id, class_name, *outcomes.get(position, ("unfinished", ""))]
        opening += [explanation.kind, explanation.note] if explanation else ["", ""]
        pairs = list(zip_longest(by_side[BASELINE], by_side[review.side])) or [(None, None)]
        for number, (old, new) in enumerate(pairs, 1):
            sides = _side(comparison.baseline.model, old, record)
            sides += _side(comparison.candidate.model, new, record)
            asked = [number, question_text(case), cell_text(case.expected)]
            grades = [sample.grade if sample else None for sample in (old, new)]
            given = [scores.mean_of(grade, name) for name in score_names for grade in grades]
            yield [*opening, *asked, *sides, *ending, *given]


def render(reviews: Sequence[Review]) -> Iterator[str]:
    names = list(dict.fromkeys(s.name for review in reviews for s in review.comparison().scores))
    more = [f"{side}_score_{name}" for name in names for side in ("baseline", "candidate")]
    yield ",".join(COLUMNS) + (f",{sheet_line(more)}" if more else "\r\n")
    for review in reviews:
        yield from map(sheet_line, _rows(review, names))
