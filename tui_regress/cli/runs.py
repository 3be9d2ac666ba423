"""`runs`: list past and running runs."""

from itertools import islice
from typing import Annotated, Any

import typer

from tui_regress.cli.common import JsonOption, say_json, say_table, tell
from tui_regress.store.listing import ListedRun, list_runs

SHOWN_BY_DEFAULT = 20


def _as_json(run: ListedRun) -> dict[str, Any]:
    headlines = run.headlines or [{}] * len(run.models[1:])
    figures = ("verdict", "cases", "lost", "gained")
    return {
        "id": run.id,
        "path": str(run.path),
        "created_at": run.created_at.isoformat(),
        "state": run.state,
        "kind": run.kind,
        "suite": run.suite or None,
        "baseline": run.models[0] if run.models else None,
        "candidates": [
            {"name": name} | {figure: headline.get(figure) for figure in figures}
            for name, headline in zip(run.models[1:], headlines, strict=False)
        ],
        "problem": run.problem or None,
    }


def _rows(run: ListedRun) -> list[list[str]]:
    listed = _as_json(run)
    rows = []
    for candidate in listed["candidates"]:
        judged = candidate["verdict"] is not None
        counts = [f"{candidate[name]:,}" if judged else "" for name in ("cases", "lost", "gained")]
        models = f"{listed['baseline']} → {candidate['name']}"
        rows.append([run.id, run.state, candidate["verdict"] or "", *counts, models])
    return rows or [[run.id, run.state, "", "", "", "", run.problem]]


def runs(
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only the runs of the suite with this name.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="How many; 0 for all. A table has 20, JSON all."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """List past and running runs, newest first.

    \b
    Example:
      tui-regress runs --suite support-intents --json
    """
    if limit is None:
        limit = 0 if as_json else SHOWN_BY_DEFAULT
    matching = (run for run in list_runs() if suite is None or run.suite.lower() == suite.lower())
    shown = list(islice(matching, limit or None))
    if as_json:
        say_json([_as_json(run) for run in shown])
    elif shown:
        headers = ["RUN", "STATE", "VERDICT", "CASES", "LOST", "GAINED", "MODELS"]
        say_table(headers, [row for run in shown for row in _rows(run)])
        if next(matching, None):
            tell("There are older runs; --limit 0 lists them all.")
    elif suite:
        tell(f"No run is of a suite named {suite!r}.")
    else:
        tell("No runs yet. Try: tui-regress run support-intents baseline candidate")
