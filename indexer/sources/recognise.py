"""Tell from a file's content what it is, and where its header stands."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from packlens.errors import SourceError
from packlens.indexer.sources import limits, own
from packlens.indexer.sources.files.delimited import SEPARATORS, check_length, read_text, split_rows
from packlens.indexer.sources.files.workbook import read_sheets
from packlens.indexer.sources.offers import Offer
from packlens.indexer.sources.table import Cells, Names, Rows, Table, describe, key
from packlens.indexer.sources.vendors import merchant, product_search, shopify, woocommerce

_HEADER_WITHIN = 30
"""Rows. Reports put a title, a date and a few notes above the header."""


@dataclass(frozen=True)
class Format:
    """A kind of table. Its header has all the keys of one of the `marks`."""

    kind: str
    names: Names
    offers: Callable[[Table], Iterator[Offer]]
    marks: tuple[str, ...] = ()


OWN = Format("table", own.NAMES, own.offers)
_UPDATES = Format("table", own.UPDATE_NAMES, own.offers)
_MERCHANT = Format("Google Merchant feed", merchant.NAMES, merchant.offers, ("imagelink",))
_WOOCOMMERCE = Format(
    "WooCommerce export",
    woocommerce.NAMES,
    woocommerce.offers,
    ("images published regularprice", "images id sku parent", "visibilityincatalog"),
)
_PRODUCT_SEARCH = Format(
    "Google Product Search CSV",
    product_search.NAMES,
    product_search.offers,
    ("imageuri productid productcategory productdisplayname",),
)
_SHOPIFY_MARKS = ("imagesrc", "productimageurl", "variantsku", "variantprice", "option1value")
_SHOPIFY = Format(
    "Shopify export",
    shopify.NAMES,
    shopify.offers,
    tuple(f"{handle} {mark}" for handle in ("handle", "urlhandle") for mark in _SHOPIFY_MARKS),
)
_VENDORS = (_SHOPIFY, _WOOCOMMERCE, _PRODUCT_SEARCH, _MERCHANT)
_UNREAD = {
    "handle location option1value": "a Shopify inventory export",
    "posttitle poststatus": "a WordPress export",
    "attributesetcode productonline": "a Magento export",
    "handleid fieldtype": "a Wix export",
    "itemtype productvisible": "a BigCommerce export",
    "item isvisible": "a BigCommerce export",
    "productpage hostedimageurls": "a Squarespace export",
    "pricetaxexcluded active": "a PrestaShop export",
}


@dataclass(frozen=True)
class _Reading:
    """One way to read a file: a sheet or a separator. `score` is higher the more fields its header names.

    `keys` stand in for a header in another language. `unread` is the kind of an export that has no reader.
    """

    score: int
    format: Format
    header: Cells
    rows: Rows
    keys: Sequence[str] | None = None
    unread: str = ""


_WITH_IMAGE = 1000  # Added to a score: a header with an image column beats any without.


def open_table(path: Path, file: BinaryIO, columns: Mapping[str, str], encoding: str = "") -> tuple[Format, Table]:
    """A file's format and its table, which can be iterated while the file is open."""
    start = file.read(1024)
    if re.match(rb"[\xef\xbb\xbf\xff\xfe\s\0]*<", start):
        return _MERCHANT, merchant.read_feed(path, columns)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise SourceError(f"{path}: is an old or password-protected Excel file. Save it as plain xlsx or CSV.")
    if start.startswith(b"PK\x03\x04"):
        sheets = {name: _read(rows, columns) for name, rows in read_sheets(path, file).items()}
        readings, text, encoding = list(sheets.values()), "", ""
        tables = [name for name, reading in sheets.items() if reading.score > _WITH_IMAGE + 1]
        tables = tables or [name for name, reading in sheets.items() if reading.score > 1]
        if len(tables) > 1:
            raise SourceError(f"{path}: the sheets {', '.join(tables)} each list products. Hide all but one.")
    else:
        text, encoding = read_text(path, encoding)
        readings = [_read(split_rows(path, text, separator), columns) for separator in SEPARATORS]
        check_length(path, text, SEPARATORS[readings.index(max(readings, key=_rank))])
    best = max(readings, key=_rank, default=None)
    if best is None or not _filled(best.header):
        for reading in readings:
            next(iter(reading.rows), None)  # Raises what kept its first row from being read.
        raise SourceError(f"{path}: is empty.")
    limits.enforce(path, len(best.header), limits.MAX_COLUMNS, "columns")
    if best.unread and "published" not in columns:
        raise SourceError(
            f"{path}: is {best.unread}, which packlens cannot read as it is. Use the shop's whole product export or "
            "its Google Merchant feed. To read this as a plain table, name its columns, beginning with "
            f"--column published=HEADER. {describe(best.header)}"
        )
    table = Table(path, best.header, best.rows, best.format.names, columns, best.keys)
    table.encoding, table.tail.line_break = encoding, text.rstrip(" \0\x1a").endswith(("\n", "\r"))
    if not best.score:
        raise own.no_image_column(table)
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
    best = _Reading(0, OWN, max((cells for _, cells in head), key=_filled, default=()), rest)
    sample = next((cells for _, cells in head if woocommerce.is_row(cells)), ())
    for place, (_, cells) in enumerate(head):
        is_header = _filled(cells) > max(2, len(cells) / 2) and not any(cell.strip().isdigit() for cell in cells)
        reading = _recognise(cells, sample if is_header else (), chain(head[place + 1 :], rest), columns)
        best = max(best, reading, key=lambda each: each.score)
    if not best.score:
        for place, (_, cells) in enumerate(head):
            if product_search.is_row(cells):
                return _Reading(_WITH_IMAGE + 2, _PRODUCT_SEARCH, product_search.HEADER, chain(head[place:], rest))
    return best


def _recognise(header: Cells, woocommerce_row: Cells, rows: Rows, columns: Mapping[str, str]) -> _Reading:
    """The reading with this header. It scores nothing without an image column, or an id and another field."""
    keys = {key(cell) for cell in header[: limits.MAX_COLUMNS]}
    chosen = {field for field, name in columns.items() if key(name) in keys}
    format, translated, unread = OWN, None, ""
    if "image" not in keys:  # No vendor calls a column so, and our export may have any vendor's names as attributes.
        format = next((each for each in _VENDORS if any(keys.issuperset(m.split()) for m in each.marks)), OWN)
        unread = next((kind for marks, kind in _UNREAD.items() if keys.issuperset(marks.split())), "")
        if format is OWN and woocommerce_row:
            translated = woocommerce.english_keys(header, woocommerce_row)
            if translated or keys >= {"type", "name"}:
                format, keys = _WOOCOMMERCE, set(translated or keys)
            else:
                unread = "a WooCommerce export with translated headers, and columns left out or moved"
    if format is OWN and keys.isdisjoint(f"{own.NAMES['image']} {own.NAMES['title']}".split()) and not chosen:
        format = _UPDATES
    named = {field for field, names in format.names.items() if not keys.isdisjoint(names.split())} | chosen
    score = _WITH_IMAGE + len(named) if "image" in named else len(named) * ("id" in named and len(named) > 1)
    return _Reading(score or 2 * bool(unread), format, header, rows, translated, unread)


def _rank(reading: _Reading) -> tuple[int, int]:
    return reading.score, len(reading.header)


def _filled(cells: Cells) -> int:
    return sum(1 for cell in cells if cell.strip())


def _raising(error: SourceError) -> Iterator[tuple[int, Cells]]:
    yield from ()
    raise error
