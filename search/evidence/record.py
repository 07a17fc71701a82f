"""The evidence for each candidate: the cheap kinds for all, and a close comparison for those in contention."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.features import Features
from packlens.encoder.words.terms import terms
from packlens.indexer.store import gallery
from packlens.indexer.store.products import StoredProduct
from packlens.search.evidence import titles, words
from packlens.search.evidence.geometry import Overlay
from packlens.search.evidence.overlays import KnownPictures, lay_over
from packlens.search.evidence.rereading import reread
from packlens.search.photo.looks import Look
from packlens.search.snapshot import Candidate, Owners, Snapshot

_SAME_PICTURE = 0.995  # A visual cosine that only a copy reaches.


@dataclass(frozen=True, eq=False)
class Evidence:
    """What speaks for and against one candidate, whose photo nearest the query has the hash `photo`.

    `cosine` is that of the descriptors' product parts. `meaning` is the cosine of the title's meaning to the query.
    Each is NaN where there is nothing to compare. `twins` are the places of other products that this photo cannot
    tell from it. `overlay` is None until it has been compared closely.
    """

    candidate: Candidate
    stored: StoredProduct
    photo: str
    packshot: bool
    cosine: float
    meaning: float
    words: words.Agreement
    twins: tuple[int, ...]
    overlay: Overlay | None = None


def gather(snapshot: Snapshot, look: Look, candidates: Sequence[Candidate], owners: Owners) -> list[Evidence]:
    keys = [candidate.product for candidate in candidates]
    stored, shown = snapshot.products(keys), snapshot.photos(candidate.photo for candidate in candidates)
    hashes = [shown[candidate.photo].hash for candidate in candidates]
    features = list(map(snapshot.features(hashes).__getitem__, hashes))
    pictured = np.array(hashes) != gallery.BLANK
    labels = (words.print_of(each.words, (0, 0, *each.size)) for each in features)
    wordings = map(words.Wording, (terms(entry.product.name) for entry in stored), snapshot.profiles(keys), labels)
    agreements = words.agreements(look.print, list(wordings), {term: len(owners[term]) for term in owners})
    cosines = np.where(pictured, snapshot.product_cosines(look.descriptor, candidates), np.nan)
    own = [each if has_photo else None for each, has_photo in zip(features, pictured, strict=True)]
    meanings = titles.meanings(look.features, snapshot.titles(keys), own)
    families = np.array([entry.family for entry in stored])
    twins = _twins(look, features, agreements) & np.outer(pictured, pictured) & (families[:, None] != families)
    twin_places = [tuple(np.flatnonzero(row).tolist()) for row in twins]
    packshots = [each.packshot for each in features]
    return list(map(Evidence, candidates, stored, hashes, packshots, cosines, meanings, agreements, twin_places))


def compare_closely(snapshot: Snapshot, look: Look, contenders: Sequence[Evidence]) -> list[Evidence]:
    """Lay each one's photo over the query, and read again the words on which the two differ."""
    extractor, query = snapshot.model.extractor, look.picture
    known = {each.photo: snapshot.model.cache(KnownPictures).get(snapshot, each.photo) for each in contenders}

    def compare(evidence: Evidence) -> Evidence:
        theirs, agreement = known[evidence.photo], evidence.words
        if not (overlay := query.overlays.get(evidence.photo)):
            overlay = query.overlays[evidence.photo] = lay_over(query, theirs, look.has_detail, extractor)
        if overlay.inliers:
            agreement = reread(agreement, look.print, overlay, look.pixels, theirs.pixels, extractor.reader.read_line)
        return dataclasses.replace(evidence, overlay=overlay, words=agreement)

    return extractor.side_by_side(compare, contenders)


def _twins(look: Look, features: Sequence[Features], agreements: Sequence[words.Agreement]) -> np.ndarray:
    """(candidates, candidates). Twins share a picture, or are sizes that look more like each other than the query.

    A word that was read, and that only the first one's title has, tells them apart after all.
    """
    wholes, asked = unit(np.stack([each.visual for each in features])), unit(look.features.real)
    mutual, to_query = wholes @ wholes.T, np.array([(asked @ unit(each.real).T).max() for each in features])
    names = [set(each.wording.title) for each in agreements]
    alike = (mutual > _SAME_PICTURE) | (titles.namesakes(names) & (mutual >= to_query[:, None]))
    read = [{term for term in each.wording.title if each.agreed.get(term, 0) > words.READ} for each in agreements]
    return alike & np.array([[first <= second for second in names] for first in read])
