"""Which judges have been measured on a suite's labels, and what each of them said."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tui_regress.errors import UserError
from tui_regress.judge import journal
from tui_regress.judge.grading.ruling import Ruling
from tui_regress.judge.items import UNGRADED


@dataclass
class Record:
    """One judge, and its rulings by the items' keys."""

    fingerprint: str
    check: str
    name: str
    identity: dict[str, Any]
    rulings: dict[str, Ruling] = field(default_factory=dict)


class TriedJudge(NamedTuple):
    name: str
    fingerprint: str = ""
    skipped: str = ""
    """Why there was no judge to try."""


def _gist(ruling: Ruling) -> tuple[object, ...]:
    return ruling.verdict, ruling.rubric_hash, ruling.score


class CalibrationHistory:
    def __init__(self, path: Path):
        self.path = path
        self.records: dict[str, Record] = {}
        self.lineups: dict[tuple[str, str], list[TriedJudge]] = {}
        """What was last tried against a judge, by its fingerprint and `ladder` or `models`."""
        for row in journal.read_journal(path) if path.exists() else ():
            try:
                self._absorb(row.values)
            except (KeyError, TypeError, ValueError, AttributeError):
                cause = "this line is not a measurement of a judge; remove it and measure again"
                raise UserError(cause, path, row.line) from None

    def _absorb(self, row: dict[str, Any]) -> None:
        if "lineup" in row:
            self.lineups[row["judge"], row["kind"]] = [TriedJudge(**one) for one in row["lineup"]]
            return
        new = Record(row["judge"], row["check"], row["name"], dict(row["identity"]))
        record = self.records.setdefault(new.fingerprint, new)
        record.rulings |= {key: Ruling.from_detail(one) for key, one in row["rulings"].items()}

    def rulings_of(self, fingerprint: str) -> dict[str, Ruling]:
        return dict(self.records[fingerprint].rulings) if fingerprint in self.records else {}

    def add(self, record: Record) -> None:
        """Append what is new in it."""
        known = self.rulings_of(record.fingerprint)
        fresh = {
            key: {name: value for name, value in vars(ruling).items() if name != "replies"}
            for key, ruling in record.rulings.items()
            if key not in known or _gist(known[key]) != _gist(ruling)
        }
        if fresh:
            about = {"check": record.check, "name": record.name, "judge": record.fingerprint}
            self._append(about | {"identity": record.identity, "rulings": fresh})

    def add_lineup(self, fingerprint: str, kind: str, lineup: list[TriedJudge]) -> None:
        if self.lineups.get((fingerprint, kind), []) != lineup:
            tried = [one._asdict() for one in lineup]
            self._append({"judge": fingerprint, "kind": kind, "lineup": tried})

    def _append(self, row: dict[str, Any]) -> None:
        journal.append(self.path, {"at": journal.timestamp()} | row)
        self._absorb(row)

    def uses_of(self, keys: set[str]) -> int:
        """The most judges that any one of these items has been used to measure."""
        uses = Counter(
            key
            for record in self.records.values()
            for key, ruling in record.rulings.items()
            if key in keys and ruling.verdict != UNGRADED
        )
        return max(uses.values(), default=0)
