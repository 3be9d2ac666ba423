"""The explanations of all runs of a suite, in a journal beside it that git merges."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tui_regress.errors import UserError
from tui_regress.judge import journal
from tui_regress.records import Explanation, ExplanationKind
from tui_regress.review.loss import Loss
from tui_regress.store.listing import file_stamp
from tui_regress.store.runfile import RunFile


@dataclass(frozen=True)
class Explained:
    """One line: what one person said of one case in one run."""

    id: str
    """The case's."""
    kind: ExplanationKind
    note: str
    by: str
    at: str
    run: str
    candidate: str
    started_ns: str = "0"
    """When the run began, which tells apart two runs that got the same id in different homes."""
    revision: int = 0
    candidate_hash: str = ""
    loss: Loss | None = None
    replaces: tuple[str, ...] = ()
    """The keys of those that stood when it was written. Merges reorder lines, and clocks differ."""

    @property
    def key(self) -> str:
        return f"{self.by} {self.at}"

    @property
    def started(self) -> int:
        return int(self.started_ns) if self.started_ns.isdecimal() else 0

    def is_by(self, person: str) -> bool:
        return self.by.casefold() == person.casefold()

    def as_explanation(self, *, carried: bool) -> Explanation:
        return Explanation(self.kind, self.note, self.by, self.at, self.run if carried else "")


def journal_of(run: RunFile) -> Path:
    """Imported results are not runs of the suite that lent them its gate."""
    plan = run.plan
    suite_path = None if plan.kind == "compare" else plan.suite_path
    return journal.journal_path("explanations", suite_path, plan.suite_name)


@cache
def _adapter() -> TypeAdapter[Explained]:
    return TypeAdapter(Explained)


def _explained(values: dict[str, Any]) -> Explained:
    try:
        return _adapter().validate_python(values)
    except ValidationError as error:
        raise UserError(f"its `{error.errors()[0]['loc'][0]}` is missing or wrong") from None


@lru_cache(maxsize=2)
def _read(path: Path, stamp: object) -> tuple[dict[str, list[Explained]], UserError | None]:
    by_case: dict[str, list[Explained]] = {}
    lines, fault = journal.read_sound_lines(path, _explained)
    for one in lines:
        by_case.setdefault(one.id, []).append(one)
    return by_case, fault


def read_explained(path: Path) -> tuple[dict[str, list[Explained]], UserError | None]:
    """By the case's id, with the fault of the first line that cannot be read."""
    stamp = file_stamp(path)
    return _read(path, stamp) if stamp and stamp[0] else ({}, None)


def add_explained(path: Path, lines: Iterable[Explained]) -> None:
    rows = ({key: value for key, value in asdict(one).items() if value != ()} for one in lines)
    journal.append(path, *rows)
