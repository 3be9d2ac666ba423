"""The sources that a text cites in brackets."""

import re
from collections.abc import Collection, Iterator

from tui_regress.text.plain import UNSPACED, as_read

# Code, links and ticked boxes use brackets too; the first three branches swallow them.
_CITATION = re.compile(
    r"`[^`]{1,2000}+`|\[[^\[\]\n]{0,200}+\]\([^\s)]{1,2000}+\)|[-*] \[[xX]\]"
    r"|[\[［]\^?([^\[\]［］\n]{1,200}+)[\]］]|[【〔〖]([^【】〔〕〖〗\n]{1,200}+)[】〕〗]"
)
_SPAN = re.compile(r"(\d{1,3}) ?[-~〜] ?(\d{1,3})")
_HEADING = rf"[{UNSPACED}가-힣]\D*\Z"
"""Chinese, Japanese and Korean also put headings in heavy brackets: 【注意】."""


def citations(text: str, known: Collection[str] = ()) -> Iterator[tuple[range, str]]:
    """Each source, with the place of its brackets. `known` are the ids of the passages."""
    for match in _CITATION.finditer(text):
        square, heavy = match.groups("")
        inside = as_read(square or heavy).strip(" \\")
        if inside not in known:
            inside = inside.partition("†")[0].strip("[]")  # 【2†L10-L14】 names lines of source 2.
        if inside in known or not (heavy and re.search(_HEADING, inside)):
            sources = filter(None, map(str.strip, _sources(inside, known)))
            yield from ((range(*match.span()), source) for source in sources)


def _sources(inside: str, known: Collection[str]) -> Iterator[str]:
    """`1, 3` and `1-3` name several."""
    for part in [inside] if inside in known else re.split("[,;、،]", inside):
        span = _SPAN.fullmatch(part.strip())
        if span and part.strip() not in known and int(span[1]) < int(span[2]):
            yield from map(str, range(int(span[1]), int(span[2]) + 1))
        else:
            is_a_number = part.strip().isdecimal() and not part.isascii()
            yield str(int(part)) if is_a_number and part.strip() not in known else part
