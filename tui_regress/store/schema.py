"""The run file's tables, as an append-only list of migrations, and how a file is opened."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from tui_regress.errors import UserError

APPLICATION_ID = int.from_bytes(b"TuiR")
BUSY_TIMEOUT_SECONDS = 60

# Cases, answers and grades are never edited or removed:
# a newer one sets the older one's `replaced_in` to the revision that replaced it, so every
# revision can be read back.
_FORMAT_1 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE revisions (
    number INTEGER PRIMARY KEY, at TEXT NOT NULL, kind TEXT NOT NULL,
    suite TEXT NOT NULL, edits TEXT NOT NULL
);
CREATE TABLE cases (
    position INTEGER NOT NULL, id TEXT NOT NULL, class TEXT NOT NULL,
    revision INTEGER NOT NULL, replaced_in INTEGER, body TEXT NOT NULL
);
CREATE INDEX cases_by_position ON cases (position);
CREATE TABLE answers (
    id INTEGER PRIMARY KEY, side INTEGER NOT NULL, position INTEGER NOT NULL,
    sample INTEGER NOT NULL, revision INTEGER NOT NULL, replaced_in INTEGER, at REAL NOT NULL,
    length INTEGER NOT NULL, traits INTEGER NOT NULL,
    stop TEXT, raw_stop TEXT, error TEXT, error_kind TEXT, model TEXT,
    input_tokens INTEGER, output_tokens INTEGER, thinking_tokens INTEGER, cost_usd REAL,
    latency_ms REAL, ttft_ms REAL, visible_ms REAL, cached INTEGER NOT NULL,
    retries INTEGER NOT NULL, rate_limits INTEGER NOT NULL, timeouts INTEGER NOT NULL
);
CREATE UNIQUE INDEX one_answer_a_sample
    ON answers (position, side, sample, coalesce(replaced_in, 0));
-- Text is apart from the figures, so that statistics never read it.
CREATE TABLE texts (
    answer INTEGER PRIMARY KEY REFERENCES answers, output TEXT NOT NULL,
    steps TEXT NOT NULL, retrieved TEXT
);
CREATE TABLE grades (
    id INTEGER PRIMARY KEY, answer INTEGER NOT NULL REFERENCES answers,
    revision INTEGER NOT NULL, replaced_in INTEGER,
    status TEXT NOT NULL, cause TEXT NOT NULL, reason TEXT NOT NULL, results TEXT NOT NULL
);
CREATE INDEX grades_by_answer ON grades (answer);
CREATE TABLE pair_grades (
    id INTEGER PRIMARY KEY, side INTEGER NOT NULL, position INTEGER NOT NULL,
    sample INTEGER NOT NULL, revision INTEGER NOT NULL, replaced_in INTEGER,
    "check" TEXT NOT NULL, winner TEXT NOT NULL, reason TEXT NOT NULL, detail TEXT
);
CREATE INDEX pair_grades_by_case ON pair_grades (position, side);
-- Money: a row is reserved before its call and settled after it. The judge's side is NULL.
CREATE TABLE charges (
    id INTEGER PRIMARY KEY, side INTEGER, reserved_usd REAL, cost_usd REAL,
    settled INTEGER NOT NULL
);
-- The paid turns of a tool loop that has no answer yet, so that a resume goes on from them.
CREATE TABLE unfinished (
    side INTEGER NOT NULL, position INTEGER NOT NULL, sample INTEGER NOT NULL,
    progress TEXT NOT NULL, PRIMARY KEY (side, position, sample)
);
-- Derived from the tables above, and rebuilt whenever `stamp` no longer matches them.
CREATE TABLE review_cache (
    side INTEGER PRIMARY KEY, stamp TEXT NOT NULL, figures BLOB NOT NULL,
    legend BLOB NOT NULL, columns BLOB NOT NULL
);
CREATE TABLE explanations (
    side INTEGER NOT NULL, position INTEGER NOT NULL,
    kind TEXT NOT NULL, note TEXT NOT NULL, "by" TEXT NOT NULL, at TEXT NOT NULL,
    PRIMARY KEY (side, position)
);
CREATE TABLE cases_read (
    side INTEGER NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (side, position)
) WITHOUT ROWID;
"""

MIGRATIONS = [_FORMAT_1]
FORMAT = len(MIGRATIONS)


def is_writable(path: Path) -> bool:
    """SQLite keeps its journal beside the file, so the folder must be writable too."""
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def _open(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?{mode}",
        uri=True,
        timeout=BUSY_TIMEOUT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )


def _migrate(db: sqlite3.Connection, version: int) -> None:
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        db.executescript(f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {number}; COMMIT;")


def create_tables(path: Path) -> None:
    with closing(_open(path, "mode=rwc")) as db:
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute("PRAGMA journal_mode = WAL")
        db.execute("PRAGMA synchronous = OFF")
        _migrate(db, 0)


def connect(path: Path) -> sqlite3.Connection:
    """Open a run file at the current format. A newer or foreign file is left untouched."""
    if is_writable(path):
        mode = "mode=rw"
    else:
        # Without a journal to follow, a reader needs no lock files, which it could not create.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
    try:
        db = _open(path, mode)
    except sqlite3.Error as error:
        raise UserError(f"cannot open this run file: {error}", path) from None
    try:
        if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise UserError("this is not a tui-regress run file", path)
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise UserError(
                f"this run has format {version}, and this tui-regress reads up to {FORMAT}; "
                "upgrade it to open the run",
                path,
            )
        db.execute("PRAGMA synchronous = NORMAL")
        _migrate(db, version)
    except sqlite3.DatabaseError as error:
        db.close()
        raise UserError(f"cannot read this as a run file: {error}", path) from None
    except UserError:
        db.close()
        raise
    return db
