"""`explain`, `decide` and `log`: from reading the lost cases to a recorded decision."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, get_args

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
from tui_regress.decisions.choice import (
    DEFAULT_STAGES,
    Choice,
    Condition,
    ConditionNeeded,
    OverrideNeeded,
    read_call,
    read_stages,
)
from tui_regress.decisions.entry import accepts_must_fix, build_entry, must_fix_risk
from tui_regress.decisions.log import Decision, known_logs, log_path, logs_named
from tui_regress.decisions.logfile import append, as_stored, mend, to_json_value, to_toml
from tui_regress.errors import UserError, did_you_mean
from tui_regress.files.cells import read_date
from tui_regress.files.git import current_user
from tui_regress.present.explanations import marked_must_fix, offer
from tui_regress.records import Explanation, ExplanationKind
from tui_regress.review.review import Review, open_review
from tui_regress.rollout.migration import as_tables, decisions_with_events
from tui_regress.suite.discover import find_suite, peek
from tui_regress.text.numbers import count, first_few
from tui_regress.text.safe import one_line

KINDS: tuple[ExplanationKind, ...] = get_args(ExplanationKind)


def _say_entries(value: Any) -> None:
    say_json(to_json_value(value))


def _conditions(texts: list[str], owners: list[str], dates: list[str]) -> list[Condition]:
    for option, values in (("--owner", owners), ("--due", dates)):
        if values and not texts:
            raise UserError(f"{option} belongs to a --condition")
        if texts and len(values) not in (1, len(texts)):
            raise UserError(f"give one {option} for each --condition, or one for all of them")
    return [
        Condition.typed(text, owners[n % len(owners)], dates[n % len(dates)])
        for n, text in enumerate(texts)
    ]


def decide(
    run: RunArgument,
    decision: Annotated[
        str, typer.Argument(metavar="DECISION", help="go, go-with-conditions or no-go.")
    ],
    by: Annotated[str, typer.Option(metavar="NAME", help="Who decided.")],
    condition: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What has to be done. Repeatable.")
    ] = None,
    owner: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Who owns the condition.")
    ] = None,
    due: Annotated[
        list[str] | None, typer.Option(metavar="DATE", help="Its date: 2027-01-15, friday, 2w.")
    ] = None,
    override: Annotated[
        str, typer.Option(metavar="REASON", help="Why you go ahead over no-go or incomplete.")
    ] = "",
    note: Annotated[str, typer.Option(metavar="TEXT", help="Anything else to record.")] = "",
    stages: Annotated[str, typer.Option(metavar="LIST", help="The rollout's stages.")] = ",".join(
        DEFAULT_STAGES
    ),
    retires_on: RetiresOption = None,
    candidate: CandidateOption = None,
    log: LogOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the entry.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Append a decision on a run to decisions.toml.

    \b
    Examples:
      tui-regress decide latest no-go --by "$USER" --note "refunds regressed"
      tui-regress decide latest go-with-conditions --by "$USER" \\
        --condition "fix the refund prompt" --owner payments --due friday
    """
    choice = Choice(
        read_call(decision),
        by,
        _conditions(condition or [], owner or [], due or []),
        override,
        note,
        read_stages(stages),
        read_date(retires_on, "--retires-on"),
    )
    with open_review(run, candidate) as review:
        try:
            entry = as_stored(build_entry(review, choice))
        except ConditionNeeded:
            advice = "name each condition: --condition TEXT --owner NAME --due DATE"
            raise UserError(advice) from None
        except OverrideNeeded as needed:
            advice = f"the verdict is {needed.verdict}, so going ahead needs --override REASON"
            raise UserError(advice) from None
        path, comparison = log or log_path(review.run), review.comparison()
    if accepts_must_fix(comparison, choice.decision):
        warn(
            f"{must_fix_risk(comparison)}, which the entry records as accepted. "
            "To require the fix, decide go-with-conditions."
        )
    if not dry_run:
        append(path, entry)
    if as_json:
        _say_entries(entry | {"log": str(path)})
    elif dry_run:
        say(to_toml(entry).rstrip())
    else:
        say(f"Recorded in {path}\n")
        _say_decision(Decision.read(path, entry))
        for point in entry.get("unresolved", []) if choice.decision != "no-go" else []:
            warn(f"recorded as unresolved: {one_line(point)}")


def _say_decision(decision: Decision) -> None:
    when = f"{decision.at:%Y-%m-%d %H:%M %Z}" if decision.at else "undated"
    by = one_line(decision.by) or "nobody named"
    say(f"{when}  {one_line(decision.decision).upper()}  by {by}")
    run = f"run {decision.run}, verdict {decision.verdict}" if decision.run else ""
    for line in filter(None, [decision.switch, run, *decision.remarks]):
        say(f"  {one_line(line, 1000)}")


def log(
    suite: Annotated[
        str | None, typer.Argument(metavar="SUITE", help="Only this suite's decisions.")
    ] = None,
    log: LogOption = None,
    mending: Annotated[
        bool, typer.Option("--mend", help="First keep both sides of a git merge's conflict.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """List the recorded decisions, newest first.

    It reads the logs under this folder, beside the suites of your runs, and in the home.

    \b
    Example:
      tui-regress log evals/ --json
    """
    found = peek(find_suite(suite)) if suite else None
    paths = logs_named(log) if log else known_logs(found.path.parent if found else Path.cwd())
    for path in filter(mend, paths) if mending else ():
        tell(f"Mended {path}. Check it, then `git add` it.")
    decisions, faults = decisions_with_events(paths)
    if found:
        decisions = [(d, events) for d, events in decisions if d.is_about(found)]
    if as_json:
        _say_entries(
            [
                d.values | {"rollout": as_tables(events), "log": str(d.path)}
                for d, events in decisions
            ]
        )
    elif decisions:
        say("\n".join(dict.fromkeys(f"# {decision.path}" for decision, _ in decisions)))
        for decision, events in decisions:
            say()
            _say_decision(decision)
            for event in events:
                say(f"  {one_line(str(event), 1000)}")
    elif not faults:
        tell("No decisions yet. Record one with: tui-regress decide latest go --by NAME")
    for fault in faults:
        tell(f"error: {fault}")
    if faults:
        raise typer.Exit(EXIT_BAD_INPUT)


def _read_kind(typed: str | None) -> ExplanationKind:
    folded = "-".join((typed or "").lower().replace("_", " ").split())
    for kind in KINDS:
        if kind == folded:
            return kind
    raise UserError(f"--kind is one of {', '.join(KINDS)}{did_you_mean(folded, KINDS)}")


def _group_cause(review: Review, typed: str) -> str:
    causes = [group.cause for group in review.groups()]
    if typed in causes:
        return typed
    if typed.isdecimal() and 1 <= int(typed) <= len(causes):
        return causes[int(typed) - 1]
    hint = did_you_mean(typed, causes) or "; `tui-regress explain RUN` lists them"
    raise UserError(f"there is no group {typed!r}{hint}")


def _lost_positions(review: Review, ids: list[str]) -> list[int]:
    lost = {row.id: row.position for row in review.cases(outcome="lost")} if ids else {}
    for case_id in ids:
        if case_id not in lost:
            raise UserError(f"{case_id!r} is not a lost case{did_you_mean(case_id, lost)}")
    return [lost[case_id] for case_id in ids]


def _cases_of(review: Review, cause: str) -> dict[str, Any]:
    rows, said = list(review.cases(group=cause)), review.explanations
    return {"cases": [row.id for row in rows]} | {
        name: {row.id: asdict(found[row.position]) for row in rows if row.position in found}
        for name, found in (("explanations", said.standing), ("offered", said.offered))
    }


def _say_offers(review: Review) -> None:
    by_words: dict[str, list[str]] = {}
    for position, said in review.explanations.offered.items():
        by_words.setdefault(offer(said), []).append(review.run.case_id(position))
    if by_words:
        say("\nSaid of another answer or candidate; --offered takes it for the cases you name:")
    for words, ids in by_words.items():
        say(f"  {one_line(first_few(ids, 3))}: {one_line(words)}")


def _offers_for(
    review: Review, positions: set[int], by: str
) -> list[tuple[Explanation, list[int]]]:
    shared: dict[tuple[ExplanationKind, str], list[int]] = {}
    for position, said in review.explanations.offered.items():
        if position in positions:
            shared.setdefault((said.kind, said.note), []).append(position)
    if not shared:
        raise UserError("no explanation is on offer for these cases; give --kind and --note")
    return [(Explanation(kind, note, by), cases) for (kind, note), cases in shared.items()]


def _save(review: Review, positions: list[int], said: Explanation, overrule: bool) -> Path:
    marked = review.explanations.must_fixes(positions) if said.kind != "must-fix" else []
    saved_in = review.explain(positions, said, overrule=overrule)
    if replaced := [one for one in marked if overrule or one.is_by(said.by)]:
        warn(one_line(f"{marked_must_fix(replaced)}, which this replaces"))
    if held := [one for one in marked if not (overrule or one.is_by(said.by))]:
        warn(one_line(f"{marked_must_fix(held)}, which still stands; --overrule replaces it"))
    if saved_in != review.explanations.path:
        warn(f"{review.explanations.path} cannot be written, so only the run file has this")
    return saved_in


def _say_groups(review: Review, as_json: bool) -> None:
    groups = review.groups()
    if as_json:
        say_json([asdict(group) | _cases_of(review, group.cause) for group in groups])
    elif groups:
        rows = [
            [str(n), f"{g.size:,}", f"{g.explained:,}", review.cases(group=g.cause)[0].id, g.cause]
            for n, g in enumerate(groups, 1)
        ]
        say_table(["GROUP", "LOST", "EXPLAINED", "FIRST CASE", "CAUSE"], rows)
        for notice in review.explanations.notices():
            say(notice)
        _say_offers(review)
        if left := [n for n, group in enumerate(groups, 1) if group.explained < group.size]:
            tell(
                f"Next: tui-regress explain {review.run.id} --group {left[0]} --kind KIND "
                "--note TEXT, where KIND is noise, bad-case, accepted or must-fix"
            )
    else:
        say("No case was lost.")


def explain(
    run: RunArgument,
    cases: Annotated[
        list[str] | None, typer.Argument(metavar="CASE", help="The ids of lost cases.")
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="N", help="A whole group, by its number or cause. Repeatable."),
    ] = None,
    kind: Annotated[
        str | None, typer.Option("--kind", metavar="KIND", help=f"{', '.join(KINDS)}.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Why these were lost.")] = "",
    offered: Annotated[
        bool, typer.Option("--offered", help="Take the kind and note that another run offers.")
    ] = False,
    overrule: Annotated[
        bool, typer.Option("--overrule", help="Replace somebody else's must-fix.")
    ] = False,
    by: ByOption = "",
    candidate: CandidateOption = None,
    as_json: JsonOption = False,
) -> None:
    """Explain lost cases. With no case or group, list the groups that share a cause.

    \b
    Examples:
      tui-regress explain latest
      tui-regress explain latest --group 1 --kind must-fix --note "drops the currency"
      tui-regress explain latest refund-007 --kind bad-case --note "expected is outdated"
    """
    with open_review(run, candidate) as review:
        if not cases and not group:
            if kind or note or offered:
                raise UserError("name the cases to explain, or a --group")
            _say_groups(review, as_json)
            return
        if offered and (kind or note):
            raise UserError("give either --offered, or --kind and --note")
        by = by.strip() or current_user()
        typed = None if offered else Explanation(_read_kind(kind), note.strip(), by)
        if typed and not typed.note:
            raise UserError("an explanation needs a --note")
        positions = set(_lost_positions(review, cases or []))
        for name in group or []:
            positions.update(review.cases(group=_group_cause(review, name)).positions)
        given = [(typed, sorted(positions))] if typed else _offers_for(review, positions, by)
        for said, covered in given:
            saved_in = _save(review, covered, said, overrule)
        comparison = review.comparison()
    reviewed, saved = comparison.reviewed, sum(len(covered) for _, covered in given)
    if as_json:
        outcome = {"verdict": comparison.verdict, "file": str(saved_in)}
        say_json({"saved": saved, **asdict(reviewed), **outcome})
    else:
        for said, covered in given:
            say(f"Explained {count(len(covered), 'case')} as {said.kind}.")
        tell(f"Saved in {saved_in}")
        say(
            f"{reviewed.explained:,} of {count(reviewed.lost, 'lost case')} explained; "
            f"the verdict is {comparison.verdict}."
        )
