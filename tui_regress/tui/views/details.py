"""Every reason, finding and statistic behind the verdict."""

from collections.abc import Iterator

from textual.content import Content

from tui_regress.compare import remarks
from tui_regress.compare.result import Comparison, Difference
from tui_regress.store.plan import BASELINE, Plan
from tui_regress.text.numbers import count, dollars, p_value, percent, point_range, points
from tui_regress.tui import paint
from tui_regress.tui.views import summary
from tui_regress.tui.views.base import TextView

Facts = Iterator[tuple[str, str]]
MARGIN = 20
LONGEST_FACT = 20_000


def _change(found: Difference) -> str:
    return (
        f"{points(found.delta)} ({point_range(*found.interval)}), {found.lost:,} lost and "
        f"{found.gained:,} gained of {found.cases:,}, p {p_value(found.p)}"
    )


def _statistics(comparison: Comparison) -> Facts:
    overall = comparison.overall
    yield "change", _change(overall)
    yield "interval", f"Tango's, at {comparison.confidence * 100:.4g}%"
    yield "unchanged", f"{overall.both_pass:,} pass on both, {overall.both_fail:,} fail on both"
    yield "mid-p", p_value(overall.mid_p)
    if bootstrap := comparison.bootstrap:
        yield (
            "bootstrap",
            f"{point_range(*bootstrap.percentile)}, {bootstrap.resamples:,} resamples",
        )
        if bootstrap.bca:
            yield "BCa", point_range(*bootstrap.bca)
    if aside := comparison.errors_set_aside:
        yield "errors set aside", _change(aside.overall)
    if pairs := comparison.pairwise:
        yield "pairwise", f"{_change(pairs.overall)}, {count(pairs.ties, 'tie')}"
    if noise := comparison.noise:
        flips = f"{noise.lost:,} lost and {noise.gained:,} gained of {noise.cases:,}"
        yield "noise floor", f"{flips}; {count(noise.lost_anyway, 'lost case')} flip anyway"
    if weighted := comparison.weighted:
        rates = (weighted.baseline_pass_rate, weighted.candidate_pass_rate)
        costs = (weighted.baseline_cost_per_case, weighted.candidate_cost_per_case)
        yield "traffic-weighted", " → ".join(percent(rate, 1) for rate in rates)
        if any(costs):
            yield "", " → ".join(map(dollars, costs)) + " a case"
    if comparison.judge and comparison.judge.corrected:
        yield "judge-corrected", remarks.corrected_change(comparison.judge.corrected)
    if comparison.flaky:
        yield "flaky", f"{count(len(comparison.flaky), 'case')}; o in the first tab lists them"


def _gate(comparison: Comparison) -> Facts:
    gate = comparison.gate
    yield "agreed by", gate.agreed_by or "no one is named; set agreed_by under [gate]"
    yield "tolerance", remarks.size(gate.tolerance)
    yield "max drop", remarks.size(gate.max_drop)
    yield "alpha", f"{gate.alpha:g}, or {comparison.class_alpha:.3g} for each class"
    yield "errors allowed", percent(gate.max_error_rate, 1)
    if gate.thresholds:
        yield "thresholds", ", ".join(f"{n} {percent(t, 1)}" for n, t in gate.thresholds.items())


def _run(comparison: Comparison, plan: Plan) -> Facts:
    yield "id", f"{comparison.run}, revision {comparison.revision}"
    yield "started", f"{plan.created_at.astimezone():%Y-%m-%d %H:%M %Z}"
    yield "size", f"{count(comparison.total_cases, 'case')} × {count(comparison.samples, 'sample')}"
    if plan.suite_hash:
        yield "suite hash", plan.suite_hash[:16]
    if plan.commit:
        yield "commit", plan.commit
    for side in plan.sides:
        sent = ", ".join(f"{name}={value}" for name, value in side.settings.params.items())
        yield side.role, f"{side.settings.id} {sent}"
        if side.settings.prompt != plan.sides[BASELINE].settings.prompt:
            for part, template in side.settings.prompt.model_dump(exclude_none=True).items():
                yield f"  its {part} prompt", template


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
        for title, items in (
            ("Also open", comparison.also_open),
            ("Worth knowing", comparison.findings),
        ):
            if items:
                lines += [paint.BLANK, paint.heading(title), *paint.bullets(items, width)]
        for title, facts in (
            ("Statistics", _statistics(comparison)),
            ("Gate", _gate(comparison)),
            ("Run", _run(comparison, self.review.run.plan)),
        ):
            lines += [paint.BLANK, paint.heading(title)]
            for name, value in facts:
                lead = paint.fit(paint.text(name, paint.MUTED), min(MARGIN, width // 3))
                lines += paint.wrap(paint.text(value[:LONGEST_FACT]), width, lead)
        return lines
