"""What the commands that call models share: their options, the estimate, and doing the work."""

import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from tui_regress.calls.options import (
    DEFAULT_CONCURRENCY,
    DEFAULT_RETRIES,
    DEFAULT_TIMEOUT_SECONDS,
)
from tui_regress.cli.common import (
    say,
    say_json,
    tell,
)
from tui_regress.cli.progress import showing_progress
from tui_regress.cli.verdict import finish
from tui_regress.providers.translation.media import described
from tui_regress.records import Attachment
from tui_regress.run import control, detaching
from tui_regress.run.estimate import Estimate
from tui_regress.store.progress import RunFollower
from tui_regress.store.runfile import RunFile
from tui_regress.text.numbers import count, dollars

_MOST_FILES_LISTED = 10

ConcurrencyOption = Annotated[
    int | None,
    typer.Option(
        metavar="N", help=f"Calls in flight, all sides together; {DEFAULT_CONCURRENCY} by default."
    ),
]
MaxSpendOption = Annotated[
    float | None,
    typer.Option(
        metavar="USD", help="A hard cap on the run's whole spend, with retries and the judge."
    ),
]
RetriesOption = Annotated[
    int | None, typer.Option(metavar="N", help=f"Retries per call; {DEFAULT_RETRIES} by default.")
]
TimeoutOption = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help=f"The deadline for one whole request; {DEFAULT_TIMEOUT_SECONDS} by default.",
    ),
]
DetachOption = Annotated[
    bool, typer.Option("--detach", help="Work in the background, and print the run's id.")
]
PriceDateOption = Annotated[
    datetime | None,
    typer.Option(
        formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="Show costs at that day's prices."
    ),
]


def call_limits(
    concurrency: int | None, max_spend: float | None, retries: int | None, timeout: float | None
) -> dict[str, Any]:
    return {
        "concurrency": concurrency,
        "max_spend": max_spend,
        "retries": retries,
        "timeout": timeout,
    }


def show_estimate(estimate: Estimate, as_json: bool) -> None:
    if as_json:
        say_json({"schema": 1, "dry_run": True} | asdict(estimate))
        return
    for first in estimate.first_requests:
        priced = f", priced by {first.price_source}" if first.price_source else ""
        say(f"First request of {first.side} ({first.role}), to {first.endpoint}{priced}:")
        say(json.dumps(first.body, indent=2, ensure_ascii=False, default=str) + "\n")
    if files := Attachment.from_rows(estimate.attachments):
        say(f"{count(len(files), 'image or file', 'images and files')}, each stored once:")
        for one in files[:_MOST_FILES_LISTED]:
            say(f"  {described(one)}")
        say(
            f"  and {len(files) - _MOST_FILES_LISTED:,} more\n"
            if files[_MOST_FILES_LISTED:]
            else ""
        )
    sides = count(len(estimate.first_requests), "side")
    whole = estimate.cases * estimate.samples * len(estimate.first_requests)
    say(
        f"{count(estimate.calls, 'call')}: {count(estimate.cases, 'case')} × "
        f"{count(estimate.samples, 'sample')} × {sides}"
        + (", less the answers that are stored" if estimate.calls < whole else "")
    )
    if estimate.most_calls > estimate.calls:
        say(f"Up to {estimate.most_calls:,} calls if every tool loop runs to max_steps")
    if estimate.judge_calls:
        say(f"Up to {count(estimate.judge_calls, 'judge call')}")
    assumed = ", with every reply at its limit and no retries" if estimate.worst_case_usd else ""
    say(f"Worst-case cost: {dollars(estimate.worst_case_usd)}{assumed}")
    for line in [*estimate.unbounded, *estimate.notices]:
        say(line)
    say("Nothing was sent.")


def _say_detached(path: Path, as_json: bool) -> None:
    with RunFile(path) as run:
        if as_json:
            say_json({"schema": 1, "run": run.id, "path": path, "state": run.state})
        else:
            say(run.id)
            tell(f"Watch it with `tui-regress open {run.id}`.")


def finish_run(
    path: Path, as_json: bool, strict: bool, price_date: datetime | None = None
) -> NoReturn:
    with RunFile(path) as run:
        if run.state == "stopped":
            tell(f"The run stopped: {run.stop_reason}")
        finish(
            run,
            as_json=as_json,
            strict=strict,
            price_date=price_date.date() if price_date else None,
        )


def work_then_finish(
    path: Path,
    work: Callable[[control.Tell], object],
    as_json: bool,
    strict: bool,
    price_date: datetime | None = None,
) -> NoReturn:
    try:
        # Whatever the user's own code prints must not mix with the result.
        with showing_progress(path) as tell_beside_bar, redirect_stdout(sys.stderr):
            work(tell_beside_bar)
    except KeyboardInterrupt:
        with RunFile(path) as run:
            progress = RunFollower(run).poll()
            tell(
                f"Interrupted with {progress.done:,} of {progress.total:,} answers stored. "
                f"`tui-regress resume {run.id}` finishes the run."
            )
        raise
    finish_run(path, as_json, strict, price_date)


def carry_on(
    path: Path,
    work: Callable[[control.Tell], object],
    detach: bool,
    as_json: bool,
    strict: bool,
    price_date: datetime | None = None,
) -> None:
    """With `detach`, `work` only starts a worker."""
    if detach:
        work(tell)
        _say_detached(path, as_json)
    else:
        work_then_finish(path, work, as_json, strict, price_date)


def start(
    path: Path, detach: bool, as_json: bool, strict: bool, price_date: datetime | None = None
) -> None:
    work = (lambda _: detaching.detach(path)) if detach else partial(control.execute, path)
    carry_on(path, work, detach, as_json, strict, price_date)
