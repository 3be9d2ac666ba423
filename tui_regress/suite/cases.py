"""Turn the rows of case files into cases."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.files.cells import is_blank
from tui_regress.files.rows import Row, holds_more_rows_than, read_rows
from tui_regress.records import DEFAULT_CLASS, ID_DIGITS, Case
from tui_regress.suite.case_fields import FIELD_READERS, read_label
from tui_regress.suite.promptfoo_columns import without_promptfoo_columns
from tui_regress.suite.suite import content_hash
from tui_regress.text.safe import one_line

CLASS_COLUMNS = ("class", "failure_class", "intent")
CASE_COLUMNS = ("id", *CLASS_COLUMNS, "input", "expected", "language", "__expected", *FIELD_READERS)

# These describe a case without changing what is asked, so editing one keeps a derived id.
_NOT_IN_ID = ("hard", "should_refuse", "should_ask", "traffic_share", "incident")
_WRAPPERS = ("cases", "tests", "data", "examples")
_MAX_FAULTS = 1000


@dataclass(slots=True)
class PlacedCase:
    case: Case
    path: Path
    line: int


def id_of(asked: dict[str, Any], digits: int) -> str:
    return f"case-{content_hash(asked)[:digits]}"


def derived_id(case: Case, digits: int = ID_DIGITS) -> str:
    """An id made from what the case asks: the same in any file, order or format."""
    asked = {"input": case.input, "messages": case.messages} | case.fields
    kept = {name: v for name, v in asked.items() if name not in _NOT_IN_ID and not is_blank(v)}
    return id_of(kept, digits)


def _refuse_misspelt_checks(fields: dict[str, Any]) -> None:
    """Any other name is a template variable, so these checks would quietly never run."""
    for name, value in fields.items():
        match value:
            case [{"type": str()}, *_] | {"type": str()} if name == "assert" or get_close_matches(
                name, ["checks"], cutoff=0.8
            ):
                raise UserError(f"{name!r} holds checks that would not run; did you mean 'checks'?")


def case_from_row(row: Row) -> Case:
    """The id is empty when the row gives none. Raises a `UserError` that has no place."""
    values = without_promptfoo_columns(row.values)
    for name, read in FIELD_READERS.items():
        if name in values:
            values[name] = read(values[name], name)
            if values[name] is None:
                del values[name]
    class_name = ""
    for name in CLASS_COLUMNS:
        if name in values and not class_name:
            class_name = read_label(values.pop(name), name)
    case = Case(
        id=read_label(values.pop("id", None), "id"),
        class_name=class_name or DEFAULT_CLASS,
        input=values.pop("input", None),
        messages=values.pop("messages", None),
        expected=values.pop("expected", None),
        checks=values.pop("checks", []),
        fields=values,
    )
    _refuse_misspelt_checks(values)
    if not (case.id or case.input or case.messages):
        for name in _WRAPPERS:
            if isinstance(items := values.get(name), list) and items and isinstance(items[0], dict):
                raise UserError(f"the cases are inside {name!r}; the file must be that list itself")
    if row.tabular and is_blank(case.expected):
        case.expected = None
    if case.messages and is_blank(case.input):
        case.input = None
    if case.id and sum(not is_blank(value) for value in row.values.values()) == 1:
        raise UserError(f"the row has the id {case.id!r} and nothing else")
    return case


def _bare(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s._-]", "", folded).rstrip(",;:!?。、")


def lookalike_classes(names: Collection[str]) -> Iterator[str]:
    """A warning, if one class seems to be spelt in several ways."""
    folded = Counter(map(_bare, names))
    if alike := [name for name in names if folded[_bare(name)] > 1]:
        yield f"classes that differ only in case or punctuation: {one_line(', '.join(alike))}"


def too_many_cases(path: Path) -> UserError:
    limit = f"{limits.MAX_CASES:,}"
    return UserError(
        f"a suite may hold at most {limit} cases; use `tui-regress cases sample`", path
    )


def _file_cases(path: Path, faults: list[UserError], allow_empty: bool) -> Iterator[PlacedCase]:
    def note(fault: UserError) -> None:
        faults.append(fault)
        if len(faults) >= _MAX_FAULTS:
            raise UserError("there are too many faults to read on", path, fault.line)

    empty, earlier_faults = True, len(faults)
    try:
        if holds_more_rows_than(path, limits.MAX_CASES):
            raise too_many_cases(path)
        for row in read_rows(path, columns=CASE_COLUMNS, on_fault=note):
            empty = False
            try:
                yield PlacedCase(case_from_row(row), path, row.line)
            except UserError as error:
                note(UserError(error.cause, path, row.line))
        if empty and not allow_empty and len(faults) == earlier_faults:
            raise UserError("the file holds no cases", path)
    except UserError as error:
        faults.append(error)


def read_cases(
    paths: Sequence[Path], faults: list[UserError], *, allow_empty: bool = False
) -> list[PlacedCase]:
    """The cases that could be read, in order. Whatever is wrong is appended to `faults`."""
    by_id: dict[str, PlacedCase] = {}
    repeats: Counter[str] = Counter()
    for path in paths:
        for placed in _file_cases(path, faults, allow_empty):
            case = placed.case
            if not case.id:
                stem = derived_id(case)
                repeats[stem] += 1
                case.id = stem if repeats[stem] == 1 else f"{stem}-{repeats[stem]}"
            if (first := by_id.setdefault(case.id, placed)) is not placed:
                cause = f"the id {case.id!r} is already used in {first.path}, line {first.line}"
                faults.append(UserError(cause, path, placed.line))
            if len(by_id) > limits.MAX_CASES:
                faults.append(too_many_cases(path))
                return []
    return list(by_id.values())
