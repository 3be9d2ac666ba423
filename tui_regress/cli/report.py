"""`report`: a stored run in another format."""

from pathlib import Path
from typing import Annotated

import typer

from tui_regress.cli.common import CandidateOption, JsonOption, RunArgument, tell, write_out
from tui_regress.errors import UserError
from tui_regress.files.cells import read_date
from tui_regress.report.registry import FORMATS, format_name, render_report, write_report
from tui_regress.review.review import open_review, reviews_of
from tui_regress.store.listing import find_run
from tui_regress.store.runfile import RunFile


def report(
    run: RunArgument = "latest",
    given_format: Annotated[
        str | None,
        typer.Option(
            "--format",
            "-f",
            metavar="FORMAT",
            help=f"{', '.join(FORMATS)}. By default the one that FILE's name asks for, or text.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to stdout."),
    ] = None,
    candidate: CandidateOption = None,
    revision: Annotated[
        int | None,
        typer.Option(metavar="N", help="An earlier revision, such as the one a decision cites."),
    ] = None,
    price_date: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="Cost the same tokens at that day's prices."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a report of a run. The exit code is 0 whatever the verdict.

    \b
    Examples:
      tui-regress report latest -o report.html
      tui-regress report latest --format md >> "$GITHUB_STEP_SUMMARY"
      tui-regress report latest --price-date 2027-03-01
    """
    if as_json and format_name(given_format or "json") != "json":
        raise UserError(f"--json and --format {given_format} ask for different things")
    output = None if output == Path("-") else output
    name = "json" if as_json else format_name(given_format, output)
    day = read_date(price_date, "--price-date")
    with RunFile(find_run(run), revision) as stored:
        if candidate is None:
            reviews = reviews_of(stored, day)
        else:
            reviews = [open_review(stored, candidate, day)]
        if output is None:
            write_out(render_report(reviews, name))
        else:
            write_report(reviews, output, name)
            tell(f"wrote {output}")
