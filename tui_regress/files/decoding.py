"""Open a user's file as text, and turn whatever goes wrong into a message that names it."""

import gzip
import io
import os
import stat
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import IO

from tui_regress.errors import UserError
from tui_regress.files import limits

ENCODING_VARIABLE = "TUI_REGRESS_ENCODING"
"""What `--encoding` sets. A variable, so that it reaches a detached worker too."""
NAME_THE_ENCODING = "name its encoding with --encoding, or `encoding` in the suite"

_UNMISTAKABLE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# A short Western European table is often mistaken for these, and has always read as Windows-1252.
_TAKEN_FOR_WESTERN = ("cp1250", "cp1257", "cp1258")
_suite_encoding: ContextVar[str | None] = ContextVar("suite_encoding", default=None)
_listeners: list[Callable[[str], object]] = [warnings.warn]


def checked_encoding(name: str) -> str:
    try:
        "".join(io.TextIOWrapper(io.BytesIO(), name))
    except (LookupError, ValueError):
        raise UserError(f"there is no encoding {name!r}; try windows-1251, gbk or utf-8") from None
    return name


def named_encoding() -> str | None:
    """What the user says a file is in, unless it is plainly Unicode."""
    name = os.environ.get(ENCODING_VARIABLE) or _suite_encoding.get()
    return name and checked_encoding(name)


@contextmanager
def assuming(encoding: str | None) -> Iterator[None]:
    """Read files in the encoding that a suite names."""
    earlier = _suite_encoding.set(encoding)
    try:
        yield
    finally:
        _suite_encoding.reset(earlier)


@contextmanager
def announcing(listener: Callable[[str], object]) -> Iterator[None]:
    """Tell the listener, once for each, of files whose encoding was detected and is not UTF-8."""
    _listeners.append(cache(listener))
    try:
        yield
    finally:
        _listeners.pop()


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_suffix(path: Path) -> str:
    """`.csv` for both `Log.CSV` and `log.csv.gz`."""
    return (path.with_suffix("") if is_gzipped(path) else path).suffix.lower()


def too_large(path: Path, limit: int) -> UserError:
    return UserError(f"the file is over the limit of {limit // limits.MIB:,} MiB; split it", path)


def row_too_long(path: Path, line: int) -> UserError:
    limit = limits.MAX_ROW_CHARACTERS
    return UserError(f"the row is longer than the limit of {limit:,} characters", path, line)


@contextmanager
def open_bytes(path: Path, limit: int) -> Iterator[IO[bytes] | gzip.GzipFile]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or device"
            raise UserError(f"this is {kind}, not a file", path)
        if status.st_size > limit:
            raise too_large(path, limit)
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as stream:
            yield stream
    except FileNotFoundError:
        raise UserError("there is no such file", path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"the gzip file is damaged: {error}", path) from None
    except OSError as error:
        raise UserError(f"cannot read the file: {error.strerror or error}", path) from None


def _encoding(stream: IO[bytes] | gzip.GzipFile, path: Path) -> str:
    import chardet  # Slow to load, and many commands read no user's file.

    head = stream.read(limits.MAX_DETECTED_BYTES)  # With more, chardet would copy it twice.
    found = chardet.detect(
        head,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=_TAKEN_FOR_WESTERN,
        max_bytes=limits.MAX_DETECTED_BYTES,
        prefer_superset=not head.isascii(),
        compat_names=False,
    )["encoding"]
    all_ascii = found in (None, "ascii") and head.isascii() and not stream.read(1)
    if found not in _UNMISTAKABLE and not all_ascii and (named := named_encoding()):
        return named
    if found is None or found == "ascii":
        return "utf-8"
    if not found.startswith("utf-8"):
        doubt = "" if found in _UNMISTAKABLE else f"; if it looks garbled, {NAME_THE_ENCODING}"
        _listeners[-1](f"{path.name} is not UTF-8, and was read as {found}{doubt}")
    return found


@contextmanager
def open_text(path: Path, limit: int | None = None) -> Iterator[io.TextIOWrapper]:
    """The file as text with its line ends untouched."""
    with open_bytes(path, limit or limits.MAX_FILE_BYTES) as stream:
        encoding = _encoding(stream, path)
        stream.seek(0)
        try:
            yield io.TextIOWrapper(stream, encoding, newline="")
        except UnicodeDecodeError:
            cause = f"this is not {encoding} text throughout; save it as UTF-8, or "
            raise UserError(cause + NAME_THE_ENCODING, path) from None


def bounded_lines(text: IO[str], path: Path) -> Iterator[str]:
    limit, number = limits.MAX_ROW_CHARACTERS, 0
    while line := text.readline(limit + 1):
        number += 1
        if len(line) > limit:
            raise row_too_long(path, number)
        yield line
