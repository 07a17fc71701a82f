"""The features of a data set's photos: extracted once on this machine, and cached by content."""

import contextlib
from collections.abc import Iterator, Sequence

from packlens import photos
from packlens.encoder.cache import cache_folder
from packlens.encoder.extractor import Extractor
from packlens.errors import PhotoError, SourceError
from packlens.indexer.extract.batch import Extracted, Original
from packlens.indexer.extract.workers import extract_all
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.store import gallery
from packlens.indexer.store.database import Store
from packlens.records import PhotoLink, Progress
from packlens.trainer.examples import Example
from packlens.trainer.experiment.datasets import Item


def extract(items: Sequence[Item], extractor: Extractor, fetcher: Fetcher, progress: Progress) -> dict[Item, Example]:
    """A photo that several splits list is read once."""
    distinct = {_picture(item): item for item in items}
    hashes: dict[PhotoLink, str] = {}
    seen: set[str] = set()
    with contextlib.closing(Store(cache_folder() / "experiment-features")) as cache:

        def originals() -> Iterator[tuple[Item, Original | None]]:
            for picture, item in distinct.items():
                try:
                    data = fetcher.fetch(picture.location).data or b""
                except PhotoError as error:
                    raise _unusable(item, error) from error
                digest = hashes[picture] = photos.content_hash(data, picture.crop)
                with cache.write() as connection:
                    known = digest in seen or gallery.has_features(connection, digest, extractor.fingerprint)
                seen.add(digest)
                yield item, None if known else Original(data, picture.crop)

        with contextlib.closing(extract_all(originals(), lambda: extractor)) as outcomes:
            for done, (item, outcome) in enumerate(outcomes, 1):
                if isinstance(outcome, Extracted):
                    digest = hashes[_picture(item)]
                    with cache.write() as connection:
                        if not gallery.has_features(connection, digest, extractor.fingerprint):  # Another run's.
                            gallery.save_features(connection, digest, extractor.fingerprint, outcome.features)
                elif outcome is not None:
                    raise _unusable(item, outcome)
                progress("Extracting", done, len(distinct))
        with cache.read() as connection:
            found = gallery.features_of(connection, seen, extractor.fingerprint)
    digests = {item: hashes[_picture(item)] for item in items}
    return {
        item: Example(digest, found[digest], item.product, item.category, extractor.title(item.text.strip()))
        for item, digest in digests.items()
    }


def _picture(item: Item) -> PhotoLink:
    return PhotoLink(item.link.location, None, item.link.crop)


def _unusable(item: Item, cause: Exception) -> SourceError:
    return SourceError(f"{item.place}: {item.link.location} {cause}.")
