"""Read a condition's date as people type it."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta

from tui_regress.errors import UserError
from tui_regress.files.cells import read_date

_DAYS_IN = {"d": 1, "w": 7}
_SPAN = re.compile(r"(?:in |\+)?(\d{1,3}|an?|one|next) ?(d|days?|w|wks?|weeks?|months?)")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)(?: of)?\b")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _months_after(day: date, months: int) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


def _relative(words: str, today: date) -> date | None:
    if words in ("today", "tomorrow"):
        return today + timedelta(words == "tomorrow")
    if span := _SPAN.fullmatch(words):
        number, unit = int(span[1]) if span[1].isdigit() else 1, span[2][0]
        if unit == "m":
            return _months_after(today, number)
        return today + timedelta(number * _DAYS_IN[unit])
    for weekday, name in enumerate(_WEEKDAYS):
        if len(words) >= 3 and name.startswith(words):
            return today + timedelta((weekday - today.weekday() - 1) % 7 + 1)
    if re.fullmatch(r"\d\d?\.? [a-z]+|[a-z]+\.? \d\d?", words):
        for year in (today.year, today.year + 1):
            with suppress(UserError):
                if (day := read_date(f"{words} {year}", "the date")) and day >= today:
                    return day
    return None


def read_due_date(typed: str, today: date) -> date:
    """A calendar date, `15 Jan`, `friday`, `tomorrow` or `in 2 weeks`; never one in the past."""
    words = _ORDINAL.sub("", " ".join(typed.lower().split())).removeprefix("by ")
    day = _relative(words, today) or read_date(words, "the date")
    if day is None:
        raise UserError("a condition needs a date, such as 2027-01-15, friday or in 2 weeks")
    if day < today:
        raise UserError(f"the date {day} has passed")
    return day
