"""Adds what stored features lack: a label's feature, synthetic views, or a title's meaning."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

import numpy as np

from packlens import photos
from packlens.encoder.features import Features
from packlens.indexer.extract.workers import in_order, local_threads
from packlens.indexer.store import gallery, products, titles
from packlens.indexer.store.database import Store, batches
from packlens.records import Progress

if TYPE_CHECKING:
    from packlens.encoder.extractor import Extractor

_TITLES = 64  # In one transaction.


def stored_pixels(store: Store, digest: str) -> np.ndarray:
    with store.read() as connection:
        return photos.decode(gallery.image(connection, digest)).pixels


def add_labels(store: Store, extractor: "Extractor", progress: Progress) -> int:
    """To the features that an earlier release extracted. Returns to how many."""
    with store.read() as connection:
        digests = gallery.lacking_labels(connection, extractor.fingerprint)
    add(
        store,
        extractor.fingerprint,
        digests,
        lambda p, f: extractor.with_labels([p], [f])[0],
        "Finding labels",
        progress,
    )
    return len(digests)


def add_titles(
    store: Store, fingerprint: str, extractor: Callable[[], "Extractor"], keys: Collection[int], progress: Progress
) -> None:
    """To those of these products whose titles have changed. The text tower runs outside any transaction."""
    with store.read() as connection:
        chunks = (products.by_keys(connection, chunk).values() for chunk in batches(keys))
        texts = {key: text for chunk in chunks for key, text in titles.outdated(connection, fingerprint, chunk).items()}
    for number, chunk in enumerate(batches(texts, _TITLES)):
        found = {key: extractor().title(texts[key]) for key in chunk}
        with store.write() as connection:
            titles.save(connection, fingerprint, found)
        progress("Reading titles", number * _TITLES + len(chunk), len(texts))


def add(
    store: Store,
    fingerprint: str,
    digests: Collection[str],
    change: Callable[[np.ndarray, Features], Features],
    stage: str,
    progress: Progress,
) -> None:
    """`change` gets a photo's pixels and features, on several threads."""

    def changed(digest: str) -> tuple[str, Features]:
        with store.read() as connection:
            features = gallery.features_of(connection, [digest], fingerprint)[digest]
        return digest, change(stored_pixels(store, digest), features)

    with local_threads() as (pool, window):
        for done, (digest, features) in enumerate(in_order(lambda d: pool.submit(changed, d), digests, window), 1):
            with store.write() as connection:
                gallery.add_to_features(connection, digest, fingerprint, features)
            progress(stage, done, len(digests))
