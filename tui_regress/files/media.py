"""The kinds of image and document that every API takes, told by their content, and saving one."""

import io
import itertools
import logging
import re
from pathlib import Path
from typing import NamedTuple

from tui_regress.errors import UserError

PDF = "application/pdf"


class MediaKind(NamedTuple):
    media_type: str
    suffixes: tuple[str, ...]
    opening: bytes


KINDS = (
    MediaKind("image/png", (".png",), rb"\x89PNG\r\n"),
    MediaKind("image/jpeg", (".jpg", ".jpeg"), rb"\xff\xd8\xff"),
    MediaKind("image/gif", (".gif",), rb"GIF8[79]a"),
    MediaKind("image/webp", (".webp",), rb"RIFF.{4}WEBP"),
    MediaKind(PDF, (".pdf",), rb"(?:\xef\xbb\xbf)?\s*%PDF-"),
)


def kind_of(content: bytes) -> MediaKind | None:
    return next((kind for kind in KINDS if re.match(kind.opening, content, re.DOTALL)), None)


def pdf_pages(content: bytes) -> int | None:
    """None for a file that cannot be read, such as one with a password."""
    import pypdf  # Slow to load, and most runs have no PDF.

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        return len(pypdf.PdfReader(io.BytesIO(content)).pages) or None
    except Exception:  # A damaged file can raise nearly anything.
        return None


def save_copy(folder: Path, name: str, content: bytes) -> Path:
    """Its name cannot be trusted, so the content gives the suffix. No file is overwritten."""
    stem = re.sub(r"[^\w-]+", "-", Path(name).stem)[:60].strip("-") or "attachment"
    suffix = kind.suffixes[0] if (kind := kind_of(content)) else ".bin"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in (folder / f"{name}{suffix}" for name in names):
            if not (path.exists() or path.is_symlink()):
                path.write_bytes(content)
                break
            if path.is_file() and path.read_bytes() == content:
                break
    except OSError as error:
        raise UserError(f"cannot save here: {error.strerror}", folder) from None
    return path
