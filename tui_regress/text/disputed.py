"""Find the sentences of an answer that a judge's reason is about.

Only the reason is read, so the judge is asked for nothing more, and its calibrations and cached
replies hold. A reason that points at nothing marks nothing.
"""

import re
from collections.abc import Iterable, Iterator

from tui_regress.text.sentences import WORD, Parts

MOST_SENTENCES = 3
REPEATED_WORDS = 5
"""A run of this many words counts as a quotation without its marks."""
_QUOTED = re.compile(
    r"""["“«„「`]([^"“”«»「」`\n]{3,400})["”»“」`]|(?<!\w)['‘]((?:[^'‘’\n]|['’](?=\w)){3,400}+)['’]"""
)


def _words(text: str) -> list[str]:
    return [word.casefold() for word in re.findall(WORD, text)]


def _quotations(reason: str) -> Iterator[list[str]]:
    for double, single in _QUOTED.findall(reason):
        yield from filter(None, map(_words, re.split(r"\.\.\.|…", double or single)))


def _runs(reason: str) -> Iterator[list[str]]:
    words = _words(reason)
    return (words[n : n + REPEATED_WORDS] for n in range(len(words) - REPEATED_WORDS + 1))


def _places(phrases: Iterable[list[str]], answer: str, other: str) -> Iterator[int]:
    """Of the words of each phrase that the answer has once and the other answer lacks."""
    found = list(re.finditer(WORD, answer))
    own, others = (f" {' '.join(_words(text))} " for text in (answer, other))
    for words in phrases:
        phrase = f" {' '.join(words)} "
        if own.count(phrase) == 1 and phrase not in others:
            first = own.count(" ", 0, own.index(phrase))
            yield from (word.start() for word in found[first : first + len(words)])


def disputed_sentences(reason: str, answer: str, other: str, named: list[int]) -> list[range]:
    """`named` are the places of the values that the reason gives and only this answer has.

    `other` is an answer that the judge did not object to, or is empty.
    """
    places = [*_places(_quotations(reason), answer, other), *named]
    places = places or list(_places(_runs(reason), answer, other))
    return list(dict.fromkeys(map(Parts(answer).around, places)))[:MOST_SENTENCES]
