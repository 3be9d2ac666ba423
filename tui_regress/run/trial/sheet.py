"""Disagreements as a blind sheet, for someone who reviews in a spreadsheet."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from tui_regress.errors import Faults, UserError, did_you_mean
from tui_regress.files.atomic import refuse_overwriting_input
from tui_regress.files.cells import is_blank
from tui_regress.files.rows import Row, read_rows
from tui_regress.files.writing import cell_text, write_sheet
from tui_regress.records import SYSTEM_ROLES, Case
from tui_regress.run.trial.desk import Disagreement, Given, ReviewDesk
from tui_regress.text.plain import as_read
from tui_regress.text.safe import one_line, sanitise
from tui_regress.trial.agreement import asked_text
from tui_regress.trial.opinions import Right

COLUMNS = ("id", "input", "a", "b", "right", "note")
_CHOICES: dict[str, Right] = {
    "a": "a", "b": "b", "both": "both", "neither": "neither", "skip": "skip",
}  # fmt: skip
_READ, _COMPARED = 30_000, 2_000
"""Characters, and letters among them, from the start of a cell, since a long one is clipped."""
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_FIGURE = re.compile(rf"(?=.*\d)(?:[\d\W]|[etz]|[ap]m|{_MONTH}){{1,40}}", re.IGNORECASE)
_FORMULA_FAULT = re.compile(r"#[A-Z/0]+[!?]?")
_WORD = re.compile("[A-Za-z]{2,}")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


class SheetRead(NamedTuple):
    recorded: int
    blank: int
    unchanged: int
    """This person had given the same review already."""
    outdated: int
    """This person has given another review since, and that one stands."""


def _system(case: Case) -> object:
    first = (case.messages or [{}])[0]
    return first.get("content") if first.get("role") in SYSTEM_ROLES else None


def _without_system(case: Case) -> Case:
    return replace(case, messages=(case.messages or [])[1:]) if _system(case) else case


def _word(row: Row, column: str) -> str:
    return as_read(cell_text(row.values.get(column))).strip(" '\".").casefold()


def _refuse_losing_work(desk: ReviewDesk, path: Path) -> None:
    waiting = set(desk.record.waiting())
    try:
        rows = list(read_rows(path, columns=COLUMNS)) if path.is_file() else []
    except UserError:
        return
    if any(_word(row, "right") and _word(row, "id") in waiting for row in rows):
        raise UserError(
            "this sheet holds reviews that are not imported yet; --import it first", path
        )


def export_sheet(desk: ReviewDesk, path: Path, *, skipped: bool = False) -> int:
    """Returns its number of rows. A system prompt that every request shares is left out."""
    record = desk.record
    refuse_overwriting_input(path, desk.run.path, *([record.draw.log] if record.draw else []))
    _refuse_losing_work(desk, path)
    items = [desk.disagreement(key) for key in (record.skipped() if skipped else record.waiting())]
    cases = [item.case for item in items]
    others = [desk.run.case(position) for position in range(min(2, desk.run.case_count))]
    if cases and _system(cases[0]) and all(_system(c) == _system(cases[0]) for c in cases + others):
        cases = list(map(_without_system, cases))
    rows = [
        [item.key, asked_text(case), *item.answers, "", ""]
        for item, case in zip(items, cases, strict=True)
    ]
    write_sheet(path, COLUMNS, rows)
    return len(rows)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, as_read(text[:_READ]).casefold()))[:_COMPARED]


def _is_intact(cell: str, exported: str) -> bool:
    """As far as a spreadsheet lets one tell: it respells numbers, dates and truth values,
    runs what it takes for a formula, and may be saved in an encoding that lacks some letters."""
    if not cell or _FORMULA_FAULT.fullmatch(cell) or exported.casefold() in ("true", "false"):
        return True
    if _FIGURE.fullmatch(exported) and any(map(str.isdigit, cell)):
        return True
    written = exported if cell == exported else sanitise(exported)
    if not written.isascii() and ("?" in cell or _WORD.search(written)):
        cell, written = (_NOT_ASCII.sub("", text) for text in (cell, written))
    return _letters(cell) == _letters(written)


def _require_as_exported(row: Row, item: Disagreement) -> None:
    """`right` is about what the reviewer saw, which a sort of only some columns changes."""
    cells = {name: cell_text(row.values.get(name)).strip() for name in ("input", "a", "b")}
    a, b = (text.strip() for text in item.answers)
    changed = [name for name, text in (("a", a), ("b", b)) if not _is_intact(cells[name], text)]
    crossed = changed and _is_intact(cells["a"], b) and _is_intact(cells["b"], a)
    if crossed or (cells["a"], cells["b"]) == (b, a):
        raise UserError("the answers in a and b have changed places, so `right` is ambiguous")
    asked = map(asked_text, [item.case, _without_system(item.case)])
    changed += [] if any(_is_intact(cells["input"], text) for text in asked) else ["input"]
    if changed:
        raise UserError(
            f"the text in {changed[0]} is not the one that was exported with this id. It may have "
            "been edited, or sorted without the other columns; a correction belongs in `note`"
        )


def _review_in(row: Row, desk: ReviewDesk) -> Given:
    key, word = _word(row, "id"), _word(row, "right")
    if key not in desk.record.positions:
        named = f"has no disagreement {one_line(repr(key), 40)}" if key else "needs this row's id"
        raise UserError(f"{desk.run.id} {named}; is the sheet from another trial, or other fields?")
    if word not in _CHOICES:
        given = one_line(repr(cell_text(row.values["right"])), 40)
        hint = did_you_mean(word, _CHOICES) or "; write a, b, both or neither"
        raise UserError(f"right is {given}{hint}")
    _require_as_exported(row, desk.disagreement(key))
    return Given(key, _CHOICES[word], "", cell_text(row.values.get("note")).strip())


def _rows(path: Path) -> Iterator[Row]:
    for row in read_rows(path, columns=COLUMNS):
        if absent := [name for name in ("id", "right") if row.tabular and name not in row.values]:
            raise UserError(f"the sheet has no column {absent[0]!r}", path)
        yield row


def import_sheet(desk: ReviewDesk, path: Path) -> SheetRead:
    """Nothing is recorded unless every row can be. A row with no `right` goes on waiting."""
    reviews: dict[str, tuple[int, Given]] = {}
    faults, blank = [], 0
    for row in _rows(path):
        if not _word(row, "right"):
            blank += not is_blank(row.values.get("id"))
            continue
        try:
            given = _review_in(row, desk)
            line, first = reviews.setdefault(given.key, (row.line, given))
            if first.right != given.right:
                raise UserError(f"line {line} has another review of the same disagreement")
        except UserError as fault:
            faults.append(UserError(fault.cause, path, row.line))
    if faults:
        raise Faults(faults)
    saved = datetime.fromtimestamp(min(path.stat().st_mtime, time.time()), UTC)
    saved_at = saved.isoformat(timespec="microseconds")
    opinions, new, unchanged = desk.record.opinions, [], 0
    for _, given in reviews.values():
        last = opinions.by(given.key, desk.by)
        # A sheet that was saved again, with more rows filled in, still holds its old ones.
        repeated = opinions.ever_said(given.key, desk.by, given.right, given.note)
        if last and (last.right, last.note) == (given.right, given.note):
            unchanged += 1
        elif not last or last.right in ("skip", "undone") or (last.at < saved_at and not repeated):
            new.append(given)
    desk.record_all(new, saved_at)
    return SheetRead(len(new), blank, unchanged, len(reviews) - len(new) - unchanged)
