"""`history`: plot a suite's runs over time, and flag drift."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tui_regress.cli.common import (
    EXIT_BLOCKED,
    JsonOption,
    SuiteArgument,
    say,
    say_json,
    say_table,
    tell,
)
from tui_regress.cli.decide import LogOption
from tui_regress.decisions.log import all_decisions, known_logs, logs_named
from tui_regress.text.numbers import count, dollars, milliseconds, percent
from tui_regress.text.safe import one_line

if TYPE_CHECKING:
    from tui_regress.rollout.history import Point, Series

LEVELS = "▁▂▃▄▅▆▇█"
PLOTTED_RUNS = 40
SMALLEST_SPAN = 0.1
"""A plot covers at least this share of its top value, so that noise does not look like a cliff."""
PLOTS: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "pass_rate": ("pass rate", lambda share: percent(share, 1)),
    "cost_per_case_usd": ("cost a case", dollars),
    "p95_latency_ms": ("p95 latency", milliseconds),
}


def _figures(point: "Point") -> dict[str, Any]:
    result = point.result
    return {
        "run": point.run,
        "at": point.at.isoformat(),
        "accepted": point.accepted,
        "cases": point.cases,
        "errors": result.errors,
        "pass_rate": result.pass_rate,
        "cost_per_case_usd": result.cost_per_case,
        "p95_latency_ms": result.latency_ms and result.latency_ms.p95,
    }


def _plot(values: list[float | None], spell: Callable[[float | None], str]) -> str:
    known = [value for value in values if value is not None]
    if not known:
        return spell(None)
    low, high = min(known), max(known)
    span = max(high - low, high * SMALLEST_SPAN) or 1
    floor = (low + high - span) / 2
    cells = (
        "·" if value is None else LEVELS[round((value - floor) / span * (len(LEVELS) - 1))]
        for value in values
    )
    ends = dict.fromkeys([spell(low), spell(high)])
    return f"{''.join(cells)}  {' to '.join(ends)}"


def _drift_lines(series: "Series") -> list[str]:
    drift = series.drift
    if drift is None:
        return []
    which = "the accepted run" if series.reference.accepted else "its first run"
    against = f"{which}, {drift.against}"
    if not drift.cases:
        return [f"Not compared with {against}: {drift.caveat}."]
    scope = "; ".join(filter(None, [count(drift.cases, "case"), drift.caveat]))
    opening = "DRIFT" if drift.signs else "No drift shown"
    return [f"{opening} against {against} ({scope})", *(f"! {sign}" for sign in drift.signs)]


def _say_series(series: "Series", listed: int) -> None:
    points = [_figures(point) for point in series.points]
    model = "" if series.model == series.name else f" ({series.model})"
    say(one_line(f"{series.name}{model}: {count(len(points), 'run')}"))
    for key, (label, spell) in PLOTS.items():
        say(f"  {label:<13}{_plot([point[key] for point in points[-PLOTTED_RUNS:]], spell)}")
    say()
    rows = [
        [
            point["run"],
            *(spell(point[key]) for key, (_, spell) in PLOTS.items()),
            f"{point['errors']:,}",
            "accepted" if point["accepted"] else "",
        ]
        for point in points[-listed:]
    ]
    say_table(["RUN", "PASS", "COST", "P95", "ERRORS", ""], rows)
    for line in _drift_lines(series):
        say(one_line(line, 1000))


def history(
    suite: SuiteArgument,
    limit: Annotated[
        int, typer.Option(min=0, metavar="N", help="Runs in each table; 0 for all.")
    ] = 10,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Plot pass rate, cost and latency across a suite's runs. Exit 1 if the newest has drifted.

    \b
    Example:
      tui-regress history evals/
    """
    from tui_regress.rollout.history import read_history
    from tui_regress.suite.load import load_settings

    settings = load_settings(suite)
    logs = logs_named(log) if log else known_logs(settings.folder or Path.cwd())
    decisions, faults = all_decisions(logs)
    found = read_history(settings, decisions)
    for fault in faults:
        tell(f"warning: {fault}")
    if as_json:
        models = [
            {
                "name": series.name,
                "model": series.model,
                "runs": [_figures(point) for point in series.points],
                "drift": series.drift and asdict(series.drift),
            }
            for series in found.series
        ]
        say_json({"drifted": found.drifted, "models": models, "left_out": found.left_out})
    else:
        for number, series in enumerate(found.series):
            if number:
                say()
            _say_series(series, limit)
        if not found.series:
            tell(f"No finished run of {settings.spec.name} is stored here.")
        for run, why in found.left_out.items():
            tell(f"Left out {run}: {why}")
    if found.drifted:
        raise typer.Exit(EXIT_BLOCKED)
