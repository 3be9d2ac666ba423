"""Where a migration stands, item by item. Nothing is ticked by hand, and nothing goes online."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

from tui_regress.compare.result import Comparison
from tui_regress.decisions.log import log_path
from tui_regress.errors import UserError
from tui_regress.present.remarks import words
from tui_regress.present.shipping import state_words
from tui_regress.providers.families import is_movable_alias
from tui_regress.providers.retirement import known_retirement
from tui_regress.review.review import Review, reviews_of
from tui_regress.review.shipping import prompt_standing
from tui_regress.rollout import stages
from tui_regress.rollout.migration import Migration, read_migrations
from tui_regress.store.listing import list_runs
from tui_regress.store.plan import BASELINE
from tui_regress.store.runfile import RunFile
from tui_regress.suite.discover import is_packaged
from tui_regress.suite.prompt_parts import differing_parts
from tui_regress.suite.sides import Side
from tui_regress.text.numbers import count

Status = Literal["done", "todo", "warning", "failed", "not-needed"]
NextStep = Literal[
    "resume", "full-run", "noise-floor", "label", "calibrate", "explain", "decide", "shadow",
    "open-shadow", "plan", "advance", "rehearse", "resolve", "apply-prompt", "review",
]  # fmt: skip
"""A next step that this program can take, which the app offers on a key."""
MARKS: dict[Status, str] = {
    "done": "✓",
    "todo": "·",
    "warning": "!",
    "failed": "✗",
    "not-needed": "–",
}
_BY_VERDICT: dict[str, Status] = {
    "no-go": "failed",
    "incomplete": "todo",
    "inconclusive": "warning",
}


@dataclass(frozen=True)
class ChecklistRow:
    key: str
    title: str
    status: Status
    detail: str
    next_step: str | None
    action: NextStep | None
    shadow_run: str | None


class _StepState(NamedTuple):
    status: Status
    detail: str
    next_step: str | None = None
    action: NextStep | None = None
    shadow_run: str | None = None


@dataclass(frozen=True)
class _State:
    review: Review
    comparison: Comparison
    baseline: Side
    candidate: Side
    suite: str | None
    """As a command line names it, if there is one."""
    run: str
    migration: Migration | None
    log_fault: UserError | None

    def command(self, name: str, rest: str = "") -> str:
        return f"tui-regress {name} {self.run} {rest}".rstrip()

    def on_suite(self, name: str, rest: str) -> str:
        models = shlex.join([self.baseline.name, self.candidate.name])
        return f"tui-regress {name} {self.suite or 'SUITE'} {models} {rest}"


def _pinned(state: _State) -> _StepState:
    sides = state.baseline, state.candidate
    if all(side.provider == "recorded" for side in sides):
        return _StepState("not-needed", "recorded answers cannot change")
    check, today = state.suite and f"tui-regress models check {state.suite}", date.today()
    days = {side.name: day for side in sides if (day := known_retirement(side))}
    notes = [
        f"{name} retires on {day}, in {count((day - today).days, 'day')}"
        if day > today
        else f"{name} retired on {day}"
        for name, day in days.items()
    ]
    if aliases := [side.settings.id for side in sides if is_movable_alias(side)]:
        moving = f"{' and '.join(aliases)} can come to mean another model"
        step = ": ".join(filter(None, ["Pin a dated ID", check]))
        return _StepState("warning", "; ".join([moving, *notes]), step)
    if any(len(s.answered_by) > 1 for s in (state.comparison.baseline, state.comparison.candidate)):
        return _StepState("warning", "more than one model answered for a side", check)
    if any((day - today).days < stages.ROLLBACK_DAYS for day in days.values()):
        return _StepState("warning", "; ".join(notes))
    return _StepState("done", "; ".join(["neither ID is a known alias", *notes]))


def _thresholds(state: _State) -> _StepState:
    gate = state.comparison.gate
    if state.comparison.gate_edited:
        return _StepState("warning", "the gate was edited after the run", "Have it agreed again")
    if not gate.agreed_by:
        step = "Set agreed_by under [gate], before the run that decides"
        return _StepState("todo", "nobody is named as having agreed the gate", step)
    classes = count(len(gate.thresholds), "class threshold")
    return _StepState(
        "done", f"by {gate.agreed_by}: tolerance {gate.tolerance * 100:g} pt, {classes}"
    )


def _run(state: _State) -> _StepState:
    comparison = state.comparison
    detail = f"{comparison.verdict}: {words(comparison).reasons[0]}"
    if comparison.running:
        return _StepState("todo", "it is still running")
    if comparison.exploratory and comparison.verdict not in _BY_VERDICT:
        return _StepState(
            "warning", f"exploratory: {comparison.exploratory}", "Run the whole suite", "full-run"
        )
    if comparison.verdict == "inconclusive" and comparison.trial and comparison.trial.waiting:
        return _StepState("todo", detail, state.command("review"), "review")
    steps = {
        "no-go": "Fix the prompt, or try another candidate",
        "incomplete": state.command("resume", "" if comparison.missing_calls else "--errors"),
        "inconclusive": "Add cases, or accept the risk in the decision",
    }
    return _StepState(
        _BY_VERDICT.get(comparison.verdict, "done"),
        detail,
        steps.get(comparison.verdict),
        "resume" if comparison.verdict == "incomplete" else None,
    )


def _noise(state: _State) -> _StepState:
    if noise := state.comparison.noise:
        return _StepState(
            "done", f"against itself, the baseline lost {noise.lost:,} of {noise.cases:,}"
        )
    if state.baseline.provider == "recorded":
        return _StepState("not-needed", "recorded answers cannot be asked again")
    step = state.on_suite("run", "--noise-floor")
    return _StepState("todo", "the baseline was not run against itself", step, "noise-floor")


def _judge(state: _State) -> _StepState:
    evidence, least = state.comparison.judge, state.comparison.gate.min_kappa
    if evidence is None or not evidence.judges:
        return _StepState("not-needed", "no check uses a judge")
    agreements = []
    for judge in evidence.judges:
        if judge.state != "measured" or judge.kappa is None:
            detail = ": ".join(filter(None, [f"{judge.name} is {judge.state}", judge.detail]))
            return _StepState("todo", detail, state.command("label"), "label")
        agreements.append(
            f"{judge.name}: kappa {judge.kappa:.2f} on {count(judge.labels, 'label')}"
        )
        if judge.kappa < least:
            step = "Sharpen the rubric or change the judge, then calibrate again"
            return _StepState("failed", f"{agreements[-1]}, under {least:g}", step, "calibrate")
    return _StepState("done", "; ".join(agreements))


def _lost_cases(state: _State) -> _StepState:
    seen = state.comparison.reviewed
    if not seen.lost:
        return _StepState("todo" if state.comparison.missing_calls else "done", "no case was lost")
    detail = f"{seen.read:,} of {seen.lost:,} read, {seen.explained:,} explained"
    if seen.explained < seen.lost:
        return _StepState("todo", detail, state.command("explain"), "explain")
    if seen.must_fix:
        return _StepState("warning", f"{detail}, {seen.must_fix:,} must-fix", "Fix them and rerun")
    if not seen.read:
        unread = f"{seen.explained:,} explained, but none was opened"
        return _StepState("warning", unread, f"Read some: {state.command('open')}", "explain")
    return _StepState("done", detail)


def _budgets(state: _State) -> _StepState:
    budgets = [budget for budget in state.comparison.budgets if budget.status != "no-limit"]
    if not budgets:
        step = "Set max_cost_increase and max_p95_increase under [gate]"
        return _StepState("todo", "the gate has no budget for cost or latency", step)
    detail = "; ".join(
        f"{b.label} {b.status}" + ("" if b.ratio is None else f" at ×{b.ratio:.2f}")
        for b in budgets
    )
    statuses = {budget.status for budget in budgets}
    if "broken" in statuses:
        return _StepState("failed", detail, "Bring it down, or make it a condition of the decision")
    if "unmeasured" in statuses:
        return _StepState("warning", detail, "Give both models a price, and run without --cache")
    return _StepState("done", detail)


def _decision(state: _State) -> _StepState:
    step = state.command("decide", "DECISION --by NAME")
    if state.log_fault:
        return _StepState("failed", str(state.log_fault), "Repair the decision log")
    if state.migration is None:
        return _StepState("todo", "none is recorded", step, "decide")
    decision = state.migration.decision
    detail = f"{decision.decision}, by {decision.by}"
    detail += f" on {decision.at:%Y-%m-%d}" if decision.at else ""
    if decision.get("revision") not in (None, state.comparison.revision):
        return _StepState("warning", f"{detail}; the run has been revised since", step, "decide")
    if not decision.goes_ahead:
        return _StepState("failed", detail)
    if decision.get("override"):
        return _StepState(
            "warning", f"{detail}, over {decision.verdict}: {decision.get('override')}"
        )
    return _StepState("done", detail)


def _prompt(state: _State) -> _StepState:
    try:
        standing = prompt_standing(state.review.run, state.review.side)
    except UserError as fault:
        return _StepState("failed", str(fault), "Repair the suite")
    detail = state_words(standing)
    if standing.state == "not-written":
        chosen = f"--candidate {shlex.quote(state.candidate.name)}"
        several = len(state.review.run.plan.candidates) > 1
        return _StepState(
            "todo", detail, state.command("prompt apply", chosen if several else ""), "apply-prompt"
        )
    if standing.state == "suite-changed":
        return _StepState("warning", detail, state.command("prompt diff"))
    if not differing_parts(state.baseline.settings.prompt, state.candidate.settings.prompt):
        return _StepState("not-needed", "both sides had the same prompt")
    if standing.state == "no-suite":
        return _StepState("warning", f"{detail}; copy it by hand", state.command("prompt diff"))
    return _StepState("done", detail)


def _shadow(state: _State) -> _StepState:
    wanted = [(s.settings.id, s.settings.model) for s in (state.baseline, state.candidate)]
    for listed in list_runs():
        if listed.kind != "shadow" or listed.suite != state.comparison.suite:
            continue
        with RunFile(listed.path) as run:
            if [(side.settings.id, side.settings.model) for side in run.plan.sides] != wanted:
                continue
            if differing_parts(run.plan.sides[1].settings.prompt, state.candidate.settings.prompt):
                continue
            seen = reviews_of(run)[0].comparison()
        status = _BY_VERDICT.get(seen.verdict, "done")
        detail = (
            f"{seen.verdict} on {count(seen.overall.cases, 'pair')}, {seen.overall.lost:,} lost"
        )
        opening = None if status == "done" else f"tui-regress open {listed.id}"
        return _StepState(status, detail, opening, "open-shadow", listed.id)
    in_the_app = f"Start it from the checklist in the app: {state.command('open')}"
    step = state.on_suite("shadow", "--port 8080") if state.suite else in_the_app
    return _StepState("todo", "the candidate has seen no live traffic", step, "shadow")


def _rehearsal(state: _State) -> _StepState:
    events = state.migration.events if state.migration else []
    # Setting back a flag that was off shows nothing about the way back.
    rollbacks = [event for event in events if event.action == "rollback" and event.stage != "off"]
    step = state.command("rollout rollback", "--why rehearsal")
    if not rollbacks:
        return _StepState(
            "todo", "the flag has never been set back", f"In the first stage: {step}", "rehearse"
        )
    last = rollbacks[-1]
    if last.flag_failed:
        return _StepState(
            "failed", f"the flag was not set back: {last.flag_failed}", step, "rehearse"
        )
    if last.command_failed:
        return _StepState(
            "failed", f"the rollback command failed: {last.command_failed}", step, "rehearse"
        )
    return _StepState("done", f"{last.summary} by {last.by} on {last.at:%Y-%m-%d}")


def _stages(state: _State) -> _StepState:
    migration = state.migration
    if migration is None or not migration.decision.goes_ahead:
        return _StepState("todo", "a plan needs a recorded go", None, "decide")
    if migration.plan is None:
        return _StepState(
            "todo", "none are planned", state.command("rollout plan", "--flag FILE"), "plan"
        )
    try:
        flag = stages.own_flag(migration)
    except UserError as fault:
        if migration.is_complete:
            return _StepState("done", "it reached 100%")
        return _StepState("warning", str(fault), state.command("rollout status"))
    ahead, move = stages.next_stage(migration.plan, flag), migration.last_move
    if ahead is None:
        return _StepState("done", "every user is on the candidate")
    step = state.command("rollout advance", "--why REASON")
    if flag.is_off and move and move.action == "rollback":
        return _StepState(
            "warning", f"{move.summary} by {move.by}: {move.why or 'no reason'}", step, "advance"
        )
    return _StepState(
        "todo", f"the candidate serves {flag.audience}; next is {ahead}", step, "advance"
    )


def _conditions(state: _State) -> _StepState:
    if state.migration is None or not state.migration.decision.conditions:
        return _StepState("not-needed", "none is recorded")
    still_open = state.migration.open_conditions
    if not still_open:
        return _StepState("done", "all are met")
    overdue = any(c.due and c.due < date.today() for c in still_open.values())
    detail = ("overdue: " if overdue else "") + "; ".join(map(str, still_open.values()))
    step = state.command(f"rollout resolve {min(still_open)}")
    return _StepState("failed" if overdue else "todo", detail, step, "resolve")


_ITEMS: list[tuple[str, str, Callable[[_State], _StepState]]] = [
    ("pinned", "Models pinned", _pinned),
    ("thresholds", "Thresholds agreed", _thresholds),
    ("run", "Run", _run),
    ("noise", "Noise floor", _noise),
    ("judge", "Judge measured", _judge),
    ("lost", "Lost cases read", _lost_cases),
    ("budgets", "Budgets", _budgets),
    ("decision", "Decision", _decision),
    ("prompt", "Prompt in the suite", _prompt),
    ("shadow", "Shadow traffic", _shadow),
    ("rehearsal", "Rollback rehearsed", _rehearsal),
    ("stages", "Stages", _stages),
    ("conditions", "Open conditions", _conditions),
]


def migration_of(review: Review, log: Path | None = None) -> Migration | None:
    """None until a decision on this run and candidate is recorded."""
    plan = review.run.plan
    migrations, candidate = read_migrations(log or log_path(review.run)), plan.sides[review.side]
    by_name = {m.decision.candidate_name: m for m in migrations if m.decision.run == plan.id}
    return by_name.get(candidate.name) or by_name.get(candidate.settings.id)


def checklist_for(review: Review, log: Path | None = None) -> list[ChecklistRow]:
    """Every text may hold what users and models wrote, so it needs sanitising."""
    plan, migration, fault = review.run.plan, None, None
    candidate = plan.sides[review.side]
    try:
        migration = migration_of(review, log)
    except UserError as error:
        fault = error
    state = _State(
        review=review,
        comparison=review.comparison(),
        baseline=plan.sides[BASELINE],
        candidate=candidate,
        suite=_suite_argument(plan.suite_path, plan.suite_name),
        run=plan.id,
        migration=migration,
        log_fault=fault,
    )
    rows = [ChecklistRow(key, title, *find(state)) for key, title, find in _ITEMS]
    return [row for row in rows if plan.kind != "trial" or _applies_to_a_trial(row, state)]


def _applies_to_a_trial(row: ChecklistRow, state: _State) -> bool:
    """A trial has no noise floor, and only a suite can give it a gate, a judge or a prompt."""
    if row.key in ("thresholds", "budgets"):
        return state.suite is not None
    if row.key in ("judge", "prompt"):
        return row.status != "not-needed"
    return row.key != "noise"


def _suite_argument(path: Path | None, name: str) -> str | None:
    if path is None:
        return None
    if is_packaged(path):
        return name
    inside = path.is_relative_to(Path.cwd())
    return shlex.quote(str(path.relative_to(Path.cwd()) if inside else path))
