"""Verifies what only a backup could replace."""

import hashlib

import sqlalchemy as sa

from packlens.indexer.store import models, schema
from packlens.indexer.store.access import engines
from packlens.indexer.store.database import Store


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
