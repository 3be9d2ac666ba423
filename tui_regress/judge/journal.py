"""JSONL files that are only ever appended to, by several people at once, and merge in git."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from tui_regress import keys
from tui_regress.errors import UserError
from tui_regress.files.git import let_git_merge
from tui_regress.files.header import OnFault, stop_at
from tui_regress.files.jsonl import json_line
from tui_regress.files.rows import Row, read_rows
from tui_regress.suite.discover import SUITE_FILE, companion_folder

FORMAT = 1
Line = TypeVar("Line")


def journal_path(kind: str, suite_path: Path | None, suite_name: str) -> Path:
    """`labels.jsonl` beside a `suite.toml`; elsewhere the name says whose it is."""
    folder = companion_folder(suite_path)
    if suite_path is None or folder != suite_path.parent:
        slug = re.sub(r"\W+", "-", suite_name.lower())[:80].strip("-")
        return folder / "labels" / f"{slug or 'run'}.{kind}.jsonl"
    prefix = "" if suite_path.name == SUITE_FILE else f"{suite_path.stem}."
    return folder / f"{prefix}{kind}.jsonl"


class NewerJournal(UserError):
    """Nothing past a line of a later format is read, so nothing may be added there."""


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def read_journal(
    path: Path, columns: Collection[str] = (), on_fault: OnFault = stop_at
) -> Iterator[Row]:
    for row in read_rows(path, columns=columns, on_fault=on_fault):
        version = str(row.values.get("format") or FORMAT)
        if version.isdecimal() and int(version) > FORMAT:
            cause = f"this line has format {version}; upgrade tui-regress to read it"
            raise NewerJournal(cause, path, row.line)
        yield row


def read_sound_lines(
    path: Path, parse: Callable[[dict[str, Any]], Line]
) -> tuple[list[Line], UserError | None]:
    """With the first fault. A line that a merge or a crash has broken costs only itself."""
    found = []
    faults: list[UserError] = []
    try:
        for row in read_journal(path, on_fault=faults.append):
            try:
                found.append(parse(row.values))
            except UserError as fault:
                faults.append(UserError(fault.cause, path, row.line))
    except UserError as fault:  # It ended the reading, so it matters most.
        faults.insert(0, fault)
    return found, next(iter(faults), None)


def _append_lines(path: Path, lines: str) -> int:
    with path.open("ab+", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        data = (b"" if file.read(1) in (b"", b"\n") else b"\n") + lines.encode()
        if file.write(data) < len(data):
            file.truncate(size)
            raise UserError("cannot write the file: the disk is full", path)
        os.fsync(file.fileno())
    return len(data)


def append(path: Path, *rows: dict[str, Any]) -> int:
    """On disk when this returns. Returns the number of bytes added."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            let_git_merge(path)
        lines = "".join(json_line({"format": FORMAT} | row) for row in rows)
        return _append_lines(path, keys.redact(lines))
    except OSError as error:
        raise UserError(f"cannot write the file: {error.strerror or error}", path) from None
