"""Draw cases from logs by class, in proportion to traffic.

Each distinct request gets a rank from the seed and its content, and a class gives up its lowest
ranks. So the draw does not depend on the order of lines, and a longer log or a larger size
keeps most of an earlier draw. A first pass keeps only ranks; a second fetches the winners.
"""

import hashlib
import heapq
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.files.rows import Row
from tui_regress.logs.mapping import Mapping
from tui_regress.logs.plain_rows import Glance
from tui_regress.logs.reader import Logged, LogReader, give_ids, glance_at
from tui_regress.records import DEFAULT_CLASS
from tui_regress.suite.cases import lookalike_classes
from tui_regress.text.numbers import count

DEFAULT_FLOOR = 5


_RowPlace = tuple[Path, int, int]
"""A file, a line, and how many rows come before this one on that line, as in a JSON list."""


class _LogPosition(NamedTuple):
    row: _RowPlace
    entry: int
    logged_id: str
    answered: bool


@dataclass(slots=True)
class _Pool:
    """The lowest-ranked distinct requests of one class."""

    requests: int = 0
    stated_share: float | None = None
    """The class's `traffic_share`, where the rows are a sample already."""
    places: dict[int, _LogPosition] = field(default_factory=dict)
    _highest_first: list[int] = field(default_factory=list)

    def makes_room_for(self, rank: int, answered: bool, room: int) -> bool:
        """Whether the request belongs in `places`. One with its answer ousts its twin without."""
        if rank in self.places:
            return answered and not self.places[rank].answered
        if len(self.places) < room:
            heapq.heappush(self._highest_first, -rank)
        elif rank < -self._highest_first[0]:
            del self.places[-heapq.heapreplace(self._highest_first, -rank)]
        else:
            return False
        return True


@dataclass(slots=True)
class ClassDraw:
    name: str
    requests: int
    traffic_share: float
    drawn: int


@dataclass(slots=True)
class Draw:
    entries: list[Logged]
    classes: list[ClassDraw]
    floor: int
    notes: list[str]


def allocate(
    traffic: dict[str, float], available: dict[str, int], size: int, floor: int
) -> dict[str, int]:
    """Each class's floor, then one case at a time to the class furthest below its share."""
    quota = {name: min(floor, available[name]) for name in traffic}
    if (needed := sum(quota.values())) > size:
        raise UserError(
            f"a floor of {floor} for {count(len(quota), 'class', 'classes')} takes {needed:,} "
            f"cases; give --size {needed} or --floor {size // len(quota)}"
        )

    def claim(name: str) -> tuple[float, str]:
        return (quota[name] + 0.5) / traffic[name], name  # The Sainte-Laguë rule.

    waiting = sorted(claim(name) for name in quota if quota[name] < available[name])
    for _ in range(size - needed):
        if not waiting:
            break
        _, name = heapq.heappop(waiting)
        quota[name] += 1
        if quota[name] < available[name]:
            heapq.heappush(waiting, claim(name))
    return quota


def _rank(glance: Glance, seed: int) -> int:
    seeded = f"{seed} {glance.request_id}".encode()
    return int.from_bytes(hashlib.blake2b(seeded, digest_size=12).digest())


def _placed_rows(
    reader: LogReader, wanted: Container[int] | None = None
) -> Iterator[tuple[_RowPlace, Row]]:
    last_path, last_line, earlier = Path(), 0, 0
    for path, row in reader.rows(wanted):
        earlier = earlier + 1 if row.line == last_line and path == last_path else 0
        last_path, last_line = path, row.line
        yield (path, row.line, earlier), row


class _FirstPass(NamedTuple):
    pools: dict[str, _Pool]
    incidents: dict[int, _LogPosition]
    has_batch_lines: bool


def _survey(reader: LogReader, size: int, seed: int) -> _FirstPass:
    pools: dict[str, _Pool] = {}
    incidents: dict[int, _LogPosition] = {}
    has_batch_lines = False
    for at, row in _placed_rows(reader):
        has_batch_lines |= "custom_id" in row.values
        path, line, _ = at
        for index, glance in enumerate(reader.glances(path, row)):
            rank = _rank(glance, seed)
            if (pool := pools.get(glance.class_name)) is None:
                pool = pools[glance.class_name] = _Pool()
            pool.requests += 1
            pool.stated_share = pool.stated_share or glance.traffic_share
            if pool.makes_room_for(rank, glance.answered, size):
                pool.places[rank] = _LogPosition(at, index, glance.logged_id, glance.answered)
            if glance.is_incident and rank not in incidents:
                incidents[rank] = _LogPosition(at, index, glance.logged_id, glance.answered)
        if len(pools) > limits.MAX_CLASSES:
            cause = f"there are over {limits.MAX_CLASSES:,} classes; is --map class=COLUMN right?"
            raise UserError(cause, path, line)
    return _FirstPass(pools, incidents, has_batch_lines)


def _fetch(
    reader: LogReader, chosen: dict[int, _LogPosition], seed: int, has_batch_lines: bool
) -> list[Logged]:
    rows = {place.row for place in chosen.values()}
    ranks = {(place.row, place.entry): rank for rank, place in chosen.items()}
    awaited = {place.logged_id for place in chosen.values() if not place.answered}
    # A batch's answer may be on any line.
    wanted = None if has_batch_lines and awaited else {line for _, line, _ in rows}
    found = []
    for at, row in _placed_rows(reader, wanted):
        reader.note_batch_answer(row, only=awaited)
        path, _, _ = at
        for index, entry in enumerate(reader.entries(path, row) if at in rows else ()):
            if ranks.pop((at, index), None) == _rank(glance_at(entry, reader.mapping), seed):
                found.append(entry)
    if len(found) < len(chosen):
        raise UserError("the log was rewritten while it was being read; sample a copy of it")
    reader.join_batch_answers(found)
    return found


def draw(
    logs: Sequence[Path],
    mapping: Mapping,
    size: int,
    floor: int | None = None,
    seed: int = 0,
    *,
    skip_bad: bool = False,
) -> Draw:
    """With no `floor`, it is the largest that fits, up to `DEFAULT_FLOOR`."""
    reader = LogReader(logs, mapping, skip_bad=skip_bad)
    pools, incidents, has_batch_lines = _survey(reader, size, seed)
    if not pools:
        raise reader.nothing_found()
    traffic = {name: pools[name].stated_share or 0.0 for name in sorted(pools)}
    if not all(traffic.values()):
        traffic = {name: pools[name].requests for name in traffic}
    seen: set[int] = set()
    ranked = {}
    for name in sorted(traffic, key=traffic.__getitem__):
        # A request that was logged under two classes is drawn only for the rarer one.
        ranked[name] = sorted(pools[name].places.keys() - seen)
        seen.update(ranked[name])
    if floor is None:
        floor = min(DEFAULT_FLOOR, size // len(pools))
    quota = allocate(traffic, {name: len(ranks) for name, ranks in ranked.items()}, size, floor)
    chosen = {r: pools[name].places[r] for name in quota for r in ranked[name][: quota[name]]}
    entries = _fetch(
        LogReader(logs, mapping, skip_bad=skip_bad), chosen | incidents, seed, has_batch_lines
    )
    give_ids(entries, mapping)
    total = sum(traffic.values())
    shares = {name: float(f"{requests / total:.6g}") for name, requests in traffic.items()}
    for entry in entries:
        entry.case.fields["traffic_share"] = shares[entry.case.class_name]
    entries.sort(key=lambda entry: (entry.case.class_name, entry.case.id))

    notes = [*reader.notes(), *lookalike_classes(traffic)]
    if list(pools) == [DEFAULT_CLASS]:
        notes.append("no column gives a class, so rare requests have no floor; see --map class=")
    if len(chosen) < size:
        notes.append(f"the log has only {count(len(chosen), 'distinct request')}; all were taken")
    if thin := sum(number < floor for number in quota.values()):
        notes.append(
            f"too few distinct requests for the floor in {count(thin, 'class', 'classes')}"
        )
    if empty := [name for name, number in quota.items() if not number]:
        lost = sum(shares[name] for name in empty)
        notes.append(
            f"no case for {count(len(empty), 'class', 'classes')} with {lost:.1%} of traffic"
        )
    if extra := len(incidents.keys() - chosen.keys()):
        notes.append(f"{count(extra, 'incident')} in the log came on top of the draw")
    classes = [ClassDraw(name, pools[name].requests, shares[name], quota[name]) for name in traffic]
    return Draw(entries, sorted(classes, key=lambda one: -one.requests), floor, notes)
