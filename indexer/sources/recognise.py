"""Tell from a file's content what it is, and where its header stands."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from packlens.errors import SourceError
from packlens.indexer.sources import limits, merchant, own, product_search, shopify, woocommerce
from packlens.indexer.sources.delimited import SEPARATORS, check_length, read_text, split_rows
from packlens.indexer.sources.offers import Offer
from packlens.indexer.sources.table import Cells, Names, Rows, Table, describe, key
from packlens.indexer.sources.workbook import read_sheets

_HEADER_WITHIN = 30
"""Rows. Reports put a title, a date and a few notes above the header."""


@dataclass(frozen=True)
class Format:
    """A kind of table. Its header has a column for each of the `marks`, which are fields of `names`."""

    kind: str
    names: Names
    marks: tuple[str, ...]
    offers: Callable[[Table], Iterator[Offer]]


_OWN = Format("table", own.NAMES, (), own.offers)
_MERCHANT = Format("Google Merchant feed", merchant.NAMES, ("image",), own.offers)
_PRODUCT_SEARCH = Format(
    "Google Product Search CSV",
    product_search.NAMES,
    ("image", "id", "category", "title"),
    product_search.offers,
)
_VENDORS = (
    Format("Shopify export", shopify.NAMES, ("handle", "image"), shopify.offers),
    Format("WooCommerce export", woocommerce.NAMES, ("image", "published", "price"), woocommerce.offers),
    Format("WooCommerce export", woocommerce.NAMES, ("image", "post", "id", "parent"), woocommerce.offers),
    _PRODUCT_SEARCH,
    _MERCHANT,
)


@dataclass(frozen=True)
class _Reading:
    """One way to read a file: a sheet or a separator, and the number of fields that its header names."""

    score: int
    format: Format
    header: Cells
    rows: Rows


def open_table(path: Path, file: BinaryIO, columns: Mapping[str, str]) -> tuple[Format, Table]:
    """A file's format and its table, which can be iterated while the file is open."""
    start = file.read(1024)
    if re.match(rb"[\xef\xbb\xbf\xff\xfe\s\0]*<", start):
        return _MERCHANT, merchant.read_feed(path, columns)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise SourceError(f"{path}: is an old or password-protected Excel file. Save it as plain xlsx or CSV.")
    if start.startswith(b"PK\x03\x04"):
        sheets = {name: _read(rows, columns) for name, rows in read_sheets(path, file).items()}
        readings = list(sheets.values())
        tables = [name for name, reading in sheets.items() if reading.score > 1]
        if len(tables) > 1:
            raise SourceError(f"{path}: the sheets {', '.join(tables)} each list products. Hide all but one.")
    else:
        text = read_text(path)
        readings = [_read(split_rows(path, text, separator), columns) for separator in SEPARATORS]
        check_length(path, text, SEPARATORS[readings.index(max(readings, key=_rank))])
    best = max(readings, key=_rank, default=None)
    if best is None or not _filled(best.header):
        for reading in readings:
            next(iter(reading.rows), None)  # Raises what kept its first row from being read.
        raise SourceError(f"{path}: is empty.")
    limits.enforce(path, len(best.header), limits.MAX_COLUMNS, "columns")
    table = Table(path, best.header, best.rows, best.format.names, columns)
    if "image" not in table.places:
        raise SourceError(f"{path}: has no image column. Name it with --column image=HEADER. {describe(table.header)}")
    return best.format, table


def _read(rows: Iterator[tuple[int, Cells]], columns: Mapping[str, str]) -> _Reading:
    """Take the first row that names the most fields as the header."""
    head: list[tuple[int, Cells]] = []
    rest = rows
    # A wrong separator trips over quotes. With the right one, the error must still reach the user.
    try:
        for row in islice(rows, _HEADER_WITHIN):
            head.append(row)
    except SourceError as error:
        rest = _raising(error)
    best = _Reading(0, _OWN, max((cells for _, cells in head), key=_filled, default=()), rest)
    for place, (_, cells) in enumerate(head):
        format, score = _recognise(cells, columns)
        if score > best.score:
            best = _Reading(score, format, cells, chain(head[place + 1 :], rest))
    if not best.score:
        for place, (_, cells) in enumerate(head):
            if product_search.is_row(cells):
                return _Reading(2, _PRODUCT_SEARCH, product_search.HEADER, chain(head[place:], rest))
    return best


def _rank(reading: _Reading) -> tuple[int, int]:
    return reading.score, len(reading.header)


def _filled(cells: Cells) -> int:
    return sum(1 for cell in cells if cell.strip())


def _raising(error: SourceError) -> Iterator[tuple[int, Cells]]:
    yield from ()
    raise error


def _recognise(cells: Cells, columns: Mapping[str, str]) -> tuple[Format, int]:
    """The format that has this header, and how many fields it names: none without an image column."""
    keys = {key(cell) for cell in cells[: limits.MAX_COLUMNS]}
    chosen = {field for field, name in columns.items() if key(name) in keys}

    def fields(format: Format) -> set[str]:
        return {field for field, names in format.names.items() if not keys.isdisjoint(names.split())}

    # No vendor calls a column just "image", and our export may have any vendor's names as attributes.
    vendors = () if "image" in keys else _VENDORS
    format = next((vendor for vendor in vendors if fields(vendor).issuperset(vendor.marks)), _OWN)
    named = fields(format) | chosen
    return format, len(named) if "image" in named else 0
