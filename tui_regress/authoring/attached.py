"""Bring the images and PDFs that a source's cases name into the new suite's folder."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from tui_regress.errors import UserError
from tui_regress.records import Attachment, Case
from tui_regress.suite.attachments import FIELD, AttachedFiles, sends_attachments
from tui_regress.suite.schema import SuiteSpec
from tui_regress.suite.suite import Suite


def attached_files(cases: Sequence[Case], sources: Sequence[Path]) -> list[tuple[Attachment, ...]]:
    """Each case's. Paths start at the first source beside which one of the files exists."""
    for source in sources:
        if sends_attachments(Suite(SuiteSpec(), [], source), cases):
            files, found = AttachedFiles(source.parent), []
            for case in cases:
                try:
                    found.append(files.attached_to(case).attachments)
                except UserError as error:
                    raise UserError(f"case {case.id!r}: {error.cause}", source) from None
            return found
    return [() for _ in cases]


def move_in(cases: Sequence[Case], found: Sequence[Sequence[Attachment]]) -> dict[str, Attachment]:
    """Point each case at copies of its files, and return those by their new paths.

    A file keeps its own name, since that of a PDF is sent to the model.
    """
    copies: dict[str, Attachment] = {}
    for case, files in zip(cases, found, strict=True):
        paths = []
        for file in files:
            name = PurePosixPath(file.name).name
            path = f"{FIELD}/{name}"
            if copies.setdefault(path, file).sha256 != file.sha256:
                path = f"{FIELD}/{file.sha256[:12]}/{name}"
                copies[path] = file
            paths.append(path)
        if paths:
            case.fields[FIELD] = paths
    return copies
