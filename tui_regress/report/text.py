"""The verdict as plain text: the answer first, and the whole on about one screen."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from tui_regress.compare.fixes import FixResult
from tui_regress.compare.reasons import Reason
from tui_regress.compare.result import Budget, Comparison
from tui_regress.present import differences, figures, fixes, phrases, scores, tables, trial
from tui_regress.present.findings import changed_since_the_base
from tui_regress.present.interval_bar import interval_bar
from tui_regress.present.ranking import advice
from tui_regress.present.remarks import words
from tui_regress.present.table import plain_lines
from tui_regress.review.review import Review
from tui_regress.text.numbers import (
    count,
    p_value,
    point_range,
    points,
)
from tui_regress.text.safe import one_line, sanitise

SCREEN_LINES = 23
MOST_GROUPS = 3
MOST_SCORES = 4
MOST_FALLS = 10
FEWEST_CLASSES = 4
MOST_CLASSES = 100
_WIDEST = 100
_COMMAND = re.compile(r"`tui-regress [^`]{1,70}`|tui-regress report \S+$")
_GLUE = "\0"
"""A space that does not wrap. `one_line` leaves none of these in a text."""


def _wrapped(text: str, width: int, opening: str = "") -> list[str]:
    """Words and commands are never split, so that they can be copied."""
    lines = textwrap.wrap(
        _COMMAND.sub(lambda found: found[0].replace(" ", _GLUE), one_line(text, 2000)),
        width,
        initial_indent=opening,
        subsequent_indent=" " * len(opening),
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [line.replace(_GLUE, " ") for line in lines]


def _listed(items: Sequence[str], width: int, opening: str) -> Iterator[str]:
    """Items share a line where they fit on it whole."""
    lines: list[str] = []
    for item in items:
        if lines and len(f"{opening}{lines[-1]}; {item}") <= width:
            lines[-1] += f"; {item}"
        else:
            lines.append(item)
    for number, line in enumerate(lines):
        yield from _wrapped(line, width, " " * len(opening) if number else opening)


def _answer(comparison: Comparison, width: int, shared: Sequence[str] = ()) -> Iterator[str]:
    said = words(comparison)
    yield from _wrapped(said.headline, width, f"{comparison.verdict.upper()}  ")
    first = [line for line in changed_since_the_base(comparison) if line not in shared]
    for notice in first:
        yield from _wrapped(notice, width, "  ! ")
    for reason in said.reasons:
        yield from _wrapped(reason, width, "  - ")
    for notice in said.notices:
        if notice not in [*shared, *first]:
            yield from _wrapped(notice, width, "  ! ")


def _change(comparison: Comparison, width: int) -> Iterator[str]:
    overall = comparison.overall
    for line in trial.summary(comparison):
        yield from _wrapped(line, width)
    if not overall.cases:
        return
    if not comparison.only_scores:
        yield from _pass_rate_change(comparison, width)
    if comparison.pairwise:
        yield from _wrapped(figures.pairwise(comparison.pairwise), width)
    for score in comparison.scores[:MOST_SCORES]:
        yield from _wrapped(scores.line(score), width)
    if comparison.only_scores and comparison.scores:
        bar = scores.bar(comparison.scores[0], comparison.scores[0], width - 2)
        yield from [bar.line, bar.labels.rstrip()] if len(comparison.scores) == 1 else []
    if rest := comparison.scores[MOST_SCORES:]:
        yield f"… and {count(len(rest), 'more score')}"


def _score_details(comparison: Comparison, width: int) -> Iterator[list[str]]:
    for score in comparison.scores:
        result = scores.result(comparison, score, score).text
        yield _wrapped(f"{scores.line(score)}; {result}. {scores.basis(comparison, score)}", width)
        for table in scores.details(comparison, score, MOST_FALLS):
            yield [*plain_lines(table, width), *_wrapped(table.caption, width)]


def _pass_rate_change(comparison: Comparison, width: int) -> Iterator[str]:
    overall = comparison.overall
    # A p-value is void when the reader chooses when to stop.
    tested = f"; p {p_value(overall.p)}" if comparison.passes_known else ""
    yield from _wrapped(
        f"{figures.whose(comparison)}{points(overall.delta)} ({comparison.confidence * 100:.4g}%: "
        f"{point_range(*overall.interval)}); {figures.flips(overall)}{tested}",
        width,
    )
    bar = interval_bar(overall.interval, overall.delta, comparison.gate.tolerance, width - 2)
    yield from (bar.line, bar.labels.rstrip())


def _budget(budget: Budget) -> str:
    limit = budget.allowed_increase
    allowed = "" if limit is None else f", ×{1 + limit:.2f} allowed"
    return f"{budget.label} {phrases.budget_figures(budget)} {phrases.ratio(budget)}{allowed}"


def _money(comparison: Comparison, width: int) -> Iterator[str]:
    for budget in comparison.budgets:
        asked_for = budget.name != "p95_latency" or budget.allowed_increase is not None
        if asked_for and (budget.baseline or budget.candidate):
            yield from _wrapped(_budget(budget), width)
    yield from _wrapped(figures.judge_cost(comparison), width)
    yield from _wrapped(figures.traffic_weighted(comparison), width, "traffic-weighted: ")


def _class_table(comparison: Comparison, width: int, most: int) -> list[str]:
    parts = tables.class_tests(comparison)
    only_errors_differ = comparison.only_scores and not comparison.pairwise
    if not (comparison.passes_known or comparison.lost or comparison.gained):
        return []  # Its rows would hold nothing but zeros.
    if len({part.name for part in parts}) < 2 or (only_errors_differ and not comparison.lost):
        return []
    shown = parts if len(parts) <= most + 1 else parts[:most]
    lines = plain_lines(tables.classes(shown, judged=bool(comparison.pairwise), short=True), width)
    rest = parts[len(shown) :]
    if rest and comparison.pairwise:
        lines.append(f"… and {len(rest):,} more rows")
    elif rest:
        lost, gained = sum(part.lost for part in rest), sum(part.gained for part in rest)
        lines.append(f"… and {len(rest):,} more classes, with {lost:,} lost and {gained:,} gained")
    return lines


def _remarks(comparison: Comparison, width: int) -> Iterator[str]:
    if groups := comparison.groups:
        causes = [f"{group.size:,} × {one_line(group.cause, 60)}" for group in groups[:MOST_GROUPS]]
        if rest := sum(group.size for group in groups[MOST_GROUPS:]):
            causes.append(f"{rest:,} other")
        yield from _listed(causes, width, "Lost: ")
    said = words(comparison)
    yield from _listed(said.also_open, width, "Open: ")
    yield from _listed(said.findings, width, "Note: ")


def _differences(comparison: Comparison, width: int, one_screen: bool) -> Iterator[str]:
    said = differences.summary(comparison.differences)
    lines = differences.diff_lines(comparison.differences)
    if one_screen and lines:
        said += f" To read how: tui-regress report {comparison.run}"
    yield from _wrapped(said, width)
    for line in [] if one_screen else lines:
        yield from textwrap.wrap(line, width, subsequent_indent="  ", drop_whitespace=False)


def _blocks(*blocks: Sequence[str]) -> list[str]:
    return [line for block in blocks if block for line in ("", *block)][1:]


def _attempt(comparison: Comparison, fix: FixResult, width: int, footer: list[str]) -> list[str]:
    """Its cases were chosen for having failed, so their pass rate and interval say nothing."""
    said, run = words(comparison), one_line(comparison.run)
    bullets = [("  - ", fixes.leading_lines(comparison, said.reasons)), ("  ! ", said.notices)]
    return _blocks(
        [
            *_wrapped(said.headline, width, f"ATTEMPT {fix.attempts[-1].number}  "),
            *(
                row
                for sign, texts in bullets
                for text in texts
                for row in _wrapped(text, width, sign)
            ),
        ],
        plain_lines(fixes.attempts_table(fix.attempts)) if fix.earlier else [],
        [
            f"On these cases alone, the verdict is {comparison.verdict}.",
            f"Confirm it on the whole suite: tui-regress run --from {run}",
            *footer,
        ],
    )


def _one(comparison: Comparison, width: int, footer: list[str], one_screen: bool) -> list[str]:
    if comparison.fix and comparison.fix.attempt:
        return _attempt(comparison, comparison.fix, width, footer)
    top = [
        list(_answer(comparison, width)),
        list(_differences(comparison, width, one_screen)),
        list(_change(comparison, width)),
        [*plain_lines(tables.models([comparison]), width), *_money(comparison, width)],
    ]
    bottom = [*_remarks(comparison, width), *footer]
    if not one_screen:
        classes = _class_table(comparison, width, MOST_CLASSES)
        return _blocks(*top, classes, *_score_details(comparison, width), bottom)
    heading_and_rest = 3
    room = SCREEN_LINES - len(_blocks(*top, bottom)) - heading_and_rest
    table = _class_table(comparison, width, max(FEWEST_CLASSES, room))
    if sum(map(len, [*top, table, bottom])) > SCREEN_LINES and len(table) > 1:
        table = [f"The classes: tui-regress report {one_line(comparison.run)}"]
    lines = _blocks(*top, table, bottom)
    # Blank lines go, from the bottom up, before the answer scrolls off the top.
    blanks = [number for number, line in enumerate(lines) if not line]
    for number in blanks[::-1][: max(0, len(lines) - SCREEN_LINES)]:
        del lines[number]
    return lines


def _footer(comparison: Comparison) -> list[str]:
    run, verdict = one_line(comparison.run), comparison.verdict
    read = f"Read the cases: tui-regress open {run}"
    if comparison.passes_known or comparison.fix:
        return [read]
    if Reason("reviews-waiting", "reviews") in comparison.reasons:
        return [f"Next: tui-regress review {run}"]
    if Reason("unexplained") in comparison.reasons:
        return [read, f"Next: tui-regress explain {run}"]
    decide = f"Next: tui-regress decide {run} {verdict} --by NAME"
    return [read, decide] if verdict in ("go", "no-go") else [read]


def render_text(
    comparisons: Sequence[Comparison], width: int = 80, *, one_screen: bool = True
) -> str:
    """Several candidates get one table, and then each its answer and its interval."""
    width = min(width, _WIDEST)
    footer = _footer(comparisons[0])
    if len(comparisons) == 1:
        lines = _one(comparisons[0], width, footer, one_screen)
    else:
        first, *others = (words(comparison).notices for comparison in comparisons)
        shared = [notice for notice in first if all(notice in own for own in others)]
        notices = [line for notice in shared for line in _wrapped(notice, width, "! ")]
        each = []
        for one in comparisons:
            opening = [*_answer(one, width, shared), *_differences(one, width, one_screen)]
            each.append([*opening, *_change(one, width), *_remarks(one, width)])
            each += [] if one_screen else _score_details(one, width)
        table = [
            *plain_lines(tables.models(comparisons), width),
            *_wrapped(advice(comparisons), width),
        ]
        lines = _blocks([*table, *notices], *each, footer)
    return "\n".join(lines) + "\n"


def render(reviews: Sequence[Review]) -> Iterator[str]:
    yield sanitise(render_text([review.comparison() for review in reviews], one_screen=False))
