"""`settle`: go on with an inconclusive run."""

import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tui_regress.cli.common import (
    CandidateOption,
    FieldOption,
    JsonOption,
    RunArgument,
    StrictOption,
    say,
    say_json,
    tell_notes,
)
from tui_regress.cli.working import (
    ConcurrencyOption,
    DetachOption,
    MaxSpendOption,
    RetriesOption,
    TimeoutOption,
    call_limits,
    carry_on,
)
from tui_regress.errors import UserError
from tui_regress.logs.mapping import parse_mapping
from tui_regress.logs.reader import locate_log
from tui_regress.present import settling
from tui_regress.present.phrases import sentence
from tui_regress.present.remarks import words
from tui_regress.present.table import capitalised, plain_lines
from tui_regress.review.review import Review, open_review, reviews_of
from tui_regress.run.settle import new_cases
from tui_regress.run.settle.more_answers import prepare_cases, prepare_samples
from tui_regress.run.settle.offers import Offers, offers_for
from tui_regress.run.settle.on_a_log import prepare_on_log, trial_under_way
from tui_regress.run.trial.further import call_further
from tui_regress.run.trial.prepare import TrialOptions

_WIDTH = 80


def settle(
    run: RunArgument,
    samples: Annotated[
        int | None, typer.Option(metavar="K", help="Raise every case to K samples, once.")
    ] = None,
    source: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FILE", help="More cases, or a log for a trial.", readable=False
        ),
    ] = None,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="List the routes, with their cost and chance; send nothing."
        ),
    ] = False,
    mapped: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="FIELD=COLUMN", help="For a log, as for `trial`."),
    ] = None,
    fields: FieldOption = None,
    candidate: CandidateOption = None,
    concurrency: ConcurrencyOption = None,
    max_spend: MaxSpendOption = None,
    retries: RetriesOption = None,
    timeout: TimeoutOption = None,
    detach: DetachOption = False,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Go on with an inconclusive run, and print the new verdict.

    With neither --samples nor --from, a trial calls further, and another run takes the cases that
    were added to its suite since. Nothing that was paid for is asked again.

    \b
    Examples:
      tui-regress settle latest --dry-run
      tui-regress settle latest --samples 5 --max-spend 10
      tui-regress settle latest --from production.jsonl
    """
    if samples is not None and source:
        raise UserError("--samples and --from are two routes; take one of them")
    changes = call_limits(concurrency, max_spend, retries, timeout)
    with _review_to_settle(run, candidate) as review:
        file = source and locate_log(source)
        log = file if file and new_cases.is_log(review.run, file) else None
        trial = trial_under_way(review, log) if samples is None and file == log else None
        if (mapped or fields) and (trial or not log):
            raise UserError("--map and --field are for the log of a new trial")
        if trial and dry_run:
            return _show_trial(trial, as_json)
        if dry_run and samples is None and not file:
            return _show_offers(review, offers_for(review), as_json)
        if trial:
            work = partial(call_further, trial, detached=detach, log=log, changes=changes)
        elif log:
            given = TrialOptions(parse_mapping(mapped or []), fields or [])
            on_log = prepare_on_log(review, log, changes, given)
            tell_notes(on_log.prepared.notices)
            if dry_run:
                return _show_offers(review, offers_for(review), as_json)
            with redirect_stdout(sys.stderr):  # Importing the user's own code may print.
                trial = on_log.create()
            work = partial(call_further, trial, detached=detach)
        else:
            if samples is None:
                prepared = prepare_cases(review, file, changes)
            else:
                prepared = prepare_samples(review, samples, changes)
            tell_notes(prepared.notices)
            if dry_run:
                offers = offers_for(review, samples=samples, new=prepared.new if file else None)
                return _show_offers(review, offers, as_json)
            work = partial(prepared.start, detached=detach)
        path = trial or review.run.path
    carry_on(path, lambda tell: work(tell=tell), detach, as_json, strict)


def _review_to_settle(run: str, candidate: str | None) -> Review:
    """Of several candidates, the first that is inconclusive, unless one is named."""
    if candidate:
        return open_review(run, candidate)
    reviews = reviews_of(run)
    return next((one for one in reviews if one.comparison().verdict == "inconclusive"), reviews[0])


def _show_trial(path: Path, as_json: bool) -> None:
    with open_review(path) as review:
        _show_offers(review, offers_for(review), as_json)


def _show_offers(review: Review, offers: Offers, as_json: bool) -> None:
    comparison, selected = review.comparison(), offers.selected
    if as_json:
        about = {"run": comparison.run, "verdict": comparison.verdict, "dry_run": True}
        say_json({"schema": 1, **about, "selected": selected and selected.route, **asdict(offers)})
        return
    lines = [*textwrap.wrap(sentence(words(comparison).reasons[0]), _WIDTH), ""]
    lines += [*plain_lines(settling.table(offers)), *textwrap.wrap(settling.legend(offers), _WIDTH)]
    for offer in offers.routes:
        about_it = f"{capitalised(settling.NAMES[offer.route])}: {settling.about(offer, offers)}"
        lines += ["", *textwrap.wrap(about_it, _WIDTH)]
        lines += [] if offer.why_not else [f"  {settling.command(offer, comparison.run)}"]
    say("\n".join([*lines, "", "Nothing was sent."]))
