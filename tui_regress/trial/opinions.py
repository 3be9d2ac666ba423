"""People's reviews of disagreements, in a journal that git merges, and copied into the run."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, get_args

from tui_regress import home
from tui_regress.errors import UserError
from tui_regress.judge import journal
from tui_regress.store import trial
from tui_regress.store.listing import file_stamp
from tui_regress.store.runfile import RunFile
from tui_regress.suite.discover import companion_folder
from tui_regress.text.safe import one_line
from tui_regress.text.template import as_text

Right = Literal["a", "b", "both", "neither", "skip", "undone"]
"""`undone` withdraws the same person's earlier review."""


@dataclass(frozen=True)
class Opinion:
    id: str
    """The disagreement's key."""
    right: Right
    by: str
    at: str
    label: str = ""
    """With `neither`, the right answer."""
    note: str = ""

    def as_row(self) -> dict[str, str]:
        return {name: value for name, value in asdict(self).items() if value}


def _opinion(values: Mapping[str, Any]) -> Opinion:
    texts = {name: as_text(values.get(name) or "") for name in Opinion.__dataclass_fields__}
    if texts["right"] not in get_args(Right) or not texts["id"]:
        raise UserError(
            f"this is not a review: its `right` is {one_line(repr(texts['right']), 40)}"
        )
    return Opinion(**texts)  # type: ignore[arg-type]


def journals_of(run: RunFile) -> list[Path]:
    """The one that is written comes first: beside the suite, or else the home's."""
    shared, suite_path = home.data_dir() / "reviews.jsonl", run.plan.suite_path
    if companion_folder(suite_path) == home.data_dir():
        return [shared]
    return [journal.journal_path("reviews", suite_path, run.plan.suite_name), shared]


@lru_cache(maxsize=4)
def _read(path: Path, version: tuple[int, int]) -> tuple[list[Opinion], UserError | None]:
    return journal.read_sound_lines(path, _opinion)


class Opinions:
    """Each person's last word on each disagreement. Time decides, since a merge reorders lines."""

    def __init__(self, run: RunFile):
        self._run, self._paths = run, journals_of(run)
        self._versions: list[tuple[int, int] | None] = [None] * len(self._paths)
        self._latest: dict[str, dict[str, Opinion]] = {}
        self._ever: set[tuple[str, str, Right, str]] = set()
        self.fault: UserError | None = None
        """About the first line that cannot be read."""
        self._copied = trial.copied_reviews(run)
        self._take(_opinion(row) for rows in self._copied.values() for row in rows)
        self.refresh()

    def _take(self, opinions: Iterable[Opinion]) -> set[str]:
        changed = set()
        for opinion in opinions:
            people, who = self._latest.setdefault(opinion.id, {}), opinion.by.casefold()
            self._ever.add((opinion.id, who, opinion.right, opinion.note))
            if who not in people or (people[who].at <= opinion.at and people[who] != opinion):
                people[who] = opinion
                changed.add(opinion.id)
        return changed

    def refresh(self) -> set[str]:
        """Take in what others have written. Returns the keys whose reviews changed."""
        changed: set[str] = set()
        for number, path in enumerate(self._paths):
            if (version := file_stamp(path)) and version[0] and version != self._versions[number]:
                self._versions[number] = version
                opinions, fault = _read(path, version)
                changed |= self._take(opinions)
                self.fault = fault or self.fault
        return changed

    def on(self, key: str) -> list[Opinion]:
        """Those that stand, the oldest first."""
        standing = (one for one in self._latest.get(key, {}).values() if one.right != "undone")
        return sorted(standing, key=lambda one: one.at)

    def by(self, key: str, person: str) -> Opinion | None:
        return self._latest.get(key, {}).get(person.casefold())

    def ever_said(self, key: str, person: str, right: Right, note: str) -> bool:
        return (key, person.casefold(), right, note) in self._ever

    def add(self, given: Iterable[tuple[Opinion, Mapping[str, str]]]) -> None:
        """Each with what was reviewed, for whoever reads the journal. On disk when this returns."""
        if isinstance(self.fault, journal.NewerJournal):
            raise self.fault
        given, path = list(given), self._paths[0]
        before = file_stamp(path)
        written = journal.append(path, *(one.as_row() | dict(shown) for one, shown in given))
        self._take(one for one, _ in given)
        after = file_stamp(path)
        # Unless somebody else wrote meanwhile, there is nothing to read back.
        if before == self._versions[0] and after and after[0] == (before or (0,))[0] + written:
            self._versions[0] = after

    def copy_into_run(self, side: int, positions: Mapping[str, int]) -> None:
        """`positions` has the first case of each disagreement to copy."""
        bodies = {
            position: [one.as_row() for one in self._latest[key].values()]
            for key, position in positions.items()
            if key in self._latest
        }
        new = {at: body for at, body in bodies.items() if body != self._copied.get(at)}
        trial.copy_reviews(self._run, side, new.items())
        self._copied |= new
