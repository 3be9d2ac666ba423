"""Every reason, finding and statistic behind the verdict."""

from collections.abc import Iterator

from textual.content import Content

from tui_regress.present import differences, facts
from tui_regress.present.remarks import words
from tui_regress.present.table import Table, fact_table
from tui_regress.store.plan import Plan
from tui_regress.tui import keymap, paint
from tui_regress.tui.views import summary
from tui_regress.tui.views.base import TextView

MARGIN = 20
LONGEST_FACT = 20_000


def _sent(plan: Plan) -> Iterator[tuple[str, str]]:
    for side in plan.sides:
        sent = ", ".join(f"{name}={value}" for name, value in side.settings.params.items())
        yield side.role, f"{side.settings.id} {sent}"


def _fact_lines(table: Table, width: int) -> list[Content]:
    lines = [paint.BLANK, paint.heading(table.title)]
    for name, value in table.rows:
        lead = paint.fit(paint.cell(name), min(MARGIN, width // 3))
        lines += paint.wrap(paint.text(value.text[:LONGEST_FACT]), width, lead)
    return lines


class DetailsView(TextView):
    title = "Details"
    about = "Every reason for the verdict, with the statistics and the gate behind it."
    terms = (
        "interval", "p", "mid-p", "bootstrap", "BCa", "errors set aside", "pairwise", "noise floor",
        "traffic-weighted", "corrected difference", "gate", "tolerance", "max drop", "alpha",
    )  # fmt: skip

    def lines(self, width: int) -> list[Content]:
        comparison = self.results.comparison
        lines = summary.answer_lines(comparison, width)
        if found := comparison.differences:
            lines += [paint.BLANK, paint.heading(differences.TITLE)]
            lines += paint.wrap(paint.line(differences.summary(found), limit=2000), width)
            lines += paint.diff_lines(differences.diff_lines(found), width)
        for title, items in (
            ("Also open", words(comparison, keymap.REMEDIES).also_open),
            ("Worth knowing", words(comparison, keymap.REMEDIES).findings),
        ):
            if items:
                lines += [paint.BLANK, paint.heading(title), *paint.bullets(items, width)]
        plan = self.review.run.plan
        for table in (
            facts.statistics(comparison),
            facts.gate(comparison),
            facts.record(comparison, plan),
            fact_table("Models", _sent(plan)),
        ):
            lines += _fact_lines(table, width)
        return lines
