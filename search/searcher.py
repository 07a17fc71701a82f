"""Opens views of a catalog for searching, and keeps each model's index and caches between them."""

import contextlib
import threading
from collections.abc import Iterator

import numpy as np

from packlens import photos
from packlens.errors import InvalidError
from packlens.indexer import models
from packlens.indexer.encoders import Encoders
from packlens.indexer.lookup import Lookup
from packlens.indexer.models import Model
from packlens.indexer.store import Store
from packlens.records import Box, Filters
from packlens.search.engine import Engine
from packlens.search.listing import listing
from packlens.search.looking import glance
from packlens.search.results import SearchResult
from packlens.search.view import View


class Searcher:
    def __init__(self, store: Store, encoders: Encoders) -> None:
        self._store, self._encoders = store, encoders
        self._kept: dict[str, tuple[Lookup, Engine]] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def opened(self, state: models.State = "live", filters: Filters | None = None) -> Iterator[tuple[View, Engine]]:
        """Everything inside sees one model and one revision, also during a write or a swap."""
        with self._store.read() as connection:
            model = models.find(connection) if state == "live" else models.require(connection, state)
            if model:
                lookup, engine = self._of(model)
            if not model or not len(lookup.refresh(connection)):
                raise self._store.emptiness()
            yield (
                View(
                    connection,
                    model,
                    lookup,
                    self._encoders.describer(connection, model),
                    filters or Filters(),
                ),
                engine,
            )

    def warm_up(self) -> None:
        with self.opened() as (view, _):
            self._encoders.extractor(view.connection, view.model).glance(np.zeros((256, 256, 3), np.uint8))

    def save_index(self) -> None:
        """Bring the index file up to date, so that the next process starts at once."""
        with self._store.read() as connection:
            self._of(models.require(connection, "live"))[0].refresh(connection, save=True)

    def search(
        self,
        photo: photos.PhotoSource | None,
        text: str,
        like: str | None,
        crop: Box | None,
        top: int,
        filters: Filters,
    ) -> SearchResult:
        if (like is None) == (photo is None and not text):
            raise InvalidError("Search by a photo, by words, by both, or else for products like one product.")
        if top < 1:
            raise InvalidError("Ask for at least one result.")
        with self.opened(filters=filters) as (view, engine):
            if like is not None:
                return listing(view, engine.judge_product(view, like), top)
            if photo is None:
                return listing(
                    view,
                    engine.judge_words(view, self._encoders.extractor(view.connection, view.model), text, top),
                    top,
                )
            with photos.named_in_errors(photo):
                decoded = photos.decode(photo, crop)
            extractor = self._encoders.extractor(view.connection, view.model)
            return listing(
                view,
                engine.judge_photo(view, extractor, glance(extractor, view.describer, decoded), text),
                top,
            )

    def _of(self, model: Model) -> tuple[Lookup, Engine]:
        if model.state != "live":
            return Lookup(self._store.folder, model), Engine()
        with self._lock:
            if model.token not in self._kept:
                self._kept = {model.token: (Lookup(self._store.folder, model), Engine())}
            return self._kept[model.token]
