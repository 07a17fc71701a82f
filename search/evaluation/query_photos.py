"""Opens query photos, and refuses those that the catalog itself has."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from packlens import photos
from packlens.encoder.arrays import resized, unit
from packlens.errors import PhotoError, SourceError
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.indexer.store import gallery
from packlens.records import Box
from packlens.search.looks import Look
from packlens.search.snapshot import Snapshot

MIN_BOX_WIDTH = 48  # Pixels. People cannot name narrower packs either.
_SAME_PICTURE = 14  # The largest difference, in grey levels, between thumbnails of a photo and its re-saved copy.


def is_too_small(query: LabelledPhoto) -> bool:
    return query.box is not None and query.box[2] - query.box[0] < MIN_BOX_WIDTH


def files(queries: Sequence[LabelledPhoto], fetcher: Fetcher) -> Iterator[tuple[list[LabelledPhoto], bytes]]:
    """Each run of queries that share a file, with its bytes."""
    for location, run in itertools.groupby(queries, lambda query: query.link.location):
        sharing = list(run)
        with _named(sharing[0]):
            data = fetcher.fetch(location).data or b""
        yield sharing, data


def decoded(queries: Sequence[LabelledPhoto], fetcher: Fetcher) -> Iterator[tuple[LabelledPhoto, photos.Photo]]:
    """Each query's photo, or its box cut out."""
    for sharing, data in files(queries, fetcher):
        frame = whole(sharing[0], data)
        for query in sharing:
            yield query, frame.part(box_within(query, frame.size)) if query.box else frame


def whole(query: LabelledPhoto, data: bytes) -> photos.Photo:
    with _named(query):
        return photos.decode(data)


def box_within(query: LabelledPhoto, size: tuple[int, int]) -> Box:
    """A box may overhang the photo's edge, as drawn ones do, but not by half."""
    left, top, right, bottom = query.box or (0, 0, *size)
    if not (0 < left + right < 2 * size[0] and 0 < top + bottom < 2 * size[1]):
        raise SourceError(f"{query}: the box lies outside the upright photo, which has {size[0]} × {size[1]} pixels.")
    return max(0, left), max(0, top), min(size[0], right), min(size[1], bottom)


def stored(snapshot: Snapshot, queries: Sequence[LabelledPhoto], fetcher: Fetcher) -> Iterator[LabelledPhoto]:
    """The queries whose very file is a catalog photo. Finding them takes no search."""
    for sharing, data in files(queries, fetcher):
        if gallery.users(snapshot.connection, [photos.content_hash(data)]):
            yield from sharing


def is_copy(snapshot: Snapshot, look: Look) -> bool:
    """Whether a query is a catalog photo saved again, in another format or size."""
    near = snapshot.photos(snapshot.model.index.nearest(snapshot.connection, look.descriptor, 1).photos[:8].tolist())
    for digest, features in snapshot.features(photo.hash for photo in near.values()).items():
        if unit(features.visual) @ unit(look.features.visual) > 0.9:
            theirs = photos.decode(gallery.image(snapshot.connection, digest)).pixels
            ours, theirs = (resized(pixels, 48, 48).mean(2) for pixels in (look.pixels, theirs))
            if np.abs(ours - theirs).max() <= _SAME_PICTURE:
                return True
    return False


def refuse(leaked: Sequence[LabelledPhoto]) -> None:
    if leaked:
        names = "\n".join(f"  {query}" for query in leaked)
        raise SourceError(f"These queries are also in the catalog, and would find themselves. Remove them:\n{names}")


@contextlib.contextmanager
def _named(query: LabelledPhoto) -> Iterator[None]:
    try:
        yield
    except PhotoError as error:
        raise SourceError(f"{query}: {error}") from error
