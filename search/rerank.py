"""Shortlists products for a look, and gathers the evidence for each: cheap evidence always, geometry in doubt."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packlens import photos
from packlens.encoder.arrays import unit
from packlens.indexer import gallery
from packlens.indexer.gallery import StoredPhoto
from packlens.search import geometry
from packlens.search.looking import Look
from packlens.search.typed import TypedQuery
from packlens.search.verdict import Evidence, Weighing, weigh
from packlens.search.view import Candidate, View
from packlens.search.words import Profile, agreement, contradiction

_SHORTLIST = 8
_RARE = 4  # A term that at most so many products have brings them all onto the shortlist.
_RARE_TERMS = 6
_MANY = 5  # Photos of one product.
OVERLAID = 3
_NEAR = 0.1  # Within this much of the best cosine, small differences say much; beyond it, little.
_KEPT_LANDMARKS = 256  # About 0.5 MB each.
# The verdict was calibrated on cosines of these weights. Other backbones' are on other scales, so there a
# typical value stands in, and words and geometry decide.
CALIBRATED_BACKBONE = "aba4cf1cf951ef2e"
_TYPICAL_LIKENESS = 0.82


@dataclass(frozen=True, eq=False)
class Shortlist:
    look: Look
    candidates: Sequence[Candidate]
    photos: Sequence[StoredPhoto]
    profiles: Sequence[Profile]
    evidence: Evidence
    weighing: Weighing


class Overlayer:
    """Keeps the landmarks of the catalog photos that were last in a close call."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, geometry.Landmarks] = OrderedDict()
        self._lock = threading.Lock()

    def overlay(self, view: View, look: Look, digest: str) -> geometry.Overlay:
        found = self._kept.get(digest)
        if found is None:
            pixels = photos.decode(gallery.image(view.connection, digest)).pixels
            found = geometry.landmarks(pixels, view.features([digest])[digest].words)
        with self._lock:
            self._kept[digest] = found
            self._kept.move_to_end(digest)
            if len(self._kept) > _KEPT_LANDMARKS:
                self._kept.popitem(last=False)
        return geometry.overlay(look.landmarks, found)


def shortlist(
    view: View, look: Look, backbone: str, typed: TypedQuery | None = None, also: Sequence[Candidate] = ()
) -> Shortlist | None:
    """None where no product passes the filters. `backbone` is its fingerprint."""
    nearest = {candidate.product: candidate for candidate in [*also, *view.nearest(look.descriptor, _SHORTLIST)]}
    by_words = view.among(look.descriptor, _by_rare_terms(view, look) - set(nearest))
    stored = view.photos(candidate.photo for candidate in [*nearest.values(), *by_words])
    candidates = [candidate for candidate in [*nearest.values(), *by_words] if candidate.photo in stored]
    if not candidates:
        return None
    shown = [stored[candidate.photo] for candidate in candidates]
    profiles = view.profiles([candidate.product for candidate in candidates])
    features = view.features(photo.hash for photo in shown)
    likeness = np.array([(unit(features[photo.hash].looks) @ unit(look.visual)).max() for photo in shown])
    cosines = np.array([candidate.cosine for candidate in candidates])
    counts = view.photo_counts([candidate.product for candidate in candidates])
    evidence = vars(agreement(look.terms, profiles)) | {
        "cosine": cosines,
        "nearness": (cosines - cosines.max() + _NEAR).clip(0),
        "likeness": likeness if backbone == CALIBRATED_BACKBONE else np.full_like(likeness, _TYPICAL_LIKENESS),
        "packshot": np.array([len(features[photo.hash].views) > 0 for photo in shown], float),
        "learnt": np.array([bool(view.model.files) and counts[c.product] >= _MANY for c in candidates], float),
        "typed": typed.scores(view, candidates) if typed else np.zeros(len(candidates)),
    }
    return Shortlist(look, candidates, shown, profiles, evidence, weigh(evidence))


def with_overlays(view: View, listed: Shortlist, overlayer: Overlayer, places: Sequence[int] = ()) -> Shortlist:
    """Adds geometry for the candidates at `places`: by default those in contention, and any that the words prefer."""
    if not places:
        found, contenders = listed.evidence["found"], listed.weighing.contenders()
        dissent = [int(found.argmax())] if found.max() > found[contenders[0]] else []
        places = list(dict.fromkeys(contenders[:1] + dissent + contenders))[:OVERLAID]
    overlays = [geometry.Overlay()] * len(listed.candidates)
    for place in places:
        overlays[place] = overlayer.overlay(view, listed.look, listed.photos[place].hash)
    evidence = dict(listed.evidence) | {
        "aligned": np.array([overlay.inliers > 0 for overlay in overlays], float),
        "inliers": np.log1p([overlay.inliers / 7 for overlay in overlays]),
        "contradicted": np.array(
            [contradiction(o.facing, listed.look.terms, p) for o, p in zip(overlays, listed.profiles, strict=True)]
        ),
    }
    evidence |= {name: np.array([getattr(each, name) for each in overlays]) for name in ("pattern", "colour", "clash")}
    return Shortlist(listed.look, listed.candidates, listed.photos, listed.profiles, evidence, weigh(evidence))


def _by_rare_terms(view: View, look: Look) -> set[int]:
    telling = sorted((term for term in look.terms if len(term) > 4), key=lambda term: -look.terms[term])
    owners = (view.having(term, _RARE + 1) for term in telling[:_RARE_TERMS])
    return {product for found in owners if len(found) <= _RARE for product, weight in found.items() if weight >= 0.3}
