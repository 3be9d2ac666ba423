"""What the verdict table can give as a reason. `present.remarks` has a sentence for each."""

from dataclasses import dataclass
from typing import Literal

Basis = Literal["checks", "errors-set-aside", "pairwise", "reviews"]
"""The outcomes to which the table is applied: as shown, without errors, by preference, or
by a trial's reviews. `present.trial` words the last."""

ReasonKind = Literal[
    # incomplete
    "still-running", "calls-missing", "pairs-unseen", "no-pairs", "needs-resume", "needs-new-run",
    "too-many-errors", "too-many-ungraded", "pairs-ungraded", "only-errors-block",
    "only-limits-block", "stopped-by-untrusted-judge",
    # no-go
    "stopped-early", "class-regressed", "below-threshold", "overall-fell", "corrected-fell",
    "score-fell", "score-class-fell",
    # inconclusive
    "nothing-passes", "drop-open", "corrected-drop-open", "no-correction", "class-drop-open",
    "class-unmeasured", "cases-to-settle", "trial-gate-looser",
    "score-drop-open", "score-missing", "score-untrusted", "nothing-gated",
    # go-with-conditions; a broken budget and a corrected fall can block too
    "unexplained", "must-fix", "over-budget", "budget-unmeasured", "exploratory",
    "repeated-cases", "judge-in-doubt", "link-missing",
    # of a trial alone
    "class-looks-worse", "class-absent", "too-few-cases", "reviews-waiting", "call-further",
    "log-used-up", "unknown-cases", "requests-left-out", "unanswered", "one-answer",
    "one-letter",
    # go
    "drop-ruled-out", "score-holds", "all-explained", "within-budgets",
]  # fmt: skip


@dataclass(frozen=True)
class Reason:
    """It points into the comparison, which holds the figures."""

    kind: ReasonKind
    basis: Basis = "checks"
    subject: str = ""
    """The class's, score's or budget's name, the judge's key, or the side's role."""
    linked: bool = False
    """It points into `Comparison.linked` instead."""
