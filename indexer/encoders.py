"""Loads a stored model's networks on first use, once per catalog object."""

import threading
from typing import TYPE_CHECKING

import sqlalchemy as sa

from packlens.encoder.cache import cached_file
from packlens.encoder.features import Extraction
from packlens.errors import ModelError
from packlens.indexer import models
from packlens.indexer.models import Model

if TYPE_CHECKING:
    from packlens.encoder.describer import Describer
    from packlens.encoder.extractor import Extractor

_KEPT = 2  # The live model and the one being built beside it.


class Encoders:
    def __init__(self) -> None:
        self._extractors: dict[Extraction, Extractor] = {}
        self._describers: dict[str, Describer] = {}
        self._loading = threading.Lock()

    def extractor_for(self, connection: sa.Connection | None, extraction: Extraction) -> "Extractor":
        """The connection is needed only for a fine-tuned backbone."""
        from packlens.encoder.extractor import Extractor

        if extractor := self._extractors.get(extraction):
            return extractor
        with self._loading:
            if extraction not in self._extractors:
                tuned = None
                if extraction.tuned and connection:
                    tuned = cached_file(extraction.tuned, lambda: models.file(connection, extraction.tuned))
                loaded = (extraction, Extractor(extraction, tuned))
                self._extractors = dict([*self._extractors.items(), loaded][-_KEPT:])
            return self._extractors[extraction]

    def extractor(self, connection: sa.Connection, model: Model) -> "Extractor":
        extractor = self.extractor_for(connection, model.extraction)
        if extractor.fingerprint != model.fingerprint:
            raise ModelError(
                f"The weights of {model.extraction.backbone} or of the reader differ from those that this "
                "catalog was indexed with. Put the old ones back, or run: packlens reindex"
            )
        return extractor

    def describer(self, connection: sa.Connection, model: Model) -> "Describer":
        from packlens.encoder.describer import Describer

        if describer := self._describers.get(model.token):
            return describer
        describer = Describer({name: models.file(connection, digest) for name, digest in model.files.items()})
        self._describers = dict([*self._describers.items(), (model.token, describer)][-_KEPT:])
        return describer
