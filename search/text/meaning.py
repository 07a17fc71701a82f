"""How well the meaning of typed words fits products, by the backbone's text tower."""

import functools
from collections.abc import Collection

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.backbone import Backbone
from packlens.indexer.store import gallery, products
from packlens.search.snapshot import Candidate, Snapshot

# SigLIP2's cosine between a text and a photo. On 47 synonyms and translations in four catalogs the best photo had
# at least 0.093, and on 24 absent or senseless words it seldom had as much.
_UNRELATED, _RELATED = 0.03, 0.09
_OVER_NOTHING = 0.02  # Gibberish lands near the empty text, and some photos fit that well.
_PHOTOS = 3


class Meaning:
    def __init__(self, text: str, backbone: Backbone) -> None:
        self._feature, self._nothing = unit(backbone.text_feature(products.escaped(text))), _nothing(backbone)

    def nearest(self, snapshot: Snapshot, count: int) -> list[Candidate]:
        vector = snapshot.model.network.of_text(self._feature, snapshot.model.index.refresh(snapshot.connection).width)
        return [] if vector is None else snapshot.nearest(vector, count)

    def fits(self, snapshot: Snapshot, product_keys: Collection[int]) -> dict[int, float]:
        """0 for what is unrelated, and 1 or more for what the words name. Only for products with a public photo."""
        owned = gallery.photos_of(snapshot.connection, product_keys)
        shown = {key: [photo.hash for photo in photos if photo.public][:_PHOTOS] for key, photos in owned.items()}
        features = snapshot.features({digest for digests in shown.values() for digest in digests})
        return {key: max(self._fit(features[d].visual) for d in digests) for key, digests in shown.items() if digests}

    def _fit(self, visual: np.ndarray) -> float:
        visual = unit(visual)
        needed = max(_RELATED, visual @ self._nothing + _OVER_NOTHING)
        return max(0.0, float((visual @ self._feature - _UNRELATED) / (needed - _UNRELATED)))


@functools.lru_cache(maxsize=1)
def _nothing(backbone: Backbone) -> np.ndarray:
    return unit(backbone.text_feature(""))
