"""Excel workbooks, with each cell as the text that a CSV export would hold."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from tui_regress.errors import UserError
from tui_regress.files import limits
from tui_regress.files.decoding import open_bytes, too_large
from tui_regress.files.header import HEAD_ROWS, Header, Record, find_header, named_cells

_FIXED_DIGITS = re.compile(r"(0+)(?:\.(0+))?")


def _number_text(value: float, number_format: str) -> str:
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    if shape := _FIXED_DIGITS.fullmatch(number_format):
        # 00420 and 3.10 are stored as 420 and 3.1. Their zeros come back; no digit is rounded off.
        padded = f"{value:0{len(shape[0])}.{len(shape[2] or '')}f}"
        return padded if float(padded) == value else text
    return text


def _cell_text(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number_text(value, cell.number_format)
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
    return unescape(str(value))


def _records(sheet: Any, path: Path, *, strict: bool) -> Iterator[Record]:
    sheet.reset_dimensions()  # Some exporters record a wrong size, which would drop rows.
    for line, cells in enumerate(sheet.iter_rows(), 1):
        for cell in cells:
            if strict and cell.data_type == "e":
                raise UserError(f"cell {cell.coordinate} holds the error {cell.value}", path, line)
        yield line, [_cell_text(cell) for cell in cells]


def _table_sheet(book: Any, path: Path, columns: Collection[str]) -> tuple[Any, Header] | None:
    ranked: dict[tuple[int, bool], list[tuple[Any, Header]]] = {}
    for sheet in book.worksheets:
        head = list(islice(_records(sheet, path, strict=False), HEAD_ROWS))
        if sheet.sheet_state == "visible" and (header := find_header(head, columns)):
            is_table = len(header.names) > 1 and head[-1][0] > header.line
            ranked.setdefault((header.known, is_table), []).append((sheet, header))
    if not ranked:
        return None
    best = ranked[max(ranked)]
    if len(best) > 1:
        titles = " and ".join(repr(sheet.title) for sheet, _ in best)
        raise UserError(f"the sheets {titles} could each be the table; hide all but one", path)
    return best[0]


@contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
    import openpyxl

    limit = limits.MAX_DOCUMENT_BYTES
    with open_bytes(path, limit) as stream:
        packed = io.BytesIO(stream.read(limit))
    try:
        if sum(part.file_size for part in zipfile.ZipFile(packed).infolist()) > limit:
            raise too_large(path, limit)
        with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
            book = openpyxl.load_workbook(packed, read_only=True, data_only=True)
        yield book
    except UserError:
        raise
    except Exception as error:  # openpyxl lets its parsers' many exceptions through.
        cause = f"this is not a readable .xlsx workbook ({error}); save it again, or as CSV"
        raise UserError(cause, path) from None


def workbook_rows(path: Path, columns: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    with _open_workbook(path) as book:
        if found := _table_sheet(book, path, columns):
            sheet, header = found
            yield from named_cells(_records(sheet, path, strict=True), header, path)
