"""Several candidates in order, and which of them to take."""

from collections.abc import Sequence

from tui_regress.compare.result import GOING_AHEAD, VERDICTS, Comparison
from tui_regress.present.phrases import size
from tui_regress.text.numbers import dollars, first_few
from tui_regress.text.safe import one_line


def _beats_the_baseline(one: Comparison) -> bool:
    return not one.untrusted_judges and one.overall.interval[0] > 0


def ranked(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """By verdict. Of those that may go ahead, one shown to be better leads, then the cheaper.

    Pass rates that differ by chance decide nothing, unless nothing else does.
    """
    unpriced = {
        (one.verdict, _beats_the_baseline(one))
        for one in comparisons
        if one.candidate.cost_per_case is None
    }

    def place(one: Comparison) -> tuple[float, ...]:
        goes = one.verdict in GOING_AHEAD
        priced = (one.verdict, _beats_the_baseline(one)) not in unpriced
        return (
            -VERDICTS.index(one.verdict),
            not (goes and _beats_the_baseline(one)),
            (one.candidate.cost_per_case or 0) if goes and priced else 0,
            one.drop_not_ruled_out,
        )

    return sorted(comparisons, key=place)


def _name(one: Comparison) -> str:
    return one_line(one.candidate.name, 60)


def _why_first(best: Comparison, rivals: list[Comparison]) -> str:
    """`rivals` have the same verdict."""
    verdict = best.verdict.replace("-", " ")
    if not rivals:
        return f"it alone is a {verdict}"
    among = f"of the {len(rivals) + 1} that are a {verdict}"
    if _beats_the_baseline(best):
        rivals = list(filter(_beats_the_baseline, rivals))
        if not rivals:
            return f"{among}, it alone is shown to be better than the baseline"
        among = f"of the {len(rivals) + 1} that are shown to be better than the baseline"
    own, next_best = best.candidate.cost_per_case, rivals[0].candidate.cost_per_case
    known = all(one.candidate.cost_per_case is not None for one in rivals)
    if known and own is not None and next_best is not None and own < next_best:
        return f"{among}, it costs least: {dollars(own)} per case, against {dollars(next_best)}"
    if best.drop_not_ruled_out < rivals[0].drop_not_ruled_out:
        return f"{among}, it leaves the smallest drop not ruled out"
    return f"{among}, nothing here sets it apart from {_name(rivals[0])}, so either will do"


def advice(comparisons: Sequence[Comparison]) -> str:
    best, *others = ranked(comparisons)
    if best.verdict in GOING_AHEAD:
        rivals = [one for one in others if one.verdict == best.verdict]
        take = "Take" if best.verdict == "go" else "Once its conditions are met, take"
        said = f"{take} {_name(best)}: {_why_first(best, rivals)}."
        said += " Each was tested against the baseline, not against the others."
    elif best.verdict == "inconclusive":
        said = f"Take none yet. {_name(best)} is the one to settle first"
        drop = best.drop_not_ruled_out
        said += f": a drop of {size(drop)} is not ruled out for it." if drop else "."
    else:
        blocked = all(one.verdict == "no-go" for one in comparisons)
        said = "Take none: each is a no-go." if blocked else "Take none yet."
    if unfinished := [_name(one) for one in comparisons if one.verdict == "incomplete"]:
        said += f" Incomplete, and so not ranked: {first_few(unfinished, 3)}."
    return said
