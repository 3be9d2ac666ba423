"""Read one cell or JSON value as a flag, number, date or structure. Blank is always None.

Each raises a `UserError` with no place; wrap the row in `at(path, line)` to add one.
"""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files.header import column_name
from tui_regress.files.json_values import parse_json
from tui_regress.text.safe import one_line

_FLAGS = dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "x", "wahr", "vrai"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "f", "0", "0.0", "falsch", "faux"), False)
_NO_VALUE = ("na", "n/a", "nan", "null", "none", "-")

_COMMA_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_DAY_AND_MONTH = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4})\b")
_YEAR_FIRST = re.compile(r"(\d{4})([/.-])(\d{1,2})\2(\d{1,2})(?!\d)")
_MONTH_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_EPOCH_SECONDS = (10**9, 10**10)


class AmongDecimalCommas(str):
    """A cell such as `1.250`, from a table whose other numbers are written like `830,5`."""

    SHAPE = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


@contextmanager
def at(path: Path, line: int) -> Iterator[None]:
    """Give this place to any `UserError` that has none."""
    try:
        yield
    except UserError as error:
        if error.path is not None:
            raise
        raise UserError(error.cause, path, line) from None


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _is_missing(value: Any) -> bool:
    return is_blank(value) or (isinstance(value, str) and value.strip().lower() in _NO_VALUE)


def _refusal(name: str, value: Any, advice: str) -> UserError:
    return UserError(f"{name} is {one_line(repr(value), 60)}; {advice}")


def read_flag(value: Any, name: str) -> bool | None:
    if is_blank(value):
        return None
    flag = _FLAGS.get(str(value).strip().lower())
    if flag is None:
        raise _refusal(name, value, "write true or false")
    return flag


def read_number(value: Any, name: str) -> float | None:
    """Takes `1,5`, `1,234.5`, `$0.02` and `12%`. Refuses `1,234`, which has two readings."""
    if type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return float(value)
    if value is None or _is_missing(value):
        return None
    text = " ".join(str(value).split()).replace("−", "-").strip("$ ")
    scale = 100 if text.endswith("%") else 1
    text = text.removesuffix("%").strip()
    if _COMMA_EITHER_WAY.fullmatch(text):
        raise _refusal(name, value, f"write {text.replace(',', '')} or {text.replace(',', '.')}")
    if isinstance(value, AmongDecimalCommas):
        advice = f"other numbers here have a decimal comma, so write {text.replace('.', '')}"
        raise _refusal(name, value, f"{advice}, or {text}0 if it is a fraction")
    grouped = _GROUPED.fullmatch(text)
    if grouped and not (grouped[1] == "." and text.count(".") == 1 and "," not in text):
        text = text.replace(grouped[1], "")
    with suppress(ValueError):
        if math.isfinite(number := float(text.replace(",", "."))):
            return number / scale
    raise _refusal(name, value, "write a number, such as 0.25")


def read_date(value: Any, name: str) -> date | None:
    """Takes ISO dates and times, month names and Unix times. Refuses `01/02/2026`."""
    if _is_missing(value):
        return None
    text = str(value).strip()
    with suppress(ValueError):
        if parts := _YEAR_FIRST.match(text):
            return date(int(parts[1]), int(parts[3]), int(parts[4]))
        if parts := _DAY_AND_MONTH.match(text):
            day, month = int(parts[1]), int(parts[3])
            if parts[2] != "." and day != month and max(day, month) <= 12:
                raise _refusal(name, value, "day and month could be either way: write YYYY-MM-DD")
            return date(int(parts[4]), *((day, month) if month > 12 else (month, day)))
    for shape in _MONTH_NAMED:
        with suppress(ValueError):
            return datetime.strptime(" ".join(re.split(r"[\s,.-]+", text)), shape).date()
    with suppress(ValueError):
        for per_second in (1, 1e3, 1e6, 1e9):
            if _EPOCH_SECONDS[0] <= (seconds := float(text) / per_second) < _EPOCH_SECONDS[1]:
                return datetime.fromtimestamp(seconds, UTC).date()
        return date.fromisoformat(text)
    raise _refusal(name, value, "write a date as YYYY-MM-DD")


def read_structure(value: Any, name: str) -> Any:
    """A list or object, given as itself or as JSON inside a cell."""
    if not isinstance(value, str):
        return value
    try:
        return parse_json(value) if value.strip() else None
    except UserError as error:
        raise UserError(f"{name}: {error.cause}") from None


def _child(parent: Any, step: str) -> Any:
    if isinstance(parent, dict):
        if step in parent:
            return parent[step]
        wanted = column_name(step)
        return next((item for key, item in parent.items() if column_name(key) == wanted), None)
    if isinstance(parent, list):
        with suppress(ValueError, IndexError):
            return parent[int(step)]
    return None


def value_at(data: Any, dotted: str) -> Any:
    """The value at `choices.0.text` or `messages[-1].content`; None when there is none.

    A key may itself hold dots, and the path goes on into text that holds JSON.
    """
    if isinstance(data, dict) and dotted in data:
        return data[dotted]
    if isinstance(data, str):
        try:
            data = parse_json(data)
        except UserError:
            return None
    steps = re.sub(r"\[(-?\d+)\]", r".\1", dotted).strip(".").split(".")
    for taken in range(1, len(steps) + 1):
        found = _child(data, ".".join(steps[:taken]))
        if found is not None and taken < len(steps):
            found = value_at(found, ".".join(steps[taken:]))
        if found is not None:
            return found
    return None
