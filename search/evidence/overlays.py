"""Lays candidates' photos over a look: the dear evidence, gathered only in doubt."""

import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from packlens import photos
from packlens.encoder.label import label_window
from packlens.indexer.store import gallery
from packlens.search.evidence import geometry
from packlens.search.looks import Look
from packlens.search.snapshot import Candidate, Snapshot

_KEPT = 256  # About 0.5 MB each.


class KnownLandmarks:
    """Those of the catalog photos, or of their labels, that were last in a close call."""

    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, bool], geometry.Landmarks] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, snapshot: Snapshot, photo_key: int, label: bool = False) -> geometry.Landmarks:
        key = snapshot.photos([photo_key])[photo_key].hash, label
        found = self._kept.get(key) or _landmarks(snapshot, *key)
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
    known = snapshot.model.cache(KnownLandmarks)
    return [
        geometry.overlay(look.landmarks, known.of(snapshot, each.photo, bool(look.label))) if place in places else None
        for place, each in enumerate(candidates)
    ]


def _landmarks(snapshot: Snapshot, digest: str, label: bool) -> geometry.Landmarks:
    pixels, words = (
        photos.decode(gallery.image(snapshot.connection, digest)).pixels,
        snapshot.features([digest])[digest].words,
    )
    if not (label and words):
        return geometry.landmarks(pixels, words)
    rows, columns = label_window([word.box for word in words], (pixels.shape[1], pixels.shape[0]))
    moved = [word.moved(-columns.start, -rows.start) for word in words]
    return geometry.landmarks(np.ascontiguousarray(pixels[rows, columns]), moved)
