"""Readers for folders, tables and feeds."""

import dataclasses
import functools
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from packlens.errors import SourceError
from packlens.indexer.sources import limits, own
from packlens.indexer.sources.folders import Folders, read_folder
from packlens.indexer.sources.ids import with_safe_ids
from packlens.indexer.sources.links import with_links
from packlens.indexer.sources.locations import locate
from packlens.indexer.sources.offers import assemble
from packlens.indexer.sources.prices import currency_of
from packlens.indexer.sources.queries import LabelledPhoto, folder_queries, table_queries
from packlens.indexer.sources.recognise import Format, open_table
from packlens.indexer.sources.table import FIELDS, Table
from packlens.records import MOMENTS, Coverage, Ending, Listing

__all__ = ["FIELDS", "Folders", "read_queries", "read_source"]

_IMPLIED = {"regular_price": ("sale_price",), "sale_period": MOMENTS, "tracker": ("in_stock",)}


def read_source(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    folders: Folders | None = None,
    confine: Path | None = None,
    link: str = "",
    currency: str = "",
    encoding: str = "",
    fetched: bool = False,
    last: Ending | None = None,
    known: Callable[[], Iterable[str]] = tuple,
) -> Listing:
    """The products of a folder, table or feed, and the rows that cannot be used. No image is opened.

    `columns` maps a field to the header that holds it. With `confine`, a local image outside that folder is a
    problem; in a `fetched` feed, any is. `link` is a template for products that have no URL, and `currency` is for
    prices that name none. `known` gives the catalog's ids. A source that is missing or wholly unusable raises
    `SourceError`. Given how its `last` run ended, so does one that seems cut off.
    """
    if currency and currency_of(currency) != currency.upper():
        raise SourceError(f"--currency: '{currency}' is not a currency's code, such as EUR.")
    with _reporting_failure(path):
        if _is_folder(path, columns, folders):
            return with_links(read_folder(path.resolve(), folders, confine), link)
        folder = "" if fetched else str(path.absolute().parent.resolve())
        with path.open("rb") as file:
            format, table = open_table(path, file, columns or {}, encoding)
            located = functools.partial(locate, folder=folder, confine=confine)
            listing = assemble(path, format.kind, with_safe_ids(format.offers(table), known), located, currency.upper())
    if table.encoding:  # A workbook and XML show for themselves where they end.
        listing = dataclasses.replace(listing, ending=table.tail.ending)
        if last:
            table.tail.require_whole(path, last, fetched)
    return with_links(_described(dataclasses.replace(listing, folder=folder), format, table), link)


def _described(listing: Listing, format: Format, table: Table) -> Listing:
    """With how the table was read, and what it has columns for."""
    columns = {name: table.header[place] for name, place in sorted(table.places.items(), key=lambda pair: pair[1])}
    fields = {*columns, *(implied for name in columns for implied in _IMPLIED.get(name, ()))}
    if format.marks and fields >= {"title", "image"}:
        # A shop's export says all there is to say, but one without stock leaves that to other sources.
        coverage = Coverage(frozenset(fields | set(FIELDS) - {"in_stock"}), None)
    else:
        # A column that now holds a field counts too, so that an earlier import's attribute of that name goes.
        coverage = Coverage(frozenset(fields), frozenset([*own.attribute_columns(table).values(), *columns.values()]))
    attributes = tuple(dict.fromkeys(name for entry in listing.entries for name in entry.product.attributes))
    listing = dataclasses.replace(listing, encoding=table.encoding, notes=tuple(table.notes))
    return dataclasses.replace(listing, coverage=coverage, columns=columns, attributes=attributes)


def read_queries(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    folders: Folders | None = None,
    confine: Path | None = None,
) -> list[LabelledPhoto]:
    """The labelled photos of a folder or table. Any bad row raises, since it would skew a score."""
    with _reporting_failure(path):
        if _is_folder(path, columns, folders):
            return folder_queries(path.resolve(), folders, confine)
        with path.open("rb") as file:
            table = open_table(path, file, columns or {})[1]
            if "image" not in table.places:
                raise own.no_image_column(table)
            queries = list(table_queries(table, confine))
    if not queries:
        raise SourceError(f"{path}: lists no photos.")
    return queries


@contextmanager
def _reporting_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise SourceError(f"{path}: no such file or folder.") from None
    except OSError as error:
        raise SourceError(f"{path}: cannot be read: {error.strerror}.") from error


def _is_folder(path: Path, columns: Mapping[str, str] | None, folders: Folders | None) -> bool:
    """Tell a folder from a table, and refuse options or a size that do not fit it."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        if columns:
            raise SourceError(f"{path}: is a folder, and --column applies to tables.")
        return True
    if not stat.S_ISREG(status.st_mode):
        raise SourceError(f"{path}: is neither a file nor a folder.")
    if folders == "product":
        raise SourceError(f"{path}: is a file, and --folders applies to folders.")
    for field in columns or ():
        if field not in FIELDS:
            raise SourceError(f"--column: '{field}' is not a field. The fields are: {', '.join(FIELDS)}.")
    limits.enforce(path, status.st_size, limits.MAX_TABLE_BYTES, "bytes")
    return False
