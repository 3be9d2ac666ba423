"""Which judges have been measured on a suite's labels, and what each of them said."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tui_regress.errors import UserError
from tui_regress.judge import journal
from tui_regress.judge.items import UNGRADED
from tui_regress.judge.ruling import Ruling


@dataclass
class Record:
    """One judge, and its rulings by the items' keys."""

    fingerprint: str
    check: str
    name: str
    identity: dict[str, Any]
    rulings: dict[str, Ruling] = field(default_factory=dict)


def _gist(ruling: Ruling) -> tuple[str, str]:
    return ruling.verdict, ruling.rubric_hash


class History:
    def __init__(self, path: Path):
        self.path = path
        self.records: dict[str, Record] = {}
        for row in journal.read_journal(path) if path.exists() else ():
            try:
                self._absorb(row.values)
            except (KeyError, TypeError, ValueError, AttributeError):
                cause = "this line is not a calibration; remove it and calibrate again"
                raise UserError(cause, path, row.line) from None

    def _absorb(self, row: dict[str, Any]) -> None:
        new = Record(row["judge"], row["check"], row["name"], dict(row["identity"]))
        record = self.records.setdefault(new.fingerprint, new)
        record.rulings |= {key: Ruling.from_detail(one) for key, one in row["rulings"].items()}

    def rulings_of(self, fingerprint: str) -> dict[str, Ruling]:
        return dict(self.records[fingerprint].rulings) if fingerprint in self.records else {}

    def add(self, record: Record) -> None:
        """Append what is new in it. An ungraded item is left out, to be asked again."""
        known = self.rulings_of(record.fingerprint)
        fresh = {
            key: {name: value for name, value in vars(ruling).items() if name != "replies"}
            for key, ruling in record.rulings.items()
            if ruling.verdict != UNGRADED
            and (key not in known or _gist(known[key]) != _gist(ruling))
        }
        if fresh:
            row = {"at": journal.timestamp(), "check": record.check, "name": record.name}
            whole = row | {"judge": record.fingerprint, "identity": record.identity}
            journal.append(self.path, whole | {"rulings": fresh})
            self._absorb(whole | {"rulings": fresh})

    def uses_of(self, keys: set[str]) -> int:
        """The most judges that any one of these items has been used to measure."""
        records = self.records.values()
        return max((sum(key in one.rulings for one in records) for key in keys), default=0)
