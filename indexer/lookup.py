"""Keeps one model's vector index equal to the database, and answers filtered look-ups from it."""

import contextlib
import functools
import hashlib
import math
import threading
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from packlens.indexer import gallery, products, schema
from packlens.indexer.models import Model
from packlens.indexer.products import Revision, folded
from packlens.indexer.schema import descriptors, facets, photos
from packlens.indexer.store import batches
from packlens.indexer.vectors import Allowed, Neighbours, VectorIndex, training_size
from packlens.records import Filters

INDEX_FILE = "index.faiss"
_REPLAY_LIMIT = 2000  # Changed products. After more, the file is written again to spare the next reader.
_RESCORED = 24
_KEPT_FILTERS = 255
_VECTORS = sa.select(descriptors.c.photo, descriptors.c.vector).where(
    descriptors.c.model == sa.bindparam("model"), descriptors.c.photo.in_(sa.bindparam("photos", expanding=True))
)


class Lookup:
    """Safe to share between threads. Only the live model's index is cached in `folder`."""

    def __init__(self, folder: Path, model: Model) -> None:
        self._model = model
        self._path = folder / INDEX_FILE if model.state == "live" else None
        self._index: VectorIndex | None = None
        self._kept_filters: dict[str, Allowed] = {}
        self._lock = threading.RLock()

    def refresh(self, connection: sa.Connection, *, save: bool = False) -> VectorIndex:
        """Catch up with what `connection` sees: from memory, from the file, or from the stored descriptors."""
        now = products.revision(connection)
        with self._lock:
            index = self._index
            # A search that began before another thread's refresh may use the newer index.
            if index is None or (index.revision != now and index.revision.number <= now.number):
                index = index if index is not None else self._load()
                # An empty index is built anew: it may not know the descriptors' width.
                changed = products.changed_since(connection, index.revision) if index else None
                self._index, self._kept_filters = None, {}  # A failure below must not leave half an update.
                if index is not None and changed is not None:
                    index.remove_products(changed)
                    for keys in batches(changed):
                        self._add(connection, index, photos.c.product.in_(keys))
                    index.revision = now
                if index is None or changed is None or index.outgrown:
                    index, save = self._build(connection, now), True
                self._index, save = index, save or len(changed or ()) > _REPLAY_LIMIT
            if save and self._path:
                with contextlib.suppress(OSError):  # Only a cache: a full or read-only disk must not stop a search.
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                    index.save(self._path, self._model.token)
            return index

    def mend_file(self, connection: sa.Connection) -> bool:
        """Write the file anew from the stored descriptors. Returns whether the old one held the same photos."""
        with self._lock:
            old = self.refresh(connection) if self._load() is not None else None
            self._index = new = self._build(connection, products.revision(connection))
            self.refresh(connection, save=True)
        owners = [np.trim_zeros(index.columns["product"], "b") for index in (old, new) if index is not None]
        return old is not None and len(old) == len(new) and np.array_equal(owners[0], owners[1])

    def nearest(
        self, connection: sa.Connection, vector: np.ndarray, count: int, filters: Filters | None = None
    ) -> Neighbours:
        """The nearest photos that pass the filters, enough to show `count` products."""
        with self._lock:
            index = self.refresh(connection)
            found = index.nearest(vector, count, self._allowed(connection, index, filters) if filters else None)
        return self._rescored(connection, vector, found) if index.lists else found

    def passing(self, connection: sa.Connection, photo_keys: np.ndarray, filters: Filters) -> np.ndarray:
        """A mask over `photo_keys`."""
        if not filters:
            return np.ones(len(photo_keys), bool)
        with self._lock:
            return self._allowed(connection, self.refresh(connection), filters).has(photo_keys)

    def _rescored(self, connection: sa.Connection, vector: np.ndarray, found: Neighbours) -> Neighbours:
        """Eight bits a dimension shuffle close neighbours, so the first are scored again from the store."""
        first = found.photos[:_RESCORED].tolist()
        cosines = found.cosines.copy()
        for key, blob in connection.execute(_VECTORS, {"model": self._model.key, "photos": first}).all():
            cosines[first.index(key)] = gallery.from_blob(blob) @ vector
        order = np.argsort(-cosines, kind="stable")
        return Neighbours(found.photos[order], found.products[order], cosines[order])

    def _allowed(self, connection: sa.Connection, index: VectorIndex, filters: Filters) -> Allowed:
        if kept := self._kept_filters.get(repr(filters)):
            return kept
        columns = index.columns
        mask = columns["product"] > 0
        for name, wanted in (("category", filters.category), ("brand", filters.brand)):
            if wanted:
                mask &= columns[name] == _code(wanted)
        if filters.min_price is not None:
            mask &= columns["price"] >= float(filters.min_price)
        if filters.max_price is not None:
            mask &= columns["price"] <= float(filters.max_price)
        for name, value in filters.attributes.items():
            query = sa.select(facets.c.product).where(facets.c.name == folded(name), facets.c.value == folded(value))
            mask &= np.isin(
                columns["product"], connection.scalars(query).all() if products.storable(name + value) else []
            )
        allowed = Allowed.of(mask)
        if products.revision(connection) == index.revision:  # An older view's attributes are no good to others.
            self._kept_filters = dict(list(self._kept_filters.items())[-_KEPT_FILTERS:]) | {repr(filters): allowed}
        return allowed

    def _load(self) -> VectorIndex | None:
        return VectorIndex.load(self._path, self._model.token) if self._path else None

    def _build(self, connection: sa.Connection, now: Revision) -> VectorIndex:
        mine = descriptors.c.model == self._model.key
        keys = np.array(connection.scalars(sa.select(descriptors.c.photo).where(mine).order_by("photo")).all())
        wanted = training_size(len(keys))
        chosen = np.random.default_rng(0).choice(keys, wanted, replace=False) if wanted else keys[:1]
        query = sa.select(descriptors.c.vector).where(mine).order_by(descriptors.c.photo)
        sample = [
            gallery.from_blob(blob)
            for chunk in batches(chosen.tolist())
            for blob in connection.scalars(query.where(descriptors.c.photo.in_(chunk)))
        ]
        index = VectorIndex.empty(len(sample[0]) if sample else 1, np.stack(sample) if wanted else None, now)
        self._add(connection, index, sa.true())
        return index

    def _add(self, connection: sa.Connection, index: VectorIndex, which: sa.ColumnElement[bool]) -> None:
        owner = schema.products.c
        query = (
            sa.select(photos.c.key, descriptors.c.vector, photos.c.product, owner.category, owner.brand, owner.price)
            .select_from(photos.join(schema.products).join(descriptors))
            .where(descriptors.c.model + 0 == self._model.key, which)
        )
        for rows in connection.execute(query.execution_options(yield_per=8192)).partitions():
            keys, blobs, owners, categories, brands, prices = zip(*rows, strict=True)
            values: dict[str, list[Any]] = {
                "product": list(owners),
                "category": list(map(_code, categories)),
                "brand": list(map(_code, brands)),
                "price": [math.nan if price is None else float(price) for price in prices],
            }
            index.add(np.array(keys), gallery.from_blob(b"".join(blobs)).reshape(len(keys), -1), values)


@functools.lru_cache(maxsize=4096)
def _code(name: str) -> int:
    """A name as a number, so that a column of names needs no dictionary."""
    return int.from_bytes(hashlib.blake2b(folded(name).encode(errors="replace"), digest_size=8).digest(), signed=True)
