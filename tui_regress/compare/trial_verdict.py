"""A trial's verdict: what its rule says, and what stands in the way of going on."""

from tui_regress.compare.reasons import Reason, ReasonKind
from tui_regress.compare.result import Circumstances, Figures, Verdict
from tui_regress.compare.trial import Standing
from tui_regress.stats.proportions import mcnemar

FEWEST_FOR_A_BUDGET = 30
_BEYOND_CHANCE = 1e-4


def _about(kind: ReasonKind) -> Reason:
    return Reason(kind, "reviews")


def trial_conditions(figures: Figures, standing: Standing, given: Circumstances) -> list[Reason]:
    untested = standing.untested > given.gate.max_error_rate * (standing.untested + standing.read)
    found = standing.worse_classes + ([_about("requests-left-out")] if untested else [])
    if standing.unanswered > given.gate.max_error_rate * (standing.unanswered + standing.cases):
        found.append(_about("unanswered"))
    if standing.one_answer and standing.fields:
        found.append(_about("one-answer"))
    # A and B are in random order, so reviews that lean to one were not made by reading.
    if mcnemar(*standing.picks) < _BEYOND_CHANCE:
        found.append(_about("one-letter"))
    unscored = given.gate.scores and not figures.passes_known
    return found + ([_about("score-missing")] if unscored else [])


def _blocks(figures: Figures, standing: Standing, given: Circumstances) -> list[Reason]:
    gate, found = given.gate, list(standing.blocks)
    if gate.over_budget == "block" and (standing.answered >= FEWEST_FOR_A_BUDGET or standing.whole):
        broken = (budget for budget in figures.budgets if budget.status == "broken")
        found += [Reason("over-budget", subject=budget.name) for budget in broken]
    return found + [
        Reason("corrected-fell", basis)
        for basis, corrected in given.corrections.items()
        if corrected.interval[1] < -gate.max_drop
    ]


def _too_many_faults(figures: Figures, given: Circumstances) -> list[Reason]:
    allowed = given.gate.max_error_rate
    found = []
    for role, side in figures.sides.items():
        if side.errors > allowed * side.samples:
            found.append(Reason("too-many-errors", subject=role))
        if side.ungraded > allowed * side.samples:
            found.append(Reason("too-many-ungraded", subject=role))
    return found


def _way_on(standing: Standing, given: Circumstances) -> list[Reason]:
    found = [_about("unknown-cases")] if standing.unknown else []
    if standing.waiting:
        return [_about("reviews-waiting"), *found]
    if standing.used_up:
        return [*found, _about("log-used-up")]
    return found if given.stop_reason or given.running else [*found, _about("call-further")]


def trial_verdict(
    figures: Figures, given: Circumstances, conditions: list[Reason]
) -> tuple[Verdict, list[Reason]]:
    """A verdict that the cases so far give stands, however the calls came to an end."""
    standing, stop = figures.trial, given.stop_reason
    assert standing
    faults = _too_many_faults(figures, given)
    if standing.failed > given.gate.max_error_rate * standing.answered and not faults:
        faults = [_about("unknown-cases")] if standing.unknown else []
    if blocks := _blocks(figures, standing, given):
        return "no-go", blocks + faults
    if not standing.open_questions and not faults:
        if conditions:
            return "go-with-conditions", [_about("drop-ruled-out"), *conditions]
        explained = [Reason("all-explained")] if given.reviewed.lost else []
        return "go", [_about("drop-ruled-out"), *explained]
    stuck = {reason.kind for reason in standing.open_questions} & {"nothing-passes", "unanswered"}
    way_on = [] if stuck and not standing.waiting else _way_on(standing, given)
    if stop and not given.imported:
        again = Reason("needs-new-run" if stop.kind == "rejected" else "needs-resume")
        return "incomplete", [_about("calls-missing"), again, *faults, *way_on]
    if given.running and not given.imported:
        return "incomplete", [_about("still-running"), *faults, *way_on]
    if faults or not standing.answered:
        waiting = [_about("reviews-waiting")] if standing.waiting else []
        return "incomplete", [*(faults or [Reason("no-pairs")]), *waiting]
    return "inconclusive", [*standing.open_questions, *way_on]
