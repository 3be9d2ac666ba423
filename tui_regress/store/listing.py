"""Find and list runs. It reads only each file's headline, and imports nothing heavy."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tui_regress import __version__, home
from tui_regress.errors import UserError, did_you_mean
from tui_regress.store import liveness, schema
from tui_regress.store.suite_place import suite_place
from tui_regress.suite.whereabouts import SuitePlace

SUFFIX = ".sqlite"


@dataclass
class ListedRun:
    id: str
    path: Path
    created_at: datetime
    state: str
    """A `liveness.State`, or `unreadable`."""
    suite: str = ""
    suite_path: Path | None = None
    kind: str = "run"
    models: list[str] = field(default_factory=list)
    """The baseline, then the candidates."""
    headlines: list[dict[str, Any]] = field(default_factory=list)
    """For each candidate: `verdict`, `cases`, `lost` and `gained`. Empty unless up to date."""
    fix_origin: str | None = None
    """For a run of a fix loop, the run that the loop started from."""
    is_attempt: bool = False
    exploratory: bool = False
    max_spend: float | None = None
    """The cap that it was started with."""
    basis: str = ""
    problem: str = ""

    def as_json(self) -> dict[str, Any]:
        names, figures = self.models[1:], ("verdict", "cases", "lost", "gained")
        headlines = [*self.headlines, *[{}] * len(names)]
        return {
            "id": self.id,
            "created_at": self.created_at.isoformat(),
            "state": self.state,
            "kind": self.kind,
            "suite": self.suite or None,
            "baseline": self.models[0] if self.models else None,
            "candidates": [
                {"name": name} | {figure: (headline or {}).get(figure) for figure in figures}
                for name, headline in zip(names, headlines, strict=False)
            ],
            "problem": self.problem or None,
        }


def file_stamp(path: Path | str) -> tuple[int, int] | None:
    try:
        found = Path(path).stat()
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns


def newest_rows(db: sqlite3.Connection, *more_tables: str) -> tuple[int | None, ...]:
    """Rows are only added, or retired by a new revision, so these change with any of them."""
    tables = ("revisions", "cases", "answers", "grades", "pair_grades", *more_tables)
    newest = ", ".join(f"(SELECT max(rowid) FROM {table})" for table in tables)
    return tuple(db.execute(f"SELECT {newest}").fetchone())


def basis_of(db: sqlite3.Connection, sources: list[str], place: SuitePlace | None = None) -> str:
    """It changes whenever a verdict could. `sources` are the other files that it rests on."""
    ending = db.execute("SELECT value FROM meta WHERE key = 'ending'").fetchone()
    if place is None:
        (plan,) = db.execute("SELECT value FROM meta WHERE key = 'plan'").fetchone()
        place = suite_place(db, json.loads(plan))
    rows = newest_rows(db, "explanations")
    return repr((__version__, rows, ending, str(place.path), *map(file_stamp, sources)))


def _read(path: Path) -> ListedRun:
    with closing(schema.connect(path)) as db:
        rows = db.execute("SELECT key, value FROM meta WHERE key IN ('plan', 'verdicts')")
        meta = {key: json.loads(value) for key, value in rows}
        plan = meta["plan"]
        state = liveness.state_of(db, path)
        stored = meta.get("verdicts", {})
        place = suite_place(db, plan)
        basis = basis_of(db, stored.get("sources", []), place)
    return ListedRun(
        id=path.stem,
        path=path,
        created_at=datetime.fromisoformat(plan["created_at"]),
        state=state,
        suite=plan["suite_name"],
        suite_path=place.path,
        kind=plan["kind"],
        exploratory=bool(plan.get("exploratory")),
        max_spend=plan.get("options", {}).get("max_spend"),
        models=[side["name"] for side in plan["sides"] if side["role"] != "noise"],
        headlines=stored["headlines"]
        if state != "running" and stored.get("basis") == basis
        else [],
        fix_origin=(plan.get("fix") or {}).get("origin"),
        is_attempt=(plan.get("fix") or {}).get("attempt") is not None,
        basis=basis,
    )


def _creation_order(path: Path) -> int:
    try:
        with closing(schema.connect(path)) as db, schema.decoding(path):
            row = db.execute("SELECT value FROM meta WHERE key = 'created_ns'").fetchone()
            return int(row[0]) if row else 0
    except UserError:
        return 0


def run_paths() -> Iterator[Path]:
    """Newest first. Only runs that share a minute are opened to order them."""
    by_minute: dict[str, list[Path]] = {}
    for path in home.runs_dir().glob(f"*{SUFFIX}"):
        by_minute.setdefault(path.name[: len("YYYYMMDD-HHMM")], []).append(path)
    for _, paths in sorted(by_minute.items(), reverse=True):
        yield from paths if len(paths) == 1 else sorted(paths, key=_creation_order, reverse=True)


def list_runs() -> Iterator[ListedRun]:
    """Newest first. A file that cannot be read is listed with its problem."""
    for path in run_paths():
        try:
            with schema.decoding(path):
                listed = _read(path)
        except UserError as error:
            if not path.exists():
                continue
            modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
            listed = ListedRun(path.stem, path, modified, "unreadable", problem=str(error))
        yield listed


def find_run(given: str | Path) -> Path:
    """`given` is a run's id, a unique prefix of one, `latest`, or a run file's path."""
    name = str(given)
    by_id = {path.stem: path for path in home.runs_dir().glob(f"*{SUFFIX}")}
    if name in by_id:
        return by_id[name]
    if name == "latest":
        if not by_id:
            raise UserError("there are no runs yet; start one with `tui-regress run`")
        return next(run_paths())
    if os.path.isfile(name):  # noqa: PTH113 (Path.is_file raises on over-long names)
        return Path(name)
    matches = sorted(run_id for run_id in by_id if name and run_id.startswith(name))
    if len(matches) == 1:
        return by_id[matches[0]]
    if matches:
        raise UserError(f"{name!r} starts {len(matches)} run ids: {', '.join(matches[-5:])}")
    hint = did_you_mean(name, by_id) or "; `tui-regress runs` lists them"
    raise UserError(f"there is no run {name!r}{hint}")
