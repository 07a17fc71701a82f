import io
import zipfile
from decimal import Decimal

import openpyxl
import pytest

from packlens.errors import SourceError
from packlens.records import Product

SHEET = "xl/worksheets/sheet1.xml"
ROWS = [["id", "price", "barcode", "image"], [7, 1.299, 4006381333931, "a.jpg"]]


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        sheet["A2"].number_format = "000"
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_sheet(change):
    with zipfile.ZipFile(io.BytesIO(workbook(ROWS))) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as new:
        for name, part in parts.items():
            new.writestr(name, change(part) if name == SHEET else part)
    return file.getvalue()


def test_cells_read_as_the_sheet_with_the_products_shows_them(read):
    [entry] = read(workbook([["Notes"]], ROWS)).entries
    assert entry.product == Product("007", price=Decimal("1.299"), barcode="4006381333931")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: workbook(ROWS, ROWS), "each list products"),
        (lambda: workbook(ROWS)[:-50], "damaged"),
        (lambda: with_sheet(lambda part: part[:-40]), "damaged"),
        (lambda: with_sheet(lambda part: part + b" " * 21_000_000), "bytes once unpacked"),
        (lambda: with_sheet(lambda part: b'<!DOCTYPE a [<!ENTITY e "x">]>' + part), "damaged"),
    ],
)
def test_an_ambiguous_damaged_or_explosive_workbook_is_refused(read, make, cause):
    with pytest.raises(SourceError, match=cause):
        read(make())
