"""Readers for folders, tables and feeds."""

import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from packlens.errors import SourceError
from packlens.indexer.sources import limits, own
from packlens.indexer.sources.coverage import PartialListing
from packlens.indexer.sources.folders import Folders, read_folder
from packlens.indexer.sources.offers import assemble
from packlens.indexer.sources.queries import LabelledPhoto, folder_queries, table_queries
from packlens.indexer.sources.recognise import open_table
from packlens.indexer.sources.table import FIELDS
from packlens.records import Listing

__all__ = ["FIELDS", "Folders", "read_queries", "read_source"]


def read_source(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    folders: Folders | None = None,
    confine: Path | None = None,
) -> Listing:
    """The products of a folder, table or feed, and the rows that cannot be used. No image is opened.

    `columns` maps a field to the header that holds it. With `confine`, a local image outside that
    folder is a problem. A source that is missing or wholly unusable raises `SourceError`.
    """
    with _reporting_failure(path):
        if _is_folder(path, columns, folders):
            return read_folder(path.resolve(), folders, confine)
        with path.open("rb") as file:
            format, table = open_table(path, file, columns or {})
            listing = assemble(path, format.kind, format.offers(table), confine)
    if format.names is own.NAMES:
        return PartialListing(listing.kind, listing.entries, listing.problems, own.coverage(table))
    return listing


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
            queries = list(table_queries(open_table(path, file, columns or {})[1], confine))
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
