"""Read the files that a case's `attachments` name, unless that is an ordinary field."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.files.cells import is_blank, read_structure
from tui_regress.files.checkout import file_to_send
from tui_regress.files.media import KINDS, kind_of
from tui_regress.records import Attachment, Case
from tui_regress.suite.sides import names_an_app, prompts_in_use
from tui_regress.suite.suite import Suite
from tui_regress.text.safe import one_line
from tui_regress.text.template import variable_names

FIELD = "attachments"
_SUFFIXES = tuple(suffix for kind in KINDS for suffix in kind.suffixes)
_LFS_POINTER = b"version https://git-lfs"


def _exists(folder: Path, name: str) -> bool:
    return os.path.isfile(folder / name)  # noqa: PTH113 (Path.is_file raises on over-long names)


def listed_paths(case: Case, folder: Path) -> list[str]:
    """From a list, or from a cell that has commas, semicolons or line ends between its paths."""
    written = case.fields.get(FIELD)
    if is_blank(written):
        return []
    if isinstance(written, str) and _exists(folder, written.strip()):
        written = [written]
    elif isinstance(written, str) and written.lstrip().startswith("["):
        written = read_structure(written, FIELD)
    elif isinstance(written, str):
        written = re.split(r"[,;\n]", written)
    if not isinstance(written, list) or not all(isinstance(name, str) for name in written):
        raise UserError('attachments must be a list of paths, such as ["scans/invoice.pdf"]')
    return [name.strip().replace("\\", "/") for name in written if name.strip()]


def _paths(folder: Path, names: list[str]) -> list[Path]:
    """The limits are checked before anything is read."""
    if len(names) > limits.MAX_ATTACHMENTS:
        raise UserError(f"a case may have at most {limits.MAX_ATTACHMENTS} attachments")
    paths, size = [], 0
    for name in names:
        if "://" in name:
            raise UserError(f"{one_line(name, 80)} is a URL; attachments are paths of files")
        paths.append(file_to_send(folder, name))
        if not paths[-1].is_file():
            raise UserError(f"{name} is not a file")
        size += paths[-1].stat().st_size
        if size > limits.MAX_ATTACHED_BYTES:
            raise UserError(
                f"with {name}, its attachments come to {size / limits.MIB:,.1f} MiB; "
                f"a case may have at most {limits.MAX_ATTACHED_BYTES // limits.MIB} MiB"
            )
    return paths


def _media_paths(cases: Iterable[Case], folder: Path) -> Iterator[str]:
    for case in cases:
        with suppress(UserError):
            yield from (n for n in listed_paths(case, folder) if n.lower().endswith(_SUFFIXES))


def _in_a_prompt(suite: Suite) -> bool:
    templates = (text for p in prompts_in_use(suite.spec) for text in p.templates().values())
    names = (name for text in templates for name in variable_names(text))
    return any(name.partition(".")[0].casefold() == FIELD for name in names)


def _left_to_the_app(suite: Suite, cases: Sequence[Case]) -> Case | None:
    """The first case with a file that cannot be sent, if the suite's app may open it for itself."""
    if not names_an_app(suite.spec):
        return None
    folder = suite.folder or Path()
    for case in cases:
        try:
            names = [n for n in listed_paths(case, folder) if "://" in n or _exists(folder, n)]
            _paths(folder, names)
        except UserError:
            return case
        if not all(name.lower().endswith(_SUFFIXES) for name in names):
            return case
    return None


def sends_attachments(suite: Suite, cases: Sequence[Case]) -> bool:
    """Release 0.1 knew none, so the field is ordinary until it names an image or PDF that exists.

    One answer serves all cases, so that a mistyped path is a fault and not a blind question.
    """
    folder = suite.folder or Path()
    if _in_a_prompt(suite) or _left_to_the_app(suite, cases):
        return False
    named = any(_exists(folder, name) for name in _media_paths(cases, folder))
    return named or any(case.attachments for case in suite.cases)


def unsent_attachments(suite: Suite) -> list[str]:
    """A notice, if images or PDFs are named and none is sent."""
    folder = suite.folder or Path()
    name = next(_media_paths(suite.cases, folder), None)
    if name is None or any(case.attachments for case in suite.cases):
        return []
    if _in_a_prompt(suite):
        why = "a prompt has {{attachments}}, which stands for the names as text"
    elif case := _left_to_the_app(suite, suite.cases):
        why = f"case {case.id!r} has one that cannot be sent; your app is given the names"
    else:
        why = f"none, such as {one_line(name, 80)}, is a file inside {folder}"
    return [f"`attachments` is an ordinary field and no file is sent, because {why}"]


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None


def _unchanged_content(path: Path, sha256: str) -> bytes:
    if hashlib.sha256(content := _content(path)).hexdigest() != sha256:
        raise UserError(f"{path} has changed since the suite was read; start again")
    return content


class AttachedFiles:
    """Those of one suite. A file that many cases name is read once."""

    def __init__(self, folder: Path):
        self._folder = folder
        self._known: dict[Path, Attachment] = {}

    def _read(self, name: str, path: Path) -> Attachment:
        content = _content(path)
        if content.startswith(_LFS_POINTER):
            raise UserError(f"{name} is a Git LFS pointer, not the file itself; run `git lfs pull`")
        if (kind := kind_of(content)) is None:
            raise UserError(f"{name} is not a PNG, JPEG, GIF or WebP image, nor a PDF")
        sha256 = hashlib.sha256(content).hexdigest()
        read = partial(_unchanged_content, path, sha256)
        return Attachment(name, kind.media_type, len(content), sha256, read)

    def attached_to(self, case: Case) -> Case:
        """The field stays as it was written. Raises a `UserError` that has no place."""
        names, attachments = listed_paths(case, self._folder), []
        for name, path in zip(names, _paths(self._folder, names), strict=True):
            if path not in self._known:
                self._known[path] = self._read(name, path)
            attachments.append(replace(self._known[path], name=name))
        only_files = case.fields.keys() == {FIELD} and not (case.messages or case.turns)
        asked = "" if attachments and only_files and case.input is None else case.input
        return replace(case, input=asked, attachments=tuple(attachments))
