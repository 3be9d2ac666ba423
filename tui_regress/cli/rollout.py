"""`rollout`: plan the stages, move the flag, and see where a migration stands."""

from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from tui_regress.cli.common import (
    EXIT_BAD_INPUT,
    ByOption,
    CandidateOption,
    JsonOption,
    LogOption,
    RetiresOption,
    RunArgument,
    say,
    say_json,
    say_table,
    tell,
    warn,
)
from tui_regress.decisions.choice import read_stages
from tui_regress.decisions.due_dates import read_due_date
from tui_regress.decisions.logfile import to_json_value
from tui_regress.errors import UserError
from tui_regress.files.cells import read_date
from tui_regress.files.git import current_user
from tui_regress.review.review import open_review
from tui_regress.rollout import stages
from tui_regress.rollout.checklist import MARKS, checklist_for
from tui_regress.rollout.finding import MigrationFinder
from tui_regress.rollout.migration import (
    Migration,
    as_tables,
)
from tui_regress.text.safe import one_line

app = typer.Typer(
    rich_markup_mode=None,
    help="""Plan, advance and roll back the stages of a switch.

    \b
    Example:
      tui-regress rollout plan latest --flag model-flag.json
      tui-regress rollout advance --why "staff first"
    """,
)

DecidedRun = Annotated[
    str | None, typer.Argument(metavar="RUN", help="Needed only when there are several.")
]
WhyOption = Annotated[str, typer.Option(metavar="TEXT", help="The reason, for the log.")]
FlagOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The flag file; the plan's by default.")
]
CommandOption = Annotated[
    str | None, typer.Option(metavar="COMMAND", help="A shell command to run after a rollback.")
]
NameOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="What the flag calls this model.")
]


def tell_rollback(rollback: stages.Rollback) -> None:
    if rollback.command_output:
        tell(rollback.command_output)
    done = "the flag is back on the baseline, but " if rollback.flag else ""
    for problem in rollback.problems:
        tell(f"error: {done}{problem}")


def _status(migration: Migration) -> dict[str, Any]:
    plan, decision, cautions = migration.planned(), migration.decision, []
    try:
        flag = stages.own_flag(migration)
    except UserError as fault:
        flag, cautions = None, [str(fault)]
    return {
        "run": decision.run,
        "baseline": decision.baseline,
        "candidate": decision.candidate,
        "stage": flag and stages.stage_of(flag),
        "share": flag and flag.share,
        "audience": flag and flag.audience,
        "next_stage": flag and stages.next_stage(plan, flag),
        "stages": plan.stages,
        "starts_on": plan.starts_on,
        "ends_on": plan.ends_on,
        "retires_on": stages.retirement(migration),
        "flag": str(migration.flag_path),
        "log": str(decision.path),
        "open_conditions": [
            {"number": n} | asdict(condition) for n, condition in migration.open_conditions.items()
        ],
        "events": as_tables(migration.events),
        "warnings": cautions + stages.cautions(migration, date.today()),
    }


def _say_status(migration: Migration, as_json: bool) -> None:
    status = _status(migration)
    if as_json:
        say_json(to_json_value(status))
        return
    say(one_line(migration.decision.switch))
    if status["audience"]:
        say(f"The candidate serves {status['audience']}. Flag: {status['flag']}")
    say()
    marks = {status["next_stage"]: "next", status["stage"]: "now"}
    planned = zip(status["stages"], status["starts_on"], strict=True)
    rows = [[stage, str(day), marks.get(stage, "")] for stage, day in planned]
    rows.append(["done", str(status["ends_on"]), ""])
    if status["retires_on"]:
        rows.append(["baseline retires", str(status["retires_on"]), ""])
    say_table(["STAGE", "PLANNED", ""], rows)
    say()
    say_table(
        ["WHEN (UTC)", "WHO", "WHAT", "WHY"],
        [[f"{e.at:%Y-%m-%d %H:%M}", e.by, e.summary, e.why] for e in migration.events],
    )
    for number, condition in migration.open_conditions.items():
        say(one_line(f"Open condition {number}: {condition}", 1000))
    for warning in status["warnings"]:
        warn(warning)


@app.command()
def plan(
    run: DecidedRun = None,
    flag: Annotated[
        Path, typer.Option(metavar="FILE", help="The file that your app reads.")
    ] = Path("model-flag.json"),
    stage_list: Annotated[
        str | None, typer.Option("--stages", metavar="LIST", help="The decision's by default.")
    ] = None,
    start: Annotated[str, typer.Option(metavar="DATE", help="The first day.")] = "today",
    stage_days: Annotated[
        int, typer.Option(min=0, max=365, metavar="N", help="Days in each stage.")
    ] = stages.STAGE_DAYS,
    rollback_days: Annotated[
        int, typer.Option(min=0, metavar="N", help="Days that the baseline must outlive the plan.")
    ] = stages.ROLLBACK_DAYS,
    retires_on: RetiresOption = None,
    on_rollback: CommandOption = None,
    baseline_name: NameOption = None,
    candidate_name: NameOption = None,
    by: ByOption = "",
    why: WhyOption = "",
    candidate: CandidateOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Lay out the stages from a recorded go. The flag starts with the candidate off.

    \b
    Example:
      tui-regress rollout plan latest --flag model-flag.json --on-rollback ./page-oncall.sh
    """
    migration = MigrationFinder(log, warn).to_plan(run, candidate)
    layout = stages.PlanOptions(
        flag=flag,
        start=read_due_date(start, date.today()),
        stages=read_stages(stage_list) if stage_list else None,
        stage_days=stage_days,
        rollback_days=rollback_days,
        retires_on=read_date(retires_on, "--retires-on"),
        baseline_name=baseline_name,
        candidate_name=candidate_name,
        on_rollback=on_rollback,
    )
    stages.plan(migration, layout, by or current_user(), why)
    _say_status(migration, as_json)


@app.command()
def advance(
    run: DecidedRun = None,
    to: Annotated[
        str | None, typer.Option(metavar="STAGE", help="Skip ahead to this stage.")
    ] = None,
    by: ByOption = "",
    why: WhyOption = "",
    candidate: CandidateOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Move the flag to the next stage.

    \b
    Example:
      tui-regress rollout advance --why "two quiet days at 5%"
    """
    migration = MigrationFinder(log, warn).current(run, candidate)
    stages.advance(migration, by or current_user(), why, to)
    _say_status(migration, as_json)


@app.command()
def rollback(
    run: DecidedRun = None,
    flag: FlagOption = None,
    on_rollback: CommandOption = None,
    by: ByOption = "",
    why: WhyOption = "",
    candidate: CandidateOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Send every user back to the baseline. The plan's rollback command runs after that.

    \b
    Example:
      tui-regress rollout rollback --why "refund answers are wrong"
    """
    target = MigrationFinder(log, warn).to_roll_back(flag, run, candidate)
    done = stages.roll_back(target, by or current_user(), why, on_rollback)
    tell_rollback(done)
    if as_json:
        stage, share = ("off", 0) if done.flag else (None, None)
        unplanned = {"stage": stage, "share": share, "flag": str(target.flag_path)}
        status = _status(target.migration) if target.migration else unplanned
        outcome = {"rolled_back": done.took_effect, "problems": done.problems}
        say_json(to_json_value(status | outcome))
    elif target.migration:
        _say_status(target.migration, as_json)
    elif done.flag:
        say(one_line(f"The flag sends every user to {done.flag.baseline}."))
        warn("no plan names this flag, so nothing was logged")
    if done.problems:
        raise typer.Exit(EXIT_BAD_INPUT)


@app.command()
def status(
    run: DecidedRun = None,
    candidate: CandidateOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the flag, the plan, and every move so far.

    \b
    Example:
      tui-regress rollout status --json
    """
    _say_status(MigrationFinder(log, warn).current(run, candidate), as_json)


@app.command()
def resolve(
    number: Annotated[int, typer.Argument(metavar="N", help="As `log` numbers the conditions.")],
    run: DecidedRun = None,
    by: ByOption = "",
    why: WhyOption = "",
    candidate: CandidateOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record that one of the decision's conditions is met.

    \b
    Example:
      tui-regress rollout resolve 1 --why "the refund prompt is fixed"
    """
    migration = MigrationFinder(log, warn).with_open_conditions(run, candidate)
    event = stages.resolve(migration, number, by or current_user(), why)
    if as_json:
        say_json(to_json_value(event.model_dump(exclude_none=True)))
    else:
        say(one_line(f"Met: {event.condition}. Still open: {len(migration.open_conditions)}."))


@app.command()
def checklist(
    run: RunArgument = "latest",
    candidate: CandidateOption = None,
    log: LogOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show what is done and what is left of a migration.

    \b
    Example:
      tui-regress rollout checklist latest
    """
    with open_review(run, candidate) as review:
        items = checklist_for(review, log)
    if as_json:
        say_json([asdict(item) for item in items])
        return
    for item in items:
        say(f"{MARKS[item.status]} {item.title:<20}{one_line(item.detail, 1000)}")
        if item.next_step:
            say(f"{'':22}→ {one_line(item.next_step, 1000)}")
