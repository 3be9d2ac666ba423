"""Read a run's figures into the columns that the statistics use. No answer's text is read."""

import json
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from tui_regress.checks.grade import LAST_MATCH
from tui_regress.compare.outcome import NET_WINS
from tui_regress.compare.rounds import method_after
from tui_regress.compare.samples import (
    ERROR,
    FAIL,
    PASS,
    STATUS_CODES,
    UNGRADED,
    Failure,
    Partition,
    Preferences,
    RunSamples,
    Samples,
    SideSamples,
)
from tui_regress.providers.faults import names_a_limit
from tui_regress.store import evidence_limits, grades, pending, schema, scores
from tui_regress.store.codec import stored_cause
from tui_regress.store.grades import GRADED
from tui_regress.store.pending import Place
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.store.tool_use import count_diverged, read_tool_use

MOST_SLICES = 200
_CASE_NAMING_A_JUDGE = """SELECT 1 FROM current_cases
    WHERE body GLOB '*"judge":{*' OR body GLOB '*similar"*'"""
_COUNTS = {
    "case": "position",
    "sample": "sample",
    "status": f"""CASE status WHEN 'pass' THEN {PASS} WHEN 'fail' THEN {FAIL}
                  WHEN 'error' THEN {ERROR} ELSE {UNGRADED} END""",
    **{name: name for name in ("traits", "retries", "rate_limits", "timeouts")},
}
_FLAGS = {"truncated": "stop IS 'length'", "cached": "cached"}
_FIGURES = (
    "length", "input_tokens", "output_tokens", "thinking_tokens", "cost_usd",
    "latency_ms", "ttft_ms", "visible_ms",
)  # fmt: skip


def _samples(run: RunFile, side: int) -> Samples:
    """Sorted by case and sample, so that no figure depends on the order in which answers came."""
    selected = [*_COUNTS.values(), *_FLAGS.values(), *_FIGURES]
    rows = run.db.execute(f"SELECT {', '.join(selected)} FROM {GRADED} WHERE side = ?", (side,))
    table = np.fromiter(chain.from_iterable(rows), float).reshape(-1, len(selected))
    order = np.lexsort((table[:, 1], table[:, 0]))
    kinds = dict.fromkeys(_COUNTS, "int64") | dict.fromkeys(_FLAGS, "bool")
    kinds |= dict.fromkeys(_FIGURES, "float64")
    columns: dict[str, Any] = {
        name: table[order, number].astype(kind) for number, (name, kind) in enumerate(kinds.items())
    }
    return Samples(**columns, budget_cost_usd=columns["cost_usd"])


def _failures(run: RunFile, side: int) -> dict[int, Failure]:
    """Each case's first wrong answer; failing that, its first error or ungraded answer."""
    rows = run.db.execute(
        f"""SELECT position, sample, status, cause, coalesce((
                SELECT json_extract(value, '$.check') FROM json_each(g.results)
                WHERE json_extract(value, '$.status') = g.status), '')
            FROM {GRADED} WHERE side = ? AND status != 'pass'
            ORDER BY status = 'fail', sample DESC""",
        (side,),
    )
    cause_of = cache(stored_cause)
    return {
        position: Failure(sample, status, check, cause_of(cause))
        for position, sample, status, cause, check in rows
    }


def _limit_errors(run: RunFile, side: int) -> int:
    rows = run.db.execute(
        f"""SELECT error, error_kind, count(*) FROM {GRADED}
            WHERE side = ? AND status = 'error' GROUP BY error, error_kind""",
        (side,),
    )
    return sum(times for error, kind, times in rows if names_a_limit(f"{error} ({kind})"))


def _side(run: RunFile, side: int) -> SideSamples:
    answered_by = run.db.execute(
        """SELECT model, count(*) FROM current_answers WHERE side = ? AND model != ''
           GROUP BY model ORDER BY count(*) DESC, model""",
        (side,),
    )
    withdrawn = run.db.execute(
        f"SELECT count(*) FROM {GRADED} WHERE side = ? AND results GLOB ?",
        (side, f'*"detail":{{"{LAST_MATCH}":*'),
    )
    planned, samples = run.plan.sides[side], _samples(run, side)
    return SideSamples(
        planned.name,
        planned.settings.id,
        samples,
        _failures(run, side),
        dict(answered_by),
        withdrawn=withdrawn.fetchone()[0],
        missed_faults=pending.missed_faults(run, side),
        tool_use=read_tool_use(run, side),
        diverged=count_diverged(run, side) if UNGRADED in samples.status else 0,
        limit_errors=_limit_errors(run, side) if ERROR in samples.status else 0,
    )


def _preferences(run: RunFile, side: int, ignoring: Collection[str] = ()) -> Preferences | None:
    rows = [
        (position, NET_WINS[winner], winner != "ungraded")
        for whose, position, winner in grades.preferences(run, ignoring)
        if whose == side
    ]
    if not rows:
        return None
    positions, wins, usable = np.array(rows, np.int64).T
    net_wins, verdicts, pairs = (
        np.bincount(positions, weights, run.case_count).astype(np.int64)
        for weights in (wins, usable, None)
    )
    return Preferences(net_wins, verdicts > 0, (pairs > 0) & (verdicts == 0))


def _traffic_shares(run: RunFile) -> dict[str, float]:
    rows = run.db.execute(
        """SELECT class, max(CAST(json_extract(body, '$.traffic_share') AS REAL))
           FROM current_cases WHERE body GLOB '*traffic_share"*' GROUP BY class"""
    )
    return {name: share for name, share in rows if share and 0 < share < np.inf}


def read_run_samples(run: RunFile, side: int) -> RunSamples:
    """The baseline and one candidate. Call it inside `run.reading()` while a run is going."""
    with schema.decoding(run.path):
        return _run_samples(run, side)


def _run_samples(run: RunFile, side: int) -> RunSamples:
    plan = run.plan
    cases = run.case_names()
    routes = tuple(later.route for later in run.rounds())
    return RunSamples(
        ids=[case_id for case_id, _ in cases],
        classes=Partition.of([class_name for _, class_name in cases]),
        baseline=_side(run, BASELINE),
        candidate=_side(run, side),
        planned_samples=np.array(run.samples_wanted(), np.int64) * (plan.kind != "compare"),
        open_ended=plan.kind == "shadow",
        method=method_after(routes),
        routes=routes,
        candidates=len(plan.candidates),
        cases_name_a_judge=bool(run.scalar(_CASE_NAMING_A_JUDGE)),
        noise=None if plan.noise_side is None else _samples(run, plan.noise_side),
        preferences=_preferences(run, side),
        repeats=evidence_limits.repeated_cases(run),
        circular=evidence_limits.baseline_gave_every_expected_value(run),
        traffic_shares=_traffic_shares(run),
        scores=scores.read_scores(run, side),
        cannot_fail=scores.cases_that_cannot_fail(run, side),
    )


def without_judges(
    run: RunFile, side: int, read: RunSamples, judges: Collection[str]
) -> RunSamples:
    """The same samples, as if the judges with these fingerprints had not been asked."""
    with schema.decoding(run.path):
        statuses = dict(grades.statuses(run, judges))

    def regraded(number: int, own: SideSamples) -> SideSamples:
        columns = (own.samples.case.tolist(), own.samples.sample.tolist())
        codes = [STATUS_CODES[statuses[Place(number, *at)]] for at in zip(*columns, strict=True)]
        return replace(own, samples=replace(own.samples, status=np.array(codes, np.int64)))

    return replace(
        read,
        baseline=regraded(BASELINE, read.baseline),
        candidate=regraded(side, read.candidate),
        preferences=_preferences(run, side, judges),
    )


def read_slices(run: RunFile, field: str, cases: int) -> Partition:
    """The first cases by the value of one field. The rarest values share a slice."""
    query = "SELECT body FROM current_cases WHERE position < ? ORDER BY position"
    values = (json.loads(body).get(field) for (body,) in run.db.execute(query, (cases,)))
    labels = [
        "(none)" if value in (None, "") else value if isinstance(value, str) else json.dumps(value)
        for value in values
    ]
    common = {label for label, _ in Counter(labels).most_common(MOST_SLICES)}
    return Partition.of([label if label in common else "(other)" for label in labels])
