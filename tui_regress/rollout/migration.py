"""One migration as the decision log tells it: the decision, its plan and what has happened since.

Only the log is needed, so a colleague who lacks the run file can still advance or roll back.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tui_regress import home
from tui_regress.decisions.approval import recorded_prompt
from tui_regress.decisions.choice import read_stages
from tui_regress.decisions.log import Decision, RecordedCondition, all_decisions, moment_of
from tui_regress.decisions.logfile import (
    LOG_FORMAT,
    Table,
    append,
    entries,
    read_each,
    read_log,
    salvage_log,
)
from tui_regress.errors import Faults, UserError
from tui_regress.rollout.flag import Flag, PromptTemplates, read_flag
from tui_regress.suite.schema import Gate

Action = Literal["plan", "advance", "rollback", "resolve"]


class Event(BaseModel):
    """A `[[rollout]]` table. People may add keys of their own."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    format: int = LOG_FORMAT
    action: Action
    by: str
    at: datetime
    why: str = ""
    run: str
    candidate: str
    stage: str | None = None
    """The stage that an advance entered, or that a rollback left."""
    condition: str | None = None
    command_failed: str | None = None
    flag_failed: str | None = None
    """Why a rollback could not set the flag back."""

    def __str__(self) -> str:
        why = f" ({self.why})" if self.why else ""
        return f"{self.at:%Y-%m-%d %H:%M}, {self.by}: {self.summary}{why}"

    @property
    def summary(self) -> str:
        if self.flag_failed:
            return "failed to set the flag back"
        words = {
            "plan": "planned",
            "advance": f"advanced to {self.stage}",
            "rollback": f"rolled back from {self.stage}",
            "resolve": f"met: {self.condition}",
        }
        return words[self.action] + (" (its command failed)" if self.command_failed else "")


class PlanEvent(Event):
    stages: list[str]
    starts_on: list[date]
    ends_on: date
    retires_on: date | None = None
    flag: str
    flag_baseline: str
    flag_candidate: str
    on_rollback: str | None = None
    folder: str = "."
    """Where `on_rollback` runs. Like `flag`, it is relative to the log."""

    @model_validator(mode="after")
    def _stages_are_sound(self) -> "PlanEvent":
        try:
            self.stages = read_stages(",".join(self.stages))
        except UserError as error:
            raise ValueError(error.cause) from None
        if len(self.starts_on) != len(self.stages):
            raise ValueError("starts_on needs one date for each stage")
        return self

    def owns(self, flag: Flag) -> bool:
        ours = (self.run, self.flag_baseline, self.flag_candidate)
        return (flag.salt, flag.baseline, flag.candidate) == ours


@dataclass
class Migration:
    decision: Decision
    """The latest one on this run and candidate."""
    events: list[Event]

    @property
    def plan(self) -> PlanEvent | None:
        return next((e for e in reversed(self.events) if isinstance(e, PlanEvent)), None)

    def planned(self) -> PlanEvent:
        if self.plan is None:
            raise UserError(f"there is no plan yet: tui-regress rollout plan {self.decision.run}")
        return self.plan

    @property
    def last_move(self) -> Event | None:
        moves = [e for e in self.events if e.action in ("advance", "rollback")]
        return next((move for move in reversed(moves) if not move.flag_failed), None)

    @property
    def is_complete(self) -> bool:
        move = self.last_move
        return move is not None and (move.action, move.stage) == ("advance", "100%")

    @property
    def open_conditions(self) -> dict[int, RecordedCondition]:
        """By their numbers in the decision."""
        met = {event.condition for event in self.events if event.action == "resolve"}
        return {n: c for n, c in enumerate(self.decision.conditions, 1) if c.text not in met}

    @property
    def prompts(self) -> PromptTemplates:
        """As they were tested, whatever has become of the suite."""
        return PromptTemplates(
            baseline=recorded_prompt(self.decision, "baseline").templates(),
            candidate=recorded_prompt(self.decision, "candidate").templates(),
        )

    def flag_when_off(self, baseline: str, candidate: str) -> Flag:
        salt = self.decision.run
        flag = Flag(format=1, baseline=baseline, candidate=candidate, share=0, salt=salt)
        return flag.carrying(self.prompts)

    @property
    def flag_path(self) -> Path:
        return self.path_of(self.planned().flag)

    @property
    def holds_its_flag(self) -> bool:
        """False without a plan, and once a later rollout has taken the flag over."""
        try:
            return self.plan is not None and self.plan.owns(read_flag(self.flag_path))
        except UserError:
            return True

    @property
    def suite_path(self) -> Path | None:
        stored = self.decision.get("suite", "file")
        return self.path_of(str(stored)) if stored else None

    def agreed_gate(self) -> Gate:
        try:
            return Gate.model_validate(self.decision.get("gate") or {})
        except ValidationError:
            cause = "the decision's gate cannot be read; give the limits with --suite"
            raise UserError(cause, self.decision.path) from None

    def path_of(self, stored: str) -> Path:
        return Path(os.path.normpath(self.decision.path.resolve().parent / stored))

    def stored_path(self, path: Path) -> str:
        """Relative where the log can be committed, so that it holds in every checkout."""
        folder, target = self.decision.path.resolve().parent, path.resolve()
        if folder == home.data_dir().resolve() or folder.anchor != target.anchor:
            return str(target)
        return Path(os.path.relpath(target, folder)).as_posix()

    def record(self, action: Action, by: str, why: str, **details: Any) -> Event:
        event = (PlanEvent if action == "plan" else Event)(
            action=action,
            by=by,
            at=datetime.now(UTC).replace(microsecond=0),
            why=why,
            run=self.decision.run,
            candidate=self.decision.candidate_name,
            **details,
        )
        append(self.decision.path, event.model_dump(), "rollout")
        self.events.append(event)
        return event


def read_migrations(log: Path, *, salvaging: bool = False) -> list[Migration]:
    """`salvaging` passes over whatever cannot be read, for a rollback that must not wait."""
    file = salvage_log(log) if salvaging else read_log(log)
    decisions = [Decision.read(log, table) for _, table in entries(file, "decision")]
    found = {(d.run, d.candidate_name): Migration(d, []) for d in decisions if d.run}
    for index, table in entries(file, "rollout"):
        model = PlanEvent if table.get("action") == "plan" else Event
        try:
            event = model.model_validate(table)
        except ValidationError as error:
            if salvaging:
                continue
            raise Faults(file.faults(error, model, ["rollout", index])) from None
        event.at = moment_of(event.at) or event.at
        if salvaging:
            stand_in = Decision.read(log, {"run": event.run, "candidate": event.candidate})
            found.setdefault((event.run, event.candidate), Migration(stand_in, []))
        if migration := found.get((event.run, event.candidate)):
            migration.events.append(event)
    return list(found.values())


def migrations_in(logs: Iterable[Path]) -> tuple[list[Migration], list[UserError]]:
    return read_each(logs, read_migrations)


def decisions_with_events(
    logs: list[Path],
) -> tuple[list[tuple[Decision, list[Event]]], list[UserError]]:
    """Newest first. The one that stands on each run comes with its rollout's events."""
    migrations, faults = migrations_in(logs)
    events = {(m.decision.run, m.decision.candidate_name): m.events for m in migrations}
    decisions, _ = all_decisions(logs)
    return [(d, events.pop((d.run, d.candidate_name), [])) for d in decisions], faults


def as_tables(events: list[Event]) -> list[Table]:
    return [event.model_dump(exclude_none=True) for event in events]
