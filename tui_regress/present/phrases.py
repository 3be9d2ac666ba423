"""Pieces that several of a verdict's sentences share."""

from tui_regress.compare.judge_evidence import CorrectedDifference, JudgeStanding, NextStep
from tui_regress.compare.result import Budget, ClassTest, Comparison, Difference, MoreCases
from tui_regress.present.remedies import Remedies
from tui_regress.text.numbers import (
    count,
    dollars,
    first_few,
    milliseconds,
    percent,
    point_range,
    points,
    signed,
)

MOST_NAMED = 3


def size(share: float) -> str:
    """A gate's setting in points, with no more digits than it was given."""
    return f"{share * 100:.4g} pt"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def changes(part: Difference) -> str:
    return f"{part.lost:,} lost, {part.gained:,} gained"


def drop_open(drop: float, tolerance: float, whose: str = "the") -> str:
    allowed = f"{whose} tolerance is {size(tolerance)}"
    return f"a drop of {drop * 100:.1f} pt is not ruled out, and {allowed}"


def classes_named(names: list[str]) -> str:
    listed = first_few(names, MOST_NAMED, lambda name: f"'{name}'")
    return f"class{'es' if len(names) > 1 else ''} {listed}"


def span(low: int | None, high: int | None) -> str:
    if low is None or low == high:
        return "" if low is None else f"{low:,}"
    return f"{low:,} or more" if high is None else f"{low:,} to {high:,}"


def cases_to_settle(more: MoreCases | None) -> str:
    if more is None or more.even_chance is None:
        return "no likely number of cases would settle it at this tolerance"
    if more.four_in_five is None:
        return f"{more.even_chance:,} more cases would have an even chance of settling it"
    return f"it would probably take {span(more.even_chance, more.four_in_five)} more cases"


def is_settled_by_trial(comparison: Comparison) -> bool:
    return bool(comparison.linked) and any(one.route == "trial" for one in comparison.rounds)


def linked_name(comparison: Comparison) -> str:
    kind = "trial" if is_settled_by_trial(comparison) else "suite's run"
    return f"{kind} {comparison.linked.run}" if comparison.linked else kind


def against_threshold(part: ClassTest, rate: float) -> str:
    needed, passed = part.threshold or 0.0, f"{rate * part.cases:,.1f}".removesuffix(".0")
    digits = 0 if percent(rate) != percent(needed) else 2
    reached = f"{percent(rate, digits)} ({passed} of {part.cases:,})"
    return f"{reached} against {needed * 100:.4g}%"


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


def corrected_change(corrected: CorrectedDifference, *, pairwise: bool = False) -> str:
    what = "wins less losses come to" if pairwise else "the pass rate changed by"
    return (
        f"corrected by {count(corrected.labelled, 'labelled case')}, {what} "
        f"{points(corrected.estimate)} ({point_range(*corrected.interval)})"
    )


def way_on(step: NextStep, remedies: Remedies, run: str = "RUN") -> str:
    return {
        "label": f"{remedies.label} collects them",
        "calibrate": f"{remedies.calibrate} measures it",
        "label-other-answers": (
            f"{remedies.label} goes on until the labels rule out the drop by themselves, "
            "or you can label a run of this suite whose answers are more mixed"
        ),
    }[step].format(run=run)


def judge_standing(judge: JudgeStanding, comparison: Comparison, remedies: Remedies) -> str:
    peers = comparison.judge.judges if comparison.judge else []
    alone = judge.check and sum(peer.check == judge.check for peer in peers) == 1
    who = f"the judge for the check '{judge.check}'" if alone else f"the judge for {judge.name}"
    bar = comparison.gate.min_kappa
    if judge.state == "measured" and judge.kappa is not None:
        kappa = signed(judge.kappa, 2).removeprefix("+")
        figures = f"kappa {kappa}, where {bar:g} is needed"
        labels = count(judge.labels, "label")
        if judge.trusted(bar):
            return f"{who} is trusted: it agrees well with {labels} of yours ({figures})"
        return (
            f"{who} is not trusted: it agrees too little with {labels} of yours ({figures}), "
            "so its grades are shown but decide nothing"
        )
    state = f"{who} has not been measured against your labels"
    if judge.state == "stale":
        state = f"the measurement of {who} is stale"
    elif judge.next_step == "label-other-answers":
        state = f"{who} is only partly measured"
    then = f"; {way_on(judge.next_step, remedies, comparison.run)}" if judge.next_step else ""
    return f"{state}{judge.detail and ': '}{judge.detail}{then}"
