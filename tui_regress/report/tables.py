"""A comparison's tables as plain text, which the Markdown and HTML reports each escape and draw."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from tui_regress.compare import remarks
from tui_regress.compare.result import (
    ClassResult,
    Comparison,
    Difference,
    Habits,
    Meter,
    Percentiles,
    SideResult,
)
from tui_regress.report.text import class_status, worst_first
from tui_regress.text.numbers import (
    UNKNOWN,
    count,
    dollars,
    milliseconds,
    p_value,
    percent,
    point_range,
    points,
)

T = TypeVar("T")

VERDICT_TITLES = {
    "go": "Go",
    "go-with-conditions": "Go with conditions",
    "inconclusive": "Inconclusive",
    "no-go": "No-go",
    "incomplete": "Incomplete",
}


class Table(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    figures: range = range(1, 99)
    """The columns that hold numbers, which line up on the right."""


def pass_rate(meter: Meter) -> str:
    if meter.pass_interval is None:
        return UNKNOWN
    low, high = (percent(end).removesuffix("%") for end in meter.pass_interval)
    return f"{percent(meter.pass_rate)} ({low}–{high})"


def change(difference: Difference) -> str:
    return f"{points(difference.delta)} ({point_range(*difference.interval)})"


def total_cost(side: SideResult) -> str:
    if side.cost_partial:
        return f"partial: at least {dollars(side.known_cost_usd)}"
    return dollars(side.cost_usd)


def tally(side: SideResult) -> str:
    ungraded = f", {side.ungraded:,} ungraded" if side.ungraded else ""
    return (
        f"{side.samples_passed:,} pass, {side.samples_failed:,} fail, "
        f"{side.errors:,} error{ungraded} of {side.samples:,}"
    )


def _number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def _timings(times: Percentiles | None) -> str:
    return UNKNOWN if times is None else f"{milliseconds(times.p50)} / {milliseconds(times.p95)}"


def sides(comparison: Comparison) -> Table:
    """Rows that neither side has a figure for are left out, except cost and latency."""
    both = (comparison.baseline, comparison.candidate)
    cases, several = comparison.overall.cases, comparison.samples > 1

    def row(label: str, show: Callable[[SideResult], str], keep: bool | None = None) -> list[str]:
        cells = [show(side) for side in both]
        return [label, *cells] if keep or (keep is None and set(cells) != {UNKNOWN}) else []

    rows = [
        row("Model", lambda side: side.model),
        row("Answered by", lambda side: ", ".join(side.answered_by) or UNKNOWN),
        row("Cases passed", lambda side: f"{side.passed:,} of {cases:,}"),
        row(f"pass^{comparison.samples}" if several else "Pass rate", pass_rate),
        row("Mean pass rate", lambda side: percent(side.mean_pass_rate, 1), several),
        row("Flaky cases", lambda side: _number(side.flaky), several),
        row("Answers", tally),
        row("Truncated", lambda side: _number(side.truncated), any(s.truncated for s in both)),
        row("Cost", total_cost, True),
        row("Input tokens", lambda side: _number(side.input_tokens)),
        row("Output tokens", lambda side: _number(side.output_tokens)),
        row("Thinking tokens", lambda side: _number(side.thinking_tokens or None)),
        row("Latency, p50 / p95", lambda side: _timings(side.latency_ms), True),
        row("First token, p50 / p95", lambda side: _timings(side.ttft_ms)),
        row("Fresh timings", lambda s: _number(s.fresh_timings), any(s.cached for s in both)),
    ]
    if weighted := comparison.weighted:
        rates = (weighted.baseline_pass_rate, weighted.candidate_pass_rate)
        costs = (weighted.baseline_cost_per_case, weighted.candidate_cost_per_case)
        rows.append(["Pass rate, weighted by traffic", *(percent(rate, 1) for rate in rates)])
        rows.append(["Cost a case, weighted by traffic", *map(dollars, costs)])
    return Table(["", "Baseline", "Candidate"], [cells for cells in rows if cells])


def classes(comparison: Comparison) -> Table:
    guarded = bool(comparison.gate.thresholds)
    headers = ["Class", "Cases", "Baseline", "Candidate", "Lost", "Gained", "p"]
    headers += ["Threshold"] * guarded
    rows = [
        [
            row.name,
            f"{row.cases:,}",
            pass_rate(row.baseline),
            pass_rate(row.candidate),
            f"{row.lost:,}",
            f"{row.gained:,}",
            p_value(row.p),
            *[percent(row.threshold)] * guarded,
            class_status(row),
        ]
        for row in worst_first(comparison.classes)
        if row.cases
    ]
    return Table([*headers, "Result"], rows, range(1, len(headers)))


def budgets(comparison: Comparison) -> Table:
    states = {
        "no-limit": "",
        "within": "not broken",
        "broken": "broken",
        "unmeasured": "unmeasured",
    }
    rows = [
        [
            budget.label if budget.name == "p95_latency" else budget.label.capitalize(),
            remarks.budget_figures(budget),
            remarks.ratio(budget) or UNKNOWN,
            "none"
            if budget.allowed_increase is None
            else f"×{1 + budget.allowed_increase:.2f}, {states[budget.status]}",
        ]
        for budget in comparison.budgets
        if budget.status != "no-limit" or budget.ratio is not None
    ]
    return Table(["", "Baseline → candidate", "Ratio (interval)", "Budget"], rows)


def usage(rows: Sequence[ClassResult], heading: str) -> Table:
    """Empty when nothing was metered."""
    columns: dict[str, Callable[[Meter], str]] = {
        "Cost a case": lambda meter: dollars(meter.cost_per_case),
        "Output tokens": lambda meter: _number(meter.output_tokens),
        "p95 latency": lambda m: milliseconds(m.latency_ms.p95 if m.latency_ms else None),
    }
    return _arrows(heading, columns, [(row.name, row.baseline, row.candidate) for row in rows])


def behaviour(comparison: Comparison) -> Table:
    """Empty when the run holds no answer text."""
    columns: dict[str, Callable[[Habits], str]] = {
        "Characters": lambda habits: _number(habits.length),
        "Thinking tokens": lambda habits: _number(habits.thinking_tokens),
        "Markdown": lambda habits: percent(habits.markdown),
        "Refusals": lambda habits: percent(habits.refusals),
        "Ends in a question": lambda habits: percent(habits.questions),
    }
    rows = comparison.behaviour[: 1 if len(comparison.classes) == 1 else None]
    if not any(row.baseline.length or row.candidate.length for row in rows):
        rows = []
    named = [(row.name or "All cases", row.baseline, row.candidate) for row in rows]
    return _arrows("Class", columns, named)


def _arrows(
    heading: str, columns: Mapping[str, Callable[[T], str]], rows: Sequence[tuple[str, T, T]]
) -> Table:
    """Each cell is `baseline → candidate`. A column that is unknown throughout is left out."""
    known = {
        label: show
        for label, show in columns.items()
        if any(show(side) != UNKNOWN for _, *both in rows for side in both)
    }
    cells = [
        [name, *(f"{show(old)} → {show(new)}" for show in known.values())]
        for name, old, new in rows
    ]
    return Table([heading, *known], cells if known else [])


def candidates(comparisons: Sequence[Comparison]) -> Table:
    def row(side: SideResult, verdict: str, *changes: str) -> list[str]:
        p95 = milliseconds(side.latency_ms.p95 if side.latency_ms else None)
        return [side.name, verdict, pass_rate(side), *changes, dollars(side.cost_per_case), p95]

    rows = [row(comparisons[0].baseline, "(baseline)", "", "", "")]
    for one in comparisons:
        changes = (change(one.overall), f"{one.overall.lost:,}", f"{one.overall.gained:,}")
        rows.append(row(one.candidate, VERDICT_TITLES[one.verdict], *changes))
    headers = ["", "Verdict", "Pass rate", "Change", "Lost", "Gained", "Cost a case", "p95 latency"]
    return Table(headers, rows, range(2, 99))


def pairwise_line(comparison: Comparison) -> str:
    if (pairs := comparison.pairwise) is None:
        return ""
    ungraded = f", {pairs.ungraded:,} ungraded" if pairs.ungraded else ""
    return (
        f"By the pairwise judge the candidate has {count(pairs.overall.gained, 'win')}, "
        f"{count(pairs.ties, 'tie')} and {count(pairs.overall.lost, 'loss', 'losses')}{ungraded} "
        f"(sign test p {p_value(pairs.overall.p)})."
    )


def statistics(comparison: Comparison) -> Table:
    overall, level = comparison.overall, f"{comparison.confidence * 100:.4g}%"
    rows = [[f"Change, with Tango's {level} interval", change(overall)]]
    if bootstrap := comparison.bootstrap:
        rows.append(["Paired bootstrap, percentile", point_range(*bootstrap.percentile)])
        if bootstrap.bca:
            rows.append(["Paired bootstrap, BCa", point_range(*bootstrap.bca)])
    rows.append(["McNemar p, exact / mid-p", f"{p_value(overall.p)} / {p_value(overall.mid_p)}"])
    rows.append(["Each class is tested at", f"{comparison.class_alpha:.4g}"])
    if sound := comparison.errors_set_aside:
        rows.append(["Change with errors set aside", change(sound.overall)])
    if corrected := comparison.judge and comparison.judge.corrected:
        figures = f"{points(corrected.estimate)} ({point_range(*corrected.interval)})"
        rows.append([f"Change corrected by {count(corrected.labelled, 'labelled case')}", figures])
    return Table([], rows)


def judges(comparison: Comparison) -> Table:
    rows = [
        [
            judge.name,
            judge.state + (f": {judge.detail}" if judge.detail else ""),
            UNKNOWN if judge.kappa is None else f"{judge.kappa:.2f}",
            f"{judge.labels:,}",
        ]
        for judge in (comparison.judge.judges if comparison.judge else [])
    ]
    return Table(["Judge", "Standing", "Kappa", "Labels"], rows, range(2, 4))
