"""Brings in a source's photos: fetches and hashes each, and extracts those that the catalog does not have."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from packlens import photos
from packlens.errors import PacklensError, PhotoError
from packlens.indexer.extract.batch import Extracted, Original
from packlens.indexer.extract.workers import extract_all, in_order
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.loaded_model import LoadedModel
from packlens.indexer.sources.locations import is_url
from packlens.indexer.store import gallery, holdings, products
from packlens.indexer.store.database import Store, batches
from packlens.indexer.store.gallery import BLANK, StoredLink
from packlens.indexer.store.holdings import Holding
from packlens.records import Box, Entry, PhotoLink

if TYPE_CHECKING:
    from packlens.encoder.extractor import Extractor

_DOWNLOADS = 8


@dataclass
class Arrival:
    """One photo of one entry; an entry without photos arrives once, with no `link`.

    `exported` marks the catalog's own copy, come back in an export. `replaces` is the hash of another image that the
    same URL gave last time.
    """

    entry: Entry
    held: Holding | None
    link: PhotoLink | None
    hash: str = ""
    stamp: str = ""
    error: str = ""
    exported: bool = False
    replaces: str = ""
    redirected: bool = False
    extracted: Extracted | None = None


class Arrivals:
    """`model` is None only for a dry run on a new catalog. A dry run decodes new photos and extracts none.

    `relative` gives a location as the catalog stores it.
    """

    def __init__(
        self,
        store: Store,
        fetcher: Fetcher,
        model: LoadedModel | None,
        relative: Callable[[str], str],
        dry_run: bool,
        ray: str | None,
    ) -> None:
        self._store, self._fetcher, self._relative = store, fetcher, relative
        self._model, self._dry_run, self._ray = model, dry_run, ray
        self._new: set[str] = set()
        self._undecodable: dict[str, str] = {}

    @property
    def extracted(self) -> int:
        return len(self._new) - len(self._undecodable)

    def of(self, entries: Iterable[Entry]) -> Generator[Arrival, None, None]:
        """Every photo, in the entries' order."""
        pool = ThreadPoolExecutor(_DOWNLOADS, thread_name_prefix="fetch")
        try:
            fetched = in_order(lambda item: pool.submit(self._fetch, *item), self._wanted(entries), 2 * _DOWNLOADS)
            originals = ((arrival, self._original(arrival, data)) for arrival, data in fetched)
            for arrival, outcome in extract_all(originals, self._extractor, self._ray):
                if isinstance(outcome, Extracted):
                    arrival.extracted = outcome
                elif outcome:
                    self._undecodable[arrival.hash] = str(outcome)
                arrival.error = arrival.error or self._undecodable.get(arrival.hash, "")
                yield arrival
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # A cancelled import does not wait for a slow host.

    def _wanted(self, entries: Iterable[Entry]) -> Iterator[tuple[Arrival, StoredLink | None]]:
        for chunk in batches(entries):
            known = {}
            if self._model:
                with self._store.read() as connection:
                    known = holdings.by_ids(connection, [entry.product.id for entry in chunk])
            for entry in chunk:
                held = known.get(entry.product.id)
                listed = [link for link in held.links if not link.fate] if held else []
                earlier = {(self._relative(link.location), link.crop): link for link in listed}
                for link in entry.photos:
                    yield Arrival(entry, held, link), earlier.get((self._relative(link.location), link.crop))
                if not entry.photos:
                    yield Arrival(entry, held, None), None

    def _fetch(self, arrival: Arrival, earlier: StoredLink | None) -> tuple[Arrival, bytes | None]:
        if (link := arrival.link) is None:
            return arrival, None
        try:
            if not products.storable(link.location):
                raise PhotoError("its name is not UTF-8")
            fetched = self._fetcher.fetch(link.location, earlier.stamp if earlier else "")
        except PhotoError as error:
            arrival.error = str(error)
            return arrival, None
        arrival.stamp, arrival.redirected = fetched.stamp, fetched.redirected
        if fetched.data is not None:
            arrival.hash = photos.content_hash(fetched.data, link.crop)
            if earlier and earlier.hash != arrival.hash and is_url(link.location):
                arrival.replaces = earlier.hash
        elif earlier:
            arrival.hash = earlier.hash
        return arrival, fetched.data

    def _original(self, arrival: Arrival, data: bytes | None) -> Original | None:
        link = arrival.link
        if link is None or data is None or self._is_stored(arrival, link, data) or arrival.hash in self._new:
            return None
        self._new.add(arrival.hash)
        try:
            crop = _in_fractions(link.crop, data)
            if not self._dry_run:
                return Original(data, crop)
            photos.decode(data, crop)
        except PacklensError as error:
            self._undecodable[arrival.hash] = str(error)
        return None

    def _is_stored(self, arrival: Arrival, link: PhotoLink, data: bytes) -> bool:
        if not self._model:
            return False
        with self._store.read() as connection:
            # An export names the catalog's own copy after the original's hash.
            named = PurePath(link.location).stem
            hashes = {each.hash for each in arrival.held.links} - {BLANK} if arrival.held else ()
            if named in hashes and gallery.image(connection, named) == data:
                arrival.hash, arrival.exported = named, True
            return gallery.has_features(connection, arrival.hash, self._model.record.fingerprint)

    def _extractor(self) -> "Extractor":
        assert self._model
        return self._model.extractor


def _in_fractions(crop: Box | None, data: bytes) -> Box | None:
    if crop is None or max(crop) <= 1:
        return crop
    sides = photos.decode(data).size * 2
    left, top, right, bottom = (min(1, edge / side) for edge, side in zip(crop, sides, strict=True))
    return left, top, right, bottom
