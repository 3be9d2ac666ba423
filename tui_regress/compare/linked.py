"""The one verdict of a run and the trial that settles it.

A suite is not traffic, so the two are never pooled: the trial alone rules out the drop. Whatever
blocks the run still blocks, and its budgets and lost cases are still conditions. A trial has
no scores, so a gated one that the run leaves open stays open.
"""

import math
from collections.abc import Iterable
from dataclasses import replace

from tui_regress.compare.reasons import Reason
from tui_regress.compare.result import GOING_AHEAD, Comparison, Verdict
from tui_regress.compare.score_verdict import SCORE_IS_OPEN

_STILL_HOLD = ("unexplained", "must-fix", "over-budget", "budget-unmeasured", "judge-in-doubt")


def _is_looser(trial: Comparison, suite_run: Comparison) -> bool:
    """A regrade of either may leave the trial answering an easier question than the run asks."""
    held, wanted = trial.gate, suite_run.gate
    pairs = [(held.tolerance, wanted.tolerance), (held.alpha, wanted.alpha)]
    for name in suite_run.open_classes:
        own = held.tolerance_for(name)
        pairs.append((math.inf if own is None else own, wanted.tolerance_for(name) or 0.0))
    return suite_run.verdict == "inconclusive" and any(had > asked for had, asked in pairs)


def _verdict_of_both(own: Comparison, suite_run: Comparison, trial: Comparison) -> Comparison:
    def of(whose: Comparison, reasons: Iterable[Reason]) -> list[Reason]:
        return [replace(reason, linked=whose is not own) for reason in reasons]

    held = of(suite_run, (one for one in suite_run.conditions if one.kind in _STILL_HOLD))
    conditions = of(trial, trial.conditions) + held
    open_scores = of(suite_run, (one for one in suite_run.reasons if one.kind in SCORE_IS_OPEN))
    verdict: Verdict = trial.verdict
    reasons = of(trial, trial.reasons)
    if suite_run.verdict in ("no-go", "incomplete") and verdict != "no-go":
        verdict, reasons = suite_run.verdict, of(suite_run, suite_run.reasons)
    elif verdict == "incomplete" and own is suite_run:
        verdict = "inconclusive"
    elif verdict in GOING_AHEAD and _is_looser(trial, suite_run):
        verdict, reasons = "inconclusive", [Reason("trial-gate-looser", subject=trial.run)]
    elif verdict in GOING_AHEAD and open_scores:
        verdict, reasons = "inconclusive", open_scores
    elif verdict in GOING_AHEAD and conditions:
        ruled_out = [] if own is trial else of(trial, [Reason("drop-ruled-out")])
        verdict, reasons = "go-with-conditions", conditions + ruled_out
    return replace(
        own,
        verdict=verdict,
        reasons=reasons,
        conditions=conditions,
        drop_not_ruled_out=trial.drop_not_ruled_out,
        linked=trial if own is suite_run else suite_run,
    )


def settled_by(suite_run: Comparison, trial: Comparison) -> Comparison:
    return _verdict_of_both(suite_run, suite_run, trial)


def settling(trial: Comparison, suite_run: Comparison) -> Comparison:
    return _verdict_of_both(trial, suite_run, trial)


def without_its_link(own: Comparison, other_run: str) -> Comparison:
    """The other run's file is not here, and what it holds could only make the verdict worse."""
    missing = Reason("link-missing", subject=other_run)
    if own.verdict in ("no-go", "incomplete"):
        return own
    if own.verdict == "inconclusive":
        others = [reason for reason in own.reasons if reason.kind != "cases-to-settle"]
        return replace(own, reasons=[*others, missing])
    conditions = [missing, *own.conditions]
    return replace(own, verdict="go-with-conditions", reasons=conditions, conditions=conditions)
