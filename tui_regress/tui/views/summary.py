"""The verdict in words, its interval as a picture, and the class table."""

from collections.abc import Iterable

from textual.content import Content

from tui_regress.compare.fixes import FixResult
from tui_regress.compare.judge_evidence import CorrectedDifference
from tui_regress.compare.result import ClassTest, Comparison, Difference, SideResult
from tui_regress.compare.score_result import ScoreResult
from tui_regress.present import differences, figures, fixes, phrases, scores, tables, trial
from tui_regress.present.interval_bar import IntervalBar, interval_bar
from tui_regress.present.remarks import words
from tui_regress.stats.proportions import Interval
from tui_regress.text.numbers import count, percent, point_range, points
from tui_regress.tui import keymap, paint
from tui_regress.tui.table import drawn
from tui_regress.tui.wording import in_the_app

DETAILS = "6 Details"
MOST_ATTEMPTS = 4
MOST_SCORES = 2
_INKS = {"axis": paint.MUTED, "zero": "", "tolerance": paint.CAUTION}


def badge(verdict: str) -> Content:
    return paint.text(
        f" {paint.mark(verdict).plain.upper()} ", f"bold reverse {paint.tone(verdict)}"
    )


def _notice_blocks(notices: Iterable[str], width: int) -> list[list[Content]]:
    sign = paint.text("! ", paint.CAUTION)
    return [
        paint.wrap(paint.line(in_the_app(n), paint.CAUTION, 2000), width, sign) for n in notices
    ]


def answer_lines(
    comparison: Comparison, width: int, most: int | None = None, rest_is_in: str = DETAILS
) -> list[Content]:
    """Notices come before the later reasons, so that a short screen never hides them all."""
    said = words(comparison, keymap.REMEDIES)
    headline = paint.joined(badge(comparison.verdict), " ", paint.line(said.headline, "bold"))
    first, *others = (
        paint.wrap(paint.line(reason, limit=2000), width, "• ") for reason in said.reasons
    )
    notices = _notice_blocks(said.notices, width)
    if most is not None and comparison.differences:  # Details, which has no limit, shows the diff.
        unlike = f"{differences.summary(comparison.differences)} See {rest_is_in}."
        notices.append(paint.wrap(paint.line(unlike, paint.ACCENT, 2000), width, "± "))
    lines, blocks = paint.wrap(headline, width), [first, *notices, *others]
    if most is None or len(lines) + sum(map(len, blocks)) <= most:
        return lines + [row for block in (first, *others, *notices) for row in block]
    return _as_many_as_fit(lines, blocks, most, rest_is_in)


def attempt_lines(comparison: Comparison, fix: FixResult, width: int, most: int) -> list[Content]:
    """Its cases were chosen for having failed, so their pass rate and interval say nothing."""
    said, attempt = words(comparison, keymap.REMEDIES), fix.attempts[-1]
    style = f"bold reverse {paint.TONES[fixes.badge(comparison).tone]}"
    name = paint.text(f" ATTEMPT {attempt.number} ", style)
    lines = paint.wrap(paint.joined(name, " ", paint.line(said.headline, "bold")), width)
    blocks = [paint.bullets(said.reasons, width)] if comparison.verdict == "incomplete" else []
    blocks += (paint.bullets([move], width) for move in fixes.score_moves(comparison))
    if fix.earlier:
        blocks.append(drawn(fixes.attempts_table(fix.attempts[-MOST_ATTEMPTS:]), width))
    blocks += _notice_blocks(said.notices, width)
    return _as_many_as_fit(lines, blocks, max(most, 2))


def _as_many_as_fit(
    lines: list[Content], blocks: list[list[Content]], most: int, rest_is_in: str = DETAILS
) -> list[Content]:
    if len(lines) + sum(map(len, blocks)) <= most:
        return lines + [row for block in blocks for row in block]
    while blocks and len(lines) + len(blocks[0]) < most:
        lines += blocks.pop(0)
    return [*lines, paint.text(f"  … {len(blocks)} more to read in {rest_is_in}", paint.CAUTION)]


def drawn_interval(
    change: Difference, tolerance: float, width: int, style: str, span: Interval | None = None
) -> tuple[Content, Content]:
    """The drawing and the labels under it."""
    return painted_bar(interval_bar(change.interval, change.delta, tolerance, width, span), style)


def painted_bar(bar: IntervalBar, style: str) -> tuple[Content, Content]:
    pieces = (paint.text(text, _INKS.get(ink, style)) for text, ink in bar.pieces)
    return paint.joined(*pieces), paint.text(bar.labels, paint.MUTED)


def _faults(side: SideResult) -> Content:
    if not (side.errors or side.ungraded):
        return paint.BLANK
    return paint.line(f"{side.name}: {figures.tally(side)}", paint.CAUTION)


def corrected_lines(
    corrected: CorrectedDifference | None, width: int, *, pairwise: bool = False
) -> list[Content]:
    if corrected is None:
        return []
    said = paint.joined(
        "preferences " if pairwise else "",
        f"corrected by {count(corrected.labelled, 'labelled case')}: ",
        paint.text(points(corrected.estimate), paint.BOLD),
        f" ({point_range(*corrected.interval)})",
    )
    return paint.wrap(said, width)


def score_lines(
    comparison: Comparison, score: ScoreResult, width: int, *, drawing: bool
) -> list[Content]:
    result = scores.result(comparison, score, score)
    said = paint.dotted(
        paint.joined(paint.line(score.name, paint.BOLD, 40), " ", scores.means(score, score)),
        scores.change(score, score),
        result,
    )
    bar = painted_bar(scores.bar(score, score, width), paint.TONES[result.tone]) if drawing else ()
    return [*paint.wrap(said, width), *bar]


def change_lines(comparison: Comparison, width: int) -> list[Content]:
    """Where no check can fail, the first score is drawn in place of the pass rate."""
    instead = comparison.only_scores and not comparison.pairwise
    sides = comparison.baseline, comparison.candidate
    lines = (
        list(filter(None, map(_faults, sides))) if instead else _pass_rate_lines(comparison, width)
    )
    shown = comparison.scores[:MOST_SCORES]
    for score in shown:
        lines += score_lines(comparison, score, width, drawing=instead and score is shown[0])
    if rest := len(comparison.scores) - len(shown):
        lines.append(paint.text(f"… {rest:,} more in 8 Scores", paint.MUTED))
    return lines


def _pass_rate_lines(comparison: Comparison, width: int) -> list[Content]:
    overall, sides = comparison.overall, (comparison.baseline, comparison.candidate)
    agreed = [row for said in trial.summary(comparison) for row in paint.wrap(said, width)]
    if not overall.cases:
        return agreed
    rates = " → ".join(percent(side.pass_rate, 1) for side in sides)
    rates = figures.whose(comparison) + rates if comparison.passes_known else ""
    change = paint.joined(
        paint.text(points(overall.delta), paint.BOLD), f" ({point_range(*overall.interval)})"
    )
    flips = paint.joined(
        paint.text(f"{overall.lost:,} lost", paint.BAD if overall.lost else ""),
        paint.text(f"{overall.gained:,} gained", paint.GOOD if overall.gained else ""),
        separator=", ",
    )
    said = paint.dotted(rates, change, flips + f" of {overall.cases:,}")
    low, high = overall.interval
    style = (
        paint.GOOD if low > -comparison.gate.tolerance else paint.BAD if high < 0 else paint.CAUTION
    )
    return [
        *agreed,
        *paint.wrap(said, width),
        *filter(None, map(_faults, sides)),
        *drawn_interval(overall, comparison.gate.tolerance, width, style),
        *(paint.wrap(figures.pairwise(comparison.pairwise), width) if comparison.pairwise else []),
        *(
            line
            for basis, corrected in comparison.corrections.items()
            for line in corrected_lines(corrected, width, pairwise=basis == "pairwise")
        ),
    ]


def cost_lines(comparison: Comparison, width: int) -> list[Content]:
    known = (
        f"{budget.label} {phrases.budget_figures(budget)}"
        for budget in comparison.budgets
        if budget.name != "cost_per_success" and budget.baseline and budget.candidate
    )
    said = " · ".join(known)
    return paint.wrap(paint.text(said, paint.MUTED), width) if said else []


def finding_lines(comparison: Comparison, width: int, most: int) -> list[Content]:
    """As many whole findings as fit. The corrected difference stands under the interval."""
    lines: list[Content] = []
    for finding in words(comparison, keymap.REMEDIES, with_corrections=False).findings:
        block = paint.wrap(paint.line(finding, paint.MUTED, 2000), width, "· ")
        if len(lines) + len(block) > most:
            break
        lines += block
    return lines


def class_tone(part: ClassTest) -> str:
    return paint.TONES[tables.class_result(part).tone]


def score_class_lines(
    comparison: Comparison, score: ScoreResult, width: int, most: int, rest_is_in: str
) -> list[Content]:
    table = scores.classes_table(comparison, score)
    lines = drawn(table, width) if table.rows and most >= 3 else []
    if len(lines) <= max(most, 0):
        return lines
    rest = paint.text(f"… {len(lines) - most + 1:,} more in {rest_is_in}", paint.MUTED)
    return [*lines[: most - 1], rest]


def class_lines(comparison: Comparison, width: int, most: int) -> list[Content]:
    """The worst classes, in at most `most` lines."""
    if comparison.only_scores and comparison.scores and not comparison.pairwise:
        return score_class_lines(comparison, comparison.scores[0], width, most, "8 Scores")
    parts = tables.class_tests(comparison)
    several = len({part.name for part in parts}) > 1
    worth_showing = several or any(part.threshold is not None for part in parts)
    if not worth_showing or most < min(len(parts) + 1, 3):
        return []
    shown = parts if len(parts) < most else parts[: most - 2]
    lines = drawn(tables.classes(shown, judged=bool(comparison.pairwise)), width)
    if rest := len(parts) - len(shown):
        lines.append(paint.text(f"… {rest:,} more in 3 Classes", paint.MUTED))
    return lines
