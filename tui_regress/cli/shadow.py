"""`shadow`: copy live traffic to the candidate, from a proxy or from a log."""

import math
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from tui_regress.cli.common import (
    EXIT_BAD_INPUT,
    EXIT_INTERRUPTED,
    FieldOption,
    JsonOption,
    PatternOption,
    RegionOption,
    SuiteArgument,
    say,
    say_json,
    tell,
)
from tui_regress.cli.serve import HostOption
from tui_regress.cli.suite_options import MapOption
from tui_regress.errors import UserError
from tui_regress.exposure import LOOPBACK
from tui_regress.logs.mapping import parse_mapping
from tui_regress.logs.reader import locate_log
from tui_regress.shadow.detached import start_detached
from tui_regress.shadow.running import DEFAULT_PORT, ShadowRequest, base_urls, read_share
from tui_regress.shadow.setup import ShadowOptions
from tui_regress.suite.load import load_settings


def shadow(
    suite: SuiteArgument,
    baseline: Annotated[
        str, typer.Argument(metavar="BASELINE", help="The model that your app calls today.")
    ],
    candidate: Annotated[
        str, typer.Argument(metavar="CANDIDATE", help="The model that gets the copies.")
    ],
    port: Annotated[
        int | None,
        typer.Option("--port", min=0, max=65535, metavar="PORT", help=f"[default: {DEFAULT_PORT}]"),
    ] = None,
    host: HostOption = LOOPBACK,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that apps reach it by.")
    ] = None,
    match_model: Annotated[
        bool, typer.Option("--match-model", help="Copy only requests that name the baseline.")
    ] = False,
    log: Annotated[
        Path | None, typer.Option("--from", metavar="LOG", help="Follow a JSONL log; no proxy.")
    ] = None,
    mapped: MapOption = None,
    new_only: Annotated[
        bool, typer.Option("--new-only", help="Pass over what the log holds already.")
    ] = False,
    once: Annotated[bool, typer.Option("--once", help="End at the end of the log.")] = False,
    share: Annotated[
        str, typer.Option("--share", metavar="SHARE", help="How much of the traffic to copy.")
    ] = "100%",
    max_spend: Annotated[
        float | None, typer.Option(min=0, metavar="USD", help="For the candidate and the judge.")
    ] = None,
    concurrency: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="Copies in flight.")
    ] = ShadowOptions.concurrency,
    queue: Annotated[
        int, typer.Option(min=1, metavar="N", help="Copies that may wait; more are dropped.")
    ] = ShadowOptions.queue,
    timeout: Annotated[
        float, typer.Option(min=0.001, metavar="SECONDS", help="For one copy.")
    ] = ShadowOptions.timeout,
    cross_provider: Annotated[
        bool,
        typer.Option("--allow-cross-provider", help="Send users' content to another provider."),
    ] = False,
    raw: Annotated[bool, typer.Option("--no-scrub", help="Store the text as it was.")] = False,
    patterns: PatternOption = None,
    regions: RegionOption = None,
    fields: FieldOption = None,
    detach: Annotated[
        bool, typer.Option("--detach", help="Go on in the background; `stop --proxy` ends a proxy.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Copy live traffic to the candidate. Callers get the baseline's reply, unchanged.

    \b
    Examples:
      tui-regress shadow evals/ gpt-5.6-sol gpt-6.1-sol --port 8401 --share 10% --max-spend 20
      tui-regress shadow evals/ gpt-5.6-sol gpt-6.1-sol --from requests.jsonl
    """
    if log and (port is not None or host != LOOPBACK or allow_host or match_model):
        raise UserError("--from starts no proxy, so it takes none of the proxy's options")
    if not log and (mapped or new_only or once):
        raise UserError("--map, --new-only and --once go with --from LOG")
    if raw and (patterns or regions):
        raise UserError("--pattern and --region add to the scrubbing, which --no-scrub turns off")
    if not math.isfinite(timeout + (max_spend or 0)):
        raise UserError("--timeout and --max-spend take a number")
    options = ShadowOptions(
        read_share(share),
        queue,
        concurrency,
        timeout,
        max_spend,
        cross_provider,
        match_model,
        not raw,
        patterns or [],
        regions or [],
        fields or [],
    )
    request = ShadowRequest(
        load_settings(suite),
        baseline,
        candidate,
        options,
        host=host,
        port=DEFAULT_PORT if port is None else port,
        allowed_hosts=allow_host or [],
        log=log and locate_log(log),
        mapping=parse_mapping(mapped or ()),
        new_only=new_only,
        once=once,
    )
    if detach:
        started = start_detached(request)
        if as_json:
            say_json(started._asdict())
        else:
            say(
                f"Copying to {started.run}." + (f" {base_urls(started.url)}" if started.url else "")
            )
        return
    with redirect_stdout(sys.stderr):  # What a user's check prints must stay out of the JSON.
        ending, interrupted = request.run(tell)
    counts = ending.counts
    if as_json:
        say_json({"run": ending.run, "stopped": ending.halt_reason} | counts.as_json())
    else:
        say(counts.summary())
        if ending.run:
            say(f"For the verdict: tui-regress report {ending.run}")
    if interrupted:
        raise typer.Exit(EXIT_INTERRUPTED)
    if log and ending.halt_reason:
        raise typer.Exit(EXIT_BAD_INPUT)
