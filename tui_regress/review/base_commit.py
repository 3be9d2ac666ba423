"""The verdict of a `--baseline-ref` run whose change also edits the gate, cases or checks."""

from dataclasses import replace

from tui_regress.compare.reasons import Reason
from tui_regress.compare.result import VERDICTS, Circumstances, Comparison
from tui_regress.compare.verdict import decide
from tui_regress.review.snapshot import Snapshot


def held_to_the_base(snapshot: Snapshot, given: Circumstances) -> Comparison:
    """The worse verdict of the two gates holds, and edits that could hide a block leave none.

    A change that sends the models nothing new can break nothing, so it may edit the suite freely.
    """
    own = decide(snapshot.figures, given)
    if given.base is None:
        return own
    gate = given.base.gate or given.gate
    if given.rounds:  # More samples take the mean, whatever the gate said.
        gate = gate.with_measure(given.gate.measure)
    judges = given.judge.judges if given.judge else []
    untrusted = frozenset(one.fingerprint for one in judges if one.untrusted(gate.min_kappa))
    then = replace(given, gate=gate, trusted_figures=None)
    verdict = own.verdict
    if given.base.gate:
        trusted = snapshot.figures_under(gate, untrusted) if untrusted else None
        shown = snapshot.figures_under(gate)
        verdict = decide(shown, replace(then, trusted_figures=trusted)).verdict
        own = replace(own, verdict_under_base_gate=verdict)
    if given.identical_sides or own.verdict in ("no-go", "incomplete"):
        return own
    reason = Reason("base-gate")
    if verdict not in ("no-go", "incomplete"):
        worst = snapshot.worst_that_edits_hide(gate, untrusted)
        if worst and decide(worst, then).verdict == "no-go":
            verdict, reason = "incomplete", Reason("edits-could-hide")
    if VERDICTS.index(verdict) >= VERDICTS.index(own.verdict):
        return own
    return replace(own, verdict=verdict, reasons=[reason], conditions=[reason, *own.conditions])
