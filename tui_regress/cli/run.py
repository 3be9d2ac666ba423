"""`run`: a suite against a baseline and candidates, headless."""

import re
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Annotated

import typer

from tui_regress.calls.options import checked_options
from tui_regress.cli.common import (
    CandidateOption,
    JsonOption,
    MeasureOption,
    OptionalSuiteArgument,
    StrictOption,
    tell_notes,
)
from tui_regress.cli.working import (
    ConcurrencyOption,
    DetachOption,
    MaxSpendOption,
    PriceDateOption,
    RetriesOption,
    TimeoutOption,
    call_limits,
    show_estimate,
    start,
)
from tui_regress.errors import UserError
from tui_regress.run import rerun
from tui_regress.run.baselines import prepare_suite
from tui_regress.run.prepare import ReadyRun
from tui_regress.store.listing import find_run
from tui_regress.store.runfile import RunFile
from tui_regress.suite.load import load_suite


def run(
    suite: OptionalSuiteArgument = None,
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="BASELINE CANDIDATE", help="Each provider:model, or a name from [models]."
        ),
    ] = None,
    max_spend: MaxSpendOption = None,
    dry_run: Annotated[
        bool,
        typer.Option(
            "--dry-run", help="Show the first requests and the worst-case cost; send nothing."
        ),
    ] = False,
    baseline_ref: Annotated[
        str | None,
        typer.Option(
            metavar="REF",
            help="Test an edit: take the baseline's prompt, parameters and model from this commit.",
        ),
    ] = None,
    ref_is_default: Annotated[bool, typer.Option("--ref-is-default", hidden=True)] = False,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="Answers per case; the suite's by default.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Run N cases, drawn across classes.")
    ] = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    measure: MeasureOption = None,
    concurrency: ConcurrencyOption = None,
    retries: RetriesOption = None,
    timeout: TimeoutOption = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="For --limit and --stop-early; 0 by default.")
    ] = None,
    detach: DetachOption = False,
    cache: Annotated[
        bool, typer.Option("--cache", help="Reuse answers from earlier runs with --cache.")
    ] = False,
    cache_baseline: Annotated[
        bool, typer.Option("--cache-baseline", help="As --cache, for the baseline alone.")
    ] = False,
    batch: Annotated[
        bool, typer.Option("--batch", help="Use the Batch APIs: half the price, no latency.")
    ] = False,
    stop_early: Annotated[
        bool, typer.Option("--stop-early", help="Stop a candidate that is clearly worse.")
    ] = False,
    noise_floor: Annotated[
        bool, typer.Option("--noise-floor", help="Also run the baseline against itself.")
    ] = False,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Run part I of N; `merge` joins them.")
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="RUN", help="Take the baseline's answers from this run.")
    ] = None,
    intersect: Annotated[
        bool,
        typer.Option("--intersect", help="With --against, run only the cases that it answered."),
    ] = False,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="RUN", help="Take the suite and models of this run."),
    ] = None,
    only: Annotated[
        rerun.Only | None, typer.Option(help="With --from, rerun these cases and some guards.")
    ] = None,
    guards: Annotated[
        int, typer.Option(metavar="N", min=0, help="Both-pass cases that join --only.")
    ] = rerun.GUARD_CASES,
    candidate: CandidateOption = None,
    price_date: PriceDateOption = None,
) -> None:
    """Run a suite on a baseline and one or more candidates, and print the verdict.

    \b
    Examples:
      tui-regress run support-intents baseline candidate
      tui-regress run evals/ gpt-5.6 claude-sonnet-5-5 --max-spend 5
      tui-regress run evals/ production --baseline-ref main
      tui-regress run evals/ production --against main.sqlite
      tui-regress run --from latest --only lost
    """
    values = {
        "samples": samples,
        "measure": measure,
        **call_limits(concurrency, max_spend, retries, timeout),
        "limit": limit,
        "seed": seed,
        "shard": _shard(shard),
        "cache": cache,
        "cache_baseline": cache_baseline,
        "batch": batch,
        "stop_early": stop_early,
        "noise_floor": noise_floor,
    }
    if (only or candidate) and not source:
        raise UserError(f"{'--only' if only else '--candidate'} needs --from RUN")
    if intersect and not against:
        raise UserError("--intersect needs --against RUN")
    if source and (against or baseline_ref is not None):
        other = "--against" if against else "--baseline-ref"
        raise UserError(f"--from and {other} each name the baseline; give one of them")
    if source:
        with RunFile(find_run(source)) as stored:
            again: Callable[..., ReadyRun]
            if stored.plan.kind == "trial":
                from tui_regress.run.trial.fixing import prepare_trial_again  # It imports numpy.

                again = prepare_trial_again
            else:
                again = partial(rerun.prepare_again, candidate=candidate)
            prepared = again(
                stored, values, suite_path=suite, models=models or [], only=only, guards=guards
            )
    else:
        options = checked_options(values)
        if suite is None:
            example = "`tui-regress run SUITE BASELINE CANDIDATE`"
            raise UserError(f"give a suite and two models: {example}")
        prepared = prepare_suite(
            load_suite(suite),
            models or [],
            options,
            against=against,
            intersect=intersect,
            baseline_ref=baseline_ref,
            ref_is_default=ref_is_default,
        )
    if dry_run:
        show_estimate(prepared.estimate(), as_json)
        return
    tell_notes(prepared.notices)
    with redirect_stdout(sys.stderr):  # Importing the user's own code may print.
        path = prepared.create()
    del prepared  # The run is read back from its file, and need not be in memory twice.
    start(path, detach, as_json, strict, price_date)


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)):
        raise UserError(f"--shard takes I/N, such as 2/4, not {text!r}")
    return int(match[1]), int(match[2])
