"""A fix loop in words and tables."""

from collections.abc import Iterator, Sequence

from tui_regress.compare.fixes import FIX_MARKS, Attempt, FixResult, UnseenChange
from tui_regress.compare.result import GOING_AHEAD, Comparison
from tui_regress.present import scores
from tui_regress.present.marks import mark
from tui_regress.present.phrases import size
from tui_regress.present.table import Cell, Column, Row, Table
from tui_regress.review.loop import StoredAttempt
from tui_regress.text.numbers import count, first_few, point_range, points

MOST_CASES_NAMED = 8
UNSEEN = "never on screen while the prompt was written"
ATTEMPT_COLUMNS = [
    Column("attempt"),
    Column("fixed", right=True),
    Column("guards broke", right=True),
    Column("to review", right=True, optional=1),
    Column("no result", right=True, optional=1),
    Column("candidate", shrinks_to=12, optional=3),
    Column("run", optional=2),
]


def attempt_in(comparison: Comparison) -> Attempt | None:
    return comparison.fix.attempt if comparison.fix else None


def tally(attempt: Attempt) -> str:
    """Such as "3 of 3 fixed; 2 of 20 guards broke"."""
    parts = [
        attempt.targets and f"{attempt.fixed:,} of {attempt.targets:,} fixed",
        attempt.guards and f"{attempt.broke:,} of {count(attempt.guards, 'guard')} broke",
        attempt.to_review and f"{count(attempt.to_review, 'new answer')} to review",
        attempt.no_result and f"{count(attempt.no_result, 'case has', 'cases have')} no result",
    ]
    return "; ".join(part for part in parts if part)


def marked_cases(fix: FixResult) -> Iterator[str]:
    """A line for each mark, but not for the guards that held."""
    for kind in FIX_MARKS[:-1]:
        if ids := [case_id for case_id, found in fix.cases.items() if found == kind]:
            yield f"{mark(kind).text}: {first_few(ids, MOST_CASES_NAMED)}"


def badge(comparison: Comparison) -> Cell:
    """An attempt's cases were chosen for having failed, so their verdict says nothing."""
    if (attempt := attempt_in(comparison)) is None:
        return mark(comparison.verdict)
    worked = attempt.worked and not any(s.result == "regression" for s in comparison.scores)
    return Cell(f"attempt {attempt.number}", "good" if worked else "caution", is_label=True)


def score_moves(comparison: Comparison) -> Iterator[str]:
    """A case can be fixed, or hold, and still score far worse than the baseline's answer."""
    for score in comparison.scores:
        worse = f"{score.worse:,} worse and {score.better:,} better than the baseline"
        yield f"the score '{score.name}' on these cases: {scores.means(score, score)}, {worse}"


def leading_lines(comparison: Comparison, reasons: list[str]) -> list[str]:
    """What stands under the headline: the verdict's reasons, or an attempt's cases."""
    if not (comparison.fix and comparison.fix.attempt):
        return reasons
    lacking = reasons if comparison.verdict == "incomplete" else []
    return [*marked_cases(comparison.fix), *score_moves(comparison), *lacking]


def attempt_cells(attempt: Attempt, *, named: bool) -> Row:
    all_fixed = attempt.fixed == attempt.targets
    return [
        str(attempt.number),
        Cell(f"{attempt.fixed:,} of {attempt.targets:,}", "good" if all_fixed else ""),
        Cell(f"{attempt.broke:,} of {attempt.guards:,}", "bad" if attempt.broke else ""),
        Cell(f"{attempt.to_review:,}" if attempt.to_review else "", "caution"),
        Cell(f"{attempt.no_result:,}" if attempt.no_result else "", "caution"),
        attempt.candidate if named else "",
        Cell(attempt.run, "muted"),
    ]


def attempts_table(attempts: Sequence[Attempt]) -> Table:
    named = len({attempt.candidate for attempt in attempts}) > 1
    return Table(ATTEMPT_COLUMNS, [attempt_cells(one, named=named) for one in attempts], "Attempts")


def cases_by_attempt(attempts: Sequence[StoredAttempt]) -> Table:
    """A column per attempt. Guards that always held are left out, and differences come first."""
    ids = dict.fromkeys(case_id for attempt in attempts for case_id in attempt.cases)
    marks = {case_id: [attempt.cases.get(case_id) for attempt in attempts] for case_id in ids}
    shown = [case_id for case_id in ids if set(marks[case_id]) - {"held", None}]
    shown.sort(key=lambda case_id: len(set(marks[case_id]) - {None}) == 1)
    return Table(
        [
            Column("case", shrinks_to=10),
            *(
                Column(f"attempt {one.figures.number}", optional=len(attempts) - at - 1)
                for at, one in enumerate(attempts)
            ),
        ],
        ([case_id, *(mark(one) if one else "" for one in marks[case_id])] for case_id in shown),
    )


def _moved(change: UnseenChange) -> str:
    figures = f"{points(change.delta)} ({point_range(*change.interval)})"
    return f"{figures}, with {change.lost:,} lost and {change.gained:,} gained"


def unseen_notice(comparison: Comparison) -> Iterator[str]:
    fix = comparison.fix
    if fix is None or fix.unseen is None or not comparison.overall.cases:
        return
    if not fix.unseen.cases:
        yield (
            "Every case was on screen while the prompt was written, so none shows how it does on "
            "others. Add cases that you have not read."
        )
        return
    if comparison.only_scores and not fix.unseen_pairwise:
        return  # No case can be lost, so the figure would reassure whatever the prompt does.
    of = ", by the pass rate alone" if comparison.scores else ""
    said = f"On the {count(fix.unseen.cases, 'case')} {UNSEEN}{of}: {_moved(fix.unseen)}"
    if fix.unseen_pairwise:
        said += f"; by the pairwise judge, {_moved(fix.unseen_pairwise)}"
    low = min(change.interval[0] for change in (fix.unseen, fix.unseen_pairwise) if change)
    tolerance = comparison.gate.tolerance
    if comparison.verdict in GOING_AHEAD and low <= -tolerance:
        said += f". These alone do not rule out a drop of {size(tolerance)}"
    yield said + "."
