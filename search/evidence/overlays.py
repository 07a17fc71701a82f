"""Lays candidates' photos over a query's, and keeps what was worked out for either."""

import operator
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np

from packlens import photos
from packlens.encoder.extractor import Extractor
from packlens.encoder.words.label import label_window
from packlens.indexer.store import gallery
from packlens.records import Box
from packlens.search.evidence import geometry
from packlens.search.snapshot import Snapshot

_KEPT = 192  # Catalog photos, of up to 1 MB each.


class Picture:
    """A photo, and the landmarks of its whole and of the label around its `print`, each found when first needed."""

    def __init__(self, pixels: Callable[[], np.ndarray], print: Sequence[Box]) -> None:
        self.pixels, self.print = pixels, print
        self.overlays: dict[str, geometry.Overlay] = {}
        """Of a query's: by the hash of the catalog photo that was laid over it."""
        self._landmarks: dict[bool, geometry.Landmarks] = {}
        self._finding = threading.Lock()

    def landmarks(self, of_label: bool) -> geometry.Landmarks:
        of_label = of_label and bool(self.print)
        with self._finding:
            if of_label not in self._landmarks:
                pixels = self.pixels()
                window = label_window(self.print, (pixels.shape[1], pixels.shape[0])) if of_label else None
                self._landmarks[of_label] = geometry.landmarks(pixels, window)
            return self._landmarks[of_label]


class KnownPictures:
    """The catalog photos that were last in contention."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, Picture] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, snapshot: Snapshot, digest: str) -> Picture:
        if not (found := self._kept.get(digest)):
            jpeg, words = gallery.image(snapshot.connection, digest), snapshot.features([digest])[digest].words
            found = Picture(lambda: photos.decode(jpeg).pixels, [word.box for word in words])
        with self._lock:
            self._kept[digest] = found
            self._kept.move_to_end(digest)
            if len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
        return found


def lay_over(query: Picture, known: Picture, label_first: bool, extractor: Extractor) -> geometry.Overlay:
    """Label on label, and whole on whole where that fails; or the other way round."""
    for of_label in (label_first, not label_first):
        ours, theirs = extractor.side_by_side(operator.methodcaller("landmarks", of_label), [query, known])
        if (laid := geometry.overlay(ours, theirs)).inliers or not (query.print and known.print):
            break
    return laid
