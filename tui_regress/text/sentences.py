"""Where a sentence starts and ends, and how far two pieces of text are about the same thing."""

import re
from bisect import bisect_right
from itertools import pairwise
from math import sqrt

from tui_regress.text.plain import UNSPACED

WORD = rf"[{UNSPACED}]|[^\W{UNSPACED}]+"
SENTENCE_END = re.compile(r"(?<!\b\w\.\w)(?<!\b[A-Z][a-z])[.!?][\"”)]? +(?=[^a-z\[])|[。！？\n]")
CLAUSE_END = re.compile(r"[.!?;,] |[。！？、，\n]| (?:and|but|while|whereas|or) ")
_STEM = rf"[{UNSPACED}]|([^\W\d_{UNSPACED}]{{3,5}})[^\W\d_{UNSPACED}]*"
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "the and for you your are can will with that this have has from not our any but was its "
        "they them then than when what which there been also into just pleas about would withi",
    )
)

Stems = frozenset[str]


class Parts:
    """A text cut at the ends of its sentences, or of its clauses."""

    def __init__(self, text: str, end: re.Pattern[str] = SENTENCE_END):
        self._text = text
        self._starts = [0, *(found.end() for found in end.finditer(text))]
        self._parts = list(pairwise([*self._starts, len(text)]))

    def around(self, position: int) -> range:
        start, stop = self._parts[bisect_right(self._starts, position) - 1]
        return range(start, start + len(self._text[start:stop].rstrip()))


def stems(text: str) -> Stems:
    """The starts of its telling words, so that `refund` meets `refunded`."""
    found = (word[1] or word[0] for word in re.finditer(_STEM, text.casefold()))
    return frozenset(stem.removesuffix("s") for stem in found if stem not in _COMMON)


def overlap(left: Stems, right: Stems) -> float:
    """From 0 to 1."""
    return len(left & right) / sqrt(len(left) * len(right) or 1)
