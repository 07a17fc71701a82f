"""The rows of each sheet of an xlsx workbook."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

from packlens.errors import SourceError
from packlens.indexer.sources import limits
from packlens.indexer.sources.table import Cells, Number


def read_sheets(path: Path, file: BinaryIO) -> dict[str, Iterator[tuple[int, Cells]]]:
    """The numbered rows of each visible sheet, streamed from the open file."""
    import openpyxl

    with _reporting_damage(path), warnings.catch_warnings(action="ignore"):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        allowed = min(limits.MAX_TABLE_BYTES, limits.MAX_PACKING * max(path.stat().st_size, 100_000))
        limits.enforce(path, unpacked, allowed, "bytes once unpacked")
        # openpyxl parses with defusedxml, which refuses entities.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        return {sheet.title: _rows(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


@contextmanager
def _reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except SourceError:
        raise
    except Exception as error:  # openpyxl has no error family: damage raises nearly any built-in one.
        raise SourceError(f"{path}: is damaged or not an xlsx workbook. Save it again as xlsx or CSV.") from error


def _rows(path: Path, sheet: Any) -> Iterator[tuple[int, Cells]]:
    with _reporting_damage(path):
        sheet.reset_dimensions()  # Some exporters state a wrong size, which would hide rows.
        for number, row in enumerate(sheet.iter_rows(), 1):
            limits.enforce(path, number, limits.MAX_ROWS, "rows")
            limits.enforce(path, len(row), limits.MAX_COLUMNS, "columns")
            yield number, [_text(cell) for cell in row]


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # A spreadsheet shows 15 digits; the rest is binary noise.
        digits = str(value) if isinstance(value, int) else format(Decimal(f"{value:.15g}"), "f")
        padded = re.fullmatch("0+", cell.number_format or "")
        return Number(digits.zfill(len(padded[0])) if padded else digits)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).replace("_x000D_", "\r")
