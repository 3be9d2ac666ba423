"""Markdown that fits one pull-request comment, and says what it cut to fit."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypeVar

from tui_regress.compare.result import Comparison
from tui_regress.present import (
    calibration,
    confusion,
    differences,
    figures,
    fixes,
    phrases,
    scores,
    tables,
    trial,
)
from tui_regress.present.case import ShownCase
from tui_regress.present.findings import changed_since_the_base
from tui_regress.present.remarks import words
from tui_regress.present.table import Cell, Column, Table
from tui_regress.report.answers import in_turn
from tui_regress.report.context import explanations_by_cause, standing_decision
from tui_regress.review.review import Review
from tui_regress.text.numbers import count, p_value
from tui_regress.text.safe import one_line

MAX_BYTES = 60_000
"""GitHub takes 65,536 characters; the rest is room for a workflow's own lines."""
_MOST_FALLS = 10
_ROW_LIMITS = (30, 12, 5, 2, 0)
_DIFF_LINES_PER_ROW = 3
_SIGNS = {"go": "✅", "go-with-conditions": "🟡", "inconclusive": "❔", "no-go": "⛔"}
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]|(?<=\d)[.)](?= )")
# GitHub turns these into mentions, references, links and emoji, even when they are escaped.
_SELF_LINKING = re.compile(r"(?i)(@|#(?=\d)|\bgh-(?=\d)|:(?=//|[\w+-]+:)|\bwww(?=\.))")

T = TypeVar("T")


def escape(text: str, limit: int = 300) -> str:
    line = _MARKUP.sub(r"\\\g<0>", one_line(text, limit))
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _SELF_LINKING.sub(r"\1&#8203;", line)


def _sentence(text: str) -> str:
    """Our own commands stay code, so that they can be copied."""
    line = escape(text, 600)
    return re.sub(r"\\`(tui-regress [A-Za-z0-9 -]+)\\`", r"`\1`", line)


def _cell(cell: Cell) -> str:
    return escape(f"{cell.in_document} ({cell.note})" if cell.note else cell.in_document, 160)


class _Document:
    def __init__(self, most_rows: int):
        self.most_rows = most_rows
        self.blocks: list[str] = []
        self.cuts: list[str] = []

    def some(self, items: Sequence[T], what: str, at_least: int = 0) -> Sequence[T]:
        most = max(self.most_rows, at_least)
        if len(items) > most:
            self.cuts.append(f"{len(items) - most:,} of {len(items):,} {what}")
        return items[:most]

    def bullets(self, lines: Sequence[str], what: str, title: str = "") -> None:
        if shown := [f"- {_sentence(line)}" for line in self.some(lines, what, 1)]:
            self.blocks += [*filter(None, [title]), "\n".join(shown)]

    def alert(self, kind: str, paragraphs: list[str]) -> None:
        if paragraphs:
            self.blocks.append(f"> [!{kind}]\n" + "\n>\n".join(f"> {one}" for one in paragraphs))

    def table(self, table: Table, what: str, *, folded: bool = False) -> None:
        if not (rows := self.some(table.rows, what)):
            return
        headers = [escape(column.in_document) for column in table.columns]
        rule = ["--:" if column.right else ":--" for column in table.columns]
        lines = [headers, rule, *([_cell(cell) for cell in row] for row in rows)]
        drawn = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        if folded:
            self.blocks += [f"<details><summary>{table.title}</summary>", drawn, "</details>"]
        else:
            self.blocks += [f"### {table.title}", drawn] if table.title else [drawn]
        if table.caption:
            self.blocks.append(f"<sub>{table.caption}</sub>")


def _groups(review: Review, comparison: Comparison) -> Table:
    explanations = explanations_by_cause(review)
    rows = []
    for group in comparison.groups:
        said = [f"{one.kind}: {one.note}" for one in explanations.get(group.cause, [])]
        if said and group.explained < group.size:
            said.insert(0, f"{group.explained:,} explained")
        classes = ", ".join(group.classes)
        rows.append([f"{group.size:,}", group.cause, classes, "; ".join(said) or "none yet"])
    columns = [*tables.CAUSE_COLUMNS[:2], Column("classes"), Column("explanation")]
    return Table(columns, rows, "What was lost")


def _ends(text: str) -> str:
    """An answer's conclusion is as often at its end as at its start."""
    return text if len(text) <= 150 else f"{text[:70]} … {text[-70:]}"


def _lost_cases(review: Review, writer: _Document) -> Table:
    rows = []
    shown = len(writer.some(review.cases("lost"), "lost cases"))
    for row in islice(in_turn(review, "lost", shown), shown):
        case = ShownCase.of(review, row.position)
        texts = case.in_short()
        rows.append([row.id, row.cause, *map(_ends, texts)])
    columns = [Column(title) for title in ("case", "cause", "input", "baseline", "candidate")]
    return Table(columns, rows, "Lost cases")


def _judge(comparison: Comparison, writer: _Document) -> None:
    writer.table(tables.judges(comparison), "judges")
    for row in writer.some(
        comparison.judge.calibrations if comparison.judge else [], "calibrations"
    ):
        lines = [calibration.headline(row).text, calibration.basis(row), *calibration.remarks(row)]
        writer.blocks.append(f"**{escape(row['title'])}.** {escape(' '.join(lines), 1000)}")
        for table in calibration.tables(row):
            writer.table(table, "rows on the judge", folded=True)


def _scores(comparison: Comparison, writer: _Document) -> None:
    writer.table(scores.overall_table(comparison), "scores")
    for score in writer.some(comparison.scores, "scores"):
        for table in scores.details(comparison, score, _MOST_FALLS):
            # The title is set in HTML, where Markdown's escapes would show.
            table.title = f"{html.escape(one_line(score.name, 80))}: {table.title.lower()}"
            writer.table(table, "rows on scores", folded=True)


def _differences(comparison: Comparison, writer: _Document) -> None:
    if said := differences.summary(comparison.differences):
        writer.blocks.append(escape(said, 1000))
    most = writer.most_rows * _DIFF_LINES_PER_ROW
    if diff := "\n".join(differences.diff_lines(comparison.differences, most)):
        # A prompt may hold a fence of its own. As `diff`, a failing prompt would be green.
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", diff))])
        writer.blocks.append(f"{fence}text\n{diff}\n{fence}")


def _candidate(review: Review, comparison: Comparison, writer: _Document) -> None:
    overall, blocks = comparison.overall, writer.blocks
    title, attempt = fixes.badge(comparison).in_document, fixes.attempt_in(comparison)
    title = title if attempt else f"{_SIGNS.get(comparison.verdict, '⚠️')} {title}"
    said = words(comparison)
    blocks += [f"## {title}: {escape(comparison.suite, 80)}", f"**{escape(said.headline)}**"]
    first = list(changed_since_the_base(comparison))
    writer.alert("CAUTION", [escape(line, 2000) for line in first])
    writer.bullets(fixes.leading_lines(comparison, said.reasons), "reasons")
    _differences(comparison, writer)
    notices = writer.some([line for line in said.notices if line not in first], "notices", 3)
    writer.alert("WARNING", [_sentence(line) for line in notices])
    if decided := standing_decision(review):
        blocks.append(f"**Decision:** {escape(decided.line)}")
        writer.bullets(decided.remarks, "remarks on the decision")
    if comparison.fix and attempt:
        writer.table(fixes.attempts_table(comparison.fix.attempts), "attempts")
        writer.table(_lost_cases(review, writer), "lost cases", folded=True)
        return
    blocks += [f"{escape(line)}." for line in trial.summary(comparison)]
    if not overall.cases:
        return
    tested = f", p {escape(p_value(overall.p))}" if comparison.passes_known else ""
    blocks.append(
        f"{figures.whose(comparison)}**{figures.flips(overall)}**. "
        f"The pass rate changed by {figures.change(overall)}{tested}; "
        f"the tolerance is {phrases.size(comparison.gate.tolerance)}."
    )
    if comparison.pairwise:
        blocks.append(f"{escape(figures.pairwise(comparison.pairwise))}.")
    _scores(comparison, writer)
    writer.table(tables.sides(comparison, wide=True), "rows on the two sides")
    writer.table(tables.budgets(comparison), "budgets")
    parts = tables.class_tests(comparison)
    writer.table(tables.classes(parts, judged=bool(comparison.pairwise), wide=True), "classes")
    writer.table(_groups(review, comparison), "groups of lost cases")
    writer.table(confusion.pairs(comparison.confusions), "pairs of answers", folded=True)
    writer.bullets(said.also_open, "conditions", "### Also open")
    writer.bullets(said.findings, "findings", "### Worth knowing")
    _judge(comparison, writer)
    writer.table(_lost_cases(review, writer), "lost cases", folded=True)
    writer.table(tables.behaviour(comparison), "behaviour rows", folded=True)
    writer.table(tables.tool_calls(comparison), "tools", folded=True)


def _document(
    reviews: Sequence[Review], comparisons: list[Comparison], rows: int, kept: int
) -> str:
    writer = _Document(rows)
    if len(reviews) > 1:
        writer.table(tables.candidates(comparisons), "rows on the candidates")
    for review, comparison in zip(reviews[:kept], comparisons, strict=False):
        _candidate(review, comparison, writer)
    if left := len(reviews) - kept:
        writer.cuts.append(count(left, "candidate"))
    run = escape(comparisons[0].run)
    footer = f"tui-regress run {run}, revision {comparisons[0].revision}."
    if writer.cuts:
        footer += (
            f" Cut to fit a comment: {'; '.join(dict.fromkeys(writer.cuts))}. "
            f"For more: <code>tui-regress report {run} -o report.html</code>"
        )
    return "\n\n".join([*writer.blocks, f"<sub>{footer}</sub>\n"])


def render(reviews: Sequence[Review]) -> Iterator[str]:
    comparisons = [review.comparison() for review in reviews]
    attempts = [(rows, len(reviews)) for rows in _ROW_LIMITS]
    attempts += [(0, kept) for kept in reversed(range(1, len(reviews)))]
    for rows, kept in attempts:
        document = _document(reviews, comparisons, rows, kept)
        if len(document.encode()) <= MAX_BYTES:
            break
    yield document
