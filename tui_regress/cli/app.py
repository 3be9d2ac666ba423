"""The `tui-regress` command: its table of subcommands, and its help."""

from pkgutil import resolve_name
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tui_regress import __version__
from tui_regress.cli.encoding_option import add_encoding_option
from tui_regress.cli.launch import launch
from tui_regress.errors import did_you_mean

# Each command is `module:attribute` in this package: a function, or a Typer of subcommands.
# Only the one that is called gets imported, and the summaries here keep `--help` from
# importing any.
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "Most used": {
        "trial": ("trial:trial", "Try a candidate on a log; no suite is needed."),
        "review": ("review:review", "Review the answers on which a trial's models differ."),
        "init": ("init:init", "Write a suite, from scratch, a spreadsheet or a log."),
        "run": ("run:run", "Run a suite headless and print the verdict."),
        "open": ("open_app:open_run", "Open a run in the app."),
        "decide": ("decide:decide", "Record a go or no-go decision."),
        "report": ("report:report", "Render a run as text, Markdown, HTML, JSON or CSV."),
    },
    "Other ways to compare": {
        "new": ("open_app:new", "Set up a run in the app."),
        "compare": ("compare:compare", "Give the verdict on results that exist already."),
        "plan": ("plan:plan", "Say how many cases a verdict needs."),
    },
    "After a run": {
        "explain": ("decide:explain", "Explain lost cases, one or a group at a time."),
        "label": ("label:label", "Label answers, to measure the judge."),
        "calibrate": ("calibrate:calibrate", "Measure the judge against your labels."),
        "prompt": ("prompt:app", "Show a run's prompt, and write it to the suite."),
        "settle": ("settle:settle", "Go on with an inconclusive run, until it has a verdict."),
        "log": ("decide:log", "List the recorded decisions."),
    },
    "Manage runs": {
        "runs": ("runs:runs", "List past and running runs."),
        "stop": ("manage:stop", "Stop a run; it can be resumed."),
        "resume": ("manage:resume", "Finish a stopped run, or retry its errors."),
        "regrade": ("manage:regrade", "Apply edited checks to stored answers."),
        "merge": ("manage:merge", "Join the shards of one run."),
    },
    "Cases and set-up": {
        "cases": ("cases:app", "Sample, add, scrub, check and freeze cases."),
        "doctor": ("doctor:doctor", "Check keys, endpoints and the terminal."),
    },
    "Before and after the switch": {
        "models": ("models:app", "List models and check their retirement dates."),
        "shadow": ("shadow:shadow", "Copy live traffic to the candidate."),
        "canary": ("canary:canary", "Watch a canary, and roll it back on a breach."),
        "rollout": ("rollout:app", "Plan, advance and roll back the stages."),
        "history": ("history:history", "Plot a suite's runs over time, and flag drift."),
        "serve": ("serve:serve", "Serve runs and decisions to your team, read-only."),
    },
}
_TARGETS = {name: target for group in COMMANDS.values() for name, (target, _) in group.items()}
READING_FILES = {
    "new", "run", "compare", "plan", "open", "calibrate", "resume", "regrade", "init", "cases",
    "trial", "review", "shadow", "canary", "doctor", "settle",
}  # fmt: skip
"""The commands that read users' tables or logs, and so take `--encoding`."""
OPENING_RUNS = {
    "open", "review", "report", "explain", "label", "decide", "prompt", "resume", "settle",
    "regrade", "rollout",
}  # fmt: skip
"""The commands that need a run's suite or what lies beside it, and so take `--suite`."""

EXAMPLES = """\b
Examples:
  tui-regress                                         open the app
  tui-regress run support-intents baseline candidate  a sample; needs no key
  tui-regress trial requests.jsonl claude-sonnet-5-5 --max-spend 5
  tui-regress run evals/ gpt-5.6 claude-sonnet-5-5 --max-spend 5
  tui-regress run evals/ production --baseline-ref main --max-spend 5
  tui-regress decide latest go --by "$USER"

\b
Exit codes: 0 not blocked, 1 no-go, 2 bad input or incomplete,
3 inconclusive under --strict, 130 interrupted."""


class LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_TARGETS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _TARGETS:
            return None
        target = resolve_name(f"tui_regress.cli.{_TARGETS[cmd_name]}")
        holder = typer.Typer(rich_markup_mode=None)
        if isinstance(target, typer.Typer):
            holder.add_typer(target, name=cmd_name, no_args_is_help=True)
        else:
            holder.command(cmd_name)(target)
        command = typer.main.get_group(holder).commands[cmd_name]
        if cmd_name in READING_FILES:
            add_encoding_option(command)
        if cmd_name in OPENING_RUNS:
            resolve_name("tui_regress.cli.run_suite_option:add_suite_option")(command)
        return command

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in _TARGETS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"there is no command {args[0]!r}{did_you_mean(args[0], _TARGETS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """They are listed before the options instead."""

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        super().format_help_text(ctx, formatter)
        width = max(map(len, _TARGETS))
        for heading, commands in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(n.ljust(width), text) for n, (_, text) in commands.items()])


app = typer.Typer(
    name="tui-regress",
    cls=LazyCommands,
    epilog=EXAMPLES,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Can we move our product from this model to that one?

    With no command, this opens the app.
    """
    if version:
        print(f"tui-regress {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        launch()
