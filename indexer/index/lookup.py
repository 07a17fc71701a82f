"""Keeps one model's vector index equal to the database, and answers filtered look-ups from it."""

import contextlib
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from packlens.indexer.index import columns
from packlens.indexer.index.vectors import Allowed, Neighbours, VectorIndex, training_size
from packlens.indexer.store import changes, descriptors, models
from packlens.indexer.store.changes import Revision
from packlens.indexer.store.database import Connection
from packlens.indexer.store.models import Model
from packlens.records import Filters

INDEX_FILE = "index.faiss"
_NEXT_FILE = "index-next.faiss"  # Of a model that is about to go live.
_REPLAY_LIMIT = 2000  # Changed products. After more, the file is written again to spare the next reader.
_RESCORED = 24
_KEPT_FILTERS = 255


class Lookup:
    """Safe to share between threads. Only the live model's index is cached in `folder`."""

    def __init__(self, folder: Path, model: Model) -> None:
        self._folder, self._model = folder, model
        self._index: VectorIndex | None = None
        self._kept_filters: dict[str, tuple[Allowed, float]] = {}  # Each with the time up to which it holds.
        self._lock = threading.RLock()

    def refresh(self, connection: Connection, *, save: bool = False) -> VectorIndex:
        """Catch up with what `connection` sees: from memory, from the file, or from the stored descriptors."""
        now = changes.revision(connection)
        with self._lock:
            index = self._index
            # A search that began before another thread's refresh may use the newer index.
            if index is None or (index.revision != now and index.revision.number <= now.number):
                # An empty index is built anew: it may not know the descriptors' width.
                changed = changes.since(connection, index.revision) if index else None
                if changed is None and (index := self._load()):
                    changed = changes.since(connection, index.revision)
                self._index, self._kept_filters = None, {}  # A failure below must not leave half an update.
                if index is not None and changed is not None:
                    index.remove_products(changed)
                    self._add(connection, index, changed)
                    index.revision = now
                if index is None or changed is None or index.outgrown:
                    index, save = self._build(connection, now), True
                self._index, save = index, save or len(changed or ()) > _REPLAY_LIMIT
            if save and (live := models.find(connection)) and live.token == self._model.token:
                self._save(index, INDEX_FILE)
            return index

    @contextlib.contextmanager
    def going_live(self, connection: Connection) -> Iterator[None]:
        """Swap the model in inside this, so that no search meets it before its index exists."""
        with self._lock:
            self._save(self.refresh(connection), _NEXT_FILE)
        yield
        for suffix in (".faiss", ".npz"):
            with contextlib.suppress(OSError):
                (self._folder / _NEXT_FILE).with_suffix(suffix).replace((self._folder / INDEX_FILE).with_suffix(suffix))

    def mend_file(self, connection: Connection) -> bool:
        """Write the file anew from the stored descriptors. Returns whether the old one held the same photos."""
        with self._lock:
            old = self.refresh(connection) if self._load() is not None else None
            self._index = new = self._build(connection, changes.revision(connection))
            self.refresh(connection, save=True)
        owners = [np.trim_zeros(index.columns["product"], "b") for index in (old, new) if index is not None]
        return old is not None and len(old) == len(new) and np.array_equal(owners[0], owners[1])

    def nearest(
        self, connection: Connection, vector: np.ndarray, count: int, filters: Filters | None = None
    ) -> Neighbours:
        """The nearest photos that pass the filters, enough to show `count` products."""
        with self._lock:
            index = self.refresh(connection)
            found = index.nearest(vector, count, self._allowed(connection, index, filters) if filters else None)
        return self._rescored(connection, vector, found) if index.lists else found

    def passing(self, connection: Connection, photo_keys: np.ndarray, filters: Filters) -> np.ndarray:
        """A mask over `photo_keys`."""
        if not filters:
            return np.ones(len(photo_keys), bool)
        with self._lock:
            return self._allowed(connection, self.refresh(connection), filters).has(photo_keys)

    def products(self, connection: Connection, filters: Filters, *, variants: bool = True) -> np.ndarray:
        """The sorted keys of those that pass. Without `variants`, only the first of each family."""
        with self._lock:
            held = self.refresh(connection).columns
            mask = self.passing(connection, np.arange(len(held["product"])), filters) & (held["product"] > 0)
            keys, first = np.unique(held["product"][mask], return_index=True)
            families = held["family"][mask][first]
        return keys if variants else np.sort(keys[np.unique(families, return_index=True)[1]])

    def _rescored(self, connection: Connection, vector: np.ndarray, found: Neighbours) -> Neighbours:
        """Eight bits a dimension shuffle close neighbours, so the first are scored again from the store."""
        first = found.photos[:_RESCORED].tolist()
        cosines = found.cosines.copy()
        for key, stored in descriptors.of_photos(connection, self._model.key, first).items():
            cosines[first.index(key)] = stored @ vector
        order = np.argsort(-cosines, kind="stable")
        return Neighbours(found.photos[order], found.products[order], cosines[order], found.families[order])

    def _allowed(self, connection: Connection, index: VectorIndex, filters: Filters) -> Allowed:
        now = time.time()
        allowed, until = self._kept_filters.get(repr(filters), (None, 0))
        if allowed is None or until <= now:
            allowed = Allowed.of(columns.passing(connection, index.columns, filters, now))
            if changes.revision(connection) == index.revision:  # An older view's attributes are no good to others.
                kept = {repr(filters): (allowed, columns.next_price_change(index.columns, now))}
                self._kept_filters = dict(list(self._kept_filters.items())[-_KEPT_FILTERS:]) | kept
        return allowed

    def _load(self) -> VectorIndex | None:
        found = (VectorIndex.load(self._folder / name, self._model.token) for name in (_NEXT_FILE, INDEX_FILE))
        return next((index for index in found if index is not None), None)

    def _save(self, index: VectorIndex, name: str) -> None:
        with contextlib.suppress(OSError):  # Only a cache: a full or read-only disk must not stop a search.
            self._folder.mkdir(parents=True, exist_ok=True)
            index.save(self._folder / name, self._model.token)

    def _build(self, connection: Connection, now: Revision) -> VectorIndex:
        keys = np.array(descriptors.photo_keys(connection, self._model.key))
        wanted = training_size(len(keys))
        chosen = np.random.default_rng(0).choice(keys, wanted, replace=False) if wanted else keys[:1]
        sample = list(descriptors.of_photos(connection, self._model.key, sorted(chosen.tolist())).values())
        index = VectorIndex.empty(len(sample[0]) if sample else 1, np.stack(sample) if wanted else None, now)
        self._add(connection, index, None)
        return index

    def _add(self, connection: Connection, index: VectorIndex, product_keys: list[int] | None) -> None:
        for block in descriptors.blocks(connection, self._model.key, product_keys):
            index.add(np.array(block.columns["key"]), block.vectors, columns.of_block(block))
