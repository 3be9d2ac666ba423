"""How each figure of a comparison reads, wherever it is shown."""

from collections.abc import Callable

from tui_regress.compare.result import (
    ClassTest,
    Comparison,
    Difference,
    Meter,
    PairwiseResult,
    Percentiles,
    SideResult,
)
from tui_regress.present.phrases import changes
from tui_regress.text.numbers import (
    UNKNOWN,
    count,
    dollars,
    milliseconds,
    p_value,
    percent,
    point_range,
    points,
    share_range,
)


def whose(comparison: Comparison) -> str:
    """What opens a figure of the checks, where other figures exist or decide."""
    if not comparison.passes_known:
        return ""
    if any(not judge.pairwise for judge in comparison.untrusted_judges):
        return "With the untrusted judge: "
    return "Checks: " if comparison.pairwise or comparison.trial else ""


def whole(number: float | None) -> str:
    return "" if number is None else f"{number:,.0f}"


def if_any(number: int | None) -> str:
    return f"{number:,}" if number else ""


def pass_rate(meter: Meter) -> str:
    if meter.pass_interval is None:
        return UNKNOWN
    return f"{percent(meter.pass_rate, 1)} ({share_range(*meter.pass_interval)})"


def pass_rate_name(comparison: Comparison) -> str:
    if comparison.samples == 1:
        return "pass rate"
    return "mean pass rate" if comparison.measure == "mean" else f"pass^{comparison.samples}"


def other_rate_name(comparison: Comparison) -> str:
    """Of the measure that does not decide."""
    return f"pass^{comparison.samples}" if comparison.measure == "mean" else "mean pass rate"


def other_rate(comparison: Comparison, meter: Meter) -> str:
    if comparison.samples == 1 or not comparison.overall.cases or meter.passed is None:
        return ""
    all_pass = meter.passed / comparison.overall.cases
    return percent(all_pass if comparison.measure == "mean" else meter.mean_pass_rate, 1)


def change(difference: Difference) -> str:
    return f"{points(difference.delta)} ({point_range(*difference.interval)})"


def flips(difference: Difference) -> str:
    return f"{changes(difference)} of {difference.cases:,}"


def sign_flip(part: ClassTest) -> str:
    said = part.sign_flip_p is None or part.mid_p is None  # For shares, `p` is that test.
    return "" if said else f"sign-flip p {p_value(part.sign_flip_p)}"


def threshold(part: ClassTest) -> str:
    limits = [] if part.threshold is None else [f"threshold {part.threshold * 100:.4g}%"]
    limits += [] if part.tolerance is None else [f"tolerance {part.tolerance * 100:.4g} pt"]
    return ", ".join(limits)


def pairwise(pairs: PairwiseResult) -> str:
    ungraded = f", {pairs.ungraded:,} ungraded" if pairs.ungraded else ""
    return (
        f"Pairwise judge: {flips(pairs.overall)}, {count(pairs.ties, 'tie')}"
        f"{ungraded}; p {p_value(pairs.overall.p)}"
    )


def cost(side: SideResult) -> str:
    if side.known_cost_usd and (side.cost_partial or side.cost_usd is None):
        return f"at least {dollars(side.known_cost_usd)}"
    return dollars(side.cost_usd)


def judge_cost(comparison: Comparison) -> str:
    if not comparison.judge and comparison.judge_cost_usd is None:
        return ""
    whose = "judge" if comparison.judge else "embedding"
    return f"{whose} cost {dollars(comparison.judge_cost_usd)}, apart from the above"


def tally(side: SideResult) -> str:
    ungraded = f", {side.ungraded:,} ungraded" if side.ungraded else ""
    if side.samples_passed is None:
        return f"{side.samples:,}, with {count(side.errors, 'error')}{ungraded}"
    return (
        f"{side.samples_passed:,} pass, {side.samples_failed:,} fail, "
        f"{count(side.errors, 'error')}{ungraded} of {side.samples:,}"
    )


def p50(meter: Meter) -> str:
    return milliseconds(meter.latency_ms.p50 if meter.latency_ms else None)


def p95(meter: Meter) -> str:
    return milliseconds(meter.latency_ms.p95 if meter.latency_ms else None)


def timings(times: Percentiles | None) -> str:
    return f"{milliseconds(times.p50)}, {milliseconds(times.p95)}" if times else ""


def before_and_after(show: Callable[[Meter], str], baseline: Meter, candidate: Meter) -> str:
    """Empty when neither is known."""
    old, new = show(baseline) or UNKNOWN, show(candidate) or UNKNOWN
    return "" if old == new == UNKNOWN else f"{old} → {new}"


def traffic_weighted(comparison: Comparison) -> str:
    if (weighted := comparison.weighted) is None:
        return ""
    text = f"{percent(weighted.baseline_pass_rate, 1)} → {percent(weighted.candidate_pass_rate, 1)}"
    old, new = weighted.baseline_cost_per_case, weighted.candidate_cost_per_case
    return f"{text}, {dollars(old)} → {dollars(new)} per case" if old or new else text
