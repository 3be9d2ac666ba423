"""A run's figures and case list, kept in its file so that opening it reads no answer.

The commands that change a run keep them. Where they are missing or old, readers work them out
and keep them in the cache folder, since reading writes nothing to a run. So do a trial's, which
follow from reviews that lie outside its file.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from tui_regress import __version__, home
from tui_regress.compare.case_index import CaseIndex, Legend
from tui_regress.compare.result import Figures
from tui_regress.errors import UserError
from tui_regress.files.atomic import write_atomic
from tui_regress.store import trial
from tui_regress.store.listing import basis_of, newest_rows
from tui_regress.store.runfile import RunFile

CACHE_FORMAT = 11
"""Raise it whenever a figure is added or is computed differently."""


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@cache
def _makers() -> tuple[object, ...]:
    return CACHE_FORMAT, __version__, version("genai-prices"), sys.byteorder


def stamp(run: RunFile) -> str:
    """It changes whenever the figures could."""
    return repr((*_makers(), run.revision, *newest_rows(run.db)))


def _packed(figures: Figures, index: CaseIndex) -> tuple[bytes, bytes, bytes]:
    legend = _adapter(Legend).dump_json(index.legend)
    return _adapter(Figures).dump_json(figures), legend, index.packed


def _unpacked(figures: bytes, legend: bytes, columns: bytes) -> tuple[Figures, CaseIndex] | None:
    try:
        index = CaseIndex(_adapter(Legend).validate_json(legend), columns)
        return _adapter(Figures).validate_json(figures), index
    except ValidationError:
        return None


def load(run: RunFile, side: int, current: str) -> tuple[Figures, CaseIndex] | None:
    query = "SELECT figures, legend, columns FROM review_cache WHERE side = ? AND stamp = ?"
    row = run.db.execute(query, (side, current)).fetchone()
    return None if row is None else _unpacked(*row)


def save(run: RunFile, side: int, current: str, figures: Figures, index: CaseIndex) -> None:
    row = (side, current, *_packed(figures, index))
    with run.writing():
        run.db.execute("REPLACE INTO review_cache VALUES (?, ?, ?, ?, ?)", row)


def _cache_file(run: RunFile, side: int) -> Path:
    name = hashlib.sha256(ascii((run.path.resolve(), side)).encode()).hexdigest()
    return home.cache_dir() / "figures-1" / name


def _seal(run: RunFile, current: str, content: bytes) -> bytes:
    """It fails for damaged content, and for another run or copy that has taken this one's place."""
    newest = [
        run.db.execute(f"SELECT * FROM {table} ORDER BY rowid DESC LIMIT 1").fetchone()
        for table in ("revisions", "answers")
    ]
    reviews = run.db.execute("SELECT * FROM reviews").fetchall()
    of_a_trial = trial.setup_of(run), trial.draw_of(run), reviews
    basis = ascii((current, run.plan.created_at, newest, of_a_trial)).encode()
    return hashlib.sha256(basis + content).hexdigest().encode()


def load_from_home(run: RunFile, side: int, current: str) -> tuple[Figures, CaseIndex] | None:
    try:
        seal, _, content = _cache_file(run, side).read_bytes().partition(b"\n")
    except OSError:
        return None
    return _unpacked(*content.split(b"\n", 2)) if seal == _seal(run, current, content) else None


def save_to_home(run: RunFile, side: int, current: str, figures: Figures, index: CaseIndex) -> None:
    """Nothing depends on it, so a folder that is full or read-only is no fault."""
    path = _cache_file(run, side)
    with suppress(OSError, UserError, ValueError):
        content = b"\n".join(_packed(figures, index))
        path.parent.mkdir(0o700, parents=True, exist_ok=True)  # Causes quote the answers.
        write_atomic(path, _seal(run, current, content) + b"\n" + content)


@contextmanager
def keeping_headlines(run: RunFile, sources: list[str]) -> Iterator[list[dict[str, Any]]]:
    """Fill the list, for `store.listing` to show until the run or one of `sources` changes."""
    headlines: list[dict[str, Any]] = []
    kept = {"basis": basis_of(run.db, sources), "sources": sources, "headlines": headlines}
    yield headlines
    if kept != run.get("verdicts"):
        run.set("verdicts", kept)
