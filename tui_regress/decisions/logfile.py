"""Read `decisions.toml`, and append to it without touching a byte that is already there."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from filelock import FileLock, Timeout

from tui_regress import keys
from tui_regress.decisions import merging
from tui_regress.decisions.layout import table_lines
from tui_regress.errors import UserError
from tui_regress.files.atomic import write_atomic
from tui_regress.files.git import let_git_merge, sides_of_last_merge
from tui_regress.files.rows import read_text
from tui_regress.suite.locate import TomlFile

LOG_FORMAT = 1
LOCK_SECONDS = 30

T = TypeVar("T")
Table = dict[str, Any]
Kind = Literal["decision", "rollout"]
KINDS: tuple[Kind, ...] = ("decision", "rollout")

_SURROGATE = re.compile("[\ud800-\udfff]")
# These would act on the terminal of whoever prints the file; TOML can spell them out.
_INVISIBLE = re.compile("[\x80-\x9f\u2028-\u202e\u2066-\u2069]")


def as_stored(value: Any) -> Any:
    """TOML has no null, so an unknown figure is left out."""
    if isinstance(value, dict):
        return {as_stored(k): as_stored(v) for k, v in value.items() if v is not None}
    if isinstance(value, list | tuple):
        return [as_stored(item) for item in value]
    return _SURROGATE.sub("\ufffd", keys.redact(value)) if isinstance(value, str) else value


def to_toml(entry: Table, kind: Kind = "decision") -> str:
    """The text that `append` adds, but for the tag on each line."""
    text = "\n".join(table_lines(kind, as_stored(entry), in_list=True)).lstrip() + "\n"
    return _INVISIBLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def to_json_value(value: Any) -> Any:
    """With TOML's dates in ISO 8601, and its `nan` and `inf` as null."""
    text = json.dumps(value, default=lambda moment: moment.isoformat())
    return json.loads(text, parse_constant=lambda _: None)


def read_log(path: Path) -> TomlFile:
    """A log that does not exist yet is empty."""
    if not path.exists():
        return TomlFile(path, "", {})
    try:
        file = TomlFile.read(path)
    except UserError as fault:
        if fault.line is None:
            raise
        command = f"`tui-regress log --mend --log {shlex.quote(str(path))}` keeps both sides"
        if merging.sides_of_conflict(read_text(path)):
            raise UserError(f"a git merge left a conflict; {command}", path, fault.line) from None
        cause = f"{fault.cause}. If a git merge caused this, {command}"
        raise UserError(cause, path, fault.line) from None
    for kind in KINDS:
        tables = file.values.get(kind, [])
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise file.fault(f"each {kind} must start with [[{kind}]]", [kind])
        for index, table in enumerate(tables):
            version = table.get("format", LOG_FORMAT)
            if isinstance(version, int) and version > LOG_FORMAT:
                cause = f"this entry has format {version}; upgrade tui-regress to read it"
                raise file.fault(cause, [kind, index, "format"])
    return file


def salvage_log(path: Path) -> TomlFile:
    """Each entry of a damaged log that can be read by itself, from both sides of a conflict."""
    text = read_text(path)
    if sides := merging.sides_of_conflict(text):
        text = merging.joined(*sides)
    found: Table = {kind: [] for kind in KINDS}
    for _, values in merging.pieces(text)[1:]:
        for kind in KINDS:
            tables = (values or {}).get(kind, [])
            found[kind] += [t for t in tables if t.get("format", LOG_FORMAT) == LOG_FORMAT]
    return TomlFile(path, text, found)


def entries(file: TomlFile, kind: Kind) -> list[tuple[int, Table]]:
    """Oldest first, each with its place in the file.

    A merge puts one branch's entries after the other's, whichever were made first. An entry with
    no exact time, as a person may type one, counts as later than all above it.
    """
    latest, timed = datetime.min.replace(tzinfo=UTC), []
    for index, table in enumerate(file.values.get(kind, [])):
        at = table.get("at")
        moment = at if isinstance(at, datetime) and at.tzinfo else latest
        latest = max(latest, moment)
        timed.append((moment, index, table))
    return [(index, table) for _, index, table in sorted(timed)]


def _extended(path: Path, addition: str) -> str:
    file = read_log(path)
    if file.values.keys() & {"cases", "checks", "gate", "project"}:
        raise UserError("this is not a decision log", path)
    if not path.exists():
        return addition
    if not os.access(path, os.W_OK):
        raise UserError("cannot write the file: it is read-only", path)
    try:
        old = path.read_bytes().decode()
    except UnicodeDecodeError:
        raise UserError("a TOML file must be UTF-8; save it as that", path) from None
    addition = ("\n" if old.endswith("\n") else "\n\n" if old else "") + addition
    text = old + (addition.replace("\n", "\r\n") if "\r\n" in old else addition)
    try:
        tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        cause = "nothing can be added to a list in [ ]; start each entry with [[decision]]"
        raise UserError(cause, path) from None
    return text


def read_each(
    logs: Iterable[Path], read: Callable[[Path], list[T]]
) -> tuple[list[T], list[UserError]]:
    """With the fault of each log that cannot be read, which must not block the others."""
    found, faults = [], []
    for log in logs:
        try:
            found += read(log)
        except UserError as fault:
            faults.append(fault)
    return found, faults


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other tui-regress processes from changing the file."""
    target = path.resolve()
    if target.is_dir():
        raise UserError("this is a folder, not a file", path)
    # Open to all, because colleagues on one machine take the same lock.
    lock = FileLock(target.with_name(f".{target.name}.lock"), LOCK_SECONDS, mode=0o666)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise UserError("another process is holding this file's lock; try again", path) from None
    except OSError as error:
        raise UserError(f"cannot write the file: {error.strerror}", path) from None
    try:
        yield
    finally:
        lock.release()


def append(path: Path, entry: Table, kind: Kind = "decision") -> None:
    """All or nothing. A log that cannot be read is refused and left as it is."""
    with locked(path):
        write_atomic(path, _extended(path, merging.tagged(to_toml(entry, kind))))
        with suppress(OSError):  # Without it, a merge conflicts and `mend` puts it right.
            let_git_merge(path.resolve())


def mend(path: Path) -> bool:
    """Put right what a git merge did to a log, losing no line. False if it is valid already."""
    with locked(path):
        text = read_text(path)
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(text)
            return False
        sides = merging.sides_of_conflict(text)
        if sides is None and (sides := sides_of_last_merge(path.resolve())):
            merged = {line.strip() for side in sides for line in side.split("\n")} | {""}
            if not merged.issuperset(line.strip() for line in text.split("\n")):
                sides = None  # It has been edited since.
        mended = merging.joined(*(side.removeprefix("\ufeff") for side in sides)) if sides else text
        try:
            tomllib.loads(mended)
        except tomllib.TOMLDecodeError as error:
            cause = f"a merge does not explain this fault, so edit the file: {error}"
            raise UserError(cause, path) from None
        write_atomic(path, mended)
        return True
