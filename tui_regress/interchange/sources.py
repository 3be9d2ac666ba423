"""Read a results file once: what pairing needs stays in memory, and the text waits on disk."""

import pickle
import sys
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.interchange.formats import detect
from tui_regress.interchange.imported import (
    Extras,
    ImportedCase,
    ImportedSide,
    ReadOptions,
    Remarks,
    Sample,
)
from tui_regress.records import Answer, Grade
from tui_regress.store import bulk
from tui_regress.suite.schema import MAX_SAMPLES
from tui_regress.text.safe import one_line
from tui_regress.text.thinking import with_thinking_apart

_BARE = {
    True: bulk.encode(Answer(), Grade("pass")),
    False: bulk.encode(Answer(), Grade("fail", "the results file marks it as failed")),
}


def _encoded(sample: Sample) -> bulk.Encoded:
    if isinstance(sample, bool):
        return _BARE[sample]
    return bulk.encode(with_thinking_apart(sample.answer), sample.grade)


class Spool:
    """Values that wait in a private temporary file. All are added before any is read."""

    def __init__(self, file: IO[bytes]):
        self._file = file
        self._offsets = array("q", [0])

    def add(self, value: object) -> int:
        """Returns its place."""
        self._offsets.append(self._offsets[-1] + self._file.write(pickle.dumps(value)))
        return len(self._offsets) - 2

    def size(self, place: int) -> int:
        return self._offsets[place + 1] - self._offsets[place]

    def read(self, place: int) -> Any:
        self._file.seek(self._offsets[place])
        return pickle.loads(self._file.read(self.size(place)))


@dataclass(slots=True)
class Entry:
    """One case on one side."""

    class_name: str
    line: int | None
    asked: int | None
    wanted: int | None
    samples: int = 0
    unfinished: bool = False
    places: tuple[int, ...] = ()
    """Where its rows are in the spool."""
    numbers: tuple[int, ...] = ()
    """The sample numbers of those that have one."""


@dataclass
class Source:
    """One side of one file."""

    path: Path
    tool: str
    column: ImportedSide
    remarks: Remarks
    spool: Spool
    name: str = ""
    entries: dict[str, Entry] = field(default_factory=dict)

    def add(self, result: ImportedCase) -> None:
        case = result.case
        entry = self.entries.get(case.id)
        if entry is None:
            entry = Entry(sys.intern(case.class_name), result.line, result.asked, result.wanted)
            self.entries[case.id] = entry
        elif result.samples or not result.unfinished:
            self._refuse_duplicate(entry, result)
        entry.samples += len(result.samples)
        entry.unfinished |= result.unfinished
        if entry.samples > MAX_SAMPLES:
            cause = f"case {case.id!r} has more than the limit of {MAX_SAMPLES:,} samples"
            raise UserError(cause, self.path, result.line)
        if len(self.entries) > limits.MAX_CASES:
            cause = f"the file has more than the limit of {limits.MAX_CASES:,} cases"
            raise UserError(cause, self.path, result.line)
        samples = list(map(_encoded, result.samples))
        entry.places += (
            self.spool.add((result.number or 0, case.as_row(), samples, result.extras)),
        )
        if result.number is not None:
            entry.numbers += (result.number,)

    def _refuse_duplicate(self, entry: Entry, result: ImportedCase) -> None:
        all_numbered = result.number is not None and len(entry.numbers) == len(entry.places)
        same_case = (entry.class_name, entry.asked, entry.wanted) == (
            result.case.class_name, result.asked, result.wanted,
        )  # fmt: skip
        if same_case and all_numbered and result.number not in entry.numbers:
            return
        first = "" if entry.line is None else f" on line {entry.line}"
        cause = f"the id {result.case.id!r} is already used{first}"
        if not same_case:
            cause += ", for a different case"
        elif result.number is None:
            cause += '; put a case\'s samples in one list, or number the rows with "sample"'
        raise UserError(cause, self.path, result.line)

    def load(self, case_id: str) -> tuple[dict[str, Any], list[bulk.Encoded], Extras | None, int]:
        """The case as a row, its samples and extras, and their size in bytes."""
        places = self.entries[case_id].places
        first, *later = sorted(map(self.spool.read, places), key=itemgetter(0))
        _, row, samples, extras = first
        for _, _, more, _ in later:
            samples += more
        return row, samples, extras, sum(map(self.spool.size, places))


def _file_stem(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() == ".gz" else path).stem


def _names(sources: list[Source]) -> Iterator[str]:
    """The shortest names that tell a file's sides apart."""
    columns = [source.column for source in sources]
    for name_of in (
        lambda c: c.name or _file_stem(sources[0].path),
        lambda c: f"{c.name} ({c.model})",
        lambda c: f"{c.name} ({one_line(c.prompt, 40)})",
    ):
        names = list(map(name_of, columns))
        if len(set(names)) == len(names):
            return iter(names)
    return (f"{column.name} #{number}" for number, column in enumerate(columns, 1))


def read_sources(path: Path, options: ReadOptions, scratch: IO[bytes]) -> list[Source]:
    """The file's sides, in order. `scratch` is an empty, private temporary file."""
    kind, remarks, spool = detect(path), Remarks(), Spool(scratch)
    by_column: dict[ImportedSide, Source] = {}
    for result in kind.read(path, options, remarks):
        if (source := by_column.get(result.column)) is None:
            source = Source(path, kind.tool, result.column, remarks, spool)
            by_column[result.column] = source
        source.add(result)
    if not by_column:
        raise UserError("the file holds no results", path)
    sources = sorted(by_column.values(), key=lambda source: source.column.rank)
    for source, name in zip(sources, _names(sources), strict=True):
        source.name = name
    return sources
