"""`label`: grade answers yourself, in the app."""

from typing import Annotated

import typer

from tui_regress.cli.common import CandidateOption, RunArgument
from tui_regress.cli.launch import launch
from tui_regress.errors import UserError
from tui_regress.files.git import current_user
from tui_regress.judge.calibration.judged_run import JudgedRun
from tui_regress.judge.calibration.labelling import LabelQueue
from tui_regress.judge.calibration.sharing import Share
from tui_regress.review.review import open_review
from tui_regress.store.listing import find_run
from tui_regress.tui import routes


def label(
    run: RunArgument = "latest",
    by: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Who is labelling; git's user.name by default."),
    ] = None,
    case: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Label this case in place of a random draw; repeatable."),
    ] = None,
    lost: Annotated[
        bool, typer.Option("--lost", help="Label the lost cases in place of a random draw.")
    ] = False,
    check: Annotated[str | None, typer.Option(metavar="NAME", help="Only this check.")] = None,
    share: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Your part, when N people label in separate clones."),
    ] = None,
    candidate: CandidateOption = None,
) -> None:
    """Label answers blind, one key each, to measure the judge. Each label is saved at once.

    Cases are drawn at random. Those that you pick with --case or --lost count towards the judge's
    agreement, but never towards the corrected pass rate.

    \b
    Example:
      tui-regress run grounded-answers baseline candidate
      tui-regress label latest
    """
    review = open_review(find_run(run), candidate)
    picked = list(case or [])
    if lost:
        judged = JudgedRun(review.run).by_case(review.side)
        picked += [row.id for row in review.cases(outcome="lost") if row.position in judged]
        if not picked:
            raise UserError("no lost case reached the judge, so there is none to label")
    own = None if share is None else Share.read(share)
    queue = LabelQueue(
        review.run, review.side, by or current_user(), picked, check=check, share=own
    )
    launch(lambda app: routes.label_run(app, review, queue))
