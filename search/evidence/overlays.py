"""Lays candidates' photos over a look: the dear evidence, gathered only in doubt."""

import functools
import operator
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np

from packlens import photos
from packlens.encoder.words.label import label_window
from packlens.indexer.store import gallery
from packlens.records import Word
from packlens.search.evidence import geometry
from packlens.search.photo.looks import Look
from packlens.search.snapshot import Candidate, Snapshot

_KEPT = 256  # About 0.5 MB each.


class KnownLandmarks:
    """Those of the catalog photos, or of their labels, that were last in a close call."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, bool], geometry.Landmarks] = OrderedDict()
        self._lock = threading.Lock()

    def loader(self, snapshot: Snapshot, photo_key: int, label: bool) -> Callable[[], geometry.Landmarks]:
        """Reads the store now, and returns the rest of the work, which any thread may do."""
        digest = snapshot.photos([photo_key])[photo_key].hash
        if found := self._kept.get((digest, label)):
            return lambda: self._keep((digest, label), found)
        jpeg, words = gallery.image(snapshot.connection, digest), snapshot.features([digest])[digest].words
        return lambda: self._keep((digest, label), _landmarks(photos.decode(jpeg).pixels, words, label))

    def _keep(self, key: tuple[str, bool], found: geometry.Landmarks) -> geometry.Landmarks:
        with self._lock:
            self._kept[key] = found
            self._kept.move_to_end(key)
            if len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
        return found


def overlays(
    snapshot: Snapshot, look: Look, candidates: Sequence[Candidate], places: Sequence[int]
) -> list[geometry.Overlay | None]:
    """For each candidate; None for those that are not at `places`. A label is laid over a label."""
    known, side_by_side = snapshot.model.cache(KnownLandmarks), snapshot.model.extractor.side_by_side
    loaders = [known.loader(snapshot, candidates[place].photo, bool(look.label)) for place in places]
    ours, *theirs = side_by_side(operator.call, [lambda: look.landmarks, *loaders])
    laid = dict(zip(places, side_by_side(functools.partial(geometry.overlay, ours), theirs), strict=True))
    return [laid.get(place) for place in range(len(candidates))]


def _landmarks(pixels: np.ndarray, words: Sequence[Word], label: bool) -> geometry.Landmarks:
    if not (label and words):
        return geometry.landmarks(pixels, words)
    rows, columns = label_window([word.box for word in words], (pixels.shape[1], pixels.shape[0]))
    moved = [word.moved(-columns.start, -rows.start) for word in words]
    return geometry.landmarks(np.ascontiguousarray(pixels[rows, columns]), moved)
