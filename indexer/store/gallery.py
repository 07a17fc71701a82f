"""Photos in the store: which product each shows, who lists it, its bounded copy and its features."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from packlens.encoder.features import Features
from packlens.errors import NotFoundError
from packlens.indexer.store.database import batches
from packlens.indexer.store.products import storable
from packlens.indexer.store.schema import aside, features, images, links, photos, products
from packlens.records import Box, Word

BLANK = "0" * 64
"""The hash of the one photo of a product that has none: a plain white image, which nothing shows or counts."""

_PHOTOS_OF = photos.select().where(photos.c.product.in_(sa.bindparam("keys", expanding=True))).order_by(photos.c.key)
_BY_KEYS = photos.select().where(photos.c.key.in_(sa.bindparam("keys", expanding=True)))
_FEATURES_OF = features.select().where(
    features.c.hash.in_(sa.bindparam("hashes", expanding=True)),
    features.c.fingerprint == sa.bindparam("fingerprint"),
)
_IMAGE = sa.select(images.c.jpeg).where(images.c.hash == sa.bindparam("hash"))
_HAS_FEATURES = sa.select(features.c.hash).where(
    features.c.hash == sa.bindparam("hash"), features.c.fingerprint == sa.bindparam("fingerprint")
)


@dataclass(frozen=True)
class StoredPhoto:
    key: int
    product: int
    hash: str
    private: bool = False

    @property
    def public(self) -> bool:
        """Whether shoppers may see it, its hash and its words."""
        return not self.private and self.hash != BLANK


@dataclass(frozen=True)
class StoredLink:
    """A source's mention of a photo. `stamp` tells, without reading the photo, whether it has changed.

    All links of a product to one photo agree on whether it was made `private` or was `removed` by hand. A photo that
    its source no longer lists has a `fate`: searches use a "replaced" one as a private photo, and no "dropped" one.
    """

    source: str
    location: str
    crop: Box | None
    stamp: str
    hash: str
    private: bool = False
    removed: bool = False
    fate: Literal["", "replaced", "dropped"] = ""


def to_blob(vectors: np.ndarray) -> bytes:
    return np.asarray(vectors, "<f2").tobytes()


def from_blob(blob: bytes) -> np.ndarray:
    return np.frombuffer(blob, "<f2").astype(np.float32)


def photos_of(connection: sa.Connection, product_keys: Iterable[int]) -> dict[int, list[StoredPhoto]]:
    found = defaultdict(list)
    for keys in batches(map(int, product_keys)):
        for row in connection.execute(_PHOTOS_OF, {"keys": keys}):
            found[row.product].append(StoredPhoto(*row))
    return found


def by_keys(connection: sa.Connection, photo_keys: Iterable[int]) -> dict[int, StoredPhoto]:
    rows = (row for keys in batches(photo_keys) for row in connection.execute(_BY_KEYS, {"keys": keys}))
    return {row.key: StoredPhoto(*row) for row in rows}


def count(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(photos).where(photos.c.hash != BLANK)).scalar_one()


def users(connection: sa.Connection, digests: Iterable[str]) -> list[tuple[str, str, str]]:
    """Each of these hashes that the catalog has, with the id and group of every product that has it."""
    query = sa.select(photos.c.hash, products.c.id, products.c.group).join(products)
    rows = (row for hashes in batches(digests) for row in connection.execute(query.where(photos.c.hash.in_(hashes))))
    return [(digest, product_id, group) for digest, product_id, group in rows]


def links_of(connection: sa.Connection, product_keys: Iterable[int]) -> dict[int, list[StoredLink]]:
    found = defaultdict(list)
    query = sa.select(links, photos.c.product, photos.c.hash, photos.c.private).join(photos).order_by(links.c.key)
    for keys in batches(product_keys):
        for row in connection.execute(query.where(photos.c.product.in_(keys))):
            crop = row.crop and tuple(row.crop)
            found[row.product].append(StoredLink(row.source, row.location, crop, row.stamp, row.hash, row.private))
    return found


def set_links(connection: sa.Connection, product_key: int, wanted: Collection[StoredLink]) -> None:
    """Give a product exactly the photos that `wanted` mentions. With none, the product goes too."""
    if not wanted:
        connection.execute(products.delete().where(products.c.key == product_key))
        return
    held, private = photos_of(connection, [product_key])[product_key], {link.hash for link in wanted if link.private}
    keys = {photo.hash: photo.key for photo in held}
    for photo in held:
        if photo.private != (photo.hash in private):
            connection.execute(photos.update().where(photos.c.key == photo.key).values(private=not photo.private))
    for gone in batches(keys.pop(digest) for digest in set(keys) - {link.hash for link in wanted}):
        connection.execute(photos.delete().where(photos.c.key.in_(gone)))
    for kept in batches(keys.values()):
        connection.execute(links.delete().where(links.c.photo.in_(kept)))
    for link in wanted:
        if link.hash not in keys:
            row = {"product": product_key, "hash": link.hash, "private": link.hash in private}
            keys[link.hash] = connection.execute(photos.insert().returning(photos.c.key), row).scalar_one()
    columns = ("source", "location", "crop", "stamp")
    rows = [{"photo": keys[link.hash]} | {name: getattr(link, name) for name in columns} for link in wanted]
    connection.execute(links.insert(), rows)


def image(connection: sa.Connection, digest: str) -> bytes:
    jpeg = connection.scalar(_IMAGE, {"hash": digest}) if storable(digest) else None
    if jpeg is None:
        raise NotFoundError("The catalog has no such photo.")
    return jpeg


def is_public(connection: sa.Connection, digest: str) -> bool:
    query = photos.select().where(photos.c.hash == digest)
    return storable(digest) and any(StoredPhoto(*row).public for row in connection.execute(query))


def save_image(connection: sa.Connection, digest: str, jpeg: bytes) -> None:
    if not connection.scalar(sa.select(images.c.hash).where(images.c.hash == digest)):
        connection.execute(images.insert(), {"hash": digest, "jpeg": jpeg})


def has_features(connection: sa.Connection, digest: str, fingerprint: str) -> bool:
    return connection.scalar(_HAS_FEATURES, {"hash": digest, "fingerprint": fingerprint}) is not None


def lacking_features(connection: sa.Connection, fingerprint: str) -> list[str]:
    extracted = sa.select(features.c.hash).where(features.c.fingerprint == fingerprint)
    waiting = sa.select(aside.c.hash).where(aside.c.hash != BLANK)
    return sorted(
        {*connection.scalars(sa.select(photos.c.hash)), *connection.scalars(waiting)}
        - set(connection.scalars(extracted))
    )


def save_features(connection: sa.Connection, digest: str, fingerprint: str, found: Features) -> None:
    words = [[word.text, [round(edge) for edge in word.box], round(word.confidence, 3)] for word in found.words]
    row = {"visual": to_blob(found.visual), "words": words, "size": found.size, "packshot": found.packshot}
    row |= _additions(found)
    connection.execute(features.insert(), {"hash": digest, "fingerprint": fingerprint} | row)


def add_to_features(connection: sa.Connection, digest: str, fingerprint: str, found: Features) -> None:
    """Store the label and the views of features that are stored already."""
    stored = features.update().where(features.c.hash == digest, features.c.fingerprint == fingerprint)
    connection.execute(stored, _additions(found))


def lacking_labels(connection: sa.Connection, fingerprint: str) -> list[str]:
    query = sa.select(features.c.hash).where(features.c.fingerprint == fingerprint, features.c.label.is_(None))
    return list(connection.scalars(query))


def features_of(connection: sa.Connection, digests: Iterable[str], fingerprint: str) -> dict[str, Features]:
    return {
        row.hash: _features(row)
        for hashes in batches(digests)
        for row in connection.execute(_FEATURES_OF, {"hashes": hashes, "fingerprint": fingerprint})
    }


def sweep(connection: sa.Connection, digests: Collection[str] | None = None) -> None:
    """Delete the copies and features of photos that no product has, even aside: all of them, or those of `digests`."""
    for table in (features, images):
        unused = table.delete().where(*(~sa.exists().where(user.c.hash == table.c.hash) for user in (photos, aside)))
        if digests is None:
            connection.execute(unused)
        for hashes in batches(digests or ()):
            connection.execute(unused.where(table.c.hash.in_(hashes)))


def _features(row: sa.Row[Any]) -> Features:
    visual = from_blob(row.visual)
    words = tuple(Word(text, tuple(box), confidence) for text, box, confidence in row.words)
    views, label = from_blob(row.views).reshape(-1, len(visual)), row.label and from_blob(row.label)
    return Features(visual, words, tuple(row.size), views, label, row.packshot)


def _additions(found: Features) -> dict[str, bytes | None]:
    return {"views": to_blob(found.views), "label": None if found.label is None else to_blob(found.label)}
