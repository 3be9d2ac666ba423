"""Two answers in different words, rendered and set level by section, with their specifics marked.

A word diff of such answers marks nearly everything, and so hides the one figure that changed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, product
from typing import NamedTuple

from rapidfuzz.distance import Indel

from tui_regress.text.diff import MAX_CHARACTERS, MAX_LINES
from tui_regress.text.discrepancies import Discrepancy, discrepancies
from tui_regress.text.disputed import disputed_sentences
from tui_regress.text.markdown import Paragraph, ProseLine, paragraphs
from tui_regress.text.sentences import WORD, overlap, stems

FEWEST_WORDS = 25
"""In the longer answer. Anything shorter is taken in at a glance."""
LITTLE_SHARED = 0.7
_MOST_SYMBOLS = 0.015
_RELATED_SECTIONS = 0.2
_MOST_COMPARISONS = 10_000
_REASON_CHARACTERS = 2_000
_JSON = re.compile(r'\s*(?:```\w*\s*)?(?:\{|\[\s*["{\[])')
_BLANK = ProseLine("", [])

Section = list[ProseLine]


class Dispute(NamedTuple):
    side: int
    reason: str
    of_both: bool = False
    """The other answer failed too, so words that both share may be at fault."""


@dataclass(frozen=True)
class Prose:
    sections: list[tuple[Section, Section]]
    discrepancies: list[Discrepancy]
    texts: tuple[str, str]
    """As rendered. The places of the discrepancies are in these."""
    disputed: list[range]


def can_render(left: str, right: str, limit: int = MAX_CHARACTERS) -> bool:
    return left != right and all(
        len(text) <= limit and text.count("\n") < MAX_LINES and text.strip()
        for text in (left, right)
    )


def _is_prose(text: str) -> bool:
    code = sum(map(len, text.split("```")[1::2]))
    symbols = len(re.findall(r"[{}=<_\\]|;$|\w\(", re.sub(r"://\S+", "", text), re.MULTILINE))
    return not _JSON.match(text) and code < len(text) / 2 and symbols <= len(text) * _MOST_SYMBOLS


def is_reworded(left: str, right: str, limit: int = MAX_CHARACTERS) -> bool:
    """Whether they are prose, and share so few of their words that a word diff would not help."""
    if not can_render(left, right, limit):
        return False
    old, new = re.findall(WORD, left), re.findall(WORD, right)
    return (
        max(len(old), len(new)) >= FEWEST_WORDS
        and _is_prose(left)
        and _is_prose(right)
        and Indel.normalized_similarity(old, new) < LITTLE_SHARED
    )


def _text_of(lines: Sequence[ProseLine]) -> str:
    return "\n".join(line.text for line in lines)


def _searched(found: Sequence[Paragraph]) -> str:
    return _text_of([line for paragraph in found for line in paragraph])


def _marked(
    found: list[Paragraph], changed: Sequence[range], disputed: Sequence[range]
) -> list[Paragraph]:
    """The ranges are places in `_searched(found)`."""
    is_changed, is_disputed = ({at for one in own for at in one} for own in (changed, disputed))
    position = 0

    def mark(line: ProseLine) -> ProseLine:
        nonlocal position
        spans = []
        for span in line.spans:
            places = range(position, position + len(span.text))
            start = 0
            for marks, run in groupby(places, lambda at: (at in is_changed, at in is_disputed)):
                stop = start + len(list(run))
                text, start = span.text[start:stop], stop
                spans.append(span._replace(text=text, changed=marks[0], disputed=marks[1]))
            position = places.stop
        position += 1
        return line._replace(spans=spans)

    return [list(map(mark, paragraph)) for paragraph in found]


def _sections(found: list[Paragraph], *, by_heading: bool) -> list[Section]:
    """A heading, or a line that ends in a colon, stays with what follows it."""
    sections: list[Section] = []
    for paragraph in found:
        last = sections[-1][-1] if sections else None
        if last and (last.is_heading or last.text.endswith(":")):
            sections[-1] += paragraph
        elif last and by_heading and not paragraph[0].is_heading:
            sections[-1] += [_BLANK, *paragraph]
        else:
            sections.append(list(paragraph))
    return sections


def _related(left: list[Section], right: list[Section]) -> list[tuple[int, int]]:
    """The sections to set level: those with the most in common, keeping both sides in order."""
    if len(left) * len(right) > _MOST_COMPARISONS:
        return []
    olds, news = ([stems(_text_of(section)) for section in side] for side in (left, right))
    nothing: tuple[float, list[tuple[int, int]]] = (0, [])
    best: dict[tuple[int, int], tuple[float, list[tuple[int, int]]]] = {}
    for (i, old), (j, new) in product(enumerate(olds), enumerate(news)):
        options = [best.get((i - 1, j), nothing), best.get((i, j - 1), nothing)]
        if (shared := overlap(old, new)) >= _RELATED_SECTIONS:
            total, pairs = best.get((i - 1, j - 1), nothing)
            options.append((total + shared, [*pairs, (i, j)]))
        best[i, j] = max(options)
    return best.get((len(left) - 1, len(right) - 1), nothing)[1]


def _joined(sections: list[Section]) -> Section:
    return [line for section in sections for line in (_BLANK, *section)][1:]


def _aligned(left: list[Paragraph], right: list[Paragraph]) -> Iterator[tuple[Section, Section]]:
    by_heading = all(sum(one[0].is_heading for one in side) > 1 for side in (left, right))
    olds, news = (_sections(side, by_heading=by_heading) for side in (left, right))
    starts = dict.fromkeys([(0, 0), *_related(olds, news), (len(olds), len(news))])
    for (i, j), (next_i, next_j) in pairwise(starts):
        yield _joined(olds[i:next_i]), _joined(news[j:next_j])


def compare_prose(left: str, right: str, dispute: Dispute | None = None) -> Prose:
    """For two texts that `can_render`. Without a dispute, both are treated exactly alike."""
    sides = paragraphs(left), paragraphs(right)
    texts = _searched(sides[0]), _searched(sides[1])
    reason = dispute.reason[:_REASON_CHARACTERS] if dispute else ""
    found = discrepancies(*texts, reason)
    marked, disputed = [], []
    for side, own in enumerate(sides):
        mentions = [(one.right if side else one.left, one.named) for one in found]
        sentences = []
        if dispute and dispute.side == side:
            named = [values[0].place.start for values, is_named in mentions if values and is_named]
            other = "" if dispute.of_both else texts[1 - side]
            sentences = disputed = disputed_sentences(reason, texts[side], other, named)
        changed = [mention.place for values, _ in mentions for mention in values]
        marked.append(_marked(own, changed, sentences))
    return Prose(list(_aligned(*marked)), found, texts, disputed)
