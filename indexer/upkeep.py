"""Export, backup, restore and check."""

import contextlib
import secrets
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from packlens.errors import CatalogError, ConfirmationError, InvalidError
from packlens.indexer import gallery, models, products, schema
from packlens.indexer.describing import record_changes
from packlens.indexer.encoders import Encoders
from packlens.indexer.export import write_table
from packlens.indexer.lookup import Lookup
from packlens.indexer.rebuilding import extract_for
from packlens.indexer.store import DATABASE, Location, Store, batches
from packlens.records import Product, Progress


@dataclass(frozen=True)
class CheckReport:
    """What was wrong and has been mended, a sentence each."""

    repairs: tuple[str, ...]


def export(store: Store, table: Path) -> int:
    """Write the table, and the catalog's copies of the photos into a folder beside it."""
    folder = table.with_name(f"{table.stem}-photos")

    def listed(connection: sa.Connection) -> Iterator[tuple[Product, list[str]]]:
        folder.mkdir(parents=True, exist_ok=True)
        for keys in batches(connection.scalars(sa.select(schema.products.c.key).order_by("key")).all()):
            stored, photos = products.by_keys(connection, keys), gallery.photos_of(connection, keys)
            for key in keys:
                for photo in photos[key]:
                    (folder / f"{photo.hash}.jpg").write_bytes(gallery.image(connection, photo.hash))
                yield stored[key].product, [f"{folder.name}/{photo.hash}.jpg" for photo in photos[key]]

    with store.read() as connection:
        try:
            return write_table(table, listed(connection))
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
    with contextlib.closing(Store(origin)) as source:
        with source.read() as connection:
            _check_pages(source, connection)
            if models.find(connection) is None:
                raise CatalogError(f"{source.name} is empty, or is a backup that did not finish.")
        if source.folder == store.folder:
            raise InvalidError("A catalog cannot be restored from itself.")
        damaged = _is_damaged(store)
        if not confirmed and (damaged or not store.is_blank()):
            raise ConfirmationError(f"This would replace all of {store.name} by {source.name}.")
        if damaged:
            store.close()
            for file in store.folder.glob(f"{DATABASE}*"):
                file.rename(file.with_name(f"damaged-{int(time.time())}-{file.name}"))
        with store.writer():
            source.copy_to(store, _renew_model_tokens)


def check(store: Store, encoders: Encoders, progress: Progress) -> CheckReport:
    """Verify the database, then make again whatever is missing or wrong in what derives from it."""
    repairs = []
    with store.read() as connection:
        _check_pages(store, connection)
        model = models.require(connection, "live")
    if extracted := extract_for(store, encoders, model, progress):
        repairs.append(f"Extracted the features of {extracted:,} photos again.")
    described = sa.exists().where(
        schema.descriptors.c.photo == schema.photos.c.key, schema.descriptors.c.model == model.key
    )
    with store.write() as connection:
        if lacking := connection.scalars(sa.select(schema.photos.c.product).where(~described).distinct()).all():
            record_changes(connection, encoders, lacking)
            repairs.append(f"Described {len(lacking):,} products again.")
        gallery.sweep(connection)
    with store.read() as connection:
        if not Lookup(store.folder, model).mend_file(connection):
            repairs.append("Rebuilt the index file, which was missing, damaged or out of step.")
    return CheckReport(tuple(repairs))


def _renew_model_tokens(connection: sa.Connection) -> None:
    """Running servers then drop what they have cached of the replaced history."""
    for key in connection.scalars(sa.select(schema.models.c.key)).all():
        connection.execute(schema.models.update().where(schema.models.c.key == key).values(token=secrets.token_hex(8)))


def _check_pages(store: Store, connection: sa.Connection) -> None:
    if store.file and (verdict := connection.scalar(sa.text("PRAGMA integrity_check(1)"))) != "ok":
        raise CatalogError(f"The database of {store.name} is damaged ({verdict}). Restore a backup.")


def _is_damaged(store: Store) -> bool:
    if not (store.file and store.file.exists()):
        return False
    try:
        with store.transaction() as connection:
            _check_pages(store, connection)
    except CatalogError:
        return True
    return False
