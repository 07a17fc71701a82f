"""Verifies what only a backup could replace, and makes again whatever derives from it."""

import hashlib
from dataclasses import dataclass

import sqlalchemy as sa

from packlens.indexer import engines, gallery, models, schema
from packlens.indexer.describing import record_changes
from packlens.indexer.encoders import Encoders
from packlens.indexer.lookup import Lookup
from packlens.indexer.rebuilding import extract_for
from packlens.indexer.store import Store
from packlens.records import Progress


@dataclass(frozen=True)
class CheckReport:
    """What was wrong and has been mended, a sentence each."""

    repairs: tuple[str, ...]


def verify(store: Store, connection: sa.Connection) -> None:
    """Raise `DamageError` unless the database's pages, the models' files and the photos' copies are all there."""
    if store.file and (verdict := connection.scalar(sa.text("PRAGMA integrity_check(1)"))) != "ok":
        raise engines.damage(store.name, " ".join(verdict.split()))
    for digest in connection.scalars(sa.select(schema.files.c.hash)).all():
        if hashlib.sha256(models.file(connection, digest)).hexdigest() != digest:
            raise engines.damage(store.name, "a model's file does not match its checksum")
    copied = sa.exists().where(schema.images.c.hash == schema.photos.c.hash)
    if product_id := connection.scalar(sa.select(schema.products.c.id).join(schema.photos).where(~copied).limit(1)):
        raise engines.damage(store.name, f"a photo of {product_id!r} is missing")


def check(store: Store, encoders: Encoders, progress: Progress) -> CheckReport:
    """Verify the database, then make again whatever is missing or wrong in what derives from it."""
    repairs = []
    with store.read() as connection:
        verify(store, connection)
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
