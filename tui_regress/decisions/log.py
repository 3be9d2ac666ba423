"""Where decisions are kept, and reading them back. People may have typed entries of their own."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any, Literal

from tui_regress import home
from tui_regress.decisions.logfile import Table, entries, read_each, read_log
from tui_regress.errors import UserError
from tui_regress.files.cells import read_date
from tui_regress.store.listing import list_runs
from tui_regress.store.runfile import RunFile
from tui_regress.suite.discover import FoundSuite, companion_folder, suites_under

LOG_NAME = "decisions.toml"
_UNDATED = datetime.min.replace(tzinfo=UTC)


def day_of(value: Any) -> date | None:
    """None for anything that is not clearly a date."""
    try:
        return read_date(value, "the date")
    except UserError:
        return None


def moment_of(value: Any) -> datetime | None:
    """In UTC, which a time with no zone is taken to be."""
    try:
        moment = datetime.fromisoformat(str(value))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        day = day_of(value)
        return datetime.combine(day, time(), UTC) if day else None


@dataclass(frozen=True)
class RecordedCondition:
    text: str
    owner: str
    due: date | None

    def __str__(self) -> str:
        return f"{self.text} ({self.owner or 'no owner'}, by {self.due or 'no date'})"


@dataclass(frozen=True)
class Decision:
    """A field that an entry lacks is empty. All of it needs sanitising before display."""

    path: Path
    values: Table
    """The whole entry."""
    decision: str
    by: str
    at: datetime | None
    run: str
    verdict: str
    baseline: str
    candidate: str

    @classmethod
    def read(cls, path: Path, values: Table) -> "Decision":
        names = ("by", "run", "verdict", "baseline", "candidate")
        texts = {name: str(values.get(name, "")) for name in names}
        call = "-".join(str(values.get("decision", "")).lower().strip(" .!").split())
        return cls(path, values, call, at=moment_of(values.get("at")), **texts)

    def get(self, *place: str) -> Any:
        """The value under nested keys, or None."""
        value: Any = self.values
        for key in place:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    @property
    def goes_ahead(self) -> bool:
        return self.decision in ("go", "go-with-conditions")

    @property
    def suite(self) -> str:
        return str(self.get("suite", "name") or "")

    def is_about(self, suite: FoundSuite) -> bool:
        """An entry that names no suite is about the one that it lies beside."""
        return (
            self.suite == suite.name if self.suite else self.path.parent.samefile(suite.path.parent)
        )

    def model(self, side: Literal["baseline", "candidate"]) -> str:
        """The side's ID, or what tells the sides apart when they share one."""
        if self.baseline == self.candidate:
            for key in ("model", "name"):
                if self.get("sides", "baseline", key) != self.get("sides", "candidate", key):
                    return str(self.get("sides", side, key))
        return self.baseline if side == "baseline" else self.candidate

    @property
    def switch(self) -> str:
        return f"{self.model('baseline')} → {self.model('candidate')}" if self.candidate else ""

    @property
    def candidate_name(self) -> str:
        """Two candidates of one run can share an ID, but never a name."""
        return str(self.get("sides", "candidate", "name") or self.candidate)

    @property
    def conditions(self) -> list[RecordedCondition]:
        listed = self.get("conditions") or []
        items = listed if isinstance(listed, list) else [listed]
        tables = [item if isinstance(item, dict) else {"text": item} for item in items]
        return [
            RecordedCondition(str(t.get("text", "")), str(t.get("owner", "")), day_of(t.get("due")))
            for t in tables
        ]

    @property
    def own_remarks(self) -> list[str]:
        """What the decision adds to the verdict, a line each."""
        labels = {"override": "override", "accepted_risk": "accepted risk", "note": "note"}
        lines = [f"{label}: {self.get(key)}" for key, label in labels.items() if self.get(key)]
        return lines + [f"condition {n}: {item}" for n, item in enumerate(self.conditions, 1)]

    @property
    def remarks(self) -> list[str]:
        """What a reader of the log must not miss: those, how the sides differ, and the notices."""
        notices = self.get("notices")
        listed = notices if isinstance(notices, list) else []
        differences = [str(self.get("differences"))] if self.get("differences") else []
        return [*self.own_remarks, *differences, *(f"notice: {text}" for text in listed)]


def log_path(run: RunFile) -> Path:
    """Beside the suite; in the home for samples, imported results and suites that are gone."""
    plan = run.plan
    return companion_folder(None if plan.kind == "compare" else plan.suite_path) / LOG_NAME


def known_logs(folder: Path | None = None) -> list[Path]:
    """The logs that exist in the home, beside the suites of stored runs, and under `folder`."""
    suites = {run.suite_path for run in list_runs()}
    folders = {home.data_dir()}
    if folder is not None:
        suites |= {found.path for found in suites_under(folder)}
        folders.add(folder)
    folders |= {companion_folder(suite) for suite in suites}
    return sorted({(f / LOG_NAME).resolve() for f in folders if (f / LOG_NAME).is_file()})


def logs_named(path: Path) -> list[Path]:
    """The log that a user named, which must exist."""
    if not path.exists():
        raise UserError("there is no such file", path)
    return [path.resolve()]


def read_decisions(path: Path) -> list[Decision]:
    """Oldest first."""
    return [Decision.read(path, table) for _, table in entries(read_log(path), "decision")]


def all_decisions(paths: Iterable[Path]) -> tuple[list[Decision], list[UserError]]:
    """Newest first, with the fault of each log that cannot be read."""
    decisions, faults = read_each(paths, read_decisions)
    return sorted(decisions, key=lambda decision: decision.at or _UNDATED)[::-1], faults


def standing_decisions(suites: Iterable[Path | None]) -> dict[str, str]:
    """By run, from the logs of these suites. A go on any of its candidates is the run's."""
    logs = {companion_folder(suite) / LOG_NAME for suite in {None, *suites}}
    decisions, _ = all_decisions(log for log in logs if log.is_file())
    standing = {(d.run, d.candidate_name): d for d in reversed(decisions)}
    return {d.run: d.decision for d in sorted(standing.values(), key=lambda d: d.goes_ahead)}


def decisions_on(run: RunFile, side: int | None = None, log: Path | None = None) -> list[Decision]:
    """Oldest first, so the last one stands. `side` narrows them to one candidate."""
    found = [d for d in read_decisions(log or log_path(run)) if d.run == run.id]
    if side is None:
        return found
    names = (run.plan.sides[side].name, run.plan.sides[side].settings.id)
    return [d for d in found if d.candidate_name in names]
