"""Export, backup and restore."""

import contextlib
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from packlens import migrations
from packlens.errors import CatalogError, ConfirmationError, InvalidError
from packlens.indexer import gallery, products, schema
from packlens.indexer.checking import CheckReport, check, verify
from packlens.indexer.engines import DamageError
from packlens.indexer.export import write_table
from packlens.indexer.store import Location, Store, batches
from packlens.records import Product

__all__ = ["CheckReport", "backup", "check", "export", "restore"]


def export(store: Store, table: Path) -> int:
    """Write the table, and the catalog's copies of the photos into a folder beside it."""
    if table.suffix.lower() in (".xlsx", ".xls", ".ods") or not table.name:
        raise InvalidError(f"{table}: an export is a CSV, which spreadsheets open. Give a name that ends in .csv.")
    folder = table.with_name(f"{table.stem}-photos")

    def listed(connection: sa.Connection) -> Iterator[tuple[Product, list[str]]]:
        for keys in batches(connection.scalars(sa.select(schema.products.c.key).order_by("key")).all()):
            stored, photos = products.by_keys(connection, keys), gallery.photos_of(connection, keys)
            for key in keys:
                for photo in photos[key]:
                    (folder / f"{photo.hash}.jpg").write_bytes(gallery.image(connection, photo.hash))
                yield stored[key].product, [f"{folder.name}/{photo.hash}.jpg" for photo in photos[key]]

    with store.read() as connection:
        attributes = connection.scalars(sa.select(schema.products.c.attributes).execution_options(yield_per=5000))
        names = list(dict.fromkeys(name for each in attributes for name in each))
        try:
            folder.mkdir(parents=True, exist_ok=True)
            return write_table(table, listed(connection), names)
        except OSError as error:
            raise InvalidError(f"{folder} cannot be written: {error.strerror}.") from error


def backup(store: Store, destination: Location) -> None:
    """Copy the catalog to a new folder or an empty PostgreSQL database. A backup is itself a catalog."""
    with store.read(), contextlib.closing(Store(destination)) as target:
        if not target.is_blank():
            raise InvalidError(f"{target.name} already holds a catalog. Give a new place.")
        fresh = target.file and not target.folder.exists()
        try:
            store.copy_to(target)
        except BaseException:
            if fresh:
                shutil.rmtree(target.folder, ignore_errors=True)
            raise


def restore(store: Store, origin: Location, *, confirmed: bool) -> None:
    """Replace the catalog by a backup, in one transaction, so that a running server never sees half of each."""
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(contextlib.closing(Store(origin)))
        if source.folder.resolve() == store.folder.resolve():
            raise InvalidError("A catalog cannot be restored from itself.")
        if source.is_blank():
            raise CatalogError(f"{source.name} holds no catalog, or is a backup that did not finish.")
        question = ConfirmationError(f"This would replace all of {store.name} by {source.name}.")
        if source.stored_format() != migrations.FORMATS[-1]:
            # A copy is upgraded, so that the release which made the backup can still open it.
            staged = stack.enter_context(contextlib.closing(Store(stack.enter_context(tempfile.TemporaryDirectory()))))
            source.copy_to(staged)
            source = staged
        with source.read() as connection:
            verify(source, connection)
        damaged = _is_damaged(store)
        if not confirmed and (damaged or not store.is_blank()):
            raise question
        if damaged:
            store.set_aside()
        with store.writer():
            source.copy_to(store, _renew_model_tokens)


def _renew_model_tokens(connection: sa.Connection) -> None:
    """Running servers then drop what they have cached of the replaced history."""
    for key in connection.scalars(sa.select(schema.models.c.key)).all():
        connection.execute(schema.models.update().where(schema.models.c.key == key).values(token=secrets.token_hex(8)))


def _is_damaged(store: Store) -> bool:
    """Only a SQLite file's own damage: a catalog that is busy, too new or on a full disk must stay in place."""
    try:
        if store.file and store.stored_format():
            with store.read() as connection:
                verify(store, connection)
    except DamageError:
        return True
    return False
