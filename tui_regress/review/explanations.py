"""Which explanation stands for each case of a run: its own, a colleague's, or an earlier run's."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tui_regress.compare.case_index import CaseIndex
from tui_regress.errors import UserError
from tui_regress.judge.journal import timestamp
from tui_regress.records import Explanation
from tui_regress.review.explanation_journal import (
    Explained,
    add_explained,
    journal_of,
    read_explained,
)
from tui_regress.review.loss import Loss, candidate_hash
from tui_regress.store import notes
from tui_regress.store.listing import file_stamp
from tui_regress.store.runfile import RunFile
from tui_regress.text.numbers import count, first_few
from tui_regress.text.safe import one_line


def _unreplaced(lines: list[Explained]) -> list[Explained]:
    replaced = {key for one in lines for key in one.replaces}
    return [one for one in lines if one.key not in replaced]


def _weightiest(lines: Iterable[Explained]) -> Explained | None:
    """A must-fix stands until it is replaced, whatever else was said before or after it."""
    return max(lines, key=lambda one: (one.kind == "must-fix", one.started, one.at), default=None)


@dataclass
class _Resolved:
    standing: dict[int, Explanation] = field(default_factory=dict)
    offered: dict[int, Explanation] = field(default_factory=dict)
    applying: dict[int, list[Explained]] = field(default_factory=dict)
    """All that hold for the case and that nothing has replaced."""
    overruled: list[tuple[Explained, Explained]] = field(default_factory=list)
    """Each must-fix that somebody else replaced, and what replaced it."""
    contested: list[Explained] = field(default_factory=list)
    """Each must-fix from another run that is newer than what stands here."""
    fault: UserError | None = None


class Explanations:
    """Always current: it looks again whenever the run, the journal or the case index changes."""

    def __init__(self, run: RunFile, side: int, index: Callable[[], CaseIndex]):
        self._run, self._side, self._index = run, side, index
        self.path: Path = journal_of(run)
        self._this_run = Explained(
            *("", "noise", "", "", ""),
            run=run.id,
            candidate=run.plan.sides[side].name,
            started_ns=str(run.get("created_ns", 0)),
            candidate_hash=candidate_hash(run, side),
        )
        self._seen: tuple[object, ...] = (None,)
        self._losses: dict[int, Loss] = {}
        self._resolved = _Resolved()

    @property
    def standing(self) -> dict[int, Explanation]:
        """By the case's position."""
        return self._current().standing

    @property
    def offered(self) -> dict[int, Explanation]:
        """For lost cases with none: what was said of another answer or another candidate."""
        return self._current().offered

    def _current(self) -> _Resolved:
        version = (self._index(), notes.version(self._run), file_stamp(self.path))
        if version != self._seen:
            if version[0] is not self._seen[0]:
                self._losses = {}
            self._resolved, self._seen = self._resolve(), version
        return self._resolved

    def _loss(self, position: int) -> Loss:
        if position not in self._losses:
            self._losses[position] = Loss.read(self._run, self._side, position)
        return self._losses[position]

    def _is_own(self, one: Explained) -> bool:
        this = self._this_run
        return (one.run, one.started, one.candidate) == (this.run, this.started, this.candidate)

    def _as_line(self, case_id: str, said: Explanation) -> Explained:
        line = replace(
            self._this_run, id=case_id, kind=said.kind, note=said.note, by=said.by, at=said.at
        )
        return replace(line, run=said.carried_from, started_ns="0") if said.carried_from else line

    def _applies(self, one: Explained, position: int) -> bool:
        if one.loss is None:
            return False
        if self._is_own(one):
            loss = self._loss(position)
            # A later version may word a cause differently, which changes its hash.
            unchanged = (one.revision, one.loss.answers) == (self._run.revision, loss.answers)
            return unchanged or loss.has_the_causes_of(one.loss)
        return (
            self._run.plan.kind in ("run", "trial")
            and one.candidate_hash == self._this_run.candidate_hash
            and one.started <= self._this_run.started
            and self._index().outcome(position) == "lost"
            and self._loss(position).repeats(one.loss)
        )

    def _newer_must_fix(self, lines: list[Explained], chosen: Explained) -> Explained | None:
        return _weightiest(
            one
            for one in _unreplaced(lines)
            if one.kind == "must-fix" != chosen.kind
            and one.candidate_hash == chosen.candidate_hash
            and not self._is_own(one)
            and (one.at > chosen.at or one.started > chosen.started > 0)
        )

    def _resolve_case(
        self, found: _Resolved, position: int, lines: list[Explained], copy: Explained | None
    ) -> None:
        def is_vouched_for(one: Explained) -> bool:
            return copy is not None and one.key == copy.key and self._is_own(one)

        applying = [one for one in lines if is_vouched_for(one) or self._applies(one, position)]
        if copy and all(one.key != copy.key for one in lines):
            applying.append(copy)
        found.applying[position] = _unreplaced(applying)
        chosen = _weightiest(found.applying[position])
        lost = self._index().outcome(position) == "lost"
        if lost and chosen and (newer := self._newer_must_fix(lines, chosen)):
            if self._is_own(chosen):
                found.contested.append(newer)
            else:
                chosen = None
        if chosen is None:
            if lost and (offer := _weightiest(self._about_this_case(lines, position))):
                found.offered[position] = offer.as_explanation(carried=True)
        elif chosen.kind == "must-fix" or not found.fault:
            found.standing[position] = chosen.as_explanation(carried=not self._is_own(chosen))
            must_fixes = {one.key: one for one in applying if one.kind == "must-fix"}
            found.overruled += [
                (must_fixes[key], one)
                for one in (applying if lost and chosen.kind != "must-fix" else ())
                for key in one.replaces
                if key in must_fixes and not must_fixes[key].is_by(one.by)
            ]

    def _about_this_case(self, lines: list[Explained], position: int) -> list[Explained]:
        """Only in a suite does an id always mean one case. A log's may be a row's number."""
        if self._run.plan.kind == "run":
            return _unreplaced(lines)
        case = self._loss(position).case
        return [one for one in _unreplaced(lines) if one.loss and one.loss.case == case]

    def _resolve(self) -> _Resolved:
        by_case, fault = read_explained(self.path)
        found, copies = _Resolved(fault=fault), notes.explanations(self._run, self._side)
        if by_case or copies:
            for position, (case_id, _) in enumerate(self._run.case_names()):
                if case_id in by_case or position in copies:
                    copy = self._as_line(case_id, copies[position]) if position in copies else None
                    self._resolve_case(found, position, by_case.get(case_id, []), copy)
        return found

    def must_fixes(self, positions: Iterable[int]) -> list[Explained]:
        applying = self._current().applying
        return [one for at in positions for one in applying.get(at, ()) if one.kind == "must-fix"]

    def notices(self) -> list[str]:
        found, said = self._current(), []
        if fault := found.fault:
            place = self.path.name + (f", line {fault.line}," if fault.line else "")
            said.append(
                f"{place} cannot be read: {fault.cause}. It could hold a must-fix, so no other "
                "kind of explanation counts until it is mended."
            )
        if runs := [one.carried_from for one in found.standing.values() if one.carried_from]:
            said.append(
                f"{count(len(runs), 'explanation is', 'explanations are')} carried from "
                f"{first_few(sorted(set(runs)), 2)}, where this candidate gave the same answers."
            )
        people: dict[tuple[str, str], dict[str, None]] = {}
        for must_fix, over in found.overruled:
            people.setdefault((over.by, must_fix.by), {})[must_fix.id] = None
        for (who, whose), ids in people.items():
            cases = first_few(list(ids), 3)
            said.append(f"{who} overruled the must-fix that {whose} put on {cases}.")
        if ids_ := [one.id for one in found.contested]:
            said.append(
                f"A later run marks as must-fix what is explained here: {first_few(ids_, 3)}."
            )
        return [one_line(text, 400) for text in said]

    def _line_to_write(self, position: int, said: Explanation, replaces: list[str]) -> Explained:
        line, revision = self._as_line(self._run.case_id(position), said), self._run.revision
        return replace(line, revision=revision, loss=self._loss(position), replaces=tuple(replaces))

    def _only_in_the_run(self) -> list[Explained]:
        """Those from before there was a journal, or from while the suite could not be found."""
        by_case, _ = read_explained(self.path)
        written = {(one.id, one.key) for lines in by_case.values() for one in lines}
        return [
            self._line_to_write(position, self.standing[position], [])
            for position, applying in self._current().applying.items()
            if (one := _weightiest(applying))
            and self._is_own(one)
            and (one.id, one.key) not in written
        ]

    def add(self, positions: Iterable[int], said: Explanation, *, overrule: bool = False) -> Path:
        """It replaces what stands, except another person's must-fix, unless that is overruled.

        Returns the file that holds it: the journal, or only the run if that cannot be written.
        """
        found, positions = self._current(), list(positions)
        if found.fault:
            raise found.fault
        said = replace(said, at=said.at or timestamp(), carried_from="")
        lines = self._only_in_the_run()
        for position in positions:
            replaced = [
                one.key
                for one in found.applying.get(position, ())
                if overrule or one.kind != "must-fix" or one.is_by(said.by)
            ]
            lines.append(self._line_to_write(position, said, replaced))
        try:
            add_explained(self.path, lines)
        except UserError:
            if said.kind != "must-fix" and self.must_fixes(positions):
                raise  # The run's copy cannot record what it replaces.
            notes.explain(self._run, self._side, positions, said)
            return self._run.path
        with suppress(UserError):  # A read-only run file goes without its copy.
            self.keep()
        return self.path

    def keep(self) -> None:
        """Bring the run's copy up to date, since the run may travel without the journal."""
        found = self._current()
        if not found.fault:
            notes.keep_copy(self._run, self._side, found.standing)
