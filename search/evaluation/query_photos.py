"""Opens query photos, and cuts out their boxes."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from packlens import photos
from packlens.errors import InvalidError, PhotoError, SourceError
from packlens.indexer.feedback import KeptPhoto
from packlens.indexer.ingest.fetch import Fetched, Fetcher
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.records import Box, PhotoLink

MIN_BOX_WIDTH = 48  # Pixels. The print of a narrower pack is lost in the photo itself.


class StoredPhotos(Fetcher):
    """Serves queries that the catalog holds. `read` gives the bytes for a location."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._bytes_at = read

    def fetch(self, location: str, stamp: str = "") -> Fetched:
        return Fetched(self._bytes_at(location), "")


@dataclass(frozen=True)
class QuerySet:
    """A query that is a copy of a catalog photo is an error, unless it is to be left out by `skip_copies`."""

    queries: Sequence[LabelledPhoto]
    fetcher: Fetcher
    skip_copies: bool = False

    @classmethod
    def kept(cls, tests: Sequence[KeptPhoto]) -> "QuerySet":
        """Shoppers' test photos. One without a product shows something that the shop lacks."""
        if not tests:
            raise InvalidError("No shopper's photo has been accepted as a test photo.")
        jpegs = {f"Shopper's photo {photo.note}": photo.jpeg for photo in tests}
        queries = [
            LabelledPhoto(PhotoLink(name), (photo.product,), photo.category, name=name)
            if photo.product
            else LabelledPhoto(PhotoLink(name), kind="absent", name=name)
            for name, photo in zip(jpegs, tests, strict=True)
        ]
        return cls(queries, StoredPhotos(jpegs.__getitem__), skip_copies=True)

    def files(self) -> Iterator[tuple[list[LabelledPhoto], bytes]]:
        """Each run of queries that share a file, with its bytes."""
        for location, run in itertools.groupby(self.queries, lambda query: query.link.location):
            sharing = list(run)
            with _named(sharing[0]):
                data = self.fetcher.fetch(location).data or b""
            yield sharing, data


def decoded(queries: Sequence[LabelledPhoto], fetcher: Fetcher) -> Iterator[tuple[LabelledPhoto, photos.Photo]]:
    """Each query's photo, or its box cut out."""
    for sharing, data in QuerySet(queries, fetcher).files():
        frame = whole(sharing[0], data)
        for query in sharing:
            yield query, frame.part(box_within(query, frame.size)) if query.box else frame


def whole(query: LabelledPhoto, data: bytes) -> photos.Photo:
    with _named(query):
        return photos.decode(data)


def is_too_small(query: LabelledPhoto) -> bool:
    return query.box is not None and query.box[2] - query.box[0] < MIN_BOX_WIDTH


def box_within(query: LabelledPhoto, size: tuple[int, int]) -> Box:
    """A box may overhang the photo's edge, as drawn ones do, but not by half."""
    left, top, right, bottom = query.box or (0, 0, *size)
    if not (0 < left + right < 2 * size[0] and 0 < top + bottom < 2 * size[1]):
        raise SourceError(f"{query}: the box lies outside the upright photo, which has {size[0]} × {size[1]} pixels.")
    return max(0, left), max(0, top), min(size[0], right), min(size[1], bottom)


@contextlib.contextmanager
def _named(query: LabelledPhoto) -> Iterator[None]:
    try:
        yield
    except PhotoError as error:
        raise SourceError(f"{query}: {error}") from error
