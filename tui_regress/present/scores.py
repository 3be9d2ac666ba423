"""Scores as figures, sentences and tables."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from tui_regress.compare.reasons import Reason
from tui_regress.compare.result import Comparison
from tui_regress.compare.score_result import ScoreBand, ScoreChange, ScoreResult
from tui_regress.present.interval_bar import IntervalBar, interval_bar
from tui_regress.present.phrases import MOST_NAMED, classes_named
from tui_regress.present.table import Cell, Column, Row, Table
from tui_regress.records import UNIT_SCALE, CheckResult, Grade
from tui_regress.text.numbers import UNKNOWN, count, first_few, p_value, signed

BAR_WIDTH = 16
_READINGS = {
    "scored": "",
    "unscored-as-worst": "with answers that got no score counted as the worst, ",
    "repeats-once": "with repeated cases counted once, ",
}


def _digits(score: ScoreResult) -> int:
    return 3 if score.scale.width <= 2 else 2 if score.scale.width <= 20 else 1


def level(score: ScoreResult, value: float | None) -> str:
    return UNKNOWN if value is None else signed(value, _digits(score)).removeprefix("+")


def means(score: ScoreResult, part: ScoreChange) -> str:
    return f"{level(score, part.baseline)} → {level(score, part.candidate)}"


def change(score: ScoreResult, part: ScoreChange) -> str:
    if part.delta is None or part.interval is None:
        return UNKNOWN
    delta, low, high = (signed(value, _digits(score)) for value in (part.delta, *part.interval))
    return f"{delta} ({low} to {high})"


def scale_words(score: ScoreResult) -> str:
    words = f"{score.scale}{', assumed' if score.scale_assumed else ''}"
    return f"{words}, lower is better" if score.lower_is_better else words


def result(comparison: Comparison, score: ScoreResult, part: ScoreChange) -> Cell:
    if score.name in comparison.untrusted_scores:
        return Cell("judge not trusted", "caution")
    if part.result == "regression":
        return Cell("regression", "caution" if score.tolerance is None else "bad")
    if part is score and score.regressed_classes:
        return Cell("a class regressed", "caution" if score.tolerance is None else "bad")
    if score.tolerance is not None and part.drop_not_ruled_out > score.tolerance:
        return Cell("too few to tell", "caution" if part is score else "muted")
    if part is score and score.leans_worse(comparison.alpha):
        return Cell("probably worse", "caution")
    if part.result == "improvement":
        return Cell("improvement", "good")
    return Cell("no clear change" if score.tolerance is None else "holds", "muted")


def line(score: ScoreResult) -> str:
    said = f"{score.name} ({scale_words(score)}): "
    if not score.cases:
        return f"{said}no case has a score on both sides"
    return f"{said}{means(score, score)}, {change(score, score)} on {count(score.cases, 'case')}"


def bar(
    score: ScoreResult, part: ScoreChange, width: int, span: tuple[float, float] | None = None
) -> IntervalBar:
    """Worse is on the left, whichever way the scale runs."""
    low, high = gain_interval(score, part)
    delta = gain(score, part)
    limit = score.tolerance or 0.0
    return interval_bar((low, high), delta, limit, width, span, unit=1, digits=_digits(score))


def gain(score: ScoreResult, part: ScoreChange) -> float | None:
    return part.delta and (-part.delta if score.lower_is_better else part.delta)


def gain_interval(score: ScoreResult, part: ScoreChange) -> tuple[float, float]:
    low, high = part.interval or (-score.scale.width, score.scale.width)
    return (-high, -low) if score.lower_is_better else (low, high)


def worst_classes(score: ScoreResult) -> list[ScoreChange]:
    """Empty where the run has a single class."""
    way = -1 if score.lower_is_better else 1
    ranked = sorted(score.classes, key=lambda c: (c.result != "regression", way * (c.delta or 0)))
    return ranked if len(ranked) > 1 else []


def _columns(heading: str) -> list[Column]:
    return [
        Column(heading, shrinks_to=10),
        Column("cases", right=True, optional=2),
        Column("mean", right=True),
        Column("change", right=True),
        Column("p", right=True, optional=3),
        Column("result"),
    ]


def _cells(comparison: Comparison, score: ScoreResult, part: ScoreChange) -> list[str | Cell]:
    return [
        part.name,
        f"{part.cases:,}",
        means(score, part),
        change(score, part),
        p_value(part.p),
        result(comparison, score, part),
    ]


def _gating(score: ScoreResult) -> str:
    return "not gated" if score.tolerance is None else f"tolerance {score.tolerance:g}"


def overall_table(comparison: Comparison) -> Table:
    rows: list[Row] = [
        [*_cells(comparison, score, score), scale_words(score), _gating(score)]
        for score in comparison.scores
    ]
    more = [Column("scale", optional=5), Column("gate", optional=5)]
    return Table([*_columns("score"), *more], rows, "Scores")


def classes_table(comparison: Comparison, score: ScoreResult) -> Table:
    rows = [_cells(comparison, score, part) for part in worst_classes(score)]
    return Table(_columns("class"), rows, "By class")


def band_name(score: ScoreResult, band: ScoreBand) -> str:
    if band.low == band.high:
        return f"{band.low:.4g}".replace("-", "−")
    return f"{level(score, band.low)} to {level(score, band.high)}"


def shift_table(score: ScoreResult) -> Table:
    """A histogram of each side's answers, on one scale."""
    most = max((max(band.baseline, band.candidate) for band in score.shift), default=1)

    def drawn(answers: int) -> str:
        blocks = round(BAR_WIDTH * answers / most)
        return f"{'█' * blocks or ('▏' if answers else '')} {answers:,}".strip()

    rows: list[Row] = [
        [band_name(score, b), Cell(drawn(b.baseline), "muted"), Cell(drawn(b.candidate), "accent")]
        for b in score.shift
    ]
    columns = [Column("score", right=True), Column("baseline"), Column("candidate")]
    return Table(columns, rows, "Answers by score")


def falls_table(score: ScoreResult, most: int | None = None) -> Table:
    falls, several = score.largest_falls[:most], len(score.classes) > 1
    whole = all(fall.baseline % 1 == fall.candidate % 1 == 0 for fall in falls)
    digits = 0 if whole else _digits(score)
    rows: list[Row] = [
        [
            fall.id,
            Cell(fall.class_name if several else "", "muted"),
            f"{fall.baseline:.{digits}f} → {fall.candidate:.{digits}f}",
            Cell(signed(fall.candidate - fall.baseline, digits), "bad"),
        ]
        for fall in falls
    ]
    columns = [
        Column("case", shrinks_to=14),
        Column("class", shrinks_to=8, optional=2),
        Column("score", right=True),
        Column("change", right=True),
    ]
    some = f"The first {len(falls):,} of {score.worse:,} cases that score worse."
    return Table(columns, rows, "Largest falls", some if len(falls) < score.worse else "")


def details(comparison: Comparison, score: ScoreResult, falls: int) -> list[Table]:
    made = [shift_table(score), classes_table(comparison, score), falls_table(score, falls)]
    return [table for table in made if table.rows]


def basis(comparison: Comparison, score: ScoreResult) -> str:
    """What the figures rest on."""
    said = "[gate.scores] does not name it."
    if score.tolerance is not None:
        said = f"Its tolerance is {score.tolerance:g}."
    if unscored := _unscored(score):
        said += f" Left out, with their partners: {unscored}."
    return said + (" A case has the mean of its samples." if comparison.samples > 1 else "")


def _unscored(score: ScoreResult) -> str:
    sides = {"baseline": score.baseline_unscored, "candidate": score.candidate_unscored}
    whose = " and ".join(f"{n:,} of the {role}'s" for role, n in sides.items() if n)
    return whose and f"{whose} answers got no score"


def _moved(score: ScoreResult, part: ScoreChange) -> str:
    levels = f"from {level(score, part.baseline)} to {level(score, part.candidate)}"
    return f"{levels} on {count(part.cases, 'case')}"


def _fell(score: ScoreResult) -> str:
    verb = "worsened" if score.lower_is_better else "fell"
    if gain_interval(score, score)[1] >= 0:
        verb = f"probably {verb}"
    return f"the score '{score.name}' {verb} {_moved(score, score)}: {change(score, score)}"


def _fell_in_classes(score: ScoreResult) -> str:
    parts = [part for part in worst_classes(score) if part.result == "regression"]
    said = f"the score '{score.name}' is worse in {classes_named([part.name for part in parts])}"
    return f"{said}, {_moved(score, parts[0])}" if len(parts) == 1 else said


def _missing(comparison: Comparison, name: str) -> str:
    others = [score.name for score in comparison.scores if score.cases]
    there = f"; the scores are {first_few(others, MOST_NAMED, repr)}" if others else ""
    return f"[gate.scores] names '{name}', but no case has that score on both sides{there}"


def open_drop(score: ScoreResult) -> str:
    drop = level(score, score.drop_not_ruled_out)
    way = "rise" if score.lower_is_better else "drop"
    return f"a {way} of {drop} in the score '{score.name}' is not ruled out"


def reason_words(comparison: Comparison, reason: Reason) -> str:
    if reason.kind == "nothing-gated":
        cases = count(comparison.unguarded_cases, "case has", "cases have")
        return (
            f"{cases} no check that an answer can fail, so passing shows nothing; "
            "name a score in [gate.scores] or give it a threshold, and regrade"
        )
    if reason.kind == "score-missing":
        return _missing(comparison, reason.subject)
    score = next(score for score in comparison.scores if score.name == reason.subject)
    tolerance, way = f"{score.tolerance:g}", "rise" if score.lower_is_better else "drop"
    match reason.kind:
        case "score-fell":
            return _fell(score)
        case "score-class-fell":
            return _fell_in_classes(score)
        case "score-untrusted":
            return (
                f"a {way} in the score '{score.name}' cannot be ruled out, since its judge is not "
                "trusted; regrade with a better judge"
            )
        case "score-drop-open":
            return f"{_READINGS[score.weakest]}{open_drop(score)}, and its tolerance is {tolerance}"
    return f"a {way} of {tolerance} in the score '{score.name}' is ruled out"


def findings(comparison: Comparison) -> Iterator[str]:
    told = {(reason.kind, reason.subject) for reason in comparison.reasons}
    for score in comparison.scores:
        why = "; [gate.scores] does not name it" if score.tolerance is None else ""
        if score.name in comparison.untrusted_scores:
            why = ", by a judge that is not trusted"
        if score.leans_worse(comparison.alpha) and ("score-fell", score.name) not in told:
            yield _fell(score) + why
        if score.regressed_classes and ("score-class-fell", score.name) not in told:
            yield _fell_in_classes(score) + why
        if score.result == "improvement" and score.name not in comparison.untrusted_scores:
            yield f"the score '{score.name}' improved {_moved(score, score)}"
        if unscored := _unscored(score):
            yield f"for '{score.name}', {unscored}, and its means leave them out"


def notices(comparison: Comparison) -> Iterator[str]:
    if comparison.only_scores and Reason("nothing-gated") not in comparison.reasons:
        yield "No check can fail an answer, so the pass rate is no evidence; read the scores."
    if comparison.gate.scores and not comparison.passes_known and not comparison.linked:
        yield "A trial goes by its reviews alone, so [gate.scores] is not tested here."
    for score in comparison.scores:
        if score.tolerance is not None and score.tolerance >= score.scale.width:
            yield (
                f"The gate allows '{score.name}' to drop by {score.tolerance:g}, "
                f"which is its whole scale of {score.scale}."
            )


def open_risks(comparison: Comparison) -> Iterator[str]:
    """What going ahead on an inconclusive verdict accepts."""
    for reason in comparison.reasons:
        own = comparison.linked if reason.linked and comparison.linked else comparison
        if reason.kind == "score-drop-open":
            yield open_drop(next(score for score in own.scores if score.name == reason.subject))
        elif reason.kind in ("score-missing", "score-untrusted"):
            yield f"the change in the score '{reason.subject}' is unknown"
        elif reason.kind == "nothing-gated":
            yield f"no check or gate covers {count(own.unguarded_cases, 'case')}"


def _is_worth_showing(result: CheckResult) -> bool:
    """Other tools give every plain check a score of 1 or 0, which only repeats its status."""
    return result.scale is not None or result.score != (result.status == "pass")


class AnswerScore(NamedTuple):
    result: CheckResult
    score: float
    before: float | None
    """The baseline's, for a score of the candidate's."""

    @property
    def gain(self) -> float:
        """As a share of the scale."""
        worst, best = self.result.scale or UNIT_SCALE
        return 0.0 if self.before is None else (self.score - self.before) / (best - worst)

    @property
    def cell(self) -> Cell:
        top = max(self.result.scale or UNIT_SCALE)
        text = f"{self.result.title} {self.score:.4g}" + (f"/{top:g}" if top != 1 else "")
        if self.before is None or not self.gain:
            return Cell(text)
        moved = f"{'▲' if self.score > self.before else '▼'}{abs(self.score - self.before):.3g}"
        return Cell(f"{text} {moved}", "good" if self.gain > 0 else "bad")


def of_answer(grade: Grade | None, baseline: Grade | None = None) -> list[AnswerScore]:
    before = {result.title: result.score for result in (baseline.results if baseline else [])}
    return [
        AnswerScore(result, result.score, before.get(result.title))
        for result in (grade.results if grade else [])
        if result.score is not None and _is_worth_showing(result)
    ]


def mean_of(grade: Grade | None, name: str) -> float | None:
    """A check may score each turn of a conversation."""
    results = grade.results if grade else []
    given = [one.score for one in results if one.check == name and one.score is not None]
    return fmean(given) if given else None
