"""What people add to a run while reading it. `side` is the candidate under review."""

from collections.abc import Iterable

from tui_regress.records import Explanation
from tui_regress.store.codec import clean
from tui_regress.store.plan import now
from tui_regress.store.runfile import RunFile

_COLUMNS = 'kind, note, "by", at'


def explain(run: RunFile, side: int, positions: Iterable[int], explanation: Explanation) -> None:
    at = explanation.at or now().isoformat()
    values = (explanation.kind, clean(explanation.note), clean(explanation.by), at)
    rows = [(side, position, *values) for position in positions]
    with run.writing():
        run.db.executemany("REPLACE INTO explanations VALUES (?, ?, ?, ?, ?, ?)", rows)
    run.checkpoint()


def explanation_of(run: RunFile, side: int, position: int) -> Explanation | None:
    query = f"SELECT {_COLUMNS} FROM explanations WHERE side = ? AND position = ?"
    row = run.db.execute(query, (side, position)).fetchone()
    return Explanation(*row) if row else None


def explanations(run: RunFile, side: int) -> dict[int, Explanation]:
    """By the case's position."""
    query = f"SELECT position, {_COLUMNS} FROM explanations WHERE side = ? ORDER BY position"
    return {row[0]: Explanation(*row[1:]) for row in run.db.execute(query, (side,))}


def mark_read(run: RunFile, side: int, position: int) -> None:
    if run.writable:
        with run.writing():
            run.db.execute("INSERT OR IGNORE INTO cases_read VALUES (?, ?)", (side, position))
