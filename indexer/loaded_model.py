"""A stored model at work: its extractor, network, index and calibration, each loaded on first use."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from packlens.encoder.cache import cached_file
from packlens.encoder.calibration import Calibration
from packlens.encoder.features import Extraction
from packlens.errors import ModelError
from packlens.indexer.store import models
from packlens.indexer.store.database import Connection, Store
from packlens.indexer.store.models import Model

if TYPE_CHECKING:
    from packlens.encoder.describer import Describer
    from packlens.encoder.extractor import Extractor
    from packlens.encoder.towers.detector import Detector
    from packlens.indexer.index.lookup import Lookup

T = TypeVar("T")

_KEPT = 2  # The live model and the one being built beside it.


class _Shelf:
    """Values that are made once, whichever thread asks first. Beyond `limit`, the least recently made go."""

    def __init__(self, limit: int = 0) -> None:
        self._values: dict[Any, Any] = {}
        self._limit, self._making = limit, threading.RLock()

    def get(self, key: Any, make: Callable[[], T]) -> T:
        if (value := self._values.get(key)) is None:
            with self._making:
                if (value := self._values.get(key)) is None:
                    value = make()
                    self._values = dict([*self._values.items(), (key, value)][-self._limit :])
        return value


@dataclass(frozen=True, eq=False)
class LoadedModel:
    """Any number of threads may use it."""

    record: Model
    _loader: "ModelLoader" = field(repr=False)
    _parts: _Shelf = field(repr=False)

    @property
    def extractor(self) -> "Extractor":
        extractor = self._loader.extractor(self.record.extraction)
        if extractor.fingerprint != self.record.fingerprint:
            raise ModelError(
                f"The weights of {self.record.extraction.backbone} or of the reader differ from those that this "
                "catalog was indexed with. Put the old ones back, or run: packlens reindex"
            )
        return extractor

    @property
    def network(self) -> "Describer":
        from packlens.encoder.describer import Describer

        return self._parts.get(Describer, lambda: Describer(self.files()))

    @property
    def index(self) -> "Lookup":
        from packlens.indexer.index.lookup import Lookup

        return self._parts.get(Lookup, lambda: Lookup(self.folder, self.record))

    @property
    def detector(self) -> "Detector":
        from packlens.encoder.towers.detector import Detector

        return self._loader.shared.get(Detector, Detector)

    @property
    def calibration(self) -> Calibration:
        """The shipped one, where none is stored."""
        return Calibration.from_json(self.record.calibration) if self.record.calibration else Calibration()

    @property
    def folder(self) -> Path:
        """Where this machine keeps the catalog's caches."""
        return self._loader.store.folder

    def files(self) -> dict[str, bytes]:
        return {name: self._loader.file(digest) for name, digest in self.record.files.items()}

    def cache(self, kind: Callable[[], T]) -> T:
        """The one `kind()` that all searches under this model share."""
        return self._parts.get(kind, kind)


class ModelLoader:
    """Keeps what is loaded of one catalog's models."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._extractors, self._models, self.shared = _Shelf(_KEPT), _Shelf(_KEPT), _Shelf()

    def load(self, connection: Connection, state: models.State = "live") -> LoadedModel:
        record = models.find(connection) if state == "live" else models.require(connection, state)
        if record is None:
            raise self.store.emptiness()
        return LoadedModel(record, self, self._models.get(record.token, _Shelf))

    def extractor(self, extraction: Extraction) -> "Extractor":
        from packlens.encoder.extractor import Extractor

        return self._extractors.get(extraction, lambda: Extractor(extraction, self.tuned_weights(extraction)))

    def tuned_weights(self, extraction: Extraction) -> Path | None:
        return cached_file(extraction.tuned, lambda: self.file(extraction.tuned)) if extraction.tuned else None

    def file(self, digest: str) -> bytes:
        with self.store.read() as connection:
            return models.file(connection, digest)

    def beside(self, store: Store) -> "ModelLoader":
        """A loader for another catalog that shares this one's extractors."""
        other = ModelLoader(store)
        other._extractors = self._extractors
        return other
