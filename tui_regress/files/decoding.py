"""Open a user's file as text, and turn whatever goes wrong into a message that names it."""

import gzip
import io
import re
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
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_UTF_8_SIGN = re.compile(rb"\xc3[\x80-\xbf]|\xe2\x80|\xf0\x9f")  # Accents, quotes and emoji.
_NOT_TEXT = "this is not UTF-8, UTF-16 or Windows-1252 text; save it as UTF-8"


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


def _sample(stream: IO[bytes] | gzip.GzipFile, path: Path, limit: int) -> bytes:
    """The first block that is not plain ASCII, ending on a whole character."""
    unbroken = 0
    while (block := stream.read(limits.MIB)) and block.isascii():
        unbroken = 0 if b"\n" in block else unbroken + len(block)
        if stream.tell() > limit:
            raise too_large(path, limit)
        if unbroken > limits.MAX_DOCUMENT_BYTES:
            return b""  # Past every limit: the reader says which.
    sample = bytearray(block)
    while not sample[-1:].isascii() and len(sample) < 2 * limits.MIB and (more := stream.read(2)):
        sample += more
    return bytes(sample)


def _refuse_damaged_utf_8(sample: bytes, path: Path) -> None:
    """One stray byte must not turn every other accent in the file into nonsense."""
    text = sample.decode("utf-8", "replace")
    whole_lines = (line for line in sample.splitlines() if _UTF_8_SIGN.search(line))
    if len(sample) - len(text) > 2 * text.count("\ufffd") or any(
        "\ufffd" not in line.decode("utf-8", "replace") for line in whole_lines
    ):
        raise _mixed_encodings(path)


def _mixed_encodings(path: Path) -> UserError:
    with gzip.open(path) if is_gzipped(path) else path.open("rb") as stream:
        lines = (line.decode("utf-8", "surrogateescape") for line in stream)
        number = next((n for n, line in enumerate(lines, 1) if _STRAY_BYTE.search(line)), None)
    return UserError(
        "the file mixes UTF-8 with other bytes, from here; save it as UTF-8", path, number
    )


def _encoding(sample: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    # With no threshold, the matches are all the encodings that fit, however odd the text looks.
    matches = from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    if not matches:
        raise UserError(_NOT_TEXT, path)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding))
    if match.encoding == "cp1252":
        _refuse_damaged_utf_8(sample, path)
    return "utf_8_sig" if match.encoding == "utf_8" and match.bom else match.encoding


@contextmanager
def open_text(path: Path, limit: int | None = None) -> Iterator[io.TextIOWrapper]:
    """The file as text with its line ends untouched."""
    limit = limit or limits.MAX_FILE_BYTES
    with open_bytes(path, limit) as stream:
        sample = _sample(stream, path, limit)
        stream.seek(0)
        encoding = _encoding(sample, path) if sample else "utf_8"
        try:
            yield io.TextIOWrapper(stream, encoding, newline="")
        except UnicodeDecodeError:
            if encoding.startswith("utf_8"):
                raise _mixed_encodings(path) from None
            raise UserError(_NOT_TEXT, path) from None


def bounded_lines(text: IO[str], path: Path) -> Iterator[str]:
    limit, number = limits.MAX_ROW_CHARACTERS, 0
    while line := text.readline(limit + 1):
        number += 1
        if len(line) > limit:
            raise row_too_long(path, number)
        yield line
