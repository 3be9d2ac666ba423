"""How figures read on every screen and report. None is always "unknown", never zero."""

from collections.abc import Callable, Sequence

UNKNOWN = "unknown"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def roughly(number: int) -> int:
    """To two significant digits."""
    return int(float(f"{number:.2g}"))


def first_few(items: Sequence[str], most: int, shown: Callable[[str], str] = str) -> str:
    """Such as `a, b and 3 more`."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + more


def percent(share: float | None, digits: int = 0) -> str:
    """A share as a percentage that never rounds to a perfect 0% or 100% when it is not one."""
    if share is None:
        return UNKNOWN
    step = 10.0**-digits
    shown = min(max(share * 100, step), 100 - step) if 0 < share < 1 else share * 100
    return f"{shown:.{digits}f}%"


def share_range(low: float, high: float) -> str:
    """Such as `77–96`, to stand after a percentage."""
    return "–".join(percent(end).removesuffix("%") for end in (low, high))


def signed(value: float, digits: int = 1) -> str:
    text = f"{abs(value):.{digits}f}"
    return text if value == 0 else ("+" if value > 0 else "−") + text


def points(difference: float | None) -> str:
    """A difference between two shares, in percentage points."""
    return UNKNOWN if difference is None else f"{signed(difference * 100)} pt"


def point_range(low: float, high: float) -> str:
    return f"{signed(low * 100)} to {signed(high * 100)} pt"


def p_value(p: float | None) -> str:
    if p is None:
        return UNKNOWN
    return "<0.0001" if p < 0.0001 else f"{p:.4f}"


def dollars(amount: float | None) -> str:
    if amount is None:
        return UNKNOWN
    if amount == 0 or amount >= 1:
        return f"${amount:,.2f}"
    return f"${amount:.4f}" if amount >= 0.001 else f"${amount:.6f}"


def file_size(size: int) -> str:
    if size < 1000:
        return count(size, "byte")
    return f"{size / 1000:.0f} kB" if size < 999_500 else f"{size / 1e6:,.1f} MB"


def milliseconds(ms: float | None) -> str:
    if ms is None:
        return UNKNOWN
    return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def duration(seconds: float) -> str:
    """A span of time in its largest one or two units."""
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {whole_seconds} s" if minutes else f"{whole_seconds} s"
