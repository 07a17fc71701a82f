"""The evidence for each candidate, and how it is gathered: the cheap kinds always, geometry on request."""

import dataclasses
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packlens import photos
from packlens.encoder.arrays import unit
from packlens.indexer.store import gallery
from packlens.search.evidence import geometry
from packlens.search.evidence.words import Agreement, agreement, contradiction
from packlens.search.looks import Look
from packlens.search.snapshot import Candidate, Snapshot
from packlens.search.text.typed import TypedQuery

_KEPT_LANDMARKS = 256  # About 0.5 MB each.
_TYPICAL_LIKENESS = 0.82  # Stands in under a backbone whose cosines are not on the calibration's scale.


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays are (candidates,). `cosine` is the descriptor's, and `likeness` the visual feature's.

    `overlays` and `contradicted` are None until geometry has been tried.
    """

    cosine: np.ndarray
    likeness: np.ndarray
    packshot: np.ndarray
    learnt: np.ndarray
    typed: np.ndarray
    words: Agreement
    overlays: Sequence[geometry.Overlay] | None = None
    contradicted: np.ndarray | None = None


class KnownLandmarks:
    """Those of the catalog photos that were last in a close call."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, geometry.Landmarks] = OrderedDict()
        self._lock = threading.Lock()

    def of(self, snapshot: Snapshot, photo_key: int) -> geometry.Landmarks:
        digest = snapshot.photos([photo_key])[photo_key].hash
        found = self._kept.get(digest)
        if found is None:
            pixels = photos.decode(gallery.image(snapshot.connection, digest)).pixels
            found = geometry.landmarks(pixels, snapshot.features([digest])[digest].words)
        with self._lock:
            self._kept[digest] = found
            self._kept.move_to_end(digest)
            if len(self._kept) > _KEPT_LANDMARKS:
                self._kept.popitem(last=False)
        return found


def gather(snapshot: Snapshot, look: Look, candidates: Sequence[Candidate], typed: TypedQuery | None) -> Evidence:
    model, keys = snapshot.model, [candidate.product for candidate in candidates]
    shown = snapshot.photos(candidate.photo for candidate in candidates)
    by_hash = snapshot.features(photo.hash for photo in shown.values())
    features = [by_hash[shown[candidate.photo].hash] for candidate in candidates]
    likeness = np.array([(unit(each.visuals) @ unit(look.features.visual)).max() for each in features])
    calibrated = model.calibration.backbone == model.extractor.backbone.fingerprint
    return Evidence(
        cosine=np.array([candidate.cosine for candidate in candidates]),
        likeness=likeness if calibrated else np.full_like(likeness, _TYPICAL_LIKENESS),
        packshot=np.array([len(each.views) > 0 for each in features], float),
        learnt=np.array([key in model.learnt(snapshot.connection) for key in keys], float),
        typed=typed.scores(snapshot, candidates) if typed else np.zeros(len(candidates)),
        words=agreement(look.terms, snapshot.profiles(keys)),
    )


def with_geometry(
    snapshot: Snapshot, look: Look, candidates: Sequence[Candidate], evidence: Evidence, places: Sequence[int]
) -> Evidence:
    """Lays the candidates at `places` over the look."""
    overlays, known = [geometry.Overlay()] * len(candidates), snapshot.model.cache(KnownLandmarks)
    for place in places:
        overlays[place] = geometry.overlay(look.landmarks, known.of(snapshot, candidates[place].photo))
    pairs = zip(overlays, snapshot.profiles([candidate.product for candidate in candidates]), strict=True)
    contradicted = np.array([contradiction(overlay.facing, look.terms, profile) for overlay, profile in pairs])
    return dataclasses.replace(evidence, overlays=overlays, contradicted=contradicted)
