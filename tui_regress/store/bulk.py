"""Store many graded answers at once, in a new run where nothing is being replaced."""

import time
from collections.abc import Iterable
from typing import Any

from tui_regress.checks.behaviour import traits
from tui_regress.records import Answer, Grade
from tui_regress.store import codec
from tui_regress.store.codec import clean
from tui_regress.store.runfile import RunFile

Encoded = tuple[tuple[Any, ...], tuple[Any, ...], tuple[Any, ...]]
"""The columns of an answer's figures, texts and grade. Plain tuples are the quickest to pickle."""

_COLUMNS = {
    "answers": (
        "id", "revision", "at", "side", "position", "sample", "length", "traits",
        *codec.ANSWER_FIGURES,
    ),
    "texts": ("answer", "output", "steps", "retrieved"),
    "grades": ("answer", "revision", "status", "cause", "reason", "results"),
}  # fmt: skip


def encode(answer: Answer, grade: Grade) -> Encoded:
    return (
        (len(answer.output), int(traits(answer)), *codec.answer_figures(answer)),
        (clean(answer.output), codec.steps_json(answer), codec.optional_json(answer.retrieved)),
        codec.grade_columns(grade),
    )


def _insert(run: RunFile, table: str, rows: list[tuple[Any, ...]]) -> None:
    """Columns that are empty throughout are left out, since sqlite3 is slow to bind None."""
    columns = zip(_COLUMNS[table], zip(*rows, strict=True), strict=False)
    if filled := {name: cells for name, cells in columns if cells.count(None) < len(cells)}:
        names, marks = ", ".join(filled), ", ".join("?" * len(filled))
        insert = f"INSERT INTO {table} ({names}) VALUES ({marks})"
        run.db.executemany(insert, zip(*filled.values(), strict=True))


def add_answers(run: RunFile, placed: Iterable[tuple[tuple[int, int, int], Encoded]]) -> None:
    """Each answer comes with its side, position and sample number."""
    with run.writing():
        first = run.scalar("SELECT coalesce(max(id), 0) + 1 FROM answers")
        rows, revision, at = list(enumerate(placed, first)), run.revision, time.time()
        _insert(run, "answers", [(n, revision, at, *place, *a) for n, (place, (a, _, _)) in rows])
        _insert(run, "texts", [(n, *texts) for n, (_, (_, texts, _)) in rows])
        _insert(run, "grades", [(n, revision, *grade) for n, (_, (_, _, grade)) in rows])
