"""Edit a suite's cases, in a file of any format, or its gate, leaving all else as it was."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from filelock import FileLock

from tui_regress import home
from tui_regress.errors import Faults, UserError, did_you_mean
from tui_regress.files.atomic import write_atomic
from tui_regress.files.cells import at, is_blank, read_structure
from tui_regress.files.decoding import assuming
from tui_regress.files.editing import edited
from tui_regress.files.rows import Row, read_rows
from tui_regress.files.writing import cell_text, write_rows
from tui_regress.records import DEFAULT_CLASS, Case
from tui_regress.suite.cases import (
    CASE_COLUMNS,
    CLASS_COLUMNS,
    PlacedCase,
    case_from_row,
    derived_id,
    read_cases,
)
from tui_regress.suite.discover import refuse_packaged
from tui_regress.suite.load import faults_of_case, faults_of_classes, load_settings
from tui_regress.suite.promptfoo_columns import METADATA, with_new_value
from tui_regress.suite.suite import Suite, content_hash
from tui_regress.text.plain import composed


@contextmanager
def one_editor(path: Path) -> Iterator[None]:
    """Two edits at once would each start from the old file, and one would be lost."""
    refuse_packaged(path)
    with FileLock(home.cache_dir() / "locks" / content_hash(path.resolve())[:32]):
        yield


def sound_cases(paths: Sequence[Path]) -> list[PlacedCase]:
    """The cases of files that must have no fault. A file may be empty."""
    faults: list[UserError] = []
    placed = read_cases(paths, faults, allow_empty=True)
    if faults:
        raise Faults(faults)
    return placed


def _under_its_own_names(values: Mapping[str, Any], row: Row | None) -> dict[str, Any]:
    """A file that says `intent` or `__metadata:class` must not gain a second class column."""
    renamed = {}
    for name, value in values.items():
        names = CLASS_COLUMNS if name == "class" else (name,)
        spellings = (prefix + other for other in names for prefix in ("", METADATA))
        renamed[next((key for key in spellings if row and key in row.values), name)] = value
    return renamed


def _filled(case: Case) -> dict[str, Any]:
    return {name: value for name, value in case.as_row().items() if not is_blank(value)}


def _shortest_row(case: Case) -> dict[str, Any]:
    return {k: v for k, v in case.as_row().items() if (k, v) != ("class", DEFAULT_CLASS)}


def _save(
    path: Path,
    before: Sequence[PlacedCase],
    changes: Mapping[int, Mapping[str, Any]],
    added: Sequence[Mapping[str, Any]] = (),
) -> list[Case]:
    """Write only if the result reads back with every other case as it was."""
    content = edited(path, CASE_COLUMNS, changes, added)
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        try:
            after = [entry.case for entry in sound_cases([draft])]
        except Faults as error:
            raise UserError(f"the edit was not saved: {error.faults[0].cause}", path) from None
    if len(after) != len(before) + len(added) or any(
        old.case != new and _filled(old.case) != _filled(new)
        for index, (old, new) in enumerate(zip(before, after, strict=False))
        if index not in changes
    ):
        raise UserError("the edit would disturb other cases, so it was not saved", path)
    write_atomic(path, content)
    return after


def _as_cells(changes: Mapping[str, Any], case: Case, row: Row) -> dict[str, Any]:
    values = dict(changes)
    if values.get("expected") is not None:
        if is_blank(values["expected"]):
            raise UserError("the expected value is empty, so nothing would be checked")
        if case.expected is None and not is_blank(cell := row.values.get("__expected")):
            values["__expected"] = with_new_value(str(cell), cell_text(values.pop("expected")))
        elif not isinstance(case.expected, str | None):
            values["expected"] = read_structure(values["expected"], "expected")
    values = _under_its_own_names(values, row)
    changed = case_from_row(replace(row, values=row.values | values))
    if not changed.id and derived_id(changed) != derived_id(case):
        values["id"] = case.id  # Its id came from what is changing, and runs know it by that id.
    return values


def _checked(settings: Suite, case: Case, row: Row, cells: Mapping[str, Any]) -> Case:
    changed = case_from_row(replace(row, values=row.values | dict(cells)))
    earlier = faults_of_case(settings, case)
    if faults := [f for f in faults_of_case(settings, changed) if f not in earlier]:
        raise UserError(f"the edit was not saved: {'; '.join(faults)}")
    return changed


def changed_case(settings: Suite, case: Case, changes: Mapping[str, Any]) -> Case:
    """The case as `update_cases` would leave it, or why that would refuse. Nothing is written."""
    row = Row(0, case.as_row(), False)
    return _checked(settings, case, row, _as_cells(changes, case, row))


def _with_traffic_shares(
    changes: Mapping[str, Mapping[str, Any]], cases: Mapping[str, Case]
) -> dict[str, Mapping[str, Any]]:
    """The share is the class's, so a case that moves takes that of its new class."""
    shares = {
        case.class_name: case.fields["traffic_share"]
        for case in cases.values()
        if "traffic_share" in case.fields
    }
    return {
        case_id: {**values, "traffic_share": shares.get(composed(values["class"]))}
        if "class" in values and "traffic_share" in cases[case_id].fields
        else values
        for case_id, values in changes.items()
    }


def _refuse_unfit_classes(
    settings: Suite, changes: Mapping[str, Mapping[str, Any]], cases: Mapping[str, Case]
) -> None:
    before = {case.class_name for case in cases.values()}
    after = {composed(changes.get(c.id, {}).get("class", c.class_name)) for c in cases.values()}
    earlier = faults_of_classes(settings, before)
    if faults := [f for f in faults_of_classes(settings, after) if f not in earlier]:
        raise UserError(f"the edit was not saved: {'; '.join(faults)}", settings.path)


def _update_file(
    settings: Suite, placed: Sequence[PlacedCase], changes: Mapping[str, Mapping[str, Any]]
) -> Iterator[PlacedCase]:
    """`placed` is every case of one file."""
    path = placed[0].path
    wanted = {index: entry for index, entry in enumerate(placed) if entry.case.id in changes}
    cells = {}
    for index, row in enumerate(islice(read_rows(path, columns=CASE_COLUMNS), max(wanted) + 1)):
        if entry := wanted.get(index):
            with at(path, entry.line):
                cells[index] = _as_cells(changes[entry.case.id], entry.case, row)
                _checked(settings, entry.case, row, cells[index])
    alone = placed if len(settings.case_files) == 1 else sound_cases([path])
    saved = _save(path, alone, cells)
    for index, entry in wanted.items():
        yield replace(entry, case=replace(saved[index], id=entry.case.id))


def update_cases(suite: str | Path, changes: Mapping[str, Mapping[str, Any]]) -> list[PlacedCase]:
    """Set fields of cases, by id, such as `{"expected": "no"}` or `{"hard": True}`.

    Where the old expected value is a number, list or object, text is read as JSON.
    """
    settings = load_settings(suite)
    assert settings.path is not None
    with one_editor(settings.path.parent), assuming(settings.spec.encoding):
        placed = sound_cases(settings.case_files)
        cases = {entry.case.id: entry.case for entry in placed}
        for case_id in changes.keys() - cases.keys():
            hint = did_you_mean(case_id, cases)
            raise UserError(f"no case has the id {case_id!r}{hint}", settings.path)
        if any("class" in values for values in changes.values()):
            _refuse_unfit_classes(settings, changes, cases)
            changes = _with_traffic_shares(changes, cases)
        saved: list[PlacedCase] = []
        for path in dict.fromkeys(entry.path for entry in placed if entry.case.id in changes):
            saved += _update_file(settings, [one for one in placed if one.path is path], changes)
    return saved


def update_case(suite: str | Path, case_id: str, changes: Mapping[str, Any]) -> PlacedCase:
    return update_cases(suite, {case_id: changes})[0]


def append_case(path: Path, case: Case, encoding: str | None = None) -> bool:
    """False if the file, which is made if need be, has a case of that id already.

    A case with no id gets one from its content. `encoding` is the suite's.
    """
    case = replace(case, id=case.id or derived_id(case))
    with assuming(encoding), one_editor(path.parent):
        before = sound_cases([path]) if path.exists() else []
        if any(entry.case.id == case.id for entry in before):
            return False
        if path.exists() and path.stat().st_size:
            first = next(read_rows(path, columns=CASE_COLUMNS), None)
            _save(path, before, {}, [_under_its_own_names(_shortest_row(case), first)])
        else:
            write_rows(path, [case.as_row()])
        return True
