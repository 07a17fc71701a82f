"""Extracts anew from the catalog's own copies of its photos."""

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from packlens.errors import CatalogError
from packlens.indexer.extract.batch import Extracted, Original
from packlens.indexer.extract.workers import extract_all
from packlens.indexer.store import gallery
from packlens.indexer.store.database import Store
from packlens.records import Progress

if TYPE_CHECKING:
    from packlens.encoder.extractor import Extractor


def extract_missing(
    store: Store, fingerprint: str, extractor: Callable[[], "Extractor"], progress: Progress, ray: str | None = None
) -> int:
    """Extract the photos that lack features of a fingerprint. Returns how many."""
    with store.read() as connection:
        missing = gallery.lacking_features(connection, fingerprint)

    def originals() -> Iterator[tuple[str, Original]]:
        for digest in missing:
            with store.read() as connection:
                jpeg = gallery.image(connection, digest)
            yield digest, Original(jpeg)

    with contextlib.closing(extract_all(originals(), extractor, ray)) as outcomes:
        for done, (digest, outcome) in enumerate(outcomes, 1):
            if not isinstance(outcome, Extracted):
                raise CatalogError(f"The catalog's copy of photo {digest} {outcome}. Restore a backup.")
            with store.write() as connection:
                gallery.save_features(connection, digest, fingerprint, outcome.features)
            progress("Extracting", done, len(missing))
    return len(missing)
