"""A comparison's tables, for the terminal, the app, Markdown and HTML alike."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from tui_regress.compare.result import (
    BUDGET_LABELS,
    Budget,
    ClassResult,
    ClassTest,
    Comparison,
    Group,
    Meter,
    SideResult,
)
from tui_regress.present import figures, phrases, ranking
from tui_regress.present.figures import if_any, timings, whole
from tui_regress.present.marks import mark
from tui_regress.present.table import Cell, Column, Row, Table, label
from tui_regress.text.numbers import (
    UNKNOWN,
    dollars,
    milliseconds,
    p_value,
    percent,
    point_range,
    points,
    share_range,
)

NOTABLE_RATIO = 1.25
NOTABLE_SHARE = 0.1
COST_PER_CASE = BUDGET_LABELS["cost_per_case"]
CAUSE_COLUMNS = [
    Column("lost", right=True),
    Column("cause", shrinks_to=24),
    Column("check", shrinks_to=8, optional=3),
    Column("explained", right=True, optional=1),
]
_BUDGET_STATES = {
    "within": Cell("not broken", "good"),
    "broken": Cell("broken", "bad"),
    "unmeasured": Cell("unmeasured", "caution"),
}

Tested = TypeVar("Tested", bound=ClassTest)


def worst_first(parts: Iterable[Tested]) -> list[Tested]:
    """Those that have cases."""
    return sorted(
        (part for part in parts if part.cases),
        key=lambda c: (c.result != "regression", not c.below_threshold, c.gained - c.lost, -c.lost),
    )


def class_tests(comparison: Comparison) -> list[ClassTest]:
    """Each class by the checks, as a `ClassResult`, and again by the pairwise judge if any."""
    judged = comparison.pairwise.classes if comparison.pairwise else []
    return worst_first([*comparison.classes, *judged])


def tested_by(part: ClassTest) -> str:
    return "checks" if isinstance(part, ClassResult) else "pairwise"


def class_result(part: ClassTest, *, short: bool = False) -> Cell:
    if not part.below_threshold:
        if part.result == "no-change":
            return Cell("holds" if part.holds else "too few to tell", "muted")
        return Cell(part.result, "bad" if part.result == "regression" else "good")
    if part.result == "no-change":
        return Cell("below threshold", "bad")
    return Cell(f"{part.result}, below {percent(part.threshold) if short else 'threshold'}", "bad")


def _pass_rates(part: ClassTest, wide: bool) -> Row:
    if not isinstance(part, ClassResult) or part.baseline_passed is None:
        return ["", ""] if wide else [""]
    old, new = part.baseline, part.candidate
    if not wide:
        return [f"{percent(old.pass_rate)} → {percent(new.pass_rate):>4}"]
    return [
        Cell(percent(m.pass_rate), note=share_range(*m.pass_interval) if m.pass_interval else "")
        for m in (old, new)
    ]


def classes(
    parts: Sequence[ClassTest],
    heading: str = "class",
    *,
    judged: bool = False,
    wide: bool = False,
    short: bool = False,
) -> Table:
    """`judged` says whose each row is, for a run with a pairwise judge.

    `wide` gives each side's pass rate a column, and `short` abridges the result.
    """
    rates = ("baseline", "candidate") if wide else ("pass rate",)
    columns = [
        Column(heading, shrinks_to=12),
        Column("by"),
        Column("cases", right=True, optional=2),
        *(Column(title, right=True) for title in (*rates, "lost", "gained")),
        Column("p", right=True, optional=3),
        Column("result", shrinks_to=12, optional=1),
    ]
    rows: list[Row] = [
        [
            part.name,
            Cell(tested_by(part), "muted") if judged else "",
            f"{part.cases:,}",
            *_pass_rates(part, wide),
            Cell(f"{part.lost:,}", "bad" if part.lost else "muted"),
            Cell(f"{part.gained:,}", "good" if part.gained else "muted"),
            Cell(p_value(part.p), note=figures.sign_flip(part))
            if part.baseline_passed is not None
            else "",
            replace(class_result(part, short=short), note=figures.threshold(part)),
        ]
        for part in parts
    ]
    return Table(columns, rows, "Classes")


def _checks_alone(comparisons: Sequence[Comparison]) -> str:
    judged = any(comparison.pairwise for comparison in comparisons)
    return "Passes are counted by the checks, without the pairwise judge." if judged else ""


def _if_priced(usd: float | None) -> str:
    return "" if usd is None else dollars(usd)


def _none(_: Meter) -> str:
    return ""


def _later_cost(side: SideResult) -> str:
    change = side.price_change
    return f"{dollars(change.cost_usd)} from {change.on}" if change else ""


def sides(
    comparison: Comparison, titles: Sequence[str] = ("baseline", "candidate"), *, wide: bool = False
) -> Table:
    """A measure per row, unless neither side has it. `wide` counts the answers on one row."""
    both, several = (comparison.baseline, comparison.candidate), comparison.samples > 1
    counts: dict[str, Callable[[SideResult], str]] = {
        "errors": lambda side: f"{side.errors:,}",
        "ungraded": lambda side: if_any(side.ungraded),
    }
    if wide:
        counts = {
            "cases that always pass" if several else "cases passed": lambda side: (
                "" if side.passed is None else f"{side.passed:,} of {comparison.overall.cases:,}"
            ),
            "answers": figures.tally,
        }
    measures: dict[str, Callable[[SideResult], str]] = {
        "model": lambda side: side.model,
        "answered by": lambda side: ", ".join(side.answered_by),
        figures.pass_rate_name(comparison): figures.pass_rate if comparison.passes_known else _none,
        figures.other_rate_name(comparison): lambda side: figures.other_rate(comparison, side),
        "flaky cases": lambda side: f"{side.flaky:,}" if several else "",
        **counts,
        "truncated": lambda side: if_any(side.truncated),
        "cost": figures.cost,
        "at the next price": _later_cost,
        COST_PER_CASE: lambda side: _if_priced(side.cost_per_case),
        BUDGET_LABELS["cost_per_success"]: lambda side: _if_priced(side.cost_per_success),
        "input tokens": lambda side: whole(side.input_tokens),
        "output tokens": lambda side: whole(side.output_tokens),
        "of them thinking": lambda side: if_any(side.thinking_tokens),
        "latency p50, p95": lambda side: timings(side.latency_ms) or UNKNOWN,
        "first token": lambda side: timings(side.ttft_ms),
        "first visible": lambda side: timings(side.visible_ms),
        "cached answers": lambda side: if_any(side.cached),
        "retries": lambda side: if_any(side.retries),
        "rate limits (429)": lambda side: if_any(side.rate_limits),
        "timeouts": lambda side: if_any(side.timeouts),
    }
    rows: list[Row] = [
        [label(name), *(value or "–" for value in values)]
        for name, show in measures.items()
        if any(values := [show(side) for side in both])
    ]
    return Table(
        [Column(""), *(Column(t, right=True, shrinks_to=14) for t in titles)],
        rows,
        caption=_checks_alone([comparison]),
    )


def models(comparisons: Sequence[Comparison]) -> Table:
    """The baseline and every candidate, a line each, for a verdict that must fit one screen."""
    first = max(comparisons, key=lambda comparison: comparison.overall.cases)
    every = [first.baseline, *(comparison.candidate for comparison in comparisons)]
    alone, timed = len(comparisons) == 1, any(side.latency_ms for side in every)
    priced = not first.imported or any(side.known_cost_usd is not None for side in every)
    measures: list[tuple[str, bool, Callable[[SideResult], str]]] = [
        (
            figures.pass_rate_name(first),
            first.passes_known,
            lambda side: percent(side.pass_rate, 1),
        ),
        (
            "mean",
            first.samples > 1 and first.measure == "all",
            lambda side: percent(side.mean_pass_rate, 1),
        ),
        ("pass", alone and first.passes_known, lambda side: f"{side.samples_passed:,}"),
        ("fail", alone and first.passes_known, lambda side: f"{side.samples_failed:,}"),
        ("error", any(side.errors for side in every), lambda side: f"{side.errors:,}"),
        ("ungraded", any(side.ungraded for side in every), lambda side: f"{side.ungraded:,}"),
        ("cost", priced, figures.cost),
        ("p50", timed, figures.p50),
        ("p95", timed, figures.p95),
    ]
    shown = {title: show for title, wanted, show in measures if wanted}
    verdicts = ["", *("" if alone else comparison.verdict for comparison in comparisons)]
    return Table(
        [Column("", shrinks_to=12), *(Column(title, right=True) for title in ("verdict", *shown))],
        (
            [side.name, verdict, *(show(side) for show in shown.values())]
            for side, verdict in zip(every, verdicts, strict=True)
        ),
    )


def candidates(comparisons: Sequence[Comparison]) -> Table:
    columns = [
        Column("model", shrinks_to=10),
        Column("verdict"),
        Column("pass rate", right=True),
        Column("change", right=True, optional=1),
        Column("interval", right=True, optional=4),
        Column("lost", right=True, optional=5),
        Column("gained", right=True, optional=6),
        Column(COST_PER_CASE, right=True, optional=2),
        Column("p95", right=True, optional=3),
    ]

    def row(side: SideResult, verdict: Cell, *changes: str) -> Row:
        usage = dollars(side.cost_per_case), figures.p95(side)
        return [side.name, verdict, percent(side.pass_rate, 1), *changes, *usage]

    rows = [row(comparisons[0].baseline, label("baseline"), "", "", "", "")]
    for one in ranking.ranked(comparisons):
        found = one.overall
        change = points(found.delta), point_range(*found.interval)
        flips = f"{found.lost:,}", f"{found.gained:,}"
        rows.append(row(one.candidate, mark(one.verdict), *change, *flips))
    caption = f"{ranking.advice(comparisons)} {_checks_alone(comparisons)}"
    return Table(columns, rows, caption=caption.strip())


def _allowance(budget: Budget) -> Cell:
    if budget.allowed_increase is None:
        return Cell("none", "muted")
    state = _BUDGET_STATES[budget.status]
    return Cell(f"×{1 + budget.allowed_increase:.2f}, {state.text}", state.tone)


def budgets(comparison: Comparison) -> Table:
    columns = [
        Column(""),
        Column("baseline → candidate", right=True, optional=1),
        Column("ratio (interval)", right=True),
        Column("budget", right=True),
    ]
    rows: list[Row] = [
        [label(b.label), phrases.budget_figures(b), phrases.ratio(b) or UNKNOWN, _allowance(b)]
        for b in comparison.budgets
        if b.allowed_increase is not None or b.ratio is not None
    ]
    return Table(columns, rows)


_USAGE: dict[Column, Callable[[Meter], str]] = {
    Column("input tokens", right=True, optional=5): lambda meter: whole(meter.input_tokens),
    Column("output tokens", right=True, optional=3): lambda meter: whole(meter.output_tokens),
    Column(COST_PER_CASE, right=True, optional=1): lambda meter: dollars(meter.cost_per_case),
    Column("p50", right=True, optional=2): figures.p50,
    Column("p95", right=True, optional=2): figures.p95,
    Column("first token", right=True, optional=6): lambda meter: (
        milliseconds(meter.ttft_ms.p50) if meter.ttft_ms else ""
    ),
}


def usage(parts: Sequence[ClassResult], heading: str = "class") -> Table:
    """Each cell is `baseline → candidate`. There are no rows when nothing was metered."""
    rows = [
        [p.name, *(figures.before_and_after(s, p.baseline, p.candidate) for s in _USAGE.values())]
        for p in parts
    ]
    return Table([Column(heading), *_USAGE], (row for row in rows if any(row[1:])))


def class_usage(comparison: Comparison, part: ClassResult) -> Table:
    """One class, with a row for each side."""
    both = (comparison.baseline, part.baseline), (comparison.candidate, part.candidate)
    rate = figures.pass_rate if comparison.passes_known else _none
    return Table(
        [Column("", shrinks_to=12), Column("pass rate", right=True), *_USAGE],
        (
            [side.name, rate(meter), *(show(meter) for show in _USAGE.values())]
            for side, meter in both
        ),
    )


def cause_cells(group: Group) -> Row:
    done = group.explained == group.size
    explained = Cell("all", "good", "✓") if done else f"{group.explained:,}"
    return [
        Cell(f"{group.size:,}", "bad"),
        Cell(group.cause),
        Cell(group.check, "muted"),
        explained,
    ]


def _habit(old: float | None, new: float | None, show: Callable[[float], str]) -> Cell:
    """The arrow points up or down where the change is large enough to notice."""
    if old is None or new is None:
        return Cell("")
    low, high = sorted((old, new))
    if high - low >= NOTABLE_SHARE if show is percent else high > low * NOTABLE_RATIO:
        return Cell(f"{show(old)} {'↗' if new > old else '↘'} {show(new)}", "caution")
    return Cell(f"{show(old)} → {show(new)}", "" if high else "muted")


def _calls(mean: float) -> str:
    return f"{mean:,.{1 if mean >= 10 else 2}f}"


def tool_calls(comparison: Comparison) -> Table:
    """The tools whose use changed most come first. There are no rows when none was called."""
    columns = [Column("tool", shrinks_to=20), Column("calls per sample", right=True)]
    rows: list[Row] = []
    for whole_run in comparison.behaviour[:1]:
        old, new = whole_run.baseline.calls_per_tool, whole_run.candidate.calls_per_tool
        means = {name: (old.get(name, 0.0), new.get(name, 0.0)) for name in sorted(old | new)}
        for name in sorted(means, key=lambda name: -abs(means[name][1] - means[name][0])):
            rows.append([name, _habit(*means[name], _calls)])
    return Table(columns, rows, "Calls per tool")


def behaviour(comparison: Comparison) -> Table:
    """There are no rows when the run holds no answer text."""
    agent = bool(tool_calls(comparison).rows)
    columns = [
        Column("class", shrinks_to=10),
        *([Column("steps", right=True), Column("repeated calls", right=True)] if agent else []),
        Column("characters", right=True),
        Column("thinking", right=True, optional=4 if agent else 1),
        Column("Markdown", right=True, optional=3 if agent else 0),
        Column("refusals", right=True),
        Column("questions", right=True, optional=2),
    ]
    found = comparison.behaviour[:1] if len(comparison.classes) == 1 else comparison.behaviour
    rows: list[Row] = []
    for part in found:
        old, new = part.baseline, part.candidate
        thinking = old.thinking_tokens, new.thinking_tokens
        calls = [
            _habit(old.steps, new.steps, _calls),
            _habit(old.repeated_calls, new.repeated_calls, _calls),
        ]
        rows.append(
            [
                Cell("overall", "strong", is_label=True) if part.name is None else part.name,
                *(calls if agent else []),
                _habit(old.length, new.length, show=whole),
                _habit(*thinking, show=whole) if any(thinking) else "",
                _habit(old.markdown, new.markdown, show=percent),
                _habit(old.refusals, new.refusals, show=percent),
                _habit(old.questions, new.questions, show=percent),
            ]
        )
    has_text = any(part.baseline.length or part.candidate.length for part in found)
    return Table(columns, rows if has_text or agent else [], "Behaviour")


def judges(comparison: Comparison) -> Table:
    columns = [Column("judge"), Column("standing"), Column("kappa", True), Column("labels", True)]
    rows = [
        [
            judge.name,
            judge.state + (f": {judge.detail}" if judge.detail else ""),
            UNKNOWN if judge.kappa is None else f"{judge.kappa:.2f}",
            f"{judge.labels:,}",
        ]
        for judge in (comparison.judge.judges if comparison.judge else [])
    ]
    return Table(columns, rows, "Judge")
