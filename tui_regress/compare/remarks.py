"""A comparison in plain words."""

import re
from collections.abc import Iterator

from tui_regress.compare.judge_evidence import CorrectedDifference
from tui_regress.compare.result import (
    Budget,
    Circumstances,
    ClassTest,
    Figures,
    SideResult,
    Verdict,
)
from tui_regress.suite.schema import Gate
from tui_regress.text.numbers import (
    count,
    dollars,
    first_few,
    milliseconds,
    percent,
    point_range,
    points,
)

MOST_NAMED = 3
FEWEST_BLIND_CASES = 5
# Here the ID names an app, a file or a deployment, so the reply's model is bound to differ.
_INDIRECT_PROVIDERS = {"recorded", "imported", "http", "python", "azure"}
_SNAPSHOT = re.compile(r"[-@](20\d\d-?\d\d-?\d\d|\d{3,4})\b")
_VERSION_SUFFIX = re.compile(rf"(?:{_SNAPSHOT.pattern})?(?:[-:]latest|-v\d:\d)?$")


def size(share: float) -> str:
    """A gate's setting in points, with no more digits than it was given."""
    return f"{share * 100:.4g} pt"


def _some(names: list[str]) -> str:
    return first_few(names, MOST_NAMED)


def headline(verdict: Verdict, figures: Figures) -> str:
    old, new = figures.baseline.name, figures.candidate.name
    return {
        "incomplete": f"No verdict yet on moving from {old} to {new}.",
        "no-go": f"Do not move from {old} to {new}.",
        "inconclusive": f"This run cannot tell whether it is safe to move from {old} to {new}.",
        "go-with-conditions": f"You can move from {old} to {new} once the conditions are met.",
        "go": f"You can move from {old} to {new}.",
    }[verdict]


def retry_hint(given: Circumstances) -> str:
    if given.imported:
        return "; obtain those results again"
    return f"; `tui-regress resume {given.run} --errors` retries them"


def against_threshold(part: ClassTest, passed: int) -> str:
    rate, needed = passed / part.cases, part.threshold or 0.0
    digits = 0 if percent(rate) != percent(needed) else 2
    reached = f"{percent(rate, digits)} ({passed:,} of {part.cases:,})"
    return f"{reached}, where {needed * 100:.4g}% is needed"


def budget_figures(budget: Budget) -> str:
    show = milliseconds if budget.name == "p95_latency" else dollars
    return f"{show(budget.baseline)} → {show(budget.candidate)}"


def ratio(budget: Budget) -> str:
    if budget.ratio is None:
        return ""
    spread = " ({:.2f} to {:.2f})".format(*budget.interval) if budget.interval else ""
    return f"×{budget.ratio:.2f}{spread}"


def over_budget(budget: Budget) -> str:
    measured = ", ".join(filter(None, [budget_figures(budget), ratio(budget)]))
    limit = 1 + (budget.allowed_increase or 0.0)
    return f"{budget.label} is over budget: {measured}, where ×{limit:.2f} is allowed"


def unmeasured_budget(budget: Budget) -> str:
    why = {
        "cost_per_case": "a price or a token count is unknown",
        "cost_per_success": "a cost is unknown, or too few cases passed",
        "p95_latency": "too few calls were timed afresh",
    }[budget.name]
    return f"the budget for {budget.label} cannot be measured: {why}"


def corrected_change(corrected: CorrectedDifference) -> str:
    return (
        f"corrected by {count(corrected.labelled, 'labelled case')}, the pass rate changed by "
        f"{points(corrected.estimate)} ({point_range(*corrected.interval)})"
    )


def stopped_early(figures: Figures) -> str:
    overall = figures.overall
    return (
        f"stopped early, after {overall.cases:,} of {count(figures.total_cases, 'case')}: "
        f"the candidate is clearly worse, with {overall.lost:,} lost and {overall.gained:,} gained"
    )


def not_ruled_out(drop: float, gate: Gate) -> str:
    return (
        f"a drop of {drop * 100:.1f} pt is not ruled out, "
        f"and the tolerance is {size(gate.tolerance)}"
    )


def to_settle(more_cases: int | None) -> str:
    if more_cases is None:
        return "no likely number of cases would settle it at this tolerance"
    rounded = int(float(f"{more_cases:.2g}"))
    return f"about {count(rounded, 'more case')} would settle it, if they changed at the same rate"


def why_go(figures: Figures, given: Circumstances) -> list[str]:
    reasons = [f"a drop of {size(given.gate.tolerance)} is ruled out, and no class regressed"]
    if given.reviewed.lost:
        reasons.append(f"every lost case is explained ({given.reviewed.lost:,})")
    if any(budget.status == "within" for budget in figures.budgets):
        reasons.append("no budget is broken")
    return reasons


def _sides(figures: Figures) -> list[tuple[str, SideResult]]:
    return [("baseline", figures.baseline), ("candidate", figures.candidate)]


def _class_findings(figures: Figures) -> Iterator[str]:
    classes = figures.classes
    if (figures.overall.delta or 0) > 0 and any(c.result == "regression" for c in classes):
        yield f"the average hides it: overall the pass rate moved {points(figures.overall.delta)}"
    low = [part for part in classes if part.baseline_below_threshold]
    for part in low[:MOST_NAMED]:
        rate = against_threshold(part, part.baseline_passed)
        yield f"the baseline itself is below the threshold of {part.name}: {rate}"
    if rest := [part.name for part in low[MOST_NAMED:]]:
        yield f"the baseline is also below the threshold of {_some(rest)}"
    flaking = [
        part.name
        for part in classes
        if part.result != "regression"
        and part.samples_delta < 0
        and part.sign_flip_p is not None
        and part.sign_flip_p < figures.class_alpha
    ]
    if flaking:
        yield f"clearly fewer samples pass in {_some(flaking)}, which max_drop lets through"
    if better := [part.name for part in classes if part.result == "improvement"]:
        yield f"{_some(better)} improved"


def _side_findings(role: str, side: SideResult) -> Iterator[str]:
    if side.truncated:
        yield f"{side.truncated:,} of the {role}'s answers hit the token limit"
    troubles = [
        count(number, *noun)
        for number, *noun in [
            (side.rate_limits, "rate limit (429)", "rate limits (429)"),
            (side.timeouts, "timeout", "timeouts"),
            (side.retries, "retry", "retries"),
        ]
        if number
    ]
    if troubles:
        yield f"the {role} had {', '.join(troubles)}"
    if side.cached:
        yield (
            f"{side.cached:,} of the {role}'s answers came from the cache; "
            f"{count(side.fresh_timings, 'timing is', 'timings are')} fresh"
        )


def findings(figures: Figures, given: Circumstances) -> Iterator[str]:
    if given.stopped_early and figures.missing_calls:
        yield "the run stopped once it looked bad, so its figures may overstate the drop"
    yield from _class_findings(figures)
    if noise := figures.noise:
        yield (
            f"against itself the baseline lost {noise.lost:,} and gained {noise.gained:,}; "
            f"{noise.lost_anyway:,} of the candidate's {figures.overall.lost:,} lost flip anyway"
        )
    if figures.pairwise and figures.pairwise.ungraded:
        yield f"the pairwise judge left {count(figures.pairwise.ungraded, 'case')} ungraded"
    if figures.flaky:
        yield f"{count(len(figures.flaky), 'case is', 'cases are')} flaky: only some samples pass"
    for budget in figures.budgets:
        if budget.status == "within" and (budget.ratio or 0) > 1 + (budget.allowed_increase or 0):
            yield f"{budget.label} may be over budget, at {ratio(budget)}, but that is not shown"
    corrected = given.judge and given.judge.corrected
    if corrected and corrected.estimate >= -given.gate.tolerance:
        yield corrected_change(corrected)
    for role, side in _sides(figures):
        yield from _side_findings(role, side)


def _same_model(asked: str, answered: str) -> bool:
    """An alias may answer as its dated snapshot, and a platform may add or drop a prefix."""
    names = [name.lower().removesuffix(".gguf") for name in (asked, answered)]
    shorter, longer = sorted((_VERSION_SUFFIX.sub("", name) for name in names), key=len)
    snapshots = {found[1].replace("-", "") for found in map(_SNAPSHOT.search, names) if found}
    return len(snapshots) < 2 and longer.endswith(shorter)


def _model_notice(role: str, side: SideResult) -> Iterator[str]:
    provider, _, asked = side.model.partition(":")
    if len(side.answered_by) > 1:
        models = _some([f"{model} ({calls:,})" for model, calls in side.answered_by.items()])
        yield f"The {role}'s answers came from more than one model: {models}."
    elif side.answered_by and asked and provider not in _INDIRECT_PROVIDERS:
        (answered,) = side.answered_by
        if not _same_model(asked, answered):
            yield f"The {role} was sent to {asked}, but {answered} answered."


def _blind_spots(figures: Figures) -> Iterator[str]:
    """A case that the baseline fails cannot be lost, so a broken check looks like no change."""
    if figures.missing_calls or figures.pairwise or not figures.overall.cases:
        return
    blind = [
        part
        for part in figures.classes
        if part.cases and not (part.baseline_passed or part.candidate_passed)
    ]
    blind_cases = sum(part.cases for part in blind)
    if blind_cases == figures.overall.cases:
        yield "No case passes on either side, so no loss could show. Read the answers and checks."
    elif names := [part.name for part in blind if part.cases >= FEWEST_BLIND_CASES]:
        yield f"In {_some(names)}, no case passes on either side, so no loss could show there."


def notices(figures: Figures, given: Circumstances) -> Iterator[str]:
    yield from _blind_spots(figures)
    if given.edits:
        yield f"Edited after the run: {'; '.join(given.edits)}."
    if given.exploratory:
        yield f"Exploratory: {given.exploratory}."
    if given.price_date:
        yield f"Costs are at the prices of {given.price_date}."
    for role, side in _sides(figures):
        yield from _model_notice(role, side)
        if change := side.price_change:
            yield (
                f"The {role}'s price changes on {change.on}: this run would cost "
                f"{dollars(change.cost_usd)}, not {dollars(side.cost_usd)}. "
                "Budgets use the later price."
            )
    yield from given.run_notices
    yield from given.judge.warnings if given.judge else []
