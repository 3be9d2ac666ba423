"""`review`: the answers on which a trial's models differ, in the app or in a sheet."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from tui_regress.cli.common import (
    FieldOption,
    JsonOption,
    RunArgument,
    say,
    say_json,
    tell,
    tell_notes,
)
from tui_regress.cli.launch import launch
from tui_regress.cli.verdict import say_verdict
from tui_regress.errors import UserError
from tui_regress.files.git import current_user
from tui_regress.run.trial.desk import ReviewDesk
from tui_regress.run.trial.sheet import export_sheet, import_sheet
from tui_regress.store.listing import find_run
from tui_regress.store.runfile import RunFile
from tui_regress.text.numbers import count
from tui_regress.trial.opinions import journals_of


def _export(path: Path, sheet: Path, skipped: bool, as_json: bool) -> None:
    with ReviewDesk(path, "") as desk:
        rows = export_sheet(desk, sheet, skipped=skipped)
        run_id = desk.run.id
    if as_json:
        say_json({"schema": 1, "run": run_id, "path": sheet, "rows": rows})
        return
    say(f"Wrote {count(rows, 'disagreement')} to {sheet}.")
    if rows:
        tell(
            "In the column `right`, put a, b, both or neither. Then: "
            f"tui-regress review {run_id} --import {sheet} --by NAME"
        )


def _import(path: Path, sheet: Path, by: str) -> None:
    with ReviewDesk(path, by) as desk:
        read = import_sheet(desk, sheet)
        journal = journals_of(desk.run)[0]
    rest = [
        f"{count(read.unchanged, 'was', 'were')} recorded before" * bool(read.unchanged),
        f"{count(read.blank, 'row has', 'rows have')} nothing in `right`" * bool(read.blank),
    ]
    tell("; ".join(filter(None, [f"Recorded {count(read.recorded, 'review')}", *rest])) + ".")
    if read.outdated:
        tell(
            f"Left out {count(read.outdated, 'row')} that {by} has reviewed differently since. "
            "To go back to such a row, write a new note in it and import the sheet again."
        )
    tell(f"Reviews are saved in {journal}")


def _save_suite(path: Path, folder: Path, as_json: bool) -> None:
    from tui_regress.run.trial.to_suite import save_as_suite  # It imports numpy.

    saved = save_as_suite(path, folder)
    if as_json:
        counts = {"hard": saved.hard, "unreviewed": saved.agreeing}
        say_json({"schema": 1, "suite": saved.path, **counts, "notes": saved.notes})
        return
    say(f"Wrote {saved.path}")
    tell_notes(saved.notes)


def review(
    run: RunArgument = "latest",
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the waiting ones as a blind .csv or .xlsx sheet."),
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option("--import", metavar="FILE", help="Read such a sheet back; needs --by."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Who is reviewing; in the app, git's user.name by default."
        ),
    ] = None,
    skipped: Annotated[
        bool, typer.Option("--skipped", help="With --export, the skipped and disputed ones.")
    ] = False,
    fields: FieldOption = None,
    log: Annotated[
        Path | None, typer.Option("--from", metavar="LOG", help="Where the trial's log is now.")
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--save-suite",
            metavar="FOLDER",
            help="Save the reviewed cases, and a draw of the agreeing ones, as a suite.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Review, blind, the answers on which the two models of a trial or shadow run disagree.

    With no options this opens the app, which calls further as they are used up.

    \b
    Examples:
      tui-regress review latest
      tui-regress review latest --export sheet.xlsx
      tui-regress review latest --import sheet.xlsx --by Dana
      tui-regress review latest --save-suite evals
    """
    path = find_run(run)
    if sheet and not (by or "").strip():
        raise UserError("--import needs --by NAME: who filled in the sheet")
    if skipped and not export:
        raise UserError("--skipped goes with --export FILE")
    if folder and export:
        raise UserError("give either --export or --save-suite")
    if log or fields:
        from tui_regress.run.trial import further  # It imports numpy.
    if log:
        further.follow_log(path, log)
    if sheet:
        _import(path, sheet, by or "")
    if fields:
        further.compare_fields(path, fields)
    if folder:
        _save_suite(path, folder, as_json)
    elif export:
        _export(path, export, skipped, as_json)
    elif sheet or fields or log or as_json:
        with RunFile(path) as stored:
            say_verdict(stored, as_json=as_json)
    else:
        ReviewDesk(path, "").close()
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise UserError(
                "the app needs a terminal (over SSH, use `ssh -t`); without one, "
                f"`tui-regress review {run} --export sheet.csv` writes a sheet to fill in"
            )
        from tui_regress.tui import routes  # Textual would delay a trial's first call.

        launch(lambda app: routes.review(app, path, by or current_user()))
