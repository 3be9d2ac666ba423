"""Read `decisions.toml`, and append to it without touching a byte that is already there."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import tomli_w
from filelock import FileLock, Timeout

from tui_regress import keys
from tui_regress.errors import UserError
from tui_regress.files.atomic import write_atomic
from tui_regress.suite.locate import TomlFile

LOG_FORMAT = 1
LOCK_SECONDS = 30

Table = dict[str, Any]
Kind = Literal["decision", "rollout"]
KINDS: tuple[Kind, ...] = ("decision", "rollout")

_SURROGATE = re.compile("[\ud800-\udfff]")
# These would act on the terminal of whoever prints the file; TOML can spell them out.
_INVISIBLE = re.compile("[\x80-\x9f\u2028-\u202e\u2066-\u2069]")
_SHORT_LIST = re.compile(r"= \[\n((?:    [^\n{\[]{1,24},\n){1,4})\]")


def as_stored(value: Any) -> Any:
    """TOML has no null, so an unknown figure is left out."""
    if isinstance(value, dict):
        return {as_stored(k): as_stored(v) for k, v in value.items() if v is not None}
    if isinstance(value, list | tuple):
        return [as_stored(item) for item in value]
    return _SURROGATE.sub("\ufffd", keys.redact(value)) if isinstance(value, str) else value


def _on_one_line(match: re.Match[str]) -> str:
    return "= [" + match[1].strip().removesuffix(",").replace("\n    ", " ") + "]"


def to_toml(entry: Table, kind: Kind = "decision") -> str:
    """Exactly the text that `append` adds."""
    # As a plain table, which tomli-w never inlines, and then with its header doubled.
    body = tomli_w.dumps({kind: as_stored(entry)}).removeprefix(f"[{kind}]\n")
    body = _INVISIBLE.sub(lambda match: f"\\u{ord(match[0]):04x}", body)
    return f"[[{kind}]]\n{_SHORT_LIST.sub(_on_one_line, body)}"


def to_json_value(value: Any) -> Any:
    """With TOML's dates in ISO 8601, and its `nan` and `inf` as null."""
    text = json.dumps(value, default=lambda moment: moment.isoformat())
    return json.loads(text, parse_constant=lambda _: None)


def read_log(path: Path) -> TomlFile:
    """A log that does not exist yet is empty."""
    if not path.exists():
        return TomlFile(path, "", {})
    file = TomlFile.read(path)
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
        write_atomic(path, _extended(path, to_toml(entry, kind)))
