"""Each photo's descriptor under each model."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sqlalchemy as sa

from packlens.indexer.store.database import batches
from packlens.indexer.store.gallery import from_blob, to_blob
from packlens.indexer.store.schema import descriptors, photos, products
from packlens.records import PRICING

_KEYS: sa.BindParameter[int] = sa.bindparam("keys", expanding=True)
# "+ 0" keeps SQLite from walking all of a model's rows in place of the few that the keys name.
_ALL = (
    sa.select(descriptors.c.vector, *photos.c, *products.c["id", "category", "brand", "source", "group"])
    .add_columns(*products.c["currency", "in_stock", *PRICING])
    .select_from(photos.join(products).join(descriptors))
    .where(descriptors.c.model + 0 == sa.bindparam("model"))
)
_OF_PRODUCTS = _ALL.where(photos.c.product.in_(_KEYS))
_OF_PHOTOS = sa.select(descriptors.c.photo, descriptors.c.vector).where(
    descriptors.c.model == sa.bindparam("model"), descriptors.c.photo.in_(_KEYS)
)


@dataclass(frozen=True, eq=False)
class Block:
    """Descriptors (n, width) of some photos. `columns` has n values each for the photos' `key`, `product`,
    `hash` and `private`, and for their products' `id`, `source` and the fields that filters use."""

    vectors: np.ndarray
    columns: Mapping[str, tuple[Any, ...]]


def blocks(connection: sa.Connection, model: int, product_keys: Collection[int] | None = None) -> Iterator[Block]:
    """Those of some products, or of all."""
    if product_keys is None:
        parts = connection.execute(_ALL.execution_options(yield_per=8192), {"model": model}).partitions()
    else:
        parts = (connection.execute(_OF_PRODUCTS, {"model": model, "keys": k}).all() for k in batches(product_keys))
    for rows in filter(None, parts):
        columns = dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True))
        yield Block(from_blob(b"".join(columns.pop("vector"))).reshape(len(rows), -1), columns)


def of_photos(connection: sa.Connection, model: int, photo_keys: Collection[int]) -> dict[int, np.ndarray]:
    results = (connection.execute(_OF_PHOTOS, {"model": model, "keys": keys}) for keys in batches(photo_keys))
    return {key: from_blob(blob) for rows in results for key, blob in rows}


def photo_keys(connection: sa.Connection, model: int) -> list[int]:
    query = sa.select(descriptors.c.photo).where(descriptors.c.model == model)
    return list(connection.scalars(query.order_by(descriptors.c.photo)))


def lacking(connection: sa.Connection, model: int) -> list[int]:
    """The products with a photo that has no descriptor."""
    described = sa.exists().where(descriptors.c.photo == photos.c.key, descriptors.c.model == model)
    return list(connection.scalars(sa.select(photos.c.product).where(~described).distinct()))


def save(connection: sa.Connection, model: int, by_photo: Mapping[int, np.ndarray]) -> None:
    """In place of what these photos had."""
    for keys in batches(by_photo):
        connection.execute(descriptors.delete().where(descriptors.c.model == model, descriptors.c.photo.in_(keys)))
    if rows := [{"model": model, "photo": key, "vector": to_blob(vector)} for key, vector in by_photo.items()]:
        connection.execute(descriptors.insert(), rows)
