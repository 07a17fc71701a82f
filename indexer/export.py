"""A catalog's export, and CSV files that are safe to open in a spreadsheet."""

import csv
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import TextIO

from packlens.errors import InvalidError
from packlens.indexer.sources.files.escaping import protect
from packlens.indexer.sources.own import attribute_header
from packlens.indexer.sources.table import EXPORTED
from packlens.indexer.store import gallery, products
from packlens.indexer.store.database import Connection, Store, batches
from packlens.records import AMOUNTS, Product, as_json


def export(store: Store, table: Path) -> int:
    """Write the table, and the catalog's copies of the public photos into a folder beside it."""
    if table.suffix.lower() in (".xlsx", ".xls", ".ods") or not table.name:
        raise InvalidError(f"{table}: an export is a CSV, which spreadsheets open. Give a name that ends in .csv.")
    folder = table.with_name(f"{table.stem}-photos")

    def listed(connection: Connection) -> Iterator[tuple[Product, list[str]]]:
        for keys in batches(products.keys(connection)):
            stored, photos = products.by_keys(connection, keys), gallery.photos_of(connection, keys)
            for key in keys:
                public = [photo.hash for photo in photos[key] if photo.public]
                for digest in public:
                    (folder / f"{digest}.jpg").write_bytes(gallery.image(connection, digest))
                yield stored[key].product, [f"{folder.name}/{digest}.jpg" for digest in public]

    with store.read() as connection:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            return write_table(table, listed(connection), products.attribute_names(connection))
        except OSError as error:
            raise InvalidError(f"{folder} cannot be written: {error.strerror}.") from error


def write_table(
    path: Path, listed: Iterable[tuple[Product, Sequence[str]]], attributes: Sequence[str] | None = None
) -> int:
    """Write products and their photos' locations as a table that imports again. Returns the products written.

    There is a row per photo, and one with no image for a product that has none. Only a product's first row has
    its text, so that one cell is all there is to edit. Given the `attributes`' names, it holds no list of products.
    """
    if attributes is None:
        listed = list(listed)
        attributes = list(dict.fromkeys(name for product, _ in listed for name in product.attributes))
    written = 0

    def rows() -> Iterator[list[object]]:
        nonlocal written
        for product, locations in listed:
            written += 1
            for number, location in enumerate(locations or [""]):
                said = Product(product.id) if number else product
                cells = as_json(said) | {name: _amount(getattr(said, name)) for name in AMOUNTS} | {"image": location}
                yield [*map(cells.get, EXPORTED), *(said.attributes.get(name, "") for name in attributes)]

    write_rows(path, [*EXPORTED, *map(attribute_header, attributes)], rows())
    return written


def write_rows(target: Path | TextIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV in which no text runs as a formula. Numbers stay numbers, and None is an empty cell.

    A path is replaced only once all is written, and gets the byte-order mark by which Excel knows UTF-8.
    """
    if not isinstance(target, Path):
        writer = csv.writer(target)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)
        return
    partial = target.parent / f".packlens-{secrets.token_hex(8)}.partial"
    try:
        file = partial.open("x", encoding="utf-8-sig", errors="backslashreplace", newline="")
        try:
            with file:
                write_rows(file, header, rows)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InvalidError(f"{target}: cannot be written: {error.strerror}.") from error


def _cell(value: object) -> object:
    return value if value is None or isinstance(value, int | float | Decimal) else protect(str(value))


def _amount(price: Decimal | None) -> str:
    """A price that cannot be misread: 1.234 would look like a thousand, 1.2340 does not."""
    text = "" if price is None else format(price, "f")
    return f"{text}0" if len(text.partition(".")[2]) == 3 else text
