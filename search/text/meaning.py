"""How well the meaning of typed words fits products' photos and titles, by the backbone's text tower."""

from collections.abc import Collection

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.towers.backbone import Backbone
from packlens.indexer.store import gallery, products, titles
from packlens.search.snapshot import Candidate, Snapshot

# What a photo and a title add to the evidence when they are unrelated, and when they just fit. Chosen for SigLIP2, just
# below the weakest of 47 synonyms and translations in four catalogs.
_PHOTO, _TITLE = (0.015, 0.075), (0.015, 0.042)
_TITLE_WEIGHT = 0.1  # Texts are about ten times nearer to each other than to photos.
_NOTHING_WEIGHT = 0.3  # Gibberish lands near the empty text, and some photos fit that well.
_PHOTOS = 3


class Meaning:
    def __init__(self, text: str, backbone: Backbone) -> None:
        self._feature, self._nothing = (unit(backbone.text_feature(each)) for each in (products.escaped(text), ""))

    def nearest(self, snapshot: Snapshot, count: int) -> list[Candidate]:
        vector = snapshot.model.network.of_text(self._feature, snapshot.model.index.refresh(snapshot.connection).width)
        return [] if vector is None else snapshot.nearest(vector, count)

    def fits(self, snapshot: Snapshot, product_keys: Collection[int]) -> dict[int, float]:
        """0 for what is unrelated, and 1 or more for what the words name. Some products have nothing to compare."""
        owned = gallery.photos_of(snapshot.connection, product_keys)
        shown = {key: [photo.hash for photo in photos if photo.public][:_PHOTOS] for key, photos in owned.items()}
        features = snapshot.features({digest for digests in shown.values() for digest in digests})
        named = titles.of_products(snapshot.connection, snapshot.model.record.fingerprint, product_keys)
        to_photos = self._feature - _NOTHING_WEIGHT * self._nothing
        to_titles = _TITLE_WEIGHT * self._own(self._feature)
        fits = {}
        for key in product_keys:
            parts = []
            if digests := shown.get(key):
                parts.append((max(unit(features[digest].visual) @ to_photos for digest in digests), *_PHOTO))
            if key in named and (meaning := named[key].meaning) is not None:
                parts.append((self._own(meaning) @ to_titles, *_TITLE))
            if parts:
                evidence, unrelated, fitting = np.sum(parts, 0)
                fits[key] = max(0.0, float((evidence - unrelated) / (fitting - unrelated)))
        return fits

    def _own(self, feature: np.ndarray) -> np.ndarray:
        """Without what all texts have in common."""
        return unit(feature - (feature @ self._nothing) * self._nothing)
