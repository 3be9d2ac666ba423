"""The rows of a log that a trial cannot use, counted by why."""

from collections import Counter
from typing import Literal

from tui_regress.errors import UserError
from tui_regress.logs.reader import Logged
from tui_regress.providers.reported import read_reported
from tui_regress.store.trial import LeftOut, LeftOutKind
from tui_regress.text.numbers import count

_WHY: dict[LeftOutKind, str] = {
    "no-answer": "with no logged answer",
    "failed": "whose logged call failed",
    "no-request": "with no request",
    "placeholder": "with only a placeholder for an image, a file or a text that was not logged",
    "unreadable": "that cannot be read",
    "unsendable": "that cannot be sent again",
}


def _answered(entry: Logged) -> bool:
    answer = entry.answer
    return bool(
        str(answer.get("output") or "").strip() or answer.get("steps") or answer.get("stop")
    )


def usable(
    line: int, found: list[Logged] | UserError, left_out: LeftOut, *, needs_answer: bool
) -> Logged | None:
    """The row's request, or else None, with the row counted in `left_out`."""
    if isinstance(found, UserError):
        left_out.add("unreadable", f"line {line:,}", quote=found.cause)
        return None
    # One of a row's several, since requests that were logged together are alike.
    entry = found[line % len(found)] if found else None
    kind: Literal["no-request", "no-answer", "failed", "placeholder"] | None = "no-request"
    if entry:
        kind = entry.flaw or ("no-answer" if needs_answer and not _answered(entry) else None)
    if kind:
        left_out.add(kind)
        return None
    assert entry
    if needs_answer:
        try:
            read_reported(entry.answer)
        except UserError as fault:
            return usable(line, fault, left_out, needs_answer=True)
    return entry


def untested(left_out: LeftOut, examined: int) -> int:
    """The real requests of which the verdict says nothing.

    Any log has some rows with no answer. Where most have none, that may be the answer.
    """
    counts = Counter(left_out.counts)
    doubtful = counts["no-answer"] + counts["unreadable"]
    most = doubtful > examined - counts.total()
    return counts["placeholder"] + counts["unsendable"] + (doubtful if most else 0)


def notes(left_out: LeftOut, examined: int, rows: int) -> list[str]:
    among = f"the log's {rows:,}" if examined >= rows else f"the {examined:,} drawn"
    return [
        f"Left out {count(number, 'row')} {_WHY[kind]}, of {among}"
        + (f" (first {example})." if (example := left_out.example(kind)) else ".")
        for kind, number in left_out.counts.items()
    ]
