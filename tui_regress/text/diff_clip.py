"""Cut two huge texts down to the part around their first difference."""

from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

MAX_CHARACTERS = 40_000
MAX_LINES = 2_000
MAX_CONTEXT = 1_000
ANCHOR = 60


class Window(NamedTuple):
    left: str
    right: str
    first_line: int = 1
    note: str = ""


def clip(left: str, right: str, limit: int) -> Window:
    if all(len(text) <= _room(text, 0, limit) for text in (left, right)):
        return Window(left, right)
    if left == right:
        limit = _room(left, 0, limit)
        note = f"Clipped: showing the first {limit:,} of {len(left):,} characters."
        return Window(left[:limit], right[:limit], note=note)
    context = min(MAX_CONTEXT, limit // 4)
    first = Prefix.similarity(left, right)
    start = max(0, first - context)
    if start:
        start = left.find("\n", start, first) + 1 or start
    limit = min(_room(text, start, limit) for text in (left, right))
    shared_end = min(Postfix.similarity(left, right), len(left) - first, len(right) - first)
    dropped = max(0, shared_end - context)
    left_end, right_end = len(left) - dropped, len(right) - dropped
    complete = max(left_end, right_end) - start <= limit
    if not complete:
        left_end = min(len(left), start + limit)
        right_end = _level_end(left, right, start + limit, context)
    note = (
        f"Clipped: showing characters {_extent(start, left_end, left)} (baseline) and "
        f"{_extent(start, right_end, right)} (candidate). "
        + ("The rest is identical." if complete else "What follows was not compared.")
    )
    return Window(
        left[start:left_end], right[start:right_end], left.count("\n", 0, start) + 1, note
    )


def _room(text: str, start: int, limit: int) -> int:
    """The limit, lowered where it would take in more than `MAX_LINES`."""
    lines = text[start : start + limit].split("\n", MAX_LINES)
    return limit if len(lines) <= MAX_LINES else sum(map(len, lines[:-1])) + MAX_LINES - 1


def _level_end(left: str, right: str, end: int, reach: int) -> int:
    """Where the right text reaches the left one's cut, so that the cut is not shown as a change."""
    if end < len(left) and reach > ANCHOR:
        at = end - ANCHOR
        anchor = left[at:end]
        places = right.find(anchor, at, end + reach), right.rfind(anchor, at - reach, end)
        if found := [place for place in places if place >= 0]:
            return min(found, key=lambda place: abs(place - at)) + ANCHOR
    return min(len(right), end)


def _extent(start: int, end: int, text: str) -> str:
    return f"{min(start + 1, end):,}–{end:,} of {len(text):,}"
