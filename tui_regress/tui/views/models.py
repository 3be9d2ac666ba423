"""Every model of the run side by side: quality, cost and latency."""

from collections.abc import Callable, Iterator

from textual.content import Content

from tui_regress.compare import remarks
from tui_regress.compare.result import Comparison, Percentiles, SideResult
from tui_regress.text.numbers import dollars, milliseconds, percent, point_range, points
from tui_regress.tui import paint
from tui_regress.tui.table import Cells, Column, table
from tui_regress.tui.views.base import TextView
from tui_regress.tui.views.classes import rate_with_interval, whole

_BUDGET_STATES = {"within": paint.GOOD, "broken": paint.BAD, "unmeasured": paint.CAUTION}


def _times(found: Percentiles | None) -> str:
    return f"{milliseconds(found.p50)}, {milliseconds(found.p95)}" if found else ""


def _cost(side: SideResult) -> str:
    if side.cost_usd is None and side.known_cost_usd:
        return f"at least {dollars(side.known_cost_usd)}"
    return dollars(side.cost_usd)


def _later_cost(side: SideResult) -> str:
    change = side.price_change
    return f"{dollars(change.cost_usd)} from {change.on}" if change else ""


def _if_any(number: int) -> str:
    return f"{number:,}" if number else ""


# A row that is empty for every model is left out.
_MEASURES: dict[str, Callable[[SideResult], str]] = {
    "model": lambda side: side.model,
    "answered by": lambda side: ", ".join(side.answered_by),
    "pass rate": rate_with_interval,
    "mean pass rate": lambda side: percent(side.mean_pass_rate, 1) if side.flaky else "",
    "flaky cases": lambda side: _if_any(side.flaky),
    "errors": lambda side: f"{side.errors:,}",
    "ungraded": lambda side: _if_any(side.ungraded),
    "truncated": lambda side: _if_any(side.truncated),
    "cost": _cost,
    "at the next price": _later_cost,
    "cost a case": lambda side: dollars(side.cost_per_case),
    "cost a success": lambda side: dollars(side.cost_per_success),
    "tokens in": lambda side: whole(side.input_tokens),
    "tokens out": lambda side: whole(side.output_tokens),
    "of them thinking": lambda side: _if_any(side.thinking_tokens or 0),
    "time p50, p95": lambda side: _times(side.latency_ms) or "unknown",
    "first token": lambda side: _times(side.ttft_ms),
    "first visible": lambda side: _times(side.visible_ms),
    "cached answers": lambda side: _if_any(side.cached),
    "retries": lambda side: _if_any(side.retries),
    "rate limits (429)": lambda side: _if_any(side.rate_limits),
    "timeouts": lambda side: _if_any(side.timeouts),
}


def _ranking(comparisons: list[Comparison], width: int) -> list[Content]:
    columns = [
        Column("model", shrinks_to=10),
        Column("verdict"),
        Column("pass rate", right=True),
        Column("change", right=True, optional=1),
        Column("interval", right=True, optional=4),
        Column("cost a case", right=True, optional=2),
        Column("p95", right=True, optional=3),
    ]

    def cells(side: SideResult, verdict: paint.Part, *change: str) -> Cells:
        p95 = milliseconds(side.latency_ms.p95 if side.latency_ms else None)
        rate = percent(side.pass_rate, 1)
        return [paint.line(side.name), verdict, rate, *change, dollars(side.cost_per_case), p95]

    rows = [cells(comparisons[0].baseline, paint.text("baseline", paint.MUTED), "", "")]
    for each in comparisons:
        change = points(each.overall.delta), point_range(*each.overall.interval)
        rows.append(cells(each.candidate, paint.mark(each.verdict), *change))
    note = paint.text("Press m to review another candidate.", paint.MUTED)
    return [*table(columns, rows, width), note, paint.BLANK]


def _measures(comparison: Comparison, width: int) -> list[Content]:
    sides = comparison.baseline, comparison.candidate
    titles = (paint.line(side.name, limit=width // 3).plain for side in sides)
    columns = [Column(""), *(Column(title, right=True, shrinks_to=14) for title in titles)]
    rows: list[Cells] = [
        [paint.text(name, paint.MUTED), *(paint.line(value or "–") for value in values)]
        for name, show in _MEASURES.items()
        if any(values := [show(side) for side in sides])
    ]
    return table(columns, rows, width)


def _budgets(comparison: Comparison) -> Iterator[paint.Part]:
    for budget in comparison.budgets:
        if budget.allowed_increase is not None:
            allowed = f"; ×{1 + budget.allowed_increase:.2f} is allowed: "
            state = paint.text(budget.status, _BUDGET_STATES.get(budget.status, ""))
            yield paint.joined(f"{budget.label} {remarks.ratio(budget)}", allowed, state)
        elif budget.ratio is not None:
            yield f"{budget.label} {remarks.ratio(budget)}; the gate sets no budget"
    if comparison.judge:
        yield f"the judge cost {dollars(comparison.judge_cost_usd)}, apart from the above"


class ModelsView(TextView):
    title = "Models"
    about = "What each model passed, cost and took, and the candidate's budgets."
    terms = (
        "pass rate", "Wilson interval", "pass^k", "mean pass rate", "cost a case", "cost a success",
        "p50", "p95", "first token", "ratio", "budget", "error", "ungraded", "truncated",
    )  # fmt: skip

    def lines(self, width: int) -> list[Content]:
        comparison, reviews = self.results.comparison, self.results.reviews
        lines = _ranking([r.comparison() for r in reviews], width) if len(reviews) > 1 else []
        lines += _measures(comparison, width)
        if budgets := paint.bullets(_budgets(comparison), width):
            lines += [paint.BLANK, paint.heading("Candidate over baseline"), *budgets]
        return lines
