"""A run's grades and pairwise verdicts, without any answer's text."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from tui_regress.compare.outcome import OutcomeTracker, status_without
from tui_regress.records import Grade, Status, Winner
from tui_regress.store import codec
from tui_regress.store.pending import Place
from tui_regress.store.runfile import RunFile

GRADED = "current_grades g CROSS JOIN current_answers a ON g.answer = a.id"
"""CROSS makes SQLite test a grade before it looks up the answer."""


def statuses(run: RunFile, ignoring: Collection[str] = ()) -> Iterator[tuple[Place, Status]]:
    """`ignoring` holds the fingerprints of judges whose grades do not count."""
    rows = run.db.execute(
        f"""SELECT side, position, sample, status, iif(? AND status != 'pass', results, NULL)
           FROM {GRADED}""",
        (bool(ignoring),),
    )
    for *place, status, results in rows:
        if results:
            status = status_without(Grade(status, results=codec.read_results(results)), ignoring)
        yield Place(*place), status


def preferences(run: RunFile, ignoring: Collection[str] = ()) -> Iterator[tuple[int, int, Winner]]:
    """The side, position and winner of each pair. An ignored judge's verdicts are ties.

    A pair with an errored sample is left out, since the rules for errors cover it.
    """
    rows = run.db.execute(
        """SELECT side, position, winner, iif(?, json_extract(detail, '$.judge'), NULL)
           FROM current_pair_grades WHERE winner != 'ungraded' OR detail IS NOT NULL""",
        (bool(ignoring),),
    )
    for side, position, winner, judge in rows:
        yield side, position, "tie" if judge in ignoring else winner


def track(run: RunFile, ignoring: Collection[str] = ()) -> OutcomeTracker:
    """Every case's outcome so far."""
    with run.reading():
        # In imported results, a case without samples is a fail and not a gap.
        wanted = [0] * run.case_count if run.plan.kind == "compare" else run.samples_wanted()
        tracker = OutcomeTracker(len(run.plan.sides), run.spec().gate.measure, wanted)
        for place, status in statuses(run, ignoring):
            tracker.add_grade(place.side, place.position, status)
        for preference in preferences(run, ignoring):
            tracker.add_preference(*preference)
    return tracker


def first_faults(run: RunFile, side: int) -> dict[int, tuple[Status, str]]:
    """By position, the status and reason of the first wrong answer, or else of the first error."""
    rows = run.db.execute(
        f"""SELECT position, status, substr(reason, 1, 500)
           FROM {GRADED}
           WHERE side = ? AND status != 'pass' ORDER BY status = 'fail', sample DESC""",
        (side,),
    )
    return {position: (status, reason) for position, status, reason in rows}


def rulings(run: RunFile) -> Iterator[tuple[Place, str, bool, dict[str, Any]]]:
    """For each verdict of a judge: its place, check, whether it is on a pair, and its detail."""
    rows = run.db.execute(
        f"""SELECT side, position, sample, json_extract(r.value, '$.check'), false,
                  json_remove(json_extract(r.value, '$.detail'), '$.replies')
           FROM {GRADED}, json_each(g.results) r
           WHERE json_extract(r.value, '$.detail.item') IS NOT NULL
           UNION ALL
           SELECT side, position, sample, "check", true, json_remove(detail, '$.replies')
           FROM current_pair_grades WHERE json_extract(detail, '$.item') IS NOT NULL"""
    )
    for *place, check, pairwise, detail in rows.fetchall():
        yield Place(*place), check, bool(pairwise), json.loads(detail)
