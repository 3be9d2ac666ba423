"""`calibrate`: measure the judge against people's labels."""

import math
import shutil
import textwrap
from contextlib import nullcontext
from typing import Annotated, Any

import typer

from tui_regress.calls.options import RunOptions
from tui_regress.checks.judged import Swap
from tui_regress.cli.common import JsonOption, say, say_json, tell
from tui_regress.cli.run_suite_option import suite_of_run
from tui_regress.errors import UserError
from tui_regress.judge.calibration import summary
from tui_regress.judge.calibration.calibrating import cost_words
from tui_regress.judge.calibration.request import CalibrationRequest
from tui_regress.present import calibration
from tui_regress.present.table import plain_lines
from tui_regress.review.review import store_verdicts
from tui_regress.text.safe import one_line

SHOWN_DISAGREEMENTS = 5


def _paragraph(text: str, indent: str = "") -> None:
    width = max(shutil.get_terminal_size().columns, 40)
    say(textwrap.fill(text, width, initial_indent=indent, subsequent_indent=" " * len(indent)))


def _print(row: dict[str, Any]) -> None:
    say(one_line(row["title"]))
    _paragraph(calibration.headline(row).text)
    _paragraph(calibration.basis(row))
    for table in calibration.tables(row):
        say(f"\n{table.title}")
        say("\n".join(plain_lines(table)))
    if remarks := calibration.remarks(row):
        say()
        for remark in remarks:
            _paragraph(remark, "- ")
    if found := row["disagreements"]:
        more = "; --json lists them all" if len(found) > SHOWN_DISAGREEMENTS else ""
        say(f"\nDisagreements: {len(found):,}{more}")
        for one in found[:SHOWN_DISAGREEMENTS]:
            verdicts = f"people said {one['label']}, the judge {one['judge']}"
            _paragraph(one_line(f"{one['id']}: {verdicts}. {one['reason']}", 300), "- ")


def _show_progress(done: int, total: int) -> None:
    if done * 10 // total != (done - 1) * 10 // total:
        tell(f"judged {done:,} of {total:,}")


def calibrate(
    target: Annotated[
        str, typer.Argument(metavar="RUN|SUITE|FILE", help="Whose labels; `latest` by default.")
    ] = "latest",
    judge: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL", help="A judge to call; repeat it to compare several."),
    ] = None,
    ladder: Annotated[
        bool, typer.Option("--ladder", help="Add the techniques one at a time, and test each.")
    ] = False,
    dev: Annotated[
        bool, typer.Option("--dev", help="Use only the dev split, which is free to tune on.")
    ] = False,
    check: Annotated[str | None, typer.Option(metavar="NAME", help="Only this check.")] = None,
    swap: Annotated[
        Swap | None,
        typer.Option(help="For a FILE: how two orders make one grade. [default: conservative]"),
    ] = None,
    rubric: Annotated[
        str | None, typer.Option(metavar="TEXT", help="For a FILE: the judge's rubric.")
    ] = None,
    suite: Annotated[
        str | None,
        typer.Option(
            "--suite",
            metavar="SUITE",
            help="For a RUN: where its suite is now. For a FILE: take [judge] and [models] here.",
        ),
    ] = None,
    no_calls: Annotated[
        bool, typer.Option("--no-calls", help="Use only the grades that exist already.")
    ] = False,
    max_spend: Annotated[
        float | None, typer.Option(metavar="USD", min=0, help="Never spend more than this.")
    ] = None,
    concurrency: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Calls in flight.")
    ] = 8,
    retries: Annotated[
        int, typer.Option(min=0, max=100, metavar="N", help="Retries per call.")
    ] = 4,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", min=0.001, help="For one whole request.")
    ] = 900,
    as_json: JsonOption = False,
) -> None:
    """Measure the judge against your labels: agreement, kappa, and where it goes wrong.

    A RUN measures the judge that graded it, and a SUITE the judge as it is written now. Labelled
    answers that this judge has not seen are put to it. A FILE has a row for each label: input,
    label, and either output (label: pass or fail) or a and b (label: a, b or tie). Rows that carry
    judge, and for pairs judge_swapped, are measured with no call.

    \b
    Examples:
      tui-regress calibrate latest
      tui-regress calibrate evals/ --ladder --max-spend 1
      tui-regress calibrate pairs.jsonl --judge claude-haiku-5-5 --judge gpt-5.6
    """
    if not math.isfinite(timeout + (max_spend or 0)):
        raise UserError("--max-spend and --timeout take an ordinary number")
    options = RunOptions(
        concurrency=concurrency, retries=retries, timeout=timeout, max_spend=max_spend
    )
    request = CalibrationRequest(
        target, list(dict.fromkeys(judge or [])), ladder, dev, check, swap, rubric, suite, no_calls
    )
    path = request.run_path
    with suite_of_run(path, suite) if path else nullcontext():
        calibrators = request.calibrators(options)
        if any(one.calls for one in calibrators):
            tell(f"Making {cost_words(calibrators)}.")
        rows = [summary.as_json(one.run(_show_progress)) for one in calibrators]
        if path:
            store_verdicts(path)
    if as_json:
        say_json(rows[0] if len(rows) == 1 else rows)
        return
    for number, row in enumerate(rows):
        if number:
            say()
        _print(row)
