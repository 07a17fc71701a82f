"""Derives what search needs from stored features: each photo's descriptor and each product's terms."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from packlens.encoder.calibration import Trust
from packlens.encoder.features import Features, Title
from packlens.encoder.words.terms import terms as terms_of
from packlens.indexer.loaded_model import LoadedModel
from packlens.indexer.store import changes, descriptors, gallery, products, profiles, titles
from packlens.indexer.store.database import Connection, batches
from packlens.records import Product

_MAX_TERMS = 48  # Beyond these come misreadings and the neighbours' labels.
# The likeness to a packshot over which a scene's own share falls from 1 to `_OWN`. Chosen on training photos.
_RESEMBLES, _OWN = (0.2, 0.45), 0.25
_CATEGORY_WEIGHT = 0.2  # A category's name is seldom on the label, but shoppers type it.


def record_changes(connection: Connection, live: LoadedModel, product_keys: Collection[int]) -> None:
    """Call in the transaction that changed these products, so that searches see all of the change or none."""
    describe(connection, live, product_keys)
    changes.log(connection, product_keys)


def describe(connection: Connection, model: LoadedModel, product_keys: Collection[int]) -> None:
    """Bring the titles, descriptors and terms of these products up to date under one model."""
    fingerprint = model.record.fingerprint
    for keys in batches(product_keys):
        stored, photos = products.by_keys(connection, keys), gallery.photos_of(connection, keys)
        stale = titles.outdated(connection, fingerprint, stored.values())
        titles.save(connection, fingerprint, {key: model.extractor.title(text) for key, text in stale.items()})
        named = titles.of_products(connection, fingerprint, stored)
        vectors, terms = dict[int, np.ndarray](), {}
        for key, entry in stored.items():
            found = gallery.features_of(connection, [photo.hash for photo in photos[key]], fingerprint)
            title = named.get(key, Title())
            features = [found[photo.hash] for photo in photos[key]]
            described = np.stack([model.network.describe(each, title).descriptor for each in features])
            described = _anchored(described, np.array([each.packshot for each in features]), model.calibration.trust)
            vectors.update(zip((photo.key for photo in photos[key]), described, strict=True))
            terms[key] = _term_weights(entry.product, [found[photo.hash] for photo in photos[key] if photo.public])
        descriptors.save(connection, model.record.key, vectors)
        profiles.save(connection, model.record.key, terms)


def _anchored(described: np.ndarray, is_packshot: np.ndarray, trust: Trust) -> np.ndarray:
    """One product's descriptors (photos, width), with each scene drawn towards the packshot that it resembles.

    Any two photos from one shop look alike, so a scene left as it is would draw the shoppers' photos of other
    products. One that resembles no packshot shows something new, such as another label, and stays as it is.
    """
    from packlens.encoder.arrays import unit  # It loads OpenCV, which opening a catalog must not.

    if not is_packshot.any():
        return described
    parts = unit(described[:, : trust.width])
    likeness = trust.likeness(parts @ parts[is_packshot].T)
    own = np.interp(likeness.max(1), _RESEMBLES, (1, _OWN))[:, None]
    return unit(own * described + (1 - own) * described[is_packshot][likeness.argmax(1)])


def _term_weights(product: Product, photos: Sequence[Features]) -> dict[str, float]:
    """1 for the title's and the brand's terms; for a label's, the share of the photos that show it."""
    seen: Counter[str] = Counter()
    for photo in photos:
        seen.update(list(dict.fromkeys(term for word in photo.words for term in terms_of(word.text))))
    weights = {term: count / len(photos) for term, count in seen.most_common(_MAX_TERMS)}
    weights = dict.fromkeys(terms_of(product.category)[:_MAX_TERMS], _CATEGORY_WEIGHT) | weights
    return weights | dict.fromkeys(terms_of(f"{product.brand} {product.title}")[:_MAX_TERMS], 1.0)
