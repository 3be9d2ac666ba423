"""Open a user's file as text, and turn whatever goes wrong into a message that names it."""

import gzip
import io
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from tui_regress.errors import UserError
from tui_regress.files import limits

# In order of preference: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLED_BLOCKS = 64
_NOT_TEXT = "this is not UTF-8, UTF-16 or Windows-1252 text throughout; save it as UTF-8"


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


def _sample(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    """A log is too large to hold, so the first block that is not plain ASCII stands for it."""
    blocks = (stream.read(limits.MIB) for _ in range(_SAMPLED_BLOCKS))
    sample = bytearray(next((block for block in blocks if not block.isascii()), b""))
    while not sample[-1:].isascii() and len(sample) < 2 * limits.MIB and (more := stream.read(2)):
        sample += more  # To end on a whole character.
    stream.seek(0)
    return bytes(sample)


def _encoding(sample: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # With no threshold, the matches are all the encodings that fit, however odd the text looks.
    matches = from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    if not matches:
        raise UserError(_NOT_TEXT, path)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
    return "utf_8_sig" if match.encoding == "utf_8" and match.bom else match.encoding


@contextmanager
def open_text(path: Path, limit: int | None = None) -> Iterator[io.TextIOWrapper]:
    """The file as text with its line ends untouched."""
    with open_bytes(path, limit or limits.MAX_FILE_BYTES) as stream:
        encoding = _encoding(sample, path) if (sample := _sample(stream)) else "utf_8"
        try:
            yield io.TextIOWrapper(stream, encoding, newline="")
        except UnicodeDecodeError:
            raise UserError(_NOT_TEXT, path) from None


def bounded_lines(text: IO[str], path: Path) -> Iterator[str]:
    limit, number = limits.MAX_ROW_CHARACTERS, 0
    while line := text.readline(limit + 1):
        number += 1
        if len(line) > limit:
            raise row_too_long(path, number)
        yield line
