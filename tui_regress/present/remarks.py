"""A verdict in plain words."""

from dataclasses import dataclass, replace
from typing import assert_never

from tui_regress.compare.reasons import Reason
from tui_regress.compare.result import BudgetName, ClassTest, Comparison, Difference
from tui_regress.compare.trial import UNNAMED_BASELINE
from tui_regress.present import scores, trial
from tui_regress.present.findings import findings, notices
from tui_regress.present.fixes import attempt_in, tally
from tui_regress.present.phrases import (
    against_threshold,
    cases_to_settle,
    changes,
    classes_named,
    corrected_change,
    drop_open,
    judge_standing,
    linked_name,
    over_budget,
    sentence,
    size,
)
from tui_regress.present.remedies import COMMANDS, Remedies, diverged_remedy
from tui_regress.records import DEFAULT_CLASS
from tui_regress.text.numbers import count, p_value, percent

MOST_CLASSES_NAMED = 8
_ABOUT_A_CLASS = ("class-regressed", "below-threshold", "class-drop-open", "class-unmeasured")
_WHY_UNMEASURED: dict[BudgetName, str] = {
    "cost_per_case": "a price or a token count is unknown",
    "cost_per_success": "a cost is unknown, or too few cases passed",
    "p95_latency": "too few calls were timed afresh",
}


@dataclass(frozen=True)
class Words:
    """Names and providers' messages are in these, so they need sanitising before display."""

    headline: str
    reasons: list[str]
    """Never empty."""
    conditions: list[str]
    also_open: list[str]
    """The conditions that neither the reasons nor the notices give already."""
    findings: list[str]
    """Worth knowing, though they decided nothing."""
    notices: list[str]
    """What every report and decision must show: exploratory, edits, a changing model."""
    judges: list[str]
    """Each judge's standing. It is among the notices too, unless it is a reason."""


def words(
    comparison: Comparison, remedies: Remedies = COMMANDS, *, with_corrections: bool = True
) -> Words:
    """`with_corrections` puts the judge-corrected differences among the findings."""
    say, evidence = _Sentences(comparison, remedies), comparison.judge
    reasons, conditions = comparison.reasons, comparison.conditions
    standings = {
        Reason("judge-in-doubt", subject=judge.key): sentence(
            judge_standing(judge, comparison, remedies)
        )
        for judge in (evidence.judges if evidence else [])
    }
    trusted = [
        standings[Reason("judge-in-doubt", subject=judge.key)]
        for judge in (evidence.judges if evidence else [])
        if judge.trusted(comparison.gate.min_kappa)
    ]
    in_doubt = [text for r, text in standings.items() if r not in reasons and text not in trusted]
    told = {
        r.basis for r in reasons + conditions if r.kind in ("corrected-fell", "corrected-drop-open")
    }
    corrections = [
        corrected_change(corrected, pairwise=basis == "pairwise")
        for basis, corrected in comparison.corrections.items()
        if basis not in told
    ]
    return Words(
        headline=_headline(comparison),
        reasons=say.each(reasons),
        conditions=say.each(conditions),
        also_open=say.each([r for r in conditions if r not in reasons and r not in standings]),
        findings=[
            *trial.trial_findings(comparison),
            *findings(comparison),
            *(corrections if with_corrections else []),
        ],
        notices=[
            *in_doubt,
            *trial.trial_notices(comparison, remedies),
            *notices(comparison, remedies),
            *trusted,  # Good news comes last, since a short screen shows only the first few.
        ],
        judges=list(standings.values()),
    )


def _headline(comparison: Comparison) -> str:
    if attempt := attempt_in(comparison):
        return f"{tally(attempt)}."
    old, new = comparison.baseline, comparison.candidate
    move = f"from {old.name} to {new.name}"
    if comparison.trial and comparison.trial.baseline_is_logged and old.name == UNNAMED_BASELINE:
        move = f"from the model that wrote the log to {new.name}"
    elif old.name == new.name:
        move = f"from the baseline to the candidate (both are named {old.name})"
    unanswered = Reason("unanswered", "reviews") in comparison.reasons
    early = comparison.trial and not (comparison.trial.whole or unanswered)
    if comparison.verdict == "inconclusive" and early:
        return f"It is too early to tell whether it is safe to move {move}."
    return {
        "incomplete": f"No verdict yet on moving {move}.",
        "no-go": f"Do not move {move}.",
        "inconclusive": f"This run cannot tell whether it is safe to move {move}.",
        "go-with-conditions": f"You can move {move} once the conditions are met.",
        "go": f"You can move {move}.",
    }[comparison.verdict]


def _fall(part: Difference) -> str:
    rates = part.baseline_rate or 0.0, part.candidate_rate or 0.0
    digits = 0 if rates[0] - rates[1] >= 0.05 else 1
    before, after = (percent(rate, digits) for rate in rates)
    return f"fell from {before} to {after} on {count(part.cases, 'case')}: {changes(part)}"


def _preference(part: Difference, where: str) -> str:
    judged = count(part.cases, "case")
    return f"the pairwise judge prefers the baseline {where}, on {judged}: {changes(part)}"


class _Sentences:
    def __init__(self, comparison: Comparison, remedies: Remedies):
        self._comparison, self._remedies = comparison, remedies
        self._gate, self._figures = comparison.gate, comparison.deciding

    def each(self, reasons: list[Reason]) -> list[str]:
        of_classes = [r for r in reasons if r.kind in _ABOUT_A_CLASS]
        more = "regressions and missed thresholds"
        if self._comparison.verdict == "inconclusive":
            more = "classes whose drop is not ruled out"
        folded = of_classes[MOST_CLASSES_NAMED:] if of_classes[MOST_CLASSES_NAMED + 1 :] else []
        left_out = set(folded[1:])
        return [
            f"{len(folded):,} more {more} are in the class table"
            if reason in folded[:1]
            else self._clause(reason)
            for reason in reasons
            if reason not in left_out
        ]

    def _scope(self, reason: Reason) -> str:
        """Which comparison a figure belongs to, where there is more than one."""
        comparison, scopes = self._comparison, []
        if self._is_untrusted(reason):
            scopes.append("without the untrusted judge")
        elif reason.basis != "pairwise" and comparison.pairwise:
            scopes.append("by the checks")
        if reason.basis == "errors-set-aside":
            scopes.append("with errors set aside")
        elif Reason("only-errors-block") in comparison.reasons:
            scopes.append("with errors counted as failures")
        return "".join(f"{scope}, " for scope in scopes)

    def _do(self, remedy: str) -> str:
        return remedy.format(run=self._comparison.run)

    def _retry(self, diverged: int = 0, among: int = 0) -> str:
        """A sample that diverged would only do so again, so a retry is for the others."""
        if self._comparison.imported:
            return "obtain those results again"
        retry = f"{self._do(self._remedies.retry_errors)} retries"
        if not diverged:
            return f"{retry} them"
        others = f"; {retry} the other {among - diverged:,}" if among > diverged else ""
        return f"{diverged_remedy(diverged)}{others}"

    def _resume(self) -> str:
        stop, remedies = self._comparison.stop_reason, self._remedies
        kind = stop.kind if stop else ""
        remedy = {"spend-cap": remedies.raise_cap, "outage": remedies.retry_errors}
        goal = "goes on with it" if self._comparison.trial else "finishes the run"
        wait = {
            "rate-limit": "once the rate limit has passed, ",
            "quota": "once there is quota again, ",
            "no-access": "once the key has access, ",
            "unreachable": "once it can be reached, ",
            "outage": "once it can be reached, ",
        }
        return f"{wait.get(kind, '')}{self._do(remedy.get(kind, remedies.resume))} {goal}"

    def _class(self, reason: Reason) -> ClassTest:
        classes = self._figures.readings[reason.basis].classes
        return next(part for part in classes if part.name == reason.subject)

    def _regression(self, reason: Reason) -> str:
        part = self._class(reason)
        unclassed = part.name == DEFAULT_CLASS and len(self._figures.classes) == 1
        named = classes_named([part.name])
        if reason.basis == "pairwise":
            return _preference(part, "overall" if unclassed else f"in {named}")
        if part.p < self._figures.class_alpha and (part.delta or 0) < 0:
            return f"{'the pass rate' if unclassed else named} {_fall(part)}"
        return (
            f"{count(-part.samples_delta, 'fewer sample')} passed "
            f"{'overall' if unclassed else f'in {named}'}, on {count(part.cases, 'case')}, "
            f"which is more than chance explains (p {p_value(part.sign_flip_p)})"
        )

    def _corrected(self, reason: Reason) -> str:
        corrected = self._comparison.corrections[reason.basis]
        change = corrected_change(corrected, pairwise=reason.basis == "pairwise")
        return f"the judge is not trusted; {change}" if self._is_untrusted(reason) else change

    def _is_untrusted(self, reason: Reason) -> bool:
        pairwise = reason.basis == "pairwise"
        return any(judge.pairwise == pairwise for judge in self._comparison.untrusted_judges)

    def _clause(self, reason: Reason) -> str:
        if reason.linked and (other := self._comparison.linked):
            clause = _Sentences(other, self._remedies)._clause(replace(reason, linked=False))
            return f"in the {linked_name(self._comparison)}, {clause}"
        if reason.basis == "reviews":
            return trial.clause(reason, self._comparison, self._remedies)
        comparison, figures, gate = self._comparison, self._figures, self._gate
        overall, reviewed = figures.readings.get(reason.basis, figures).overall, comparison.reviewed
        scope, role = self._scope(reason), reason.subject
        finished = f"{overall.cases:,} of {count(figures.total_cases, 'case')}"
        allowed = f"over the {percent(gate.max_error_rate, 1)} allowed"
        open_drop = drop_open(comparison.drop_not_ruled_out, gate.tolerance)
        match reason.kind:
            case "still-running":
                return f"the run is still going: {finished} are finished"
            case "calls-missing":
                stop = comparison.stop_reason
                why = stop.detail.rstrip(".") if stop else "the run was interrupted"
                missing = count(figures.missing_calls, "call")
                return f"{why}; {finished} are finished, with {missing} missing"
            case "pairs-unseen":
                return "the pairwise judge has not seen every pair"
            case "no-pairs":
                return "no case has answers from both sides"
            case "needs-resume":
                return self._resume()
            case "needs-new-run":
                return "correct that model's settings, and start a new run"
            case "too-many-errors":
                side = comparison.sides[role]
                share = f"{side.errors:,} of the {role}'s {count(side.samples, 'call')}"
                return f"{share} ended in errors, {allowed}; {self._retry()}"
            case "too-many-ungraded":
                side = comparison.sides[role]
                share = f"{side.ungraded:,} of the {role}'s {count(side.samples, 'answer')}"
                verb = "is" if side.ungraded == 1 else "are"
                remedy = self._retry(side.diverged, side.ungraded)
                return f"{share} {verb} ungraded, {allowed}; {remedy}"
            case "pairs-ungraded":
                pairs = comparison.pairwise
                assert pairs
                judged = count(pairs.ungraded + pairs.overall.cases, "pair")
                return f"{pairs.ungraded:,} of {judged} are ungraded, {allowed}; {self._retry()}"
            case "only-errors-block":
                unsound = sum(side.errors + side.ungraded for side in figures.sides.values())
                samples = count(unsound, "errored or ungraded sample")
                remedy = self._retry(sum(side.diverged for side in figures.sides.values()), unsound)
                return f"it would be no-go, but only because of {samples}; {remedy}"
            case "only-limits-block":
                limited = comparison.candidate.limit_errors
                return (
                    f"{limited:,} of the candidate's calls met a rate limit or a spent quota, "
                    f"which says nothing about the model; {self._retry()}"
                )
            case "trial-gate-looser":
                return (
                    f"the trial {reason.subject} was held to a looser gate than the suite's run "
                    "now has; regrade that trial too"
                )
            case "stopped-by-untrusted-judge":
                return f"the run stopped early, after {finished}, on an untrusted judge's grades"
            case "stopped-early":
                worse = f"the candidate is clearly worse, with {changes(overall)}"
                return f"the run stopped early, after {finished}: {scope}{worse}"
            case "class-regressed":
                return scope + self._regression(reason)
            case "below-threshold":
                part = self._class(reason)
                rate = against_threshold(part, part.candidate_rate or 0.0)
                return f"{scope}{classes_named([part.name])} is below its threshold: {rate}"
            case "overall-fell" if reason.basis == "pairwise":
                return scope + _preference(overall, "overall")
            case "overall-fell":
                return f"{scope}the overall pass rate {_fall(overall)}"
            case "corrected-fell":
                return self._corrected(reason)
            case "nothing-passes":
                some = overall.baseline_rate or overall.candidate_rate
                return (
                    f"{'almost ' if some else ''}no case passes on either side, so a drop could "
                    "not show; read some answers, since the checks or the prompt may be wrong"
                )
            case "drop-open" if reason.basis == "pairwise":
                return f"{scope or 'by the pairwise judge, '}{open_drop}"
            case "drop-open":
                return scope + open_drop
            case "corrected-drop-open":
                more = f"{self._do(self._remedies.label)} collects more labels"
                return f"{self._corrected(reason)}, so {open_drop}; {more}"
            case "no-correction":
                return (
                    "the judge is not trusted, and too few cases are labelled to correct for its "
                    f"mistakes; {self._do(self._remedies.label)} collects more labels, or you "
                    "can regrade with a better judge"
                )
            case "class-drop-open":
                part = self._class(reason)
                own = drop_open(-part.interval[0], part.tolerance or 0.0, "its own")
                named = classes_named([part.name])
                return f"{scope}in {named}, on {count(part.cases, 'case')}, {own}"
            case "class-unmeasured":
                why = "none of its cases has passed on either side"
                if comparison.untrusted_judges:
                    why = "the judge is not trusted, and labels correct only the whole run"
                return f"a drop in {classes_named([reason.subject])} cannot be ruled out: {why}"
            case "cases-to-settle" if comparison.imported:  # Neither side can be called again.
                return cases_to_settle(comparison.more_cases_range)
            case "cases-to-settle":
                way_on = f"{self._do(self._remedies.settle)} lists the ways to settle it"
                return f"{cases_to_settle(comparison.more_cases_range)}; {way_on}"
            case "unexplained":
                left = count(reviewed.lost - reviewed.explained, "lost case has", "lost cases have")
                return f"{left} no explanation yet"
            case "must-fix":
                return (
                    f"{count(reviewed.must_fix, 'lost case is', 'lost cases are')} marked must-fix"
                )
            case "over-budget" | "budget-unmeasured":
                budgets = figures.readings[reason.basis].budgets
                budget = next(budget for budget in budgets if budget.name == reason.subject)
                if reason.kind == "budget-unmeasured":
                    why = _WHY_UNMEASURED[budget.name]
                    return f"the budget for {budget.label} cannot be measured: {why}"
                aside = "with errors set aside, " if reason.basis == "errors-set-aside" else ""
                return aside + over_budget(budget)
            case "exploratory":
                return "the run is exploratory: confirm it on the whole suite"
            case "repeated-cases":
                once = figures.without_repeats
                assert once
                return (
                    f"with repeats counted once, {count(once.cases, 'case is', 'cases are')} "
                    f"too few to rule out a drop of {size(gate.tolerance)}; add different cases"
                )
            case "judge-in-doubt":
                assert comparison.judge
                judge = next(one for one in comparison.judge.judges if one.key == reason.subject)
                return judge_standing(judge, comparison, self._remedies)
            case "link-missing":
                return (
                    f"the verdict also rests on {reason.subject}, whose file is not here; "
                    "copy it into the same folder as this one"
                )
            case "drop-ruled-out":
                ruled_out = (
                    f"a drop of {size(gate.tolerance)} in the overall pass rate is ruled out"
                )
                return f"{ruled_out}, and no class regressed"
            case (
                "score-fell" | "score-class-fell" | "score-drop-open" | "score-missing"
                | "score-untrusted" | "score-holds" | "nothing-gated"
            ):  # fmt: skip
                return scores.reason_words(comparison, reason)
            case "all-explained":
                return f"every lost case is explained ({reviewed.lost:,} in all)"
            case "within-budgets":
                return "no budget is broken"
            case (
                "class-looks-worse" | "class-absent" | "too-few-cases" | "reviews-waiting"
                | "call-further" | "log-used-up" | "unknown-cases" | "requests-left-out"
                | "unanswered" | "one-answer" | "one-letter"
            ):  # fmt: skip
                return trial.clause(reason, comparison, self._remedies)
            case _:
                assert_never(reason.kind)
