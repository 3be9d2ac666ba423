"""`stop`, `resume`, `regrade` and `merge`."""

from typing import Annotated

import typer

from tui_regress.cli.common import JsonOption, RunArgument, StrictOption, say, say_json, tell
from tui_regress.cli.working import (
    ConcurrencyOption,
    DetachOption,
    MaxSpendOption,
    PriceDateOption,
    RetriesOption,
    TimeoutOption,
    call_limits,
    carry_on,
    finish_run,
    work_then_finish,
)
from tui_regress.errors import UserError
from tui_regress.run import control, stopping
from tui_regress.run.merge import merge as merge_shards
from tui_regress.run.regrade import regrade as regrade_run
from tui_regress.shadow.live_proxies import live_proxies
from tui_regress.store.listing import find_run
from tui_regress.store.progress import RunFollower
from tui_regress.store.runfile import RunFile

_STOP_PATIENCE_SECONDS = 30


def stop(
    run: RunArgument,
    wait: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0, max=86400, help="How long the calls in flight get to finish."
        ),
    ] = stopping.GRACE_SECONDS,
    proxy: Annotated[
        bool, typer.Option("--proxy", help="Also end the proxy of a detached shadow run.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Stop a run. Its answers are kept, and `resume` finishes it.

    \b
    Example:
      tui-regress stop latest --wait 120
    """
    path = find_run(run)
    listening = [one for one in live_proxies() if one.run == path.stem]
    if proxy and not listening:
        raise UserError(f"no proxy listens in the background for {path.stem}")
    was_running = stopping.request_stop(path, wait)
    for one in listening:
        if proxy:
            one.end()
        tell(f"The proxy at {one.url} {'has ended' if proxy else 'goes on; --proxy ends it'}.")
    if not stopping.wait_until_stopped(path, wait + _STOP_PATIENCE_SECONDS):
        raise UserError("the run was asked to stop, but its process has not answered yet", path)
    with RunFile(path) as file:
        progress = RunFollower(file).poll()
        stored = f"{progress.done:,} of {progress.total:,} answers"
        if as_json:
            figures = {"state": progress.state, "answers": progress.done, "total": progress.total}
            say_json({"schema": 1, "run": file.id, "was_running": was_running} | figures)
        elif was_running and progress.state == "stopped":
            say(f"Stopped with {stored}. `tui-regress resume {file.id}` finishes the run.")
        else:
            say(f"{file.id} is not running: it {progress.state} with {stored}.")


def resume(
    run: RunArgument,
    errors: Annotated[
        bool, typer.Option("--errors", help="Also retry failed calls and ungraded answers.")
    ] = False,
    concurrency: ConcurrencyOption = None,
    max_spend: MaxSpendOption = None,
    retries: RetriesOption = None,
    timeout: TimeoutOption = None,
    detach: DetachOption = False,
    price_date: PriceDateOption = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Finish a stopped or killed run, with the suite and options stored in it.

    \b
    Examples:
      tui-regress resume latest --max-spend 20
      tui-regress resume latest --errors
    """
    path = find_run(run)
    changes = call_limits(concurrency, max_spend, retries, timeout)

    def work(tell: control.Tell) -> None:
        control.resume(path, errors=errors, detached=detach, changes=changes, tell=tell)

    carry_on(path, work, detach, as_json, strict, price_date)


def regrade(
    run: RunArgument,
    suite: Annotated[
        str | None,
        typer.Option(metavar="SUITE", help="The edited suite; the run's own by default."),
    ] = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Apply edited checks, expected values and gate to a run's stored answers.

    Neither side is called again. The earlier grades are kept as a revision.

    \b
    Example:
      tui-regress regrade latest
    """
    path = find_run(run)

    def work(tell: control.Tell) -> None:
        edits = regrade_run(path, suite, tell)
        tell(f"Regraded: {'; '.join(edits) or 'nothing has changed'}.")

    work_then_finish(path, work, as_json, strict)


def merge(
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN", help="Every shard: an id or a run file.")
    ],
    strict: StrictOption = False,
    as_json: JsonOption = False,
) -> None:
    """Join the shards of `run --shard I/N` into one run, and print its verdict.

    \b
    Example:
      tui-regress merge shards/*.sqlite
    """
    finish_run(merge_shards([find_run(run) for run in runs]), as_json, strict)
