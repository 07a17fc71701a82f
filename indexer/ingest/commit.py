"""Writes products so that searches see all of a change or none."""

from collections.abc import Sequence

import numpy as np

from packlens import photos
from packlens.indexer.descriptions import record_changes
from packlens.indexer.loaded_model import LoadedModel
from packlens.indexer.store import gallery, holdings
from packlens.indexer.store.database import Connection
from packlens.indexer.store.gallery import BLANK
from packlens.indexer.store.holdings import Holding

_NO_KEY = -1  # Is logged for a withdrawn product, so that every change gives a new revision.


def commit(connection: Connection, model: LoadedModel, changed: Sequence[Holding]) -> None:
    """The photos and their features must be stored already, but for the blank one."""
    fingerprint = model.record.fingerprint
    needs_blank = any(held.live and not held.photos for held in changed)
    if needs_blank and not gallery.has_features(connection, BLANK, fingerprint):
        white = np.full((256, 256, 3), 255, np.uint8)
        gallery.save_image(connection, BLANK, photos.to_jpeg(white))
        gallery.save_features(connection, BLANK, fingerprint, model.extractor.catalog_features([white], None)[0])
    record_changes(connection, model, [key or _NO_KEY for key in holdings.save(connection, changed)])
