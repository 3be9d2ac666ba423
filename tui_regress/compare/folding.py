"""Merge many rare causes by what they share, so that free text makes no group for each case."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

FEWEST_CASES = 3
SMALLEST_SHARE = 0.02
"""A cause is rare below either of these."""
MOST_RARE_CAUSES = 5

DIFFERS = "differs from the expected text"
ASSORTED = "assorted causes"
_VARIOUS = "(various)"
_QUOTED = re.compile(r'((?<!\w)".*?"(?=$|[,;: ]))')
_MISMATCH = re.compile(r'expected "(.*?)", got "(.*)"')


def _wider(cause: str) -> Iterator[str]:
    """Ways to say less that still say something, the most telling first."""
    if mismatch := _MISMATCH.fullmatch(cause):
        wanted, given = (text.casefold() for text in mismatch.groups())
        if wanted == given:
            yield "differs only in letter case"
        elif re.search(rf"(?<!\w){re.escape(wanted)}(?!\w)", given):
            yield "extra text around the expected answer"
    parts = _QUOTED.split(cause)
    values = range(1, len(parts), 2)
    if len(values) > 1:
        for kept in values:
            yield "".join(_VARIOUS if n % 2 and n != kept else p for n, p in enumerate(parts))


def _without_values(cause: str) -> Iterator[str]:
    mismatch = cause.startswith('expected "') and ", got " in cause
    yield DIFFERS if mismatch else _QUOTED.sub(_VARIOUS, cause)


def fold(sizes: Mapping[str, int], lost: int) -> dict[str, str]:
    """New names for one check's rare causes, given the cases of each and of the whole run."""
    least = max(FEWEST_CASES, lost * SMALLEST_SHARE)
    rare = {cause: size for cause, size in sizes.items() if size < least}
    if len(rare) <= MOST_RARE_CAUSES:
        return {}
    names: dict[str, str] = {}
    totals = Counter({cause: size for cause, size in sizes.items() if cause not in rare})
    for widen in (_wider, _without_values):
        options = {cause: list(widen(cause)) for cause in rare if cause not in names}
        support = totals.copy()
        for cause, wider in options.items():
            for name in wider:
                support[name] += rare[cause]
        best = {c: max(wider, key=support.__getitem__) for c, wider in options.items() if wider}
        for cause, name in best.items():
            totals[name] += rare[cause]
        # A name that others passed over may be left with too few cases after all.
        names |= {cause: name for cause, name in best.items() if totals[name] >= least}
        totals = Counter({name: size for name, size in totals.items() if size >= least})
    if len(left := [cause for cause in rare if cause not in names]) > MOST_RARE_CAUSES:
        names |= dict.fromkeys(left, ASSORTED)
    return names
