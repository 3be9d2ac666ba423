"""`trial`: try a candidate on a log, with no suite."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from tui_regress.calls.options import checked_options
from tui_regress.cli.common import (
    FieldOption,
    JsonOption,
    PatternOption,
    RegionOption,
    StrictOption,
    tell,
    tell_notes,
)
from tui_regress.cli.working import (
    ConcurrencyOption,
    DetachOption,
    MaxSpendOption,
    RetriesOption,
    TimeoutOption,
    call_limits,
    show_estimate,
    start,
)
from tui_regress.errors import UserError
from tui_regress.logs.mapping import parse_mapping
from tui_regress.run.trial.faithfulness import REQUESTS
from tui_regress.run.trial.prepare import (
    WITHOUT_A_SUITE,
    PreparedTrial,
    TrialOptions,
    prepare_trial,
)
from tui_regress.store.trial import DEFAULT_AHEAD
from tui_regress.suite.load import load_settings


def _check_log(prepared: PreparedTrial) -> None:
    found = prepared.check_log()
    if found.faithful is False:
        baseline = prepared.plan.sides[0].settings.id
        advice = f"Log the whole request, or ask both models the same with --baseline {baseline}."
        raise UserError(f"the trial was not started. {found.sentence} {advice}")
    tell(f"note: {found.sentence}")


def trial(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="Requests and their answers.")],
    candidate: Annotated[
        str, typer.Argument(metavar="CANDIDATE", help="provider:model, or a name from [models].")
    ],
    baseline: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Call this model, in place of the logged answers."),
    ] = None,
    suite: Annotated[
        str | None,
        typer.Option(
            "--suite",
            metavar="SUITE",
            help="Take its models, its gate, and its checks that need no expected value.",
        ),
    ] = None,
    mapped: Annotated[
        list[str] | None,
        typer.Option(
            "--map",
            metavar="FIELD=COLUMN",
            help="Such as output=reply; repeatable. class= turns classes off.",
        ),
    ] = None,
    fields: FieldOption = None,
    ahead: Annotated[
        int, typer.Option(metavar="N", help="Call until this many disagreements wait.")
    ] = DEFAULT_AHEAD,
    seed: Annotated[int, typer.Option(metavar="N", help="For the order of the draw.")] = 0,
    check_log: Annotated[
        bool,
        typer.Option(
            "--check-log",
            help=f"First ask the logged model {REQUESTS} requests twice, to test the log.",
        ),
    ] = False,
    logged_model: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="The model that wrote the log; the log's own by default."
        ),
    ] = None,
    no_scrub: Annotated[
        bool, typer.Option("--no-scrub", help="Store the text with its personal data.")
    ] = False,
    patterns: PatternOption = None,
    regions: RegionOption = None,
    max_spend: MaxSpendOption = None,
    concurrency: ConcurrencyOption = None,
    retries: RetriesOption = None,
    timeout: TimeoutOption = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Show the first request and the cost; send nothing."),
    ] = False,
    detach: DetachOption = False,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Send a log's requests to a candidate, and collect the answers that differ for review.

    It calls until enough disagreements wait, or there is a verdict, and prints the verdict so far.

    \b
    Examples:
      tui-regress trial invoice-log smollm2-135m
      tui-regress trial requests.jsonl claude-sonnet-5-5 --max-spend 5
      tui-regress trial requests.jsonl gpt-6.1-sol --field intent --check-log
    """
    options = checked_options(
        call_limits(concurrency, max_spend, retries, timeout) | {"seed": seed}
    )
    given = TrialOptions(
        mapping=parse_mapping(mapped or []),
        fields=fields or [],
        ahead=ahead,
        baseline=baseline,
        logged_model=logged_model,
        scrub=not no_scrub,
        patterns=patterns or [],
        regions=regions or [],
    )
    prepared = prepare_trial(
        log, candidate, options, given, load_settings(suite) if suite else None
    )
    if dry_run:
        show_estimate(estimate := prepared.estimate(), as_json)
        if estimate.unbounded and not suite:
            tell(WITHOUT_A_SUITE)
        return
    tell_notes(prepared.notices)
    with redirect_stdout(sys.stderr):  # The user's own code may print.
        if check_log:
            _check_log(prepared)
        elif prepared.can_check_log and prepared.recipients:
            tell("note: --check-log would first test that the log holds the whole of each request.")
        path = prepared.create()
    start(path, detach, as_json, strict)
