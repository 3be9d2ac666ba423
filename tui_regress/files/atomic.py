"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from tui_regress.errors import UserError


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))  # A symbolic link stays one.
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as stream:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _binary_writer(path: Path) -> Iterator[BinaryIO]:
    try:
        # A device or pipe, such as /dev/stdout, is written to and never replaced.
        special = path.exists() and not path.is_file()
        with path.open("wb") if special else _replacing(path) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"cannot write the file: {error.strerror or error}", path) from None


@contextmanager
def atomic_writer(path: Path) -> Iterator[TextIO]:
    """UTF-8 text, with line ends as written, that appears at `path` only if the block ends well.

    Missing folders are made. A lone surrogate is written as its `\\uXXXX` escape.
    """
    with (
        _binary_writer(path) as stream,
        open(
            stream.fileno(),
            "w",
            encoding="utf-8",
            errors="backslashreplace",
            newline="",
            closefd=False,
        ) as text,
    ):
        yield text


def write_atomic(path: Path, data: str | bytes) -> None:
    with _binary_writer(path) as stream:
        stream.write(data.encode("utf-8", "backslashreplace") if isinstance(data, str) else data)


def refuse_overwriting_input(output: Path, *inputs: Path) -> None:
    """Also catches the same file under another name or behind a link."""
    for source in inputs:
        with suppress(OSError):
            if output.samefile(source):
                raise UserError("this file is also an input; write to another one", output)
